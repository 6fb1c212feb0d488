"""TRL's real trainers, on PyTorch's CPU build."""

import json
import os
import re

import pytest

from environments import ROOT, run

pytestmark = pytest.mark.timeout(1200)

TEMPLATES = ["qwen2_5", "qwen3_coder", "llama3_1", "gptoss", "glm4moe", "mistral_medium_3_5"]
# How a template writes an argument, where that is not as JSON.
SPELLINGS = {
    "qwen3_coder": "<parameter={}>\n{}\n</parameter>",
    "glm4moe": "<arg_key>{}</arg_key>\n<arg_value>{}</arg_value>",
}


@pytest.fixture(scope="module")
def python(training_env):
    """`python(script, ...)` runs it with TRL, on one thread, and with no network."""
    env = training_env
    variables = os.environ | {
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HOME": str(env.path / "huggingface"),
        "OMP_NUM_THREADS": "1",
    }
    offline = ("unshare", "--map-root-user", "--net", env.python)
    return lambda *arguments: run(*offline, *arguments, env=variables, cwd=env.path).stdout


def test_grpo_learns_from_the_reward_of_a_world(python):
    printed = python(ROOT / "examples/train_grpo.py", "--seed", 0)
    start, end = map(float, re.search(r"went from ([\d.]+) to ([\d.]+)", printed).groups())
    assert start < 0.35 and end > 0.6, printed


def test_sft_renders_and_trains_on_an_export(python, cli, tmp_path):
    scenarios = ["--scenario", "close-issue", "--scenario", "find-decision"]
    folders = ["--out", tmp_path / "run", "--data-dir", tmp_path / "data"]
    assert cli("eval", "projecttracker", "--agent", "solution", *scenarios, *folders).code == 0
    exported = cli("episodes", "export", "--run", tmp_path / "run", "--passed", "--format", "trl")
    (tmp_path / "train.jsonl").write_text(exported.out)
    chats = [json.loads(line) for line in exported.out.splitlines()]

    printed = python(ROOT / "tests/support/sft_render.py", tmp_path / "train.jsonl", *TEMPLATES)
    found = json.loads(printed.splitlines()[-1])
    assert 0 < found["loss"] < 100 and len(chats) == 2
    for template in TEMPLATES:
        for chat, text in zip(chats, found["rendered"][template], strict=True):
            assert "submitted" in text
            for message in chat["messages"]:
                for call in message.get("tool_calls", ()):
                    assert spelled(call["function"]["arguments"], template) in text, template


def spelled(arguments, template):
    """The arguments as the model should learn to write them: encoded once, with nothing added."""
    if template not in SPELLINGS:
        return json.dumps(arguments, ensure_ascii=False)
    return "\n".join(
        SPELLINGS[template].format(key, value if isinstance(value, str) else json.dumps(value))
        for key, value in arguments.items()
    )
