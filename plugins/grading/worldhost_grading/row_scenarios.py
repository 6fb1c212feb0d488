"""Making one scenario for each row of a query.

A row's id, its place in the order and its side of the split are each a hash of its own values.
None depends on the other rows, so they hold when the limit changes or the fixture grows.
"""

from __future__ import annotations

import hashlib
import json
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from worldhost import DbError, Scenario, WorldBug, WorldhostError, did_you_mean
from worldhost.scenarios import Expectation, UnmadeScenarios, describe_failure
from worldhost.sqlite import json_value
from worldhost_grading.values import show

if TYPE_CHECKING:
    from worldhost import World

Row: TypeAlias = dict[str, Any]
Columns: TypeAlias = str | Sequence[str]
Key: TypeAlias = tuple[str | None, ...]

_READABLE = re.compile(r"[A-Za-z0-9_-]+")
_LONGEST_READABLE_KEY = 48


class _NoStart(Exception):
    """The instance that the query was to read did not start."""


@dataclass(frozen=True)
class _Unavailable(Expectation):
    """Leaves a stand-in without a score, should other reset options get it to start."""

    reason: str

    def __str__(self) -> str:
        return "the rows of a query"

    def judge(self, outcome: Any) -> NoReturn:
        raise WorldBug(self.reason)


def from_rows(
    world: World,
    id: str,
    query: str,
    make: Callable[[Row, Random], Mapping[str, Any] | None],
    *,
    fixture: str | None = None,
    reset: Mapping[str, Any] | None = None,
    tags: Sequence[str] = (),
    params: Sequence[Any] = (),
    key: Columns = (),
    as_json: Columns = (),
    limit: int | None = None,
    seed: int = 0,
    test: float | None = None,
    split_by: Columns = (),
    origin: tuple[str, int] | None = None,
) -> list[Scenario]:
    """Make a scenario named `ID-KEY` for each distinct row of `query`, in a seeded order.

    If the fixture is stale or missing, the result is one scenario named `id` that cannot start and
    says why. Raises `WorldBug` for a bad option or query, for no rows, or if two rows share a key.

    Args:
        make: Takes a row and a generator seeded by the scenario's id. Returns the fields of the
            `Scenario`, such as `prompt` and `expectations`, or None to leave the row out.
        fixture: What the query reads and the scenarios start from. `reset` has any other options.
        tags: Tags for all of them. Those that `make` returns are added, as is its `reset`.
        params: Values for the query's `?` marks.
        key: The column or columns that tell the rows apart. By default, the first.
        as_json: Columns of JSON text to be read as data, such as a `json_group_array`.
        limit: The most scenarios to make. Raising it keeps the earlier ones.
        seed: Decides the order, and so which rows a limit keeps. It changes no scenario.
        test: The share of rows, from 0 to 1, to tag `test`. The others are tagged `train`.
        split_by: The columns whose values alone decide a row's side. By default, `key`.
        origin: The file and line to report. By default, those of this call.
    """
    caller = sys._getframe(1)
    # Making it checks the id, the tags and the reset options as those of any scenario.
    shared = Scenario(
        id,
        "Each row has its own prompt.",
        reset={} if reset is None else reset,
        tags=tags,
        origin=origin or (caller.f_code.co_filename, caller.f_lineno),
    )
    start = {**shared.reset, **({} if fixture is None else {"fixture": fixture})}
    try:
        _check_options(query, params, limit, seed, test, split_by)
        rows = _read_rows(world, start, query, params)
        by_key = _by_key(rows, _columns("key", key, rows[0]) or list(rows[0])[:1])
        split_columns = _columns("split_by", split_by, rows[0])
        json_columns = _columns("as_json", as_json, rows[0])
    except _NoStart as error:
        return [_stand_in(shared, start, str(error), is_split=test is not None)]
    except WorldBug as error:
        raise WorldBug(f"scenarios '{id}': {error}") from None

    made: list[Scenario] = []
    for row_key in sorted(by_key, key=lambda each: _digest("order", id, seed, each)):
        if len(made) == limit:
            break
        row, own_id = by_key[row_key], f"{id}-{_id_part(row_key)}"
        sides = []
        if test is not None:
            sides = [_side(_key_of(row, split_columns) if split_columns else row_key, test)]
        fields = make(row | _parsed(own_id, row, json_columns), Random(own_id))
        if fields is not None:
            made.append(_scenario(own_id, fields, shared, start, sides))
    if not made:
        raise WorldBug(f"scenarios '{id}': make returned None for every row; return the fields")
    return made


def _check_options(
    query: Any, params: Any, limit: Any, seed: Any, test: Any, split_by: Columns
) -> None:
    if not isinstance(query, str) or not isinstance(params, list | tuple):
        raise WorldBug("the query must be SQL text, and params a list of values for its ? marks")
    if limit is not None and (type(limit) is not int or limit < 1):
        raise WorldBug(f"limit is {show(limit)}; use a whole number of 1 or more")
    if type(seed) is not int:
        raise WorldBug(f"seed is {show(seed)}; use a whole number")
    if test is not None and (type(test) not in (int, float) or not 0 <= test <= 1):
        raise WorldBug(f"test is {show(test)}; use the share of rows from 0 to 1, such as 0.2")
    if split_by and test is None:
        raise WorldBug("split_by does nothing without test; give the share of rows, such as 0.2")


def _read_rows(
    world: World, start: Mapping[str, Any], query: str, params: Sequence[Any]
) -> list[Row]:
    """The query's rows, in the state that the scenarios start from."""
    try:
        # A fixed clock, so that a query of the present time gives the same rows on every load.
        instance = world.instance(**{**start, "clock_mode": "fixed"})
    except Exception as error:
        reason = str(error) if isinstance(error, WorldhostError) else describe_failure(error)
        raise _NoStart(reason) from error
    with instance:
        try:
            rows = instance.inspect().rows(query, *params)
        except DbError as error:
            raise WorldBug(f"the query fails: {error}; correct it") from None
    if not rows:
        where = f"on fixture '{start['fixture']}'" if start.get("fixture") else "with no fixture"
        raise WorldBug(f"the query gives no rows {where}; correct it, or name another fixture")
    return [{column: json_value(value) for column, value in row.items()} for row in rows]


def _columns(option: str, given: Columns, row: Row) -> list[str]:
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple) or not all(isinstance(each, str) for each in names):
        raise WorldBug(f"{option} is {show(given)}; give a column's name or a list of names")
    for name in names:
        if name not in row:
            hint = did_you_mean(name, row) or f" It has: {', '.join(row)}"
            raise WorldBug(f"{option} names '{name}', which the query does not select.{hint}")
    return list(names)


def _key_of(row: Row, columns: Sequence[str]) -> Key:
    return tuple(None if row[column] is None else str(row[column]) for column in columns)


def _by_key(rows: Sequence[Row], columns: Sequence[str]) -> dict[Key, Row]:
    """The rows by their keys. A row that the query repeats, as a join may, counts once."""
    found: dict[Key, Row] = {}
    for row in rows:
        first = found.setdefault(_key_of(row, columns), row)
        if first != row:
            raise WorldBug(
                f"the rows {show(first)} and {show(row)} have the same {' and '.join(columns)}; "
                "set key to the columns that tell the rows apart"
            )
    return found


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _id_part(key: Key) -> str:
    """The key itself if it can be part of an id. Else what can be kept of it, and its hash."""
    joined = ".".join(map(str, key))
    is_readable = all(value is not None and _READABLE.fullmatch(value) for value in key)
    if is_readable and len(joined) <= _LONGEST_READABLE_KEY:
        return joined
    start = "-".join(_READABLE.findall(joined))[:32]
    return f"{start}.{_digest('id', key)[:12]}"


def _side(key: Key, test: float) -> str:
    # Neither the id nor the seed is hashed, so that every query puts a row on the same side.
    return "test" if int(_digest("split", key)[:8], 16) < test * 16**8 else "train"


def _parsed(id: str, row: Row, columns: Sequence[str]) -> Row:
    parsed = {}
    for column in columns:
        value = row[column]
        try:
            parsed[column] = json.loads(value) if isinstance(value, str) else value
        except ValueError:
            raise WorldBug(
                f"scenario '{id}': {column} is {show(value)}, not JSON; take it out of as_json"
            ) from None
    return parsed


def _scenario(
    id: str, fields: Any, shared: Scenario, start: Mapping[str, Any], sides: list[str]
) -> Scenario:
    if not isinstance(fields, Mapping):
        raise WorldBug(f"scenario '{id}': make returned {show(fields)}; return a dict of fields")
    known = [name for name in Scenario.__dataclass_fields__ if name != "id"]
    for name in fields:
        if name not in known:
            hint = did_you_mean(str(name), known) or f" It may return: {', '.join(known)}"
            raise WorldBug(f"scenario '{id}': make returned the field {show(name)}.{hint}")
    merged: dict[str, Any] = {"prompt": "", "origin": shared.origin, **fields}
    reset, tags = fields.get("reset", {}), fields.get("tags", ())
    # A value of the wrong kind is passed on, for `Scenario` to refuse.
    if isinstance(reset, Mapping):
        merged["reset"] = {**start, **reset}
    if isinstance(tags, list | tuple):
        merged["tags"] = [*shared.tags, *(tag for tag in tags if tag not in shared.tags)]
        if sides and any(tag in ("train", "test") for tag in merged["tags"]):
            raise WorldBug(
                f"scenario '{id}': the split gives the tags train and test; remove yours"
            )
        merged["tags"] += sides
    return Scenario(id, **merged)


def _stand_in(shared: Scenario, start: Mapping[str, Any], reason: str, is_split: bool) -> Scenario:
    return UnmadeScenarios(
        shared.id,
        f"These scenarios could not be made: {reason}",
        expectations=[_Unavailable(reason)],
        reset=start,
        tags=[*shared.tags, *(("train", "test") if is_split else ())],
        origin=shared.origin,
        reason=reason,
    )
