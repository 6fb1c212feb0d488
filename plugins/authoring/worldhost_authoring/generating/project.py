"""Makes a project from a blueprint: its package, then its fixture, scenarios and tests."""

from __future__ import annotations

import importlib
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from worldhost import World, printable
from worldhost_authoring.generating.blueprint import Blueprint
from worldhost_authoring.generating.package import package_files
from worldhost_authoring.generating.scenarios import write_scenarios
from worldhost_authoring.generating.source import one_line, tidy
from worldhost_authoring.generating.tests import is_in_use, module_tests, scenario_tests
from worldhost_authoring.generating.trials import Trial, try_out
from worldhost_authoring.scaffold import package_name, render, write_project

# When a starter fixture is frozen, so that one description always gives the same rows.
NOW = "2026-06-01T09:00:00.000Z"


@dataclass(frozen=True)
class Generated:
    """The files of a new project, how many of each thing it has, and what was left out."""

    files: list[str]
    counts: dict[str, int]
    notes: list[str]


def generate(name: str, parent: Path, blueprint: Blueprint) -> Generated:
    """Write the project as `parent/name`, whole or not at all. Raises `WorldBug`."""
    folder, package = parent / name, package_name(name)

    def templates(notes: list[str]) -> dict[str, str]:
        folders = "generated/shared", f"generated/{blueprint.origin}"
        values = {"fixture": blueprint.fixture, "now": NOW, "notes": _notes_section(notes)}
        return render(name, "world", folders, values)

    own = {f"{package}/{path}": text for path, text in package_files(name, blueprint).items()}
    write_project(folder, templates([]) | own)
    try:
        # The imports that go unused may name what this world lacks.
        tidy(folder)
        with _imported(folder, package) as world:
            notes = blueprint.notes + blueprint.build_fixture(world)
            files, scenarios = _scenarios_and_tests(world, package, blueprint, notes)
        notes = [printable(note) for note in dict.fromkeys(notes)]
        for path, text in (files | {"README.md": templates(notes)["README.md"]}).items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
        tidy(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    actions = [each.action for module in blueprint.modules for each in module.operations]
    counts = {
        "tables": len(blueprint.entities),
        "working": len(actions) - actions.count("unwritten"),
        "unwritten": actions.count("unwritten"),
        "scenarios": scenarios,
    }
    written = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    return Generated(sorted(written), counts, notes)


def _notes_section(notes: list[str]) -> str:
    # In a code block, so that outside text stays text.
    lines = "".join(f"    {one_line(note)}\n" for note in notes)
    return lines and f"\n## What was left out or changed\n\n{lines}"


@contextmanager
def _imported(folder: Path, package: str) -> Iterator[World]:
    """The new package's world. It leaves nothing in `sys.modules`, and no bytecode."""
    location, was_off = str(folder.resolve()), sys.dont_write_bytecode
    sys.path.insert(0, location)
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        yield importlib.import_module(package).world
    finally:
        sys.path.remove(location)
        sys.dont_write_bytecode = was_off
        for module in [each for each in sys.modules if each.partition(".")[0] == package]:
            del sys.modules[module]


def _scenarios_and_tests(
    world: World, package: str, blueprint: Blueprint, notes: list[str]
) -> tuple[dict[str, str], int]:
    files = {}
    everything: list[Trial] = []
    for module in blueprint.modules:
        trials = []
        for operation in module.operations:
            if module.entity is None or operation.action == "unwritten":
                continue
            trial = try_out(world, blueprint.fixture, module.entity, operation)
            if trial is None:
                notes.append(f"{operation.name} has no test, for lack of a row or value to use")
                continue
            trials.append(trial)
            if trial.error and not is_in_use(trial):
                notes.append(f"{operation.name} has no test; a trial gave: {trial.error.message}")
        tests = module_tests(module, blueprint.fixture, trials)
        if tests:
            files[f"tests/test_{module.name}.py"] = tests
        everything += trials
    files[f"{package}/scenarios.py"], ids = write_scenarios(world, blueprint.fixture, everything)
    if ids:
        taken = "tests/test_scenarios.py" in files
        files[f"tests/test_{'all_' if taken else ''}scenarios.py"] = scenario_tests(ids)
    return files, len(ids)
