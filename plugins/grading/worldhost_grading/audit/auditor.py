"""Auditing the scenarios of one world, and recording what is found."""

from __future__ import annotations

import json
import random
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from worldhost import OptionError, Scenario, ToolError, WorldBug, WorldhostError, did_you_mean
from worldhost.recordings import Launcher, jsonable
from worldhost.scenarios import Result, Step, describe_failure
from worldhost_grading.audit.blame import blame_for_failing
from worldhost_grading.audit.findings import Audited, Finding
from worldhost_grading.audit.playing import Play
from worldhost_grading.audit.repertoire import Repertoire
from worldhost_grading.audit.terms import unwrapped
from worldhost_grading.audit.trials import Misjudged, Trials
from worldhost_grading.audit.variation import KINDS, SHOULD_FAIL, Variation
from worldhost_grading.rows import Allowance
from worldhost_grading.values import leaves

_STARTS_KEPT = 8
_NEEDS_A_JUDGE = "only a judge can decide it"


class Auditor:
    """Audits scenarios of the launcher's world. The result for each depends only on `seed`."""

    def __init__(self, launcher: Launcher, seed: int) -> None:
        self._launcher, self._world, self._seed = launcher, launcher.world, seed
        self._repertoires = lru_cache(_STARTS_KEPT)(self._first_repertoire)

    def audit(self, scenario: Scenario) -> Audited:
        """A scenario that cannot be audited gets an `error`, so that the others still are."""
        audited = Audited(scenario.id)
        try:
            _check_accepted(scenario)
            playable = _playable(scenario, audited)
            if playable is not None:
                self._audit(playable, audited, is_whole=playable is scenario)
        except (Exception, SystemExit) as error:
            is_worded = isinstance(error, WorldhostError)
            audited.error = str(error) if is_worded else describe_failure(error)
        return audited

    def _repertoire(self, scenario: Scenario) -> Repertoire:
        start, actor = _start(scenario), scenario.reset.get("actor")
        by_actor = self._repertoires(start)
        if actor not in by_actor:
            by_actor[actor] = self._explore(start, actor, next(iter(by_actor.values()), None))
        return by_actor[actor]

    def _first_repertoire(self, start: str) -> dict[str | None, Repertoire]:
        """That of the usual actor, so that none depends on which scenario was audited first."""
        alike = [each for each in self._world.scenarios() if _start(each) == start]
        usual = Counter(each.reset.get("actor") for each in alike).most_common(1)
        try:
            return {actor: self._explore(start, actor, None) for actor, _ in usual}
        except OptionError:
            return {}  # The scenarios that name this actor report it.

    def _explore(self, start: str, actor: str | None, known: Repertoire | None) -> Repertoire:
        solutions = [each.solution for each in self._world.scenarios()]
        steps = [step for each in solutions if isinstance(each, tuple) for step in each]
        with self._world.instance(**json.loads(start), actor=actor) as instance:
            return Repertoire(instance, self._seed, list(filter(_is_literal, steps)), known)

    def _audit(self, scenario: Scenario, audited: Audited, is_whole: bool) -> None:
        with self._world.instance(scenario=scenario) as instance:
            options = {name: instance.options[name] for name in ("seed", "clock_mode")}
            options["now"] = instance.options["now"] or instance.clock.iso()
        if options["clock_mode"] in ("running", "wall"):
            # These differ from run to run, so no finding could be repeated.
            options["clock_mode"] = "tick"
        with self._world.instance(scenario=scenario, **options) as instance:
            solved = Play(instance)
            solved.solve(scenario)
            grade = instance.grade(solved.answer)
            audited.not_tried += [{"what": e.wanted, "why": _NEEDS_A_JUDGE} for e in grade.untried]
            grade = grade.without_untried()
            if grade.ungradeable is not None:
                raise WorldBug(f"its solution is ungradeable: {grade.ungradeable}")
            if grade.passed:
                found = self._try(scenario, options, solved, audited, is_whole)
            else:
                itself = Variation("solution", "none; this is the reference solution")
                found = [Misjudged(itself, grade, blame_for_failing(itself, grade), [])]
            used = set()
            for each in found:
                finding = _finding(scenario, each)
                accepting = _accepting(scenario, each.variation)
                used.update(accepting)
                if accepting:
                    finding.reason = scenario.accepted_findings[accepting[0]]
                else:
                    finding.episode = self._record(scenario, options, solved, each.variation)
                audited.findings.append(finding)
            audited.unneeded = [name for name in scenario.accepted_findings if name not in used]

    def _try(
        self,
        scenario: Scenario,
        options: dict[str, Any],
        solved: Play,
        audited: Audited,
        is_whole: bool,
    ) -> list[Misjudged]:
        repertoire = self._repertoire(scenario)
        trials = Trials(scenario, options, solved, repertoire)
        trials.try_calls(random.Random(f"{self._seed}\0{scenario.id}\0calls"))
        # An expectation that was left out may be the one that reads the answer.
        if is_whole or not solved.instance.grade().without_untried().passed:
            trials.try_answers(random.Random(f"{self._seed}\0{scenario.id}\0answers"))
        audited.attempts = +trials.attempts
        called = {made.move.tool for made in solved.made}
        audited.unused_tools = [tool for tool in repertoire.unused if tool not in called]
        if solved.answer is not None:
            with solved.instance.sibling() as idle:
                audited.guess = {
                    "answer": solved.answer,
                    "reward": idle.grade(solved.answer).without_untried().score,
                    "solution_writes": bool(solved.changes()),
                }
        return list(trials.misjudged.values())

    def _record(
        self, scenario: Scenario, options: Mapping[str, Any], solved: Play, variation: Variation
    ) -> str:
        """Play the variation once more, as a recorded episode, and return its id."""
        reset = {"scenario": scenario, **options, **variation.reset}
        if scenario.user and scenario.user.script:
            reset["user"] = "script"
        should = "fail" if variation.kind in SHOULD_FAIL else "pass"
        note = f"An audit made this episode, which should {should}: {variation.description}"
        metadata = {"label": f"audit: {variation.name}", "note": note}
        with self._launcher.start(reset, metadata) as episode:

            def call(tool: str, arguments: dict[str, Any], actor: str | None) -> Any:
                outcome = episode.call(tool, arguments, actor=actor)
                if outcome.error is not None:
                    raise outcome.raised or ToolError(**outcome.error)
                return outcome.value

            play = Play(episode.instance, call)
            play.vary(scenario, solved, variation)
            if not episode.done:
                episode.call("submit", {"answer": play.answer})
            if not episode.done:
                episode.note(grade=episode.grade(play.answer).to_dict())
            return episode.id


def _start(scenario: Scenario) -> str:
    """Scenarios with the same start share what is learnt about the world's tools."""
    start = {k: v for k, v in scenario.reset.items() if k not in ("seed", "middleware", "actor")}
    return json.dumps(jsonable(start | {"seed": 0, "clock_mode": "tick"}), sort_keys=True)


def _is_literal(step: Step) -> bool:
    return not any(isinstance(leaf, Result) for _, leaf in leaves(step.arguments))


def _check_accepted(scenario: Scenario) -> None:
    for name in scenario.accepted_findings:
        kind = name.partition(":")[0]
        if kind not in KINDS:
            hint = did_you_mean(kind, KINDS) or f" The kinds are {', '.join(KINDS)}."
            raise WorldBug(f"accepted_findings names '{kind}', which is no kind of finding.{hint}")


def _accepting(scenario: Scenario, variation: Variation) -> list[str]:
    """The scenario's entries that cover a finding: its name, its tool's or its kind's."""
    names = (variation.name, variation.name.rpartition(".")[0], variation.kind)
    return [name for name in names if name in scenario.accepted_findings]


def _playable(scenario: Scenario, audited: Audited) -> Scenario | None:
    """The scenario without the expectations that cannot be tried, or None if nothing can be."""
    if scenario.solution is None and not scenario.doing_nothing_passes:
        audited.not_tried.append({"what": "the scenario", "why": "it has no reference solution"})
        return None
    kept = []
    for each in scenario.expectations:
        why = getattr(unwrapped(each), "not_audited", None)
        if why:
            audited.not_tried.append({"what": str(each), "why": str(why)})
        else:
            kept.append(each)
    if len(kept) == len(scenario.expectations):
        return scenario
    if all(isinstance(each, Allowance) for each in kept):
        return None
    return replace(scenario, expectations=kept)


def _finding(scenario: Scenario, misjudged: Misjudged) -> Finding:
    variation, grade, blame, differences = misjudged
    verdict = "passed" if grade.passed else "failed"
    return Finding(
        scenario=scenario.id,
        name=variation.name,
        kind=variation.kind,
        should_pass=variation.kind not in SHOULD_FAIL,
        variation=variation.description,
        verdict=verdict if grade.ungradeable is None else "ungradeable",
        score=grade.score,
        rows=[str(each) for each in differences],
        expectation=blame.expectation,
        fix=blame.fix,
        origin=scenario.origin and f"{scenario.origin[0]}:{scenario.origin[1]}",
    )
