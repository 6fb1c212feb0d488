"""The agents of docs/any-agent.md, taken from that page, each with a scripted model."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

from codex_model import ScriptedModel, call_mcp, in_order, say
from codex_offline import offline, require_loopback_only
from codex_server import Codex
from environments import ROOT
from model_stand_in import StandIn, responses

CLOSE = {"key": "ENG-12", "status": "done"}
STRIPE_WORLD = "seahaven/seahaven_stripe_world+.http_api:handle"

pytestmark = pytest.mark.timeout(900)


def example(heading):
    section = (ROOT / "docs/any-agent.md").read_text().partition(f"## {heading}\n")[2]
    return re.search(r"```.*?\n(.*?)```", section, re.DOTALL)[1]


def outcomes(summary):
    results = json.loads(summary)["scenarios"][0]["results"]
    return [(each["status"], each["steps"], each["stopped"]) for each in results]


@pytest.fixture(scope="module")
def env(make_env, wheel):
    made = make_env(wheel, "openai-agents>=0.28", "stripe>=13", python="3.14")
    made.install("--no-deps", "seahaven-stripe-world==0.3.0")
    return made


def evaluate(env, folder, *arguments, **variables):
    variables |= {"PATH": os.defpath, "HOME": str(folder)}
    return env.run("worldhost", "eval", *arguments, "--json", cwd=folder, env=variables).stdout


def close_then_answer(request):
    assert "update_issue" in [tool["name"] for tool in request["tools"]]
    if any(item.get("type") == "function_call_output" for item in request["input"]):
        return responses("Done.")
    return responses(None, ("update_issue", CLOSE))


def read_again(request):
    reply = responses(None, ("get_issue", {"key": "ENG-12"}))
    # The SDK does not run a call whose id it has seen.
    reply["output"][0] |= dict.fromkeys(("id", "call_id"), f"fc_{len(request['input'])}")
    return reply


def test_the_openai_agents_sdk_over_mcp(env, tmp_path):
    (tmp_path / "sdk_agent.py").write_text(example("An agent framework, over MCP"))
    with StandIn() as model:
        model.play(close_then_answer)
        flags = "projecttracker", "--agent", "sdk_agent:act", "--scenario", "close-issue"
        flags += "--max-seconds", 40
        keys = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "unused"}
        keys["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
        ran = evaluate(env, tmp_path, *flags, "--trials", 3, "--in-flight", 3, **keys)
        assert outcomes(ran) == [("passed", 1, None)] * 3
        model.play(read_again)
        ran = evaluate(env, tmp_path, *flags, "--max-steps", 12, **keys)
        assert outcomes(ran) == [("failed", 12, "max_steps")]


def test_stripes_sdk_over_http(env, tmp_path):
    (tmp_path / "vendor_agent.py").write_text(example("A vendor's SDK, over HTTP"))
    added = {"inserted": {"table": "customers", "where": {"email": "ann@example.com"}}}
    announced = {"inserted": {"table": "events"}}
    scenario = {"id": "add", "prompt": "Add ann@example.com.", "expectations": [added, announced]}
    (tmp_path / "add.json").write_text(json.dumps({"version": 1, "scenarios": [scenario]}))
    flags = "--scenario", "add.json", "--agent", "vendor_agent:act", "--trials", 2, "--jobs", 2
    assert outcomes(evaluate(env, tmp_path, STRIPE_WORLD, *flags)) == [("passed", 1, None)] * 2


@offline
def test_codex_as_a_command(request, cli, monkeypatch):
    require_loopback_only()
    script = in_order([call_mcp("world", "update_issue", CLOSE)], [say("Closed it.")])
    with ScriptedModel(script) as model:
        codex = Codex(model)
        monkeypatch.setenv("HOME", str(codex.home))
        monkeypatch.setenv("CODEX_HOME", str(codex.home))
        monkeypatch.setenv("PATH", f"{Path(os.environ['CODEX_BINARY']).parent}:{os.defpath}")
        _, *arguments = shlex.split(example("A program as the agent"))
        ran = cli(*arguments, "--scenario", "close-issue", "--json")
    assert outcomes(ran.out) == [("passed", 1, None)], ran.out
    episode = json.loads(ran.out)["scenarios"][0]["results"][0]["episode"]
    assert "Closed it." in cli("read", episode, "--items").out
