"""When a call must come: before or after a time, or one of the scenario's events."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from worldhost import Clock, WorldBug, did_you_mean
from worldhost.scenarios import CallMade, span_ms, to_ms
from worldhost_grading.outcome import Outcome


@dataclass(frozen=True)
class Moment:
    """An event by its name, an instant, or a span from the start. Times are in milliseconds."""

    kind: Literal["event", "instant", "span"]
    value: str | int

    @classmethod
    def of(cls, given: object, what: str) -> Moment | None:
        """Raises `WorldBug` for a value that is none of the three."""
        if given is None:
            return None
        if isinstance(given, str) and not given[:1].isdigit():
            return cls("event", given)
        if isinstance(given, str | datetime):
            return cls("instant", to_ms(given))
        return cls("span", span_ms(given, what))

    def __str__(self) -> str:
        if isinstance(self.value, str):
            return f"the event {self.value}"
        if self.kind == "instant":
            return Clock(self.value).iso()
        return f"{self.value / 1000:.12g} s from the start"

    def validate(self, outcome: Outcome) -> None:
        names = outcome.event_names
        if isinstance(self.value, str) and names.count(self.value) != 1:
            if self.value in names:
                raise WorldBug(f"several events call {self.value}; give the one you mean a name")
            hint = did_you_mean(self.value, names)
            raise WorldBug(f"the scenario has no event named '{self.value}'.{hint}")

    def had_come(self, call: CallMade, outcome: Outcome, *, even_if_failed: bool) -> bool:
        """Whether the moment had come when `call` was made."""
        if isinstance(self.value, int):
            return call.reading >= self.value + (outcome.period[0] if self.kind == "span" else 0)
        event = outcome.whole.event_calls.get(self.value)
        if event is None or (event.error is not None and not even_if_failed):
            return False
        assert event.i is not None
        assert call.i is not None
        return event.i < call.i
