"""Reading scenarios from files."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import sys
from pathlib import Path

from worldhost import Scenario, WorldBug
from worldhost.scenarios import failing_line

_YAML_SUFFIXES = (".yaml", ".yml")


class ScenarioFileError(WorldBug):
    """A file of scenarios that cannot be read, at `path` and `line`."""

    def __init__(self, problem: str, path: str, line: int | None = None) -> None:
        super().__init__(problem, path, line)
        self.problem, self.path, self.line = problem, path, line

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.problem}"


def load_scenarios(path: str | os.PathLike[str]) -> list[Scenario]:
    """The scenarios of a YAML file, of those under a folder in name order, or of a Python file."""
    path = Path(path)
    if path.is_dir():
        files = sorted(
            file
            for file in path.rglob("*")
            if file.suffix in _YAML_SUFFIXES
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        )
        scenarios = [scenario for file in files for scenario in _from_yaml(file)]
    elif not path.exists():
        raise ScenarioFileError("no such file or folder; check the path", str(path))
    elif path.suffix == ".py":
        scenarios = _from_python(path)
    elif path.suffix in (*_YAML_SUFFIXES, ".json"):
        scenarios = _from_yaml(path)
    else:
        raise ScenarioFileError(
            "scenarios come from a .yaml file, a .py file or a folder", str(path)
        )
    if not scenarios:
        raise ScenarioFileError("it holds no scenario; add one", str(path))
    first: dict[str, Scenario] = {}
    for scenario in scenarios:
        if (other := first.setdefault(scenario.id, scenario)) is not scenario:
            at = ":".join(map(str, other.origin or ()))
            problem = f"the id '{scenario.id}' is already used at {at}; rename one"
            raise ScenarioFileError(problem, *(scenario.origin or (str(path), None)))
    return scenarios


def _from_yaml(path: Path) -> list[Scenario]:
    # PyYAML is slow to import, and most processes never read a scenario.
    from worldhost_grading.yaml_format import read_scenarios
    from worldhost_grading.yaml_text import Mistake

    try:
        return read_scenarios(path.read_text(encoding="utf-8-sig"), str(path))
    except Mistake as error:
        raise ScenarioFileError(str(error), str(path), error.line) from None
    except (OSError, UnicodeDecodeError) as error:
        raise ScenarioFileError(f"cannot read it as UTF-8 text: {error}", str(path)) from None
    except RecursionError:
        raise ScenarioFileError("an alias holds itself, or it nests too deep", str(path)) from None


def _from_python(path: Path) -> list[Scenario]:
    """The file's `scenarios`, a list or a function; else each `Scenario` at its top level."""
    name = f"_scenarios_{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    # Dataclasses and pickle look a module up by name.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
        given = vars(module).get("scenarios")
        if given is None:
            given = dict.fromkeys(v for v in vars(module).values() if isinstance(v, Scenario))
        scenarios = list(given() if callable(given) else given)
    except Exception as error:
        problem = str(error) if isinstance(error, WorldBug) else f"{type(error).__name__}: {error}"
        raise ScenarioFileError(problem, *(failing_line(error) or (str(path), None))) from error
    for each in scenarios:
        if not isinstance(each, Scenario):
            raise ScenarioFileError(f"scenarios holds {each!r:.80}, not a Scenario", str(path))
    return scenarios
