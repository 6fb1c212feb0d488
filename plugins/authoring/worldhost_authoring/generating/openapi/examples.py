"""The rows of the starter fixture: a resource's examples, filled out to fit its table."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from worldhost_authoring.generating.openapi.resources import listed, wrapped
from worldhost_authoring.generating.openapi.samples import as_example, example_of, made_up, valid
from worldhost_authoring.generating.openapi.shapes import SCALARS
from worldhost_authoring.generating.openapi.storage import Column, Storage

# Two, so that a scenario can tell the right row from another.
_ROWS = 2
Row = dict[str, Any]


def example_rows(storage: Storage, parents: list[Row]) -> list[Row]:
    """Rows by column. Those of a nested resource belong to the first of `parents`."""
    given = [_row(storage, item) for item in _items(storage)]
    own = {each.name: example_of(each.shape) for each in storage.columns if each.wire}
    given.append({name: value for name, value in own.items() if value is not None})
    rows: list[Row] = []
    for row in [each for each in given if each] + [{}] * _ROWS:
        if len(rows) < _ROWS and not any(_is_like(storage, row, each) for each in rows):
            rows.append(_completed(storage, dict(row), rows, parents))
    return rows


def _items(storage: Storage) -> Iterator[Any]:
    resource = storage.resource
    for action in ("get", "list", "create", "update"):
        for endpoint in resource.doing(action):
            own = endpoint.response.get("examples", []) if endpoint.response else []
            place = listed(endpoint.response, resource.noun) if action == "list" else None
            member = endpoint.response and wrapped(endpoint.response, resource.noun)
            for example in endpoint.examples + own:
                for step in place[0] if place else [member] if member else ():
                    example = example.get(step) if isinstance(example, dict) else None
                yield from example if isinstance(example, list) else [example]
    yield from resource.shape.get("examples", ())


def _row(storage: Storage, item: Any) -> Row:
    shown = [each for each in storage.columns if isinstance(item, dict) and each.wire in item]
    row = {each.name: as_example(item[each.wire], each.shape) for each in shown}
    return {name: value for name, value in row.items() if value is not None}


def _is_like(storage: Storage, row: Row, earlier: Row) -> bool:
    """Whether it shows nothing new. Examples often show one item many times."""
    skipped = [each.name for each in storage.scope]
    return bool(row) and all(earlier.get(name) == row[name] for name in row if name not in skipped)


def _completed(storage: Storage, row: Row, earlier: list[Row], parents: list[Row]) -> Row:
    number, is_invented = len(earlier) + 1, not row
    for column in storage.columns:
        is_plain = column.shape.kind in SCALARS and not column.name.endswith("id")
        is_wanted = column.stamp or (is_invented and column.wire and is_plain)
        if column in (*storage.scope, storage.identity, storage.lookup):
            continue
        if column.name not in row and (is_wanted or (column.required and column.default is None)):
            value = _invented(column, number)
            if column.required or valid(value, column.shape):
                row[column.name] = value
    for column in storage.scope:
        row[column.name] = (earlier[0] if earlier else row).get(column.name, _key(column, 1))
    if storage.entity.parent:
        row |= {ours: parents[0][theirs] for theirs, ours in storage.entity.parent[1].items()}
    for column in (storage.identity, storage.lookup):
        taken: list[Any] = [None, "", *(each[column.name] for each in earlier)]
        # The description's own example keeps the first place in a table that is ordered by id.
        start = taken[-1] + 1 if type(taken[-1]) is int and 0 <= taken[-1] < 2**62 else number
        options = [row.get(column.name), *(_key(column, n) for n in range(start, start + 9))]
        row[column.name] = next((each for each in options if each not in taken), f"{number}")
    return {each.name: row[each.name] for each in storage.columns if each.name in row}


def _invented(column: Column, number: int) -> Any:
    if not column.stamp or column.shape.get("format", "").startswith("date"):
        return made_up(column.wire or column.name, column.shape, number)
    return "2026-05-01T09:00:00Z" if column.shape.kind == "string" else 1777626000


def _key(column: Column, number: int) -> Any:
    value = made_up(column.name, column.shape, number)
    is_free_text = isinstance(value, str) and not (
        column.shape.choices or column.shape.get("pattern")
    )
    return value.lower().replace(" ", "-") if is_free_text else value
