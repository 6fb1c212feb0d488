"""Trying the variations of one solution, and deciding which of them were graded wrongly."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from worldhost import ArgumentError, Grade, OptionError, Scenario
from worldhost.scenarios import SolutionError
from worldhost_grading.audit import blame
from worldhost_grading.audit.comparison import Comparison, Difference
from worldhost_grading.audit.playing import Play
from worldhost_grading.audit.repertoire import Repertoire
from worldhost_grading.audit.replies import Replies, asks_for_an_answer
from worldhost_grading.audit.right_work import right_work
from worldhost_grading.audit.terms import Terms
from worldhost_grading.audit.variation import SHOULD_FAIL, Variation
from worldhost_grading.audit.wrong_work import Candidates, WrongWork
from worldhost_grading.calls import Called
from worldhost_grading.outcome import Change, Place
from worldhost_grading.rows import Allowance
from worldhost_grading.times import records_a_write


class Misjudged(NamedTuple):
    variation: Variation
    grade: Grade
    blame: blame.Blame
    differences: list[Difference]


class Trials:
    """The trials of one scenario, whose solution has been played as `solved` and has passed."""

    def __init__(
        self, scenario: Scenario, options: Mapping[str, Any], solved: Play, repertoire: Repertoire
    ) -> None:
        self._scenario, self._options, self._solved = scenario, options, solved
        self._repertoire, self._terms = repertoire, Terms(scenario.expectations)
        self._trails = self._find_trails()
        self._untried = {line.wanted for line in solved.instance.grade(solved.answer).untried}
        self.attempts = Counter[str]()
        # For each name, the variation with the fewest rows that differ.
        self.misjudged: dict[str, Misjudged] = {}

    def try_calls(self, generator: random.Random) -> None:
        given = self._solved, self._repertoire, self._terms, generator
        for candidates in (*WrongWork(*given), *right_work(self._scenario, *given)):
            self._try_enough(candidates)

    def try_answers(self, generator: random.Random) -> None:
        scenario, solved = self._scenario, self._solved
        is_checked = not solved.instance.grade().without_untried().passed
        # In a conversation, the user may have been told already.
        is_due = scenario.user is None and asks_for_an_answer(scenario)
        if solved.answer is None or not (is_checked or is_due):
            return
        replies = Replies(scenario, solved.answer, self._repertoire.samples, self._terms, generator)
        variations = [*replies.wrong(), *replies.right()]
        # If nothing reads the answer, one finding says so.
        for variation in variations if is_checked else variations[:1]:
            assert variation.reply is not None
            try:
                scenario.read_answer(variation.reply[0])
            except ArgumentError:
                continue  # `submit` would refuse it.
            grade = solved.instance.grade(variation.reply[0]).without_untried()
            self.attempts[variation.kind] += 1
            should_fail = variation.kind in SHOULD_FAIL
            if grade.ungradeable is not None or not (should_fail or grade.passed):
                self._note(variation, grade, blame.blame_for_failing(variation, grade), [])
            elif should_fail and grade.passed:
                self._note(variation, grade, blame.blame_for_answer(self._terms, is_checked), [])

    def _try_enough(self, candidates: Candidates) -> None:
        accepted = 0
        for variation in candidates.variations:
            accepted += self._try(variation)
            if accepted == candidates.wanted:
                return

    def _try(self, variation: Variation) -> bool:
        """Play and judge a variation. False if the world refused it, or it was other work."""
        solved, world = self._solved, self._solved.instance.world
        only_adds = variation.moves and variation.moves[: len(solved.made)] == solved.moves
        try:
            if only_adds:
                varied = solved.continued_on(solved.instance.fork())
            else:
                options = {**self._options, **variation.reset}
                varied = Play(world.instance(scenario=self._scenario, **options))
        except OptionError:
            return False
        with varied.instance:
            try:
                varied.vary(self._scenario, solved, variation)
            except SolutionError:
                return False
            judge = self._judge_wrong if variation.kind in SHOULD_FAIL else self._judge_right
            is_judged = judge(variation, varied)
        self.attempts[variation.kind] += is_judged
        return is_judged

    def _judge_wrong(self, variation: Variation, varied: Play) -> bool:
        if not all(made.is_write for made in varied.made if made.move.is_varied):
            return False
        grade = varied.instance.grade(varied.answer)
        if any(line.wanted not in self._untried for line in grade.untried) and not grade.failures:
            return False  # Only a judge could tell.
        grade = grade.without_untried()
        if grade.ungradeable is None and not grade.passed:
            return True
        differences = Comparison(self._solved, varied, self._terms).differences()
        if grade.ungradeable is not None:
            self._note(variation, grade, blame.blame_for_failing(variation, grade), differences)
        elif not all(self._is_trail(each, variation) for each in differences):
            self._note(
                variation, grade, blame.blame_for_rows(self._terms, differences), differences
            )
        return True

    def _judge_right(self, variation: Variation, varied: Play) -> bool:
        added = [made for made in varied.made if made.move.is_varied]
        is_refusal = variation.kind == "refused_call"
        if any(m.records or m.is_barrier or (m.error is not None) != is_refusal for m in added):
            return False
        comparison = Comparison(self._solved, varied, self._terms)
        if not comparison.has_same_errors():
            return False
        grade = varied.instance.grade(varied.answer).without_untried()
        if grade.passed:
            return True
        if comparison.differences(with_worlds=True) or self._only_missed_a_deadline(grade):
            return False
        if variation.moves is None and not comparison.has_same_results():
            return False
        self._note(variation, grade, blame.blame_for_failing(variation, grade), [])
        return True

    def _only_missed_a_deadline(self, grade: Grade) -> bool:
        """Whether it failed only because the task says when a call must come."""
        timed = {str(each) for each in self._terms.of_kind(Called) if each.before or each.after}
        return bool(grade.failures) and all(line.wanted in timed for line in grade.failures)

    def _find_trails(self) -> set[tuple[str, Place]]:
        """Each tool, with each allowed table in which it logs work that it does elsewhere."""
        allowed = {each.rows.place for each in self._terms.of_kind(Allowance)}
        trails = set()
        for made in (*self._solved.made, *self._repertoire.writes):
            changes = list(map(Change, made.records))
            # A comment is no log entry, even if it sets `updated_at` on its issue.
            if any(
                each.place not in allowed and not all(map(records_a_write, each.columns))
                for each in changes
            ):
                logs = {each.place for each in changes if each.op == "insert"} & allowed
                trails |= {(made.move.tool, place) for place in logs}
        return trails

    def _is_trail(self, difference: Difference, variation: Variation) -> bool:
        """Whether a row is only one entry more or less in an allowed log, such as a history."""
        change = difference.change
        # With another argument the subject is no tool's name, since such a row may be the work.
        is_logged = (variation.subject, change.place) in self._trails
        is_one_sided = difference.solution is None or difference.variation is None
        return is_logged and is_one_sided and change.op == "insert"

    def _note(
        self, variation: Variation, grade: Grade, cause: blame.Blame, differences: list[Difference]
    ) -> None:
        known = self.misjudged.get(variation.name)
        if known is None or len(differences) < len(known.differences):
            self.misjudged[variation.name] = Misjudged(variation, grade, cause, differences)
