"""Expectations about calls: those that must happen, must not, and their order."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from worldhost import WorldBug, did_you_mean
from worldhost.scenarios import CallMade, Evidence, Expectation, Line
from worldhost_grading.counts import Count
from worldhost_grading.matchers import at_least
from worldhost_grading.matching import Matcher, by_name, check_matchers, fits
from worldhost_grading.outcome import Outcome, outcome_of
from worldhost_grading.timing import Moment
from worldhost_grading.values import first_few, show
from worldhost_grading.wording import say_call, say_fields
from worldhost_grading.writers import actor_name, by

_ONE_OR_MORE = at_least(1)
_When = str | float | timedelta | datetime | None


@dataclass(frozen=True, eq=False)
class Called(Expectation):
    """What `called` and `not_called` make."""

    tool: str
    arguments: dict[str, Any]
    count: Count
    # Which calls count. None: those that succeeded. A code: those that failed with it. True: all.
    error: str | bool | None
    before: Moment | None = None
    after: Moment | None = None
    actor: str | None = None

    @property
    def pattern(self) -> str:
        arguments = f" with {say_fields(self.arguments)}" if self.arguments else ""
        failing = f" failing with {self.error}" if isinstance(self.error, str) else ""
        after = f" after {self.after}" if self.after else ""
        before = f" before {self.before}" if self.before else ""
        return f"{self.tool}{arguments}{by(self.actor)}{failing}{after}{before}"

    def __str__(self) -> str:
        if self.error is True:
            return f"no attempt to call {self.pattern}"
        kind = "successful call" if self.error is None else "call"
        return f"{self.count} {kind}{'s' * (str(self.count) != '1')} to {self.pattern}"

    def validate(self, outcome: Outcome) -> None:
        if self.tool not in outcome.tools:
            hint = did_you_mean(self.tool, outcome.tools)
            raise WorldBug(f"the world has no tool '{self.tool}'.{hint}")
        known = outcome.parameters(self.tool)
        for name in self.arguments:
            if name not in known:
                raise WorldBug(f"{self.tool} has no argument '{name}'.{did_you_mean(name, known)}")
        check_matchers(self.arguments, outcome)
        for moment in filter(None, (self.before, self.after)):
            moment.validate(outcome)

    def _is_in_time(self, call: CallMade, outcome: Outcome) -> bool:
        # The agent may have made an event fail, so that doubt always counts against it.
        forbids = self.count.high == 0
        if self.after and not self.after.had_come(call, outcome, even_if_failed=forbids):
            return False
        return not (self.before and self.before.had_come(call, outcome, even_if_failed=not forbids))

    def fits(self, call: CallMade, outcome: Outcome) -> bool:
        is_selected = call.event is None if self.actor is None else call.actor == self.actor
        if call.tool != self.tool or not is_selected:
            return False
        if (self.before or self.after) and not self._is_in_time(call, outcome):
            return False
        if self.error is None and call.error is not None:
            return False
        if isinstance(self.error, str) and (call.tool_error or {}).get("code") != self.error:
            return False
        # Leaving an argument out is the same as passing its default.
        known = outcome.parameters(self.tool)
        given = call.arguments if isinstance(call.arguments, Mapping) else {}
        return all(
            (name in given or "default" in known[name])
            and fits(wanted, given[name] if name in given else known[name]["default"], outcome)
            for name, wanted in self.arguments.items()
        )

    def is_set_off_by(self, call: CallMade, evidence: Evidence) -> bool:
        """As the `on` of an event: whether the agent's latest call fits."""
        return self.fits(call, outcome_of(evidence))

    def judge(self, outcome: Outcome) -> Line:
        made = sum(self.fits(call, outcome) for call in outcome.calls)
        found = str(made)
        if made not in self.count:
            attempts = [
                _describe(call, with_actor=self.actor is not None)
                for call in outcome.calls
                if call.tool == self.tool and call.event is None
            ]
            found += f", of these: {first_few(attempts)}" if attempts else ""
        return Line(made in self.count, str(self), found, guard=self.count.low == 0)


def _describe(call: CallMade, *, with_actor: bool = False) -> str:
    who = by(call.actor) if with_actor else ""
    return say_call(call.tool, call.arguments) + who + ", which failed" * (call.error is not None)


def _name(tool: object) -> str:
    if not isinstance(tool, str):
        raise WorldBug(f"a tool is named by text, not by {show(tool)}")
    return tool


def called(
    tool: str,
    arguments: Mapping[str, Any] | None = None,
    *,
    count: int | Matcher = _ONE_OR_MORE,
    error: str | None = None,
    before: _When = None,
    after: _When = None,
    actor: str | None = None,
) -> Expectation:
    """Expect successful calls to `tool` that had at least these `arguments`.

    With `error`, expect calls that failed with that code instead. `count` is a whole number, or
    `at_least`, `at_most` or `between`; by default, one or more. An argument that the agent left out
    counts as its default.

    `before` and `after` each take an event's name, an instant, or a `timedelta` or seconds from the
    start. A call at that very time is after it.

    Every agent's calls count. With `actor`, only that actor's do, including its events'.
    """
    if not isinstance(error, str | None):
        raise WorldBug(f"error must be a code, such as 'not_found', not {show(error)}")
    return Called(
        _name(tool),
        by_name("arguments", arguments),
        Count.of(count),
        error,
        Moment.of(before, "before"),
        Moment.of(after, "after"),
        actor_name(actor),
    )


def not_called(
    tool: str,
    arguments: Mapping[str, Any] | None = None,
    *,
    before: _When = None,
    after: _When = None,
    actor: str | None = None,
) -> Expectation:
    """Expect no call to `tool` with these `arguments`, not even one that failed.

    It is a guard: it earns nothing, and breaking it makes the score 0. `before` and `after` limit
    it to part of the episode, and `actor` to one caller, as in `called`.
    """
    return Called(
        _name(tool),
        by_name("arguments", arguments),
        Count(0, 0),
        True,
        Moment.of(before, "before"),
        Moment.of(after, "after"),
        actor_name(actor),
    )


@dataclass(frozen=True, eq=False)
class InOrder(Expectation):
    """What `in_order` makes."""

    steps: tuple[Called, ...]

    def __str__(self) -> str:
        return ", then ".join(step.pattern for step in self.steps)

    def validate(self, outcome: Outcome) -> None:
        for step in self.steps:
            step.validate(outcome)

    def judge(self, outcome: Outcome) -> Line:
        done = 0
        for call in outcome.calls:
            fitted = [at for at, step in enumerate(self.steps) if step.fits(call, outcome)]
            if done in fitted:
                done += 1
            elif fitted and fitted[0] > done:
                # A later step came too early. Repeating it in its proper place does not undo that.
                found = f"{_describe(call)} before {self.steps[done].pattern}"
                return Line(False, str(self), found)
        if done < len(self.steps):
            return Line(False, str(self), f"no call to {self.steps[done].pattern} in its turn")
        return Line(True, str(self), "that order")


def in_order(*calls: str | Expectation) -> Expectation:
    """Expect each of `calls` to happen, and none before those listed ahead of it.

    Other calls may come between. Raises `WorldBug` unless it is given two or more, each a tool's
    name or a `called(...)` with no `count`.
    """
    steps = [called(each) if isinstance(each, str) else each for each in calls]
    plain = [s for s in steps if isinstance(s, Called) and s.count == Count.of(_ONE_OR_MORE)]
    if len(steps) < 2 or len(plain) < len(steps):
        raise WorldBug("in_order takes two or more tool names, or expect.called without a count")
    return InOrder(tuple(plain))
