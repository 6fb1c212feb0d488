"""`ShortageWarning`: logging a shortage now and then, and not each time that it is met."""

from __future__ import annotations

import math
import time

from worldhost.episodes.outcome import log

_SECONDS_BETWEEN_WARNINGS = 30


class ShortageWarning:
    def __init__(self) -> None:
        self._warned_at = -math.inf

    def __call__(self, message: str, *arguments: object) -> None:
        now = time.monotonic()
        if now > self._warned_at + _SECONDS_BETWEEN_WARNINGS:
            self._warned_at = now
            log.warning(message, *arguments)
