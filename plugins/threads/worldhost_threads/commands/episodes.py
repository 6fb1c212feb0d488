"""`worldhost episodes`."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Exit, Option, Typer

from worldhost import RecordingError, UnknownEpisode, hookimpl
from worldhost.command import (
    ConfigOption,
    DataDirOption,
    JsonOption,
    print_json,
    print_table,
    printable,
)
from worldhost_threads.commands import shared
from worldhost_threads.commands.export import export
from worldhost_threads.entries import describe
from worldhost_threads.rpc import Json

if TYPE_CHECKING:
    from worldhost.recordings import Recording, Recordings

episodes = Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="List, export and prune recorded episodes.\n\nExample: worldhost episodes list",
)
WorldFilter = Annotated[
    str | None, Option("--world", metavar="WORLD", help="Only the episodes of this world.")
]
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _warn(text: str) -> None:
    print(printable(f"worldhost: {text}"), file=sys.stderr)


def _is_of(recording: Recording, world: str | None) -> bool:
    return world is None or world in map(recording.header["world"].get, ("name", "source"))


def _summaries(recordings: Recordings, world: str | None) -> Iterator[Json]:
    from worldhost.recordings import episode_ending
    from worldhost_threads.client.reader import iso_time

    for episode_id in shared.with_progress(recordings.ids(), "episodes looked at"):
        try:
            if _is_of(recording := recordings.open(episode_id), world):
                ending = episode_ending(recording)
                yield {
                    "episode_id": episode_id,
                    **describe(recording.header, recording.turn_count),
                    "created": iso_time(recording.header["created_at"] / 1000),
                    "updated": iso_time(recording.updated_at),
                    "bytes": recording.size,
                    "outcome": ending["outcome"],
                    "score": (ending["grade"] or {}).get("score"),
                    "reason": ending["reason"],
                }
        except UnknownEpisode:
            continue
        except RecordingError as error:
            _warn(str(error))
        except (KeyError, TypeError):
            _warn(f"the header of episode {episode_id} is damaged; restore it from a copy")


def _cells(summary: Json) -> list[str]:
    grade = None if summary["outcome"] == "ungraded" else summary["outcome"]
    if grade in ("passed", "failed") and isinstance(summary["score"], int | float):
        grade += f" {summary['score']:.2f}"
    player = summary["model"] or summary["label"]
    # A fork keeps its parent's model and label, whoever goes on with it.
    if player and summary["forked_from"] and not summary["forked_from"].get("relabelled"):
        player = f"fork of {player}"
    facts = [summary[key] for key in ("episode_id", "world", "turns", "updated", "scenario")]
    return ["-" if each is None else str(each) for each in (*facts, player, grade)]


@episodes.command("list")
def list_episodes(
    limit: Annotated[int, Option(metavar="N", min=0, help="How many. 0 is all.")] = 50,
    world: WorldFilter = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """List recorded episodes, newest first.

    Example: worldhost episodes list --world projecttracker
    """
    _, recordings = shared.open_folder(config, data_dir)
    summaries = _summaries(recordings, world)
    found = list(islice(summaries, min(limit, sys.maxsize) or None))
    if as_json:
        print_json(found)
    elif found:
        headings = ["ID", "WORLD", "TURNS", "UPDATED", "SCENARIO", "MODEL", "GRADE"]
        print_table([headings, *map(_cells, found)])
    else:
        print(printable(f"no episodes{f' of {world}' if world else ''} in {recordings.data_dir}"))
    if next(summaries, None):
        _warn(f"these are the newest {limit}; --limit 0 lists them all")


episodes.command()(export)


def _seconds(age: str) -> float:
    if not (found := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([smhdw])", age)):
        fix = "give a number and a unit (s, m, h, d or w), such as 30d"
        raise BadParameter(fix, param_hint="--older-than")
    return float(found[1]) * _UNIT_SECONDS[found[2]]


@episodes.command()
def prune(
    older_than: Annotated[
        str, Option(metavar="AGE", help="Time since the last turn, such as 12h or 30d.")
    ],
    dry_run: Annotated[bool, Option("--dry-run", help="List them; delete nothing.")] = False,
    world: WorldFilter = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Delete old recordings. One that a server has loaded is kept.

    Example: worldhost episodes prune --older-than 30d
    """
    from worldhost_threads.client.transcript import plural

    cutoff = time.time() - _seconds(older_than)
    _, recordings = shared.open_folder(config, data_dir)
    pruned, live, failed, size = [], [], [], 0
    for episode_id in shared.with_progress(recordings.ids(), "episodes looked at"):
        try:
            file = os.stat(recordings.file_of(episode_id))
            if file.st_mtime >= cutoff or (
                world and not _is_of(recordings.open(episode_id), world)
            ):
                continue
            if dry_run or recordings.delete(episode_id):
                pruned.append(episode_id)
                size += file.st_size
            else:
                live.append(episode_id)
        except (FileNotFoundError, UnknownEpisode):
            continue
        except (OSError, RecordingError) as error:
            failed.append(episode_id)
            _warn(f"episode {episode_id} was kept: {error}")
    total = f"{plural(len(pruned), 'episode')}, {size:,} bytes"
    if as_json:
        kept = {"live": live, "failed": failed}
        print_json({"dry_run": dry_run, "pruned": pruned, "bytes": size} | kept)
    elif dry_run:
        print(*pruned, f"would delete {total}, except any that a server has loaded", sep="\n")
    else:
        print(f"deleted {total}" + (f"; kept {len(live)} that a server has loaded" if live else ""))
    raise Exit(1 if failed else 0)


@hookimpl
def worldhost_command() -> Typer:
    return episodes
