import json
import subprocess
import sys
from pathlib import Path

import pytest

from eval_desk import outcomes

DESK = "eval_desk:world"
TASKS = """
version: 1
scenarios:
  - id: second
    prompt: Close T-2.
    tags: [mine]
    expectations: [{updated: {table: tickets, where: {key: T-2}, to: {status: done}}}]
    solution: [{tool: move, arguments: {key: T-2, status: done}}]
  - id: broken
    prompt: Anything.
    expectations: [{inserted: no_such_table}]
    answer: x
"""


def counts(summary):
    return [summary[name] for name in ("rollouts", "passed", "ungradeable", "errors")]


def test_projecttracker_is_passed_by_its_solutions_and_not_by_idleness(evaluate):
    solved = evaluate("--agent", "solution", "--fail-under", 1, world="projecttracker")
    assert solved["passed"] == solved["rollouts"] == len(solved["scenarios"]) >= 20
    idle = evaluate("--agent", "nothing", world="projecttracker")
    assert idle["pass_rate_needing_work"] == 0 and idle["errors"] == 0
    assert idle["out"] != solved["out"]


def test_the_table_says_what_doing_nothing_earns(cli):
    ran = cli("eval", DESK, "--agent", "nothing")
    assert "1 of 3 scored rollouts" in ran.out and "95% interval" in ran.out
    assert "Doing nothing passes 1 scenario. On the rest, the pass rate is 0%." in ran.out
    assert "3/3" in ran.err


@pytest.mark.parametrize("agent", ["competent", "awaited"])
def test_a_function_is_an_agent_and_its_prints_stay_out_of_the_json(evaluate, agent):
    summary = evaluate("--agent", f"eval_desk:{agent}", "--trials", 2)
    assert counts(summary) == [6, 6, 0, 0]
    assert (summary["input_tokens"], summary["output_tokens"]) == (60, 6)


def test_rollouts_can_be_read_and_replayed(evaluate, cli):
    summary = evaluate("--agent", "solution", "--tag", "edit", "--data-dir", "data")
    [row] = summary["scenarios"]
    episode = row["results"][0]["episode"]
    assert "move" in cli("read", episode, "--data-dir", "data").out
    assert cli("replay", episode, "--data-dir", "data").code == 0


def test_an_agent_that_swallows_exceptions_still_runs_out_of_steps(evaluate):
    summary = evaluate("--agent", "eval_desk:restless", "--scenario", "close", "--max-steps", 3)
    assert outcomes(summary) == {("close", 1): ("failed", 0, 3)}
    assert summary["stopped"] == {"max_steps": 1}


def test_submitting_takes_no_step(evaluate):
    assert evaluate("--agent", "eval_desk:competent", "--max-steps", 1)["passed"] == 3


def test_an_uncaught_tool_error_is_the_agents_failure(evaluate):
    summary = evaluate("--agent", "eval_desk:careless", "--scenario", "close")
    assert (summary["failed"], summary["errors"], summary["stopped"]) == (1, 0, {"tool_error": 1})


def test_a_crash_is_counted_apart_and_run_again_on_resume(evaluate):
    arguments = "--agent", "eval_desk:crashes_on_count", "--out", "run"
    first = evaluate(*arguments, "--fail-under", 0.5, code=1)
    assert counts(first) == [3, 2, 0, 1] and first["pass_rate"] == first["mean_score"] == 1
    assert "KeyError at" in first["scenarios"][1]["results"][0]["reason"]
    Path("mended").touch()
    second = evaluate(*arguments)
    assert counts(second) == [3, 3, 0, 0]
    assert second["scenarios"][0] == first["scenarios"][0]
    assert second["retried"] == {"scored": 1, "passed": 1}
    assert "1 scored rollout ran again" in Path(second["report"]).read_text()


def test_a_file_of_scenarios_with_a_broken_grader(evaluate):
    Path("tasks.yaml").write_text(TASKS)
    summary = evaluate("--agent", "solution", "--scenario", "tasks.yaml", code=1)
    assert counts(summary) == [2, 1, 1, 0] and summary["pass_rate"] == summary["mean_score"] == 1
    assert summary["scenarios"][1]["pass_rate"] is None
    tagged = evaluate("--agent", "solution", "--scenario", "tasks.yaml", "--tag", "mine")
    assert list(outcomes(tagged)) == [("second", 1)]


def test_a_solution_function_gets_the_worlds_own_objects(evaluate):
    Path("tasks.py").write_text("""
from eval_desk import Missing
from worldhost import Scenario, expect

def solve(call):
    try:
        call("get", {"key": "T-9"})
    except Missing:
        return call("get", {"key": "T-2"}).status

scenarios = [Scenario("s", "Its status?", expectations=[expect.answer("open")], solution=solve)]
""")
    assert evaluate("--agent", "solution", "--scenario", "tasks.py")["passed"] == 1


def test_a_missing_solution_is_not_a_pass(evaluate):
    Path("t.yaml").write_text(
        "version: 1\nscenarios: [{id: s, prompt: Rest., expectations: [{unchanged: tickets}]}]"
    )
    assert counts(evaluate("--agent", "solution", "--scenario", "t.yaml", code=1)) == [1, 0, 0, 1]


def test_results_depend_on_the_seed_but_not_on_jobs_or_dead_workers(evaluate):
    arguments = "--trials", 6, "--seed", 3
    alone = outcomes(evaluate("--agent", "eval_desk:lucky", *arguments))
    assert {status for status, _, _ in alone.values()} == {"passed", "failed"}
    assert alone != outcomes(evaluate("--agent", "eval_desk:lucky", "--trials", 6, "--seed", 4))
    pooled = evaluate("--agent", "eval_desk:dies", *arguments, "--jobs", 2, code=1)
    assert pooled["retried"]["scored"] == 1
    assert outcomes(pooled) == alone | {("count", 2): ("error", None, 0)}


def test_an_interrupted_run_continues_even_after_a_torn_line(evaluate):
    arguments = "--agent", "eval_desk:interrupted_once", "--out", "run"
    first = evaluate(*arguments, code=130)
    assert (first["rollouts"], first["pending"]) == (2, 1)
    with open("run/results.jsonl", "a") as file:
        file.write('{"format": "worldh')
    second = evaluate(*arguments, "--trials", 2)
    assert counts(second) == [6, 6, 0, 0]
    assert second["scenarios"][0]["results"][0] == first["scenarios"][0]["results"][0]
    lines = Path("run/results.jsonl").read_text().splitlines()
    assert [json.loads(line)["format"] for line in lines] == ["worldhost.eval-result/1"] * 6


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (("--agent", "solution"), 'its agent is "nothing"'),
        (("--seed", 1), "its seed is null"),
        (("--trials", 1), "it has 2 trials"),
        (("--tag", "edit"), "it includes the scenario 'count'"),
    ],
)
def test_a_folder_never_mixes_two_runs(cli, change, said):
    command = "eval", DESK, "--agent", "nothing", "--max-steps", 9, "--trials", 2, "--out", "run"
    cli(*command)
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    ran = cli(*command, *change)
    assert ran.code == 1 and said in ran.err
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before


def test_a_changed_scenario_is_neither_resumed_nor_compared(cli):
    command = "eval", DESK, "--agent", "solution", "--scenario", "t.yaml", "--tag", "mine"
    Path("t.yaml").write_text(TASKS)
    cli(*command, "--out", "a")
    Path("t.yaml").write_text(TASKS.replace("to: {status: done}", "to: {status: open}"))
    assert "'second' has changed" in cli(*command, "--out", "a").err
    assert "1 scenario changed between the runs" in cli(*command, "--compare", "a").out


def test_other_peoples_files_and_newer_formats_are_left_alone(cli):
    Path("report.html").write_text("mine")
    assert cli("eval", DESK, "--agent", "nothing", "--out", ".").code == 1
    assert Path("report.html").read_text() == "mine"
    Path("run.json").write_text('{"format": "worldhost.eval-run/2"}')
    assert "upgrade worldhost" in cli("eval", DESK, "--agent", "nothing", "--out", ".").err


def test_two_runs_are_compared_by_scenario(evaluate, cli):
    evaluate("--agent", "solution", "--out", "good")
    inline = evaluate("--agent", "nothing", "--out", "bad", "--compare", "good")["comparison"]
    assert (inline["improved"], inline["regressed"]) == ([], ["close", "count"])
    assert inline["difference"] == pytest.approx(-2 / 3) and inline["p_value"] == 0.5
    ran = cli("eval", "--compare", "bad", "good")
    assert ran.code == 0 and "+66.7 points on 3 scenarios" in ran.out
    assert cli("eval", "--compare", "good", "bad", "--fail-under", 0.5).code == 1


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        ((), 2, "give either --agent"),
        (("--agent", "nothing", "--model", "m"), 2, "give either --agent"),
        (("--agent", "nothing", "--fail-under", 80), 2, "from 0 to 1"),
        (("--agent", "nothing", "--fail-under", 0.5), 1, "33.3% is under"),
        (("--agent", "nothing", "--max-seconds", "inf"), 2, "at most 1,000,000"),
        (("--agent", "nothing", "--ray-address", "auto"), 2, "needs --engine ray"),
        (("--agent", "soluton"), 1, "Did you mean 'solution'"),
        (("--agent", "eval_desk:CLOSE"), 1, "cannot be an agent"),
        (("--agent", "nothing", "--scenario", "clos"), 1, "Did you mean 'close'"),
        (("--agent", "nothing", "--scenario", "gone.yaml"), 1, "no such file"),
        (("--agent", "nothing", "--tag", "zzz"), 1, "Tags: edit"),
        (("--agent", "nothing", "--compare", "gone"), 1, "holds no run.json"),
        (("--model", "m", "--base-url", "127.0.0.1:1"), 2, "must look like"),
        (("--model", "m", "--model-options", "[]"), 2, "a JSON object"),
    ],
)
def test_mistakes_name_their_fix(cli, arguments, code, said):
    ran = cli("eval", DESK, *arguments)
    assert ran.code == code and said in ran.err


@pytest.mark.parametrize("flag", ["--fixture", "--now", "--clock-mode"])
def test_a_mistyped_reset_flag_starts_no_run(cli, tmp_path, flag):
    ran = cli("eval", DESK, "--agent", "nothing", flag, "oops", "--out", tmp_path / "run")
    assert (ran.code, ran.out, len(ran.err.splitlines())) == (1, "", 1) and "oops" in ran.err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("extra", "arguments"),
    [("openai", ("--model", "m")), ("ray", ("--agent", "nothing", "--engine", "ray"))],
)
def test_a_missing_extra_gives_the_install_command(cli, monkeypatch, extra, arguments):
    monkeypatch.setitem(sys.modules, extra, None)
    ran = cli("eval", DESK, *arguments)
    assert ran.code == 1 and f"pip install 'worldhost[{extra}]'" in ran.err


LOGGING_AGENT = """
class Log:
    file = open("agent.log", "w")

def act(task):
    Log.file.write("acted")
"""


def test_a_file_that_an_agent_leaves_open_is_flushed_at_the_exit(tmp_path):
    (tmp_path / "logging_agent.py").write_text(LOGGING_AGENT)
    program = [Path(sys.executable).with_name("worldhost"), "eval", "projecttracker"]
    options = ["--agent", "logging_agent:act", "--scenario", "decline-duplicate-bug"]
    subprocess.run([*program, *options, "--data-dir", "data"], cwd=tmp_path, check=True)
    assert (tmp_path / "agent.log").read_text() == "acted"
