"""The methods that read recordings. They block, and they load, lock and import nothing."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping

from worldhost import RecordingError, UnknownEpisode
from worldhost.jsonrpc import INTERNAL_ERROR, RpcError
from worldhost.recordings import Recording, Recordings
from worldhost_threads.protocol import shapes
from worldhost_threads.protocol.paging import Page, choice, parameter, unknown_variant
from worldhost_threads.rpc import NOT_LOADED, Json

ID_PATTERN = r"[0-9a-f-]{36}"
_DIGITS = 12
_NUMBER = f"[0-9]{{{_DIGITS}}}"
_MOST_INCLUDED_TURNS = 1000


class StoredThreads:
    """`statuses` has the live episodes' statuses, by id. Any other is `notLoaded`."""

    def __init__(self, recordings: Recordings, statuses: Mapping[str, str] | None = None) -> None:
        self._recordings = recordings
        self._statuses = statuses or {}

    def ask(self, method: str, params: Json) -> Json:
        if method not in METHODS:
            raise unknown_variant(method, METHODS)
        try:
            return METHODS[method](self, params)
        except RecordingError as error:
            raise RpcError(str(error), INTERNAL_ERROR) from error

    def _open(self, params: Json) -> Recording:
        if (thread_id := parameter(params, "threadId", str)) is None:
            raise RpcError("Invalid request: missing field `threadId`")
        try:
            self._recordings.file_of(thread_id)
        except UnknownEpisode:
            raise RpcError(f"invalid thread id: {thread_id:.100}") from None
        try:
            return self._recordings.open(thread_id)
        except UnknownEpisode:
            raise RpcError(f"{NOT_LOADED}: {thread_id}") from None

    def _thread(self, recording: Recording) -> Json:
        return shapes.stored_thread(recording, self._statuses.get(recording.id, "notLoaded"))

    def read(self, params: Json) -> Json:
        recording = self._open(params)
        thread = self._thread(recording)
        if parameter(params, "includeTurns", bool):
            if recording.turn_count > _MOST_INCLUDED_TURNS:
                raise RpcError("the thread is too long for includeTurns; use thread/turns/list")
            thread["turns"] = shapes.turns(recording, 0, _MOST_INCLUDED_TURNS)
        return {"thread": thread, "readState": None}

    def list_threads(self, params: Json) -> Json:
        key = choice(params, "sortKey", ("created_at", "updated_at", "recency_at"))
        pattern = ID_PATTERN if key == "created_at" else f"[0-9]{{20}}:{ID_PATTERN}"
        page = Page(params, key, pattern, descending=True)
        term = (parameter(params, "searchTerm", str) or "").lower()
        excluded = parameter(params, "excludedThreadIds", list) or []

        def threads() -> Iterator[tuple[str, Json]]:
            positions = self._by_creation(page) if key == "created_at" else self._by_update(page)
            for position in filter(page.includes, positions):
                # One damaged or just deleted recording must not hide the others.
                with contextlib.suppress(RecordingError, KeyError, TypeError):
                    thread = self._thread(self._recordings.open(position.rpartition(":")[2]))
                    title = f"{thread['name'] or ''}\n{thread['preview']}".lower()
                    if term in title and thread["id"] not in excluded:
                        yield position, thread

        is_archive = parameter(params, "archived", bool)
        return page.fill(() if is_archive else threads()) | {"readStates": {}}

    def _by_creation(self, page: Page) -> Iterator[str]:
        if page.anchor is not None:
            yield page.anchor
        yield from self._recordings.ids(newest_first=page.descending, after=page.anchor)

    def _by_update(self, page: Page) -> Iterator[str]:
        positions = []
        for thread_id in self._recordings.ids():
            with contextlib.suppress(OSError):
                updated = os.stat(self._recordings.file_of(thread_id)).st_mtime_ns
                positions.append(f"{updated:020}:{thread_id}")
        yield from sorted(positions, reverse=page.descending)

    def list_turns(self, params: Json) -> Json:
        view, recording = choice(params, "itemsView", shapes.VIEWS), self._open(params)
        page = Page(params, f"turns/{recording.id}", _NUMBER, descending=True)
        return page.fill(
            (turn["id"].zfill(_DIGITS), shapes.in_view(turn, view))
            for turn in _turns_from_anchor(recording, page)
        )

    def list_items(self, params: Json) -> Json:
        recording, turn_id = self._open(params), parameter(params, "turnId", str)
        page = Page(params, f"items/{recording.id}", f"{_NUMBER}:{_NUMBER}", descending=False)
        if turn_id is None:
            turns = _turns_from_anchor(recording, page)
        elif turn_id.isdecimal() and len(turn_id) <= _DIGITS:
            turns = iter(shapes.turns(recording, int(turn_id), int(turn_id) + 1))
        else:
            turns = iter(())

        def entries() -> Iterator[tuple[str, Json]]:
            for turn in turns:
                for index, item in list(enumerate(turn["items"]))[:: -1 if page.descending else 1]:
                    times = {key: item[key] for key in ("startedAtMs", "completedAtMs")}
                    position = f"{turn['id'].zfill(_DIGITS)}:{index:0{_DIGITS}}"
                    yield position, {"turnId": turn["id"], "item": item} | times

        return page.fill(entries())


def _turns_from_anchor(recording: Recording, page: Page) -> Iterator[Json]:
    """Turns in the page's direction, read a page's worth at a time."""
    # Notes alone make one turn.
    count, step = max(recording.turn_count, 1), page.limit + 2
    anchor = None if page.anchor is None else int(page.anchor[:_DIGITS])
    if page.descending:
        for stop in range(count if anchor is None else min(count, anchor + 1), 0, -step):
            yield from reversed(shapes.turns(recording, max(0, stop - step), stop))
    else:
        for start in range(anchor or 0, count, step):
            yield from shapes.turns(recording, start, start + step)


METHODS: dict[str, Callable[[StoredThreads, Json], Json]] = {
    "thread/list": StoredThreads.list_threads,
    "thread/read": StoredThreads.read,
    "thread/turns/list": StoredThreads.list_turns,
    "thread/items/list": StoredThreads.list_items,
}
