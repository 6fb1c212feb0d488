"""`--agent-command`: a program as the agent, run once for each rollout."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from worldhost import OptionError, World
from worldhost.command import did_you_mean
from worldhost_evals.plan import AgentCommand
from worldhost_evals.task import Task

_NAMES = ("prompt", "system", "mcp_url", "http_url", "mcp_config")
_PLACEHOLDER = re.compile(r"\{(" + "|".join(_NAMES) + r")\}")
_LIKE_A_PLACEHOLDER = re.compile(r"(?<!\$)\{([\w-]+)\}")
_SHELL_WORDS = {"|", "||", "&&", ";", "<", ">", ">>", "2>&1"}
_STDERR_BYTES = 1 << 16


def parse_command(text: str) -> AgentCommand:
    """Split the command into words, and find its program. Raises `OptionError`."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise OptionError(f"--agent-command cannot be split into words: {error}") from None
    if not words or _PLACEHOLDER.search(words[0]):
        raise OptionError("--agent-command starts with a program, as in 'mycli {prompt}'")
    program = shutil.which(os.path.expanduser(words[0]))
    if program is None:
        raise OptionError(
            f"--agent-command: '{words[0]}' is not an executable file, or is not on PATH. No "
            "shell runs the command; to set a variable, start it with `env NAME=VALUE`"
        )
    return AgentCommand(text, (os.path.abspath(program), *words[1:]))


def check_addresses(command: AgentCommand, world: World) -> None:
    """Raise `OptionError` now if every rollout would, for lack of an HTTP API."""
    if any("{http_url}" in word for word in command.words):
        from worldhost.transport import ServedEpisode

        with world.instance() as instance, ServedEpisode(instance) as served:
            served.url("http")


def likely_mistakes(command: AgentCommand) -> Iterator[str]:
    """Warnings, since each of these may also be meant."""
    for word in command.words[1:]:
        if word in _SHELL_WORDS:
            yield f"no shell runs the command, so '{word}' is passed to the program as it is"
        elif not os.path.isabs(word) and os.path.isfile(word):
            yield f"the command runs in an empty folder; to name the file '{word}', give its path"
        for name in _LIKE_A_PLACEHOLDER.findall(word):
            if name not in _NAMES and (hint := did_you_mean(name, _NAMES)):
                yield f"{{{name}}} is no placeholder, and is passed as it is.{hint}"


class CommandAgent:
    """An async agent. However its program ends, the rollout is graded.

    A program that could turn its rollout into an error, by its exit status or by hanging, could
    have every failure left out of the scores.
    """

    def __init__(self, command: AgentCommand) -> None:
        self._words = command.words

    async def __call__(self, task: Task) -> str | None:
        import asyncio

        from worldhost_evals.program import Output, run_program

        instance = task._episode.instance
        stdout, stderr = Output(instance.limits.argument_bytes), Output(_STDERR_BYTES)
        loop, stop, status = asyncio.get_running_loop(), asyncio.Event(), None

        def stop_soon() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(stop.set)

        task._stop_agent = stop_soon
        with tempfile.TemporaryDirectory(prefix="agent-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            words = [self._words[0], *(_filled(word, task, folder) for word in self._words[1:])]
            try:
                status = await run_program(words, folder, stdout, stderr, stop)
            finally:
                dropped = f"({stderr.dropped:,} earlier bytes are left out)\n"
                task._noted["stderr"] = dropped * bool(stderr.dropped) + stderr.text
                task._noted["exit_status"] = status
        # A call that the program did not wait for may yet submit.
        task._addresses.close()
        if task.done or task.stopped is not None:
            return None
        if status != 0:
            task.stopped = "command_failed"
            task._command_failure = _failure(status, stderr.text)
        elif stdout.dropped:
            task.stopped = "answer_refused"
        return stdout.text.strip() or None


def _failure(status: int, stderr: str) -> str:
    ending = f"was ended by signal {-status}" if status < 0 else f"exited with {status}"
    last_line = stderr.strip().rpartition("\n")[2][-300:]
    return ending + f", after printing: {last_line}" * bool(last_line)


def _filled(word: str, task: Task, folder: Path) -> str:
    """In one pass, so that a placeholder in a prompt stays text."""

    def value(found: re.Match[str]) -> str:
        if found[1] == "mcp_config":
            return _write_mcp_config(task, folder)
        return getattr(task, found[1]) or ""

    return _PLACEHOLDER.sub(value, word)


def _write_mcp_config(task: Task, folder: Path) -> str:
    world, path = task._episode.instance.world, folder / ".mcp.json"
    servers = {world.mcp_server_name or world.name: {"type": "http", "url": task.mcp_url}}
    path.write_text(json.dumps({"mcpServers": servers}))
    return str(path)
