"""The hook through which the Runs view gets its runs."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from worldhost.hooks import hookspec


class RunSource(Protocol):
    """Some runs, by id. The methods may block, and give JSON data that the manual describes."""

    def updated(self) -> dict[str, float]:
        """When each run last changed, in seconds since 1970, by its id."""

    def overview(self, name: str, /) -> dict[str, Any]:
        """A run's line in the list."""

    def details(self, name: str, /) -> dict[str, Any]:
        """The overview, with the run's figures, rollouts and failures."""

    def compare(self, before: str, after: str, /) -> dict[str, Any]:
        """What got better or worse between two of these runs."""

    def rollouts_of(self, episode_id: str, /) -> list[dict[str, Any]]:
        """The trials that an episode was recorded for."""


@hookspec("runs", noun="source of runs")
def worldhost_runs(data_dir: Path, folders: Sequence[Path]) -> RunSource | None:
    """The runs that a server of `data_dir` shows. `folders` are more places to look in.

    It is called for each request, off the event loop, and when `worldhost read` shows a trial.
    """
