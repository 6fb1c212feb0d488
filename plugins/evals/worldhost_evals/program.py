"""Running a program under `keeper.py`, on an event loop, and collecting what it prints."""

from __future__ import annotations

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from worldhost import WorldBug

_KEEPER = str(Path(__file__).with_name("keeper.py"))
_CHUNK = 1 << 16
_MOST_CHUNKS_IN_A_PIPE = 16


class Output:
    """The last `limit` bytes of a stream, so that a program cannot fill the memory or the disk."""

    def __init__(self, limit: int) -> None:
        self.dropped = 0
        self._limit = limit
        self._data = bytearray()

    def add(self, data: bytes) -> None:
        self._data += data
        extra = max(0, len(self._data) - self._limit)
        del self._data[:extra]
        self.dropped += extra

    @property
    def text(self) -> str:
        return self._data.decode(errors="replace")


async def run_program(
    words: Sequence[str], folder: Path, stdout: Output, stderr: Output, stop: asyncio.Event
) -> int:
    """Run in a new, empty folder inside `folder`, until it exits or `stop` is set.

    Gives its exit status, which is negative for a signal. However this ends, the program and its
    children have ended first. If this process is killed, `folder` is removed too.
    """
    work = folder / "work"
    work.mkdir()
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", _KEEPER, str(theirs.fileno()), str(folder), *words],
                cwd=work,
                env=os.environ | {"PWD": str(work)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                # Out of reach of the terminal's Ctrl-C, which is for the evaluation to handle.
                start_new_session=True,
            )
        with keeper:
            assert keeper.stdout is not None and keeper.stderr is not None
            pipes = {keeper.stdout.fileno(): stdout, keeper.stderr.fileno(): stderr}
            await _follow(ours, pipes, stop)
            report = ours.recv(_CHUNK).decode()
    try:
        # With no report, the program has killed its keeper.
        return int(report) if report else keeper.returncode
    except ValueError:
        raise WorldBug(f"cannot run {words[0]}: {report}; check --agent-command") from None


async def _follow(keeper: socket.socket, pipes: dict[int, Output], stop: asyncio.Event) -> None:
    """Collect the output until the keeper has finished."""
    loop, finished = asyncio.get_running_loop(), asyncio.Event()

    def read(pipe: int) -> bool:
        try:
            data = os.read(pipe, _CHUNK)
        except BlockingIOError:
            return False
        pipes[pipe].add(data)
        if not data:
            loop.remove_reader(pipe)
        return bool(data)

    def on_report() -> None:
        loop.remove_reader(keeper)
        finished.set()
        stop.set()

    try:
        for pipe in pipes:
            os.set_blocking(pipe, False)
            loop.add_reader(pipe, read, pipe)
        loop.add_reader(keeper, on_report)
        await stop.wait()
    finally:
        with contextlib.suppress(OSError):
            keeper.shutdown(socket.SHUT_WR)
        try:
            await finished.wait()
        finally:
            loop.remove_reader(keeper)
            for pipe in pipes:
                loop.remove_reader(pipe)
                # Bounded, in case a process that could not be ended still writes.
                for _ in range(_MOST_CHUNKS_IN_A_PIPE):
                    if not read(pipe):
                        break
