"""Work that goes on past its deadline. No thread can be stopped, so it is reported."""

from __future__ import annotations

import sys
import time
import traceback

from worldhost.episodes.outcome import log
from worldhost.instance.gate import Gate, process_gate
from worldhost.server.jobs import Job
from worldhost.server.tally import Tally

# Interrupted SQL returns within this time, and is not worth a warning.
_GRACE_SECONDS = 0.1
_FRAMES_SHOWN = 6


class StuckJobs:
    """Counts such jobs in `tally`, logs where they are, and frees their places at the gate."""

    def __init__(self, tally: Tally, gate: Gate | None) -> None:
        self._tally = tally
        self._gate = gate or process_gate
        self._logged: dict[Job, str] = {}

    def add(self, job: Job, what: str) -> None:
        """Note that `job`, which the log calls `what`, is past its deadline."""
        if job not in self._tally.stuck_since:
            self._tally.note_stuck(job)
            if job.thread is not None and not job.has_run:
                self._gate.stop_counting(job.thread)
            job.future.get_loop().call_later(_GRACE_SECONDS, self._warn, job, what)

    def _warn(self, job: Job, what: str) -> None:
        frame = sys._current_frames().get(job.thread or 0)
        if frame is not None and not job.has_run:
            self._logged[job] = what
            where = "".join(traceback.format_stack(frame, _FRAMES_SHOWN)).rstrip()
            log.warning("%s is stuck: it is past its deadline, and still at\n%s", what, where)

    def remove(self, job: Job) -> None:
        """Note that a stuck job has returned."""
        late = time.monotonic() - self._tally.stuck_since[job]
        self._tally.note_returned(job)
        if job in self._logged:
            log.warning("%s has returned, %.1f s past its deadline", self._logged.pop(job), late)
