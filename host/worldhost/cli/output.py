"""Printing for commands. Control characters are escaped, so no text can drive the terminal."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from worldhost.errors import printable


def print_json(value: Any) -> None:
    """Print any result as indented, strict JSON."""
    from worldhost.jsontext import jsonable

    print(json.dumps(jsonable(value, 400), indent=2))


def format_change(change: Mapping[str, Any]) -> str:
    """Describe one changed row on one line. `change` is what `LogRecord.to_dict()` returns."""

    def shown(value: Any) -> str:
        return printable(json.dumps(value, ensure_ascii=False), 80)

    table = change["table"] if change["world"] == "main" else f"{change['world']}.{change['table']}"
    key, before, after = change["key"], change["before"], change["after"]
    if change["op"] == "update":
        columns = [f"{name}: {shown(before[name])} -> {shown(after[name])}" for name in after]
    else:
        columns = [f"{name}={shown(v)}" for name, v in (after or {}).items() if name not in key]
    row = ", ".join(f"{name}={shown(value)}" for name, value in key.items())
    return printable(f"{change['op']} {table} ({row}) {', '.join(columns)}".rstrip())


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print rows of text as aligned columns. All rows must have the same length."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
