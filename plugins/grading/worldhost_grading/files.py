"""Reading scenarios from YAML and Python files."""

from __future__ import annotations

import codecs
import hashlib
import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path

from worldhost import Scenario, World, WorldBug
from worldhost.scenarios import ScenarioFileError, failing_line


def read_yaml(path: Path, world: World | None) -> list[Scenario]:
    """The scenarios of a YAML or JSON file. Raises `ScenarioFileError`."""
    # PyYAML is slow to import, and most processes never read a scenario.
    from worldhost_grading.yaml_format import read_scenarios
    from worldhost_grading.yaml_text import YamlError, likely_cause

    try:
        text = _text_of(path)
        return read_scenarios(text, str(path), world)
    except YamlError as error:
        problem, cause = str(error), likely_cause(text, error.line, parsed=True)
        if cause is not None and cause[1] not in problem:
            problem += f" (see line {cause[0]}; {cause[1]})"
        raise ScenarioFileError(problem, str(path), error.line) from None
    except (OSError, UnicodeDecodeError) as error:
        raise ScenarioFileError(f"cannot read it as UTF-8 text: {error}", str(path)) from None
    except RecursionError:
        raise ScenarioFileError("an alias holds itself, or it nests too deep", str(path)) from None


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return path.read_text(encoding="utf-16" if is_utf16 else "utf-8-sig")


def read_python(path: Path) -> list[Scenario]:
    """Run a Python file and collect its scenarios. Raises `ScenarioFileError`.

    They are its `scenarios`, a list or a function, or else each `Scenario` at its top level.
    """
    name = f"_scenarios_{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(
        name, path, loader=importlib.machinery.SourceFileLoader(name, str(path))
    )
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
