"""The manual's `vf-eval` command, against a stand-in, where only loopback can be reached."""

import json
import os
import re
import shlex
import sys

import pytest

import eval_desk
from environments import ROOT, run

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def env(make_env, wheel):
    return make_env(wheel, "verifiers==0.4.0")


@pytest.fixture
def vf_eval(env, tmp_path):
    """`vf_eval(model, *flags)` gives the traces by scenario, and the requests that were made."""
    manual = (ROOT / "docs/trainers.md").read_text().replace("\\\n", "")
    _, *words = shlex.split(re.search(r"^vf-eval .*", manual, re.MULTILINE)[0])
    assert "--no-push" in words

    def evaluate(model, *flags, world="eval_desk:world"):
        filled = {"projecttracker": world, "NAME": model}
        arguments = ["{url}" if "://" in word else filled.get(word, word) for word in words]
        home = tmp_path / model
        home.mkdir()
        run(
            *("unshare", "--map-root-user", "--net", sys.executable),
            *(ROOT / "tests/support/verifiers_run.py", home / "requests.json"),
            *(env.bin("vf-eval"), *arguments, *flags),
            cwd=home,
            env={"PATH": os.environ["PATH"], "HOME": home, "PYTHONPATH": ROOT / "tests/support"},
        )
        [file] = home.glob("outputs/*/traces.jsonl")
        traces = [json.loads(line)["traces"][0] for line in file.read_text().splitlines()]
        requests = json.loads((home / "requests.json").read_text())
        return {each["task"]["data"]["id"]: each for each in traces}, requests

    return evaluate


def outcomes(traces):
    return {
        name: (each["ok"], each["rewards"]["score_of_episode"]["score"], each["stop_condition"])
        for name, each in traces.items()
    }


def test_the_model_calls_tools_natively_and_earns_the_score(vf_eval, cli, tmp_path):
    recording = ["--env.taskset.record", "--env.taskset.data-dir", tmp_path / "data"]
    traces, requests = vf_eval("competent", *recording)
    assert set(outcomes(traces).values()) == {(True, 1.0, "agent_completed")} and len(traces) == 3
    names = [*(each["name"] for each in eval_desk.world.list_tools()), "submit"]
    assert len(requests) == 6
    for body in requests:
        assert [tool["function"]["name"] for tool in body["tools"]] == names
        assert "properties" not in json.dumps(body["messages"])
    episode = traces["close"]["info"]["worldhost"]["episode"]
    assert "passed" in cli("read", episode, "--data-dir", tmp_path / "data").out


@pytest.mark.parametrize(
    ("limit", "stop"),
    [("--env.taskset.max-steps", "max_steps"), ("--env.agent.max-turns", "max_turns")],
)
def test_a_model_cannot_turn_a_failure_into_an_error(vf_eval, limit, stop):
    traces, requests = vf_eval("wanderer", limit, 4)
    assert outcomes(traces) == {
        "close": (True, 0.0, stop),
        "count": (True, 0.0, "context_full"),
        "leave": (True, 1.0, "agent_completed"),
    }
    # The garbled call was not drawn again: the model was told of it.
    assert any("could not be parsed" in str(body["messages"][-1]) for body in requests)


def test_a_rollout_that_runs_out_of_time_is_graded(vf_eval):
    limits = ["--env.taskset.max-steps", 1_000_000, "--env.agent.timeout.rollout", 1]
    traces, _ = vf_eval("wanderer", "--env.taskset.scenarios", "close", *limits)
    assert outcomes(traces) == {"close": (True, 0.0, "agent_timeout")}


def test_an_endpoint_that_fails_gives_an_error_and_no_reward(vf_eval):
    traces, _ = vf_eval("refusing", "--env.taskset.tags", "edit")
    [trace] = traces.values()
    assert not trace["ok"] and not trace["rewards"] and "no such account" in str(trace["errors"])


def test_a_model_talks_with_a_user_whose_words_are_not_its_own(vf_eval):
    user = "--env.taskset.user-model", "customer", "--env.taskset.user-base-url", "{url}"
    chosen = "--env.taskset.scenarios", '["cancel"]'
    traces, requests = vf_eval("clerk", *user, *chosen, world="shop_world:world")
    assert outcomes(traces)["cancel"][:2] == (True, 1.0)
    assert [each["model"] for each in requests].count("customer") == 3
    assert "You are Ada" not in json.dumps(traces)
