"""Runs the author's SQL file on a copy of a fixture's old database."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import apsw

from worldhost import WorldBug
from worldhost.sqlite import fold, quote, tokens
from worldhost_authoring.migrating.shapes import rows, shapes
from worldhost_authoring.migrating.triggers import triggers_cut_to

_IN_THE_WAY = re.compile(r"error in (index|view|trigger) (.+?)(?: after [a-z ]+)?: ", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Script:
    """An author's SQL file."""

    name: str
    text: str

    @classmethod
    def read(cls, name: str) -> Script:
        try:
            data = Path(name).expanduser().read_bytes()
            is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            return cls(name, data.decode("utf-16" if is_utf16 else "utf-8-sig"))
        except OSError as error:
            raise WorldBug(f"cannot read {name}: {error.strerror}; check --sql") from error
        except UnicodeError as error:
            raise WorldBug(f"{name} is not UTF-8 text; save it as UTF-8") from error

    def statements(self) -> Iterator[tuple[int, str]]:
        """Each statement, and the index of its first character."""
        start = None
        for token in tokens(self.text):
            start = token.offset if start is None else start
            if token.text == ";":
                sql = self.text[start : token.offset + 1]
                # SQLite cannot be given a NUL, so let running the statement report it.
                if "\0" in sql or apsw.complete(sql):
                    yield start, sql
                    start = None
        if start is not None:
            yield start, self.text[start:]


class ScriptError(Exception):
    """A statement of the author's failed."""


def run_scripts(db: apsw.Connection, scripts: Sequence[Script]) -> set[str]:
    """Run the files in order. Returns the folded names of the columns that they update."""
    # An index of another table is rebuilt later. Any other follows the rows through its triggers.
    kept_up = [key for key, each in shapes(db, "main").items() if each.using and not each.content]
    for trigger in triggers_cut_to(db, kept_up):
        db.execute(f"DROP TRIGGER {quote(trigger.name)}; CREATE {trigger.definition}")
    updated = set()

    def note_updates(action: int, _table: Any, column: Any, *_: Any) -> int:
        if action == apsw.SQLITE_UPDATE:
            updated.add(fold(column))
        return apsw.SQLITE_OK

    db.authorizer = note_updates
    for script in scripts:
        for offset, sql in script.statements():
            try:
                _run(db, sql)
            except (apsw.Error, ValueError) as error:
                line = script.text.count("\n", 0, offset) + 1
                raise ScriptError(f"{script.name}, line {line}: {error}{_hint(error)}") from error
    db.authorizer = None
    if db.in_transaction:
        raise ScriptError(f"{scripts[-1].name} leaves a transaction open; end it with COMMIT")
    return updated


def _run(db: apsw.Connection, sql: str) -> None:
    """Run one statement, and drop any old index, view or trigger that forbids it."""
    while True:
        try:
            for _ in db.execute(sql):
                pass
            return
        except apsw.SQLError as error:
            found = _IN_THE_WAY.search(str(error))
            exists = "SELECT 1 FROM main.sqlite_schema WHERE type = ? AND name = ?"
            if not found or not rows(db, exists, *found.groups()):
                raise
            db.execute(f"DROP {found[1]} main.{quote(found[2])}")


def _hint(error: Exception) -> str:
    if re.search("no such (table|column)|has no column", str(error)):
        return (
            ". The file runs on the old schema, so it must create a new table or column before it "
            "fills one. If it is meant for other fixtures, name those"
        )
    return ""
