"""Reading a thread with the three methods that load nothing."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from worldhost.jsonrpc import RpcError
from worldhost_threads.client.gists import cut, summarize
from worldhost_threads.client.loose import as_dict, as_dicts, as_text, tag_of
from worldhost_threads.rpc import Ask, Json, says_method_is_missing

MOST_ITEMS = 1000
MOST_PAGES = 6
# Codex and worldhost clamp this to 100.
_PAGE_SIZE = 200
_NO_TURNS = ("is not materialized yet", "ephemeral threads do not support")


@dataclass(frozen=True)
class Wanted:
    turns: int = 5
    items: bool = False
    raw: bool = False
    max_chars: int = 2000


def read_thread(ask: Ask, thread_id: str, wanted: Wanted) -> Json:
    """The object that `worldhost read --json` prints."""
    thread = as_dict(ask("thread/read", {"threadId": thread_id}).get("thread"))
    is_ephemeral = thread.get("ephemeral") is True
    turns, more = ([], False) if is_ephemeral else _turns(ask, thread_id, wanted)
    return {
        "thread_id": thread_id,
        "status": tag_of(thread.get("status")) or "unknown",
        "ephemeral": is_ephemeral,
        "preview": cut(as_text(thread.get("preview")), wanted.max_chars),
        "model": as_text(thread.get("model")) or None,
        "updated": iso_time(thread.get("updatedAt")),
        "more": more,
        "turns": turns[::-1],
    }


def iso_time(seconds: Any) -> str | None:
    try:
        return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    except (TypeError, ValueError, OverflowError, OSError):
        return None


def _collect(ask: Ask, method: str, params: Json, most: int) -> tuple[list[Json], bool]:
    """Up to `most` entries of a paged list, and whether it stopped before the end."""
    found: list[Json] = []
    cursors: list[str] = []
    previous = None
    for _ in range(MOST_PAGES):
        paging = {"limit": min(_PAGE_SIZE, most - len(found))}
        page = ask(method, params | paging | ({"cursor": cursors[-1]} if cursors else {}))
        data, cursor = as_dicts(page.get("data")), as_text(page.get("nextCursor"))
        # A server that ignores cursors sends the same page again.
        if not (cursor in cursors and data == previous):
            found += data
        if not cursor or not data or cursor in cursors or len(found) >= most:
            break
        cursors.append(cursor)
        previous = data
    return found[:most], bool(cursor) or len(found) > most


def _turns(ask: Ask, thread_id: str, wanted: Wanted) -> tuple[list[Json], bool]:
    """The newest turns, newest first, and whether there are older ones."""

    def listed(view: str) -> tuple[list[Json], bool]:
        params = {"threadId": thread_id, "sortDirection": "desc", "itemsView": view}
        try:
            return _collect(ask, "thread/turns/list", params, min(wanted.turns, MOST_ITEMS))
        except RpcError as error:
            if any(reason in error.message for reason in _NO_TURNS):
                return [], False
            raise

    turns, more = listed("summary")
    if not wanted.items:
        return [_with_own_items(turn, "summary", wanted) for turn in turns], more
    try:
        return [_with_listed_items(ask, thread_id, turn, wanted) for turn in turns], more
    except RpcError as error:
        if not says_method_is_missing(error, "thread/items/list"):
            raise
    turns, more = listed("full")
    return [_with_own_items(turn, "full", wanted) for turn in turns], more


def _with_own_items(turn: Json, view: str, wanted: Wanted) -> Json:
    items = as_dicts(turn.get("items"))
    source = "full-view" if view == turn.get("itemsView", view) == "full" else "summary"
    return _turn(turn, items[:MOST_ITEMS], len(items) > MOST_ITEMS, source, wanted)


def _with_listed_items(ask: Ask, thread_id: str, turn: Json, wanted: Wanted) -> Json:
    # With no turn id, the list would be of the whole thread.
    if not as_text(turn.get("id")):
        return _with_own_items(turn, "summary", wanted)
    params = {"threadId": thread_id, "turnId": turn["id"], "sortDirection": "asc"}
    entries, more = _collect(ask, "thread/items/list", params, MOST_ITEMS)
    items = as_dicts([entry.get("item", entry) for entry in entries])
    return _turn(turn, items, more, "items-list", wanted)


def _turn(turn: Json, items: list[Json], more: bool, source: str, wanted: Wanted) -> Json:
    duration = turn.get("durationMs")
    return {
        "id": as_text(turn.get("id")),
        "status": tag_of(turn.get("status")) or "unknown",
        "error": cut(as_text(as_dict(turn.get("error")).get("message")), wanted.max_chars) or None,
        "started": iso_time(turn.get("startedAt")),
        "duration_ms": duration if type(duration) is int else None,
        "items": [
            summarize(item, wanted.max_chars) | ({"raw": item} if wanted.raw else {})
            for item in items
        ],
        "items_more": more,
        "item_source": source,
    }
