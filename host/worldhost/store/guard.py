"""What world code may not do to its connection, and what an instance's stores share."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

import apsw

from worldhost.clock import Clock
from worldhost.errors import CallTimeout, WorldBug, WorldhostError
from worldhost.limits import Limits
from worldhost.store.capture import Step
from worldhost.store.workdir import Workdir

if TYPE_CHECKING:
    from worldhost.store.store import Store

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
    statement = str(apsw.mapping_authorizer_function.get(action, action))
    return (
        f"world code may change rows but not the schema ({statement[7:].replace('_', ' ')}); "
        "declare it in the world's schema"
    )


class Activity:
    """What an instance is doing now. Its stores accept writes only while `step` is set."""

    __slots__ = (
        "cancelled",
        "clock",
        "commit_lock",
        "committed",
        "folder",
        "limits",
        "logging",
        "serial",
        "step",
        "used",
        "veto",
    )

    def __init__(self, clock: Clock, limits: Limits, folder: Workdir) -> None:
        self.clock = clock
        self.limits = limits
        self.folder = folder
        self.step: Step | None = None
        # Counts the activities that have ended.
        self.serial = 0
        self.logging = True
        # The stores that need tidying when the activity ends.
        self.used: list[Store] = []
        # Once set, nothing more commits and the call fails with it, even if the tool caught it.
        self.veto: WorldhostError | None = None
        self.cancelled = False
        self.committed = False
        # Re-entrant, because on Python 3.14 a Ctrl-C can land just after it is taken.
        self.commit_lock = threading.RLock()

    def check_process(self) -> None:
        """Call this before taking a lock, which a thread of the parent may have held at a fork."""
        if not self.folder.ours:
            raise WorldBug("a child of os.fork() cannot use its parent's instance; make a new one")

    def check(self) -> None:
        """Raise unless world code may use the stores now."""
        if self.step is None:
            raise WorldBug(
                "a ctx was used after its call returned; use the ctx that each call is given"
            )
        if not self.folder.ours:
            self.check_process()
        if self.cancelled:
            raise CallTimeout(self.committed)
