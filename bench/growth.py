"""How cost grows: each operation at its usual size and at ten times that. Prints Markdown."""

import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import uvloop

import clients
import desk
import load
import worldhost
from timing import median_seconds, shown
from worldhost import Ctx, Instance, Scenario, World, expect

PROGRAM = Path(sys.executable).with_name("worldhost")


def put(ctx: Ctx, id: int) -> None:
    """Write a row."""
    ctx.db.execute("INSERT OR REPLACE INTO t0 VALUES (?, ?)", id, ctx.ids.uuid())


def shaped(
    folder: Path, rows: int = 2000, tables: int = 5, stores: int = 1, tools: int = 1
) -> World:
    schema = "".join(f"CREATE TABLE t{n} (id INTEGER PRIMARY KEY, v TEXT);" for n in range(tables))
    world = World("shaped", "1", schema, fixtures_dir=tempfile.mkdtemp(dir=folder))
    for number in range(tools):
        world.tool(put, name=f"put{number}")
    for number in range(1, stores):
        world.add_world(World(f"added{number}", "1", schema))
    filler = ((-n, "x" * 400) for n in range(rows))
    world.build_fixture(
        "f", "", lambda ctx: ctx.db.executemany("INSERT INTO t0 VALUES (?,?)", filler)
    )
    return world


def after_writes(world: World, count: int) -> Instance:
    task = Scenario("s", "Write.", expectations=[expect.inserted("t0", count=count)])
    instance = world.instance("f", scenario=task)
    for number in range(count):
        instance.call("put0", id=number + 1)
    return instance


def used_once(make: Callable[[], Instance]) -> float:
    def work() -> None:
        with make() as instance:
            instance.call("put0", id=1)

    return median_seconds(work, batch=5)


def create(world: World) -> float:
    return used_once(lambda: world.instance("f"))


def fork(world: World) -> float:
    with after_writes(world, 10) as parent:
        return used_once(parent.fork)


def call(world: World, earlier_calls: int = 10) -> float:
    numbers = itertools.count()
    with after_writes(world, earlier_calls) as instance:
        work = lambda: instance.call("put0", id=next(numbers) % 100)  # noqa: E731
        return median_seconds(work, batch=100, seconds=0.02)


def read_out(world: World, method: str, changed: int) -> float:
    with after_writes(world, changed) as instance:
        return median_seconds(getattr(instance, method))


def in_process(folder: Path) -> None:
    def row(title: str, usual: int, measure: Callable[[int], float]) -> None:
        small, large = measure(usual), measure(usual * 10)
        print(f"| {title} | {usual:,} | {shown(small)} | {shown(large)} | {large / small:.1f}x |")

    def on_shape(measure: Callable[[World], float], dimension: str, size: int) -> float:
        return measure(shaped(folder, **{dimension: size}))

    print("| Operation | Usual size | Cost | At ten times | Growth |\n|---|---|---|---|---|")
    for measure in (create, fork):
        for dimension, usual in (("rows", 20_000), ("tables", 10), ("stores", 3)):
            title = f"{measure.__name__.title()}, write, destroy; by {dimension}"
            row(title, usual, partial(on_shape, measure, dimension))
    plain = shaped(folder)
    row("A call; by earlier calls", 1000, partial(call, plain))
    row("A call; by tools", 30, partial(on_shape, call, "tools"))
    row("A call; by stores", 3, partial(on_shape, call, "stores"))
    for method in ("state", "diff", "grade"):
        row(f"`{method}()`; by rows changed", 100, partial(read_out, plain, method))


def write_ahead_log(world: Any) -> None:
    largest = 0
    with world.instance("small") as instance:
        for number in range(10_000):
            instance.call("reply", ticket_id=f"t{number % 2000}", body="On it.")
            logs = Path(tempfile.tempdir or "").glob("worldhost-run-*/*-wal")
            largest = max(largest, sum(log.stat().st_size for log in logs))
    print(f"\nThe largest write-ahead log over 10,000 writes: {largest / 1e6:.1f} MB")


def project_tracker() -> None:
    world = worldhost.load_world("projecttracker")

    def episode() -> None:
        with world.instance("agency", clock_mode="tick") as instance:
            for number in range(1, 6):
                instance.call("list_issues", limit=20)
                instance.call("search_issues", query="page")
                instance.call("get_issue", key=f"ENG-{number}")
                instance.call("create_issue", title=f"Follow up ENG-{number}")
            instance.state()

    print(f"A ProjectTracker episode of 20 calls on `agency`: {shown(median_seconds(episode))}")


async def served(folder: Path) -> None:
    print("\n| Transport | Clients | Episodes a second | p99 of a call |\n|---|---|---|---|")
    for name, play in (("OpenEnv", clients.play_openenv), ("MCP", clients.play_mcp)):
        for count in (1, 64, 1000):
            with load.serve(PROGRAM, folder / "desk", folder) as server:
                rate, p99 = await load.throughput(server.port, play, count, seconds=4)
            print(f"| {name} | {count:,} | {rate:.0f} | {shown(p99)} |")


def evaluation(folder: Path) -> None:
    print("\n| `eval --jobs` | Trials of each scenario | Time |\n|---|---|---|")
    for trials, jobs in itertools.product((6, 60), (1, 2)):
        out, started = folder / f"eval-{trials}-{jobs}", time.perf_counter()
        flags = f"--agent solution --trials {trials} --jobs {jobs} --json".split()
        command = [PROGRAM, "eval", "projecttracker", *flags, "--out", out, "--data-dir", folder]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        print(f"| {jobs} | {trials} | {shown(time.perf_counter() - started)} |")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # So that the only write-ahead logs under it are this run's.
        tempfile.tempdir, folder = scratch, Path(scratch)
        in_process(folder)
        world = desk.build(worldhost, folder / "desk")
        desk.freeze(world, "small")
        write_ahead_log(world)
        project_tracker()
        uvloop.run(served(folder))
        evaluation(folder)


if __name__ == "__main__":
    main()
