"""The one episode of `worldhost mcp`, from its reset to its last state."""

from __future__ import annotations

import asyncio
import os
import secrets
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from worldhost import OptionError, WorldBug
from worldhost.command import printable
from worldhost.transport import Episode, Server, Session, Site, create_app, dump_json
from worldhost.users import HOW_TO_TALK
from worldhost_mcp.pipes import Pipes

if TYPE_CHECKING:
    from worldhost.command import Config

# Clients kill a server about two seconds after they ask it to stop.
_RUNNING_CALL_SECONDS = 1.0


class Started(NamedTuple):
    server: Server
    session: Session
    episode: Episode


def _with_seed(site: Site, options: dict[str, Any]) -> dict[str, Any]:
    """Draw a seed unless the flags, the config or the scenario has one."""
    defaults = site.server.config.reset
    scenario = options.get("scenario") or defaults.get("scenario")
    own = site.world.scenario(scenario).reset if isinstance(scenario, str) else {}
    if any(each.get("seed") is not None for each in (options, defaults, own)):
        return options
    return options | {"seed": secrets.randbelow(2**31)}


@asynccontextmanager
async def _start(name: str, config: Config, options: dict[str, Any]) -> AsyncIterator[Started]:
    if (options.get("user") or config.table("user").player) == "person":
        raise OptionError("a person plays the user in the console; run `worldhost serve`")
    # Nothing listens, so no transport is loaded.
    app = create_app(name, config=config.model_copy(update={"transports": {}}))
    (site,) = app.state.server.sites.values()
    async with app.router.lifespan_context(app):
        # The client holds the process, so the episode is never idle.
        session = site.open_session(ttl=0)
        yield Started(site.server, session, await session.reset(_with_seed(site, options)))


async def rehearse(name: str, config: Config, options: dict[str, Any]) -> str:
    """Start the episode unrecorded, to show a mistake now. Returns the server's name."""
    server = config.server.model_copy(update={"record": False})
    async with _start(name, config.model_copy(update={"server": server}), options) as started:
        return started.episode.instance.world.name


async def serve(
    pipes: Pipes, name: str, config: Config, options: dict[str, Any], state_out: Path | None
) -> None:
    if state_out is not None:
        _check_writable(state_out)
    async with _start(name, config, options) as started:
        from worldhost_mcp.sdk import Endpoint
        from worldhost_mcp.stdio import Conversation

        server, session, episode = started
        conversation = Conversation(pipes, server, session)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, conversation.end)
        _announce(server, episode)
        try:
            await conversation.run(Endpoint(episode.instance.world, _instructions(episode)))
        finally:
            if state_out is not None:
                _save(state_out, await _last_state(started))
        if episode.header["scenario"]:
            _say(_verdict(episode))


def _instructions(episode: Episode) -> str | None:
    """No harness stands by to give the agent its task, so the instructions carry it."""
    own, task = episode.instance.world.mcp_server_instructions, episode.header["scenario"]
    if not task:
        return own
    request = f"Your task: {task['prompt']}\n\nWhen you have finished, call the submit tool."
    if rules := episode.header.get("user"):
        lead = "The user says" if rules["opens"] == "user" else "Your task"
        request = f"{lead}: {episode.prompt}\n\n" * bool(episode.prompt) + HOW_TO_TALK
    # The task comes first, because Claude Code keeps only the first 2,048 characters.
    return "\n\n".join(filter(None, (request, task["system"], own)))


def _say(text: str) -> None:
    print(f"worldhost: {printable(text)}", file=sys.stderr, flush=True)


def _announce(server: Server, episode: Episode) -> None:
    header = episode.header
    kept = "not recorded" if episode.ephemeral else f"recorded in {server.recordings.data_dir}"
    _say(f"serving {header['world']['name']} over MCP on stdio")
    _say(f"episode {episode.id}, seed {header['options']['seed']}, {kept}")
    if task := header["scenario"]:
        _say(f"scenario {task['id']}: {episode.prompt}")


def _verdict(episode: Episode) -> str:
    grade = episode.final_grade
    if grade is None:
        return "no answer was submitted, so there is no grade"
    if grade.ungradeable is not None:
        return "the episode is ungradeable"
    return f"{'passed' if grade.passed else 'failed'}, score {grade.score:g}"


async def _last_state(started: Started) -> dict[str, Any]:
    server, session, episode = started

    def from_recording() -> dict[str, Any]:
        with session.launcher.restore(episode.recording()) as copy:
            return copy.state()

    is_its_turn = asyncio.Event()
    loop = asyncio.get_running_loop()

    def from_instance(_: Episode) -> dict[str, Any]:
        loop.call_soon_threadsafe(is_its_turn.set)
        return episode.state()

    state = session.run(from_instance)
    try:
        await asyncio.wait_for(is_its_turn.wait(), min(_RUNNING_CALL_SECONDS, _half_a_call(server)))
    except TimeoutError:
        state.cancel()
        _say("a call is still running; the state is that of the last answered turn")
        return await server.run(from_recording)
    return await state


def _half_a_call(server: Server) -> float:
    """Work that waits behind a call for a whole deadline is given up."""
    return server.config.limits.call_seconds / 2


def _cannot_write(path: Path, reason: str | None) -> WorldBug:
    return WorldBug(f"cannot write the state to {path}: {reason}; choose another --state-out")


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise _cannot_write(path, "it is a folder")
    if not path.parent.is_dir():
        raise _cannot_write(path, "its folder does not exist")
    if not os.access(path if _is_stream(path) else path.resolve().parent, os.W_OK):
        raise _cannot_write(path, "permission denied")


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _save(path: Path, state: dict[str, Any]) -> None:
    """A reader sees the whole document, or what was there before."""
    data = dump_json(state) + b"\n"
    try:
        if _is_stream(path):
            path.write_bytes(data)
            return
        target = path.resolve()
        draft = target.with_name(f".worldhost-{secrets.token_hex(8)}.tmp")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _cannot_write(path, error.strerror) from error
