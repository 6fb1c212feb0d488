"""What one statement may reach.

A statement can only reach a table or function by naming it. What it does not name is the schema's
own doing (a view, a trigger, a foreign key, the insides of a full-text index), and is let through.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import apsw

from worldhost.store.sandbox.catalog import Scope
from worldhost.store.sandbox.errors import QueryError
from worldhost.store.sandbox.tokens import Statement, fold, unquote, word_set

_WRITES = (apsw.SQLITE_INSERT, apsw.SQLITE_UPDATE, apsw.SQLITE_DELETE)
_HARMLESS = (apsw.SQLITE_SELECT, apsw.SQLITE_RECURSIVE)
_PRAGMAS_OF_VIRTUAL_TABLES = ("data_version", "page_size")
# SQLite does not ask the authorizer about all of these.
_OTHER_STATEMENTS = word_set(
    """
    alter analyze attach begin commit create detach drop end explain pragma reindex release rollback
    savepoint vacuum
    """
)
# Unguessable, or a statement could define a CTE of this name and so pass for harmless.
_STAND_IN = f"hidden_{os.urandom(12).hex()}_"


class Access:
    def __init__(
        self, statement: Statement, scope: Scope, functions: frozenset[str], read_only: bool
    ) -> None:
        self._statement = statement
        self._scope = scope
        self._functions = functions
        self._read_only = read_only
        self._names = statement.names()
        self._suspects = {name for name in self._names if scope.hides(name)}
        self._cleared: set[str] = set()
        self.refusal: QueryError | None = None
        first = statement.words[0]
        if first in _OTHER_STATEMENTS:
            raise self._not_allowed(first.upper())

    def _not_allowed(self, what: str) -> QueryError:
        allowed = "SELECT" if self._read_only else "SELECT, INSERT, UPDATE or DELETE"
        return QueryError("refused", f"{what} is not allowed; use {allowed}")

    def _hidden(self, table: str) -> QueryError:
        listed = self._scope.listed
        hint = f"; the tables are: {', '.join(listed)}" if listed else ""
        return QueryError("refused", f"access to table '{table}' is not allowed{hint}")

    def check_tables(self, prepare: Callable[[str], object]) -> None:
        """Refuse a statement that uses a hidden table, even where the authorizer is not told.

        SQLite does not report the columns that USING and NATURAL compare. So hidden names are
        swapped for names of nothing: a CTE, alias or string survives that, and a table does not.
        """
        if not self._suspects:
            return
        statement, suspects = self._statement, sorted(self._suspects)
        numbers = {name: number for number, name in enumerate(suspects)}
        stand_ins = {
            index: ("'{}'" if word[0] == "'" else " {} ").format(f"{_STAND_IN}{numbers[name]}")
            for index, word in enumerate(statement.words)
            if (name := unquote(word)) in numbers
        }
        try:
            prepare(statement.edited(stand_ins))
        except apsw.Error as error:
            if str(error).startswith("no such table"):
                for name, number in numbers.items():
                    if str(error).endswith(f"{_STAND_IN}{number}"):
                        raise self._hidden(name) from None
            # Either the statement is wrong, or a column or function has a hidden table's name.
            self.refusal = None
            prepare(statement.text)
            unreported = self._suspects & self._scope.views
            if unreported or "using" in statement.words or "natural" in statement.words:
                raise self._hidden(min(unreported or suspects)) from None
        else:
            self._cleared = self._suspects

    def authorize(self, action: int, first: Any, second: Any, _db: Any, source: Any) -> int:
        refusal = None if action in _HARMLESS else self._judge(action, first, second, source)
        if refusal is None:
            return apsw.SQLITE_OK
        self.refusal = self.refusal or refusal
        return apsw.SQLITE_DENY

    def _judge(self, action: int, first: Any, second: Any, trigger: Any) -> QueryError | None:
        if action == apsw.SQLITE_READ:
            table = fold(first)
            if table in self._scope.readable or table not in self._names or table in self._cleared:
                return None
            # A read of no column is reported for a CTE as well.
            return self._hidden(first) if second or table in self._suspects else None
        if action == apsw.SQLITE_FUNCTION:
            name = fold(second)
            if name in self._functions or name not in self._names:
                return None
            return QueryError("refused", f"the function {name}() is not allowed")
        if action in _WRITES:
            table = fold(first)
            if table not in self._names or table in self._cleared:
                return None
            if self._read_only:
                return self._not_allowed("changing rows")
            if table not in self._scope.writable or (table in self._scope.unlogged and not trigger):
                return QueryError("refused", f"changing table '{first}' is not allowed")
            return None
        if action == apsw.SQLITE_PRAGMA and first in _PRAGMAS_OF_VIRTUAL_TABLES and not second:
            return None
        return self._not_allowed("this statement")

    def check_effect(self, only_reads: bool) -> None:
        """Hold the prepared statement to `read_only`, by SQLite's own account of it."""
        if self._read_only and not only_reads:
            raise self._not_allowed("changing rows")
