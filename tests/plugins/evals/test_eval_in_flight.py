"""`--in-flight`: rollouts share a process, and none changes another's result."""

import json
import re
from pathlib import Path

import pytest

import eval_flock
from eval_desk import outcomes

SWAMP = "eval_swamp:world"


def test_rollouts_run_at_once(evaluate):
    eval_flock.arrived.clear()
    summary = evaluate("--agent", "eval_flock:gregarious", "--trials", 2, "--in-flight", 6)
    assert summary["passed"] == 6


def test_scores_do_not_depend_on_it_even_if_the_agent_draws(evaluate):
    arguments = "--agent", "eval_flock:lucky", "--trials", 5, "--seed", 3
    alone = outcomes(evaluate(*arguments))
    assert {status for status, _, _ in alone.values()} == {"passed", "failed"}
    assert outcomes(evaluate(*arguments, "--in-flight", 7)) == alone


@pytest.mark.parametrize(
    ("agent", "said"),
    [
        ("waits", "ran past --max-seconds 0.3"),
        ("blocks", "ran past --max-seconds 0.3"),
        ("blocks_in_a_task", "ran past --max-seconds 0.3"),
        ("exits", "SystemExit(3)"),
    ],
)
def test_one_rollouts_trouble_is_not_anothers(evaluate, agent, said):
    Path("c.toml").write_text("[limits]\ncall_seconds = 0.1")
    arguments = "--agent", f"eval_flock:{agent}", "--tag", "both", "--config", "c.toml"
    seconds = 0.3 if "max-seconds" in said else 60
    summary = evaluate(*arguments, "--in-flight", 2, "--max-seconds", seconds, code=1, world=SWAMP)
    trap, fine = (row["results"][0] for row in summary["scenarios"])
    assert (trap["status"], fine["status"]) == ("error", "passed") and said in trap["reason"]


@pytest.mark.parametrize(
    ("call_seconds", "max_seconds", "stopped"), [(0.1, 60, "tool_error"), (60, 0.2, "max_seconds")]
)
def test_a_slow_call_in_flight_is_graded(evaluate, call_seconds, max_seconds, stopped):
    Path("c.toml").write_text(f"[limits]\ncall_seconds = {call_seconds}")
    arguments = "--agent", "eval_flock:stalls", "--tag", "both", "--config", "c.toml"
    summary = evaluate(*arguments, "--in-flight", 2, "--max-seconds", max_seconds, world=SWAMP)
    assert (summary["scored"], summary["stopped"]) == (2, {stopped: 1})


def test_an_interrupt_leaves_the_rollouts_in_flight_pending(evaluate):
    summary = evaluate("--agent", "eval_flock:interrupted", "--in-flight", 3, code=130)
    assert (summary["pending"], summary["errors"]) == (3, 0)


def test_a_plain_function_runs_alone_and_eval_says_so(cli):
    ran = cli("eval", "eval_desk:world", "--agent", "eval_desk:competent", "--in-flight", 4)
    assert ran.code == 0 and "is not async" in ran.err


def test_the_progress_line_counts_the_results_that_were_kept(cli):
    command = "eval", "eval_desk:world", "--agent", "eval_desk:competent", "--out", "run"
    cli(*command)
    line = "6/6 done, 0 in flight, 100% passed, 66 tokens, 0:00:00 left"
    assert re.search(f"^{line}$", cli(*command, "--trials", 2).err, re.MULTILINE)


def test_replaced_attempts_are_counted_with_their_tokens(evaluate, cli):
    Path("spendthrift.py").write_text("""
import pathlib
def act(task):
    task.add_tokens(100, 10, cached=80, reasoning=4)
    assert pathlib.Path("mended").exists()
""")
    arguments = "--agent", "spendthrift:act", "--scenario", "leave", "--out", "run"
    evaluate(*arguments, code=1)
    evaluate(*arguments, code=1)
    Path("mended").touch()
    shown = cli("eval", "eval_desk:world", *arguments).out
    assert "100 in (80 cached), 10 out (4 reasoning)" in shown
    assert "leave out 2 replaced attempts: 200 in (160 cached), 20 out (8 reasoning)" in shown
    assert json.loads(Path("run/summary.json").read_text())["replaced"]["attempts"] == 2
