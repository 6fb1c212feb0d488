"""Puts new fixtures in place of old ones: all of them, or none."""

from __future__ import annotations

import fcntl
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from worldhost import Clock, Fixture, WorldBug, WorldhostError
from worldhost.fixtures import History, Replacement, load_fixture, read_history, write_history
from worldhost.recordings import Recordings


def hashes(fixture: Fixture) -> dict[str, str]:
    return {node.path: node.file_sha256 for node in fixture.nodes}


class Staging:
    """A hidden folder among the fixtures. The new ones are made in `new`, and then swapped in.

    While `old` exists, a swap is unfinished, and what it holds belongs back among the fixtures.
    """

    def __init__(self, fixtures_dir: Path) -> None:
        self._fixtures = fixtures_dir
        self._folder = fixtures_dir / ".replacing"
        self._old = self._folder / "old"
        self.new = self._folder / "new"

    def finish(self, old: Fixture, command: str, changes: list[str]) -> Fixture:
        """Give the new fixture the old one's history, and any files of the author's beside it."""
        new = load_fixture(self.new / old.id)
        before = read_history(old.directory)
        replaced = list(before.replaced)
        if hashes(new) != hashes(old):
            at = Clock(datetime.now(UTC)).iso()
            replaced.append(Replacement(command, at, changes, hashes(old)))
        made_by = read_history(new.directory).made_by or before.made_by
        write_history(new.directory, History(made_by, replaced))
        own = tuple(node.file for node in old.nodes)
        for each in old.directory.iterdir():
            copy = new.directory / each.name
            if each.name.startswith(own) or os.path.lexists(copy):
                continue
            if each.is_dir() and not each.is_symlink():
                shutil.copytree(each, copy, symlinks=True)
            else:
                shutil.copy2(each, copy, follow_symlinks=False)
        return new

    def swap(self, ids: Sequence[str]) -> None:
        for fixture_id in ids:
            for each in (self.new / fixture_id).iterdir():
                if each.is_file():
                    with each.open("rb") as file:
                        os.fsync(file.fileno())
        self._old.mkdir()
        for fixture_id in ids:
            (self._fixtures / fixture_id).rename(self._old / fixture_id)
            (self.new / fixture_id).rename(self._fixtures / fixture_id)
        self._old.rename(self._folder / "replaced")

    def clear(self) -> None:
        """Undo an unfinished swap, of this run or of one that was killed, and remove the folder."""
        for old in list(self._old.iterdir()) if self._old.is_dir() else ():
            place = self._fixtures / old.name
            if os.path.lexists(place):
                place.rename(self.new / old.name)
            old.rename(place)
        if self._folder.exists():
            shutil.rmtree(self._folder)


@contextmanager
def staging(fixtures_dir: Path) -> Iterator[Staging]:
    """Hold the fixtures against other such commands. Unless `swap` ends, none of them changes."""
    with ExitStack() as stack:
        try:
            lock = os.open(fixtures_dir, os.O_RDONLY)
            stack.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX)
            stage = Staging(fixtures_dir)
            stage.clear()
            stack.callback(stage.clear)
            stage.new.mkdir(parents=True)
            yield stage
        except OSError as error:
            raise WorldBug(
                f"cannot replace the fixtures in {fixtures_dir}: {error}. No fixture was changed; "
                "free some space, or make that folder writable"
            ) from error


def count_recordings(recordings: Recordings, fixtures: Sequence[Fixture]) -> dict[str, int]:
    """How many readable recordings were made on exactly these files, by fixture id."""
    counts = {fixture.id: 0 for fixture in fixtures}
    wanted = [(fixture.id, hashes(fixture)) for fixture in fixtures]
    for episode_id in recordings.ids() if fixtures else ():
        try:
            header = recordings.open(episode_id).header
        except WorldhostError:
            continue
        fixture_id = header["options"].get("fixture") or ""
        if (fixture_id, header["fixture_sha256"]) in wanted:
            counts[fixture_id] += 1
    return counts
