"""Whether a server can be stopped without losing work."""

from __future__ import annotations

from dataclasses import dataclass, field

from worldhost.jsonrpc import RpcError
from worldhost_threads.client.connection import Connection
from worldhost_threads.client.failure import Failure
from worldhost_threads.client.loose import as_dict, as_list, as_text, tag_of
from worldhost_threads.rpc import NOT_LOADED, RELEASE, Ask, Json, says_method_is_missing

_AT_REST = ("idle", "notLoaded", "systemError")
_MOST_PAGES = 1000


@dataclass
class Verdict:
    checked: int = 0
    # Each is `{thread_id, reason}`. The id is None when the list itself is at fault.
    blockers: list[Json] = field(default_factory=list)
    # None when the server was only asked.
    unloaded: list[str] | None = None

    def block(self, thread_id: str | None, reason: str) -> None:
        self.blockers.append({"thread_id": thread_id, "reason": reason[:300]})


class _MalformedList(Exception):
    pass


def pass_gate(connection: Connection, *, unload: bool) -> Verdict:
    verdict = Verdict()
    try:
        _survey(connection.ask, verdict)
    except _MalformedList as problem:
        verdict.block(None, f"thread/loaded/list is malformed: {problem}")
    if unload and not verdict.blockers and RELEASE in connection.extra_methods:
        # The server checks again, in the same step as it unloads.
        answer = connection.ask(RELEASE, {})
        for thread_id in as_list(answer.get("busy")):
            verdict.block(as_text(thread_id), "active")
        if not verdict.blockers:
            if not isinstance(unloaded := answer.get("unloaded"), list):
                raise Failure("bad-reply", f"{RELEASE} did not say what it unloaded; run it again")
            verdict.unloaded = [as_text(each) for each in unloaded]
    return verdict


def _loaded(ask: Ask) -> list[str]:
    """Every loaded thread. Unlike a read, the gate cannot take a bad page for an empty one."""
    found: dict[str, None] = {}
    cursors: list[str] = []
    while len(cursors) < _MOST_PAGES:
        page = ask("thread/loaded/list", {"cursor": cursors[-1]} if cursors else {})
        data, cursor = page.get("data"), page.get("nextCursor")
        if not isinstance(data, list) or not all(map(as_text, data)):
            raise _MalformedList("its data is not a list of ids")
        found |= dict.fromkeys(data)
        if cursor is None:
            return list(found)
        if not as_text(cursor) or cursor in cursors:
            break
        cursors.append(cursor)
    raise _MalformedList("its pages do not end")


def _survey(ask: Ask, verdict: Verdict) -> None:
    method = "thread/read"
    unanswered: dict[str, RpcError] = {}

    def thread_of(thread_id: str) -> Json:
        nonlocal method
        try:
            return as_dict(ask(method, {"threadId": thread_id}).get("thread"))
        except RpcError as error:
            if method != "thread/read" or not says_method_is_missing(error, method):
                raise
        method = "thread/resume"
        return thread_of(thread_id)

    for thread_id in _loaded(ask):
        verdict.checked += 1
        try:
            if reason := _reason_to_wait(thread_of(thread_id)):
                verdict.block(thread_id, reason)
        except RpcError as error:
            if NOT_LOADED not in error.message:
                unanswered[thread_id] = error
    # However its error was worded, a thread that has left the list has unloaded.
    for thread_id in _loaded(ask) if unanswered else ():
        if thread_id in unanswered:
            verdict.block(thread_id, f"state unknown: {method}: {unanswered[thread_id].message}")


def _reason_to_wait(thread: Json) -> str | None:
    status = tag_of(thread.get("status"))
    if status in _AT_REST:
        return None
    if status != "active":
        return f"state unknown: its status is {f'{status!r}' if status else 'missing'}"
    notes = [*map(as_text, as_list(as_dict(thread["status"]).get("activeFlags")))]
    notes += ["ephemeral"] if thread.get("ephemeral") is True else []
    return ", ".join(["active", *notes])
