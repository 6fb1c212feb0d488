"""WH601 to WH605, and WH608: scenarios prove themselves."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest

from worldhost import Grade, Scenario, WorldBug
from worldhost.command import read_config
from worldhost.expect import same_as_solution
from worldhost.lint import Finding, Rule, Subject
from worldhost.recordings import with_defaults
from worldhost_lints.elsewhere import play_elsewhere
from worldhost_lints.grouping import Fault, grouped, without_particulars
from worldhost_lints.loading import cause_and_fix, describe, failure_finding, split_advice
from worldhost_lints.trials import Run, Trial, trials_of

_WHICH_CALL = re.compile(r"^(step \d+ \(\S+\)|a call) ")
_WHERE = re.compile(r" at \S+:\d+$")
_NO_SUCH_NAME = re.compile(
    r"\bno (stored column|tracked table|such (column|table)|tool|argument|store)\b"
    r"|unknown tool|invalid arguments"
)
_WHICH_EXPECTATION = re.compile(r"^cannot judge '.*?': (?=\w)")


def _finding(scenario: Scenario, message: str, fix: str) -> Finding:
    path, line = scenario.origin or (None, None)
    return Finding(f"scenario '{scenario.id}' {message}", fix, path, line)


def _failing_solutions(subject: Subject) -> Iterator[Fault]:
    for trial in trials_of(subject).played:
        scenario, run = trial.scenario, trial.solved
        if run is None:
            continue
        if scenario.solution is None:
            yield Fault(scenario, "has no reference solution", "add one, to prove it can be done")
        elif run.error is not None:
            problems = getattr(run.error, "problems", None)
            for problem in problems or [describe(run.error)]:
                cause, has_fix, fix = problem.rpartition(": fix ")
                cause = cause if has_fix else problem
                yield Fault(
                    scenario,
                    f"has a solution that does not run: {cause}",
                    f"correct {fix}" if has_fix else "correct the solution or the tool",
                    _root_of(cause),
                    has_one_fix=not _is_a_refusal(cause),
                )
        elif run.grade is not None and run.grade.failures:
            lines = [f"wanted {line.wanted}, found {line.found}" for line in run.grade.failures]
            yield Fault(
                scenario,
                f"is failed by its own solution: {'; '.join(lines)}",
                "correct the solution or the expectations; expect.allow permits a side effect",
                (scenario.origin and scenario.origin[0], without_particulars(lines[0])),
            )


def _is_a_refusal(problem: str) -> bool:
    """Whether a tool turned a call down, which that one scenario may have to declare."""
    return _WHICH_CALL.sub("", problem).startswith("raised ") and not _NO_SUCH_NAME.search(problem)


def _root_of(problem: str) -> str:
    """A solution's problem without the step that met it, or the values that it was given."""
    text = _WHERE.sub("", _WHICH_CALL.sub("", problem))
    if _is_a_refusal(problem):
        return without_particulars(text)
    missing = re.match(r"result '.*?' (finds no '.*?') in ", text)
    return missing[1] if missing else text.removeprefix("crashed with ")


def _idle_passes(subject: Subject) -> Iterator[Fault]:
    for trial in trials_of(subject).played:
        scenario, idle = trial.scenario, trial.idle
        if idle is None or idle.ungradeable or idle.passed == scenario.doing_nothing_passes:
            continue
        if idle.passed:
            yield Fault(
                scenario,
                "is passed by doing nothing",
                "expect a change or an answer, or set doing_nothing_passes if that is the point",
            )
        else:
            yield Fault(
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
    faults = []
    for trial in trials.played:
        if trial.start_error is not None:
            stopped[cause_and_fix(trial.start_error)].append(trial.scenario)
        elif _waits_for_its_solution(trial):
            continue  # WH601
        elif reason := _why_ungradeable(trial.solved.grade if trial.solved else None):
            faults.append(_ungradeable(trial.scenario, "be graded", *reason))
        elif reason := _why_ungradeable(trial.idle):
            only_idle = trial.solved is not None and trial.solved.grade is not None
            what = "grade doing nothing" if only_idle else "be graded"
            faults.append(_ungradeable(trial.scenario, what, *reason))
    yield from grouped("WH603", faults)
    for (cause, fix), (first, *others) in stopped.items():
        also = f"and {len(others)} more " if others else ""
        yield _finding(first, f"{also}cannot start: {cause}", fix)


def _ungradeable(scenario: Scenario, what: str, cause: str, fix: str) -> Fault:
    root = _WHICH_EXPECTATION.sub("", cause).replace(f"'{scenario.id}'", "")
    return Fault(scenario, f"cannot {what}: {cause}", fix, root, bool(_NO_SUCH_NAME.search(cause)))


def _waits_for_its_solution(trial: Trial) -> bool:
    """Whether same_as_solution() cannot judge only because the solution is missing or raises."""
    if trial.solved is None or trial.idle is None:
        return False
    is_broken = trial.scenario.solution is None or trial.solved.error is not None
    return is_broken and f"'{same_as_solution()}'" in (trial.idle.ungradeable or "")


def _why_ungradeable(grade: Grade | None) -> tuple[str, str] | None:
    if grade is None or grade.ungradeable is None or grade.untried:
        return None
    return split_advice(
        grade.ungradeable, "correct the expectation, so that it can judge any outcome"
    )


def lines_were_tried(subject: Subject) -> Iterator[Finding]:
    faults = []
    for trial in trials_of(subject).played:
        idle = [line.wanted for line in trial.idle.untried] if trial.idle is not None else []
        untried = dict.fromkeys([*(trial.solved.untried if trial.solved else ()), *idle])
        if untried:
            message = f"has lines that need a judge, and were not tried: {'; '.join(untried)}"
            fix = "try them with `worldhost eval WORLD --agent solution --judge-model NAME`"
            faults.append(Fault(trial.scenario, message, fix, "untried"))
    return grouped("WH608", faults)


def solutions_repeat(subject: Subject) -> Iterator[Finding]:
    faults = []
    steady: list[tuple[Trial, Run]] = []
    for trial in trials_of(subject).played:
        if trial.twins is None:
            continue
        first, second = trial.twins
        if difference := _difference(first.seen, second.seen):
            fix = "take time and chance from ctx.clock and ctx.ids, and keep state in ctx.state"
            faults.append(_differs(trial, "between two runs of its solution", difference, fix))
        else:
            steady.append((trial, first))
    yield from grouped("WH604", faults)
    if not steady or subject.name is None:
        return
    try:
        others = play_elsewhere(subject.name, [trial for trial, _ in steady])
    except WorldBug as error:
        yield Finding(str(error), "let it be imported while another process has it loaded")
        return
    faults = []
    for (trial, first), other in zip(steady, others, strict=True):
        if difference := _difference(first.seen, other):
            fix = "sort what comes from a set, avoid hash() and id(), and draw nothing at import"
            when = "when its solution runs in another process"
            faults.append(_differs(trial, when, difference, fix))
    yield from grouped("WH604", faults)


def _differs(trial: Trial, when: str, difference: str, fix: str) -> Fault:
    # The cause is where the runs part, such as the result of one tool, whatever its call's number.
    where = re.sub(r"call \d+", "", difference.partition(":")[0])
    return Fault(trial.scenario, f"differs {when}, {difference}", fix, where, has_one_fix=True)


def middleware_applies(subject: Subject) -> Iterator[Finding]:
    fix = "correct the name, or remove it"
    with suppress(Exception):  # Other rules report a world that does not seal or start.
        for warning in subject.world.plan().warnings():
            yield Finding(f"the world uses {warning}", fix)
        configured = with_defaults(subject.world, {}, read_config(None, {}))
        if configured.get("middleware") and not configured.get("scenario"):
            with subject.world.instance(**configured) as instance:
                yield from (Finding(f"the config has {text}", fix) for text in instance.warnings)
    for trial in trials_of(subject).played:
        for warning in trial.warnings:
            yield _finding(trial.scenario, f"has {warning}", fix)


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
        lambda subject: grouped("WH601", _failing_solutions(subject)),
        "A scenario that its own solution fails may be impossible, and then every agent's zero "
        "means nothing. The solution is played on a new instance and graded. A step that raises "
        "must declare that error, so that a step which silently does nothing is not taken for a "
        "part of the proof.",
    ),
    Rule(
        "WH602",
        "error",
        "Doing nothing fails a scenario",
        lambda subject: grouped("WH602", _idle_passes(subject)),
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
    Rule(
        "WH605",
        "warning",
        "A fault names a tool that exists",
        middleware_applies,
        "A faults rule whose tools match nothing never strikes, so a task about recovering from "
        "a failure is passed without one. The middleware of the world, of the config and of each "
        "scenario is compared with the world's tools. Other middleware can report here too.",
    ),
    Rule(
        "WH608",
        "warning",
        "Every line of a scenario was tried",
        lines_were_tried,
        "check asks no model, so it cannot try expect.judge. The other rules go by the scenario's "
        "other lines: its solution must pass those, and if doing nothing passes them too, only the "
        "judge stands between an idle agent and a reward. Run eval with a judge, once with "
        "--agent solution and once with --agent nothing.",
    ),
]
