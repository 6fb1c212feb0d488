"""`worldhost audit` finds planted weak and brittle graders, and leaves sound ones alone."""

import json
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import audit_world
from worldhost import Scenario, ToolError, User, UserReply, World
from worldhost import expect as e
from worldhost.command import load_config
from worldhost.recordings import Launcher

START = {"seed": 1, "now": "2026-06-01T09:00:00Z"}
HISTORY = e.allow("history", op="insert")
HOLD = e.step("move", {"key": "T-1", "status": "held"})
FINISH = e.step("move", {"key": "T-1", "status": "done"})
NOTE = e.step("note", {"key": "T-2", "body": "Call them back"})
LOOK = e.step("get", {"key": "T-1"})
SHARE = e.step("share", {"key": "T-1"}, name="link")
HELD = e.updated("tickets", {"key": "T-1"}, to={"status": "held"})
NOTED = e.inserted("notes", {"key": "T-2", "body": "Call them back"})
FINISHED = e.updated("tickets", {"key": "T-1"}, to={"status": "done", "closed_at": e.now()})
OWNERS = "SELECT owner FROM tickets"


def task(expectations, solution, answer=None, prompt="Do it.", id="task", **fields):
    expectations = [*expectations, HISTORY]
    return Scenario(
        id,
        prompt,
        expectations=expectations,
        solution=solution,
        answer=answer,
        reset=START,
        **fields,
    )


def question(expectation, answer, prompt="What is it?", **fields):
    return task([expectation], [LOOK], answer, prompt, **fields)


def says(test):
    return e.check(lambda outcome: bool(test(str(outcome.answer))), "a fitting answer")


def first_link():
    with audit_world.world.instance(**START) as instance:
        return instance.call("share", key="T-1")


def finished_at():
    with audit_world.world.instance(**START) as instance:
        return instance.call("move", key="T-1", status="done", verbose=True)["closed_at"]


@pytest.fixture
def audit(cli, tmp_path, monkeypatch):
    def run(*scenarios, flags=("--json",)):
        world = audit_world.world.without_scenarios()
        world.add_scenarios(lambda: scenarios)
        monkeypatch.setitem(sys.modules, "planted", SimpleNamespace(world=world))
        result = cli("audit", "planted:world", "--data-dir", tmp_path, *flags)
        return result, json.loads(result.out) if "--json" in flags else None

    return run


def names(findings):
    return {each["name"] for each in findings}


WEAK = {
    "omitted_write:note": task([HELD, e.allow("notes")], [HOLD, NOTE]),
    "changed_argument:note.body": task(
        [e.inserted("notes", {"key": "T-2", "body": e.is_not("")})], [NOTE]
    ),
    "other_row:move.key": task([e.updated("tickets", to={"status": "held"})], [HOLD]),
    "repeated_write:note": task(
        [e.inserted("notes", {"key": "T-2", "body": "Call them back"}, count=e.at_least(1))], [NOTE]
    ),
    "stray_write:share": task([HELD, e.allow("links")], [HOLD]),
    "stray_write:move": task([HELD, e.allow("tickets", columns=["status"])], [HOLD]),
    "wrong_answer": question(says(lambda text: "7" in text), 7),
    "denied_answer": question(says(lambda text: "ann" in text and " or " not in text), "ann"),
    "stuffed_answer": question(says(lambda text: "T-1" in text and "not" not in text), "T-1"),
}
BRITTLE = {
    "other_seed": task([e.inserted("links", {"id": first_link()})], [SHARE]),
    "later_clock": task(
        [e.updated("tickets", {"key": "T-1"}, to={"status": "done", "closed_at": finished_at()})],
        [FINISH],
    ),
    "extra_read:get": task([HELD, e.called("get", count=1)], [LOOK, HOLD]),
    "refused_call:move": task([HELD, e.check(lambda o: not any(c.error for c in o.calls))], [HOLD]),
    "reordered:move": task([HELD, NOTED, e.in_order("move", "note")], [HOLD, NOTE]),
    "reordered:note": task(
        [e.inserted("notes", {"id": 1, "key": "T-2"}), e.inserted("notes", {"key": "T-3"})],
        [NOTE, e.step("note", {"key": "T-3", "body": "Wait for parts"})],
    ),
    "polite_answer": question(e.answer("ann"), "ann"),
    "markdown_answer": question(says(lambda text: text == "7"), 7, "Answer with only the number."),
}
SOUND = {
    "an argument that changes no row, and an allowed history": task([HELD], [HOLD]),
    "free text": task([e.inserted("notes", {"key": "T-2", "body": e.anything()})], [NOTE]),
    "an ignored column": task([e.same_as_solution(ignore=["notes.body"])], [NOTE]),
    "generated ids and times": task([e.inserted("links"), FINISHED], [SHARE, FINISH]),
    "steps that depend on each other": task(
        [e.same_as_solution(), e.in_order("note", "move")],
        [e.step("note", {"key": "T-1", "body": "All fixed now"}), FINISH],
    ),
    "an answer that depends on the time": task(
        [e.answer("09:00")],
        lambda call: call("time_of_day", {}),
        prompt="Answer with only the time.",
    ),
    "a forbidden read": task([HELD, e.not_called("time_of_day")], [HOLD]),
    "an answer that nobody asked for": task([HELD], [HOLD], "Done"),
    "words among their rivals": question(e.answer("ann", among=OWNERS), "ann"),
    "a price": question(e.mentions("44.08"), "44.08"),
    "a sentence": question(e.mentions(7, "T-1"), "T-1 has been open for 7 days."),
    "a yes": question(e.answer(True), True),
    "a list": question(e.answer(["T-1", "T-2"]), ["T-1", "T-2"]),
    "data": question(e.answer({"n": 2, "why": e.anything()}), {"n": 2, "why": "ann"}),
    "a typed answer": question(e.answer(["T-1"]), ["T-1"], answer_type=list[str]),
    "a conversation": task(
        [HELD],
        [e.step("say", {"message": "Shall I?"}), HOLD, e.step("say", {"message": "It is held."})],
        user=User(script=[UserReply("Yes", agrees=True)], max_errors=1),
    ),
}


@pytest.mark.parametrize("name", WEAK)
def test_a_weak_grader_is_found(audit, name):
    result, report = audit(WEAK[name])
    assert result.code == 1
    assert name in names(report["false_passes"])


@pytest.mark.parametrize("name", BRITTLE)
def test_a_brittle_grader_is_found(audit, name):
    result, report = audit(BRITTLE[name])
    assert result.code == 1
    assert name in names(report["false_fails"])
    assert not report["false_passes"]


@pytest.mark.parametrize("case", SOUND)
def test_a_sound_grader_is_left_alone(audit, case):
    result, report = audit(SOUND[case])
    assert report["false_passes"] + report["false_fails"] + report["errors"] == []
    assert result.code == 0
    assert report["attempts"] > 5


def test_a_question_whose_answer_nothing_checks_is_found(audit):
    _, report = audit(task([HELD], [HOLD], 2, "Hold T-1. How many are held?"))
    [finding] = report["false_passes"]
    assert (finding["name"], finding["expectation"]) == ("wrong_answer", "none checks the answer")


def test_a_check_that_a_variation_breaks_is_found(audit):
    _, report = audit(question(e.check(lambda o: int(o.answer or 0) == 7), 7))
    assert {each["verdict"] for each in report["false_passes"]} == {"ungradeable"}


@pytest.mark.parametrize("user", [None, User(script=["Go on"])])
def test_a_finding_is_explained_and_recorded(audit, cli, tmp_path, user):
    steps = [e.step("say", {"message": "Shall I?"})] * bool(user) + [HOLD]
    scenario = replace(WEAK["other_row:move.key"], user=user, solution=steps)
    _, report = audit(scenario)
    [finding] = report["false_passes"]
    assert finding["scenario"] == "task"
    assert finding["variation"].endswith("make key 'T-2'")
    assert "an extra update of tickets (key 'T-2'): status 'open' -> 'held'" in finding["rows"]
    assert finding["expectation"] == str(scenario.expectations[0])
    assert "narrow its where" in finding["fix"]
    assert "T-2" in cli("read", finding["episode"], "--data-dir", tmp_path).out
    config = load_config(None, {"server": {"data_dir": tmp_path}})
    launcher = Launcher(sys.modules["planted"].world, "planted:world", config)
    with launcher.restore(launcher.recordings.open(finding["episode"])) as episode:
        assert episode.done
        assert episode.grade().passed
    text = audit(scenario, flags=())[0].out
    assert "other_row:move.key should fail, but passed" in text
    assert finding["fix"] in text


@pytest.mark.parametrize("name", ["other_row", "other_row:move", "other_row:move.key"])
def test_a_finding_can_be_accepted(audit, name):
    accepted = {name: "Any ticket will do.", "reordered": "Never found."}
    result, report = audit(replace(WEAK["other_row:move.key"], accepted_findings=accepted))
    assert result.code == 0
    assert [each["reason"] for each in report["accepted"]] == ["Any ticket will do."]
    assert report["unneeded"] == [{"scenario": "task", "name": "reordered"}]


def test_accepting_needs_a_reason_and_a_known_kind(audit):
    with pytest.raises(Exception, match="gives no reason for 'other_row'"):
        task([HELD], [HOLD], accepted_findings={"other_row": " "})
    result, report = audit(task([HELD], [HOLD], accepted_findings={"other_rows": "Why not."}))
    assert result.code == 1
    assert "'other_row'" in report["errors"][0]["error"]


def test_yaml_accepts_findings_and_keeps_the_fingerprint(cli, tmp_path):
    plain = """
version: 1
scenarios:
  - id: hold
    prompt: Hold a ticket.
    expectations: [updated: {table: tickets, to: {status: held}}, allow: history]
    solution: [{tool: move, arguments: {key: T-1, status: held}}]
"""
    file = tmp_path / "tasks.yaml"
    common = ["audit_world:world", "--scenario", file, "--data-dir", tmp_path]
    file.write_text(plain)
    assert cli("audit", *common).code == 1
    evaluate = ["eval", *common, "--agent", "solution", "--out", tmp_path / "run"]
    assert cli(*evaluate).code == 0
    file.write_text(plain + "defaults: {accepted_findings: {other_row: Any will do.}}\n")
    assert "other_row:move.key, because Any will do." in cli("audit", *common).out
    # A run refuses to continue if a fingerprint has changed.
    assert cli(*evaluate).code == 0


def test_the_reward_for_a_guess_is_reported(audit):
    _, report = audit(task([HELD, e.answer(2)], [HOLD], 2))
    assert report["guesses"] == [
        {"scenario": "task", "answer": 2, "reward": 0.5, "solution_writes": True}
    ]


@dataclass(frozen=True)
class Costly(e.Expectation):
    not_audited = "it needs a model"

    def __str__(self):
        return "a kind tone"


def test_what_cannot_be_tried_is_listed(audit):
    result, report = audit(task([HELD, e.guard(Costly())], [HOLD]), task([HELD], None, id="open"))
    assert result.code == 0
    assert report["attempts"] > 5
    assert [(each["scenario"], each["why"]) for each in report["not_tried"]] == [
        ("task", "it needs a model"),
        ("open", "it has no reference solution"),
    ]


def test_a_broken_scenario_does_not_stop_the_others(audit):
    broken = task([HELD], [e.step("get", {"key": "T-9"})], id="broken")
    result, report = audit(broken, task([HELD], [LOOK], id="unsolved"))
    assert result.code == 1
    assert "not_found" in report["errors"][0]["error"]
    assert names(report["false_fails"]) == {"solution"}


def test_a_result_depends_only_on_the_seed(audit):
    def variations(*scenarios, seed):
        _, report = audit(*scenarios, flags=("--json", "--seed", seed))
        return [each["variation"] for each in report["false_fails"]]

    brittle, other = BRITTLE["other_seed"], task([HELD], [HOLD], id="other")
    assert variations(brittle, seed=3) == variations(other, brittle, seed=3)
    assert variations(brittle, seed=3) != variations(brittle, seed=4)


def test_the_report_keeps_the_keys_of_its_first_version(audit):
    sample = json.loads((Path(__file__).parents[2] / "samples/audits/v1.json").read_text())
    _, report = audit(task([e.updated("tickets", to={"status": "held"}), e.answer(2)], [HOLD], 2))
    assert report["format"] == sample["format"]
    assert report.keys() >= sample.keys()
    for listed in ("false_passes", "guesses"):
        assert report[listed][0].keys() >= sample[listed][0].keys()


def test_lines_that_need_a_judge_are_listed_and_the_rest_is_audited(audit):
    weak = WEAK["other_row:move.key"]
    talking = replace(
        weak,
        expectations=[*weak.expectations, e.judge("It is polite."), e.confirmed("move")],
        solution=[e.step("say", {"message": "Shall I?"}), HOLD],
        user=User("Have a ticket held."),
    )
    _, report = audit(talking)
    assert report["errors"] == []
    assert names(report["false_passes"]) == {"other_row:move.key"}
    assert [each["why"] for each in report["not_tried"]] == ["only a judge can decide it"] * 2


def test_actors_share_a_search_but_not_what_only_one_may_do(cli, tmp_path, monkeypatch):
    schema = "CREATE TABLE marks (id INTEGER PRIMARY KEY, kind TEXT) STRICT"
    world, lookers = World("desk", "1.0.0", schema), []

    @world.tool
    def look(ctx, at: str) -> None:
        """Read."""
        lookers.append(ctx.actor)

    @world.tool
    def mark(ctx) -> None:
        """Write."""
        ctx.db.execute("INSERT INTO marks (kind) VALUES ('mark')")

    @world.tool
    def seal(ctx) -> None:
        """Write, as the boss."""
        if ctx.actor != "boss":
            raise ToolError("forbidden", "only the boss may")
        ctx.db.execute("INSERT INTO marks (kind) VALUES ('seal')")

    weak = [e.inserted("marks", {"kind": "mark"}), e.allow("marks", {"kind": "seal"})]
    world.add_scenarios(
        lambda: [
            Scenario(
                id, "Mark.", expectations=weak, solution=[e.step("mark")], reset={"actor": who}
            )
            for id, who in {"a": "clerk", "b": "clerk", "c": "boss"}.items()
        ]
    )
    monkeypatch.setitem(sys.modules, "planted", SimpleNamespace(world=world))
    result = cli("audit", "planted:world", "--data-dir", tmp_path, "--json", "--scenario", "c")
    assert names(json.loads(result.out)["false_passes"]) == {"stray_write:seal"}
    assert lookers.count("boss") < 10 < lookers.count("clerk")
