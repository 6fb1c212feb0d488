"""The server holds its threads on one core between jobs, and world code never notices."""

import os
import threading
from contextlib import suppress

import pytest
from websockets.sync.client import connect

import worldhost
from openenv_lab import Wire

pytestmark = pytest.mark.skipif(
    not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2,
    reason="threads are held only on Linux, with several cores",
)


def make_world():
    world = worldhost.World(name="cores", version="1.0.0", schema="")

    @world.tool
    def cores(ctx) -> list[int]:
        """The cores that this thread, and so any process that it starts, may use."""
        return sorted(os.sched_getaffinity(0))

    @world.tool
    def one(ctx) -> int:
        """Answer 1."""
        return 1

    return world


@pytest.fixture
def wire(serve):
    with connect(serve(make_world()).ws_url + "/ws", proxy=None) as connection:
        opened = Wire(connection)
        opened.reset()
        yield opened


def test_a_tool_may_use_every_core(wire):
    for _ in range(5):
        assert wire.result("cores") == sorted(os.sched_getaffinity(0))


def test_no_thread_stays_held_after_a_call(wire):
    wire.call("one")
    for thread in threading.enumerate():
        with suppress(ProcessLookupError):
            assert os.sched_getaffinity(thread.native_id) == os.sched_getaffinity(0)


@pytest.mark.parametrize("forbidden", ["sched_getaffinity", "sched_setaffinity"])
def test_calls_work_in_a_sandbox_that_forbids_it(wire, monkeypatch, forbidden):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, forbidden, refuse)
    assert wire.result("one") == 1
