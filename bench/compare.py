"""worldhost beside an earlier commit and Seahaven, on Python 3.14, taking turns.

`make bench` runs this.
"""

import argparse
import contextlib
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import uvloop

import clients
import desk
import load
import peers
from chart import draw
from peers import ROOT, Peer
from timing import shown

_NOT_WORSE = 1 / 1.1
# Each with the ratios that it must reach, against the baseline and against Seahaven.
WORKLOADS: dict[str, tuple[str, dict[str, float]]] = {
    "create_small": (
        "Create, one read, destroy; 1 MB fixture",
        {"baseline": _NOT_WORSE, "seahaven": 6},
    ),
    "create_big": ("The same; 110 MB fixture", {"baseline": _NOT_WORSE, "seahaven": 100}),
    "read": ("One read call", {"baseline": _NOT_WORSE, "seahaven": 3}),
    "write": ("One write call", {"baseline": _NOT_WORSE, "seahaven": 1.5}),
    "episode": ("An episode in process", {"baseline": 1.2, "seahaven": 4}),
    "served": ("Served episodes a second, 64 clients", {"baseline": 1.2, "seahaven": 4}),
    "startup": ("From serve to a healthy server", {"baseline": _NOT_WORSE, "seahaven": 4}),
    "memory": ("Server memory, 500 open episodes", {"baseline": _NOT_WORSE, "seahaven": 2}),
    "stripe": ("An episode of the Stripe world", {"baseline": _NOT_WORSE, "seahaven": 1}),
    "eval": ("`eval --agent solution`, 1,860 rollouts, `--jobs 2`", {"baseline": 1.5}),
}
_IN_PROCESS = ("create_small", "create_big", "read", "write", "episode", "stripe")
# How many turns each peer has at a workload in process, in one round.
_TURNS = 15
# Two processes of one server differ in speed by a few percent, so each is started several times.
_SERVER_STARTS, _SERVED_TURNS = 3, 4
# A start or an eval can take a third longer than the next, so a ratio needs many of each.
_MORE_STARTUPS, _EVALS = 8, 7
# Of each of ProjectTracker's 31 scenarios.
_TRIALS = 60


class Bench:
    """Takes samples. `size` shortens every workload, to check that the benchmark runs."""

    def __init__(
        self, measured: dict[str, Peer], workloads: list[str], scratch: Path, size: float
    ) -> None:
        self.peers, self.workloads, self.scratch, self.size = measured, workloads, scratch, size
        # By workload, and then by peer or "sqlite".
        self.samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self._results: dict[str, Any] = {}

    def _check(self, what: str, name: str, results: Any) -> None:
        if self._results.setdefault(what, results) != results:
            raise RuntimeError(f"{self.peers[name].title} gave other results for {what}")

    def run_round(self, order: list[str]) -> None:
        self._in_process(order)
        for name in order if {"startup", "memory"} & set(self.workloads) else ():
            uvloop.run(self._startup_and_memory(name))
        for name in order * _MORE_STARTUPS if "startup" in self.workloads else ():
            with self._serve(name) as server:
                self.samples["startup"][name].append(server.startup_seconds)
        for _ in range(_SERVER_STARTS if "served" in self.workloads else 0):
            uvloop.run(self._throughput(order))
        for name in order * _EVALS if "eval" in self.workloads else ():
            if self.peers[name].framework == "worldhost":
                self._evaluation(name)

    def _in_process(self, order: list[str]) -> None:
        """The peers take short turns, so a slow spell of the machine meets all."""
        keys = [key for key in _IN_PROCESS if key in self.workloads]
        with contextlib.ExitStack() as stack:
            timers = {name: stack.enter_context(self._timer(name, keys)) for name in order}
            for key in keys:
                for name in order * _TURNS:
                    self.samples[key][name].append(timers[name](key))

    @contextlib.contextmanager
    def _timer(self, name: str, keys: list[str]) -> Iterator[Callable[[str], float]]:
        """A function that times one turn of a workload. This also freezes the peer's fixtures."""
        peer, script = self.peers[name], ROOT / "bench" / "in_process.py"
        command = [peer.python, script, peer.framework, self.scratch / name, self.size, *keys]
        pipe = subprocess.PIPE
        with subprocess.Popen(list(map(str, command)), stdin=pipe, stdout=pipe, text=True) as child:
            asked, answered = child.stdin, child.stdout
            assert asked is not None and answered is not None
            if sys.platform == "linux":
                # The cores of a shared machine are not equally fast.
                os.sched_setaffinity(child.pid, {max(os.sched_getaffinity(0))})
            ready = json.loads(answered.readline())
            self._check("the episodes in process", name, ready["results"])
            for key, seconds in ready["floor"].items():
                self.samples[key]["sqlite"].append(seconds)

            def time_turn(key: str) -> float:
                print(key, file=asked, flush=True)
                return float(answered.readline())

            yield time_turn

    def _serve(self, name: str) -> contextlib.AbstractContextManager[load.Served]:
        return load.serve(self.peers[name].program, self.scratch / name, self.scratch)

    async def _startup_and_memory(self, name: str) -> None:
        with self._serve(name) as server:
            self.samples["startup"][name].append(server.startup_seconds)
            if "memory" in self.workloads:
                async with load.open_episodes(server.port, round(500 * self.size)):
                    self.samples["memory"][name].append(server.memory())

    async def _throughput(self, order: list[str]) -> None:
        """The servers stay up and take short turns, so a slow spell of the machine meets all."""
        with contextlib.ExitStack() as stack:
            ports = {}
            for name in order:
                server = stack.enter_context(self._serve(name))
                self.samples["startup"][name].append(server.startup_seconds)
                ports[name] = server.port
                episode = await clients.play_openenv(server.port, 1, [])
                self._check("a served episode", name, desk.comparable(*episode))
            count, seconds = max(1, round(64 * self.size)), 0.75 * self.size
            for name in order:  # A turn to warm up.
                await load.throughput(ports[name], clients.play_openenv, count, seconds)
            for name in order * _SERVED_TURNS:
                rate, _ = await load.throughput(ports[name], clients.play_openenv, count, seconds)
                self.samples["served"][name].append(rate)

    def _evaluation(self, name: str) -> None:
        with tempfile.TemporaryDirectory(dir=self.scratch) as data:
            flags = f"--agent solution --trials {max(1, round(_TRIALS * self.size))} --jobs 2"
            command = [str(self.peers[name].program), "eval", "projecttracker", *flags.split()]
            started = time.perf_counter()
            done = subprocess.run([*command, "--json", "--data-dir", data], capture_output=True)
            self.samples["eval"][name].append(time.perf_counter() - started)
        if done.returncode:
            raise RuntimeError(done.stderr.decode())
        passed = {row["id"]: row["passed"] for row in json.loads(done.stdout)["scenarios"]}
        self._check("the eval", name, passed)


def summarise(key: str, samples: dict[str, list[float]]) -> dict[str, Any]:
    """A ratio is how many times better this checkout is than a peer, in the median turn."""
    title, targets = WORKLOADS[key]
    ratios = {
        name: statistics.median(
            ours / theirs if key == "served" else theirs / ours
            for ours, theirs in zip(samples["worldhost"], samples[name], strict=True)
        )
        for name in targets
        if name in samples
    }
    floor = statistics.median(samples["sqlite"]) if "sqlite" in samples else None
    row = {"key": key, "workload": title, "samples": samples, "floor": floor}
    return row | {"ratios": ratios, "must_reach": targets}


def cell(key: str, samples: list[float]) -> str:
    """The median, and half the range as a share of it."""
    middle = statistics.median(samples)
    texts = {"served": f"{middle:.0f}", "memory": f"{middle / 1e6:.0f} MB"}
    return f"{texts.get(key, shown(middle))} ±{(max(samples) - min(samples)) / 2 / middle:.0%}"


def print_table(rows: list[dict[str, Any]], others: dict[str, Peer]) -> None:
    headings = ["Workload", "worldhost"]
    for peer in others.values():
        headings += [peer.title, "Ratio"]
    print(f"| {' | '.join(headings)} | Bare SQLite |\n{'|---' * (len(headings) + 1)}|")
    for row in rows:
        key, samples, ratios = row["key"], row["samples"], row["ratios"]
        cells = [row["workload"], cell(key, samples["worldhost"])]
        for name in others:
            is_measured = name in ratios
            cells += [cell(key, samples[name]), f"{ratios[name]:.2f}x"] if is_measured else ["", ""]
        print(f"| {' | '.join(cells)} | {shown(row['floor']) if row['floor'] else ''} |")


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    both = ["baseline", "seahaven"]
    parser.add_argument("--peers", nargs="+", choices=both, default=both)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--baseline", default="55a2303", help="the commit to compare with")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--size", type=float, default=1, help="0.02 only checks that it runs")
    parser.add_argument("--json", type=Path, default=ROOT / "build" / "bench.json")
    parser.add_argument("--chart", type=Path, help="draw the ratios to Seahaven in this SVG file")
    return parser.parse_args()


def main() -> int:
    options, others = read_options(), {}
    if "baseline" in options.peers:
        others["baseline"] = peers.at_commit(options.baseline)
    if "seahaven" in options.peers:
        others["seahaven"] = peers.seahaven()
    measured = {"worldhost": peers.this_checkout()} | others
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(measured, options.workloads, Path(scratch), options.size)
        for number in range(options.rounds):
            print(f"round {number + 1} of {options.rounds}", file=sys.stderr)
            bench.run_round(sorted(measured, reverse=number % 2 == 0))
    rows = [summarise(key, bench.samples[key]) for key in WORKLOADS if key in options.workloads]
    print_table(rows, others)
    machine = {"platform": platform.platform(), "cores": os.cpu_count()}
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps({"machine": machine, "workloads": rows}, indent=2))
    if options.chart:
        charted = [row for row in rows if "seahaven" in row["ratios"]]
        options.chart.write_text(draw([(r["workload"], r["ratios"]["seahaven"]) for r in charted]))
    missed = [
        f"below {row['must_reach'][name]:.2f}x {others[name].title}: {row['workload']}"
        for row in rows
        for name, ratio in row["ratios"].items()
        if ratio < row["must_reach"][name]
    ]
    for line in missed:
        print(line, file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
