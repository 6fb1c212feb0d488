"""`--api responses` and `--api anthropic`, through the real SDKs, against a stand-in."""

import json
import os
import subprocess

import pytest

import model_stand_in
import shop_agent
from environments import ROOT
from eval_desk import CLOSE
from model_stand_in import AT_ONCE, StandIn, chat, error
from shop_world import SECRET

pytestmark = pytest.mark.timeout(900)

# One process runs every command, since importing the SDKs takes longer than any of them.
DRIVER = """
import contextlib, io, json, sys
from worldhost.command import main
for line in sys.stdin:
    with contextlib.redirect_stdout(io.StringIO()) as out:
        code = main(json.loads(line))
    print(json.dumps([code, out.getvalue()]), flush=True)
"""
LOOK = "get", {"key": "T-1"}


@pytest.fixture(scope="module")
def endpoint():
    with StandIn() as server:
        yield server


@pytest.fixture(scope="module")
def driver(make_env, wheel):
    env = make_env(f"{wheel}[models]")
    variables = {"PATH": os.defpath, "PYTHONPATH": str(ROOT / "tests/support")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [env.python, "-c", DRIVER], cwd=env.path, env=variables, **pipes
    ) as child:
        yield child


@pytest.fixture(params=["responses", "anthropic"])
def api(request):
    return request.param


@pytest.fixture
def says(api):
    return getattr(model_stand_in, api)


@pytest.fixture
def play(driver, endpoint, api, tmp_path):
    def run(*script, scenario="count", flags=(), code=0, api=api):
        endpoint.play(*script)
        command = ["eval", "eval_desk:world", "--json", "--scenario", scenario, *flags]
        command += ["--model", "m", "--api", api, "--base-url", endpoint.url]
        command += ["--data-dir", tmp_path, "--out", tmp_path / "run"]
        print(json.dumps(list(map(str, command))), file=driver.stdin, flush=True)
        exit_code, out = json.loads(driver.stdout.readline())
        assert exit_code == code, out
        return json.loads(out)

    return run


def test_a_conversation_is_scored_and_its_reasoning_goes_back(play, says, endpoint, api):
    first = says("Looking.", LOOK, ("move", CLOSE), thought="T-1 it is.")
    flags = "--seed", 1, "--model-options", '{"metadata": {"user_id": "u"}}'
    summary = play(first, says("Done."), scenario="close", flags=flags)
    assert (summary["passed"], summary["mean_steps"]) == (1, 2)
    tokens = [summary[f"{kind}_tokens"] for kind in ("input", "cached", "output", "reasoning")]
    assert tokens == [200, 120, 20, 8 if api == "responses" else 0]
    path = "/v1/responses" if api == "responses" else "/v1/messages"
    assert endpoint.paths[0].partition("?")[0] == path
    request = endpoint.requests[1]
    assert [each["name"] for each in request["tools"]] == ["get", "move", "tally", "submit"]
    assert request["metadata"] == {"user_id": "u"} and "seed" not in request
    sent = json.dumps(request)
    assert all(each in sent for each in ("Be brief.", "sealed", "T-1 it is.", "status"))
    assert "$ref" not in sent
    with open(summary["report"]) as report:
        assert "T-1 it is." in report.read()


def test_reasoning_and_a_cut_off_reply_are_no_answer(play, says):
    replies = says("<think>2.</think>Unsure."), says(thought="2."), says("2", cut_off=True)
    summary = play(*replies, flags=("--trials", 3))
    assert (summary["failed"], summary["stopped"]) == (3, {"cut_off": 1, "empty_reply": 1})


def test_the_sdk_does_not_redraw_a_garbled_call(play, says, endpoint):
    summary = play(error(500, "error parsing tool call: raw='{oops'", AT_ONCE), says("2"))
    assert (summary["passed"], summary["mean_steps"], len(endpoint.requests)) == (1, 1, 2)
    assert "could not be parsed" in json.dumps(endpoint.requests[1])


def test_a_bad_call_goes_back_to_the_model(play, says, endpoint, api):
    arguments = '{"key": ' if api == "responses" else {"key": 1}
    summary = play(says(None, ("get", arguments), ("no such tool", {})), says("2"))
    assert (summary["passed"], summary["mean_steps"]) == (1, 2)
    sent = json.dumps(endpoint.requests[1])
    assert "invalid_arguments" in sent and "unknown_tool" in sent


def test_rate_limits_and_outages_are_retried_once_each(play, says, endpoint):
    failures = [error(status, "Later.", AT_ONCE, code=502) for status in (429, 529, 200)]
    summary = play(*failures, says("2"))
    assert (summary["passed"], summary["retried_requests"], len(endpoint.requests)) == (1, 3, 4)


def test_a_full_context_is_graded(play, says, api):
    full = {
        "responses": error(400, "Your input is too big.", code="context_length_exceeded"),
        "anthropic": error(400, "prompt is too long: 9 > 8", type="invalid_request_error"),
    }
    assert play(says(None, LOOK), full[api])["stopped"] == {"context_full": 1}


def test_no_credit_stops_the_run(play, endpoint, api):
    empty = {
        "responses": error(429, "You exceeded your quota.", code="insufficient_quota"),
        "anthropic": error(400, "Your credit balance is too low", type="invalid_request_error"),
    }
    assert play(empty[api], flags=("--trials", 3), code=1)["pending"] == 2
    assert len(endpoint.requests) == 1


def test_a_reply_in_another_shape_is_an_error(play):
    assert play(chat("2"), flags=("--retries", 0), code=1)["errors"] == 1


def test_a_run_that_chat_refused_continues_in_flight_on_another_api(play, says):
    play(error(400, "Please use /v1/responses instead."), api="chat", code=1)
    assert play(says("2"), flags=("--trials", 8, "--in-flight", 8))["passed"] == 8


@pytest.mark.parametrize("api", ["responses"])
def test_a_model_that_does_not_reason_is_not_asked_for_its_reasoning_again(play, says, endpoint):
    refusal = error(400, "Encrypted content is not supported with this model.", param="include")
    assert play(refusal, says(None, LOOK), says("2"))["passed"] == 1
    assert ["include" in each for each in endpoint.requests] == [True, False, False]


@pytest.mark.parametrize("api", ["responses"])
def test_a_reply_that_used_up_its_limit_is_cut_off_whatever_the_server_says(play, says):
    flags = "--model-options", '{"max_output_tokens": 10}'
    assert play(says("2"), flags=flags)["stopped"] == {"cut_off": 1}


def test_a_model_plays_the_user_for_a_command(driver, says, endpoint, api, tmp_path):
    endpoint.play(says("Hi."), says(None, ("sign", {"id": 9})), says("Yes."), says("###STOP###"))
    command = ["eval", "shop_world:world", "--json", "--scenario", "signing", "--seed", 1]
    command += ["--agent-command", shop_agent.COMMAND, "--data-dir", tmp_path]
    command += ["--user-model", "u", "--user-api", api, "--user-base-url", endpoint.url]
    print(json.dumps(list(map(str, command))), file=driver.stdin, flush=True)
    exit_code, out = json.loads(driver.stdout.readline())
    assert exit_code == 0, out
    summary = json.loads(out)
    assert (summary["passed"], summary["mean_steps"], len(endpoint.requests)) == (1, 3, 4)
    assert summary["user_input_tokens"] > summary["input_tokens"] == 0
    assert all(each in str(endpoint.requests[2]) for each in (SECRET, "Do you confirm?", "signed"))
