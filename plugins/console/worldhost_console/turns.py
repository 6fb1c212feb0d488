"""Pages of one recording's turns, which cost the same wherever in it they start."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from worldhost import RecordingError
from worldhost.recordings import Recording, firings_of, parse_json
from worldhost.users import messages_of, without_repeats

_PAGE_BYTES = 4 << 20
_MOST_READ = 50_000
_AWAITED = "awaiting_reply_to"


class TurnQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    start: int = Field(0, description="The first turn's number. Below 0, it counts from the end.")
    limit: int = Field(50, ge=1, le=500)
    only: Literal["errors", "changes"] | None = None
    tool: str = Field("", description="Part of a tool's name.")

    def matches(self, entry: Mapping[str, Any]) -> bool:
        is_turn = entry["kind"] == "turn"
        if self.tool and not (is_turn and self.tool.casefold() in str(entry["tool"]).casefold()):
            return False
        if self.only is None:
            return True
        before, after = firings_of(dict(entry))
        key = "error" if self.only == "errors" else "changes"
        return any(each[key] for each in [*before, *after]) or (is_turn and bool(entry[key]))


def _as_conversation(
    recording: Recording, start: int, entries: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Entries with what was `said` in each, and without the chat messages that repeat it."""
    earlier: list[dict[str, Any]] = []
    # An agent records the user's reply again with its next turn, which may begin the page.
    with suppress(RecordingError):
        earlier = list(recording.turns(max(0, start - 1), start))
    count = recording.turn_count
    # Once a message has its reply, its turn has both.
    entries = [each for each in entries if _AWAITED not in each or each["n"] == count]
    shown = list(without_repeats(recording.header, earlier + entries))[len(earlier) :]
    for entry in shown:
        if _AWAITED in entry:
            entry["said"] = [{"role": "agent", "text": entry[_AWAITED]}]
        elif said := messages_of(entry):
            entry["said"] = said
    return shown


def page_of_turns(recording: Recording, query: TurnQuery) -> dict[str, Any]:
    """Turns with the notes made before each, and after the last turn the closing notes."""
    count, from_end = recording.turn_count, query.start < 0
    start = max(0, count + query.start) if from_end else min(query.start, count)
    entries: list[dict[str, Any]] = []
    turns, size, following = 0, 0, None
    for line in recording.lines(start):
        try:
            entry = parse_json(line)
        except ValueError:
            entry = {"n": entries[-1]["n"] if entries else start, "kind": "damaged"}
        if query.matches(entry):
            entries.append(entry)
            turns += entry["kind"] == "turn"
            size += len(line)
        # Whoever asks for the end must get it, however large the turns before it are.
        is_full = turns == query.limit or (size > _PAGE_BYTES and not from_end)
        passed = entry["n"] + 1
        if entry["kind"] == "turn" and passed < count and (is_full or passed - start >= _MOST_READ):
            following = passed
            break
    if "user" in recording.header:
        entries = _as_conversation(recording, start, entries)
    return {"entries": entries, "start": start, "next": following, "turns": count}
