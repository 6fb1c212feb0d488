"""Writes a generated world's tests from the trials."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from worldhost_authoring.generating.blueprint import Module, Operation, Steps
from worldhost_authoring.generating.source import call, docstring, literal
from worldhost_authoring.generating.trials import Trial, follow, plainness

_HEADING = """
import pytest
from worldhost import Instance, ToolError, World
from worldhost.scenarios import run_solution
from worldhost_http import Request, send

"""
_SCENARIOS = """
@pytest.mark.parametrize("name", {ids})
def test_idleness_fails_and_the_solution_passes(world: World, name: str) -> None:
    scenario = world.scenario(name)
    with world.instance(scenario=scenario) as instance:
        assert not instance.grade().passed
        assert instance.grade(run_solution(scenario, instance.invoke)).passed
"""


def scenario_tests(ids: list[str]) -> str:
    return docstring("Tests of the scenarios.") + _HEADING + _SCENARIOS.format(ids=literal(ids))


def module_tests(module: Module, fixture: str, trials: Sequence[Trial]) -> str | None:
    """The tests of one module of tools, or None if no call could be made."""
    tests = [_test(trial) for trial in trials if trial.error is None or is_in_use(trial)]
    tests += [_over_http(each) for each in trials if each.operation.action == "get"]
    tests += [_unwritten(each) for each in module.operations if each.action == "unwritten"][:1]
    if not any(tests):
        return None
    summary = f"Tests of `tools/{module.name}.py`. Each has its own copy of the fixture."
    marker = f"pytestmark = pytest.mark.worldhost(fixture={literal(fixture)})\n\n"
    return docstring(summary) + _HEADING + marker + "\n".join(filter(None, tests))


def is_in_use(trial: Trial) -> bool:
    """Whether a delete was rightly refused, since other rows refer to each row that was tried."""
    code = trial.error and trial.error.code
    return trial.operation.action == "delete" and code == "CONFLICT"


def _function(name: str, lines: Iterable[str]) -> str:
    body = "".join(f"    {line}\n" for line in lines)
    return f"def test_{name}(instance: Instance) -> None:\n{body}"


def _at(name: str, steps: Steps) -> str:
    return name + "".join(f"[{literal(step)}]" for step in steps)


def _call(trial: Trial) -> str:
    named = (f"{name}={literal(value)}" for name, value in trial.arguments.items())
    return call("instance.call", literal(trial.operation.name), *named)


def _refused(trial: Trial, code: str) -> list[str]:
    return [
        "with pytest.raises(ToolError) as raised:",
        f"    {_call(trial)}",
        f"assert raised.value.code == {literal(code)}",
    ]


def _test(trial: Trial) -> str:
    operation = trial.operation
    if trial.error is not None:
        return _function(f"{operation.name}_refuses_a_row_in_use", _refused(trial, "CONFLICT"))
    if operation.action == "list":
        count = len(follow(trial.result, operation.rows_at))
        check = f"assert len({_at('result', operation.rows_at)}) == {count}"
        return _function(operation.name, [f"result = {_call(trial)}", "", check])
    wanted = trial.key | trial.given
    if operation.action == "get":
        others = [each for each in sorted(operation.shown, key=plainness) if each not in wanted]
        short = [each for each in others if len(literal(trial.shown(each))) < 60]
        wanted |= {each: trial.shown(each) for each in short[:1]}
    checks = [
        f"assert {_at('result', operation.shown[column])} "
        f"{'is' if isinstance(value, bool) else '=='} {literal(value)}"
        for column, value in wanted.items()
        if value is not None and trial.shown(column) == value
    ]
    lines = [f"result = {_call(trial)}" if checks else _call(trial), "", *checks]
    changes = sorted(set(trial.changes))
    found = "{(change.table, change.op) for change in instance.diff()}"
    listed = ", ".join(map(literal, changes))
    lines.append(f"assert {found} == {{{listed}}}" if changes else "assert instance.diff() == []")
    if operation.action == "delete":
        lines += _refused(trial, "NOT_FOUND")
    return _function(operation.name, lines)


def _over_http(trial: Trial) -> str:
    operation = trial.operation
    if operation.request is None or trial.error or len(trial.arguments) > len(trial.key):
        return ""
    method, path = operation.request
    path = path.format_map({name: quote(str(v), safe="") for name, v in trial.arguments.items()})
    request = call("Request", literal(method), literal(path))
    lines = [f"response = send(instance, {request})", "", f"assert response.data == {_call(trial)}"]
    return _function(f"{operation.name}_answers_over_http", lines)


def _unwritten(operation: Operation) -> str:
    method, path = operation.request or ("", "")
    request = call("Request", literal(method), literal(re.sub(r"\{\w+\}", "1", path)))
    lines = [f"assert send(instance, {request}).status == 501"]
    return _function(f"{operation.name}_is_still_unwritten", lines)
