"""Gathering the evidence about an instance, and asking the grader plugins for its grade."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn
from weakref import WeakKeyDictionary

from worldhost.errors import ArgumentError, WorldBug
from worldhost.ids import IssuedIds
from worldhost.instance.experiments import Experiments
from worldhost.instance.options import as_list
from worldhost.plugins.calling import call_hook
from worldhost.plugins.discovery import find_plugins
from worldhost.scenario.evidence import Attributing, Evidence
from worldhost.scenario.grade import Grade
from worldhost.scenario.judging import Question, Verdict
from worldhost.scenario.scenario import Scenario
from worldhost.scenario.solution import SolutionError, describe_failure, run_solution
from worldhost.scenario.thoughts import without_thoughts
from worldhost.store.records import net_change

if TYPE_CHECKING:
    from worldhost.instance.instance import Instance


class _Solved(NamedTuple):
    start: tuple[object, ...]
    evidence: Evidence


# The last played solution of each scenario. One is enough, because a trainer runs the rollouts
# that share a start one after another.
_solved: WeakKeyDictionary[Scenario, _Solved] = WeakKeyDictionary()


def grade_instance(
    instance: Instance, scenario: Scenario, answer: Any, ask_judge: Callable[[Question], Verdict]
) -> Grade:
    """Grade the instance as it stands. A grader's failure makes it ungradeable."""
    evidence = _gather(instance, scenario, answer)
    evidence.ask_judge = ask_judge
    if scenario.solution is not None:
        evidence.solve = partial(_solution, instance, scenario)
    try:
        # A broken grader might have been meant for this scenario, so no other may answer for it.
        for plugin in find_plugins("graders"):
            plugin.import_module()
        grade = call_hook("graders", scenario=scenario, evidence=evidence)
    except (Exception, SystemExit) as error:
        return Grade.impossible(f"a grader plugin failed: {describe_failure(error)}")
    if grade is None:
        return Grade.impossible("no installed plugin grades this scenario; reinstall worldhost")
    if not isinstance(grade, Grade):
        return Grade.impossible(f"a grader plugin returned {grade!r:.80}; return a Grade or None")
    return grade


def _read_answer(scenario: Scenario, answer: Any) -> tuple[Any, str | None]:
    """The answer as graders see it, and why it was refused if it is not of the `answer_type`."""
    if scenario._typed is not None and answer is not None:
        try:
            answer = scenario._typed.validate({"answer": scenario._typed.read(answer)})
        except ArgumentError as error:
            return None, "{path}: {message}".format_map(error.violations[0])
    return without_thoughts(answer), None


def _attribution(instance: Instance) -> Attributing | None:
    """`Evidence.attribution`. A world in which time plays no part does not import it."""
    schedule = instance._engine.schedule
    if schedule is None or not (schedule.log or schedule.timers):
        return None
    from worldhost.instance.attribution import Attribution

    return Attribution(instance)


def _gather(instance: Instance, scenario: Scenario, answer: Any) -> Evidence:
    plan, log = instance.world.plan(), instance.change_log()
    hidden = {name: route.tool for name, route in plan.hidden_routes().items()}
    answer, refusal = _read_answer(scenario, answer)
    messages = instance.messages()
    replies = [each.text for each in messages if each.role == "user" and not each.is_fixed]
    return Evidence(
        diff=net_change(log),
        log=log,
        calls=instance.call_log(),
        answer=answer,
        answer_type=scenario._typed,
        answer_refusal=refusal,
        period=(instance._origin.start, instance.clock.ms()),
        tables={node.path: node.world._schema.tracked for node in plan.nodes},
        tools=hidden | {name: route.tool for name, route in plan.routes.items()},
        told=(scenario.system or "", scenario.prompt, *replies),
        messages=messages,
        has_user=scenario.user is not None,
        open_db=instance.inspect,
        attribution=_attribution(instance),
        event_names=[event.name or event.tool for event in scenario.events],
        issued=IssuedIds(store.ids for store in instance._engine.stores),
        numbered={
            (node.path, *column) for node in plan.nodes for column in node.world._schema.numbered
        },
    )


def _start_of(instance: Instance, any_seed: bool) -> tuple[object, ...] | None:
    """A key for all that the solution's change depends on, or None if it must not be cached."""
    if instance.clock.mode == "wall":
        return None
    unused: dict[str, None] = {"scenario": None}
    if any_seed:
        unused["seed"] = None
    try:
        options = json.dumps(instance.options | unused)
    except (TypeError, ValueError):
        return None
    fixture = instance._origin.fixture
    files = fixture and [node.file_sha256 for node in fixture.nodes]
    return instance.world.plan(), instance._engine.activity.limits, files, options


def _no_database() -> NoReturn:
    raise WorldBug("the reference solution's database is not kept; read its diff")


def _play(instance: Instance, scenario: Scenario) -> Evidence:
    with instance:
        answer = run_solution(scenario, instance.invoke)
        if instance._engine.activity.host_error:
            raise instance._engine.activity.host_error
        evidence = replace(_gather(instance, scenario, answer), open_db=_no_database)
        # `_solved` is keyed weakly by the scenario, so this evidence must not refer to it.
        stand_in = Scenario(scenario.id, "Only its events are used.", events=scenario.events)
        options = replace(instance._origin.options, scenario=stand_in if scenario.events else None)
        limits = instance._engine.activity.limits
        start = partial(instance.world._create, options, instance._origin.start, limits)
        return replace(evidence, experiment=Experiments(start, evidence, _attribution))


def _solution(instance: Instance, scenario: Scenario, *, any_seed: bool = False) -> Evidence:
    """The evidence from playing the reference solution from the same start as `instance`."""
    start, known = _start_of(instance, any_seed), _solved.get(scenario)
    if known is not None and known.start == start:
        return known.evidence
    try:
        evidence = _play(instance.sibling(), scenario)
    except SolutionError:
        # A harness may add faults or budgets that the solution was not written for.
        # Try again with the scenario's own middleware alone.
        origin, own = instance._origin, as_list(scenario.reset.get("middleware"))
        if own == origin.options.middleware:
            raise
        options, limits = replace(origin.options, middleware=own), instance._engine.activity.limits
        evidence = _play(instance.world._create(options, origin.start, limits), scenario)
    if start is not None:
        _solved[scenario] = _Solved(start, evidence)
    return evidence
