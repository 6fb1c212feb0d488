"""`Matcher`, and comparing a wanted value with one that an episode produced."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time
from enum import Enum
from typing import Any

from worldhost import WorldBug
from worldhost.scenarios import to_ms
from worldhost.sqlite import json_value
from worldhost_grading.outcome import Outcome, Place
from worldhost_grading.times import as_ms
from worldhost_grading.values import PLAIN, as_data, frozen, may_be_json, show


@dataclass(frozen=True, repr=False, eq=False)
class Matcher:
    """A test that can stand for any value in an expectation.

    For a new kind, write a function that returns `Matcher(text, test)`.

    Attributes:
        text: How it is written, with its arguments, as in `multiple_of(5)`.
        test: `test(found, outcome)` returns True or False. `found` is whatever the agent caused,
            so it may be of any type. If the test raises, the episode is ungradeable.
        parts: The values and matchers inside it, which are checked before any grading.
        needs: A table that must have a one-column key, and columns that it must have.
        bounds: The lowest and highest number that fit, if it can serve as a `count`.
        words: The text that it looks for, if an answer should be read for it as prose.
        test_column: Used in place of `test` for a column's value. A matcher with `parts` sets
            it so that it can pass `column=True` on to `fits`.
        phrase: How a grade words it, as in "a multiple of 5". By default, `text`.
    """

    text: str
    test: Callable[[Any, Outcome], bool]
    parts: tuple[Any, ...] = ()
    needs: tuple[Place, tuple[str, ...]] | None = None
    bounds: tuple[float, float] | None = None
    words: str | None = None
    test_column: Callable[[Any, Outcome], bool] | None = field(
        default=None, kw_only=True, metadata={"fingerprint": False}
    )
    phrase: str | None = field(default=None, kw_only=True, metadata={"fingerprint": False})

    def __repr__(self) -> str:
        return self.text

    def __str__(self) -> str:
        return self.phrase or self.text


def _matchers_in(wanted: Any) -> Iterator[Matcher]:
    """Each matcher inside `wanted`. Raises if `wanted` holds something that can never match."""
    if isinstance(wanted, Matcher):
        yield wanted
        yield from _matchers_in(wanted.parts)
    elif isinstance(wanted, Mapping | list | tuple):
        for item in wanted.values() if isinstance(wanted, Mapping) else wanted:
            yield from _matchers_in(item)
    elif isinstance(wanted, datetime):
        to_ms(wanted)  # Raises if it has no zone.
    elif isinstance(wanted, set | frozenset) or callable(wanted):
        # Nothing stored equals a set or a function, so `not_called` and `is_not` would always hold.
        raise WorldBug(f"{show(wanted)} is not a value; use expect.one_of or expect.satisfies")


def holds_matchers(wanted: Any) -> bool:
    """Whether `wanted` is a matcher or has one inside it."""
    return any(_matchers_in(wanted))


def check_matchers(wanted: Any, outcome: Outcome) -> None:
    """Raise `WorldBug` if `wanted` can never match, or needs a table that the world lacks."""
    for matcher in _matchers_in(wanted):
        if matcher.needs:
            table = outcome.table(*matcher.needs)
            if len(table.key) > 1:
                raise WorldBug(f"{matcher!r} needs a table whose primary key is one column")


def fits(wanted: Any, found: Any, outcome: Outcome, *, column: bool = False) -> bool:
    """Whether `found` is the value `wanted`, which may be a matcher or hold some.

    Pass `column=True` if `found` came from a table: JSON text is then compared as data, and True
    equals 1.
    """
    if type(wanted) in PLAIN and type(found) in PLAIN and not may_be_json(wanted):
        return bool(wanted == found)
    if isinstance(wanted, Matcher):
        test = wanted.test_column if column and wanted.test_column else wanted.test
        return bool(test(found, outcome))
    if isinstance(wanted, Enum):
        wanted = wanted.value
    if isinstance(wanted, datetime):
        return wanted == found or as_ms(found) == to_ms(wanted)
    if isinstance(wanted, date | time):
        return found in (wanted, wanted.isoformat())
    if column:
        wanted = int(wanted) if isinstance(wanted, bool) else as_data(json_value(wanted))
        found = as_data(found)
    if isinstance(wanted, Mapping):
        return (
            isinstance(found, Mapping)
            and wanted.keys() == found.keys()
            and all(fits(item, found[key], outcome) for key, item in wanted.items())
        )
    if isinstance(wanted, list | tuple):
        return (
            isinstance(found, list | tuple)
            and len(wanted) == len(found)
            and all(fits(one, other, outcome) for one, other in zip(wanted, found, strict=True))
        )
    return not isinstance(found, Mapping | list | tuple) and frozen(wanted) == frozen(found)


def row_fits(wanted: Mapping[str, Any], row: Mapping[str, Any], outcome: Outcome) -> bool:
    """Whether each column that `wanted` names fits its value in `row`."""
    return all(fits(value, row[name], outcome, column=True) for name, value in wanted.items())


def by_name(label: str, given: Any) -> dict[str, Any]:
    """Copy `given`, which must map names to values or be None. `label` names it in the error."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise WorldBug(f"{label} must map names to values, not be {show(given)}")
    return dict(given)
