"""Passing the file of a write-ahead log on from a destroyed instance to the next that writes.

To overwrite a file takes far less time than to create, grow and delete one.
"""

from __future__ import annotations

from contextlib import suppress

import apsw

_MOST_FILES = 32
_LARGEST_BYTES = 256 * 1024
_NO_HEADER = bytes(32)


def erase_header(log: apsw.VFSFile) -> None:
    """Empty a log but keep its length.

    SQLite ignores a log with no header. The next header has a new random salt, and SQLite ignores
    the old frames, which lack it.
    """
    log.xWrite(_NO_HEADER, 0)


class SpareLogs:
    """Open files that hold empty logs, each with the path that it had. Any thread may use it."""

    def __init__(self) -> None:
        self._files: list[tuple[apsw.VFSFile, str]] = []

    def take(self) -> tuple[apsw.VFSFile, str] | None:
        try:
            return self._files.pop()
        except IndexError:
            return None

    def offer(self, file: apsw.VFSFile, path: str) -> None:
        """Keep `file`, if it is small and there is room."""
        with suppress(apsw.Error):
            if len(self._files) < _MOST_FILES and file.xFileSize() <= _LARGEST_BYTES:
                erase_header(file)
                self._files.append((file, path))

    def clear(self) -> None:
        self._files.clear()
