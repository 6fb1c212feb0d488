"""An instance's clock. It is read once per call, so a recording of the readings replays exactly."""

from __future__ import annotations

import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Literal, TypeAlias, get_args

from worldhost.errors import OptionError

ClockMode: TypeAlias = Literal["fixed", "tick", "running", "wall"]
CLOCK_MODES: tuple[ClockMode, ...] = get_args(ClockMode)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
# The last instant that a clock can show.
LATEST_MS = (datetime(9999, 1, 1, tzinfo=UTC) - _EPOCH) // MILLISECOND - 1


def wall_ms() -> int:
    """The real time, in milliseconds since 1970."""
    return time.time_ns() // 1_000_000


def to_ms(instant: datetime | str) -> int:
    """Milliseconds since 1970 for an aware datetime or ISO 8601 text with a zone.

    Raises `OptionError` for anything else.
    """
    try:
        parsed = datetime.fromisoformat(instant) if isinstance(instant, str) else instant
        if isinstance(parsed, datetime) and parsed.tzinfo and 1 < parsed.year < 9999:
            return (parsed - _EPOCH) // MILLISECOND
    except ValueError:
        pass
    raise OptionError(
        f"{instant!r:.80} is not a time with a zone; write it like 2026-06-01T09:00:00.000Z"
    )


def span_ms(span: object, what: str) -> int:
    """Milliseconds for a `timedelta` or a number of seconds.

    Raises `OptionError`, naming `what`, for anything else and for a negative or endless span.
    """
    if isinstance(span, timedelta) and span >= timedelta(0):
        return span // MILLISECOND
    if isinstance(span, int | float) and not isinstance(span, bool) and 0 <= span < 1e15:
        return round(span * 1000)
    raise OptionError(f"{what} is {span!r:.80}; give a number of seconds, 0 or more")


@lru_cache(maxsize=1024)
def to_iso(ms: int) -> str:
    """An instant as text like `2026-06-01T09:00:00.000Z`. Such texts sort in time order."""
    return (_EPOCH + ms * MILLISECOND).isoformat(timespec="milliseconds")[:-6] + "Z"


class Clock:
    """The time that an instance sees. Tools read it as `ctx.clock`; it stands still during a call.

    `now` is an aware datetime, ISO 8601 text with a zone, or milliseconds since 1970. The default
    mode is `fixed`, so `Clock(instant).iso()` writes any instant in the standard form. Raises
    `OptionError` for a time with no zone or an unknown mode.
    """

    __slots__ = ("_base", "_held", "_mode", "_started")

    def __init__(self, now: datetime | str | int, mode: ClockMode = "fixed") -> None:
        if mode not in CLOCK_MODES:
            raise OptionError(f"clock_mode is {mode!r:.80}; use one of {', '.join(CLOCK_MODES)}")
        self._mode = mode
        # In wall mode this is an offset from the real time.
        self._base = 0 if mode == "wall" else now if isinstance(now, int) else to_ms(now)
        self._started = time.monotonic_ns()
        self._held: int | None = None

    @property
    def mode(self) -> ClockMode:
        """How it moves: `fixed`, `tick` (a second each call), `running` or `wall` (real time)."""
        return self._mode

    def now(self) -> datetime:
        """The reading, as a datetime in UTC."""
        return _EPOCH + self.ms() * MILLISECOND

    def iso(self) -> str:
        """The reading, as text like `2026-06-01T09:00:00.000Z`."""
        return to_iso(self.ms())

    def ms(self) -> int:
        """The reading, in milliseconds since 1970."""
        if self._held is not None:
            return self._held
        if self._mode == "running":
            return self._base + (time.monotonic_ns() - self._started) // 1_000_000
        return self._base + wall_ms() if self._mode == "wall" else self._base

    def __repr__(self) -> str:
        return f"Clock({self.iso()!r}, {self._mode!r})"

    def _hold(self, reading: int | None = None, *, tick: bool = False) -> int:
        """Stop the clock until `_held` is cleared, and return the reading that it shows.

        A replay passes the recorded `reading`. A live call passes none, and gets the current time.
        """
        self._held = None
        if reading is None and tick and self._mode == "tick":
            reading = self._base = self._base + 1000
        elif reading is None:
            reading = self.ms()
        elif self._mode != "wall":
            self._base, self._started = reading, time.monotonic_ns()
        self._held = reading
        return reading

    def _set(self, reading: int) -> None:
        """Go on from `reading`. A wall clock goes on showing the real time and its offset."""
        self._hold(reading)
        self._held = None

    def _move(self, ms: int) -> None:
        self._base += ms

    def _copy(self) -> Clock:
        twin = Clock(0, self._mode)
        twin._base, twin._started = self._base, self._started
        return twin
