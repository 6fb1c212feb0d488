"""Which episodes an evaluation recorded, read from the stored formats of its folder."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from worldhost import RecordingError


@dataclass
class RunEpisodes:
    """A run's data folder, and the status of each rollout by the id of its episode."""

    data_dir: Path
    statuses: dict[str, str]


def read_run_episodes(folder: Path) -> RunEpisodes:
    """The latest attempt at each rollout, in an order that does not depend on the workers.

    Raises `RecordingError` if the folder is no run's, is damaged, or is of a newer format.
    """
    manifest_file, results_file = folder / "run.json", folder / "results.jsonl"
    if not manifest_file.is_file():
        raise RecordingError(f"{folder} holds no run.json; name the --out folder of an eval")
    place = str(manifest_file)
    try:
        manifest = _parse(manifest_file.read_bytes(), "worldhost.eval-run/1", place)
        data_dir = Path(manifest["data_dir"])
        positions = {each["id"]: index for index, each in enumerate(manifest["scenarios"])}
        # What follows the last newline is still being written, or was cut short by a kill.
        lines = results_file.read_bytes().split(b"\n")[:-1] if results_file.exists() else []
        latest = {}
        for number, line in enumerate(lines, 1):
            place = f"{results_file}:{number}"
            result = _parse(line, "worldhost.eval-result/1", place)
            rollout = positions[result["scenario"]], int(result["trial"])
            latest[rollout] = result["episode"], result["status"]
    except (ValueError, LookupError, TypeError):
        raise RecordingError(f"{place} is damaged; restore it from a copy") from None
    ordered = (latest[rollout] for rollout in sorted(latest))
    # A rollout that could not start has no episode.
    return RunEpisodes(data_dir, {episode: status for episode, status in ordered if episode})


def _parse(text: bytes, expected: str, place: str) -> Any:
    fields = json.loads(text)
    if fields["format"] != expected:
        raise RecordingError(
            f"{place} has the format {fields['format']!r:.60}, and this worldhost reads "
            f"{expected}; upgrade worldhost"
        )
    return fields
