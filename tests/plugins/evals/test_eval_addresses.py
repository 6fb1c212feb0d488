import shlex
from pathlib import Path

import pytest

import eval_outsiders
from worldhost.recordings import Recordings

WORLD = "eval_outsiders:world"


@pytest.fixture
def seen():
    eval_outsiders.seen.clear()
    return eval_outsiders.seen


def results(summary):
    return summary["scenarios"][0]["results"]


@pytest.mark.parametrize(("agent", "in_flight"), [("over_http", 1), ("over_mcp", 3)])
def test_each_rollout_reaches_its_own_episode_and_calls_are_steps(evaluate, agent, in_flight):
    flags = "--trials", 3, "--in-flight", in_flight
    summary = evaluate("--agent", f"eval_outsiders:{agent}", *flags, world=WORLD)
    assert [(each["status"], each["steps"]) for each in results(summary)] == [("passed", 1)] * 3


def test_nothing_of_the_harness_is_offered_and_an_address_ends_with_its_rollout(evaluate, seen):
    evaluate("--agent", "eval_outsiders:curious", "--trials", 2, world=WORLD)
    first, second = seen
    assert first["url"].startswith("http://127.0.0.1:") and first["url"] != second["url"]
    assert second["tools"] == ["add", "spin", "submit"]
    assert (second["hidden"], second["harness"]) == ("unknown_tool", {404})
    assert second["earlier"] == [404]


def test_an_agent_that_ignores_the_step_limit_is_stopped_and_graded(evaluate, seen):
    summary = evaluate("--agent", "eval_outsiders:restless", "--max-steps", 2, world=WORLD)
    (result,) = results(summary)
    assert (result["status"], result["stopped"], result["steps"]) == ("failed", "max_steps", 2)
    assert seen[0] == {"result": ["milk", "0"]} or seen[0] == {"result": ["0", "milk"]}
    assert all(each["error"]["code"] == "episode_over" for each in seen[1:])
    assert Recordings(summary["data_dir"]).open(result["episode"]).turn_count == 2


def test_an_endless_tool_answers_timeout_and_the_rollout_goes_on(evaluate):
    Path("limits.toml").write_text("[limits]\ncall_seconds = 0.5")
    summary = evaluate("--agent", "eval_outsiders:patient", "--config", "limits.toml", world=WORLD)
    assert (summary["passed"], summary["mean_steps"]) == (1, 2)


def test_a_commands_words_are_filled_in_and_no_shell_sees_them(evaluate):
    script = 'ls -A >&2; printf "<%s>" "$@" >&2; cat "$4" >&2; echo " saved "'
    command = f"sh -c {shlex.quote(script)} sh {{prompt}} {{system}} {{a}} {{mcp_config}}"
    summary = evaluate("--agent-command", command, world=WORLD)
    recording = Recordings(summary["data_dir"]).open(results(summary)[0]["episode"])
    submitted, note = recording.entries()
    assert submitted["arguments"] == {"answer": "saved"} and note["exit_status"] == 0
    assert note["stderr"].startswith(f"<{eval_outsiders.PROMPT}><><{{a}}></")
    assert '{"board": {"type": "http", "url": "http://127.0.0.1:' in note["stderr"]
    assert "mcpServers" in Path(summary["report"]).read_text()


@pytest.mark.parametrize(
    ("script", "stopped", "failure"),
    [
        (
            "echo 2; echo no key >&2; exit 3",
            "command_failed",
            "exited with 3, after printing: no key",
        ),
        ("echo 2; kill -9 $$", "command_failed", "was ended by signal 9"),
        ("echo 2; sleep 60", "command_timed_out", None),
    ],
)
def test_a_command_cannot_turn_its_failure_into_an_error(evaluate, script, stopped, failure):
    seconds = 60 if failure else 0.2
    flags = "--scenario", "count", "--max-seconds", seconds
    command = f"sh -c {shlex.quote(script)}"
    (result,) = results(evaluate("--agent-command", command, *flags, code=1 if failure else 0))
    assert (result["status"], result["score"]) == ("failed", 0)
    assert (result["stopped"], result["command_failure"]) == (stopped, failure)


def test_a_command_that_never_works_fails_the_run_and_keeps_its_scores(cli, evaluate):
    ran = cli("eval", "eval_desk:world", "--agent-command", "env no-such-program", "--out", "run")
    assert ran.code == 1 and ran.err.count("the command exited with 127") == 1
    assert "3 scored rollouts" in ran.out
    for text in (ran.out, ran.err, Path("run/report.html").read_text()):
        assert "say nothing about the agent" in text
    sometimes = """sh -c 'test "$0" != "Close T-1."' {prompt}"""
    assert evaluate("--agent-command", sometimes)["stopped"] == {"command_failed": 1}


def test_a_program_that_cannot_start_is_an_error(evaluate):
    Path("agent").write_text("#!/no/such/interpreter\n")
    Path("agent").chmod(0o700)
    (result,) = results(evaluate("--agent-command", "./agent", "--scenario", "count", code=1))
    assert result["status"] == "error" and "cannot run" in result["reason"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["no-such-program"], "not on PATH"),
        (["echo 'open"], "cannot be split"),
        (["{prompt}"], "starts with a program"),
        (["echo {http_url}"], "has no http_url"),
        (["echo", "--agent", "nothing"], "give either"),
    ],
)
def test_a_bad_command_starts_no_run(cli, flags, message):
    ran = cli("eval", "eval_desk:world", "--out", "run", "--agent-command", *flags)
    assert ran.code and message in ran.err and not Path("run").exists()


def test_likely_mistakes_in_a_command_are_pointed_out(cli):
    Path("agent.py").touch()
    command = "echo agent.py {promt} | tail"
    ran = cli("eval", "eval_desk:world", "--scenario", "count", "--agent-command", command)
    assert all(each in ran.err for each in ("empty folder", "'prompt'", "no shell runs"))


def test_an_agent_talks_to_a_scenarios_user_through_its_address(evaluate):
    flags = "--agent", "eval_outsiders:talkative", "--scenario", "cancel"
    summary = evaluate(*flags, world="shop_world:world")
    assert (summary["passed"], summary["mean_steps"]) == (1, 3)
