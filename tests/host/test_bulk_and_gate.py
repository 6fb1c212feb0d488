import contextlib
import contextvars
import sys
import threading
import time

import pytest

import worldhost
from notes_world import notes, texts
from worldhost import DbError

INSERT = "INSERT INTO notes VALUES (?, 'bulk', NULL)"


@pytest.fixture
def composite():
    top = notes("top")
    top.add_world(notes("child"), tool_prefix="child_")
    with top.instance() as inst:
        yield inst


@pytest.mark.parametrize("failure", [LookupError, DbError])
def test_a_failed_bulk_leaves_nothing_in_any_store(composite, failure):
    with pytest.raises(failure), composite.bulk() as ctx:
        ctx.db.execute(INSERT, "a")
        composite.call("child_add")
        if failure is LookupError:
            raise LookupError
        ctx.worlds.child.db.execute("INSERT INTO links VALUES (1, 'none')")
    assert texts(composite) == texts(composite, "child") == composite.change_log() == []


def test_a_call_inside_bulk_keeps_its_own_records(composite):
    with composite.bulk() as ctx:
        ctx.db.execute(INSERT, "a")
        composite.call("sql", statement="UPDATE notes SET text = 'called'")
        ctx.db.execute("DELETE FROM notes")
    logged = [(record.i, record.op) for record in composite.change_log()]
    assert (logged, composite.diff()) == ([(None, "insert"), (0, "update"), (None, "delete")], [])


def started(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    # Lets it reach the gate. If it has not, the test is weaker but still right.
    time.sleep(0.02)
    return thread


def waiting(thread):
    """Returns once the thread waits, at the gate or in its tool."""
    while sys._current_frames()[thread.ident].f_code.co_name != "wait":
        time.sleep(0.005)
    return thread


def all_end(*threads):
    for thread in threads:
        thread.join(30)
    return not any(thread.is_alive() for thread in threads)


def call_same(inst, other):
    inst.call("add")


def call_other(inst, other):
    other.call("add")


def tool_calls_other(inst, other):
    inst.call("reach")


def nested(inst, other):
    with inst.bulk(), other.bulk():
        inst.call("add")
    inst.call("add")


def raised(inst, other):
    with contextlib.suppress(LookupError), other.bulk():
        raise LookupError
    inst.call("add")


def resize(inst, other):
    worldhost.set_concurrency(2)
    worldhost.set_concurrency(1)
    inst.call("add")


@pytest.mark.parametrize("act", [call_same, call_other, tool_calls_other, nested, raised, resize])
def test_nothing_inside_bulk_hangs_at_a_gate_of_one(act):
    world, waiters, done = notes(), [], []
    world.tool(lambda ctx: other.call("add"), name="reach")
    inst, other = world.instance(), world.instance()
    worldhost.set_concurrency(1)

    def in_bulk():
        with inst.bulk():
            # It takes the only slot, then waits for this instance.
            waiters.append(started(inst.call, "add"))
            act(inst, other)
        done.append(inst.call("reach"))

    assert all_end(started(in_bulk)) and all_end(*waiters) and done


def test_a_call_made_while_reading_an_instance_does_not_wait_for_the_gate():
    world, waiters = notes(), []
    inst, other = world.instance(), world.instance()
    worldhost.set_concurrency(1)

    @world.state_format("probe/1")
    def probe(world, instance):
        waiters.append(started(inst.call, "add"))
        return other.call("add")

    assert all_end(started(inst.state, "probe/1")) and all_end(*waiters)


def test_the_gate_bounds_calls_serves_in_order_and_can_grow():
    world, entered, release = notes(), [], threading.Event()

    @world.tool
    def hold(ctx, name: str):
        entered.append(name)
        release.wait(30)

    def call(name):
        world.instance().call("hold", name=name)

    worldhost.set_concurrency(1)
    with world.instance() as inst, inst.bulk():
        # A worker that inherits the context of a bulk() block must queue all the same.
        threads = [waiting(started(contextvars.copy_context().run, call, name)) for name in "abc"]
    assert entered == ["a"]
    worldhost.set_concurrency(2)
    while len(entered) < 2:
        time.sleep(0.005)
    assert entered == ["a", "b"]
    release.set()
    assert all_end(*threads) and entered == ["a", "b", "c"]
