"""Passing the file of a write-ahead log on from a destroyed instance to the next that writes.

To overwrite a file takes far less time than to create, grow and delete one.
"""

from __future__ import annotations

import weakref
from contextlib import suppress

import apsw

# A file, and the path that it had.
Spare = tuple[apsw.VFSFile, str]

_MOST_FILES = 128
_LARGEST_BYTES = 256 * 1024
_NO_HEADER = bytes(32)


def erase_header(log: apsw.VFSFile) -> None:
    """Empty a log but keep its length.

    SQLite ignores a log with no header. The next header has a new random salt, and SQLite ignores
    the old frames, which lack it.
    """
    log.xWrite(_NO_HEADER, 0)


class Demand:
    """While one of these is referred to, many spare files are kept. Afterwards only one is."""

    def __init__(self, files: list[Spare]) -> None:
        self._files = files

    def __del__(self) -> None:
        del self._files[1:]


class SpareLogs:
    """Open files that hold empty logs. Any thread may use it."""

    def __init__(self) -> None:
        self._files: list[Spare] = []
        self._demand = weakref.ref(Demand([]))

    def demand(self) -> Demand:
        """Each live store holds this, and so does a busy server."""
        demand = self._demand()
        if demand is None:
            demand = Demand(self._files)
            self._demand = weakref.ref(demand)
        return demand

    def take(self) -> Spare | None:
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
