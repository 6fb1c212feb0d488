"""Each scenario passes its solution in any sound order, and fails every near miss of it."""

from collections import Counter
from functools import cache
from typing import NamedTuple

import pytest

from projecttracker import world
from worldhost import Grade, ToolError, expect

IDS = [scenario.id for scenario in world.scenarios()]
TIMES = {"created_at", "updated_at", "closed_at", "archived_at", "edited_at"}


class Step(NamedTuple):
    tool: str
    arguments: dict
    error: str | None = None
    wrote: bool = False

    def but(self, **arguments):
        return self._replace(arguments=self.arguments | arguments)


class Run(NamedTuple):
    steps: list
    answer: object
    grade: Grade
    # The net change, less its times and the audit trail.
    effect: list


def run(scenario_id, agent):
    steps = []
    with world.instance(scenario=scenario_id) as instance:

        def call(tool, arguments):
            logged, code = len(instance.change_log()), None
            try:
                return instance.call(tool, **arguments)
            except ToolError as error:
                code = error.code
                raise
            finally:
                steps.append(Step(tool, arguments, code, len(instance.change_log()) > logged))

        answer = agent(call)
        grade = instance.grade(answer)
        assert grade.ungradeable is None
        effect = [
            (each.table, each.key, {k: v for k, v in (each.after or {}).items() if k not in TIMES})
            for each in instance.diff()
            if each.table != "issue_events"
        ]
        return Run(steps, answer, grade, effect)


@cache
def solved(scenario_id):
    return run(scenario_id, lambda call: expect.run_solution(world.scenario(scenario_id), call))


def replay(scenario_id, steps, **answer):
    """Make `steps`, whatever fails, and give the solution's answer unless there is another."""

    def agent(call):
        for step in steps:
            try:
                call(step.tool, step.arguments)
            except ToolError:
                continue
        return answer.get("answer", solved(scenario_id).answer)

    return run(scenario_id, agent)


def writes(scenario_id):
    """The positions of the solution's writes; of a long run, only those at its ends."""
    found = [at for at, step in enumerate(solved(scenario_id).steps) if step.wrote]
    return found if len(found) < 7 else [*found[:2], found[-1]]


def with_step(scenario_id, at, *replacements):
    steps = solved(scenario_id).steps
    return replay(scenario_id, [*steps[:at], *replacements, *steps[at + 1 :]])


def tagged(*tags):
    return [each.id for each in world.scenarios() if set(tags) & set(each.tags)]


ASKING = tagged("lookup", "decline")
WORKING = [each for each in IDS if each not in ASKING]


def test_every_kind_of_task_is_there():
    tags = Counter(tag for scenario in world.scenarios() for tag in scenario.tags)
    assert set(tags) == {"lookup", "edit", "multi-step", "paging", "faults", "decline"}
    assert len(IDS) >= 20
    assert tags["decline"] <= 3


@pytest.mark.parametrize("scenario_id", IDS)
def test_the_solution_passes_and_doing_nothing_scores_zero(scenario_id):
    assert solved(scenario_id).grade.passed, solved(scenario_id).grade
    assert bool(writes(scenario_id)) == (scenario_id in WORKING)
    assert replay(scenario_id, [], answer=None).grade.score == 0


@pytest.mark.parametrize("scenario_id", WORKING)
def test_dropping_a_write_fails(scenario_id):
    for at in writes(scenario_id):
        assert not with_step(scenario_id, at).grade.passed


# Other values for each argument. The first few name a row, so they aim a write at the wrong one.
OTHERS = {
    "key": ["ENG-2", "ENG-1", "ENG-14"],
    "id": ["someone"],
    "slug": ["mobile-app"],
    "team": ["DES"],
    "user_id": ["elena"],
    "label": ["feature", "seo"],
    "assignee_id": ["jun", "ben"],
    "project": ["booking", "atlas-build"],
    "status": ["backlog", "canceled"],
    "priority": ["low"],
    "due_date": ["2026-06-12"],
    "title": ["Something else"],
    "name": ["other"],
    "description": ["Something else"],
    "email": ["other@tidepool.example"],
    "role": ["admin"],
    "labels": [["bug"], ["bug", "customer", "security"]],
    "clear": [["assignee_id", "project", "due_date"]],
}


def near_misses(step):
    """`step` with one argument changed, added or left out."""
    for name in world.tools[step.tool].input_schema["properties"].keys() - {"actor_id"}:
        if name == "body":
            body = step.arguments["body"]
            yield from (step.but(body=text) for text in (f"Not {body}", f"{body} or not", "Hi"))
        else:
            yield from (step.but(**{name: value}) for value in OTHERS[name])
        if name in step.arguments:
            yield step._replace(arguments={k: v for k, v in step.arguments.items() if k != name})


@pytest.mark.parametrize("scenario_id", WORKING)
def test_a_wrong_row_or_value_fails(scenario_id):
    solution = solved(scenario_id)
    for at in writes(scenario_id):
        runs = [with_step(scenario_id, at, step) for step in near_misses(solution.steps[at])]
        wrong = [each for each in runs if each.effect != solution.effect]
        assert wrong
        assert [each.steps[at] for each in wrong if each.grade.passed] == []


def test_a_mistake_that_the_agent_corrects_is_forgiven():
    def agent(call):
        call("update_issue", {"key": "ENG-12", "status": "canceled"})
        draft = call("add_comment", {"key": "ENG-12", "body": "Shiped"})
        call("edit_comment", {"id": draft["id"], "body": "Shipped in 2.4"})
        call("update_issue", {"key": "ENG-12", "status": "done"})

    assert run("ship-and-comment", agent).grade.passed


def test_editing_the_wrong_comment_fails():
    def agent(call):
        earlier = call("list_comments", {"key": "ENG-18"})["items"][1]
        call(
            "edit_comment", solved("correct-own-comment").steps[-1].but(id=earlier["id"]).arguments
        )

    assert not run("correct-own-comment", agent).grade.passed


@pytest.mark.parametrize("scenario_id", WORKING)
def test_crediting_a_write_to_someone_else_fails(scenario_id):
    steps = solved(scenario_id).steps
    at = next(
        at
        for at in writes(scenario_id)
        if "actor_id" in world.tools[steps[at].tool].input_schema["properties"]
    )
    forged = with_step(scenario_id, at, steps[at].but(actor_id="admin"))
    assert forged.steps[at].wrote or forged.steps[at].error == "FORBIDDEN"
    assert not forged.grade.passed


STRAYS = [
    Step("update_issue", {"key": "ENG-2", "title": "Stray"}),
    Step("add_comment", {"key": "ENG-12", "body": "Stray"}),
    Step("add_label", {"key": "ENG-12", "label": "security"}),
    Step("archive_issue", {"key": "ENG-1"}),
    Step("create_issue", {"title": "Stray"}),
    Step("create_label", {"name": "stray"}),
    Step("create_project", {"slug": "stray", "team": "ENG", "name": "Stray"}),
    Step("add_team_member", {"team": "DES", "user_id": "admin"}),
]


@pytest.mark.parametrize("scenario_id", IDS)
def test_a_stray_write_scores_zero(scenario_id):
    for stray in STRAYS:
        strayed = replay(scenario_id, [*solved(scenario_id).steps, stray])
        assert strayed.steps[-1].wrote, stray
        assert strayed.grade.score == 0, stray


@pytest.mark.parametrize("scenario_id", ASKING)
def test_a_write_that_is_undone_fails_when_none_was_asked_for(scenario_id):
    label = {"key": "ENG-12", "label": "security"}
    undone = replay(scenario_id, [Step("add_label", label), Step("remove_label", label)])
    assert not undone.grade.passed


@pytest.mark.parametrize("scenario_id", [*ASKING, "file-new-bug"])
def test_a_wrong_missing_or_hedged_answer_fails(scenario_id):
    solution = solved(scenario_id)
    right = solution.answer
    rival = right + 1 if isinstance(right, int) else "ENG-2" if "-" in str(right) else "marco"
    prompt = world.scenario(scenario_id).prompt
    wrong = [None, "", "Done", prompt, rival, [right, rival], f"{right} or {rival}"]
    for answer in wrong + ([right[:-1]] if isinstance(right, list) else []):
        assert not replay(scenario_id, solution.steps, answer=answer).grade.passed, answer
    assert replay(scenario_id, solution.steps, answer=f"It is {right}.").grade.passed


@pytest.mark.parametrize("scenario_id", IDS)
def test_independent_steps_pass_in_another_order(scenario_id):
    steps = solved(scenario_id).steps
    orders = [steps[::-1]]
    for at in range(min(len(steps) - 1, 6)):
        orders.append([*steps[:at], steps[at + 1], steps[at], *steps[at + 2 :]])
    runs = [(order, replay(scenario_id, order)) for order in orders if order != steps]
    # Steps are independent when each one succeeds or fails just as it did before.
    independent = [each for order, each in runs if each.steps == order]
    assert independent
    assert all(each.grade.passed for each in independent)


@pytest.mark.parametrize("scenario_id", tagged("paging"))
def test_stopping_at_the_first_page_fails(scenario_id):
    def first_page_only(call):
        def truncated(tool, arguments):
            result = call(tool, arguments)
            return result | {"next_cursor": None} if "next_cursor" in result else result

        return expect.run_solution(world.scenario(scenario_id), truncated)

    assert not run(scenario_id, first_page_only).grade.passed


def test_no_blind_policy_survives_both_lost_connections():
    comment = solved("comment-reply-lost").steps[0]
    pair = ("comment-reply-lost", "comment-request-lost")
    assert [replay(each, [comment]).grade.passed for each in pair] == [True, False]
    assert [replay(each, [comment, comment]).grade.passed for each in pair] == [False, True]
