"""The wait after a rate limit, which every request of a run shares."""

from __future__ import annotations

import asyncio
import contextlib
import os
import random
import time

# Not the `random` module's own generator, which belongs to the agent.
_jitter = random.Random()


def spread(seconds: float) -> float:
    """Up to a quarter of `seconds`, so that those who waited do not all return at once."""
    return _jitter.uniform(0, seconds / 4)


class Pause:
    """Its end is the modification time of `file`, so that other processes see it too."""

    def __init__(self, file: str | None) -> None:
        self._file = file
        self._end = 0.0

    def seconds_left(self) -> float:
        end = self._end
        if self._file is not None:
            with contextlib.suppress(OSError):
                end = max(end, os.stat(self._file).st_mtime)
        return max(0.0, end - time.time())

    def extend(self, seconds: float) -> None:
        """Hold requests back for at least `seconds` from now."""
        if seconds <= self.seconds_left():
            return
        self._end = time.time() + seconds
        if self._file is not None:
            # If the file cannot be written, this process still waits.
            with contextlib.suppress(OSError):
                os.close(os.open(self._file, os.O_WRONLY | os.O_CREAT, 0o600))
                os.utime(self._file, (self._end, self._end))

    async def wait(self) -> None:
        seconds = self.seconds_left()
        while seconds > 0:
            await asyncio.sleep(seconds + spread(seconds))
            seconds = self.seconds_left()
