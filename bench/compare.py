"""worldhost and Seahaven side by side on Python 3.14, taking turns. `make bench` runs this."""

import argparse
import contextlib
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import uvloop

import clients
import desk
import load
from chart import draw
from timing import shown

ROOT = Path(__file__).resolve().parents[1]
STRIPE = "seahaven-stripe-world==0.3.0"
INSTALLS = {
    # The Stripe world comes without Seahaven here: it runs on the adapter.
    "worldhost": [["--reinstall-package", "worldhost", str(ROOT)], ["--no-deps", STRIPE]],
    "seahaven": [["seahaven[serve]==0.6.0", STRIPE]],
}
# Each with the ratio that it must reach.
WORKLOADS = {
    "create_small": ("Create, one read, destroy; 1 MB fixture", 6),
    "create_big": ("The same; 110 MB fixture", 100),
    "read": ("One read call", 3),
    "write": ("One write call", 1.5),
    "episode": ("An episode in process", 4),
    "served": ("Served episodes a second, 64 clients", 4),
    "startup": ("From serve to a healthy server", 4),
    "memory": ("Server memory, 500 open episodes", 2),
    "stripe": ("An episode of the Stripe world", 1),
}


def install(name: str) -> Path:
    """The `bin` folder of an environment that holds one framework."""
    uv, folder = [sys.executable, "-m", "uv", "--quiet"], ROOT / ".envs" / f"bench-{name}"
    if not folder.exists():
        python = os.environ.get("PYTHON314", "3.14")
        subprocess.run([*uv, "venv", "--python", python, folder], check=True)
    for arguments in INSTALLS[name]:
        install = ["pip", "install", "--compile-bytecode", "--python", str(folder / "bin/python")]
        subprocess.run([*uv, *install, *arguments], check=True)
    return folder / "bin"


async def startup_and_memory(program: Path, fixtures: Path, scratch: Path) -> dict[str, float]:
    with load.serve(program, fixtures, scratch) as server:
        async with load.open_episodes(server.port, 500):
            return {"startup": server.startup_seconds, "memory": server.memory()}


def one_round(name: str, programs: Path, scratch: Path) -> dict[str, Any]:
    fixtures = scratch / f"fixtures-{name}"
    command = [programs / "python", ROOT / "bench" / "in_process.py", name, fixtures]
    measured: dict[str, Any] = json.loads(subprocess.check_output(list(map(str, command))))
    measured["figures"] |= uvloop.run(startup_and_memory(programs / name, fixtures, scratch))
    return measured


async def add_throughput(
    latest: dict[str, dict[str, Any]], programs: dict[str, Path], scratch: Path
) -> None:
    """Both servers stay up and take short turns, so a slow spell of the machine meets both."""
    with contextlib.ExitStack() as stack:
        ports, rates = {}, {name: list[float]() for name in programs}
        for name, folder in programs.items():
            serving = load.serve(folder / name, scratch / f"fixtures-{name}", scratch)
            ports[name] = stack.enter_context(serving).port
            episode = await clients.play_openenv(ports[name], 1, [])
            latest[name]["results"].append(desk.comparable(*episode))
        for name in [*programs] * 3:
            rate, _ = await load.throughput(ports[name], clients.play_openenv, 64, seconds=2.5)
            rates[name].append(rate)
    for name, measured in latest.items():
        measured["figures"]["served"] = statistics.mean(rates[name])


def summarise(rounds: dict[str, list[dict[str, Any]]]) -> list[dict[str, Any]]:
    rows = []
    for key, (title, target) in WORKLOADS.items():
        samples = {name: [each["figures"][key] for each in rounds[name]] for name in rounds}
        ours, theirs = (statistics.median(samples[name]) for name in ("worldhost", "seahaven"))
        floors = [each["floor"][key] for each in rounds["worldhost"] if key in each["floor"]]
        rows.append(
            {
                "key": key,
                "workload": title,
                "samples": samples,
                "floor": statistics.median(floors) if floors else None,
                "ratio": ours / theirs if key == "served" else theirs / ours,
                "must_reach": target,
            }
        )
    return rows


def cell(key: str, samples: list[float]) -> str:
    """The median, and half the range as a share of it."""
    middle = statistics.median(samples)
    texts = {"served": f"{middle:.0f}", "memory": f"{middle / 1e6:.0f} MB"}
    return f"{texts.get(key, shown(middle))} ±{(max(samples) - min(samples)) / 2 / middle:.0%}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", type=Path, default=ROOT / "build" / "bench.json")
    parser.add_argument("--chart", type=Path, help="also draw the ratios in this SVG file")
    options = parser.parse_args()
    programs = {name: install(name) for name in INSTALLS}
    rounds: dict[str, list[dict[str, Any]]] = {name: [] for name in programs}
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(options.rounds):
            for name in sorted(programs, reverse=number % 2 == 0):
                print(f"round {number + 1} of {options.rounds}: {name}", file=sys.stderr)
                rounds[name].append(one_round(name, programs[name], Path(scratch)))
            latest = {name: each[-1] for name, each in rounds.items()}
            uvloop.run(add_throughput(latest, programs, Path(scratch)))
            if latest["worldhost"]["results"] != latest["seahaven"]["results"]:
                raise RuntimeError("the two frameworks gave different results")
    rows = summarise(rounds)
    print("| Workload | worldhost | Seahaven | Ratio | Bare SQLite |\n|---|---|---|---|---|")
    for row in rows:
        cells = [cell(row["key"], row["samples"][name]) for name in ("worldhost", "seahaven")]
        floor = shown(row["floor"]) if row["floor"] else ""
        print(f"| {row['workload']} | {' | '.join(cells)} | {row['ratio']:.1f}x | {floor} |")
    machine = {"platform": platform.platform(), "cores": os.cpu_count()}
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps({"machine": machine, "workloads": rows}, indent=2))
    if options.chart:
        options.chart.write_text(draw([(row["workload"], row["ratio"]) for row in rows]))
    missed = [row for row in rows if row["ratio"] < row["must_reach"]]
    for row in missed:
        print(f"below {row['must_reach']}x: {row['workload']}", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
