"""`SupervisedCall`: how a call is stopped at its deadline, and how a replay repeats one."""

from __future__ import annotations

from collections.abc import Sequence

from worldhost.errors import CallTimeout, ToolError
from worldhost.instance.calllog import CallRecord
from worldhost.instance.firing import Firing
from worldhost.store.activity import Activity
from worldhost.store.progress import Progress
from worldhost.store.store import Store
from worldhost.world.argument_limits import Refused


class SupervisedCall:
    """A call that another thread can stop, and whose details are kept for a recording.

    The engine calls `start` and `stop` around the call. A direct call on an `Instance` has none.
    """

    # The clock reading for this call. A replay sets it beforehand; a live call fills it in.
    reading: int | None = None
    # How long it may run, from when it starts.
    seconds: float | None = None
    # Set to replay a call that timed out before its tool: it takes its number and its tick only.
    skip = False
    # In a replay, the error with which the machine cut the recorded call short.
    recorded_stop: ToolError | None = None
    # How far it got. A replay sets it beforehand; a live call gets one when it starts.
    progress: Progress | None = None
    # Set in an experiment, which gives each call its reading: a wait does not move the clock.
    skips_wait = False
    # Whether the deadline passed before the call ended.
    expired = False
    # The call's entry in the call log. None until the call starts.
    record: CallRecord | None = None
    # Why the arguments were turned away before any middleware saw them, if they were.
    refused: Refused | None = None
    # What the world did by itself before the call, and during the wait that it asked for.
    fired_before: tuple[Firing, ...] = ()
    fired_after: tuple[Firing, ...] = ()
    # The start and length of the call's wait, if the call was answered `timeout` during it.
    late_wait: tuple[int, int] | None = None
    _is_running = False

    def start(self, activity: Activity, record: CallRecord, refused: Refused | None) -> int:
        """Hold the clock and return its reading. Raises `CallTimeout` if it is too late."""
        with activity.commit_lock:
            if self.expired:
                raise CallTimeout
            self.reading = activity.clock._hold(self.reading, tick=True)
            self.record, self.refused, self._is_running = record, refused, True
            self.progress = self.progress or Progress()
            activity.start_deadline(self.progress, self.seconds)
            return self.reading

    def stop(self, stores: Sequence[Store], record: CallRecord) -> None:
        """End the call. Raises `CallTimeout` if its deadline passed while it ran."""
        activity = stores[0].activity
        with activity.commit_lock:
            self._is_running = False
            was_late = activity.end_deadline()
        assert self.progress is not None
        if was_late or self.progress.is_cut_short:
            # A replay cannot know how many ids the tool drew before it was stopped. So both
            # continue from new random streams, named after the call.
            for store in stores:
                store.ids._restart(f"timeout {record.i}")
        if was_late:
            self.expired = True
            raise activity.fail_with(self.recorded_stop or CallTimeout(self.progress.commits > 0))

    def expire(self, stores: Sequence[Store]) -> CallTimeout | None:
        """Stop the call, from any thread. Returns its error, or None if it has ended already."""
        activity = stores[0].activity
        with activity.commit_lock:
            if self.record is None:
                self.expired = True
                return CallTimeout()
            if not self._is_running:
                # Its wait may take any time, as long as each firing ends.
                if not activity.is_firing_stuck:
                    return None
                self.expired = True
                return CallTimeout(bool(self.progress and self.progress.commits))
            self.expired = True
            activity.cancel()
            for store in stores:
                store.interrupt()
            return CallTimeout(activity.committed)
