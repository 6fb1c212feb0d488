"""Cuts triggers down to what keeps a search index true, so that a migration stamps no row."""

from __future__ import annotations

from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import apsw

from worldhost.sqlite import Token, fold, tokens, unquote
from worldhost_authoring.migrating.shapes import rows

_FIRST_WORDS = ("insert", "replace", "update", "delete", "select", "with", "values")


class Trigger(NamedTuple):
    """A trigger of a table, with only the statements that write `written`."""

    name: str
    table: str
    event: str
    written: set[str]
    # What follows CREATE.
    definition: str


def _written_table(statement: list[Token]) -> str | None:
    words = [fold(token.text) for token in statement]
    if words[0] in ("insert", "replace"):
        return unquote(words[words.index("into") + 1])
    if words[0] == "update":
        return unquote(words[3 if words[1] == "or" else 1])
    return unquote(words[2]) if words[0] == "delete" else None


def triggers_cut_to(db: apsw.Connection, tables: Collection[str]) -> list[Trigger]:
    """Each trigger of a table, cut to its statements that write one of `tables` (folded names)."""
    found = []
    for name, table, sql in rows(
        db,
        "SELECT name, tbl_name, sql FROM main.sqlite_schema WHERE type = 'trigger' AND"
        " tbl_name COLLATE NOCASE NOT IN (SELECT name FROM main.sqlite_schema WHERE type = 'view')"
        " ORDER BY rowid",
    ):
        pieces = list(tokens(sql))
        words = [fold(token.text) for token in pieces]
        # A column may be named `begin` too.
        begin = next(
            at
            for at, (word, following) in enumerate(pairwise(words))
            if word == "begin" and following in _FIRST_WORDS and at > 2
        )
        ends = [begin, *(at for at in range(begin, len(words)) if words[at] == ";")]
        body, written = "", set()
        for before, end in pairwise(ends):
            target = _written_table(pieces[before + 1 : end])
            if target is not None and target in tables:
                body += sql[pieces[before + 1].offset : pieces[end].offset] + ";"
                written.add(target)
        head = sql[pieces[1].offset : pieces[begin].offset]
        event = next(word for word in words if word in ("insert", "update", "delete"))
        definition = f"{head} BEGIN {body or 'SELECT 1;'} END"
        found.append(Trigger(name, fold(table), event, written, definition))
    return found
