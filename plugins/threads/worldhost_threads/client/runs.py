"""An episode's results in eval runs. A later grade is kept only there, not in the recording."""

from __future__ import annotations

import sys

from worldhost import RecordingError
from worldhost.command import printable
from worldhost.recordings import Recordings
from worldhost_threads.client.gists import cut
from worldhost_threads.rpc import Json

_SHOWN = ("name", "folder", "trial", "status", "score")


def results_in_runs(recordings: Recordings, episode_id: str, max_chars: int) -> list[Json]:
    """The episode's result in each run that the data folder knows, the last to change last."""
    if not _is_a_trial(recordings, episode_id):
        return []
    from worldhost.hooks import gather

    sources = gather("runs", data_dir=recordings.data_dir, folders=[])
    for error in sources.broken.values():
        print(printable(f"warning: some runs may be missing: {error}"), file=sys.stderr)
    found: list[tuple[float, Json]] = []
    for offer in sources.offers:
        updated = offer.value.updated()
        found += [(updated[each["id"]], each) for each in offer.value.rollouts_of(episode_id)]
    return [
        {key: each[key] for key in _SHOWN}
        | {"reason": cut(each["reason"] or "", max_chars) or None}
        for _, each in sorted(found, key=lambda pair: pair[0])
    ]


def _is_a_trial(recordings: Recordings, episode_id: str) -> bool:
    try:
        return "trial" in recordings.open(episode_id).header["metadata"]
    except (RecordingError, OSError):
        # It was read from a server that keeps it somewhere else.
        return False
