"""One rollout in the report: its expectations, its changed rows and its conversation."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from worldhost.recordings import Recording
from worldhost.users import messages_of, without_repeats
from worldhost_evals.markup import Markup, table, tag
from worldhost_evals.visible_text import direction_of

_LONGEST_TEXT = 4000
_FOLDED_PAST = 240
_GUARD = tag("span.label", "guard", title="It earns no credit, and can only fail the episode.")
_THOUGHTS = ("thinking", "reasoning")
# Calls and their results are shown from the turns.
_SHOWN_ELSEWHERE = ("tool_use", "tool_result")

_json = json.JSONEncoder(ensure_ascii=False).encode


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


def _mark(line: Mapping[str, Any]) -> Markup:
    if line.get("untried"):
        return tag("b.quiet", "not tried")
    return tag("b.passed", "met") if line["passed"] else tag("b.failed", "unmet")


def _expectations(lines: Sequence[Mapping[str, Any]]) -> Markup:
    return table(
        ["", "Wanted", "Found"],
        (
            [
                _mark(line),
                [_clip(line["wanted"]), _GUARD if line.get("guard") else None],
                _clip(line["found"]),
            ]
            for line in sorted(lines, key=lambda line: line["passed"])
        ),
    )


def _changes(net: Mapping[str, Any]) -> Iterator[Markup]:
    if not net["rows"]:
        yield tag("p.quiet", "No row changed.")
        return
    rows = table(["Change", "Table", "Key", "Columns"], map(_change, net["rows"]))
    yield tag("div.changes", rows)
    if more := net["count"] - len(net["rows"]):
        yield tag("p.quiet", f"And {more:,} more rows.")


def _change(row: Mapping[str, Any]) -> list[Any]:
    before, after, key = row["before"] or {}, row["after"] or {}, row["key"]
    columns = [
        tag(
            "span.column",
            f"{name} ",
            tag("del", _clip(_json(before[name]), 500)) if name in before else None,
            " → " if name in before and name in after else None,
            tag("ins", _clip(_json(after[name]), 500)) if name in after else None,
        )
        for name in before | after
        if name not in key or row["op"] == "update"
    ]
    store = "" if row["world"] == "main" else f"{row['world']}."
    shown_key = _clip(", ".join(map(str, key.values())), 200)
    return [row["op"], store + row["table"], tag("code", shown_key), columns]


def _said(kind: str, label: str, text: str, *, fold: bool = False) -> Markup:
    is_prose = kind in ("user", "assistant", "answer")
    body = tag("pre", _clip(text), dir=direction_of(_clip(text)) if is_prose else "ltr")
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
