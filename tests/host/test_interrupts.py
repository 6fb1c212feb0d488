"""Ctrl-C at every point where Python can deliver it."""

import contextlib
import gc
import itertools
import sys

import pytest

from notes_world import notes, texts

INSERT = "INSERT INTO notes VALUES (?, 'mine', NULL)"
world = notes()


@world.tool(transaction=False)
def loose(ctx):
    ctx.db.execute(INSERT, ctx.ids.uuid())
    with ctx.db.transaction():
        ctx.db.execute(INSERT, ctx.ids.uuid())


def in_bulk(inst, interrupt):
    with inst.bulk() as ctx:
        ctx.db.execute(INSERT, ctx.ids.uuid())
        inst.call("add")
        interrupt.arm()


def in_a_call(tool):
    def act(inst, interrupt):
        interrupt.arm()
        inst.call(tool)

    return act


class Interrupt:
    """Raises at the nth entry to a function or return from C."""

    def __init__(self, nth):
        self.left = nth

    def arm(self):
        sys.setprofile(self.count)

    def count(self, frame, event, _):
        # Inside contextlib, an interrupt skips the block's own exit.
        if event in ("call", "c_return") and frame.f_code.co_filename != contextlib.__file__:
            self.left -= 1
            if self.left < 0:
                raise KeyboardInterrupt


@pytest.fixture
def no_finalizers():
    """An interrupt that lands in one is swallowed."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("act", [in_a_call("add"), in_a_call("loose"), in_bulk])
@pytest.mark.usefixtures("no_finalizers")
def test_the_log_matches_the_rows_and_the_instance_goes_on(act):
    for nth in itertools.count():
        with world.instance() as inst:
            inst.call("add")
            texts(inst)
            interrupt = Interrupt(nth)
            with contextlib.suppress(KeyboardInterrupt):
                try:
                    act(inst, interrupt)
                finally:
                    sys.setprofile(None)
            assert len(texts(inst)) == len(inst.state()["state"]["db"]["log"]), nth
            inst.call("add")
            assert len(texts(inst)) == len(inst.change_log()), nth
        if interrupt.left >= 0:
            assert nth > 30
            return
