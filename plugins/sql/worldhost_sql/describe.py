"""The columns and keys of the tables that an agent may query."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from worldhost import Db, WorldBug, did_you_mean
from worldhost.sqlite import fold

_INSIDE_A_VIRTUAL_TABLE = 1


def _columns(db: Db, table: str) -> list[dict[str, Any]]:
    found = db.rows("SELECT * FROM pragma_table_xinfo(?)", table)
    if not found:
        known = [row["name"] for row in db.rows("SELECT name FROM pragma_table_list")]
        raise WorldBug(
            f"tables names '{table}', which is not a table or view of this world; "
            f"remove it.{did_you_mean(table, known)}"
        )
    return [column for column in found if column["hidden"] != _INSIDE_A_VIRTUAL_TABLE]


def _foreign_keys(db: Db, table: str, visible: set[str]) -> list[dict[str, Any]]:
    keys: dict[int, dict[str, Any]] = {}
    # SQLite numbers a table's keys from the last one declared.
    for part in db.rows("SELECT * FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq", table):
        parent = part["table"]
        if fold(parent) not in visible:
            continue
        key = keys.setdefault(
            part["id"], {"columns": [], "references_table": parent, "references_columns": []}
        )
        key["columns"].append(part["from"])
        # A reference that names no column means the parent's primary key.
        implied = (c["name"] for c in _columns(db, parent) if c["pk"] == part["seq"] + 1)
        key["references_columns"].append(part["to"] or next(implied, None))
    return list(keys.values())


def describe_tables(db: Db, tables: Sequence[str]) -> list[dict[str, Any]]:
    """The columns and keys of `tables`. Foreign keys to any table not listed are left out."""
    visible = set(map(fold, tables))
    return [
        {
            "name": table,
            "columns": [
                {
                    "name": column["name"],
                    "type": column["type"],
                    "nullable": not (column["notnull"] or column["pk"]),
                    "primary_key": bool(column["pk"]),
                }
                for column in _columns(db, table)
            ],
            "foreign_keys": _foreign_keys(db, table, visible),
        }
        for table in tables
    ]
