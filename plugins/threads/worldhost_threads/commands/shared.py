"""What these commands have in common."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from worldhost.command import load_config

if TYPE_CHECKING:
    from worldhost import World
    from worldhost.command import Config
    from worldhost.recordings import Recording, Recordings
    from worldhost_threads.client.address import Address

T = TypeVar("T")
TIMEOUT_SECONDS = 20.0
SERVER_HELP = "A worldhost server or a Codex app-server: ws://, http:// or unix://."
_PROGRESS_SECONDS = 2
_MOST_SECONDS = 10_000_000


def check_seconds(seconds: float) -> float:
    if not 0 <= seconds <= _MOST_SECONDS:
        raise typer.BadParameter(f"give a number of seconds from 0 to {_MOST_SECONDS}")
    return seconds


def _check_timeout(seconds: float) -> float:
    if seconds <= 0:
        raise typer.BadParameter("give a number of seconds above 0")
    return check_seconds(seconds)


TimeoutOption = Annotated[
    float,
    typer.Option(
        metavar="SECONDS",
        envvar="WORLDHOST_READ_S",
        callback=_check_timeout,
        help="Give up after this.",
    ),
]


def open_folder(
    config: Path | None, data_dir: Path | None, token: str | None = None
) -> tuple[Config, Recordings]:
    from worldhost.recordings import Recordings

    settings = load_config(config, {"server": {"data_dir": data_dir, "token": token}})
    return settings, Recordings(settings.server.data_dir)


def parse_server(text: str) -> Address:
    from worldhost_threads.client.address import Address

    try:
        return Address.parse(text)
    except ValueError:
        fix = "write it like ws://127.0.0.1:8000 or unix:///path/to/socket"
        raise typer.BadParameter(fix, param_hint="--server") from None


def progress(done: str) -> Callable[[int], None]:
    """A function that says on stderr how many are `done`, once the work has proved to be long."""
    said_at = time.monotonic()

    def report(count: int) -> None:
        nonlocal said_at
        if time.monotonic() - said_at > _PROGRESS_SECONDS:
            said_at = time.monotonic()
            print(f"{count:,} {done}", file=sys.stderr)

    return report


def with_progress(things: Iterable[T], done: str) -> Iterator[T]:
    report = progress(done)
    for count, thing in enumerate(things):
        report(count)
        yield thing


def recorded_world(recording: Recording, override: str | None) -> tuple[str, World]:
    """The world that made a recording, and the name that loads it."""
    from worldhost import PluginError, load_world

    source = override or recording.header["world"]["source"]
    try:
        return source, load_world(source)
    except PluginError as error:
        if override:
            raise
        raise PluginError(
            f"cannot load the episode's world; name it with --world. {error}"
        ) from error
