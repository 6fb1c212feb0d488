"""Reading recordings, with no lock taken and no world imported.

A recording is a header line, then one line per turn, advance or note. Each of those starts with
`n`, the number of turns before it, so any turn is found by bisection and the last from the file's
end.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast

from pydantic_core import from_json

from worldhost.episodes.header_fields import Header
from worldhost.episodes.journal import FileJournal, unmark_stopped
from worldhost.episodes.world_lines import ADVANCE, CUT_OFF, OPENING, STEPS
from worldhost.errors import RecordingError, UnknownEpisode

FORMAT = "worldhost.recording/1"
# A recording becomes this at its first line that a reader of format 1 would restore wrongly.
FORMAT_WITH_TIME = "worldhost.recording/3"
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_START = re.compile(rb'\{"n":(\d+),"kind":"(\w+)"')
_BLOCK = 1 << 16
_HEADER = {
    "id": str,
    "created_at": int,
    "world": dict,
    "options": dict,
    "clock": int,
    "limits": dict,
    "fixture_sha256": dict,
    "metadata": dict,
}
# The keys that each kind of line must have.
_KEYS = {
    "turn": {"n", "at", "i", "clock", "tool", "arguments", "error", "changes", "result"},
    ADVANCE: {"n", "at", "clock", "ms"},
    OPENING: {"n", "at", "user", "changes"},
    CUT_OFF: {"n", "at", "reason"},
}


def _parse_line(line: bytes) -> Any:
    try:
        return from_json(line)
    except ValueError:
        # Slower, but it takes deeper nesting.
        return json.loads(line)


def _line_start(file: BinaryIO, before: int) -> int:
    """The offset that follows the last newline ahead of `before`."""
    while before > 0:
        start = max(0, before - _BLOCK)
        file.seek(start)
        found = file.read(before - start).rfind(b"\n")
        if found >= 0:
            return start + found + 1
        before = start
    return 0


class Recording:
    """A stored episode, to read. Turns that are recorded after it was opened are not in it.

    Get one from `Recordings.open` or `Episode.recording`. `header` and each turn are plain dicts.
    `path` is None for an ephemeral episode. A damaged file raises `RecordingError`.
    """

    def __init__(self, episode_id: str, read: Callable[[], BinaryIO], path: Path | None) -> None:
        self.id = episode_id
        self.path = path
        self._read = read
        with self._open() as file:
            first = file.readline()
            if not first.endswith(b"\n"):
                raise UnknownEpisode(f"the recording of episode {episode_id} is empty")
            self.header = cast(Header, self._parse(first))
            found = self.header.get("format")
            if found not in (FORMAT, FORMAT_WITH_TIME):
                raise RecordingError(
                    f"{path} has the format {found!r:.60}, and this worldhost reads {FORMAT}; "
                    f"it also reads {FORMAT_WITH_TIME}. To open this one, upgrade worldhost"
                )
            if not all(isinstance(self.header.get(key), kind) for key, kind in _HEADER.items()):
                raise self._damaged()
            self._first = len(first)
            # A line with no newline yet is still being written, or was cut short by a crash.
            self.size = _line_start(file, file.seek(0, os.SEEK_END))
            self.turn_count = 0
            if self.size > self._first:
                number, is_turn = self._peek(file, _line_start(file, self.size - 1))
                self.turn_count = number + 1 if is_turn else number
            # In seconds since 1970.
            self.updated_at = os.fstat(file.fileno()).st_mtime if path else 0.0

    def _open(self) -> BinaryIO:
        try:
            return self._read()
        except FileNotFoundError:
            raise UnknownEpisode(
                f"no recording of episode {self.id}; see `worldhost episodes list`, and check "
                "--data-dir"
            ) from None
        except OSError as error:
            raise RecordingError(f"cannot read {self.path}: {error.strerror}") from error

    def _damaged(self) -> RecordingError:
        return RecordingError(f"the recording {self.path} is damaged; restore it from a copy")

    def _parse(self, line: bytes) -> dict[str, Any]:
        try:
            entry = _parse_line(line)
        except (ValueError, RecursionError):
            raise self._damaged() from None
        if isinstance(entry, dict) and entry.keys() >= _KEYS.get(str(entry.get("kind")), set()):
            return entry
        raise self._damaged()

    def _peek(self, file: BinaryIO, offset: int) -> tuple[int, bool]:
        """The `n` of the line at `offset`, and whether it is a turn, without parsing all of it."""
        file.seek(offset)
        start = _START.match(file.read(64))
        if not start:
            raise self._damaged()
        return int(start[1]), start[2] == b"turn"

    def _offset(self, file: BinaryIO, number: int) -> int:
        """Where the first line that follows `number` turns begins."""
        low, high = self._first, self.size
        while low < high and number > 0:
            middle = _line_start(file, (low + high) // 2)
            if self._peek(file, middle)[0] >= number:
                high = middle
            else:
                file.seek(middle)
                low = middle + len(file.readline())
        return low

    def lines(self, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """The raw lines of turns `start` to `stop`, with the notes made before each."""
        with self._open() as file:
            offset = self._offset(file, start)
            end = self.size if stop is None else self._offset(file, stop)
            file.seek(offset)
            while offset < end and (line := file.readline()):
                offset += len(line)
                yield line

    def entries(self, start: int = 0, stop: int | None = None) -> Iterator[dict[str, Any]]:
        """Turns and notes, oldest first. `entries(turn_count)` is the notes after the last turn."""
        return map(self._parse, self.lines(start, stop))

    def turns(self, start: int = 0, stop: int | None = None) -> Iterator[dict[str, Any]]:
        """Turns from `start` up to `stop`. Raises `RecordingError` if one is missing."""
        turns = (entry for entry in self.entries(start, stop) if entry.get("kind") == "turn")
        for number, turn in enumerate(turns, max(start, 0)):
            if turn["n"] != number:
                raise self._damaged()
            yield turn

    def _lines_until(self, at: int | None) -> Iterator[bytes]:
        """The lines of the first `at` turns, and of the advances that came before the next."""
        at = self.turn_count if at is None else at
        yield from self.lines(0, at)
        for line in self.lines(at, at + 1):
            start = _START.match(line)
            if start and start[2].decode() in STEPS:
                yield line

    def _steps(self, at: int | None = None) -> Iterator[dict[str, Any]]:
        """All but the notes of `_lines_until`. Raises `RecordingError` if a turn is missing."""
        number = 0
        for entry in map(self._parse, self._lines_until(at)):
            if entry.get("kind") in ("turn", *STEPS):
                if entry["n"] != number:
                    raise self._damaged()
                number += entry["kind"] == "turn"
                yield entry


class Recordings:
    """The recordings in `data_dir`, by default the user's data folder. Processes can share it."""

    def __init__(self, data_dir: Path | str | None = None) -> None:
        if data_dir is None:
            import platformdirs

            data_dir = platformdirs.user_data_path("worldhost")
        self.data_dir = Path(data_dir).expanduser().absolute()
        self._episodes = str(self.data_dir / "episodes")

    def file_of(self, episode_id: str) -> str:
        """Where an episode's recording is or would be. Raises `UnknownEpisode` for a bad id."""
        if not isinstance(episode_id, str) or not _ID.fullmatch(episode_id):
            raise UnknownEpisode(
                f"{episode_id!r:.80} is not an episode id; see `worldhost episodes list`"
            )
        # An id begins with its time, so a folder holds about a quarter of an hour.
        return f"{self._episodes}/{episode_id[:7]}/{episode_id}.jsonl"

    def open(self, episode_id: str) -> Recording:
        """The recording of an episode, live or ended. Raises `UnknownEpisode` if there is none."""
        path = Path(self.file_of(episode_id))
        return Recording(episode_id, lambda: path.open("rb"), path)

    def ids(self, *, newest_first: bool = True, after: str | None = None) -> Iterator[str]:
        """The ids by time of creation, from the one that follows `after`. No file is opened."""

        def is_ahead(name: str) -> bool:
            if after is None:
                return True
            # A folder's name is the start of its ids, so compare that much of `after`.
            mark = after[: len(name)]
            return name <= mark if newest_first else name >= mark

        for folder in filter(is_ahead, sorted(_names(self._episodes), reverse=newest_first)):
            for name in sorted(_names(f"{self._episodes}/{folder}"), reverse=newest_first):
                found = name.removesuffix(".jsonl")
                is_recording = found != name and _ID.fullmatch(found)
                if is_recording and found != after and is_ahead(found):
                    yield found

    def delete(self, episode_id: str) -> bool:
        """Delete a recording. False means that it is live somewhere, and was left."""
        journal = FileJournal.claim(self.file_of(episode_id))
        if journal is None:
            return False
        try:
            os.unlink(journal.path)
            unmark_stopped(journal.path)
        finally:
            journal.release()
        return True


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise RecordingError(f"cannot list {folder}: {error.strerror}") from error
