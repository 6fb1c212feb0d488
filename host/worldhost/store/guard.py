"""The statements that world code may not run, because they would get round the change log."""

from __future__ import annotations

import apsw

_ROW_ACTIONS = frozenset(
    {
        apsw.SQLITE_READ,
        apsw.SQLITE_SELECT,
        apsw.SQLITE_FUNCTION,
        apsw.SQLITE_INSERT,
        apsw.SQLITE_UPDATE,
        apsw.SQLITE_DELETE,
        apsw.SQLITE_RECURSIVE,
    }
)
_PRAGMAS_THAT_REPORT_ON_THEIR_ARGUMENT = frozenset(
    {
        "foreign_key_check",
        "foreign_key_list",
        "index_info",
        "index_list",
        "index_xinfo",
        "integrity_check",
        "quick_check",
        "table_info",
        "table_list",
        "table_xinfo",
    }
)
_PRAGMAS_THAT_ACT = frozenset({"incremental_vacuum", "optimize", "wal_checkpoint"})


def refusal(action: int, first: str | None, second: str | None) -> str | None:
    """Why world code may not do what SQLite's authorizer asks about; None if it may."""
    if action in _ROW_ACTIONS:
        return None
    if action == apsw.SQLITE_PRAGMA:
        name = (first or "").lower()
        reads = second is None and name not in _PRAGMAS_THAT_ACT
        if reads or name in _PRAGMAS_THAT_REPORT_ON_THEIR_ARGUMENT:
            return None
        return f"world code may read pragmas but not set or run them (PRAGMA {name}); remove it"
    if action in (apsw.SQLITE_TRANSACTION, apsw.SQLITE_SAVEPOINT):
        return (
            f"transaction control ({first}) belongs to the host; "
            "use `with ctx.db.transaction():` and raise to roll back"
        )
    constant = str(apsw.mapping_authorizer_function.get(action, action))
    statement = constant.removeprefix("SQLITE_").replace("_", " ")
    return (
        f"world code may change rows but not the schema ({statement}); "
        "declare it in the world's schema"
    )
