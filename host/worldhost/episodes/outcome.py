"""What a turn gives back, and errors as an agent or a harness may read them."""

from __future__ import annotations

import io
import logging
import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from worldhost.errors import (
    CapacityError,
    HostError,
    NoEpisode,
    OptionError,
    RecordingError,
    ToolError,
    UnknownEpisode,
    UserError,
)
from worldhost.instance.calllog import INTERNAL_ERROR
from worldhost.jsontext import dump_json, jsonable, parse_json
from worldhost.store.records import LogRecord
from worldhost.store.trouble import NO_FILES, report

log = logging.getLogger("worldhost")

_HARNESS_CODES: tuple[tuple[type[Exception], str], ...] = (
    (CapacityError, "capacity_reached"),
    (HostError, "host_error"),
    (UserError, "user_failed"),
    (NoEpisode, "no_episode"),
    (UnknownEpisode, "unknown_episode"),
    (RecordingError, "recording_error"),
    (OptionError, "invalid_options"),
)


def around_records(before: bytes, records: list[LogRecord], *after: bytes) -> bytes:
    """`before`, one or more `records` as JSON, then `after`. Only one row is a dict at any time."""
    text = io.BytesIO()
    text.write(before)
    for number, record in enumerate(records):
        text.write(b"," if number else b"[")
        text.write(dump_json(record.to_dict()))
    text.writelines((b"]", *after))
    return text.getvalue()


class _LazyChanges:
    """Makes `changes` when it is first read, which a server seldom does. Dicts take much room."""

    __slots__ = ("_records",)
    changes: list[dict[str, Any]]

    def _set_records(self, records: list[LogRecord]) -> None:
        self._records = records
        del self.changes

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name != "changes":
                raise AttributeError(f"'{type(self).__name__}' object has no attribute {name!r}")
            self.changes = [record.to_dict() for record in self._records]
            return self.changes

    def _around_changes(self, before: bytes, *after: bytes) -> bytes:
        """`before`, `changes` as JSON, then `after`."""
        try:
            changes = object.__getattribute__(self, "changes")
            return b"".join((before, dump_json(changes) if changes else b"[]", *after))
        except AttributeError:
            pass
        return around_records(before, self._records, *after)


@dataclass(slots=True)
class TurnOutcome(_LazyChanges):
    """What one turn gave: a result or an error, and what it did to the episode.

    - `result_json` is the result as JSON text, and `result` the same as data.
    - `error` is `{code, message, details}`, or None if the call succeeded.
    - `reward` is None with no scenario, 0.0 during one, and the score once it is submitted.
    - `changes` are the changed rows. They are for the harness; do not show them to the agent.
    - `is_unscored` says that `error` is a failure of the host or the grader, and not the agent's.
    - Only `Episode.call` sets `value` and `raised`: the tool's own result and `ToolError`.
    """

    result_json: bytes = b"null"
    error: dict[str, Any] | None = None
    reward: float | None = None
    done: bool = False
    changes: list[dict[str, Any]] = field(default_factory=list)
    value: Any = field(default=None, repr=False, compare=False)
    raised: ToolError | None = field(default=None, repr=False, compare=False)
    is_unscored: bool = False

    @property
    def result(self) -> Any:
        """The result as JSON data."""
        return parse_json(self.result_json)


# The name under which it was released.
Outcome = TurnOutcome


def agent_error(error: BaseException) -> dict[str, Any]:
    """What an agent is told of `error`, as `{code, message, details}`.

    A `ToolError` is told as it is. Anything else is logged, and the agent gets only the log's id.
    """
    if isinstance(error, ToolError):
        described: dict[str, Any] = jsonable(error.to_dict())
        return described
    error_id = os.urandom(6).hex()
    log.error("internal error %s", error_id, exc_info=error)
    message = f"{INTERNAL_ERROR} (id {error_id})"
    return {"code": "internal_error", "message": message, "details": {"id": error_id}}


def _lack_of_files(error: BaseException) -> BaseException | None:
    causes = (error, error.__cause__)
    return next(
        (each for each in causes if isinstance(each, OSError) and each.errno in NO_FILES), None
    )


def harness_error(error: BaseException) -> dict[str, Any]:
    """`{code, message, details}` for a failed reset, state or other request of a harness."""
    if not isinstance(error, HostError) and (cause := _lack_of_files(error)):
        error = report(cause)
    for kind, code in _HARNESS_CODES:
        if isinstance(error, kind):
            return {"code": code, "message": jsonable(str(error)), "details": None}
    return agent_error(error)
