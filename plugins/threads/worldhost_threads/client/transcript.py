"""A thread as text that reads like the conversation."""

from __future__ import annotations

from collections.abc import Iterator

from worldhost.command import printable
from worldhost_threads.entries import json_text
from worldhost_threads.rpc import Json


def transcript(thread: Json) -> str:
    return "\n".join(printable(line.expandtabs(4)) for line in _lines(thread))


def _lines(thread: Json) -> Iterator[str]:
    yield f"thread     {thread['thread_id']}"
    yield f"status     {thread['status']}"
    yield f"ephemeral  {'yes' if thread['ephemeral'] else 'no'}"
    yield f"preview    {' '.join(thread['preview'].split()) or '-'}"
    yield f"model      {thread['model'] or '-'}"
    yield f"updated    {thread['updated'] or '-'}"
    yield ""
    count = len(thread["turns"])
    if thread["ephemeral"]:
        yield "An ephemeral thread keeps no turns to read."
    elif thread["more"]:
        yield f"The newest {plural(count, 'turn')}; there are more (--turns)."
    else:
        yield f"{plural(count, 'turn')}; there are no more." if count else "No turns yet."
    for turn in thread["turns"]:
        yield from ("", *_turn(turn))
    if "runs" in thread:
        yield from ("", *_runs(thread["runs"]))


def _runs(results: list[Json]) -> Iterator[str]:
    if len(results) == 1:
        yield "Its result in an eval run:"
    else:
        yield f"Regraded: the turns show its first grade. In {len(results)} runs, the newest last:"
    for each in results:
        score = "" if each["score"] is None else f", score {each['score']:.2f}"
        yield f"  {each['folder']}, trial {each['trial']}: {each['status']}{score}"
        yield from (f"      {line}" for line in (each["reason"] or "").splitlines())


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _turn(turn: Json) -> Iterator[str]:
    took = None if turn["duration_ms"] is None else f"{turn['duration_ms']} ms"
    yield "  ".join(filter(None, (f"turn {turn['id']}", turn["status"], turn["started"], took)))
    for item in turn["items"]:
        yield from _speech(item["label"], item["text"])
        yield from (f"      {change}" for change in item.get("changes", ()))
        if "raw" in item:
            yield f"      raw: {json_text(item['raw'])}"
    if turn["error"]:
        yield from _speech("error", turn["error"])
    if turn["items_more"]:
        yield f"  [stopped after {plural(len(turn['items']), 'item')}; there may be more]"


def _speech(label: str, text: str) -> Iterator[str]:
    """Later lines are indented, so that no text can pass for another speaker's."""
    first, *rest = text.replace("\r\n", "\n").rstrip("\n").split("\n")
    yield f"  {label}: {first}" if first or rest else f"  {label}"
    yield from (f"{' ' * (len(label) + 4)}{line}".rstrip(" ") for line in rest)
