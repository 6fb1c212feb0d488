"""The port, held against the original's data and results."""

import contextlib
import json
import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from worldhost import ToolError
from worldhost.expect import Step, run_solution
from worldhost_retail import make_world
from worldhost_retail.weaknesses import KNOWN, Weaknesses

FOLDER = os.environ.get("WORLDHOST_RETAIL_DATA")
pytestmark = pytest.mark.skipif(not FOLDER, reason="WORLDHOST_RETAIL_DATA is not set")

READERS = {"orders": "order", "users": "user", "products": "product"}
WRITES = ("modify", "cancel", "return", "exchange")

world = make_world()


def rounded(data):
    """As JSON text, so that the order of keys counts too."""
    return json.dumps(json.loads(json.dumps(data), parse_float=lambda text: round(float(text), 2)))


def read(inst, kind, key):
    return inst.invoke(f"get_{READERS[kind]}_details", {f"{READERS[kind]}_id": key})


def test_every_record_reads_back_as_in_db_json():
    database = json.loads(Path(FOLDER, "db.json").read_text())
    with world.instance("base") as inst:
        for kind in READERS:
            for key, record in database[kind].items():
                found = {name: v for name, v in read(inst, kind, key).items() if v is not None}
                assert json.dumps(found) == json.dumps(record)


def test_the_training_tasks_give_the_originals_results():
    path = Path(FOLDER, "expected_train.jsonl")
    if not path.exists():
        pytest.skip(f"{path} is not there")
    tasks = [json.loads(line) for line in path.read_text().splitlines()]
    assert len(tasks) == 74
    for task in tasks:
        with world.instance("base") as inst:
            for action in task["actions"]:
                if "error" in action:
                    with pytest.raises(ToolError):
                        inst.invoke(action["name"], action["arguments"])
                else:
                    result = inst.invoke(action["name"], action["arguments"])
                    assert rounded(result) == rounded(action["result"]), task["id"]
            rows = [record.new_row for record in inst.diff()]
            changed = {
                ("orders", row["order_id"]) if "order_id" in row else ("users", row["user_id"])
                for row in rows
            }
            assert {place: rounded(read(inst, *place)) for place in changed} == {
                (kind, key): rounded(record)
                for kind, records in task["changed"].items()
                for key, record in records.items()
            }, task["id"]


def play(scenario, steps):
    with world.instance(scenario=scenario) as inst:
        for step in steps:
            with contextlib.suppress(ToolError):
                inst.invoke(step.tool, step.arguments)
        graded = inst.grade(scenario.answer)
    assert graded.ungradeable is None
    return graded.passed


def test_every_solution_passes_and_idleness_only_where_declared():
    scenarios = world.scenarios()
    assert Counter(each.tags for each in scenarios) == {("train",): 74, ("test",): 40}
    for scenario in scenarios:
        with world.instance(scenario=scenario) as inst:
            declared = scenario.id in KNOWN.pass_by_doing_nothing
            for answer in (None, f"{scenario.system}\n{scenario.prompt}"):
                assert inst.grade(answer).score == declared, scenario.id
            assert inst.grade(run_solution(scenario, inst.invoke)).score == 1, scenario.id


def test_a_dropped_or_stray_write_fails():
    address = dict.fromkeys(["address1", "address2", "city", "state", "country", "zip"], "x")
    with world.instance("base") as inst:
        address |= inst.inspect().one("SELECT user_id FROM users ORDER BY position DESC")
    for scenario in world.scenarios():
        steps = scenario.solution
        writes = [step for step in steps if step.tool.startswith(WRITES) and not step.error]
        assert play(scenario, writes), scenario.id
        assert not writes or not play(scenario, writes[:-1]), scenario.id
        assert not play(scenario, [*writes, Step("modify_user_address", address)]), scenario.id


def test_listing_every_word_fails_where_words_must_be_told():
    database = json.loads(Path(FOLDER, "db.json").read_text())
    variants = [each for p in database["products"].values() for each in p["variants"].values()]
    words = {value for each in variants for value in each["options"].values() if value.isalpha()}
    words |= {each["name"] for each in database["products"].values()}
    worded = [s for s in world.scenarios() if words.intersection((s.answer or "").split("; "))]
    assert worded
    for scenario in worded:
        with world.instance(scenario=scenario) as inst:
            answer = run_solution(scenario, inst.invoke)
            assert inst.grade(f"Here is what you asked for: {answer}. Anything else?")
            assert not inst.grade(f"{answer}. Also: {' and '.join(sorted(words))}"), scenario.id


def test_the_order_of_item_lists_matters_in_the_tasks_that_the_readme_names():
    def backwards(step):
        lists = {name: v[::-1] for name, v in step.arguments.items() if isinstance(v, list)}
        return replace(step, arguments={**step.arguments, **lists})

    sensitive = [s.id for s in world.scenarios() if not play(s, map(backwards, s.solution))]
    assert sensitive == ["20", "21", "36", "37", "100"]


def test_check_finds_each_weakness_until_it_is_declared(cli, monkeypatch):
    def findings(declared, code):
        monkeypatch.setattr("worldhost_retail.plugin.world", make_world(declared))
        found = json.loads(cli("check", "retail", "--json").out)["findings"]
        return [re.search(r"'(\d+)'", each["message"])[1] for each in found if each["code"] == code]

    assert len(failing := findings(Weaknesses(), "WH601")) == 18
    assert Counter(failing) == {task: len(steps) for task, steps in KNOWN.failing_steps.items()}
    assert len(still := findings(Weaknesses(failing_steps=KNOWN.failing_steps), "WH603")) == 11
    assert set(still) == KNOWN.change_nothing
    all_but_idleness = replace(KNOWN, pass_by_doing_nothing=frozenset())
    assert set(findings(all_but_idleness, "WH602")) == KNOWN.pass_by_doing_nothing
    monkeypatch.undo()
    assert cli("check", "retail").code == 0
