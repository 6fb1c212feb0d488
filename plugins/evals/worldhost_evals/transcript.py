"""One rollout in the report: its expectations, its changed rows and its conversation."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from worldhost.recordings import Recording
from worldhost.users import messages_of, without_repeats
from worldhost_evals.markup import Markup, row, tag
from worldhost_evals.visible_text import direction_of

_LONGEST_TEXT = 4000
_FOLDED_PAST = 240
_GUARD = tag("span.label", "guard", title="It earns no credit, and can only fail the episode.")
_MARKS = {
    True: tag("b.passed", "met"),
    False: tag("b.failed", "unmet"),
    None: tag("b.quiet", "not tried"),
}
_EXPECTATION_HEADINGS = row(["", "Wanted", "Found"], "th")
_CHANGE_HEADINGS = row(["Change", "Table", "Key", "Columns"], "th")
_THOUGHTS = ("thinking", "reasoning")
# Calls and their results are shown from the turns.
_SHOWN_ELSEWHERE = ("tool_use", "tool_result")

_json = json.JSONEncoder(ensure_ascii=False).encode
# The trials of a scenario repeat most of their calls, results and rows.
_remembered = lru_cache(maxsize=2048)


def render_rollout(
    recording: Recording, lines: Sequence[Mapping[str, Any]] | None = None
) -> list[Markup]:
    """`lines` are those of a grade to show instead of the recorded one."""
    entries = list(recording.entries())
    ending: Any = next((each for each in reversed(entries) if "net_change" in each), {})
    parts = []
    if lines is None:
        lines = (ending.get("grade") or {}).get("lines")
    if lines:
        parts += [tag("h4", "Expectations"), tag("div.expectations", _expectations(lines))]
    if ending:
        parts += [tag("h4", "Changed rows"), *_changes(ending["net_change"])]
    parts += [tag("h4", "Conversation"), *_conversation(recording.header, entries)]
    if stderr := ending.get("stderr"):
        # Its end is what says why a command failed.
        parts.append(_said("aside", "stderr", stderr[-_LONGEST_TEXT:], fold=True))
    return parts


def _clip(text: str, limit: int = _LONGEST_TEXT) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}… ({len(text) - limit:,} more characters in the recording)"


def _expectations(lines: Sequence[Mapping[str, Any]]) -> Markup:
    rows = [
        _expectation(
            None if line.get("untried") else bool(line["passed"]),
            _clip(line["wanted"]),
            _clip(line["found"]),
            bool(line.get("guard")),
        )
        for line in sorted(lines, key=lambda line: line["passed"])
    ]
    return tag("table", _EXPECTATION_HEADINGS, rows)


@_remembered
def _expectation(passed: bool | None, wanted: str, found: str, is_guard: bool) -> Markup:
    return row([_MARKS[passed], [wanted, _GUARD if is_guard else None], found])


def _changes(net: Mapping[str, Any]) -> Iterator[Markup]:
    if not net["rows"]:
        yield tag("p.quiet", "No row changed.")
        return
    yield tag("div.changes", tag("table", _CHANGE_HEADINGS, list(map(_change, net["rows"]))))
    if more := net["count"] - len(net["rows"]):
        yield tag("p.quiet", f"And {more:,} more rows.")


def _change(change: Mapping[str, Any]) -> Markup:
    before, after, key = change["before"] or {}, change["after"] or {}, change["key"]
    columns = [
        _column(name, _shown(before, name), _shown(after, name))
        for name in before | after
        if name not in key or change["op"] == "update"
    ]
    store = "" if change["world"] == "main" else f"{change['world']}."
    shown_key = _clip(", ".join(map(str, key.values())), 200)
    return _change_row(change["op"], store + change["table"], shown_key, *columns)


@_remembered
def _change_row(op: str, table: str, key: str, *columns: Markup) -> Markup:
    return row([op, table, tag("code", key), columns])


def _shown(values: Mapping[str, Any], name: str) -> str | None:
    if name not in values:
        return None
    value = values[name]
    # The encoder is slow for anything but text.
    text = "null" if value is None else str(value) if type(value) is int else _json(value)
    return _clip(text, 500)


@_remembered
def _column(name: str, before: str | None, after: str | None) -> Markup:
    return tag(
        "span.column",
        f"{name} ",
        None if before is None else tag("del", before),
        None if before is None or after is None else " → ",
        None if after is None else tag("ins", after),
    )


def _said(kind: str, label: str, text: str, *, fold: bool = False) -> Markup:
    return _block(kind, label, _clip(text), fold)


@_remembered
def _block(kind: str, label: str, text: str, fold: bool) -> Markup:
    is_prose = kind in ("user", "assistant", "answer")
    body = tag("pre", text, dir=direction_of(text) if is_prose else "ltr")
    if fold and len(text) > _FOLDED_PAST:
        body = tag("details.fold", tag("summary", text[:_FOLDED_PAST]), body)
    return tag(f"div.said.{kind}", tag("span.who", label), body)


def _messages(messages: Sequence[Any]) -> Iterator[Markup]:
    for message in messages:
        fields = message if isinstance(message, dict) else {"content": message}
        role = str(fields.get("role", "note"))[:20]
        if thought := fields.get("reasoning_content") or fields.get("reasoning"):
            yield _said("aside", "reasoning", str(thought), fold=True)
        content = fields.get("content") or []
        for kind, text in map(_part, content if isinstance(content, list) else [content]):
            if kind in _THOUGHTS:
                yield _said("aside", "reasoning", text, fold=True)
            elif kind not in _SHOWN_ELSEWHERE:
                is_aside = role not in ("user", "assistant")
                yield _said("aside" if is_aside else role, role, text, fold=is_aside)


def _part(part: Any) -> tuple[str, str]:
    """The type and the text of one part of a message's content. An image is only named."""
    if not isinstance(part, dict) or not part.keys() & {"type", "text"}:
        return "text", part if isinstance(part, str) else _json(part)
    kind = str(part.get("type", "text"))
    texts = (part.get(key) for key in ("text", kind))
    return kind, next((each for each in texts if isinstance(each, str)), f"[{kind}]")


def _spoken(messages: Sequence[Mapping[str, Any]]) -> Iterator[Markup]:
    for message in messages:
        for call in message.get("calls", ()):
            answer = _json(call["error"] or call["result"])
            made = f"{call['tool']} {_json(call['arguments'])} → {answer}"
            yield _said("aside", "user's call", made, fold=True)
        role = "user" if message["role"] == "user" else "assistant"
        yield _said(role, role, message["text"])


def _conversation(header: Mapping[str, Any], entries: Sequence[Any]) -> Iterator[Markup]:
    opening = entries[0].get("messages") or () if entries else ()
    is_prompted = any(isinstance(each, dict) and each.get("role") == "user" for each in opening)
    if not is_prompted and "user" not in header:
        task = header["scenario"]
        yield from _messages([{"role": "system", "content": task["system"]}])
        yield from _messages([{"role": "user", "content": task["prompt"]}])
    for entry in without_repeats(header, entries):
        yield from _messages(entry.get("messages") or ())
        spoken = messages_of(entry)
        yield from _spoken(spoken)
        if entry["kind"] == "cut_off":
            yield _said("aside", "cut off", entry["reason"])
        if spoken or entry["kind"] != "turn":
            continue
        if "grade" in entry and entry["tool"] == "submit":
            answer = entry["arguments"].get("answer", "")
            yield _said("answer", "answer", answer if isinstance(answer, str) else _json(answer))
            continue
        yield _said("call", "call", f"{entry['tool']} {_json(entry['arguments'])}")
        if error := entry["error"]:
            yield _said("refusal", "error", f"{error['code']}: {error['message']}")
        else:
            yield _said("result", "result", _json(entry["result"]), fold=True)
