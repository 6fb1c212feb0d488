"""A world, a grader and agents that hang or crash."""

import asyncio
import contextlib
import threading

import worldhost
from worldhost import Ctx, Scenario, ToolError, expect

world = worldhost.World("swamp", "1.0.0", "CREATE TABLE t (id INTEGER PRIMARY KEY) STRICT;")


def for_ever(*_):
    threading.Event().wait()


@world.tool
def stall(ctx: Ctx) -> None:
    """Never return."""
    for_ever()


@world.tool
def spin(ctx: Ctx) -> None:
    """Never return from SQLite, which no signal interrupts."""
    ctx.db.rows("WITH c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT max(n) FROM c")


@world.tool
def crash(ctx: Ctx) -> None:
    """Have a bug."""
    raise KeyError("bug")


@world.tool
def refuse(ctx: Ctx) -> None:
    """Fail on purpose."""
    raise ToolError("internal_error", "internal error")


for name in ("trap", "fine"):
    world.add_scenario(Scenario(name, "Rest.", expectations=[expect.unchanged()], tags=["both"]))
world.add_scenario(Scenario("slow-grader", "Rest.", expectations=[expect.check(for_ever)]))


def _in_the_trap(act):
    return lambda task: act(task) if task.id == "trap" else None


def _swallow(task):
    with contextlib.suppress(BaseException):
        for_ever()


waits = _in_the_trap(for_ever)
awaits = _in_the_trap(lambda task: asyncio.sleep(1e6))
swallows = _in_the_trap(_swallow)
stalls = _in_the_trap(lambda task: task.call("stall"))
spins = _in_the_trap(lambda task: task.call("spin"))
rambles = _in_the_trap(lambda task: "x" * 5_000_000)


def pokes(task):
    task.attempt("crash" if task.id == "trap" else "refuse", {})
