"""Keeps the schema's triggers from overwriting what is imported."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

import apsw

from worldhost import Db
from worldhost.sqlite import quote, raw_access, tokens, unquote

_BEFORE_A_WRITTEN_TABLE = re.compile(r"(INTO|DELETE FROM|(?<!DO )UPDATE( OR \w+)?) $")
_INDEXES_A_TABLE = re.compile(r"""(?is)\bUSING\s+fts[45]\b.*\bcontent\s*=\s*['"\[`]?\w""")


def written_by_triggers(db: Db) -> set[str]:
    """The names, in lower case, of the tables that some trigger writes to."""
    written = set()
    for trigger in db.rows("SELECT sql FROM sqlite_schema WHERE type = 'trigger'"):
        texts = [token.text for token in tokens(trigger["sql"])]
        words = [text.upper() for text in texts]
        for at in range(words.index("BEGIN") + 1, len(words)):
            before = " ".join(words[max(at - 3, 0) : at]) + " "
            if words[at] != "OR" and _BEFORE_A_WRITTEN_TABLE.search(before):
                written.add(unquote(texts[at]).lower())
    return written


@contextmanager
def triggers_off(db: Db) -> Iterator[None]:
    """No trigger fires inside the block. Call `rebuild_search` after it."""
    with raw_access(db) as raw:
        connection = raw.connection
    apsw.Connection.config(connection, apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
    try:
        yield
    finally:
        apsw.Connection.config(connection, apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 1)


def rebuild_search(db: Db) -> set[str]:
    """Rebuild the full-text tables that index another table. Returns their names in lower case."""
    found = db.rows("SELECT name, sql FROM sqlite_schema WHERE type = 'table' AND rootpage = 0")
    names = [table["name"] for table in found if _INDEXES_A_TABLE.search(table["sql"])]
    for name in names:
        db.execute(f"INSERT INTO {quote(name)} ({quote(name)}) VALUES ('rebuild')")
    return {name.lower() for name in names}
