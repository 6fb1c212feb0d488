"""The Inspect task, run by Inspect with its mock model."""

import json
import os

import pytest

from environments import ROOT

pytestmark = pytest.mark.timeout(900)

DRIVER = """
import json, sys
import inspect_ai
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from worldhost_evals.inspect_task import world_task

def reply(messages, tools, *_):
    offered.update({each.name: each.parameters.model_dump(exclude_none=True) for each in tools})
    steps = script[next(each.text for each in messages if each.role == "user")]
    step = steps[min(sum(each.role == "assistant" for each in messages), len(steps) - 1)]
    if isinstance(step, str):
        stop = "max_tokens" if step.endswith("...") else "stop"
        output = ModelOutput.from_content("mockllm/model", step, stop_reason=stop)
    else:
        output = ModelOutput.for_tool_call("mockllm/model", *step)
    # Without a count, Inspect downloads a tokenizer.
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output

model = get_model("mockllm/model", custom_outputs=reply)
for options, script in json.loads(sys.argv[1]):
    offered = {}
    [log] = inspect_ai.eval(world_task(**options), model=model, display="none", epochs=2)
    assert log.status == "success", log.error
    print(json.dumps({
        "accuracy": log.results.scores[0].metrics["accuracy"].value,
        "offered": offered,
        "scores": {each.id: str(each.scores["expectations"].value) for each in log.samples},
        "longest": max(len(m.text) for each in log.samples for m in each.messages),
        "errors": {
            each.id: [m.error.message for m in each.messages if m.role == "tool" and m.error]
            for each in log.samples
        },
    }))
"""
DESK_SCRIPT = {
    "Close T-1.": [
        ["get", {"key": "T-9"}],
        ["move", {"key": "T-1", "status": "done"}],
        ["submit", {}],
    ],
    "How many are open?": [["tally", {"tickets": [{"key": "a", "status": "b"}]}], "2"],
    "Change nothing.": [["move", {"key": "T-2", "status": "done"}], ["no_such_tool", {}]],
}
TASKS = """
version: 1
defaults: {reset: {fixture: small_startup}}
scenarios:
  - {id: look, prompt: Look., expectations: [{called: list_issues}]}
  - {id: broken, prompt: Break., expectations: [{inserted: no_such_table}]}
"""
RUNS = {
    "desk": [{"world": "eval_desk:world", "max_steps": 4}, DESK_SCRIPT],
    "cut off": [
        {"world": "eval_desk:world", "scenarios": "count"},
        {"How many are open?": ["It may be 2 or..."]},
    ],
    "thinking": [
        {"world": "eval_desk:world", "scenarios": "count"},
        {"How many are open?": ["<think>Perhaps 2.</think> I could not find out."]},
    ],
    "large": [
        {"world": "eval_desk:world", "scenarios": "count"},
        {
            "How many are open?": [
                ["tally", {"tickets": [{"key": "k" * 20_000, "status": ""}]}],
                "2",
            ]
        },
    ],
    "conversation": [
        {"world": "shop_world:world", "scenarios": "cancel"},
        {"Please cancel order 1.": ["Do you confirm?", ["cancel", {"id": 1}], "Done."]},
    ],
    "endless conversation": [
        {"world": "shop_world:world", "scenarios": "cancel", "max_steps": 2},
        {"Please cancel order 1.": ["Do you confirm?", ["cancel", {"id": 1}], "Done."]},
    ],
    "tracker": [
        {"world": "projecttracker", "scenarios": "tasks.yaml"},
        {"Look.": [["list_issues", {"status": "todo"}], "Seen."], "Break.": ["No."]},
    ],
}


@pytest.fixture(scope="module")
def runs(make_env, wheel):
    """All in one process, since importing Inspect takes longer than any of them."""
    env = make_env(f"{wheel}[inspect]")
    (env.path / "tasks.yaml").write_text(TASKS)
    variables = os.environ | {"PYTHONPATH": str(ROOT / "tests/support")}
    done = env.run("python", "-c", DRIVER, json.dumps([*RUNS.values()]), env=variables)
    return dict(zip(RUNS, map(json.loads, done.stdout.splitlines()), strict=True))


def test_calls_errors_answers_and_the_step_limit(runs):
    found = runs["desk"]
    assert found["scores"] == {"close": "1.0", "count": "1.0", "leave": "0.0"}
    assert found["accuracy"] == pytest.approx(2 / 3)
    assert "not_found" in found["errors"]["close"][0] and not found["errors"]["count"]
    assert "status" in found["offered"]["tally"]["properties"]["tickets"]["items"]["properties"]


def test_a_reply_that_was_cut_off_is_no_answer(runs):
    assert runs["cut off"]["scores"] == {"count": "0.0"}


def test_projecttracker_with_an_ungradeable_scenario_left_out(runs):
    found = runs["tracker"]
    assert found["scores"] == {"look": "1.0", "broken": "nan"} and found["accuracy"] == 1
    assert {"update_issue", "submit"} < found["offered"].keys()


def test_reasoning_is_no_answer(runs):
    assert runs["thinking"]["scores"] == {"count": "0.0"}


def test_a_large_result_reaches_the_model_whole(runs):
    assert runs["large"]["longest"] == len(json.dumps(["k" * 20_000]))


def test_plain_text_is_said_to_the_user(runs):
    assert runs["conversation"]["scores"] == {"cancel": "1.0"}
    assert "say" not in runs["conversation"]["offered"]
    assert runs["endless conversation"]["scores"] == {"cancel": "0.0"}
