"""Writes a few scenarios from the trials. Only those that their solution passes are kept."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from worldhost import Scenario, World, WorldBug, expect
from worldhost.scenarios import run_solution
from worldhost_authoring.generating.names import Names, snake, with_article, words
from worldhost_authoring.generating.source import call, literal, long_text, one_line
from worldhost_authoring.generating.trials import Trial, plainness

_OF_EACH_KIND = 2
_HEADING = '''\
"""Tasks for an agent. Any change that no expectation accounts for fails the task."""

from worldhost import Scenario, expect

from .world import world

'''


class _Made:
    """A call to a function of `worldhost.expect`: its value, and its source."""

    def __init__(self, function: str, *arguments: Any, **keywords: Any) -> None:
        self.value = getattr(expect, function)(*arguments, **keywords)
        named = {name: literal(value) for name, value in keywords.items()}
        self.source = call(f"expect.{function}", *map(literal, arguments), **named)


@dataclass(frozen=True)
class _Draft:
    verb: str
    prompt: str
    expectation: _Made
    step: _Made
    answer: _Made | None = None
    answer_type: type | None = None


def write_scenarios(world: World, fixture: str, trials: Sequence[Trial]) -> tuple[str, list[str]]:
    """The text of `scenarios.py`, and the ids in it."""
    sources, ids, names = [], [], Names()
    for action in ("get", "create", "update", "delete"):
        tables: set[str] = set()
        for trial in trials:
            if trial.operation.action != action or trial.error or trial.entity.table in tables:
                continue
            draft = next(_drafts(trial), None)
            if draft and len(tables) < _OF_EACH_KIND and _holds(world, fixture, draft):
                tables.add(trial.entity.table)
                name = names.take(snake(f"{draft.verb} {trial.entity.noun}"), "task")
                ids.append(name.replace("_", "-"))
                sources.append(_source(ids[-1], fixture, draft))
    return _HEADING + "\n\n".join(sources) + "\n", ids


def _said(values: dict[str, Any]) -> str:
    parts = [
        f"the {words(column)} {json.dumps(value, ensure_ascii=False)}"
        for column, value in values.items()
    ]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _drafts(trial: Trial) -> Iterator[_Draft]:
    operation, table, noun = trial.operation, trial.entity.table, trial.entity.noun
    step = _Made("step", operation.name, trial.arguments)
    that_row = f"the {noun} with {_said(trial.key)}"
    if operation.action == "get":
        for column in sorted(operation.shown, key=plainness):
            value, steps = trial.shown(column), operation.shown[column]
            if column not in trial.key and plainness(column) < 2 and _is_an_answer(value, steps):
                yield _Draft(
                    "look up",
                    f"What is the {words(column)} of {that_row}?",
                    _Made("answer", value),
                    _Made("step", operation.name, trial.arguments, name="found"),
                    _Made("result", ".".join(["found", *steps])),
                    type(value),
                )
    elif operation.action == "create" and trial.given:
        row = trial.key | trial.given
        prompt = f"Add {with_article(noun)} with {_said(row)}."
        yield _Draft("add", prompt, _Made("inserted", table, where=row), step)
    elif operation.action == "update" and trial.given and not operation.replaces:
        wanted = _Made("updated", table, where=trial.key, to=trial.given)
        yield _Draft("change", f"Change {that_row} to have {_said(trial.given)}.", wanted, step)
    elif operation.action == "delete":
        wanted = _Made("deleted", table, where=trial.key)
        yield _Draft("delete", f"Delete {that_row}.", wanted, step)


def _is_an_answer(value: Any, steps: Sequence[str]) -> bool:
    is_short = isinstance(value, str) and 0 < len(value) <= 80 and value == one_line(value)
    is_reachable = all(re.fullmatch(r"[A-Za-z_]\w*", step) for step in steps)
    return is_reachable and (is_short or type(value) is int)


def _holds(world: World, fixture: str, draft: _Draft) -> bool:
    """Whether idleness fails and the solution passes. A cascade, for one, can stop that."""
    try:
        scenario = Scenario(
            "trial",
            draft.prompt,
            reset={"fixture": fixture},
            expectations=[draft.expectation.value],
            solution=[draft.step.value],
            answer=draft.answer and draft.answer.value,
            answer_type=draft.answer_type,
        )
        with world.instance(scenario=scenario) as instance:
            if instance.grade().passed:
                return False
            return instance.grade(run_solution(scenario, instance.invoke)).passed
    except (WorldBug, expect.SolutionError):
        return False


def _source(name: str, fixture: str, draft: _Draft) -> str:
    scenario = call(
        "Scenario",
        id=literal(name),
        prompt=long_text(draft.prompt),
        reset=literal({"fixture": fixture}),
        expectations=f"[{draft.expectation.source}]",
        solution=f"[{draft.step.source}]",
        answer=draft.answer.source if draft.answer else None,
        answer_type=draft.answer_type.__name__ if draft.answer_type else None,
    )
    return f"world.add_scenario({scenario[:-1]},))"
