"""How a fixture's database differs from today's schema, and catching up where no row can change."""

from __future__ import annotations

from contextlib import closing
from typing import Any

import apsw

from worldhost.clock import Clock
from worldhost.ids import Ids
from worldhost.names import quote
from worldhost.sqltext import fold, tokens, unquote
from worldhost.store.schema import Schema, definitions


def _names_in(sql: str) -> set[str]:
    return {fold(unquote(token.text)) for token in tokens(sql)}


def _indexed_views(objects: dict[str, str]) -> set[str]:
    """The views whose rows a full-text table holds an index of, directly or through other views."""
    views = {key: sql for key, sql in objects.items() if key.startswith("view ")}
    waiting = [sql for sql in objects.values() if sql.startswith("CREATE VIRTUAL TABLE")]
    found = set()
    while waiting:
        names = _names_in(waiting.pop())
        for key in [key for key in views if fold(key.removeprefix("view ")) in names]:
            found.add(key)
            waiting.append(views.pop(key))
    return found


def _differing(frozen: dict[str, str], declared: dict[str, str]) -> list[str]:
    every = sorted(frozen.keys() | declared.keys())
    return [key for key in every if frozen.get(key) != declared.get(key)]


def changes_that_matter(frozen: dict[str, str], declared: dict[str, str]) -> list[str]:
    """The differences between two sets of `definitions` that can affect rows, each in words."""
    indexed = _indexed_views(declared)
    changes = []
    for key in _differing(frozen, declared):
        versions = [each[key] for each in (frozen, declared) if key in each]
        is_harmless = all(sql.startswith(("CREATE INDEX", "CREATE VIEW")) for sql in versions)
        if not is_harmless or key in indexed:
            fate = "added" if key not in frozen else "changed" if key in declared else "removed"
            is_unique = any(sql.startswith("CREATE UNIQUE") for sql in versions)
            changes.append(f"{'unique ' if is_unique else ''}{key} was {fate}")
    return changes


def catch_up(connection: apsw.Connection, schema: Schema) -> list[str]:
    """Give a copy of a fixture's database the schema's indexes and views.

    Returns what stands in the way. If there is anything, the copy must be thrown away.
    """
    frozen, declared = definitions(connection), schema.definitions
    if frozen == declared:
        return []
    if changes := changes_that_matter(frozen, declared):
        return changes
    schema.add_functions(connection)
    connection.execute("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF").fetchall()
    for key in _differing(frozen, declared):
        if key in frozen:
            kind, _, name = key.partition(" ")
            connection.execute(f"DROP {kind} {quote(name)}")
    # A view takes its triggers with it, so see again what is missing.
    missing = declared.keys() - definitions(connection).keys()
    with closing(schema.build(Clock(0), Ids(""))) as blank:
        statements: list[Any] = blank.execute(
            "SELECT type || ' ' || name, sql FROM sqlite_schema ORDER BY rowid"
        ).fetchall()
    for key, sql in statements:
        if key in missing:
            try:
                connection.execute(sql)
            except (apsw.FullError, apsw.IOError, MemoryError):
                raise
            except Exception as error:  # An index may call any function of the world's.
                return [f"{key} was added, which its rows do not allow ({error})"]
    return []
