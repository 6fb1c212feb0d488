"""Rollouts in flight in a pool of real worker processes."""

import importlib
import json
import multiprocessing
import sys
from collections import Counter

import pytest

from eval_desk import outcomes
from model_stand_in import StandIn, chat, error


@pytest.fixture
def evaluate(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        ran = cli("eval", "eval_desk:world", "--json", "--data-dir", tmp_path, *arguments)
        assert ran.code == code, ran.err
        return json.loads(ran.out)

    return run


def test_a_rollout_that_kills_its_worker_takes_no_others_score(evaluate):
    arguments = "--trials", 6, "--seed", 3
    alone = outcomes(evaluate("--agent", "eval_flock:lucky", *arguments))
    pooled = evaluate("--agent", "eval_flock:dies", *arguments, "-j", 2, "--in-flight", 8, code=1)
    assert outcomes(pooled) == alone | {("count", 2): ("error", None, 0)}


def test_a_death_among_quick_rollouts_is_charged_to_the_one_that_ran(evaluate, tmp_path):
    arguments = "--trials", 80, "--seed", 3
    alone = outcomes(evaluate("--agent", "eval_desk:lucky", *arguments))
    pooled = evaluate("--agent", "eval_desk:dies_late", *arguments, "-j", 2, code=1)
    assert outcomes(pooled) == alone | {("count", 40): ("error", None, 0)}
    begun = Counter((tmp_path / "begun").read_text().splitlines())
    assert {name: count for name, count in begun.items() if count > 1} == {"count 40": 3}
    assert pooled["replaced"]["attempts"] == 2


@pytest.fixture
def on_macos(monkeypatch):
    # Imported after the patch, it would look for a module that only macOS has.
    importlib.import_module("urllib.request")
    monkeypatch.setattr(sys, "platform", "darwin")


LOGGING_AGENT = """
class Log:
    file = open("agent.log", "a")

def act(task):
    Log.file.write("x")
"""


def test_a_spawned_worker_flushes_a_file_that_its_agent_left_open(evaluate, on_macos, tmp_path):
    (tmp_path / "unclosed_log.py").write_text(LOGGING_AGENT)
    evaluate("--agent", "unclosed_log:act", "--scenario", "count", "--trials", 4, "-j", 2)
    assert (tmp_path / "agent.log").read_text() == "xxxx"


def test_on_macos_workers_are_spawned_and_share_a_rate_limit(evaluate, on_macos, monkeypatch):
    methods, get_context = [], multiprocessing.get_context
    monkeypatch.setattr(
        multiprocessing, "get_context", lambda name: methods.append(name) or get_context(name)
    )
    with StandIn() as endpoint:
        endpoint.play(error(429, "Slow down.", {"Retry-After": "3"}), chat("2"))
        model = "--model", "m", "--base-url", endpoint.url, "--scenario", "count"
        # The wait is longer than this, and does not count against it.
        limit = "--max-seconds", 2.5
        assert evaluate(*model, "--trials", 40, "-j", 2, *limit)["passed"] == 40
    assert set(methods) == {"spawn"}
    # Left alone, the other worker would have run all the other rollouts during the wait.
    assert sum(moment < endpoint.times[0] + 3 for moment in endpoint.times) < 20


def test_a_call_that_never_returns_does_not_erase_its_rollout(cli, tmp_path):
    flags = "--agent", "eval_swamp:seizes", "--tag", "both", "-j", 2, "--max-seconds", 2
    ran = cli("eval", "eval_swamp:world", "--json", "--data-dir", tmp_path, *flags)
    assert ran.code == 0, ran.err
    summary = json.loads(ran.out)
    assert (summary["errors"], summary["stopped"]) == (0, {"max_seconds": 1})
    assert outcomes(summary) == {("trap", 1): ("failed", 0, 0), ("fine", 1): ("passed", 1, 0)}
