"""Two Ray nodes joined by a veth pair, of which the second is killed in mid-run.

Run it as `ray_nodes.py COMMAND...` in new user, network, mount and process namespaces. It gives the
command `--ray-address`. Every process of Ray ends with this one.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

HEAD, SECOND, PORT = "10.200.0.1", "10.200.0.2", 6379
ADDRESS = f"{HEAD}:{PORT}"
# The nodes share this folder for the test's own signals. They do not share `data`.
SIGNALS = Path("signals")
FINISHED_BEFORE_THE_KILL = 2
RAY = str(Path(sys.executable).with_name("ray"))
START = f"{RAY} start --block --disable-usage-stats --object-store-memory 80000000"
SETTINGS = {
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": os.urandom(32).hex(),
    # A busy machine starts a node slowly.
    "RAY_raylet_start_wait_time_s": "240",
    "RAY_agent_register_timeout_ms": "240000",
    # Ray's defaults take about a minute to give up on a silent node.
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_timeout_ms": "3000",
}


def wait_until(condition, *processes):
    deadline = time.monotonic() + 300
    while not condition():
        assert all(each.poll() is None for each in processes), "a process ended early"
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)


def agent(task):
    """Passes. The second node finishes some rollouts, and then holds one on each CPU."""
    task.call("move", key="T-1", status="done")
    # Too large for Ray to send with its reply, so the recording waits in the node's object store.
    task.add_message({"role": "assistant", "content": "x" * 200_000})
    if os.environ.get("NODE") != "second":
        wait_until((SIGNALS / "killed").exists)
    elif len(list(SIGNALS.glob("finished-*"))) < FINISHED_BEFORE_THE_KILL:
        (SIGNALS / f"finished-{task.trial}").touch()
    else:
        (SIGNALS / f"held-{task.trial}").touch()
        time.sleep(600)


def shell(script):
    subprocess.run(["sh", "-ec", script], check=True)


def start_second_node():
    script = f"""
        mount -t tmpfs tmpfs data
        touch {SIGNALS}/namespace
        until [ -e {SIGNALS}/linked ]; do sleep 0.05; done
        ip link set lo up
        ip address add {SECOND}/24 dev second
        ip link set second up
        test -z "$(ip route show default)"
        NODE=second exec {START} --address {ADDRESS} --node-ip-address {SECOND} --num-cpus 2
    """
    namespaces = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
    node = subprocess.Popen([*namespaces, "sh", "-ec", script], stdout=sys.stderr)
    wait_until((SIGNALS / "namespace").exists, node)
    shell(f"""
        ip link add head type veth peer name second netns {node.pid}
        ip address add {HEAD}/24 dev head
        ip link set head up
        test -z "$(ip route show default)"
    """)
    return node


def main(command):
    assert os.getpid() == 1, "this needs a process namespace of its own"
    assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "this namespace has a route"
    os.environ.update(SETTINGS)
    SIGNALS.mkdir()
    Path("data").mkdir()
    # The pair will go with the second node's namespace, and the head must keep its address.
    shell(f"ip link set lo up; ip address add {HEAD}/32 dev lo")
    second = start_second_node()
    head = f"{START} --head --include-dashboard false --node-ip-address {HEAD} --port {PORT}"
    first = subprocess.Popen([*head.split(), "--num-cpus", "1"], stdout=sys.stderr)
    wait_until(Path(os.environ["RAY_TMPDIR"], "ray", "ray_current_cluster").exists, first)
    (SIGNALS / "linked").touch()
    run = subprocess.Popen([*command, "--ray-address", ADDRESS])
    wait_until(lambda: len(list(SIGNALS.glob("held-*"))) == 2, first, second, run)
    # As in a power cut, the other node is not told that the connections have closed.
    shell("ip link set head down")
    second.kill()
    (SIGNALS / "killed").touch()
    # Left to itself, Ray would wait for the dead node's tasks for longer than this.
    return run.wait(timeout=150)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
