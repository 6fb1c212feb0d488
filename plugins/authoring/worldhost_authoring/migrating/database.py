"""Migrates one store: its old rows go into a blank database of today's schema.

The result is therefore exactly what the schema builds, whatever route the author's SQL took.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import apsw

from worldhost import World
from worldhost.fixtures import scratch_database
from worldhost.sqlite import quote
from worldhost_authoring.migrating.script import Script, ScriptError, run_scripts
from worldhost_authoring.migrating.shapes import Shape, rows, shapes
from worldhost_authoring.migrating.tables import converted_values, copy_rows, count, missing_columns
from worldhost_authoring.migrating.triggers import triggers_cut_to

_DOES_NOT_FIT = (apsw.ConstraintError, apsw.MismatchError, apsw.SQLError)


class Problem(NamedTuple):
    """Why a table cannot be migrated. `table` is empty if the author's SQL failed."""

    table: str
    text: str


@dataclass(slots=True)
class Outcome:
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def migrate_store(
    world: World, now: str, source: Path | None, scripts: Sequence[Script], target: Path
) -> Outcome:
    """Write `target` from the file `source`, unless there are problems. None is an empty store."""
    with scratch_database(world, now) as db:
        updated: set[str] = set()
        db.execute("ATTACH '' AS old")
        if source is not None:
            with scratch_database(world, now, source) as old:
                try:
                    updated = run_scripts(old, scripts) if scripts else updated
                except ScriptError as error:
                    return Outcome([Problem("", str(error))])
                with db.backup("old", old, "main") as backup:
                    backup.step()
        outcome = _Move(db, updated, bool(scripts)).run()
        if not outcome.problems:
            with closing(apsw.Connection(str(target))) as file:
                with file.backup("main", db, "main") as backup:
                    backup.step()
                file.execute("PRAGMA journal_mode=DELETE").fetchall()
            target.chmod(0o444)
        return outcome


class _Move:
    """Moves the rows of the attached database `old` into `main`."""

    def __init__(self, db: apsw.Connection, updated: set[str], was_edited: bool) -> None:
        self._db, self._updated, self._was_edited = db, updated, was_edited
        self._old, self._new = shapes(db, "old"), shapes(db, "main")
        self._outcome = Outcome()

    def run(self) -> Outcome:
        # Temporary triggers still fire, which `_fill_by_triggers` depends on.
        self._db.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
        self._report_removed()
        with self._db:
            for key, table in self._new.items():
                if not table.using and key in self._old:
                    self._copy(self._old[key], table)
        if self._outcome.problems:
            return self._outcome
        for key, table in self._new.items():
            if table.shadows:
                with self._blaming(table), self._db:
                    self._fill_virtual(key, table)
        self._keep_counters()
        for table in self._new.values():
            if not table.using:
                self._check_references(table)
        return self._outcome

    def _report(self, table: Shape, text: str) -> None:
        self._outcome.problems.append(Problem(table.name, text))

    @contextmanager
    def _blaming(self, table: Shape) -> Iterator[None]:
        try:
            yield
        except _DOES_NOT_FIT as error:
            self._report(
                table, f"its rows do not fit ({error}). Correct them with UPDATE or DELETE"
            )

    def _report_removed(self) -> None:
        added = [table for key, table in self._new.items() if key not in self._old]
        for key, table in self._old.items():
            holds_nothing = table.using and (table.content or not table.shadows)
            if holds_nothing or (key in self._new and not self._is_derived(self._new[key], table)):
                continue
            name = quote(table.name)
            text = f"the schema no longer stores it. To drop its rows: DROP TABLE {name};"
            if added and key not in self._new:
                to = quote(added[0].name) if len(added) == 1 else "NEW_NAME"
                text += f" To rename it: ALTER TABLE {name} RENAME TO {to};"
            self._report(table, text)

    @staticmethod
    def _is_derived(new: Shape, old: Shape) -> bool:
        """Whether a table that held its own rows has become one that cannot hold them."""
        return bool(new.using) and old.content is None and (bool(new.content) or not new.shadows)

    def _copy(self, old: Shape, new: Shape) -> None:
        problems = list(missing_columns(self._db, old, new))
        if old.content == "":
            problems = [f"it kept no text to copy. To drop it: DROP TABLE {quote(old.name)};"]
        if not problems:
            with self._blaming(new):
                # The schema's own rows were in the fixture too, unless its maker removed them.
                self._db.execute(f"DELETE FROM main.{quote(new.name)}")
                copy_rows(self._db, old, new)
                problems = list(converted_values(self._db, old, new, self._updated))
        for text in problems:
            self._report(new, text)

    def _fill_virtual(self, key: str, new: Shape) -> None:
        db, old, name = self._db, self._old.get(key), quote(new.name)
        is_same = old is not None and old.using == new.using
        if new.content and (self._was_edited or not is_same or not self._has_same_text(new)):
            db.execute(f"INSERT INTO main.{name} ({name}) VALUES ('rebuild')")
        elif is_same:
            # This is exact, and it is the only way to copy an index that keeps no text.
            for shadow in map(quote, new.shadows):
                db.execute(f"DELETE FROM main.{shadow}")
                db.execute(f"INSERT INTO main.{shadow} SELECT * FROM old.{shadow}")
        elif old and old.content is None is new.content and old.stored.keys() == new.stored.keys():
            self._copy(old, new)
        elif self._fill_by_triggers(key, new):
            if old and old.content is None and count(db, "old", old) > count(db, "main", new):
                fix = f"DROP TABLE {quote(old.name)};"
                self._report(
                    new, f"its triggers would not bring back every row. To allow that: {fix}"
                )
        elif old and not old.content:
            self._copy(old, new)
        else:
            self._outcome.notes.append(
                f"no trigger fills {new.name}, so it has none of the old rows"
            )

    def _has_same_text(self, search: Shape) -> bool:
        """Whether the table that `search` indexes is sure to have kept its text and rowids."""
        old, new = self._old.get(search.content or ""), self._new.get(search.content or "")
        if old is None or new is None or old.rowid_column != new.rowid_column:
            return False
        return all(key in new.stored and key in old.stored for key in search.stored)

    def _fill_by_triggers(self, key: str, virtual: Shape) -> bool:
        """Insert the rows once more, with the parts of their triggers that write `virtual`."""
        db = self._db
        feeding = [
            each for each in triggers_cut_to(db, [key]) if each.written and each.event == "insert"
        ]
        if not feeding:
            return False
        name = quote(virtual.name)
        if virtual.content == "":
            db.execute(f"INSERT INTO main.{name} ({name}) VALUES ('delete-all')")
        else:
            db.execute(f"DELETE FROM main.{name}")
        for table in (self._new[each] for each in self._new if each in {t.table for t in feeding}):
            columns = [quote(column.name) for column in table.stored.values()]
            columns += [table.rowid] if table.rowid and not table.rowid_column else []
            own = [each for each in feeding if self._new[each.table] is table]
            listed, source = ", ".join(columns), f"main.{quote(table.name)}"
            # The unary plus keeps each value's type as it is stored.
            aside = ", ".join(f"+{column}" for column in columns)
            db.execute(f"CREATE TEMP TABLE worldhost_rows AS SELECT {aside} FROM {source}")
            db.execute(f"DELETE FROM {source}")
            for trigger in own:
                db.execute(f"CREATE TEMP {trigger.definition}")
            db.execute(f"INSERT INTO {source} ({listed}) SELECT * FROM temp.worldhost_rows")
            for trigger in own:
                db.execute(f"DROP TRIGGER temp.{quote(trigger.name)}")
            db.execute("DROP TABLE temp.worldhost_rows")
        return True

    def _keep_counters(self) -> None:
        """Keep AUTOINCREMENT from giving out the number of a row that was deleted."""
        has_counters = "SELECT 1 FROM pragma_table_list WHERE name = 'sqlite_sequence'"
        if len(rows(self._db, has_counters)) == 2:
            self._db.execute(
                "UPDATE main.sqlite_sequence AS new SET seq = max(new.seq, was.seq)"
                " FROM old.sqlite_sequence AS was WHERE was.name = new.name COLLATE NOCASE"
            )

    def _check_references(self, table: Shape) -> None:
        broken = "SELECT parent, count(*) FROM pragma_foreign_key_check(?, 'main') GROUP BY parent"
        with self._blaming(table):
            for parent, number in rows(self._db, broken, table.name):
                self._report(
                    table,
                    f"{number:,} of its rows would refer to a row of {parent} that does not "
                    "exist. Correct them with UPDATE or DELETE, or add that row",
                )
