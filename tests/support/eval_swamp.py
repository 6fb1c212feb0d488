"""A world, a grader and agents that hang or crash."""

import asyncio
import contextlib
import re
import threading
import time

import apsw

import worldhost
from worldhost import Ctx, Scenario, ToolError, expect

ENDLESS = "WITH c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT max(n) FROM c"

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
    ctx.db.rows(ENDLESS)


@world.tool
def backtrack(ctx: Ctx) -> None:
    """Never return, and never let another thread run."""
    re.match("(a+)+b", "a" * 100)


@world.tool
def seize(ctx: Ctx) -> None:
    """Never return from native code that the host cannot stop."""
    apsw.Connection(":memory:").execute(ENDLESS).fetchall()


@world.tool
def nap(ctx: Ctx) -> None:
    """Take a little while."""
    time.sleep(0.02)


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


def _outlast(task):
    for tool in ("stall", "spin", "backtrack"):
        assert task.attempt(tool, {}).error["code"] == "timeout"


def _dawdle(task):
    while True:
        task.attempt("nap", {})


def spins_itself(task):
    apsw.Connection(":memory:").execute(ENDLESS).fetchall()


seizes = _in_the_trap(lambda task: task.call("seize"))
outlasts = _in_the_trap(_outlast)
dawdles = _in_the_trap(_dawdle)
lingers = _in_the_trap(lambda task: for_ever(task.call("submit")))
waits = _in_the_trap(for_ever)
awaits = _in_the_trap(lambda task: asyncio.sleep(1e6))
swallows = _in_the_trap(_swallow)
stalls = _in_the_trap(lambda task: task.call("stall"))
spins = _in_the_trap(lambda task: task.call("spin"))
rambles = _in_the_trap(lambda task: "x" * 5_000_000)


def pokes(task):
    task.attempt("crash" if task.id == "trap" else "refuse", {})
