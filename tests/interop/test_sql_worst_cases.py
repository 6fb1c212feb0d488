"""No query takes more than a few seconds or a few hundred megabytes, or fails a neighbour."""

import json
import subprocess
import sys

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
    assert set(report["bystander"]) <= {"[[2]]"}
