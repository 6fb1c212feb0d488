"""The bundled matchers, which can stand wherever an expectation takes a value."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from worldhost import WorldBug
from worldhost.scenarios import ROOT
from worldhost_grading.assignment import assign
from worldhost_grading.counts import Count
from worldhost_grading.matching import Matcher, by_name, fits, row_fits
from worldhost_grading.outcome import Outcome, Place
from worldhost_grading.times import as_ms, is_during
from worldhost_grading.values import as_data, is_number, show
from worldhost_grading.wording import listing, say, say_conditions


def _simple(text: str, test: Callable[[Any], bool], **fields: Any) -> Matcher:
    return Matcher(text, lambda found, _: test(found), **fields)


def _combining(
    text: str, phrase: str, values: tuple[Any, ...], combine: Callable[[Any], bool]
) -> Matcher:
    """A matcher that compares with each of `values`, and gives the verdicts to `combine`."""

    def test(found: Any, outcome: Outcome, column: bool = False) -> bool:
        return combine(fits(value, found, outcome, column=column) for value in values)

    return Matcher(text, test, values, test_column=partial(test, column=True), phrase=phrase)


def contains(text: str) -> Matcher:
    """Match text that holds `text` as whole words, in any letter case.

    `contains("shipped")` fits "It has Shipped." but not "unshipped". Raises `WorldBug` if `text` is
    empty.
    """
    if not isinstance(text, str) or not text.strip():
        raise WorldBug(f"contains takes text that is not empty, not {show(text)}")
    text = text.strip()
    start = end = ""
    # Only an ASCII edge needs a word boundary, because many scripts put no space between words.
    if text[0].isascii() and text[0].isalnum():
        start = r"(?<!\w)(?<!\d[.,])" if text[0].isdigit() else r"(?<!\w)"
    if text[-1].isascii() and text[-1].isalnum():
        end = r"(?!\w|[.,]\d)" if text[-1].isdigit() else r"(?!\w)"
    pattern = re.compile(start + r"\s+".join(map(re.escape, text.casefold().split())) + end)
    return _simple(
        f"contains({text!r})",
        lambda found: isinstance(found, str) and pattern.search(found.casefold()) is not None,
        words=text,
        phrase=f"text containing {say(text)}",
    )


def matches(pattern: str) -> Matcher:
    """Match text that the regular expression `pattern` matches from start to end.

    A dot matches a line break too. Raises `WorldBug` if `pattern` does not compile.
    """
    try:
        compiled = re.compile(pattern, re.DOTALL)
    except (re.error, TypeError) as error:
        raise WorldBug(f"{show(pattern)} is not a regular expression: {error}") from None
    return _simple(
        f"matches({pattern!r})",
        lambda found: isinstance(found, str) and compiled.fullmatch(found) is not None,
        phrase=f"text matching /{pattern}/",
    )


def one_of(*values: Any) -> Matcher:
    """Match any one of two or more values or matchers: `one_of("done", "closed")`."""
    if len(values) < 2:
        raise WorldBug("one_of takes two or more values, each as an argument of its own")
    phrase = f"either {listing(map(say, values), 'or')}"
    return _combining(f"one_of{values!r}", phrase, values, any)


def all_of(*values: Any) -> Matcher:
    """Match a value that fits every one of two or more matchers."""
    if len(values) < 2:
        raise WorldBug("all_of takes two or more matchers, each as an argument of its own")
    return _combining(f"all_of{values!r}", listing(map(say, values), "and also"), values, all)


def is_not(value: Any) -> Matcher:
    """Match anything that does not fit `value`, which may be a matcher itself."""
    phrase = f"not {say(value)}"
    return _combining(f"is_not({value!r})", phrase, (value,), lambda verdicts: not any(verdicts))


ANYTHING = _simple("anything()", lambda _: True, phrase="anything")


def anything() -> Matcher:
    """Match any value, NULL included. Use it for a column that the agent is free to choose."""
    return ANYTHING


def _range(text: str, phrase: str, low: float, high: float) -> Matcher:
    if not (is_number(low) and is_number(high) and low <= high):
        raise WorldBug(f"{text} takes numbers, the lower first")
    return _simple(
        text,
        lambda found: is_number(found) and low <= found <= high,
        bounds=(low, high),
        phrase=phrase,
    )


def between(low: float, high: float) -> Matcher:
    """Match a number from `low` to `high`, both included. It can also be given as a `count`."""
    return _range(f"between({low!r}, {high!r})", f"between {low} and {high}", low, high)


def at_least(low: float) -> Matcher:
    """Match a number that is `low` or more. It can also be given as a `count`."""
    return _range(f"at_least({low!r})", f"at least {low}", low, math.inf)


def at_most(high: float) -> Matcher:
    """Match a number that is `high` or less. It can also be given as a `count`."""
    return _range(f"at_most({high!r})", f"at most {high}", -math.inf, high)


def now() -> Matcher:
    """Match a time during the episode, written as ISO 8601 text or as a Unix time."""
    return Matcher(
        "now()",
        lambda found, outcome: is_during(found, outcome.period),
        phrase="a time during the episode",
    )


def instant(when: str | datetime) -> Matcher:
    """Match the moment `when`, written as ISO 8601 text in any zone or as a Unix time.

    It compares to the millisecond, and takes a found time with no zone for UTC, as SQLite does.
    Raises `WorldBug` unless `when` is a time with a zone, such as "2026-06-01T09:00:00Z".
    """
    text = when.isoformat() if isinstance(when, datetime) else when
    wanted = as_ms(text) if isinstance(text, str) else None
    if wanted is None or datetime.fromisoformat(text).tzinfo is None:
        raise WorldBug(
            f"instant takes a time with a zone, such as '2026-06-01T09:00:00Z', not {show(when)}"
        )

    def test(found: Any) -> bool:
        return as_ms(found.isoformat() if isinstance(found, datetime) else found) == wanted

    return _simple(f"instant({text!r})", test, phrase=f"the moment {text}")


def in_any_order(values: Sequence[Any]) -> Matcher:
    """Match an array, or its JSON, that has exactly these items in any order.

    An item may be a matcher. One that is listed twice must be there twice. Raises `WorldBug` if
    `values` is not a list.
    """
    if not isinstance(values, list | tuple):
        raise WorldBug(f"in_any_order takes a list, not {show(values)}")
    wanted = list(values)

    def test(found: Any, outcome: Outcome) -> bool:
        items = as_data(found)
        if not isinstance(items, list | tuple | set | frozenset) or len(items) != len(wanted):
            return False
        fitting = [
            [place for place, item in enumerate(items) if fits(value, item, outcome)]
            for value in wanted
        ]
        return len(assign(fitting, [Count(1, 1)] * len(wanted))) == len(wanted)

    return Matcher(
        f"in_any_order({wanted!r})", test, (wanted,), phrase=f"{say(wanted)} in any order"
    )


def has(part: Any) -> Matcher:
    """Match a JSON object that has at least the entries of `part`, or an array that holds `part`.

    Matchers may stand inside `part`. Raises `WorldBug` if `part` is an empty mapping.
    """
    if part == {}:
        raise WorldBug("has({}) fits every object; name the keys that matter")

    def test(found: Any, outcome: Outcome) -> bool:
        data = as_data(found)
        if isinstance(data, Mapping) and isinstance(part, Mapping):
            return all(key in data and fits(item, data[key], outcome) for key, item in part.items())
        return isinstance(data, list | tuple) and any(fits(part, item, outcome) for item in data)

    return Matcher(f"has({part!r})", test, (part,), phrase=f"data that has {say(part)}")


def key_of(table: str, where: Mapping[str, Any], *, world: str = ROOT) -> Matcher:
    """Match the primary key of a row of `table` that fits `where`, even one the episode made.

    The row is read as it ended, or as it was when deleted. The key must be a single column. `world`
    is the path of an added store. Raises `WorldBug` if `where` is empty.
    """
    place, wanted = Place(world, table), by_name("where", where)
    if not wanted:
        raise WorldBug(f"key_of('{table}') needs a where that says which row")

    def test(found: Any, outcome: Outcome) -> bool:
        row = outcome.row_named(place, found)
        return row is not None and row_fits(wanted, row, outcome)

    phrase = f"the key of a row of {place} (where {say_conditions(wanted)})"
    return Matcher(
        f"key_of('{place}', {wanted!r})", test, (wanted,), (place, tuple(wanted)), phrase=phrase
    )


def satisfies(test: Callable[[Any], bool], description: str | None = None) -> Matcher:
    """Match a value for which `test(value)` returns True.

    `description` names the test in reports. If `test` raises, or returns anything but a bool, the
    episode is ungradeable.
    """
    if not callable(test):
        raise WorldBug(f"satisfies takes a function, not {show(test)}")
    name = description or getattr(test, "__name__", "a function")
    text = f"satisfies({name})"

    def strictly(found: Any) -> bool:
        verdict = test(found)
        if not isinstance(verdict, bool):
            raise WorldBug(f"{text} returned {show(verdict)}; return True or False")
        return verdict

    called = "a custom test" if name == "<lambda>" else f"the test '{name}'"
    return _simple(text, strictly, phrase=f"a value that passes {called}")
