"""Eval runs, from the plugins that offer them. Every request reads the disk, in any worker."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from worldhost import OptionError, WorldBug
from worldhost.hooks import call_hook
from worldhost_console.hooks import RunSource


class RunsQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    start: int = Field(0, ge=0, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=500)
    episode: str | None = Field(None, min_length=1, description="List this episode's trials.")


class RunQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    before: str | None = Field(None, description="The id of a run to compare this one with.")


class Runs:
    def __init__(self, data_dir: Path, folders: Sequence[Path]) -> None:
        self._sources: list[RunSource] = call_hook("runs", data_dir=data_dir, folders=folders)
        self._found: dict[str, tuple[float, RunSource]] = {
            name: (updated, source)
            for source in self._sources
            for name, updated in source.updated().items()
        }

    def page(self, query: RunsQuery) -> dict[str, Any]:
        if query.episode is not None:
            found = [each for source in self._sources for each in source.rollouts_of(query.episode)]
            return {"runs": found, "next": None}
        newest_first = sorted(self._found.items(), key=lambda each: -each[1][0])
        end = query.start + query.limit
        runs = [
            source.overview(name) | {"updated_at": round(updated * 1000)}
            for name, (updated, source) in newest_first[query.start : end]
        ]
        return {"runs": runs, "next": end if end < len(newest_first) else None}

    def one(self, name: str, query: RunQuery) -> dict[str, Any]:
        source = self._source_of(name)
        try:
            run = source.details(name)
            if query.before is None:
                return run
            if self._source_of(query.before) is not source:
                raise OptionError("these runs were made by different plugins; choose another")
            comparison = source.compare(query.before, name)
            return run | {"before": source.details(query.before), "comparison": comparison}
        except WorldBug as error:
            raise OptionError(str(error)) from None

    def _source_of(self, name: str) -> RunSource:
        if name not in self._found:
            raise OptionError(
                f"there is no run {name!r:.80}. If its folder has moved, add that to "
                "transports.console.run_folders"
            )
        return self._found[name][1]
