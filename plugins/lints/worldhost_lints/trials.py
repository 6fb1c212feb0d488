"""Plays a world's scenarios, once for all the rules that judge them."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.progress import track

from worldhost import ArgumentError, Grade, Instance, Scenario, ToolError, World
from worldhost.expect import SolutionError, run_solution
from worldhost.lint import Subject
from worldhost_lints.worlds import can_start


class Exchange(NamedTuple):
    """A call's arguments, and its result or error, as JSON."""

    arguments: str
    result: str


@dataclass
class Run:
    """One run of a solution. `seen` is all that an agent or a grader could tell apart."""

    seen: dict[str, str] = field(default_factory=dict)
    grade: Grade | None = None
    error: BaseException | None = None
    exchanges: list[Exchange] = field(default_factory=list)
    answer: Any = None
    # Whether the same calls would fail without the answer.
    needs_its_answer: bool = False
    # What the lines want that only a judge could decide. `grade` leaves them out.
    untried: tuple[str, ...] = ()


@dataclass
class Trial:
    scenario: Scenario
    start_error: BaseException | None = None
    warnings: list[str] = field(default_factory=list)
    idle: Grade | None = None
    solved: Run | None = None
    # Two runs from the same seed and clock.
    twins: tuple[Run, Run] | None = None
    pinned: dict[str, Any] = field(default_factory=dict)


@dataclass
class Trials:
    played: list[Trial] = field(default_factory=list)
    load_error: BaseException | None = None


@lru_cache(maxsize=1)
def trials_of(subject: Subject) -> Trials:
    try:
        scenarios = subject.world.scenarios()
    except (Exception, SystemExit) as error:
        return Trials(load_error=error)
    if not scenarios or not can_start(subject.world):
        return Trials()
    console = Console(stderr=True)
    shown = track(
        scenarios,
        "Playing scenarios",
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    with _without_logs():
        return Trials([_play(subject.world, scenario) for scenario in shown])


@contextmanager
def _without_logs() -> Iterator[None]:
    """Middleware logs a traceback for every call that crashes. A finding says it once."""
    logger = logging.getLogger("worldhost")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _play(world: World, scenario: Scenario) -> Trial:
    trial = Trial(scenario)
    try:
        with world.instance(scenario=scenario) as instance:
            pinned = trial.pinned = {
                "now": instance.options["now"] or instance.clock.iso(),
                "clock_mode": instance.clock.mode,
            }
            trial.warnings = instance.warnings
            trial.idle = instance.grade()
            if scenario.solution is None and scenario.doing_nothing_passes:
                return trial
            first = trial.solved = _solve(instance, scenario)
            if first.grade and first.answer is not None:
                first.needs_its_answer = not instance.grade().without_untried().passed
        if first.error is not None:
            return trial
        if pinned["clock_mode"] in ("running", "wall"):
            # These clocks differ from run to run by design.
            pinned["clock_mode"] = "tick"
            first = solve_afresh(world, scenario, pinned)
        trial.twins = first, solve_afresh(world, scenario, pinned)
    except (Exception, SystemExit) as error:
        trial.start_error = error
    return trial


def solve_afresh(world: World, scenario: Scenario, options: dict[str, Any]) -> Run:
    with world.instance(scenario=scenario, **options) as instance:
        return _solve(instance, scenario)


def _solve(instance: Instance, scenario: Scenario) -> Run:
    run = Run()

    def call(name: str, arguments: dict[str, Any], actor: str | None = None) -> Any:
        label = f"the result of call {len(run.seen) + 1} ({name})"
        sent = _text(arguments)

        def note(result: Any) -> None:
            run.seen[label] = _text(result)
            run.exchanges.append(Exchange(sent, run.seen[label]))

        try:
            result = instance.invoke(name, arguments, actor=actor)
        except ToolError as error:
            note(error.to_dict())
            raise
        note(result)
        return result

    try:
        answer = run_solution(scenario, call)
        _check_type(scenario, answer)
    except (Exception, SystemExit) as error:
        run.error = error
    else:
        grade = instance.grade(answer)
        run.answer, run.grade = answer, grade.without_untried()
        run.untried = tuple(line.wanted for line in grade.untried)
        run.seen["the answer"] = _text(answer)
        run.seen["the changed rows"] = _text([record.to_dict() for record in instance.diff()])
    run.seen["the grade"] = str(run.error) if run.grade is None else str(run.grade).split("\n")[0]
    return run


def _check_type(scenario: Scenario, answer: Any) -> None:
    try:
        scenario.read_answer(answer)
    except ArgumentError as error:
        cause = error.violations[0]["message"]
        problem = f"submit refuses its answer {answer!r:.80} ({cause}): fix it or the answer_type"
        raise SolutionError(scenario.id, [problem]) from None


def _text(value: Any) -> str:
    return json.dumps(to_jsonable_python(value, fallback=lambda other: type(other).__name__))
