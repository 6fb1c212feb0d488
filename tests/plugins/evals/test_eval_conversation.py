import json
import threading
from pathlib import Path

import pytest

import shop_agent
from model_stand_in import StandIn, chat, error
from shop_world import SECRET

USAGE = {"prompt_tokens": 10, "completion_tokens": 1}


@pytest.fixture(scope="module")
def endpoint():
    with StandIn() as server:
        yield server


@pytest.fixture
def talk(evaluate, endpoint):
    """Run `eval` with a script for each side's model."""

    def run(agent, user, *flags, code=0, scenario="greeted"):
        lines = {"agent": iter(agent), "user": iter(user)}
        endpoint.play(lambda request: next(lines[request["model"]], error(500, "no more lines")))
        models = "--model", "agent", "--user-model", "user", "--base-url", endpoint.url
        rest = "--retries", "0", "--data-dir", "data", "--scenario", scenario, *flags
        return evaluate(*models, *rest, code=code, world="shop_world:world")

    return run


def polite_agent(task):
    if task.say("Do you confirm?") == "Yes.":
        task.call("cancel", id=1)
    task.say("Done.")
    assert task.done


async def async_agent(task):
    await task.asay("Do you confirm?")
    task.call("cancel", id=1)


def willing_user(turn):
    return "Yes." if "confirm" in turn.message else "###STOP###" if turn.messages[1:] else "Hi."


AGENT = [chat("Do you confirm?"), chat("Aside.", ("cancel", {"id": 1})), chat("All done.")]
USER = [chat(text, usage=USAGE) for text in ("Cancel order 1.", "Yes, do.", "###STOP###")]


def sent(endpoint, model):
    return [each for each in endpoint.requests if each["model"] == model]


def test_two_models_talk(talk, endpoint):
    summary = talk(AGENT, USER, "--seed", "1", "--max-steps", "3", "--out", "run")
    assert (summary["passed"], summary["mean_steps"], summary["user"]) == (1, 3, "user")
    assert (summary["user_input_tokens"], summary["input_tokens"]) == (30, 0)
    agent, user = sent(endpoint, "agent"), sent(endpoint, "user")
    assert [(each["role"], each["content"]) for each in agent[1]["messages"][1:]] == [
        ("assistant", "Hi! How can I help?"),
        ("user", "Cancel order 1."),
        ("assistant", "Do you confirm?"),
        ("user", "Yes, do."),
    ]
    assert "say" not in [each["function"]["name"] for each in agent[0]["tools"]]
    assert SECRET not in str(agent) and "Aside." not in str(user)
    assert {each["seed"] for each in user} == {agent[0]["seed"]}
    assert json.loads(Path("run/run.json").read_text())["settings"]["user"] == "user"


def test_past_its_last_step_it_fails_and_nobody_is_asked(talk, endpoint, evaluate):
    summary = talk(AGENT, USER, "--max-steps", "2", "--out", "run")
    assert (summary["failed"], summary["mean_score"]) == (1, 0)
    assert len(endpoint.requests) == 4 and "seed" not in endpoint.requests[0]
    assert evaluate("--regrade", "run", world="shop_world:world")["regraded"]["changed"] == []
    assert len(endpoint.requests) == 4


@pytest.mark.parametrize("lines", [0, 1])
def test_the_users_failure_is_an_error(talk, lines):
    summary = talk(AGENT, USER[:lines], code=1)
    assert (summary["errors"], summary["scored"]) == (1, 0)
    assert "the user failed" in summary["scenarios"][0]["results"][0]["reason"]


def test_functions_and_the_script_play_and_compare_tells_them_apart(evaluate, cli):
    def run(agent, *flags):
        return evaluate("--agent", agent, "--data-dir", "data", *flags, world="shop_world:world")

    assert run("solution")["pass_rate"] == 1
    assert run(f"{__name__}:async_agent", "--in-flight", "3")["pass_rate"] == 1
    assert run(f"{__name__}:polite_agent", "--out", "one")["pass_rate"] == 1
    other = run(f"{__name__}:polite_agent", "--user", f"{__name__}:willing_user", "--out", "two")
    assert other["pass_rate"] == 1
    assert "played by script before" in cli("eval", "--compare", "one", "two").out


RELEASE = threading.Event()


def user_who_hangs_on_a_question(turn):
    if "confirm" in turn.message:
        RELEASE.wait()
    return "Go on."


def user_who_hangs(turn):
    RELEASE.wait()


@pytest.mark.parametrize(
    ("user", "status"), [("user_who_hangs_on_a_question", "failed"), ("user_who_hangs", "error")]
)
def test_a_late_reply_is_an_error_unless_the_agents_words_cause_it(evaluate, user, status):
    players = "--agent", f"{__name__}:polite_agent", "--user", f"{__name__}:{user}"
    flags = "--scenario", "prompted", "--max-seconds", 1
    RELEASE.clear()
    try:
        summary = evaluate(*players, *flags, code=int(status == "error"), world="shop_world:world")
    finally:
        RELEASE.set()
    (result,) = summary["scenarios"][0]["results"]
    assert result["status"] == status
    assert ("the agent's words" if status == "failed" else "--max-seconds 1") in result["reason"]


@pytest.mark.parametrize(("steps", "passed"), [(3, 1), (1, 0)])
def test_a_command_talks_to_the_user_and_each_message_is_a_step(evaluate, steps, passed):
    flags = "--agent-command", shop_agent.COMMAND, "--scenario", "cancel", "--max-steps", steps
    summary = evaluate(*flags, world="shop_world:world")
    assert (summary["passed"], summary["scored"], summary["mean_steps"]) == (passed, 1, steps)
