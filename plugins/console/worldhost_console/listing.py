"""Pages of episodes, live and stored, read from the two ends of each recording."""

from __future__ import annotations

import heapq
from collections.abc import Mapping
from itertools import groupby
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from worldhost import RecordingError, UnknownEpisode
from worldhost.recordings import Recording, Recordings, episode_summary
from worldhost.transport import LiveEpisode

# A filter that matches little answers with what it has so far, and a cursor to go on from.
_MOST_OPENED = 2_000
_MOST_TURNS_AFTER_SUBMIT = 100
_SEARCHED = ("episode_id", "scenario", "fixture", "seed", "model", "label")


class EpisodeQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    state: Literal["live", "stored"] | None = None
    world: str | None = None
    outcome: Literal["passed", "failed", "ungradeable", "ungraded"] | None = None
    search: str = Field("", description="Words in the id, scenario, fixture, seed, model or label.")
    after: str | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=500)

    def matches(self, summary: Mapping[str, Any]) -> bool:
        text = " ".join(str(summary[key]) for key in _SEARCHED if summary.get(key) is not None)
        return (
            self.world in (None, summary.get("world"))
            and self.outcome in (None, summary.get("outcome"))
            and all(word in text.casefold() for word in self.search.casefold().split())
        )


def _last_grade(recording: Recording) -> dict[str, Any] | None:
    """A grade is on the submitting turn or in a closing note. Refused turns may follow it."""
    count = recording.turn_count
    for number in range(count, max(-1, count - _MOST_TURNS_AFTER_SUBMIT), -1):
        for entry in reversed(list(recording.entries(number, number + 1))):
            if isinstance(grade := entry.get("grade"), dict):
                return grade
            if entry["kind"] == "turn" and (entry["error"] or {}).get("code") != "episode_over":
                return None
    return None


def _outcome(grade: Mapping[str, Any] | None) -> str:
    if grade is None:
        return "ungraded"
    if grade.get("ungradeable") is not None:
        return "ungradeable"
    return "passed" if grade.get("passed") else "failed"


def summarize(recording: Recording, *, live: bool) -> dict[str, Any]:
    header, grade = recording.header, _last_grade(recording)
    return {
        "episode_id": recording.id,
        **episode_summary(header),
        "created_at": header["created_at"],
        "live": live,
        "ephemeral": recording.path is None,
        "turns": recording.turn_count,
        "size": recording.size,
        "outcome": _outcome(grade),
        "grade": grade,
    }


def list_episodes(
    recordings: Recordings, live: Mapping[str, LiveEpisode], query: EpisodeQuery
) -> dict[str, Any]:
    """Newest first. A recording that cannot be read is listed with its `problem`."""
    live_ids = sorted(
        (each for each in live if not query.after or each < query.after), reverse=True
    )
    stored_ids = () if query.state == "live" else recordings.ids(after=query.after)
    found: list[dict[str, Any]] = []
    opened, previous = 0, None
    for episode_id, _ in groupby(heapq.merge(live_ids, stored_ids, reverse=True)):
        episode = live.get(episode_id)
        if episode is not None and query.state == "stored":
            continue
        if len(found) == query.limit or opened == _MOST_OPENED:
            return {"episodes": found, "next": previous}
        opened, previous = opened + 1, episode_id
        try:
            recording = episode.recording() if episode else recordings.open(episode_id)
            summary = summarize(recording, live=episode is not None)
        except UnknownEpisode:
            continue  # Deleted since the folder was listed.
        except RecordingError as error:
            summary = {"episode_id": episode_id, "problem": str(error)}
        if query.matches(summary):
            found.append(summary)
    return {"episodes": found, "next": None}
