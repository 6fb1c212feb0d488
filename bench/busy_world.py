"""The world of `workers.py`."""

import os
import time

import worldhost

world = worldhost.World("busy", "1.0.0", "CREATE TABLE notes (id INTEGER PRIMARY KEY) STRICT")


@world.tool
def work(ctx: worldhost.Ctx, milliseconds: int) -> int:
    """Use this much CPU in Python, and answer the process's id."""
    until = time.thread_time() + milliseconds / 1000
    while time.thread_time() < until:
        sum(range(500))
    return os.getpid()
