"""Turns a database into a blueprint, with five tools for each table."""

from __future__ import annotations

import re
from typing import Any

from worldhost import World, WorldBug
from worldhost_authoring.database.model import Column, Table
from worldhost_authoring.database.opening import open_database
from worldhost_authoring.database.part import Part
from worldhost_authoring.database.translate import translate
from worldhost_authoring.generating.blueprint import (
    Action,
    Argument,
    Blueprint,
    Entity,
    Input,
    Module,
    Operation,
)
from worldhost_authoring.generating.names import (
    IN_A_MODULE,
    IN_A_TOOL,
    Names,
    plural,
    singular,
    snake,
    with_article,
    words,
)
from worldhost_authoring.generating.source import call, literal
from worldhost_authoring.importing.request import Import

_PAGING = [
    Argument("limit", "Annotated[int, Field(ge=1, le=500)]", "50", "The most to give at once."),
    Argument("cursor", "str | None", "None", "The `next_cursor` of the page before."),
]
_NOW = re.compile(
    r"(?i)\(*(now\(\)|(current_|local)(timestamp|date|time)(\(\d\))?|(datetime|date)\('now'\))\)*"
)
_UNIX_NOW = re.compile(r"(?i)\(*(unixepoch\(('now')?\)|strftime\('%s', *'now'\))\)*")
_STRFTIME_NOW = re.compile(r"(?i:\(*strftime)\('((?:%[YmdHMS]|[^%'])*)', *'now'\)+")


def from_database(request: Import) -> Blueprint:
    """The world of the database that `request` imports. Raises `WorldBug` if it is unreadable."""
    part = Part(request.tables, request.sample, request.mask, request.seed or 0)
    with open_database(request.database or "") as database:
        translation = translate(database, part)
    if not translation.tables:
        raise WorldBug("the database has no table; for an empty world, leave --database out")
    names, files = Names(IN_A_MODULE), Names()
    modules = [_Tools(table, names, files).module() for table in translation.tables.values()]
    nouns = [plural(module.entity.noun) for module in modules if module.entity]
    more = " and more" if len(nouns) > 8 else ""

    def build_fixture(world: World) -> list[str]:
        return request.run(world, "base").notes

    description = f"Records of {', '.join(nouns[:8])}{more}."
    notes = list(translation.notes)
    return Blueprint(
        "database", description, translation.sql, modules, "base", build_fixture, notes=notes
    )


class _Tools:
    def __init__(self, table: Table, names: Names, files: Names) -> None:
        self._table, self._names = table, names
        self._many = files.take(plural(snake(table.name)), "table")
        self._one = singular(self._many.rstrip("_"))
        self._noun = words(self._one) if snake(table.name) else f"{table.name} row"
        arguments = Names([*IN_A_TOOL, "limit", "cursor"])
        self._argument = {c.name: arguments.take(snake(c.name), "column") for c in table.columns}
        self._parents = {
            ours: (key.parent, theirs)
            for key in table.foreign_keys
            for ours, theirs in zip(key.columns, key.parent_columns, strict=True)
        }
        self._key = [c for name in table.key for c in table.columns if c.name == name]
        self._others = [c for c in table.columns if c.name not in table.key]
        is_rowid = [c.type for c in self._key] == ["INTEGER"]
        self._numbered = table.key[0] if is_rowid and table.key[0] not in self._parents else None

    def module(self) -> Module:
        table, noun, a_row = self._table, self._noun, with_article(self._noun)
        declaration = {
            "numbered": self._numbered if table.last_id is not None else None,
            "booleans": tuple(c.name for c in table.columns if c.is_boolean),
            "blobs": tuple(c.name for c in table.columns if c.type == "BLOB"),
        }
        entity = Entity(table.name, self._names.take(self._many.upper(), "T"), noun, declaration)
        delete = self._on_a_row("delete", f"Delete {a_row}.")
        delete.result, delete.shown = None, {}
        operations = [self._on_a_row("get", f"Read one {noun}."), self._list(), self._create()]
        operations += [self._update(), delete]
        return Module(self._many, f"The tools for {plural(noun)}.", entity, [], operations)

    def _operation(self, action: Action, description: str) -> Operation:
        name = f"list_{self._many.rstrip('_')}" if action == "list" else f"{action}_{self._one}"
        shown = {name: (name,) for name in self._table.column_names}
        return Operation(self._names.take(name, action), action, description, shown=dict(shown))

    def _on_a_row(self, action: Action, description: str) -> Operation:
        operation = self._operation(action, description)
        operation.arguments = [self._parameter(column, None) for column in self._key]
        operation.keys = {column.name: self._argument[column.name] for column in self._key}
        return operation

    def _list(self) -> Operation:
        operation = self._operation(
            "list", f"List {plural(self._noun)}. Each filter that is given must match exactly."
        )
        for column in self._table.columns:
            if column.type != "BLOB" and self._table.key != (column.name,):
                operation.arguments.append(self._parameter(column, "OMITTED"))
                operation.values[column.name] = self._argument[column.name]
        operation.arguments += _PAGING
        operation.options = {"limit": "limit", "cursor": "cursor"}
        operation.result = (
            '{"items": found.rows, "total": found.total, "next_cursor": found.next_cursor}'
        )
        operation.result_type, operation.rows_at = "dict[str, Any]", ("items",)
        return operation

    def _create(self) -> Operation:
        operation = self._operation("create", f"Add {with_article(self._noun)}.")
        for column in self._table.columns:
            name, computed = self._argument[column.name], _computed(column)
            is_filled = computed or column.default is not None or column.name == self._numbered
            self._add_input(operation, column, required=not (column.nullable or is_filled))
            operation.values[column.name] = call("or_else", name, computed) if computed else name
        return operation

    def _update(self) -> Operation:
        description = f"Change {with_article(self._noun)}. What is left out stays as it is."
        operation = self._on_a_row("update", description)
        # A table of links has only its key, so there the key is what can change.
        for column in self._others or self._key:
            self._add_input(
                operation, column, required=False, prefix="" if self._others else "new_"
            )
            operation.values[column.name] = operation.arguments[-1].name
        return operation

    def _add_input(
        self, operation: Operation, column: Column, *, required: bool, prefix: str = ""
    ) -> None:
        while prefix and prefix + self._argument[column.name] in self._argument.values():
            prefix += "new_"
        argument = self._parameter(column, None if required else "OMITTED", prefix)
        operation.arguments.append(argument)
        samples = () if column.name == self._numbered else _samples(column)
        parent = self._parents.get(column.name)
        operation.inputs.append(Input((argument.name,), column.name, required, samples, parent))

    def _parameter(self, column: Column, default: str | None, prefix: str = "") -> Argument:
        name, said = self._argument[column.name], []
        if not snake(column.name) or snake(column.name) != name.rstrip("_"):
            said.append(f"The column {column.name}.")
        if column.name in self._parents:
            table, theirs = self._parents[column.name]
            said.append(f"Refers to {table}.{theirs}.")
        if column.type == "BLOB":
            said.append("In base64.")
        annotation = _annotation(column) + (" | None" if column.nullable else "")
        return Argument(prefix + name, annotation, default, " ".join(said))


def _annotation(column: Column) -> str:
    if column.choices:
        return f"Literal[{', '.join(map(literal, column.choices))}]"
    if column.is_boolean:
        return "bool"
    if column.type == "ANY":
        is_number = re.match(r"(?i)dec|num|money", column.declared)
        return "Number" if is_number else "str | Number"
    return {"INTEGER": "int", "REAL": "float", "TEXT": "str", "BLOB": "Base64"}[column.type]


def _computed(column: Column) -> str | None:
    """Python for a default that the schema could not keep, if it is the time or a new UUID."""
    default = (column.computed_default or "").strip()
    if column.type in ("INTEGER", "ANY") and _UNIX_NOW.fullmatch(default):
        return "ctx.clock.ms() // 1000"
    if column.type not in ("TEXT", "ANY"):
        return None
    if re.fullmatch(r"(\w+\.)?(gen_random_uuid|uuid_generate_v4|uuidv4)\(\)", default):
        return "ctx.ids.uuid()"
    spelled = _STRFTIME_NOW.fullmatch(default)
    if spelled:
        return call("current_time", "ctx", literal(spelled[1]))
    if not _NOW.fullmatch(default):
        return None
    declared = column.declared.lower()
    form = "%Y-%m-%d %H:%M:%S"
    if re.search(r"(?i)(\b|_)date\b", default) or (declared == "date" and "now()" in default):
        form = "%Y-%m-%d"
    elif re.search(r"(?i)(_|local)time\b", default):
        form = "%H:%M:%S"
    elif "with time zone" in declared or declared == "timestamptz":
        form += "+00:00"
    return call("current_time", "ctx", literal(form))


def _samples(column: Column) -> tuple[Any, ...]:
    declared = column.declared.lower()
    if column.choices:
        return column.choices
    if column.is_boolean:
        return True, False
    if column.type == "BLOB":
        return "aGVsbG8=", "d29ybGQ="
    if column.type == "INTEGER":
        return 7, 4200, 987654321
    if _annotation(column) in ("float", "Number"):
        return 12.5, 4200.75
    if "date" in declared or "timestamp" in declared:
        time = "" if declared == "date" else " 09:00:00"
        return f"2026-06-01{time}", f"2026-06-02{time}"
    if "email" in column.name.lower():
        return "ada@example.com", "grace@example.com"
    return f"New {words(column.name)}", f"Another {words(column.name)}"
