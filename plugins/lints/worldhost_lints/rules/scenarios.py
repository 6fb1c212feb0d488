"""WH601 to WH604: scenarios prove themselves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from worldhost import Grade, Scenario, WorldBug
from worldhost.expect import same_as_solution
from worldhost.lint import Finding, Rule, Subject
from worldhost_lints.elsewhere import play_elsewhere
from worldhost_lints.loading import cause_and_fix, describe, failure_finding, split_advice
from worldhost_lints.trials import Run, Trial, trials_of


def _finding(scenario: Scenario, message: str, fix: str) -> Finding:
    path, line = scenario.origin or (None, None)
    return Finding(f"scenario '{scenario.id}' {message}", fix, path, line)


def solutions_pass(subject: Subject) -> Iterator[Finding]:
    for trial in trials_of(subject).played:
        scenario, run = trial.scenario, trial.solved
        if run is None:
            continue
        if scenario.solution is None:
            yield _finding(
                scenario, "has no reference solution", "add one, to prove it can be done"
            )
        elif run.error is not None:
            problems = getattr(run.error, "problems", None)
            for problem in problems or [describe(run.error)]:
                cause, has_fix, fix = problem.rpartition(": fix ")
                yield _finding(
                    scenario,
                    f"has a solution that does not run: {cause if has_fix else problem}",
                    f"correct {fix}" if has_fix else "correct the solution or the tool",
                )
        elif run.grade is not None and run.grade.failures:
            lines = (f"wanted {line.wanted}, found {line.found}" for line in run.grade.failures)
            yield _finding(
                scenario,
                f"is failed by its own solution: {'; '.join(lines)}",
                "correct the solution or the expectations; expect.allow permits a side effect",
            )


def doing_nothing_fails(subject: Subject) -> Iterator[Finding]:
    for trial in trials_of(subject).played:
        scenario, idle = trial.scenario, trial.idle
        if idle is None or idle.ungradeable or idle.passed == scenario.doing_nothing_passes:
            continue
        if idle.passed:
            yield _finding(
                scenario,
                "is passed by doing nothing",
                "expect a change or an answer, or set doing_nothing_passes if that is the point",
            )
        else:
            yield _finding(
                scenario,
                f"sets doing_nothing_passes, but doing nothing fails: it wants "
                f"{idle.failures[0].wanted}",
                "remove doing_nothing_passes, or that expectation",
            )


def scenarios_can_be_graded(subject: Subject) -> Iterator[Finding]:
    trials = trials_of(subject)
    if trials.load_error is not None:
        yield failure_finding("the scenarios do not load", trials.load_error)
    # One broken fixture stops many scenarios, and is one thing to mend.
    stopped: dict[tuple[str, str], list[Scenario]] = defaultdict(list)
    for trial in trials.played:
        if trial.start_error is not None:
            stopped[cause_and_fix(trial.start_error)].append(trial.scenario)
        elif _waits_for_its_solution(trial):
            continue  # WH601
        elif reason := _why_ungradeable(trial.solved.grade if trial.solved else None):
            yield _finding(trial.scenario, f"cannot be graded: {reason[0]}", reason[1])
        elif reason := _why_ungradeable(trial.idle):
            only_idle = trial.solved is not None and trial.solved.grade is not None
            what = "grade doing nothing" if only_idle else "be graded"
            yield _finding(trial.scenario, f"cannot {what}: {reason[0]}", reason[1])
    for (cause, fix), (first, *others) in stopped.items():
        also = f"and {len(others)} more " if others else ""
        yield _finding(first, f"{also}cannot start: {cause}", fix)


def _waits_for_its_solution(trial: Trial) -> bool:
    """Whether same_as_solution() cannot judge only because the solution is missing or raises."""
    if trial.solved is None or trial.idle is None:
        return False
    is_broken = trial.scenario.solution is None or trial.solved.error is not None
    return is_broken and f"'{same_as_solution()}'" in (trial.idle.ungradeable or "")


def _why_ungradeable(grade: Grade | None) -> tuple[str, str] | None:
    if grade is None or grade.ungradeable is None:
        return None
    return split_advice(
        grade.ungradeable, "correct the expectation, so that it can judge any outcome"
    )


def solutions_repeat(subject: Subject) -> Iterator[Finding]:
    steady: list[tuple[Trial, Run]] = []
    for trial in trials_of(subject).played:
        if trial.twins is None:
            continue
        first, second = trial.twins
        if difference := _difference(first.seen, second.seen):
            yield _finding(
                trial.scenario,
                f"differs between two runs of its solution, {difference}",
                "take time and chance from ctx.clock and ctx.ids, and keep state in ctx.state",
            )
        else:
            steady.append((trial, first))
    if not steady or subject.name is None:
        return
    try:
        others = play_elsewhere(subject.name, [trial for trial, _ in steady])
    except WorldBug as error:
        yield Finding(str(error), "let it be imported while another process has it loaded")
        return
    for (trial, first), other in zip(steady, others, strict=True):
        if difference := _difference(first.seen, other):
            yield _finding(
                trial.scenario,
                f"differs when its solution runs in another process, {difference}",
                "sort what comes from a set, avoid hash() and id(), and draw nothing at import",
            )


def _difference(first: dict[str, str], second: dict[str, str]) -> str | None:
    for what in second | first:
        one, other = first.get(what, "nothing"), second.get(what, "nothing")
        if one != other:
            parting = next(at for at, (a, b) in enumerate(zip_longest(one, other)) if a != b)
            start = max(parting - 30, 0)
            return f"in {what}: {_excerpt(one, start)} and then {_excerpt(other, start)}"
    return None


def _excerpt(text: str, start: int) -> str:
    end = start + 70
    return f"{'...' if start else ''}{text[start:end]}{'...' if len(text) > end else ''}"


RULES = [
    Rule(
        "WH601",
        "error",
        "A scenario's reference solution passes",
        solutions_pass,
        "A scenario that its own solution fails may be impossible, and then every agent's zero "
        "means nothing. The solution is played on a new instance and graded. A step that raises "
        "must declare that error, so that a step which silently does nothing is not taken for a "
        "part of the proof.",
    ),
    Rule(
        "WH602",
        "error",
        "Doing nothing fails a scenario",
        doing_nothing_fails,
        "If an agent that makes no call and gives no answer passes, a model in training learns "
        "to do just that. Usually the fixture already holds what is expected. Where leaving "
        "things alone is the point, set doing_nothing_passes; doing nothing must then pass.",
    ),
    Rule(
        "WH603",
        "error",
        "A scenario can be graded",
        scenarios_can_be_graded,
        "A scenario with no expectations, or with one that raises or names a table or column that "
        "does not exist, is ungradeable: its episodes give no score at all. Both the solution and "
        "an idle episode are graded, since a custom check often assumes the row that it looks "
        "for. Scenarios that do not load, or whose instance does not start, are reported here too.",
    ),
    Rule(
        "WH604",
        "error",
        "A scenario's solution gives the same results twice",
        solutions_repeat,
        "If the same calls give other results on a second run, scores cannot be compared and "
        "recordings do not replay. The solution is played twice in this process and once in a "
        "new one, with one seed and one starting time, and its results, answer, changed rows and "
        "grade are compared. A running or wall clock is replaced by a ticking one for these runs. "
        "The usual causes are the wall clock, unseeded randomness, state kept in a module, and "
        "the order of a set. A small set can fall in the same order by chance.",
    ),
]
