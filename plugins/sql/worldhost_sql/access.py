"""Which tables and functions one statement may use.

SQLite's authorizer also reports what the schema does on the statement's behalf, in a view, a
trigger, a foreign key or a full-text index. Those uses are allowed. They are told apart by name:
a statement can reach a table or function directly only if its text names it.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import apsw

from worldhost import QueryError
from worldhost.sqlite import fold, unquote
from worldhost_sql.catalog import Scope
from worldhost_sql.statement import Statement, word_set

_WRITES = (apsw.SQLITE_INSERT, apsw.SQLITE_UPDATE, apsw.SQLITE_DELETE)
_HARMLESS = (apsw.SQLITE_SELECT, apsw.SQLITE_RECURSIVE)
_PRAGMAS_OF_VIRTUAL_TABLES = ("data_version", "page_size")
# Refused by their first word, because SQLite does not ask the authorizer about all of them.
_OTHER_STATEMENTS = word_set(
    """
    alter analyze attach begin commit create detach drop end explain pragma reindex release rollback
    savepoint vacuum
    """
)
# Replaces hidden names in `check_tables`. It is random, so no statement can define it as a CTE.
_STAND_IN = f"hidden_{os.urandom(12).hex()}_"


class Access:
    """The authorizer for one statement. `refusal` holds the first reason it gave for denying."""

    def __init__(
        self, statement: Statement, scope: Scope, functions: frozenset[str], read_only: bool
    ) -> None:
        self._statement = statement
        self._scope = scope
        self._functions = functions
        self._read_only = read_only
        self._names = statement.names()
        # Words that match a hidden table. Each may also be an innocent alias, column or string.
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

        SQLite does not report the columns that USING and NATURAL compare. So the statement is
        prepared with each hidden name replaced by one that does not exist. If the name was only a
        CTE, an alias or a string, that still compiles. If it was a table, it fails.
        """
        if not self._suspects:
            return
        statement, suspects = self._statement, sorted(self._suspects)
        numbers = {name: number for number, name in enumerate(suspects)}
        stand_ins = {}
        for index, word in enumerate(statement.words):
            number = numbers.get(unquote(word))
            if number is not None:
                stand_in = f"{_STAND_IN}{number}"
                stand_ins[index] = f"'{stand_in}'" if word[0] == "'" else f" {stand_in} "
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
        """SQLite's authorizer callback. `source` is the trigger or view that is acting, if any."""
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
            # `second` is the column. With none, as in count(*), `first` may be just a CTE's name.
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
        """Under `read_only`, refuse a prepared statement that SQLite says may write."""
        if self._read_only and not only_reads:
            raise self._not_allowed("changing rows")
