"""`Storage`: the table that holds a resource, and the values that the server fills in."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from worldhost_authoring.database import model
from worldhost_authoring.database.translate import create_table, sql_name
from worldhost_authoring.generating.blueprint import Entity
from worldhost_authoring.generating.names import Names, folded, plural, singular, snake, words
from worldhost_authoring.generating.openapi.endpoints import Endpoint, Parameter
from worldhost_authoring.generating.openapi.resources import Resource, id_property, wrapped
from worldhost_authoring.generating.openapi.samples import neutral, valid
from worldhost_authoring.generating.openapi.shapes import SCALARS, Shape, Shapes

_TYPES: dict[str, model.StrictType] = {"integer": "INTEGER", "boolean": "INTEGER", "number": "REAL"}
_STAMPS = {
    "created": r"(date|time)?(created|creation|create|inserted)(at|on|date|time|timestamp)?",
    "updated": r"(date|time|last)?(updated|update|modified)(at|on|date|time|timestamp)?",
}
_OWN_ADDRESS = ("url", "uri", "self", "href", "selflink", "selfurl")


@dataclass(eq=False)
class Column:
    """`wire` is its name in an item. A column with none is only sent, or is in the path."""

    name: str
    shape: Shape
    wire: str | None = None
    # Whether an item always shows it, and never as null.
    required: bool = False
    # `created` or `updated`, if the server puts the time there.
    stamp: str | None = None
    default: Any = None

    def holds(self, shape: Shape) -> bool:
        """Whether a value of this shape can be kept here."""
        ours = [each.kind for each in self.shape.options] or [self.shape.kind]
        ours += ["integer"] if "number" in ours else []
        theirs = [each.kind for each in shape.options] or [shape.kind]
        is_free = "any" in ours or (theirs == ["any"] and self.shape.kind not in SCALARS)
        return is_free or any(kind in ours for kind in theirs)


class Storage:
    """`scope` has a column for each placeholder of the collection, and `address` of an item."""

    def __init__(self, resource: Resource, earlier: list[Storage], tables: Names, names: Names):
        self.resource = resource
        above = [
            each
            for each in earlier
            if each.resource.items
            and resource.collection[: len(each.resource.items)] == each.resource.items
        ]
        self.parent = max(above, key=lambda each: len(each.resource.items or ()), default=None)
        name = plural(resource.noun)
        if name in tables and self.parent:
            name = f"{singular(self.parent.entity.table)}_{name}"
        table = tables.take(re.sub("^(?=sqlite_|worldhost_)", "api_", name), "table")
        self.entity: Entity = Entity(table, names.take(table.upper(), "T"), words(singular(table)))
        self.columns: list[Column] = []
        self._names = Names(["rowid", "oid"])
        # For each parameter of a create or an update, the column that it fills.
        self._filled: dict[tuple[str, str], Column] = {}
        self.own_address: str | None = None
        self._add_properties()
        self.lookup = self._shown(resource.lookup) or self._add_lookup()
        self.identity = self._shown(id_property(resource.shape, resource.noun)) or self.lookup
        self.scope = self._add_scope()
        depth = (resource.items or (*resource.collection, "{}")).count("{}")
        self.address = [*self.scope[: depth - 1], self.lookup]
        for endpoint in resource.doing("create", "update"):
            for parameter in self.sent_in(endpoint)[1]:
                self._add_parameter(endpoint, parameter)
        self.key = self._key()
        self.is_numbered = [each.shape.kind for each in self.key] == ["integer"]
        self._declare()

    def sent_in(self, endpoint: Endpoint) -> tuple[Parameter | None, list[Parameter]]:
        """The member that wraps the item in a request, if one does, and the item's fields."""
        member = endpoint.body and wrapped(endpoint.body.shape, self.resource.noun)
        if not member or member in self.resource.shape.properties:
            return None, endpoint.fields
        [outer] = [each for each in endpoint.fields if each.name == member]
        return outer, [
            Parameter(name, "body", each, name in outer.shape.required and not each.get("readOnly"))
            for name, each in outer.shape.properties.items()
        ]

    def column_for(self, endpoint: Endpoint, parameter: Parameter) -> Column | None:
        return self._filled.get((endpoint.label, parameter.name))

    def named(self, name: str, shape: Shape) -> Column | None:
        """The column of this name, in any spelling, that can hold this shape."""
        alike = [each for each in self.columns if folded(each.wire or each.name) == folded(name)]
        alike.sort(key=lambda each: each.wire != name)
        return next((each for each in alike if each.holds(shape)), None)

    def _shown(self, wire: str | None) -> Column | None:
        return next((each for each in self.columns if wire and each.wire == wire), None)

    def _add(self, name: str, shape: Shape, wire: str | None = None) -> Column:
        self.columns.append(Column(self._names.take(snake(name), "field"), shape, wire))
        return self.columns[-1]

    def _add_properties(self) -> None:
        resource = self.resource
        writes = resource.doing("create", "update")
        sent = {
            folded(each.name)
            for endpoint in writes
            for each in self.sent_in(endpoint)[1]
            if not each.shape.get("readOnly")
        }
        for name, shape in resource.shape.properties.items():
            is_address = folded(name) in _OWN_ADDRESS and shape.kind == "string"
            is_free = resource.items and name != resource.lookup and folded(name) not in sent
            if is_address and is_free and not self.own_address:
                self.own_address = name
                continue
            column = self._add(name, shape, None if shape.get("writeOnly") else name)
            is_required = name in resource.shape.required and column.wire is not None
            column.required = is_required and not shape.nullable
            if shape.kind in ("string", "integer", "number") and _can_hold_a_time(shape):
                stamps = (
                    kind for kind, form in _STAMPS.items() if re.fullmatch(form, folded(name))
                )
                column.stamp = next(stamps, None)
            if valid(shape.get("default"), shape):
                column.default = shape.get("default")
            elif column.required or len(shape.choices) == 1:
                column.default = neutral(name, shape)

    def _add_lookup(self) -> Column:
        """A column for an item's placeholder that no property shows."""
        items = [
            each for each, _ in self.resource.endpoints if each.segments == self.resource.items
        ]
        shape = items[0].in_path[-1].shape if items else Shapes({}).of({"type": "integer"})
        column = self._add(self.resource.placeholder, _as_key(shape))
        self.columns.insert(0, self.columns.pop())
        return column

    def _add_scope(self) -> list[Column]:
        count = self.resource.collection.count("{}")
        longest = max((each for each, _ in self.resource.endpoints), key=lambda e: len(e.in_path))
        inherited = self.parent.address if self.parent else []
        scope: list[Column] = []
        for position, parameter in enumerate(longest.in_path[:count]):
            shape, names = _as_key(parameter.shape), [parameter.name]
            if self.parent and position < len(inherited):
                theirs = inherited[position]
                shape, name = theirs.shape, theirs.name
                if theirs is self.parent.lookup and not name.startswith(self.parent.resource.noun):
                    name = f"{self.parent.resource.noun}_{name}"
                is_vague = snake(parameter.name) in (theirs.name, "id", "name")
                names = [name] if is_vague else [parameter.name, name]
            shown = [self.named(each, shape) for each in names]
            usable = (c for c in shown if c and c.shape.kind == shape.kind)
            free = (each for each in usable if each not in (self.lookup, self.identity, *scope))
            scope.append(next(free, None) or self._add(names[-1], shape))
        return scope

    def _add_parameter(self, endpoint: Endpoint, parameter: Parameter) -> None:
        column = self.named(parameter.name, parameter.shape)
        used = [each for (label, _), each in self._filled.items() if label == endpoint.label]
        if column is None and parameter.place == "query":
            return
        if column is None or column in used:
            column = self._add(parameter.name, parameter.shape)
        self._filled[endpoint.label, parameter.name] = column

    def _is_always_given(self, column: Column) -> bool:
        """Whether each request that makes or replaces an item must give this column a value."""
        replacing = [each for each in self.resource.doing("update") if each.method == "PUT"]
        return all(
            any(
                each.required
                and not each.shape.nullable
                and self.column_for(endpoint, each) is column
                for each in self.sent_in(endpoint)[1]
            )
            for endpoint in self.resource.doing("create")
            + ([] if column is self.lookup else replacing)
        )

    def _key(self) -> list[Column]:
        is_local = self.identity.shape.kind != "string" and self.identity.name != "id"
        if self.identity is self.lookup and (is_local or self._is_always_given(self.lookup)):
            return self.address
        return [self.identity]

    def _declare(self) -> None:
        for column in self.columns:
            if column in (*self.scope, self.lookup, self.identity):
                column.stamp = column.default = None
            if column.stamp or self._is_always_given(column):
                column.default = None
        self.entity.declaration = {
            "numbered": self.key[0].name if self.is_numbered else None,
            "json": tuple(each.name for each in self.columns if each.shape.kind not in SCALARS),
            "booleans": tuple(each.name for each in self.columns if each.shape.kind == "boolean"),
            "defaults": {c.name: c.default for c in self.columns if c.default is not None},
        }
        if self.parent:
            pairs = zip(self.parent.address, self.scope, strict=False)
            links = {theirs.name: ours.name for theirs, ours in pairs}
            self.entity.parent = self.parent.entity, links

    def sql(self) -> str:
        """Its CREATE TABLE, and its indexes."""
        columns = [
            model.Column(
                each.name,
                _TYPES.get(each.shape.kind, "TEXT"),
                "",
                nullable=not (each.required or each in (*self.key, *self.scope)),
                choices=_checked_choices(each.shape) if each.wire else (),
            )
            for each in self.columns
        ]
        links = []
        if self.entity.parent:
            parent, pairs = self.entity.parent
            ours, theirs = tuple(pairs.values()), tuple(pairs)
            links.append(model.ForeignKey(ours, parent.table, theirs, "CASCADE", "CASCADE"))
        name, key = self.entity.table, tuple(each.name for each in self.key)
        last_id = 0 if self.is_numbered else None
        sql = create_table(model.Table(name, tuple(columns), key, tuple(links), last_id=last_id))
        if self.address != self.key:
            listed = ", ".join(sql_name(each.name) for each in self.address)
            sql += f"\nCREATE UNIQUE INDEX {name}__address ON {sql_name(name)} ({listed});"
        return sql


def _can_hold_a_time(shape: Shape) -> bool:
    return shape.fits("2026-06-01T09:00:00Z") or shape.fits(1780304400)


def _as_key(shape: Shape) -> Shape:
    return shape if shape.kind in ("string", "integer") else Shapes({}).of({"type": "string"})


def _checked_choices(shape: Shape) -> tuple[str, ...]:
    is_short = shape.kind == "string" and len(shape.choices) <= 20
    return tuple(shape.choices) if is_short and "".join(shape.choices).isprintable() else ()
