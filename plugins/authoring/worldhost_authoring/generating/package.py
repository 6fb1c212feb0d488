"""Writes a blueprint's Python modules. `source.tidy` later drops the imports that go unused."""

from __future__ import annotations

import re
from collections.abc import Iterable

from worldhost_authoring.generating.blueprint import Blueprint, Entity, Module, Operation
from worldhost_authoring.generating.source import call, dict_of, docstring, literal, long_text

_TYPES = """
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict
from worldhost import Ctx, ToolError
from worldhost_http import File

from {dots}fields import AnyItem, Base64, Date, Int32, Number, OMITTED, Timestamp, Uuid
"""
_HELPERS = """\
from ..fields import current_time, or_else, random_id
from ..responses import url_of, with_query, without_nulls
from ..store import Row
from ..world import api, world
"""
_WORLD = '''\
"""The world's declaration."""

from pydantic.alias_generators import to_camel, to_pascal
from worldhost import ToolError, World, sql_files
from worldhost_http import Api, Response, status_of

from .errors import HOST_ERROR_CODES

world = World(
    name={name},
    version="0.1.0",
    description={description},
    schema=sql_files(__package__, "schema"),
)

# The error handler gives worldhost's own errors this product's codes, and hides crashes.
world.use("error_handler", codes=HOST_ERROR_CODES)
{api}
'''


def package_files(name: str, blueprint: Blueprint) -> dict[str, str]:
    """The text of each file, by its path in the package."""
    names = [module.name for module in blueprint.modules]
    description = long_text(blueprint.description)
    files = {
        "world.py": _WORLD.format(name=literal(name), description=description, api=blueprint.api),
        "schema/001_tables.sql": blueprint.schema,
        "tables.py": _tables(blueprint),
        "scenarios.py": "",
        "tools/__init__.py": (
            '"""Import each tool module here, or its tools are never registered."""\n\n'
            f"from . import {', '.join(names)}\n\n__all__ = {literal(names)}\n"
        ),
    }
    if blueprint.models:
        heading = '"""The objects that the tools take inside their arguments."""\n'
        files["models.py"] = heading + "\n".join(
            [_TYPES.format(dots="."), *blueprint.models.values()]
        )
    for module in blueprint.modules:
        files[f"tools/{module.name}.py"] = _module(module, blueprint)
    return files | blueprint.files


def _tables(blueprint: Blueprint) -> str:
    lines = [
        '"""How the tools see each table of the schema."""',
        "",
        "from .store import Table",
        "",
    ]
    for entity in blueprint.entities:
        keywords = {key: literal(value) for key, value in entity.declaration.items() if value}
        table = call("Table", literal(entity.table), noun=literal(entity.noun), **keywords)
        lines.append(f"{entity.constant} = {table}")
    if blueprint.origin == "openapi":
        constants = ", ".join(entity.constant for entity in blueprint.entities)
        lines += ["", "# Parents come first.", f"ALL: list[Table] = [{constants}]"]
    return "\n".join(lines) + "\n"


def _module(module: Module, blueprint: Blueprint) -> str:
    body = "\n\n".join([*module.helpers, *(_tool(each, module) for each in module.operations)])
    used = set(re.findall(r"\w+", body))

    def imports(source: str, names: Iterable[str]) -> str:
        return "".join(f"from ..{source} import {name}\n" for name in names if name in used)

    return (
        f"{docstring(module.summary)}\n{_TYPES.format(dots='..')}{_HELPERS}"
        + imports("models", blueprint.models)
        + imports("tables", (entity.constant for entity in blueprint.entities))
        + f"\n\n{body}\n"
    )


def _tool(operation: Operation, module: Module) -> str:
    arguments = sorted(operation.arguments, key=lambda each: each.default is not None)
    parameters = ["ctx: Ctx"] + [
        f"{each.name}: {each.annotation}" + (f" = {each.default}" if each.default else "")
        for each in arguments
    ]
    described = [(each.name, each.description) for each in arguments if each.description.strip()]
    if module.entity is None or operation.action == "unwritten":
        options = "(hidden=True)"
        body = [f'raise ToolError("NOT_IMPLEMENTED", "{operation.name} is not written yet")']
    else:
        options = "(read_only=True)" if operation.action in ("get", "list") else ""
        body = _body(operation, module.entity)
    returns = "None" if operation.result is None else operation.result_type
    return "\n".join(
        [
            *([f"@api.route({operation.route})"] if operation.route else []),
            f"@world.tool{options}",
            f"def {operation.name}({', '.join(parameters)}) -> {returns}:",
            docstring(operation.description, described, " " * 4),
            *(f"    {line}" for line in body),
        ]
    )


def _body(operation: Operation, entity: Entity) -> list[str]:
    table, keys, values = entity.constant, operation.keys, operation.values
    lines = []
    if entity.parent and (operation.action in ("create", "list") or operation.inserts is not None):
        parent, columns = entity.parent
        if set(columns.values()) <= set(keys):
            where = dict_of({theirs: keys[ours] for theirs, ours in columns.items()})
            lines.append(f"{parent.constant}.get(ctx, {where})")
    lines += operation.preamble
    if operation.action == "list":
        page = call(f"{table}.page", "ctx", dict_of(keys | values), **operation.options)
        return [*lines, f"found = {page}", f"return {operation.result}"]
    if operation.action == "create":
        step = call(f"{table}.insert", "ctx", dict_of(keys | values))
    elif operation.action == "update":
        method = f"{table}.replace" if operation.replaces else f"{table}.update"
        step = call(method, "ctx", dict_of(keys), dict_of(values), **operation.options)
    else:
        step = call(f"{table}.{operation.action}", "ctx", dict_of(keys))
    assign = "row = " if re.search(r"\brow[\[)]", operation.result or "") else ""
    if operation.inserts is not None:
        first = call(f"{table}.insert", "ctx", dict_of(keys | operation.inserts))
        lines += [f"if {table}.find(ctx, {dict_of(keys)}):", f"    {assign}{step}"]
        return [*lines, "else:", f"    {assign}{first}", f"return {operation.result}"]
    if operation.result == "row":
        return [*lines, f"return {step}"]
    if operation.result is None:
        return [*lines, step]
    return [*lines, assign + step, f"return {operation.result}"]
