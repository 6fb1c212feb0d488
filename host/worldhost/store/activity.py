"""`Activity`: what an instance is doing now, which decides whether its stores accept writes."""

from __future__ import annotations

import threading
from typing import Protocol

from worldhost.clock import Clock
from worldhost.errors import CallTimeout, WorldBug, WorldhostError
from worldhost.limits import Limits
from worldhost.store.capture import ChangeSet
from worldhost.store.workdir import Workdir


class _UsedStore(Protocol):
    def finish(self) -> None: ...


class Activity:
    """The running call or `bulk()` block, as all the stores of one instance see it.

    The engine and the stores read its fields directly, and change them only through its methods.
    """

    __slots__ = (
        "cancelled",
        "changes",
        "clock",
        "commit_lock",
        "committed",
        "folder",
        "limits",
        "logging",
        "serial",
        "used",
        "veto",
    )

    def __init__(self, clock: Clock, limits: Limits, folder: Workdir) -> None:
        self.clock = clock
        self.limits = limits
        self.folder = folder
        # Where changed rows are logged. None between calls, when the stores refuse all use.
        self.changes: ChangeSet | None = None
        # False while the starting state is written, by startup hooks or a fixture's builder.
        self.logging = True
        # How many calls and blocks have ended. It tells whether a handle is from an earlier one.
        self.serial = 0
        # The stores that need tidying when the call ends.
        self.used: list[_UsedStore] = []
        # Once set, nothing more commits and the call fails with it, even if the tool caught it.
        self.veto: WorldhostError | None = None
        # Whether the call has passed its deadline, and whether it committed anything before that.
        self.cancelled = False
        self.committed = False
        # Guards those two, so that a commit and a deadline on another thread never both win.
        # It is re-entrant because on Python 3.14 a Ctrl-C can land just after it is taken.
        self.commit_lock = threading.RLock()

    def log_to(self, changes: ChangeSet) -> None:
        """Let world code use the stores, and log the rows that it changes in `changes`."""
        self.changes = changes

    def stop_logging(self) -> None:
        """Leave changes out of the log, until `end`."""
        self.logging = False

    def note_use(self, store: _UsedStore) -> None:
        """Have `finish_stores` tidy `store`."""
        self.used.append(store)

    def finish_stores(self) -> None:
        """Tidy each store that was used. If this is interrupted, it can run again."""
        while self.used:
            self.used[-1].finish()
            del self.used[-1]

    def end(self) -> None:
        """Close the stores to world code, and let the clock run again."""
        self.changes = self.veto = self.clock._held = None
        self.logging = True
        self.serial += 1

    def fail_with(self, error: WorldhostError) -> WorldhostError:
        """Refuse every further commit of this call, and make it fail with `error`."""
        self.veto = error
        return error

    def start_deadline(self) -> None:
        """Begin a call that `cancel` may stop. Hold `commit_lock`."""
        self.committed = False

    def cancel(self) -> None:
        """Mark the running call as past its deadline. From another thread, hold `commit_lock`."""
        self.cancelled = True

    def end_deadline(self) -> bool:
        """End a call that `cancel` could stop, and say whether it did. Hold `commit_lock`."""
        was_cancelled, self.cancelled = self.cancelled, False
        return was_cancelled

    def admit_commit(self) -> bool:
        """Whether a commit is in time. If it is, the call counts as having committed."""
        with self.commit_lock:
            if self.cancelled:
                return False
            self.committed = True
        return True

    def check_process(self) -> None:
        """Raise in a child of `os.fork()`.

        Call this before taking a lock, which a thread of the parent may have held at the fork.
        """
        if not self.folder.ours:
            raise WorldBug("a child of os.fork() cannot use its parent's instance; make a new one")

    def check(self) -> None:
        """Raise unless world code may use the stores now."""
        if self.changes is None:
            raise WorldBug(
                "a ctx was used after its call returned; use the ctx that each call is given"
            )
        if not self.folder.ours:
            self.check_process()
        if self.cancelled:
            raise CallTimeout(self.committed)
