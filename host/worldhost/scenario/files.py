"""Loading scenarios from a file or a folder. Plugins read the formats."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from worldhost.errors import WorldBug
from worldhost.plugins.calling import call_hook
from worldhost.scenario.scenario import Scenario


class ScenarioFileError(WorldBug):
    """A file of scenarios that cannot be read.

    `problem` says what is wrong, `path` in which file, and `line` where, if that is known.
    """

    def __init__(self, problem: str, path: str, line: int | None = None) -> None:
        super().__init__(problem, path, line)
        self.problem, self.path, self.line = problem, path, line

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.problem}"


def load_scenarios(path: str | os.PathLike[str], world: Any = None) -> list[Scenario]:
    """Read the scenarios of a YAML or Python file, or of the YAML files under a folder.

    A folder is read in name order, without its hidden files. Plugins can add other formats.
    `world` is the `World` to query, for a file that makes scenarios from a fixture's rows.
    Raises `ScenarioFileError` for a mistake in a file, a repeated id, or if there is no scenario.
    """
    path = Path(path)
    if not path.exists():
        raise ScenarioFileError("no such file or folder; check the path", str(path))
    scenarios = (
        _read_folder(path, world) if path.is_dir() else _read_file(path, world, in_folder=False)
    )
    if scenarios is None:
        raise ScenarioFileError(
            "scenarios come from a .yaml file, a .py file or a folder, "
            "and no installed plugin reads this file",
            str(path),
        )
    if not scenarios:
        raise ScenarioFileError("it holds no scenario; add one", str(path))
    by_id: dict[str, Scenario] = {}
    for scenario in scenarios:
        first = by_id.setdefault(scenario.id, scenario)
        if first is not scenario:
            place = ":".join(map(str, first.origin or ()))
            problem = f"the id '{scenario.id}' is already used at {place}; rename one"
            raise ScenarioFileError(problem, *(scenario.origin or (str(path), None)))
    return scenarios


def _read_folder(folder: Path, world: Any) -> list[Scenario]:
    scenarios: list[Scenario] = []
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if not is_hidden and not path.is_dir():
            scenarios += _read_file(path, world, in_folder=True) or ()
    return scenarios


def _read_file(path: Path, world: Any, in_folder: bool) -> list[Scenario] | None:
    """The file's scenarios, or None if no plugin reads such a file."""
    found = call_hook("scenario_files", path=path, in_folder=in_folder, world=world)
    if found is None:
        return None
    if not isinstance(found, list) or not all(isinstance(each, Scenario) for each in found):
        problem = f"the plugin that reads it returned {found!r:.80}; return a list of Scenarios"
        raise ScenarioFileError(problem, str(path))
    return found
