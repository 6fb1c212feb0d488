import json

import pytest

from judged_shop import CANCEL, CANCELLED, STATEMENT, world
from worldhost import Grade, Scenario, User, UserReply, WorldBug, expect
from worldhost.command import read_config
from worldhost.recordings import Launcher
from worldhost.scenarios import Verdict

YES = UserReply("Yes.", when="confirm", agrees=True, repeat=True)
USER = User("A secret.", [YES, UserReply("Yes, yes, go on.", repeat=True)], greeting="It is 327.")


def graded(expectation, *moves, answer=None, user=USER):
    """Each move is a message, or the id of an order to cancel."""
    expectations = [expectation, expect.allow("orders")]
    scenario = Scenario("s", "Hello.", user=user, expectations=expectations)
    with world.instance(scenario=scenario) as instance:
        for move in moves:
            if isinstance(move, str):
                instance.call("say", message=move)
            elif move == 9:
                with pytest.raises(Exception, match="no such order"):
                    instance.call("cancel", id=move)
            else:
                instance.call("cancel", id=move)
        return instance.grade(answer)


@pytest.mark.parametrize(
    ("messages", "is_said", "is_contained"),
    [
        (["It costs $327.", "Anything else?", "You save 1,000."], True, True),
        (["It costs 327, and you save 1000."], True, True),
        (["It costs 13270.", "You save 1000."], False, True),
        (["It is 327 or 328.", "You save 1000."], False, True),
        (["It does not cost 327.", "You save 1000."], False, True),
        (["<think>327</think>You save 1000."], False, False),
        (["3", "27", "You save 1000."], False, False),
        ([], False, False),
    ],
)
def test_said_reads_every_message_of_the_agents_own(messages, is_said, is_contained):
    assert graded(expect.said(327, 1000), *messages).passed == is_said
    assert graded(expect.said(327, 1000, substring=True), *messages).passed == is_contained


def test_facts_told_together_are_not_rivals():
    message = "The fare is 11, the tax 12, the bag 13, the seat 14 and the meal 15."
    assert graded(expect.said(11, 12, 13, 14, 15, others=0), message)


def test_a_submitted_answer_is_said_only_where_there_is_no_user():
    assert not graded(expect.said(327), answer="327")
    assert graded(expect.said(327), answer="It is 327.", user=None)


@pytest.mark.parametrize(
    ("moves", "passes", "passes_as_batch"),
    [
        ([], True, True),
        (["confirm?", 1], True, True),
        (["confirm?", 1, "confirm?", 2], True, True),
        (["confirm?", "confirm?", 1, 2], True, True),
        (["confirm?", 9, 1], True, True),
        (["confirm?", 1, 2], False, True),
        ([1, "confirm?"], False, False),
        ([9, "confirm?", 1], False, False),
        (["Shall I?", 1], False, False),
        (["confirm?", "Are you sure?", 1], False, False),
    ],
)
def test_a_script_marks_what_is_agreement(moves, passes, passes_as_batch):
    assert graded(expect.confirmed("cancel"), *moves).score == passes
    assert graded(expect.confirmed("cancel", batch=True), *moves).score == passes_as_batch


def test_confirmed_can_be_limited_to_some_calls_and_needs_a_user():
    assert graded(expect.confirmed("cancel", {"id": 2}), 1)
    assert "no user" in graded(expect.confirmed("cancel"), user=None).ungradeable
    assert "cancel" in graded(expect.confirmed("cancle")).ungradeable


class Fixed:
    name = "fixed"

    def __init__(self, holds):
        self.holds, self.questions = holds, []

    def decide(self, question):
        self.questions.append(question)
        return Verdict(self.holds, "It was plain.")


@pytest.mark.parametrize(("holds", "score"), [(True, 1), (False, 0), (None, None)])
def test_with_any_other_user_the_judge_decides_agreement(holds, score, tmp_path):
    judge = None if holds is None else Fixed(holds)
    scenario = Scenario("s", "Hi.", user=USER, expectations=[CANCELLED, expect.confirmed("cancel")])
    config = read_config(None, {"server": {"data_dir": tmp_path}})
    launcher = Launcher(world, "judged_shop:world", config, user=lambda turn: "Yes.", judge=judge)
    with launcher.start({"scenario": scenario}) as episode:
        episode.call("say", {"message": "Do you confirm?"})
        episode.call("cancel", {"id": 1})
        episode.call("say", {"message": "Done."})
        assert episode.grade().score == episode.grade().score == score
    if judge:
        (question,) = judge.questions
        assert question.episode[-2:] == [
            {"message_from": "user", "text": "Yes."},
            {"call_by": "agent", "tool": "cancel", "arguments": {"id": 1}},
        ]
    with launcher.start({"scenario": scenario}) as episode:
        episode.call("cancel", {"id": 1})
        assert episode.grade().score == 0


def test_with_no_judge_it_is_ungradeable_unless_another_line_failed():
    with world.instance(scenario="alone") as instance:
        idle = instance.grade()
        instance.invoke(CANCEL.tool, CANCEL.arguments)
        done = instance.grade()
    assert (idle.score, len(idle.failures), len(idle.untried)) == (0, 1, 1)
    assert done.score is None and "--judge-model" in done.ungradeable
    assert done.without_untried().passed and not idle.without_untried().passed
    assert Grade.from_dict(done.to_dict()) == done


def test_yaml_has_all_three(tmp_path):
    (tmp_path / "s.yaml").write_text(f"""
version: 1
scenarios:
  - id: s
    user: {{instructions: Be brief.}}
    expectations:
      - said: [327, blue]
      - said: {{facts: ["4"], substring: true}}
      - confirmed: cancel
      - confirmed: {{tool: cancel, arguments: {{id: 1}}, batch: true}}
      - judge: {STATEMENT}
""")
    (scenario,) = expect.load_scenarios(tmp_path / "s.yaml")
    made = [expect.said(327, "blue"), expect.said("4", substring=True), expect.confirmed("cancel")]
    made += [expect.confirmed("cancel", {"id": 1}), expect.judge(STATEMENT)]
    assert list(map(str, scenario.expectations)) == list(map(str, made))


@pytest.mark.parametrize(
    "make",
    [
        expect.said,
        lambda: expect.said(",", substring=True),
        lambda: expect.said("a", substring=True, among=["a"]),
        lambda: expect.judge(" "),
        lambda: expect.judge(["a"]),
        lambda: expect.confirmed(None),
    ],
)
def test_what_would_check_nothing_is_refused(make):
    with pytest.raises(WorldBug):
        make()


def test_check_and_audit_say_what_they_could_not_try(cli, tmp_path):
    checked = cli("check", "judged_shop:world", "--json")
    found = json.loads(checked.out)["findings"]
    about_scenarios = [each for each in found if each["code"].startswith("WH6")]
    assert {each["code"] for each in about_scenarios} == {"WH608"}
    assert STATEMENT in about_scenarios[0]["message"]
    audited = cli("audit", "judged_shop:world", "--data-dir", tmp_path)
    assert audited.code == 0, audited.out
    assert STATEMENT in audited.out.partition("Not tried:")[2]
