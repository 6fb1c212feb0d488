"""Finds a call to each tool that works on the fixture. Scenarios and tests are written from it."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from worldhost import Db, ToolError, World
from worldhost.sqlite import quote
from worldhost_authoring.generating.blueprint import Entity, Input, Operation, Steps

_ATTEMPTS = 12
_OPTIONAL_INPUTS = {"create": 2, "update": 1}


@dataclass(frozen=True)
class Trial:
    """One call, and what came of it."""

    entity: Entity
    operation: Operation
    arguments: dict[str, Any]
    # By column: what picked the row or its parent, and what was written.
    key: dict[str, Any]
    given: dict[str, Any]
    result: Any = None
    error: ToolError | None = None
    # The table and the kind of each change.
    changes: tuple[tuple[str, str], ...] = ()

    def shown(self, column: str) -> Any:
        """What the result shows of a column, or None."""
        steps = self.operation.shown.get(column)
        return None if steps is None else follow(self.result, steps)


def follow(value: Any, steps: Steps) -> Any:
    for step in steps:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def try_out(world: World, fixture: str, entity: Entity, operation: Operation) -> Trial | None:
    """The first call that works, else the last that failed. None if no call can be made."""
    trial = None
    with world.instance(fixture=fixture) as start:
        for key, given, arguments in _attempts(start.inspect(), entity, operation):
            with world.instance(fixture=fixture) as instance:
                try:
                    result = instance.invoke(operation.name, arguments)
                except ToolError as error:
                    trial = Trial(entity, operation, arguments, key, given, error=error)
                    continue
                changes = tuple((change.table, change.op) for change in instance.diff())
                return Trial(entity, operation, arguments, key, given, result, None, changes)
    return trial


def _rows(db: Db, table: str, *, newest_first: bool = False) -> list[dict[str, Any]]:
    order = "DESC" if newest_first else "ASC"
    rows = db.rows(f"SELECT * FROM {quote(table)} ORDER BY _rowid_ {order} LIMIT ?", _ATTEMPTS)
    return [
        {
            column: base64.b64encode(value).decode() if isinstance(value, bytes) else value
            for column, value in row.items()
        }
        for row in rows
    ]


def _attempts(
    db: Db, entity: Entity, operation: Operation
) -> Iterator[tuple[dict[str, Any], dict[str, Any], dict[str, Any]]]:
    # Other rows are least likely to refer to the newest.
    rows = _rows(db, entity.table, newest_first=operation.action == "delete")
    if operation.keys and not rows:
        return
    inputs = _chosen_inputs(operation)
    for attempt in range(_ATTEMPTS):
        row = rows[attempt % len(rows)] if rows else {}
        key = {column: row[column] for column in operation.keys}
        arguments: dict[str, Any] = {operation.keys[column]: key[column] for column in key}
        given = {}
        for each in inputs:
            choices = list(each.samples)
            if each.refers_to:
                table, column = each.refers_to
                choices = [parent[column] for parent in _rows(db, table)]
            if operation.action == "update":
                choices = [one for one in choices if one != row.get(each.column or "")] or choices
            if not choices:
                return
            value = choices[attempt % len(choices)]
            place = arguments
            for step in each.steps[:-1]:
                place = place.setdefault(step, {})
            place[each.steps[-1]] = value
            if each.column:
                given[each.column] = value
        yield key, given, arguments


def _chosen_inputs(operation: Operation) -> list[Input]:
    """The required inputs, and enough optional ones to make the call worth making."""
    required = [each for each in operation.inputs if each.required]
    optional = [
        each
        for each in operation.inputs
        if not each.required and each.column and each.samples and not each.refers_to
    ]
    optional.sort(key=lambda each: (each.column not in operation.shown, plainness(each.column)))
    room = _OPTIONAL_INPUTS.get(operation.action, 0) - sum(bool(each.column) for each in required)
    return required + optional[: max(room, 0)]


def plainness(column: str | None) -> int:
    """Sorts the columns that a person would talk about first, and ids and times last."""
    name = (column or "").lower()
    if name.endswith(("name", "title", "body", "text", "subject", "status", "state")):
        return 0
    is_technical = name.endswith(("id", "_at", "url", "password", "hash", "token", "secret"))
    return 2 if is_technical or "date" in name or "time" in name else 1
