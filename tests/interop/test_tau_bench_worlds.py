"""`airline` and `retail/conversation`, held against the originals' data."""

import json
import os
from pathlib import Path

import pytest

from judged_shop import episode_in, verdict
from model_stand_in import StandIn, chat
from worldhost import load_world
from worldhost_airline import data, make_world
from worldhost_airline.weaknesses import KNOWN, Weaknesses


def needs(variable):
    return pytest.mark.skipif(not os.environ.get(variable), reason=f"{variable} is not set")


airline, retail = needs("WORLDHOST_AIRLINE_DATA"), needs("WORLDHOST_RETAIL_DATA")


@airline
def test_every_airline_record_reads_back():
    with load_world("airline").instance("base") as instance:
        for kind in ("user", "reservation"):
            for key, record in json.loads(data.find(f"{kind}s.json").read_text()).items():
                found = instance.invoke(f"get_{kind}_details", {f"{kind}_id": key})
                assert json.dumps(found) == json.dumps(record)


def shape(schema):
    if not isinstance(schema, dict):
        return schema
    left_out = ("description", "additionalProperties")
    return {key: shape(value) for key, value in schema.items() if key not in left_out and value}


@airline
def test_the_airline_tools_have_the_published_parameters():
    path = Path(os.environ["WORLDHOST_AIRLINE_DATA"], "tools.json")
    if not path.exists():
        pytest.skip("the data's folder has no tools.json")
    ours = {each["name"]: shape(each["input_schema"]) for each in make_world().list_tools()}
    assert ours == {
        each["name"]: shape(each["parameters"]) for each in json.loads(path.read_text())
    }


@airline
def test_check_finds_the_19_tasks_that_doing_nothing_passes(cli, monkeypatch):
    assert json.loads(cli("check", "airline", "--json").out)["findings"] == []
    monkeypatch.setattr("worldhost_airline.plugin.world", make_world(Weaknesses()))
    found = json.loads(cli("check", "airline", "--json").out)["findings"]
    assert {each["code"] for each in found} == {"WH602"} and len(found) == 19
    assert {each["message"].split("'")[1] for each in found} == KNOWN.pass_by_doing_nothing


def asks_first(scenarios):
    """A model that plays the reference actions, and asks before each change. It knows the order."""
    steps = iter([step for each in scenarios for step in each.solution])

    def reply():
        step = next(steps)
        is_message = step.tool == "say"
        return chat(step.arguments["message"]) if is_message else chat(None, step_call(step))

    return reply


def step_call(step):
    return step.tool, dict(step.arguments)


@retail
@pytest.mark.parametrize("holds", [True, False])
def test_an_agent_that_asks_first_scores_by_the_judge_in_retail(cli, tmp_path, holds):
    scenarios = [
        each for each in load_world("retail/conversation").scenarios() if "test" in each.tags
    ]
    agent = asks_first(scenarios)
    with StandIn() as server:
        server.play(lambda request: verdict(holds) if request["model"] == "judge" else agent())
        models = "--model", "agent", "--judge-model", "judge", "--base-url", server.url
        flags = "--user", "script", "--tag", "test", "--data-dir", tmp_path, "--json"
        summary = json.loads(cli("eval", "retail/conversation", *models, *flags).out)
    judged = sum(len(each.expectations) > 1 for each in scenarios)
    assert judged > 0
    assert (summary["scored"], summary["failed"]) == (40, 0 if holds else judged)
    asked = [each for each in server.requests if each["model"] == "judge"]
    assert {"message_from": "agent", "text": "Do you confirm?"} in [
        entry for each in asked for entry in episode_in(each)
    ]


@retail
def test_check_proves_the_retail_conversations_but_for_the_judges_lines(cli):
    checked = cli("check", "retail/conversation", "--json")
    assert (checked.code, [each["code"] for each in json.loads(checked.out)["findings"]]) == (
        0,
        ["WH608"],
    )
