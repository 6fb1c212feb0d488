"""`seahaven.sandbox`, on worldhost's sandbox. Importing it loads the SQL plugin."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import worldhost
from worldhost.sandbox import ALLOWED_FUNCTIONS as ALLOWED_FUNCTIONS
from worldhost.sandbox import MAX_VALUE_BYTES as MAX_VALUE_BYTES
from worldhost.sandbox import QueryResult, run_query
from worldhost_seahaven.lacking import lacks

SqlResult = QueryResult


class Authorizer:
    """What a statement may touch. It only describes: worldhost's sandbox does the refusing."""

    def __init__(
        self,
        tables: Iterable[str],
        *,
        read_only: bool = True,
        functions: Iterable[str] = ALLOWED_FUNCTIONS,
    ) -> None:
        self.tables, self.read_only, self.functions = tuple(tables), read_only, frozenset(functions)
        if not self.functions >= ALLOWED_FUNCTIONS:
            fix = "pass ALLOWED_FUNCTIONS | {...}"
            raise worldhost.WorldBug(lacks("an Authorizer with fewer functions than usual", fix))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(lacks(f"Authorizer.{name}"))


def run_statement(
    db: worldhost.Db,
    sql: str,
    params: Sequence[Any] = (),
    *,
    authorizer: Authorizer,
    max_rows: int | None = None,
    max_bytes: int | None = None,
) -> QueryResult:
    if type(authorizer) is not Authorizer:
        fix = "pass tables=, read_only= and functions= to Authorizer itself"
        raise worldhost.WorldBug(lacks("subclasses of Authorizer", fix))
    return run_query(
        db,
        sql,
        params,
        tables=authorizer.tables,
        read_only=authorizer.read_only,
        functions=authorizer.functions,
        max_rows=max_rows,
        max_bytes=max_bytes,
    )
