"""Ray probes an outside address when it starts, so here it has a network with no route out."""

import json
import os
import tempfile
from pathlib import Path

import pytest

from environments import ROOT, run
from eval_desk import outcomes
from worldhost.recordings import Recordings

pytestmark = pytest.mark.timeout(900)

LOOPBACK_ONLY = """
import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
assert len(open("/proc/net/route").readlines()) <= 1, "this namespace has a route"
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.execvp(sys.argv[1], sys.argv[1:])
"""
WITH_A_CLUSTER = """
import ray, subprocess, sys
cluster = ray.init(address="local", num_cpus=2, include_dashboard=False, log_to_driver=False)
address = cluster.address_info["gcs_address"]
sys.exit(subprocess.run([*sys.argv[1:], "--ray-address", address]).returncode)
"""


@pytest.fixture(scope="module")
def env(make_env, wheel):
    return make_env(f"{wheel}[ray]")


@pytest.fixture
def worldhost(env, tmp_path):
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="ray") as home:
        variables = {
            "PATH": f"{os.environ['PATH']}{os.pathsep}/usr/sbin",
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "PYTHONPATH": str(ROOT / "tests/support"),
        }

        def isolated(*arguments, code=0, through=()):
            namespace = "unshare", "--map-root-user", "--net", env.python, "-c", LOOPBACK_ONLY
            command = *namespace, *through, env.bin("worldhost"), *arguments
            done = run(*command, check=False, cwd=tmp_path, env=variables)
            assert done.returncode == code, done.stderr
            return done.stdout

        yield isolated


def test_ray_gives_the_grades_of_two_jobs_and_survives_dead_workers(worldhost):
    command = "eval", "eval_desk:world", "--trials", 6, "--seed", 3, "--jobs", 2, "--json"
    local = outcomes(json.loads(worldhost(*command, "--agent", "eval_desk:lucky")))
    assert {status for status, _, _ in local.values()} == {"passed", "failed"}
    on_ray = worldhost(*command, "--agent", "eval_desk:dies", "--engine", "ray", code=1)
    assert json.loads(on_ray)["retried"]["scored"] == 1
    assert outcomes(json.loads(on_ray)) == local | {("count", 2): ("error", None, 0)}


def test_a_running_cluster_sends_its_recordings_back(worldhost, env):
    command = "eval", "projecttracker", "--agent", "solution", "--json"
    local = json.loads(worldhost(*command, "--jobs", 2))
    joined = json.loads(
        worldhost(*command, "--engine", "ray", through=(env.python, "-c", WITH_A_CLUSTER))
    )
    assert outcomes(joined) == outcomes(local) and joined["pass_rate"] == 1
    episode = joined["scenarios"][0]["results"][0]["episode"]
    assert episode in worldhost("read", episode)
    worldhost("replay", episode)


def test_rollouts_in_flight_on_ray_give_the_same_grades(worldhost):
    command = "eval", "eval_desk:world", "--agent", "eval_flock:lucky", "--trials", 6, "--json"
    on_ray = worldhost(*command, "--engine", "ray", "--jobs", 1, "--in-flight", 8)
    assert outcomes(json.loads(on_ray)) == outcomes(json.loads(worldhost(*command)))


def test_a_rollouts_addresses_work_on_ray(worldhost, env):
    program = f"{env.python} -S {ROOT}/tests/support/agent_program.py competent {{mcp_url}}"
    command = "eval", "eval_outsiders:world", "--agent-command", program, "--trials", 6, "--json"
    summary = json.loads(worldhost(*command, "--engine", "ray", "--jobs", 2, "--in-flight", 2))
    assert list(outcomes(summary).values()) == [("passed", 1, 1)] * 6


def test_every_rollout_is_scored_once_when_one_of_two_nodes_dies(worldhost, env, tmp_path):
    two_nodes = "unshare", "--pid", "--mount-proc", "--kill-child"
    two_nodes += env.python, ROOT / "tests/support/ray_nodes.py"
    command = "eval", "eval_desk:world", "--agent", "ray_nodes:agent", "--scenario", "close"
    command += "--trials", 12, "--engine", "ray", "--jobs", 4, "--data-dir", "data", "--out", "run"
    summary = json.loads(worldhost(*command, "--json", through=two_nodes))

    def trials(signal):
        return {int(each.name.split("-")[1]) for each in tmp_path.glob(f"signals/{signal}-*")}

    lines = Path(summary["out"], "results.jsonl").read_text().splitlines()
    results = [json.loads(line) for line in lines]
    assert sorted(each["trial"] for each in results) == list(range(1, 13))
    assert {each["status"] for each in results} == {"passed"}
    retried = {each["trial"] for each in results if each["earlier_attempts"]}
    assert len(trials("held")) == 2 and trials("held") <= retried
    assert trials("finished") - retried, "no result of the second node was kept"
    assert summary["retried"]["scored"] == summary["replaced"]["attempts"] == len(retried)
    recordings = Recordings(tmp_path / "data")
    assert len(list(tmp_path.glob("data/**/*.jsonl"))) == 12
    for each in results:
        turn, note = recordings.open(each["episode"]).entries()
        assert turn["tool"] == "move" and note["grade"]["passed"]
