"""`worldhost replay`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit

from worldhost import hookimpl
from worldhost.command import (
    ConfigOption,
    DataDirOption,
    JsonOption,
    WorldOption,
    format_change,
    print_json,
    printable,
)
from worldhost_threads.commands import shared

if TYPE_CHECKING:
    from worldhost.recordings import Difference

_SHOWN_CHARS = 2000
_SHOWN_ROWS = 20


def replay(
    episode_id: Annotated[str, Argument(metavar="ID", help="A recorded episode.")],
    world: WorldOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a recording again, and report the first turn whose result or rows differ.

    It changes nothing, and exits 1 on a difference. The world is the recorded one unless --world
    names another copy of it.

    Example: worldhost replay ID
    """
    from dataclasses import asdict

    from worldhost.recordings import Launcher
    from worldhost_threads.client.transcript import plural

    settings, recordings = shared.open_folder(config, data_dir)
    recording = recordings.open(episode_id)
    source, loaded = shared.recorded_world(recording, world)
    progress = shared.progress(f"of {recording.turn_count:,} turns replayed")
    difference = Launcher(loaded, source, settings).replay(recording, progress)
    if as_json:
        found = {"same": difference is None, "difference": difference and asdict(difference)}
        print_json({"episode_id": episode_id, "turns": recording.turn_count} | found)
    elif difference is None:
        print(f"same: {plural(recording.turn_count, 'turn')} gave the recorded results and rows")
    else:
        print("\n".join(printable(line, _SHOWN_CHARS) for line in _lines(difference)))
    raise Exit(0 if difference is None else 1)


def _lines(difference: Difference) -> Iterator[str]:
    from worldhost_threads.entries import json_text

    yield str(difference)
    recorded, replayed = difference.recorded, difference.replayed
    if difference.part == "changes" and isinstance(recorded, list):
        same = _common_start(recorded, replayed)
        if same:
            yield f"  the first {same} changed rows agree"
        for label, rows in (("recorded", recorded[same:]), ("replayed", replayed[same:])):
            shown = [format_change(row) for row in rows[:_SHOWN_ROWS]] or ["no rows"]
            shown += [f"... and {len(rows) - _SHOWN_ROWS} more"] if rows[_SHOWN_ROWS:] else []
            yield from (f"  {label}: {line}" for line in shown)
        return
    texts = json_text(recorded), json_text(replayed)
    # Long values are shown from just before the place where they part.
    skipped = max(0, _common_start(*texts) - 200)
    for label, text in zip(("recorded", "replayed"), texts, strict=True):
        yield f"  {label}: {'...' if skipped else ''}{text[skipped:]}"


def _common_start(one: Any, other: Any) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return replay
