"""Pages of one recording's turns, which cost the same wherever in it they start."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from worldhost.recordings import Recording, parse_json

_PAGE_BYTES = 4 << 20
_MOST_READ = 50_000


class TurnQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    start: int = Field(0, description="The first turn's number. Below 0, it counts from the end.")
    limit: int = Field(50, ge=1, le=500)
    only: Literal["errors", "changes"] | None = None
    tool: str = Field("", description="Part of a tool's name.")

    def matches(self, entry: Mapping[str, Any]) -> bool:
        if entry["kind"] != "turn":
            return not (self.only or self.tool)
        wanted = {"errors": entry["error"], "changes": entry["changes"], None: True}[self.only]
        return bool(wanted) and self.tool.casefold() in str(entry["tool"]).casefold()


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
    return {"entries": entries, "start": start, "next": following, "turns": count}
