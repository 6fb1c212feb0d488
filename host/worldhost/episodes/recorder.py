"""`Recorder`: writing an episode's lines, and stopping it when the machine fails."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from worldhost.episodes.header_fields import Header
from worldhost.episodes.journal import FileJournal, Journal, mark_stopped
from worldhost.episodes.lazy_lines import LazyLine
from worldhost.episodes.outcome import TurnOutcome, around_records, log
from worldhost.episodes.recording import FORMAT, FORMAT_WITH_TIME
from worldhost.episodes.world_lines import ADVANCE, UNRECORDED, firing_fields, line_head
from worldhost.errors import HostError, RecordingError, ToolError, WorldhostError
from worldhost.instance.firing import Firing
from worldhost.instance.instance import Instance
from worldhost.instance.troubled import filled_the_disk
from worldhost.jsontext import dump_json, jsonable
from worldhost.scenario.grade import Grade
from worldhost.store.trouble import report

_NO_RESULT = b',"result":null}\n'
_LONG_LINE_BYTES = 4096


class Recorder:
    """The half of `Episode` that writes its recording. The `_append` methods need `_answering`."""

    def __init__(self, instance: Instance, header: Header, journal: Journal) -> None:
        self.instance = instance
        self.header = header
        self.id: str = header["id"]
        self.turn_count = 0
        self.updated_at = time.time()
        self.done = False
        self.final_grade: Grade | None = None
        self.failure: WorldhostError | None = None
        self._journal = journal
        self._has_task = header["scenario"] is not None
        # A turn can be answered by its own thread or by its deadline. This lets only one do so.
        self._answering = threading.Lock()
        # Whether its own calls left no room for one of its turns in the recording.
        self._has_filled_disk = False

    def _stop_if_troubled(self) -> None:
        """Stop if the host has failed. No turn is recorded for that, so a resume can repeat it."""
        error = self.instance._engine.activity.host_error
        if error is not None and self.failure is None:
            self._append_note({"error": str(error), "host_error": True})
            self._fail(error)

    def _fail(self, error: RecordingError | HostError) -> None:
        self.failure = error
        log.error("episode %s has stopped with no score: %s", self.id, error)
        if isinstance(self._journal, FileJournal):
            mark_stopped(self._journal.path)

    def _append_note(self, fields: dict[str, Any]) -> None:
        head = line_head(self.turn_count, "note")
        # `head` goes first because readers expect that order, and last so that its values win.
        self._append(dump_json(head | jsonable(fields) | head) + b"\n")

    def _record_advance(
        self, since: int, ms: int | None, fired: Sequence[Firing], failed: bool
    ) -> None:
        with self._answering:
            self._stop_if_troubled()
            self._append_advance(since, ms, fired, failed)

    def _append_advance(
        self, since: int, ms: int | None, fired: Sequence[Firing], failed: bool
    ) -> None:
        """Record an advance. With no `ms`, only what was due at `since` fired."""
        entry = line_head(self.turn_count, ADVANCE) | {"clock": since, "ms": ms}
        # World code can read the id, and a fork inherits this line.
        entry["id"] = self.id
        if failed:
            entry["failed"] = True
        self.updated_at = time.time()
        self._raise_format()
        has_fitted = self._append(dump_json(entry | firing_fields((), fired)) + b"\n")
        if not has_fitted and not self.done and self.failure is None:
            self._end_for_lack_of_room()

    def _record_gap(self, what: str) -> None:
        """Record that `what` changed the instance in a way that cannot be run again."""
        with self._answering:
            self._raise_format()
            self._append(dump_json(line_head(self.turn_count, UNRECORDED) | {"by": what}) + b"\n")

    def _raise_format(self) -> None:
        """Make readers of format 1 refuse the recording, before it gets a line that they skip."""
        if self.header["format"] == FORMAT and self.failure is None:
            try:
                self._journal.amend_header(FORMAT.encode(), FORMAT_WITH_TIME.encode())
                self.header["format"] = FORMAT_WITH_TIME
            except RecordingError as error:
                self._fail(error)

    def _append_turn(self, start: bytes, outcome: TurnOutcome) -> bool:
        """`_append` for the line that `start` begins. An ephemeral episode keeps no result."""
        journal = self._journal
        if isinstance(journal, FileJournal):
            end = b',"result":', outcome.result_json, b"}\n"
            return self._append(outcome._around_changes(start, *end))
        line = outcome._around_changes(start, _NO_RESULT)
        records = getattr(outcome, "_records", None) if len(line) > _LONG_LINE_BYTES else None
        if not records or self.failure is not None:
            return self._append(line)
        # The log has these rows already, and keeps only one copy of each large value.
        journal.append(LazyLine(len(line), partial(around_records, start, records, _NO_RESULT)))
        return True

    def _append(self, line: bytes) -> bool:
        """Record `line`, and say whether it fitted. If the host is to blame, the episode stops."""
        journal = self._journal
        try:
            if self.failure is None:
                journal.append(line)
        except RecordingError as error:
            assert isinstance(journal, FileJournal)
            activity = self.instance._engine.activity
            if self._has_task and activity.has_written_much(journal.size() + len(line)):
                log.error("episode %s is too large for the disk: %s", self.id, error)
            else:
                report(error.__cause__ or error)
                self._fail(error)
            return False
        return True

    def _end_for_lack_of_room(self) -> TurnOutcome:
        """Fail an episode whose own calls filled the disk. An error would erase the rollout."""
        self.done, self._has_filled_disk, self.final_grade = True, True, filled_the_disk()
        self._append_note({"grade": self.final_grade.to_dict()})
        error = ToolError("episode_over", "its calls have filled the disk; the episode is over")
        return TurnOutcome(error=error.to_dict(), reward=0.0, done=True)

    def _unrecorded(self) -> TurnOutcome:
        if isinstance(self.failure, HostError):
            return TurnOutcome(error=self.failure.to_dict(), is_unscored=True)
        message = "the server could not record this episode, so it has stopped; see its log"
        return TurnOutcome(error=ToolError("recording_failed", message).to_dict(), is_unscored=True)
