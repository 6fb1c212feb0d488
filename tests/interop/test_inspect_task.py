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

options, script = json.loads(sys.argv[1])
offered = {}

def reply(messages, tools, *_):
    offered.update({each.name: each.parameters.model_dump(exclude_none=True) for each in tools})
    steps = script[next(each.text for each in messages if each.role == "user")]
    step = steps[min(sum(each.role == "assistant" for each in messages), len(steps) - 1)]
    if isinstance(step, str):
        output = ModelOutput.from_content("mockllm/model", step)
    else:
        output = ModelOutput.for_tool_call("mockllm/model", *step)
    # Without a count, Inspect downloads a tokenizer.
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output

model = get_model("mockllm/model", custom_outputs=reply)
[log] = inspect_ai.eval(world_task(**options), model=model, display="none", epochs=2)
assert log.status == "success", log.error
print(json.dumps({
    "accuracy": log.results.scores[0].metrics["accuracy"].value,
    "offered": offered,
    "scores": {each.id: str(each.scores["expectations"].value) for each in log.samples},
    "errors": {
        each.id: [m.error.message for m in each.messages if m.role == "tool" and m.error]
        for each in log.samples
    },
}))
"""


@pytest.fixture(scope="module")
def env(make_env, wheel):
    return make_env(f"{wheel}[inspect]")


@pytest.fixture
def play(env, tmp_path):
    def run(script, **options):
        variables = os.environ | {"PYTHONPATH": str(ROOT / "tests/support")}
        arguments = "-c", DRIVER, json.dumps([options, script])
        return json.loads(env.run("python", *arguments, cwd=tmp_path, env=variables).stdout)

    return run


def test_calls_errors_answers_and_the_step_limit(play):
    script = {
        "Close T-1.": [
            ["get", {"key": "T-9"}],
            ["move", {"key": "T-1", "status": "done"}],
            ["submit", {}],
        ],
        "How many are open?": [["tally", {"tickets": [{"key": "a", "status": "b"}]}], "2"],
        "Change nothing.": [["move", {"key": "T-2", "status": "done"}], ["no_such_tool", {}]],
    }
    found = play(script, world="eval_desk:world", max_steps=4)
    assert found["scores"] == {"close": "1.0", "count": "1.0", "leave": "0.0"}
    assert found["accuracy"] == pytest.approx(2 / 3)
    assert "not_found" in found["errors"]["close"][0] and not found["errors"]["count"]
    assert "status" in found["offered"]["tally"]["properties"]["tickets"]["items"]["properties"]


def test_projecttracker_with_an_ungradeable_scenario_left_out(play, tmp_path):
    (tmp_path / "tasks.yaml").write_text("""
version: 1
defaults: {reset: {fixture: small_startup}}
scenarios:
  - {id: look, prompt: Look., expectations: [{called: list_issues}]}
  - {id: broken, prompt: Break., expectations: [{inserted: no_such_table}]}
""")
    script = {"Look.": [["list_issues", {"status": "todo"}], "Seen."], "Break.": ["No."]}
    found = play(script, world="projecttracker", scenarios="tasks.yaml")
    assert found["scores"] == {"look": "1.0", "broken": "nan"} and found["accuracy"] == 1
    assert {"update_issue", "submit"} < found["offered"].keys()
