"""Reading lines as one file, although some are written only when they are read."""

from __future__ import annotations

import io
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, BinaryIO, cast


@dataclass(frozen=True, slots=True)
class LazyLine:
    length: int
    write: Callable[[], bytes]

    def __len__(self) -> int:
        return self.length


def as_file(lines: list[bytes | LazyLine]) -> BinaryIO:
    """`lines` as a seekable file, which holds the text of one `LazyLine` at a time."""
    if any(isinstance(line, LazyLine) for line in lines):
        return io.BufferedReader(_Lines(lines))
    return io.BytesIO(b"".join(cast("list[bytes]", lines)))


class _Lines(io.RawIOBase):
    def __init__(self, lines: list[bytes | LazyLine]) -> None:
        self._lines = lines
        # Where each line starts, and then where the last one ends.
        self._starts = list(accumulate(map(len, lines), initial=0))
        self._position = 0
        self._text_index, self._text = -1, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._starts[-1]}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        index = bisect_right(self._starts, self._position) - 1
        if index == len(self._lines):
            return 0
        if index != self._text_index:
            line = self._lines[index]
            self._text_index, self._text = index, line if isinstance(line, bytes) else line.write()
        start = self._position - self._starts[index]
        piece = self._text[start : start + len(buffer)]
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)
