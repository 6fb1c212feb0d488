"""The runs on this machine, for the console. Nothing here writes to a run."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from worldhost import WorldBug, hookimpl
from worldhost.recordings import Recordings
from worldhost_evals import wording
from worldhost_evals.failures import group_failures
from worldhost_evals.folder import LINKS, MANIFEST, RESULTS, Run, baseline_folder, read_run, run_id
from worldhost_evals.summary import compare, summarize, worst_first

_LEVELS_SEARCHED = 2
_LISTED = ("world", "agent", "trials", "passed", "scored", "pending", "errors", "ungradeable")
_IN_A_CELL = ("trial", "status", "score", "reason", "episode")


class RunStore:
    """Finds the runs in the data folder, those that it links to, and those under `folders`."""

    def __init__(self, data_dir: Path, folders: Sequence[Path]) -> None:
        self._recordings = Recordings(data_dir)
        places = [(data_dir / "evals", 1), (data_dir / LINKS, 1)]
        places += [(folder, _LEVELS_SEARCHED) for folder in folders]
        found = (run.resolve() for place, levels in places for run in _runs_under(place, levels))
        self._folders = {run_id(folder): folder for folder in found}

    def updated(self) -> dict[str, float]:
        return {name: _updated(folder) for name, folder in self._folders.items()}

    def overview(self, name: str) -> dict[str, Any]:
        try:
            return self._overview(summarize(self._read(name)))
        except (WorldBug, OSError, LookupError, TypeError) as error:
            return self._named(self._folders[name]) | {"problem": str(error)}

    def details(self, name: str) -> dict[str, Any]:
        run = self._read(name)
        summary, baseline = summarize(run), baseline_folder(run.folder, run.manifest)
        episodes = [each.episode for each in run.results.values() if each.episode]
        files = map(self._recordings.file_of, episodes)
        is_elsewhere = episodes and not any(map(os.path.exists, files))
        return self._overview(summary) | {
            "figures": wording.figures(summary),
            "caveats": list(wording.caveats(summary)),
            "scenarios": [_row(row) for row in worst_first(summary["scenarios"])],
            "failures": group_failures(run, self._recordings),
            "compared_with": baseline and run_id(baseline),
            "recorded_elsewhere": summary["data_dir"] if is_elsewhere else None,
        }

    def compare(self, before: str, after: str) -> dict[str, Any]:
        comparison = compare(self._read(before), self._read(after))
        return {
            "verdict": list(wording.verdict(comparison)),
            "changes": [
                pair | {"change": wording.change(pair)} for pair in wording.changed(comparison)
            ],
        }

    def rollouts_of(self, episode_id: str) -> list[dict[str, Any]]:
        found = []
        for name, folder in self._folders.items():
            with contextlib.suppress(WorldBug, OSError):
                # Searching the bytes is far quicker than parsing every run.
                if episode_id.encode() in (folder / RESULTS).read_bytes():
                    run = self._read(name)
                    found += [
                        self._named(folder) | _cell(vars(each)) | {"replaced": each in run.replaced}
                        for each in (*run.results.values(), *run.replaced)
                        if each.episode == episode_id
                    ]
        return found

    def _read(self, name: str) -> Run:
        return read_run(self._folders[name])

    def _named(self, folder: Path) -> dict[str, Any]:
        return {"id": run_id(folder), "name": folder.name, "folder": str(folder)}

    def _overview(self, summary: dict[str, Any]) -> dict[str, Any]:
        figures = {key: summary[key] for key in (*_LISTED, "pass_rate", "mean_score")}
        return self._named(Path(summary["out"])) | figures


def _runs_under(folder: Path, levels: int) -> Iterator[Path]:
    with contextlib.suppress(OSError):
        if (folder / MANIFEST).is_file() and (folder / RESULTS).is_file():
            yield folder
        if levels > 0:
            with os.scandir(folder) as entries:
                inner = [each.path for each in entries if os.path.isdir(each)]
            for path in inner:
                yield from _runs_under(Path(path), levels - 1)


def _updated(folder: Path) -> float:
    try:
        return (folder / RESULTS).stat().st_mtime
    except OSError:
        return 0


def _cell(result: dict[str, Any]) -> dict[str, Any]:
    stopped = result["stopped"] and wording.STOPS.get(result["stopped"], result["stopped"])
    return {key: result[key] for key in _IN_A_CELL} | {"stopped": stopped}


def _row(row: dict[str, Any]) -> dict[str, Any]:
    figures = {key: row[key] for key in ("id", "pass_rate", "mean_score")}
    return figures | {"results": [_cell(each) for each in row["results"]]}


@hookimpl
def worldhost_runs(data_dir: Path, folders: Sequence[Path]) -> RunStore:
    return RunStore(data_dir, folders)
