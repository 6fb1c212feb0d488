"""`Activity`: what an instance is doing now, which decides whether its stores accept writes."""

from __future__ import annotations

import math
import threading
import time
import weakref
from typing import Protocol

from worldhost.clock import Clock
from worldhost.errors import CallTimeout, DbError, HostError, ToolError, WorldBug, WorldhostError
from worldhost.limits import Limits
from worldhost.store import trouble
from worldhost.store.capture import ChangeSet
from worldhost.store.log_space import LogSpace
from worldhost.store.progress import Progress
from worldhost.store.vfs import Files
from worldhost.store.workdir import Workdir

_STUCK_SECONDS = 1.0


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
        "deadline",
        "files",
        "firing_deadline",
        "folder",
        "host_error",
        "limits",
        "logging",
        "progress",
        "serial",
        "space",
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
        self.space = LogSpace()
        # How many calls and blocks have ended. It tells whether a handle is from an earlier one.
        self.serial = 0
        # The stores that need tidying when the call ends.
        self.used: list[_UsedStore] = []
        # Once set, nothing more commits and the call fails with it, even if the tool caught it.
        self.veto: WorldhostError | None = None
        # The host's own failure, if it has had one. It outlasts the call, and rules out a score.
        self.host_error: HostError | None = None
        # Each store's files. Weak references, so that they still go with their store.
        self.files: list[weakref.ref[Files]] = []
        # When a supervised call must end, by `time.monotonic`.
        self.deadline = math.inf
        # The same for the timer or event that is running.
        self.firing_deadline = math.inf
        # Whether the call has passed its deadline, and how far it had got. A direct call has none.
        self.cancelled = False
        self.progress: Progress | None = None
        # Guards those two, so that a commit and a deadline on another thread never both win.
        # It is re-entrant because on Python 3.14 a Ctrl-C can land just after it is taken.
        self.commit_lock = threading.RLock()

    @property
    def committed(self) -> bool:
        """Whether the running call is supervised, and has committed anything."""
        return self.progress is not None and self.progress.commits > 0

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
        if self.space.limit is not None:
            self.space.end_call()

    def fail_with(self, error: WorldhostError) -> WorldhostError:
        """Refuse every further commit of this call, and make it fail with `error`."""
        if isinstance(error, HostError):
            self.host_error = self.veto = error
        elif not isinstance(self.veto, HostError):
            self.veto = error
        return error

    def has_written_much(self, elsewhere: int = 0) -> bool:
        """Whether the calls' writes, and `elsewhere` more bytes, are past an episode's share."""
        live = filter(None, (each() for each in self.files))
        written = sum(files.size() - files.size_at_start for files in live)
        return trouble.is_more_than_its_share(written + elsewhere, self.folder.path)

    def host_failure(self, error: BaseException, temporary_bytes: int = 0) -> HostError | None:
        """Fail the call if the machine is to blame for `error`, and the call's own demands are not.

        `temporary_bytes` is how much it had in temporary files.
        """
        lacking = trouble.lacking(error)
        if lacking == "memory":
            is_own = trouble.has_memory(error) or self.has_written_much()
        elif lacking == "disk":
            is_own = self.has_written_much(temporary_bytes)
        else:
            is_own = lacking is None or temporary_bytes > trouble.ROOM_BYTES
        if is_own:
            return None
        self.fail_with(trouble.report(error))
        return self.host_error

    def fail_for_lack(self, error: BaseException) -> WorldhostError:
        """Fail the call for a lack of disk, memory or open files: its own doing, or the host's."""
        if self.progress is not None:
            self.progress.cut_short()
        if failure := self.host_failure(error):
            return failure
        if trouble.lacking(error) == "memory":
            message = "the call needs more memory than there is; ask for less"
            return self.fail_with(ToolError("out_of_memory", message))
        code = getattr(error, "extendedresult", None)
        return self.fail_with(DbError(str(error), code, message="database or disk is full"))

    def note_crash(self, error: BaseException) -> None:
        """Fail the call if what world code raised shows a lack of disk, memory or open files."""
        if isinstance(error, HostError):
            self.fail_with(self.host_error or error)
        elif self.veto is None and (lacking := trouble.lacking(error)):
            # A mock may raise such an error on purpose, so the machine must confirm it.
            is_real = lacking == "memory" or trouble.probe_files() is not None
            if is_real:
                self.fail_for_lack(error)

    def start_deadline(self, progress: Progress, seconds: float | None) -> None:
        """Begin a call that `cancel` may stop, and that has `seconds`. Hold `commit_lock`."""
        self.progress = progress
        self.deadline = math.inf if seconds is None else time.monotonic() + seconds

    def watch_firing(self, deadline: float) -> None:
        """Begin a timer or an event that `cancel` may stop; or with `math.inf`, end it."""
        self.firing_deadline, self.cancelled = deadline, False

    @property
    def is_firing_stuck(self) -> bool:
        """Whether a timer or an event is blocked in native code, where nothing can stop it."""
        return time.monotonic() > self.firing_deadline + _STUCK_SECONDS

    def enter_tool(self) -> None:
        """Note that a supervised call has passed its middleware, and stop it if it is due."""
        assert self.progress is not None
        self.progress.reached_tool = True
        if self.progress.recorded_commits is not None:
            self.stop_where_recorded()

    def stop_where_recorded(self) -> None:
        """Stop a replayed call once it has committed all that the recorded call did."""
        if self.progress is not None and self.progress.is_at_recorded_stop:
            self.cancel()
            raise CallTimeout(self.committed)

    def cancel(self) -> None:
        """Mark the running call as past its deadline. From another thread, hold `commit_lock`."""
        self.cancelled = True

    def end_deadline(self) -> bool:
        """End a call that `cancel` could stop, and say whether it did. Hold `commit_lock`."""
        # A tool that held the interpreter has kept other threads from cancelling it.
        was_late = self.cancelled or (time.monotonic() > self.deadline and not self.committed)
        self.cancelled, self.progress, self.deadline = False, None, math.inf
        return was_late

    def admit_commit(self) -> bool:
        """Whether a commit is in time. If it is, the call counts as having committed."""
        with self.commit_lock:
            progress = self.progress
            if progress is None:
                return not self.cancelled
            if self.cancelled or progress.is_at_recorded_stop or time.monotonic() > self.deadline:
                self.cancelled = True
                return False
            progress.admit_commit()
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
