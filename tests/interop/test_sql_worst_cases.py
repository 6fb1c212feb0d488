"""No query takes more than a few seconds or a few hundred megabytes, or fails a neighbour."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import sql_worst_cases


@pytest.mark.parametrize("name", sql_worst_cases.WORST_CASES)
def test_a_worst_case_stays_in_bounds(name):
    done = subprocess.run(
        [sys.executable, sql_worst_cases.__file__, name], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["megabytes"] < 400, report
    # Processor time, which a busy machine does not stretch.
    assert report["cpu_seconds"] < 10, report
    assert report["changes"] == 0
    assert report["afterwards"] == [[2]]
    assert report["bystander"] == ["[[2]]"]


FORKING = """
import os
from sql_world import count_to, exploding_ctes, world
import worldhost

worldhost.set_limits(worldhost.Limits(sql_seconds=2, sql_steps=10**15))

def play():
    with world.instance() as inst:
        print(inst.call("run_sql", query=exploding_ctes(4))["row_count"], flush=True)
        try:
            inst.call("run_sql", query=count_to(10**15) + "SELECT count(*) FROM c")
        except worldhost.ToolError as error:
            print(error.details["kind"], flush=True)

play()
if os.fork() == 0:
    play()
    raise SystemExit
os.wait()
play()
"""


def test_the_bounds_hold_on_both_sides_of_a_fork():
    done = subprocess.run(
        [sys.executable, "-c", FORKING],
        cwd=Path(sql_worst_cases.__file__).parent,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.stdout.split() == ["3", "limit"] * 3, done.stderr
