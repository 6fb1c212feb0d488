"""The client's pipes, kept from everything else in the process."""

from __future__ import annotations

import atexit
import contextlib
import os
import re
import sys
from collections.abc import Iterator
from typing import IO

from worldhost.jsonrpc import RpcError
from worldhost.transport import parse_json
from worldhost_mcp.frames import BadFrame

_END_BYTES = 512
_ID = rb'"id"\s*:\s*(-?[1-9]\d*|0|"[ !#-\[\]-~]*")'
_TEXT_FIELD = rb'"\w+"\s*:\s*"[^"\\]*"'
_FIRST_ID = re.compile(rb"\s*\{\s*(?:%s\s*,\s*)*%s\s*," % (_TEXT_FIELD, _ID))
_LAST_ID = re.compile(rb",\s*%s(?:\s*,\s*%s)*\s*\}\s*\Z" % (_ID, _TEXT_FIELD))


class Pipes:
    """While entered, `print` and descriptor 1 write to stderr, and descriptor 0 is empty.

    That holds for C code and child processes too.
    """

    def __enter__(self) -> Pipes:
        sys.stdout.flush()
        self._stdout, sys.stdout = sys.stdout, sys.stderr
        self._input, self._output = os.dup(0), os.dup(1)
        self._is_claimed = False
        with open(os.devnull, "rb") as empty:
            os.dup2(empty.fileno(), 0)
        os.dup2(2, 1)
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_claimed:
            return
        self._stdout.flush()
        sys.stdout = self._stdout
        for private, standard in ((self._input, 0), (self._output, 1)):
            os.dup2(private, standard)
            os.close(private)
        # It runs before the exit handlers of what was imported meanwhile, which may print.
        atexit.register(_divert_output)

    def claim(self) -> None:
        """Keep the pipes for good: exit handlers and a tool that is still running may print."""
        self._is_claimed = True

    def lines(self, limit: int) -> Iterator[bytes | BadFrame]:
        """Each line that is not blank, until the input ends. One over `limit` is not kept."""
        with contextlib.suppress(OSError), open(self._input, "rb", closefd=False) as stream:
            while line := stream.readline(limit + 1):
                if len(line) > limit and not line.endswith(b"\n"):
                    message = f"the message is larger than {limit} bytes; send less"
                    yield BadFrame(RpcError(message), _skip_line(line, stream))
                elif not line.isspace():
                    yield line

    def write(self, line: bytes) -> None:
        unsent = memoryview(line + b"\n")
        while unsent:
            unsent = unsent[os.write(self._output, unsent) :]


def _divert_output() -> None:
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()
        os.dup2(2, 1)


def _skip_line(start: bytes, stream: IO[bytes]) -> object:
    """Read on to the line's end. Returns the id found at either end, which its sender awaits."""
    end = start[-_END_BYTES:]
    while not end.endswith(b"\n") and (more := stream.readline(1 << 20)):
        end = (end + more)[-_END_BYTES:]
    found = _FIRST_ID.match(start[:_END_BYTES]) or _LAST_ID.search(end)
    return found and parse_json(found[1])
