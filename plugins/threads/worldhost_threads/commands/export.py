"""`worldhost episodes export`."""

from __future__ import annotations

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from worldhost import RecordingError, UnknownEpisode
from worldhost.command import ConfigOption, DataDirOption, WorldOption, printable
from worldhost_threads.commands import shared
from worldhost_threads.entries import (
    describe,
    json_text,
    others_turns,
    own_actor,
    without_turns,
    worlds_doings,
)

if TYPE_CHECKING:
    from worldhost import World
    from worldhost.recordings import Recording

Json = dict[str, Any]
_FORMATS = (
    "jsonl: a header, then a line per turn. chat: a line per episode, for OpenAI's API. "
    "trl: a line per episode, for chat templates and SFTTrainer."
)


class Format(StrEnum):
    JSONL = "jsonl"
    CHAT = "chat"
    TRL = "trl"


def export(
    ids: Annotated[list[str] | None, Argument(metavar="[ID...]", help="Recorded episodes.")] = None,
    run: Annotated[
        Path | None, Option(metavar="DIR", help="Export the rollouts of this eval's folder.")
    ] = None,
    passed: Annotated[bool, Option("--passed", help="Only the episodes that passed.")] = False,
    format: Annotated[Format, Option(help=_FORMATS)] = Format.JSONL,
    tools: Annotated[
        bool, Option("--tools", help="Add the tools to a chat, as trl does. This loads the world.")
    ] = False,
    world: WorldOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Print episodes as JSON Lines, or as chat messages with tool calls for fine-tuning.

    Example: worldhost episodes export --run runs/base --passed --format trl > train.jsonl
    """
    if tools and format is Format.JSONL:
        raise BadParameter("it needs --format chat", param_hint="--tools")
    if bool(ids) == (run is not None):
        raise BadParameter("give either the ids of episodes or --run DIR")
    # A wrong id, or a world that does not load, fails before anything is printed.
    if run is None:
        _, recordings = shared.open_folder(config, data_dir)
        chosen = [recordings.open(episode_id) for episode_id in ids or ()]
        chosen = [each for each in chosen if not passed or _has_passed(each)]
    else:
        chosen = _recordings_of_run(run, passed, config, data_dir)
    worlds = _load_worlds(chosen, world) if tools or format is Format.TRL else {}
    if not chosen:
        why = "no episode passed" if passed else f"{run} has no recorded rollout"
        print(printable(f"worldhost: nothing to export: {why}"), file=sys.stderr)
    for recording in shared.with_progress(chosen, "episodes exported"):
        if format is Format.JSONL:
            _print_line(dict(recording.header))
            for entry in shared.with_progress(recording.entries(), "turns exported"):
                _print_line(entry)
        else:
            _print_line(_chat_line(recording, format, worlds.get(_source(recording))))


def _recordings_of_run(
    folder: Path, only_passed: bool, config: Path | None, data_dir: Path | None
) -> list[Recording]:
    from worldhost_threads.export.runs import read_run_episodes

    run = read_run_episodes(folder)
    _, recordings = shared.open_folder(config, data_dir or run.data_dir)
    ids = [each for each, status in run.statuses.items() if status == "passed" or not only_passed]
    try:
        return [recordings.open(episode_id) for episode_id in ids]
    except UnknownEpisode as error:
        raise RecordingError(
            f"a recording of {folder} was pruned or moved; if it was moved, name its folder with "
            f"--data-dir. {error}"
        ) from None


def _has_passed(recording: Recording) -> bool:
    grades = [entry["grade"] for entry in recording.entries() if entry.get("grade")]
    return bool(grades and grades[-1]["passed"])


def _source(recording: Recording) -> str:
    return str(recording.header["world"]["source"])


def _load_worlds(recordings: list[Recording], override: str | None) -> dict[str, World]:
    examples = {_source(each): each for each in recordings}
    return {source: shared.recorded_world(each, override)[1] for source, each in examples.items()}


def _chat_line(recording: Recording, format: Format, world: World | None) -> Json:
    from worldhost_threads.export import chat, dialogue, trl

    header = recording.header
    actor, others = own_actor(header), others_turns(header, recording.entries())
    entries = shared.with_progress(recording.entries(), "turns exported")
    read = dialogue.read_dialogue(header, without_turns(entries, others))
    facts = {"episode_id": recording.id} | describe(header, recording.turn_count)
    calls = [call for passage in read.passages for call in passage.calls]
    calls_say = any(call.request and call.turn and call.turn["tool"] == "say" for call in calls)
    offered = {} if world is None else {"tools": _tools(recording, world, format, calls_say)}
    # The agent never saw these, so they stay out of its messages.
    doings = worlds_doings(recording.entries())
    if format is Format.CHAT:
        optional = {"world_log": doings, "actor": actor, "other_agents": others}
        return {
            "messages": chat.as_chat(read),
            **offered,
            "metadata": facts | {"grade": read.grade} | {k: v for k, v in optional.items() if v},
        }
    messages = trl.as_trl_chat(read, task=header["scenario"], user=header.get("user"))
    # A data set's columns need one type in every row, which a whole grade does not have.
    verdict = read.grade and {key: read.grade[key] for key in ("passed", "score")}
    metadata = facts | {"grade": verdict, "world_log": json_text(doings)}
    metadata |= {"actor": actor or "", "other_agents": json_text(others)}
    return {"format": trl.FORMAT, "messages": messages, **offered, "metadata": metadata}


def _tools(recording: Recording, world: World, format: Format, calls_say: bool) -> list[Json]:
    from worldhost.recordings import inline_references, submit_tool
    from worldhost.users import say_tool

    task = recording.header["scenario"]
    own = world.list_tools_for(own_actor(recording.header))
    listed = [*own, *([submit_tool([task.get("answer_schema")])] if task else [])]
    if "user" in recording.header and (format is Format.TRL or calls_say):
        listed.insert(-1, say_tool())
    functions = []
    for tool in listed:
        schema = tool["input_schema"]
        parameters = inline_references(schema) if format is Format.TRL else schema
        functions.append(
            {"name": tool["name"], "description": tool["description"], "parameters": parameters}
        )
    return [{"type": "function", "function": function} for function in functions]


def _print_line(value: Json) -> None:
    # As ASCII, so that no control character reaches a terminal.
    print(json.dumps(value, separators=(",", ":")))
