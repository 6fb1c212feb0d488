"""Async agents, for rollouts that share an event loop."""

import asyncio
import os
import random
import signal
import sys
import time

import anyio

from eval_desk import competent

arrived = []


async def _draw():
    await asyncio.sleep(0)
    return random.random()


async def lucky(task):
    """Draws between awaits, and in tasks of its own."""
    draws = [random.random(), *await asyncio.gather(_draw(), _draw())]
    async with anyio.create_task_group() as group:
        group.start_soon(_draw)
    return competent(task) if (sum(draws) + random.random()) % 1 < 0.5 else None


async def gregarious(task):
    """Gets nowhere until six rollouts are running."""
    arrived.append(task)
    while len(arrived) < 6:
        await asyncio.sleep(0)
    return competent(task)


async def dies(task):
    await asyncio.sleep(0)
    if (task.id, task.trial) == ("count", 2):
        os.kill(os.getpid(), signal.SIGKILL)
    return await lucky(task)


async def interrupted(task):
    if task.id == "leave":
        raise KeyboardInterrupt
    await asyncio.sleep(1e6)


def _in_the_trap(act):
    async def agent(task):
        await asyncio.sleep(0)
        if task.id == "trap":
            await act(task)
        await asyncio.sleep(0)

    return agent


async def _block(_):
    time.sleep(1e6)


async def _stall(task):
    task.call("stall")


async def _exit():
    sys.exit(3)


waits = _in_the_trap(lambda task: asyncio.sleep(1e6))
blocks = _in_the_trap(_block)
blocks_in_a_task = _in_the_trap(lambda task: asyncio.create_task(_block(task)))
stalls = _in_the_trap(_stall)
exits = _in_the_trap(lambda task: asyncio.create_task(_exit()))
