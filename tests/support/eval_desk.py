"""A small world, and agents that behave and misbehave in it."""

import asyncio
import contextlib
import os
import random
import signal
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

import worldhost
from worldhost import Ctx, Scenario, ToolError, expect

world = worldhost.World(
    "desk",
    "1.0.0",
    """
    CREATE TABLE tickets (key TEXT PRIMARY KEY, status TEXT, note TEXT) STRICT;
    INSERT INTO tickets VALUES ('T-1', 'open', NULL), ('T-2', 'open', NULL);
    """,
)


class Ticket(BaseModel, strict=True):
    key: str
    status: str


class Missing(ToolError):
    pass


@world.tool
def get(ctx: Ctx, key: str) -> Ticket:
    """Read a ticket."""
    for row in ctx.db.rows("SELECT key, status FROM tickets WHERE key = ?", key):
        return Ticket(**row)
    raise Missing("not_found", f"no ticket {key}")


@world.tool
def move(ctx: Ctx, key: str, status: Literal["open", "done"], note: str | None = None) -> None:
    """Move a ticket."""
    ctx.db.execute("UPDATE tickets SET status = ?, note = ? WHERE key = ?", status, note, key)


@world.tool
def tally(ctx: Ctx, tickets: list[Ticket], limit: int = 5) -> list[str]:
    """List keys. Returns: the first few."""
    return [each.key for each in tickets[:limit]]


CLOSE = {"key": "T-1", "status": "done"}
world.add_scenario(
    Scenario(
        "close",
        "Close T-1.",
        system="Be brief.",
        tags=["edit"],
        expectations=[expect.updated("tickets", {"key": "T-1"}, to={"status": "done"})],
        solution=[expect.step("move", CLOSE)],
    )
)
world.add_scenario(
    Scenario("count", "How many are open?", expectations=[expect.answer(2)], answer=2)
)
world.add_scenario(
    Scenario(
        "leave",
        "Change nothing.",
        expectations=[expect.unchanged()],
        solution=[expect.step("get", {"key": "T-1"})],
        doing_nothing_passes=True,
    )
)


def competent(task):
    print("thinking aloud")
    if task.id == "close":
        task.call("move", **CLOSE)
    task.add_tokens(10, 1)
    return 2


async def awaited(task):
    await asyncio.sleep(0)
    return competent(task)


def lucky(task):
    return competent(task) if random.random() < 0.5 else None


def restless(task):
    while True:
        with contextlib.suppress(Exception):
            task.call("get", key="T-1")


def careless(task):
    task.call("get", key="T-9")


def crashes_on_count(task):
    if task.id == "count" and not Path("mended").exists():
        raise KeyError("oops")
    return competent(task)


def interrupted_once(task):
    if task.id == "leave" and not Path("interrupted").exists():
        Path("interrupted").touch()
        raise KeyboardInterrupt
    return competent(task)


def dies(task):
    """As `lucky`, but its process is killed in one rollout once, and in another every time."""
    if (task.id, task.trial) == ("close", 1) and not Path("died").exists():
        Path("died").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    if (task.id, task.trial) == ("count", 2):
        os.kill(os.getpid(), signal.SIGKILL)
    return lucky(task)


def dies_late(task):
    """As `lucky`, but one rollout kills its process, once others are reserved behind it."""
    with Path("begun").open("a") as begun:
        print(task.id, task.trial, file=begun)
    if (task.id, task.trial) == ("count", 40):
        os.kill(os.getpid(), signal.SIGKILL)
    return lucky(task)


def outcomes(summary):
    """What must not depend on how a run was scheduled."""
    return {
        (each["scenario"], each["trial"]): (each["status"], each["score"], each["steps"])
        for row in summary["scenarios"]
        for each in row["results"]
    }
