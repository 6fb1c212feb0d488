"""Pages of episodes, live and stored, read from the two ends of each recording."""

from __future__ import annotations

import contextlib
import heapq
import re
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from worldhost import RecordingError, UnknownEpisode
from worldhost.recordings import Recording, Recordings, episode_ending, episode_summary
from worldhost.transport import LiveEpisode

# A filter that matches little answers with what it has so far, and a cursor to go on from.
_MOST_OPENED = 2_000
_PART_OF_AN_ID = re.compile(r"[0-9a-f-]{8,36}")
_SEARCHED = ("episode_id", "scenario", "fixture", "seed", "model", "label")
Outcome = Literal["passed", "failed", "ungradeable", "error", "stopped", "unfinished", "ungraded"]


class EpisodeQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    state: Literal["live", "stored"] | None = None
    world: str | None = None
    outcome: Outcome | None = None
    search: str = Field("", description="Words in the id, scenario, fixture, seed, model or label.")
    after: str | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=500)
    worlds: bool = Field(False, description="Also name every world that has a recording.")

    def matches(self, summary: Mapping[str, Any]) -> bool:
        text = " ".join(str(summary[key]) for key in _SEARCHED if summary.get(key) is not None)
        outcome = summary.get("outcome")
        return (
            self.world in (None, summary.get("world"))
            and self.outcome in (None, outcome, "error" if outcome == "stopped" else None)
            and all(word in text.casefold() for word in self.search.casefold().split())
        )


def summarize(recording: Recording, *, live: bool) -> dict[str, Any]:
    header = recording.header
    return {
        "episode_id": recording.id,
        **episode_summary(header),
        "created_at": header["created_at"],
        "live": live,
        "ephemeral": recording.path is None,
        "turns": recording.turn_count,
        "size": recording.size,
        **episode_ending(recording),
    }


class RecordedWorlds:
    """The worlds that have recordings. After the first time, it opens only the newer ones."""

    def __init__(self, recordings: Recordings) -> None:
        self._recordings = recordings
        # An id begins with its time. For each period: how many ids it had, and their worlds.
        self._periods: dict[str, tuple[int, set[str]]] = {}

    def names(self) -> list[str]:
        periods = {}
        for period, group in groupby(self._recordings.ids(), key=lambda each: each[:8]):
            ids = list(group)
            count, worlds = self._periods.get(period, (0, set()))
            periods[period] = len(ids), worlds if count == len(ids) else self._worlds_of(ids)
        self._periods = periods
        return sorted({name for _, worlds in periods.values() for name in worlds})

    def _worlds_of(self, ids: Iterable[str]) -> set[str]:
        worlds = set()
        for episode_id in ids:
            with contextlib.suppress(RecordingError, KeyError):
                worlds.add(str(self._recordings.open(episode_id).header["world"]["name"]))
        return worlds


def _stored_ids(recordings: Recordings, query: EpisodeQuery) -> Iterable[str]:
    """An id, or a part of one, is looked for in the files' names, however many there are."""
    if query.state == "live":
        return ()
    for word in filter(_PART_OF_AN_ID.fullmatch, query.search.casefold().split()):
        named = [each for each in recordings.ids() if word in each]
        if named:
            return [each for each in named if not query.after or each < query.after]
    return recordings.ids(after=query.after)


def list_episodes(
    recordings: Recordings, live: Mapping[str, LiveEpisode], query: EpisodeQuery
) -> dict[str, Any]:
    """Newest first. A recording that cannot be read is listed with its `problem`."""
    live_ids = sorted(
        (each for each in live if not query.after or each < query.after), reverse=True
    )
    stored_ids = _stored_ids(recordings, query)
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
