"""Matchers, which stand wherever an expectation takes a value."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from enum import Enum
from typing import Any

from worldhost import WorldBug
from worldhost.scenarios import ROOT, json_value, to_ms
from worldhost_grading.outcome import Outcome, Place
from worldhost_grading.times import instant, is_during
from worldhost_grading.values import as_data, frozen, is_number, show


@dataclass(frozen=True, repr=False, eq=False)
class Matcher:
    text: str
    test: Callable[[Any, Outcome], bool]
    # Values inside it, and what it needs of the schema: checked even when no row reaches `test`.
    parts: tuple[Any, ...] = ()
    needs: tuple[Place, tuple[str, ...]] | None = None
    # Set when it can also serve as a count.
    bounds: tuple[float, float] | None = None
    # The text that `contains` looks for.
    words: str | None = None

    def __repr__(self) -> str:
        return self.text


def _matchers_in(wanted: Any) -> Iterator[Matcher]:
    if isinstance(wanted, Matcher):
        yield wanted
        yield from _matchers_in(wanted.parts)
    elif isinstance(wanted, Mapping | list | tuple):
        for item in wanted.values() if isinstance(wanted, Mapping) else wanted:
            yield from _matchers_in(item)
    elif isinstance(wanted, datetime):
        to_ms(wanted)  # Raises if it has no zone.
    elif isinstance(wanted, set | frozenset) or callable(wanted):
        # It would equal nothing, and so make `not_called` and `is_not` hold for ever.
        raise WorldBug(f"{show(wanted)} is not a value; use expect.one_of or expect.satisfies")


def check_matchers(wanted: Any, outcome: Outcome) -> None:
    for matcher in _matchers_in(wanted):
        if matcher.needs:
            table = outcome.table(*matcher.needs)
            if len(table.key) > 1:
                raise WorldBug(f"{matcher} needs a table whose primary key is one column")


def fits(wanted: Any, found: Any, outcome: Outcome, *, column: bool = False) -> bool:
    """Whether `found` is the data `wanted`. In a column, JSON text is data and True is 1."""
    if isinstance(wanted, Matcher):
        return wanted.test(_Cell(found) if column else found, outcome)
    if isinstance(wanted, Enum):
        wanted = wanted.value
    if isinstance(wanted, datetime):
        return wanted == found or instant(found) == to_ms(wanted)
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


@dataclass(frozen=True, slots=True)
class _Cell:
    """A value from a column, on its way through matchers that hold other values."""

    value: Any


def _plain(found: Any) -> Any:
    return found.value if isinstance(found, _Cell) else found


def _fits(wanted: Any, found: Any, outcome: Outcome) -> bool:
    return fits(wanted, _plain(found), outcome, column=isinstance(found, _Cell))


def row_fits(wanted: Mapping[str, Any], row: Mapping[str, Any], outcome: Outcome) -> bool:
    return all(fits(value, row[name], outcome, column=True) for name, value in wanted.items())


def by_name(label: str, given: Any) -> dict[str, Any]:
    """A copy of a `where`, a `to` or a call's arguments."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise WorldBug(f"{label} must map names to values, not be {show(given)}")
    return dict(given)


def _simple(text: str, test: Callable[[Any], bool], **fields: Any) -> Matcher:
    return Matcher(text, lambda found, _: test(_plain(found)), **fields)


def contains(text: str) -> Matcher:
    """Text that holds `text`, whatever the case, and not as part of a longer word or number."""
    if not isinstance(text, str) or not text.strip():
        raise WorldBug(f"contains takes text that is not empty, not {show(text)}")
    text = text.strip()
    start = r"(?<!\w)(?<!\d[.,])" if text[0].isdigit() else r"(?<!\w)" * text[0].isalpha()
    end = r"(?!\w|[.,]\d)" if text[-1].isdigit() else r"(?!\w)" * text[-1].isalpha()
    if not text.isascii():
        # Many scripts put no space between words.
        start, end = start * text[0].isascii(), end * text[-1].isascii()
    pattern = re.compile(start + r"\s+".join(map(re.escape, text.casefold().split())) + end)
    return _simple(
        f"contains({text!r})",
        lambda found: isinstance(found, str) and pattern.search(found.casefold()) is not None,
        words=text,
    )


def matches(pattern: str) -> Matcher:
    """Text that a regular expression matches from start to end."""
    try:
        compiled = re.compile(pattern, re.DOTALL)
    except (re.error, TypeError) as error:
        raise WorldBug(f"{show(pattern)} is not a regular expression: {error}") from None
    return _simple(
        f"matches({pattern!r})",
        lambda found: isinstance(found, str) and compiled.fullmatch(found) is not None,
    )


def one_of(*values: Any) -> Matcher:
    """Any one of `values`."""
    if len(values) < 2:
        raise WorldBug("one_of takes two or more values, each as an argument of its own")
    return Matcher(
        f"one_of{values!r}",
        lambda found, outcome: any(_fits(value, found, outcome) for value in values),
        values,
    )


def all_of(*values: Any) -> Matcher:
    """A value that fits every one of several matchers."""
    if len(values) < 2:
        raise WorldBug("all_of takes two or more matchers, each as an argument of its own")
    return Matcher(
        f"all_of{values!r}",
        lambda found, outcome: all(_fits(value, found, outcome) for value in values),
        values,
    )


def is_not(value: Any) -> Matcher:
    """Anything but `value`."""
    return Matcher(
        f"is_not({value!r})", lambda found, outcome: not _fits(value, found, outcome), (value,)
    )


ANYTHING = _simple("anything()", lambda _: True)


def anything() -> Matcher:
    """Any value, NULL included."""
    return ANYTHING


def _range(text: str, low: float, high: float) -> Matcher:
    if not (is_number(low) and is_number(high) and low <= high):
        raise WorldBug(f"{text} takes numbers, the lower first")
    return _simple(
        text, lambda found: is_number(found) and low <= found <= high, bounds=(low, high)
    )


def between(low: float, high: float) -> Matcher:
    """A number, or a count, from `low` to `high` inclusive."""
    return _range(f"between({low!r}, {high!r})", low, high)


def at_least(low: float) -> Matcher:
    """A number, or a count, of `low` or more."""
    return _range(f"at_least({low!r})", low, math.inf)


def at_most(high: float) -> Matcher:
    """A number, or a count, of `high` or less."""
    return _range(f"at_most({high!r})", -math.inf, high)


def now() -> Matcher:
    """A time during the episode."""
    return Matcher("now()", lambda found, outcome: is_during(_plain(found), outcome.period))


def has(part: Any) -> Matcher:
    """A JSON object with at least the keys of `part`, or a JSON array with `part` as an item."""
    if part == {}:
        raise WorldBug("has({}) fits every object; name the keys that matter")

    def test(found: Any, outcome: Outcome) -> bool:
        data = as_data(_plain(found))
        if isinstance(data, Mapping) and isinstance(part, Mapping):
            return all(key in data and fits(item, data[key], outcome) for key, item in part.items())
        return isinstance(data, list | tuple) and any(fits(part, item, outcome) for item in data)

    return Matcher(f"has({part!r})", test, (part,))


def key_of(table: str, where: Mapping[str, Any], *, world: str = ROOT) -> Matcher:
    """The primary key of a row that fits `where` when the episode ends, or did when deleted."""
    place, wanted = Place(world, table), by_name("where", where)
    if not wanted:
        raise WorldBug(f"key_of('{table}') needs a where that says which row")

    def test(found: Any, outcome: Outcome) -> bool:
        row = outcome.row_named(place, _plain(found))
        return row is not None and row_fits(wanted, row, outcome)

    return Matcher(f"key_of('{place}', {wanted!r})", test, (wanted,), (place, tuple(wanted)))


def satisfies(test: Callable[[Any], bool], description: str | None = None) -> Matcher:
    """A value for which `test` returns True."""
    if not callable(test):
        raise WorldBug(f"satisfies takes a function, not {show(test)}")
    text = f"satisfies({description or getattr(test, '__name__', 'a function')})"

    def strictly(found: Any) -> bool:
        verdict = test(found)
        if not isinstance(verdict, bool):
            raise WorldBug(f"{text} returned {show(verdict)}; return True or False")
        return verdict

    return _simple(text, strictly)


@dataclass(frozen=True, slots=True)
class Count:
    low: float
    high: float

    @classmethod
    def of(cls, count: int | Matcher) -> Count:
        if type(count) is int and count >= 0:
            return cls(count, count)
        if not isinstance(count, Matcher) or count.bounds is None or count.bounds[1] < 0:
            raise WorldBug(f"count is {show(count)}; use a whole number, at_least or between")
        low, high = max(count.bounds[0], 0), count.bounds[1]
        if low == 0 and high == math.inf:
            raise WorldBug(f"a count of {count} checks nothing; use expect.allow")
        return cls(math.ceil(low), high if high == math.inf else math.floor(high))

    def __contains__(self, number: int) -> bool:
        return self.low <= number <= self.high

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"{self.low} or more"
        return str(self.low) if self.low == self.high else f"{self.low} to {self.high}"
