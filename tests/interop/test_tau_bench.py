"""τ-bench's published airline row, from its 200 conversations played through `worldhost eval`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from airline_stand_in import RecordedLines, read_conversations
from model_stand_in import StandIn
from worldhost.recordings import Recordings

FOLDER = os.environ.get("WORLDHOST_AIRLINE_DATA")
pytestmark = pytest.mark.skipif(not FOLDER, reason="WORLDHOST_AIRLINE_DATA is not set")


@pytest.fixture(scope="module")
def conversations():
    names = ("conversations.jsonl", "gpt-4o-airline.json")
    return read_conversations(next(path for name in names for path in Path(FOLDER).rglob(name)))


@pytest.fixture(scope="module")
def run(conversations, tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("airline"), RecordedLines(conversations)
    with StandIn() as server:
        server.play(lines)
        command = "eval airline --model agent --user-model user --trials 4 --max-steps 30"
        places = ["--base-url", server.url, "--out", folder / "run", "--data-dir", folder]
        done = subprocess.run(
            [sys.executable, "-m", "worldhost", *command.split(), *places],
            capture_output=True,
            text=True,
        )
    assert (done.returncode, lines.overruns) == (0, []), done.stderr
    results = map(json.loads, (folder / "run/results.jsonl").read_text().splitlines())
    by_rollout = {(int(each["scenario"]), each["trial"] - 1): each for each in results}
    return folder, done.stdout, by_rollout


def test_each_verdict_is_the_recorded_reward(conversations, run):
    rewards = {(each["task_id"], each["trial"]): each["reward"] for each in conversations}
    assert len(rewards) == 200
    assert {rollout: result["score"] for rollout, result in run[2].items()} == rewards
    assert sum(result["stopped"] == "max_steps" for result in run[2].values()) == 5


def test_each_tool_result_is_the_recorded_one(conversations, run):
    folder, _, results = run
    compared = 0
    for conversation in conversations:
        episode = results[conversation["task_id"], conversation["trial"]]["episode"]
        turns = [each for each in Recordings(folder).open(episode).turns() if each["tool"] != "say"]
        recorded = [each for each in conversation["messages"] if each["role"] == "tool"]
        for turn, message in zip(turns, recorded, strict=True):
            compared += 1
            wanted, result = message["content"], turn["result"]
            assert (turn["error"] is not None) == wanted.startswith("Error")
            if turn["error"] is None:
                # As text, so that the order of keys and the types of numbers count too.
                assert (result if isinstance(result, str) else json.dumps(result)) == wanted
            else:
                # The words are our own, and the figures and ids in them are the same.
                named = re.findall(r"\w*\d[\w-]*", wanted)
                assert all(each in turn["error"]["message"] for each in named)
    assert compared == 1164


def test_eval_prints_the_published_row(run):
    folder, printed, _ = run
    summary = json.loads((folder / "run/summary.json").read_text())
    assert [round(each, 3) for each in summary["pass_all_k"].values()] == [0.42, 0.273, 0.22, 0.2]
    assert "pass^1 42.0%  pass^2 27.3%  pass^3 22.0%  pass^4 20.0%" in printed
    assert "pass^1 0.420, pass^2 0.273, pass^3 0.220, pass^4 0.200" in printed
    without_idle = "pass^1 0.234, pass^2 0.086, pass^3 0.040, pass^4 0.032"
    assert re.search(f"Without 19 idle +{re.escape(without_idle)}", printed)
    assert "Doing nothing passes 19 scenarios. On the rest, the pass rate is 23.4%." in printed
