"""`--agent-command` with real processes: workers, limits, Ctrl-C and kills. Linux only."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from environments import ROOT
from worldhost.recordings import Recordings

SUPPORT = ROOT / "tests/support"


@pytest.fixture
def start(tmp_path):
    started = []

    def run(arguments, *flags):
        program = shlex.join([sys.executable, "-S", str(SUPPORT / "agent_program.py")])
        command = [sys.executable, "-m", "worldhost", "eval", "eval_outsiders:world", "--json"]
        command += ["--agent-command", f"{program} {arguments}", "--data-dir", "data"]
        variables = os.environ | {"PYTHONPATH": str(SUPPORT), "TMPDIR": str(tmp_path)}
        options = {"cwd": tmp_path, "env": variables, "stdout": subprocess.PIPE, "process_group": 0}
        started.append(subprocess.Popen([*command, *map(str, flags)], **options))
        return started[-1]

    yield run
    for process in started:
        with process:
            process.kill()


def results(process, code=0):
    out, _ = process.communicate(timeout=90)
    assert process.returncode == code
    return json.loads(out)["scenarios"][0]["results"]


def eventually(condition):
    give_up = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.05)


def families(folder):
    return [json.loads(path.read_text()) for path in folder.glob("*.json")]


def state_and_parent(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return "Z", "0"


def is_gone(family):
    has_ended = all(state_and_parent(each)[0] == "Z" for each in family["ids"])
    return has_ended and not os.path.exists(family["folder"])


def test_workers_with_several_in_flight_keep_their_episodes_apart(start):
    ran = results(start("competent {mcp_url}", "--trials", 8, "--jobs", 2, "--in-flight", 3))
    assert [(each["status"], each["steps"]) for each in ran] == [("passed", 1)] * 8


def test_the_step_limit_ends_the_program_with_no_time_limit(start):
    (ran,) = results(start("restless {mcp_url}", "--max-steps", 3, "--max-seconds", 0))
    assert (ran["status"], ran["stopped"], ran["steps"]) == ("failed", "max_steps", 3)


def test_a_submitted_answer_stands_however_the_program_ends(start):
    (ran,) = results(start("submits_then_hangs {mcp_url}", "--max-seconds", 8))
    assert (ran["status"], ran["stopped"]) == ("passed", None)


def test_output_is_bounded(start, tmp_path):
    (ran,) = results(start("noisy"))
    assert (ran["status"], ran["stopped"]) == ("failed", "answer_refused")
    (note,) = Recordings(tmp_path / "data").open(ran["episode"]).entries()
    assert note["stderr"].endswith("the end\n") and len(note["stderr"]) < 70_000


@pytest.mark.parametrize(
    ("seconds", "in_flight", "stopped"),
    [(0, 1, None), (100, 1, "command_timed_out"), (100, 2, "command_timed_out")],
)
def test_children_end_with_the_program_or_at_the_limit(
    start, tmp_path, seconds, in_flight, stopped
):
    flags = "--max-seconds", 3, "--trials", in_flight, "--in-flight", in_flight
    ran = results(start(f"family {tmp_path} {seconds}", *flags))
    assert [(each["status"], each["stopped"]) for each in ran] == [("failed", stopped)] * in_flight
    assert [is_gone(each) for each in families(tmp_path)] == [True] * in_flight


@pytest.mark.parametrize(
    ("number", "jobs", "in_flight"),
    [(signal.SIGINT, 1, 1), (signal.SIGINT, 1, 2), (signal.SIGINT, 2, 1), (signal.SIGKILL, 1, 2)],
)
def test_children_end_on_ctrl_c_or_a_kill(start, tmp_path, number, jobs, in_flight):
    flags = "--trials", 2, "--jobs", jobs, "--in-flight", in_flight
    process = start(f"family {tmp_path} 100", *flags)
    eventually(lambda: len(families(tmp_path)) == jobs * in_flight)
    os.killpg(process.pid, number)
    if number == signal.SIGINT:
        assert results(process, code=130) == []
    eventually(lambda: all(map(is_gone, families(tmp_path))))


def test_children_end_when_their_worker_dies_or_loses_its_parent(start, tmp_path):
    process = start(f"family {tmp_path} 100", "--jobs", 2)
    eventually(lambda: families(tmp_path))
    (first,) = families(tmp_path)
    keeper = first["ids"][1]
    os.kill(int(state_and_parent(keeper)[1]), signal.SIGKILL)
    eventually(lambda: is_gone(first) and len(families(tmp_path)) == 2)
    process.kill()
    eventually(lambda: all(map(is_gone, families(tmp_path))))
