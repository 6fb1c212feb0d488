"""What recording adds to a turn, and what `worldhost read` costs on a short and a long episode.

Turns are taken in process, on ProjectTracker. A recorded episode and an ephemeral one alternate
with a bare instance, so that a busy moment slows all three. An ephemeral episode still encodes
its turns; the bare instance shows the call alone.

The episodes that are read are real recorded turns, repeated and renumbered. Their files are in
the page cache, having just been written.
"""

import argparse
import contextlib
import io
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import worldhost
from worldhost.command import load_config
from worldhost.command import main as run_command
from worldhost.recordings import Episode, Launcher
from worldhost.transport import run_in_thread

WORLD, FIXTURE = "projecttracker", "small_startup"
SHORT = 10
TURNS_PER_EPISODE = 100
CALLS: dict[str, tuple[str, dict[str, Any]]] = {
    "a read": ("get_issue", {"key": "ENG-1"}),
    "a write": ("add_comment", {"key": "ENG-1", "body": "Looking into it."}),
}


def launcher(folder: str, *, record: bool) -> Launcher:
    config = load_config(None, {"server": {"data_dir": folder, "record": record}})
    return Launcher(worldhost.load_world(WORLD), WORLD, config)


def take_turn(episode: Episode, tool: str, arguments: dict[str, Any]) -> None:
    if error := episode.call(tool, arguments).error:
        sys.exit(f"{tool} failed: {error['message']}")


def alternate(works: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, list[float]]:
    """The seconds that each took, each time. The one that goes first changes every round."""
    times: dict[str, list[float]] = {name: [] for name in works}
    names = list(works)
    for _ in range(rounds):
        for name in (names := names[1:] + names[:1]):
            started = perf_counter()
            works[name]()
            times[name].append(perf_counter() - started)
    return times


def measure_turns(folder: str, episodes: int) -> None:
    recorded, ephemeral = launcher(folder, record=True), launcher(folder, record=False)
    for label, (tool, arguments) in CALLS.items():
        samples: dict[str, list[float]] = {}
        for _ in range(episodes):
            with (
                recorded.world.instance(FIXTURE) as bare,
                ephemeral.start({"fixture": FIXTURE}) as in_memory,
                recorded.start({"fixture": FIXTURE}) as on_disk,
            ):
                header_size = on_disk.recording().size
                works: dict[str, Callable[[], object]] = {
                    "bare": partial(bare.invoke, tool, arguments),
                    "ephemeral": partial(take_turn, in_memory, tool, arguments),
                    "recorded": partial(take_turn, on_disk, tool, arguments),
                }
                for name, times in alternate(works, TURNS_PER_EPISODE).items():
                    samples.setdefault(name, []).extend(times)
                size = (on_disk.recording().size - header_size) // TURNS_PER_EPISODE
        micros = {name: statistics.median(times) * 1e6 for name, times in samples.items()}
        print(
            f"{label} ({tool}), median of {episodes * TURNS_PER_EPISODE:,}: "
            + ", ".join(f"{name} {value:.0f} µs" for name, value in micros.items())
            + f"; recording adds {micros['recorded'] - micros['ephemeral']:.0f} µs to an "
            f"ephemeral turn, and {size:,} bytes"
        )


def store(folder: str, turns: int) -> str:
    with launcher(folder, record=True).start({"fixture": FIXTURE}) as episode:
        for tool, arguments in CALLS.values():
            take_turn(episode, tool, arguments)
        recording = episode.recording()
    endings = [line.partition(b",")[2] for line in recording.lines()]
    path = Path(str(recording.path))
    with path.open("ab") as file:
        numbers = range(len(endings), turns)
        file.writelines(b'{"n":%d,%s' % (n, endings[n % len(endings)]) for n in numbers)
    print(f"an episode of {turns:,} turns is {path.stat().st_size:,} bytes")
    return episode.id


def read_here(arguments: list[str], turns: int) -> None:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        run_command(arguments)
    if f"turn {turns - 1} " not in printed.getvalue():
        sys.exit(f"the read did not show the last turn:\n{printed.getvalue()}")


def read_in_new_process(arguments: list[str], _: int) -> None:
    subprocess.run([sys.executable, "-m", "worldhost", *arguments], check=True, capture_output=True)


def measure_reads(folder: str, long: int, rounds: int) -> None:
    stored = {turns: store(folder, turns) for turns in (SHORT, long)}
    with run_in_thread(WORLD, config={"server": {"port": 0, "data_dir": folder}}) as server:
        for label, read, flags in (
            ("from the folder, in process", read_here, []),
            ("from a server, in process", read_here, ["--server", server.url]),
            ("from the folder, with Python's start-up", read_in_new_process, []),
        ):
            works = {
                f"{turns:,} turns": partial(read, ["read", i, "--data-dir", folder, *flags], turns)
                for turns, i in stored.items()
            }
            medians = [
                f"{name} {statistics.median(times) * 1000:.1f} ms"
                for name, times in alternate(works, rounds).items()
            ]
            print(f"worldhost read {label}, median of {rounds}: {', '.join(medians)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1_000_000, help="of the long episode")
    parser.add_argument("--rounds", type=int, default=21, help="episodes played, and reads made")
    options = parser.parse_args()
    if options.turns <= SHORT or options.rounds < 1:
        parser.error(f"--turns must be above {SHORT}, and --rounds above 0")
    with tempfile.TemporaryDirectory() as folder:
        measure_turns(folder, options.rounds)
        measure_reads(folder, options.turns, options.rounds)


if __name__ == "__main__":
    main()
