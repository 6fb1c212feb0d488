"""WH606 and WH607: tasks that pass their own solutions, and still teach the wrong thing."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator

from worldhost import Scenario
from worldhost.expect import same_as_solution
from worldhost.lint import Rule, Subject
from worldhost_lints.grouping import Fault, grouped
from worldhost_lints.support import lack_of_support
from worldhost_lints.trials import Run, trials_of


def _proven(subject: Subject) -> Iterator[tuple[Scenario, Run]]:
    """The scenarios that their solutions prove. The others have errors to be mended first."""
    for trial in trials_of(subject).played:
        run, idle = trial.solved, trial.idle
        if run is None or not run.grade or idle is None:
            continue
        if idle.ungradeable and not idle.untried:
            continue
        if idle.passed == trial.scenario.doing_nothing_passes:
            yield trial.scenario, run


def _as_the_agent_sees_it(scenario: Scenario) -> tuple[str, ...]:
    # The seed is left out, because variants each get their own.
    start = {k: v for k, v in scenario.reset.items() if k != "seed" and v is not None}
    return (
        " ".join(scenario.prompt.split()),
        scenario.system or "",
        # What the user will say is part of the task.
        repr((scenario.user.instructions, scenario.user.script)) if scenario.user else "",
        json.dumps(start, sort_keys=True, default=repr),
    )


def _wanted(scenario: Scenario, run: Run) -> list[str]:
    wanted = sorted(map(str, scenario.expectations))
    if any(isinstance(each, type(same_as_solution())) for each in scenario.expectations):
        steps = scenario.solution
        wanted += [each.arguments for each in run.exchanges] if callable(steps) else [repr(steps)]
    return wanted


def _equal_prompts(subject: Subject) -> Iterator[Fault]:
    alike: dict[tuple[str, ...], list[tuple[Scenario, Run]]] = defaultdict(list)
    for scenario, run in _proven(subject):
        alike[_as_the_agent_sees_it(scenario)].append((scenario, run))
    for (first, first_run), *others in alike.values():
        for scenario, run in others:
            same = f"has the same prompt and start as '{first.id}'"
            if _wanted(scenario, run) != _wanted(first, first_run):
                yield Fault(
                    scenario,
                    f"{same}, but different expectations",
                    "say in each prompt what tells it apart, or keep only one",
                    ("expectations", first.origin),
                    has_one_fix=True,
                )
            elif {_side(first), _side(scenario)} == {"train", "test"}:
                yield Fault(
                    scenario,
                    f"{same}, but one is tagged train and the other test",
                    "keep only one, or split by the columns that the prompt names",
                    ("sides", first.origin),
                    has_one_fix=True,
                )


def _side(scenario: Scenario) -> str | None:
    return next((tag for tag in scenario.tags if tag in ("train", "test")), None)


def _unsupported_answers(subject: Subject) -> Iterator[Fault]:
    for scenario, run in _proven(subject):
        if not run.needs_its_answer:
            continue
        if reason := lack_of_support(scenario, run):
            yield Fault(
                scenario,
                f"answers {run.seen['the answer']:.80}, but {reason}",
                "have the solution look the answer up, and take it from a result, as "
                "expect.result does",
                scenario.origin,
                has_one_fix=True,
            )


RULES = [
    Rule(
        "WH606",
        "warning",
        "Equal prompts want the same thing",
        lambda subject: grouped("WH606", _equal_prompts(subject)),
        "An agent sees only the prompt, the system prompt and the world. If two scenarios agree in "
        "those and want different things, no agent can be right in both except by luck. Usually "
        "a generated prompt leaves out what tells its rows apart. Reset options are compared "
        "without the seed. A task that is repeated in train and in test is reported too. Only "
        "scenarios that their solutions prove are compared.",
    ),
    Rule(
        "WH607",
        "warning",
        "A solution's answer comes from its calls",
        lambda subject: grouped("WH607", _unsupported_answers(subject)),
        "A solution that states the answer without finding it does not prove that an agent could "
        "find it. For a list of steps, each value of the answer must be in a result, or be a count "
        "or a sum of what results hold. A result that repeats an argument does not count, unless "
        "the prompt gave that value. A function is run again with results that cannot be read, and "
        "is reported if it gives the same answer. A yes or no needs only some call. Where the "
        "answer takes other arithmetic, write the solution as a function that does it.",
    ),
]
