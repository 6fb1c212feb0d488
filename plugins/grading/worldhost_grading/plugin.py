"""How the host reaches this plugin: to grade an episode, and to read a file of scenarios.

Both hooks are `trylast`, so that another plugin may answer for its own scenarios or files.
"""

from __future__ import annotations

from pathlib import Path

from worldhost import Grade, Scenario, World, hookimpl
from worldhost.scenarios import Evidence
from worldhost_grading import files, grader


@hookimpl(trylast=True)
def worldhost_grade(scenario: Scenario, evidence: Evidence) -> Grade:
    return grader.grade(scenario, evidence)


@hookimpl(trylast=True)
def worldhost_read_scenarios(
    path: Path, in_folder: bool, world: World | None
) -> list[Scenario] | None:
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        return files.read_yaml(path, world)
    # A folder of scenarios may hold other code and data, so these are read only when named.
    if suffix == ".json" and not in_folder:
        return files.read_yaml(path, world)
    if suffix == ".py" and not in_folder:
        return files.read_python(path)
    return None
