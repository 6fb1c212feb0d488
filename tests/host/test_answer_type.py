import json
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from pydantic import AfterValidator

from grading_world import grade, make_desk
from worldhost import Scenario, WorldBug, expect
from worldhost.command import read_config
from worldhost.recordings import Launcher
from worldhost_evals import trl
from worldhost_evals.selection import fingerprint
from worldhost_evals.taskset import TaskSet


@dataclass
class Bill:
    total: Decimal
    due: date
    paid: bool = False


NINE = datetime(2026, 6, 1, 9, tzinfo=UTC)
CASES = [
    (int, 7, [7, "7", " 7\n", "```json\n7\n```", "<think>6?</think>7"], ["It is 7", '"7"', 7.5, 8]),
    (int, 1, [1], [True, None, "", [1], "<think>1</think>", "1" * 5000]),
    (float, expect.between(2, 3), [2.5, "3"], ["about 2.5", "NaN", 4]),
    (bool, False, [False, "false", "False"], ["no", 0, True]),
    (str, "ENG-9", ["ENG-9", '"ENG-9"', "ENG-9\n"], ["It is ENG-9", "ENG-9?"]),
    (str, "7", ["7", '"7"'], [7]),
    (Literal["open", "done"], "done", ["done", '"done"'], ["open", "not done"]),
    (list[str], ["a", "b"], [["b", "a"], '["a", "b"]'], ["a, b", ["a"], ["a", "b", "b"]]),
    (tuple[int, int], (1, 2), [[1, 2], (1, 2)], [[2, 1]]),
    (date, date(2026, 6, 1), ["2026-06-01", date(2026, 6, 1)], ["June 1", "2026-06-02"]),
    (datetime, NINE, ["2026-06-01T11:00:00+02:00"], ["2026-06-01T09:00:00"]),
    (
        Bill,
        {"total": 2.5, "due": "2026-06-01"},
        ['{"total": "2.50", "due": "2026-06-01"}', Bill(Decimal("2.5"), date(2026, 6, 1))],
        [{"total": 2.5}, {"total": 2.5, "due": "2026-06-01", "paid": True}],
    ),
    (Annotated[int, AfterValidator(lambda n: 1 // n)], 1, [1], [0]),
]


@pytest.mark.parametrize(("kind", "value", "right", "wrong"), CASES, ids=range(len(CASES)))
def test_a_typed_answer_is_compared_as_data(kind, value, right, wrong):
    for answers, score in ((right, 1), (wrong, 0)):
        for given in answers:
            assert grade([expect.answer(value)], given=given, answer_type=kind).score == score, (
                given
            )


def scenario(name="count", kind=int, value=7):
    wanted = [expect.answer(value)]
    return Scenario(name, "How many?", expectations=wanted, answer=value, answer_type=kind)


def desk(*scenarios):
    world = make_desk()
    for each in scenarios:
        world.add_scenario(each)
    return world


def test_submit_publishes_the_schema_and_lets_the_agent_try_again(tmp_path):
    config = read_config(None, {"server": {"data_dir": tmp_path}})
    launcher = Launcher(desk(scenario()), "desk", config)
    with launcher.start({"scenario": "count"}) as episode:
        schema = episode.tools()[-1]["input_schema"]
        assert (schema["properties"]["answer"]["type"], schema["required"]) == (
            "integer",
            ["answer"],
        )
        for arguments in ({"answer": "7"}, {}, {"answer": None}):
            refused = episode.call("submit", arguments)
            assert (refused.error["code"], refused.done) == ("invalid_arguments", False)
        assert episode.call("submit", {"answer": 7}).reward == 1
    recording = launcher.recordings.open(episode.id)
    assert launcher.replay(recording) is None
    with launcher.restore(recording) as again:
        assert again.grade().passed
    with Launcher(desk(scenario(kind=None)), "desk", config).restore(recording) as again:
        assert again.tools() == episode.tools()
        assert "another answer_type" in again.grade().ungradeable


def test_submitted_text_is_not_read_as_json_again():
    task = TaskSet(desk(scenario(kind=int | str))).start("count")
    task.call("submit", answer="7")
    assert task._finish().score == task._episode.grade().score == 0
    task._episode.close()


@pytest.mark.parametrize(("reply", "score"), [("7", 1), (7, 1), ("There are 7.", 0)])
def test_a_plain_final_reply_counts_if_it_is_the_value(reply, score):
    task = TaskSet(desk(scenario())).start("count")
    assert task._finish(reply).score == score
    assert task.stopped == (None if score else "answer_refused")
    task._episode.close()


def test_a_trainer_with_several_types_is_told_which_is_due():
    world = desk(scenario(), scenario("keys", list[str], ["a"]), scenario("free", None))
    systems = [row["prompt"][0]["content"] for row in trl.dataset_rows(world)]
    assert ['"integer"' in each for each in systems] == [True, False, False]
    environment = trl.environment_factory(world)()
    assert environment.submit.__annotations__["answer"] == int | list[str] | str
    environment.reset(scenario="keys")
    assert "invalid_arguments" in environment.submit(answer=7)
    environment.submit(answer=["a"])
    assert environment.get_reward() == 1


def test_the_type_is_part_of_the_fingerprint():
    prints = {fingerprint(replace(scenario(), answer_type=kind)) for kind in (None, int, float)}
    assert len(prints) == 3


@pytest.mark.parametrize("kind", ["int", {"type": "integer"}, type("Opaque", (), {})])
def test_what_is_not_a_type_is_refused(kind):
    with pytest.raises(WorldBug, match="scenario 'count': answer_type"):
        scenario(kind=kind)


def from_yaml(tmp_path, written):
    path = tmp_path / "a.yaml"
    path.write_text(
        f"version: 1\nscenarios:\n  - id: a\n    prompt: Go.\n    answer_type: {written}"
    )
    return expect.load_scenarios(path)[0]


@pytest.mark.parametrize(
    ("written", "kind"),
    [
        ("integer", int),
        ("list[str] | None", list[str] | None),
        ("{type: array, items: {type: string, format: date}}", list[date]),
        ("{enum: [open, done]}", Literal["open", "done"]),
        ("Literal['open', 'done']", Literal["open", "done"]),
        ("null", None),
    ],
)
def test_types_in_yaml(tmp_path, written, kind):
    assert from_yaml(tmp_path, written).answer_schema == scenario(kind=kind).answer_schema


def test_an_object_in_yaml(tmp_path):
    read = from_yaml(tmp_path, "{properties: {n: {type: int, minimum: 1}, m: date}, required: [n]}")
    assert read.read_answer(json.dumps({"n": 1})) == {"n": 1}
    for wrong in ({"n": 0}, {"m": "2026-06-01"}, {"n": 1, "x": 1}):
        with pytest.raises(Exception, match="invalid arguments for submit"):
            read.read_answer(wrong)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("intger", "Did you mean"),
        ("[a, b]", "enum"),
        ("int[str]", "is not a type"),
        ("print('x')", "is not a type"),
        ("{type: int, pattern: a}", "does not go with"),
        ("{type: int, minimum: a}", "answer_type"),
        ("{description: a}", "needs 'type'"),
    ],
)
def test_mistakes_in_yaml_types(tmp_path, written, message):
    with pytest.raises(expect.ScenarioFileError, match=message):
        from_yaml(tmp_path, written)
