"""A recording's header, turns and notes as Codex's threads, turns and items."""

from __future__ import annotations

from collections.abc import Iterator

from worldhost import users
from worldhost.recordings import Header, Recording, firings_of
from worldhost_threads.entries import (
    describe,
    json_text,
    message_text,
    messages_of,
    opening_messages,
)
from worldhost_threads.rpc import Json

VIEWS = ("summary", "full", "notLoaded")
_PREVIEW_CHARS = 1000
_FULL_VIEW_ONLY = ("changes", "clock", "marks")


def thread(
    header: Header, status: str, turn_count: int, updated_at: float, path: str | None
) -> Json:
    """`path` is None for an ephemeral episode."""
    facts = describe(header, turn_count)
    return {
        "id": header["id"],
        "sessionId": header["id"],
        "forkedFromId": header["forked_from"] and header["forked_from"]["id"],
        "projectId": None,
        "status": {"type": status} | ({"activeFlags": []} if status == "active" else {}),
        "ephemeral": path is None,
        "preview": (header["scenario"] or {}).get("prompt", "")[:_PREVIEW_CHARS],
        "name": facts["label"] or facts["scenario"],
        "model": facts["model"],
        "modelProvider": "worldhost",
        "source": {"custom": "worldhost"},
        "cliVersion": header["worldhost_version"],
        "cwd": "/",
        "path": path,
        "historyMode": "paginated",
        "createdAt": header["created_at"] // 1000,
        "updatedAt": max(int(updated_at), header["created_at"] // 1000),
        "turns": [],
        "worldhost": facts,
    }


def stored_thread(recording: Recording, status: str) -> Json:
    """With no scenario, the preview is the first user message, else the first call."""
    shaped = thread(
        recording.header, status, recording.turn_count, recording.updated_at, str(recording.path)
    )
    if not shaped["preview"]:
        first = list(recording.entries(0, 1))
        texts = [
            *(m["text"] for e in first for m in users.messages_of(e) if m["role"] == "user"),
            *(message_text(m) for e in first for m in messages_of(e) if m.get("role") == "user"),
            *(f"{e['tool']} {json_text(e['arguments'])}" for e in first if e["kind"] == "turn"),
        ]
        shaped["preview"] = next(iter(texts), "")[:_PREVIEW_CHARS]
    return shaped


def turns(recording: Recording, start: int, stop: int) -> list[Json]:
    """Turns `start` to `stop` in the full view. A note joins the turn that it follows."""
    groups: dict[int, list[Json]] = {}
    # A conversation's turn may repeat the reply that the turn before it got.
    first = max(start - ("user" in recording.header), 0)
    for entry in users.without_repeats(recording.header, recording.entries(first, stop + 1)):
        number = entry["n"] if entry["kind"] == "turn" else max(entry["n"] - 1, 0)
        # Once it has its reply, a message is shown with its own turn.
        if entry["n"] < recording.turn_count:
            entry.pop("awaiting_reply_to", None)
        if start <= number < stop:
            groups.setdefault(number, []).append(entry)
    return [_turn(recording.header, number, entries) for number, entries in groups.items()]


def in_view(turn: Json, view: str) -> Json:
    """The summary is the conversation and the call, without reasoning or changed rows."""
    if view == "full":
        return turn
    items = [
        {key: value for key, value in item.items() if key not in _FULL_VIEW_ONLY}
        for item in turn["items"]
        if view == "summary" and item["type"] != "reasoning"
    ]
    return turn | {"items": items, "itemsView": view}


def _turn(header: Header, number: int, entries: list[Json]) -> Json:
    # An agent that answered without calling a tool leaves notes and no call.
    call = next((entry for entry in entries if entry["kind"] == "turn"), entries[0])
    if number == 0:
        entries = [{"at": call["at"], "messages": opening_messages(header, entries)}, *entries]
    items: list[Json] = []
    grade = None
    for entry in entries:
        made = [item for message in messages_of(entry) for item in _message_items(message)]
        before, during = firings_of(entry)
        made[:0] = map(_firing_item, before)
        if spoken := users.messages_of(entry):
            made += _spoken_items(spoken, entry["changes"])
        elif entry.get("kind") == "cut_off":
            made.append(
                {"type": "functionCallOutput", "name": "cut off", "output": entry["reason"]}
            )
        elif "awaiting_reply_to" in entry:
            made += _message_items({"role": "assistant", "content": entry["awaiting_reply_to"]})
        elif entry.get("kind") == "turn":
            made.append(_call_item(header, entry))
        elif entry.get("kind") == "advance" and entry["ms"] is not None:
            made.append(_advance_item(entry))
        elif entry.get("kind") == "unrecorded":
            output = f"{entry.get('by')} made changes that were not recorded"
            made.append({"type": "functionCallOutput", "name": "harness", "output": output})
        elif reason := entry.get("error"):
            made.append({"type": "functionCallOutput", "name": "error", "output": str(reason)})
        made += map(_firing_item, during)
        if "saved_before_timeout" in entry:
            late = {"output": "rows were saved", "changes": entry["saved_before_timeout"]}
            made.append({"type": "functionCallOutput", "name": "timeout"} | late)
        if entry.get("grade") not in (None, grade):
            made.append(_grade_item(grade := entry["grade"]))
        times = {"startedAtMs": entry["at"], "completedAtMs": _end(entry)}
        items += [item | times for item in made]
    # As in Codex, a tool's refusal fails its item; only a fault of the world fails the turn.
    # With no turn, `call` is a note, whose error is text.
    is_fault = call["kind"] == "turn" and (call["error"] or {}).get("code") == "internal_error"
    return {
        "id": str(number),
        "rootTurnId": str(number),
        "status": "failed" if is_fault else "completed",
        "error": {"message": call["error"]["message"]} if is_fault else None,
        "startedAt": call["at"] // 1000,
        "completedAt": _end(call) // 1000,
        "durationMs": call.get("duration_ms"),
        "itemsView": "full",
        "items": [{"id": f"{number}.{index}"} | item for index, item in enumerate(items)],
    }


def _end(entry: Json) -> int:
    return int(entry["at"] + entry.get("duration_ms", 0))


def _message_items(message: Json) -> Iterator[Json]:
    role, text = message.get("role"), message_text(message)
    if thought := message.get("reasoning_content") or message.get("reasoning"):
        yield {"type": "reasoning", "summary": [], "content": [str(thought)]}
    if not text:
        return
    if role == "user":
        yield {"type": "userMessage", "content": [{"type": "text", "text": text}]}
    elif role == "assistant":
        yield {"type": "agentMessage", "text": text, "phase": None}
    else:
        yield {"type": "hookPrompt", "role": role, "fragments": [{"text": text, "hookRunId": ""}]}


def _spoken_items(spoken: list[Json], changes: list[Json]) -> Iterator[Json]:
    """The agent's message, the user's own calls with the rows that they changed, and its reply."""
    for message in spoken:
        calls = message.get("calls", [])
        for call in calls:
            answer = json_text(call["error"] or call["result"])
            output = f"{call['tool']} {json_text(call['arguments'])} -> {answer}"
            shown = {"output": output, "changes": changes if call is calls[-1] else []}
            yield {"type": "functionCallOutput", "name": "user"} | shown
        role = "user" if message["role"] == "user" else "assistant"
        yield from _message_items({"role": role, "content": message["text"]})


def _call_item(header: Header, turn: Json) -> Json:
    result = {"content": [{"type": "text", "text": json_text(turn["result"])}]}
    return {
        "type": "mcpToolCall",
        "server": header["world"]["name"],
        "tool": turn["tool"],
        "arguments": turn["arguments"],
        "status": "failed" if turn["error"] else "completed",
        "result": None if turn["error"] else result,
        "error": turn["error"],
        "durationMs": turn["duration_ms"],
        "clock": turn["clock"],
        "changes": turn["changes"],
        "marks": turn.get("marks", []),
        **({"actor": turn["actor"]} if "actor" in turn else {}),
    }


def _time(ms: int) -> str:
    from worldhost import Clock

    return Clock(ms).iso()


def _advance_item(entry: Json) -> Json:
    output = f"advanced by {entry['ms'] / 1000:.12g} s to {_time(entry['clock'] + entry['ms'])}"
    if entry.get("failed"):
        output = f"an advance by {entry['ms'] / 1000:.12g} s failed"
    return {"type": "functionCallOutput", "name": "clock", "output": output}


def _firing_item(firing: Json) -> Json:
    """Something that the world did by itself."""
    what = f"{firing['kind']} {firing['name']} {json_text(firing['given'])}"
    if firing["kind"] == "on_advance":
        what = "on_advance"
    output = f"{_time(firing['clock'])} {what}"
    if firing["actor"] != "world":
        output += f" by {firing['actor']}"
    if error := firing["error"]:
        output += f" -> error {error['code']}: {error['message']}"
    shown = {"output": output, "clock": firing["clock"], "changes": firing["changes"]}
    return {"type": "functionCallOutput", "name": "world"} | shown


def _grade_item(grade: Json) -> Json:
    from worldhost import Grade

    try:
        output = str(Grade.from_dict(grade))
    except Exception:
        # A note may hold a harness's own kind of grade.
        output = json_text(grade)
    return {"type": "functionCallOutput", "name": "grade", "output": output, "grade": grade}
