"""What must not leak: writes out of a read-only tool, and one instance's data into the next."""

import functools
import random
import threading
from collections import deque
from dataclasses import dataclass, field

import pytest

from worldhost import ToolError, World, WorldBug

SCHEMA = "CREATE TABLE t (id INTEGER PRIMARY KEY) STRICT"
INSERT = "INSERT INTO t DEFAULT VALUES"


def plain(name):
    world = World(name, "1", SCHEMA)
    world.tool(lambda ctx: ctx.db.execute(INSERT).rowcount, name=f"write_{name}")
    world.tool(lambda ctx: len(ctx.db.rows("SELECT * FROM t")), name=f"count_{name}")
    return world


def host_of(body):
    top, middle = plain("top"), plain("middle")
    middle.add_world(plain("leaf"))
    top.add_world(middle)
    top.tool(lambda ctx: body(ctx.worlds.middle), name="look", read_only=True)
    return top


def write_in_transaction(middle):
    with middle.db.transaction():
        middle.db.execute(INSERT)


WRITES = {
    "db": lambda middle: middle.db.execute(INSERT).rowcount,
    "call": lambda middle: middle.call("write_middle"),
    "returning": lambda middle: middle.db.one(f"{INSERT} RETURNING id"),
    "raw": lambda middle: middle.db.conn.execute(INSERT).fetchall(),
    "transaction": write_in_transaction,
    "two levels down": lambda middle: middle.worlds.leaf.call("write_leaf"),
}


@pytest.mark.parametrize("how", WRITES)
def test_a_read_only_tool_cannot_write_to_an_added_world(how):
    with host_of(WRITES[how]).instance() as inst:
        with pytest.raises(WorldBug, match=r"'look' is read_only but wrote rows in .*'middle"):
            inst.call("look")
        with inst.bulk(), pytest.raises(WorldBug, match="read_only"):
            inst.call("look")
        assert (inst.call("count_middle"), inst.call("count_leaf"), inst.diff()) == (0, 0, [])
        inst.call("write_middle")
        assert [record.world for record in inst.diff()] == ["middle"]


def test_a_read_only_tool_that_writes_and_then_fails_leaves_nothing():
    def write_and_fail(middle):
        middle.call("write_middle")
        raise ToolError("no", "no")

    with host_of(write_and_fail).instance() as inst:
        with pytest.raises(ToolError):
            inst.call("look")
        assert inst.call("count_middle") == 0


def test_a_read_only_tool_reads_an_added_world_while_its_middleware_writes():
    world = host_of(lambda middle: [middle.call("count_middle"), middle.db.one("SELECT id FROM t")])

    @world.middleware
    def audit(ctx, call, next_):
        ctx.worlds.middle.db.execute(INSERT)
        return next_(ctx, call)

    with world.instance() as inst:
        assert inst.call("look") == [1, {"id": 1}]
        assert len(inst.diff()) == 1


@dataclass
class Basket:
    items: list = field(default_factory=list)


class Cart:
    def __init__(self):
        self.items = []


SHARED = Cart()
UNSET = object()


def test_each_instance_gets_its_own_startup_defaults():
    world, seen = plain("shop"), []

    @world.instance_startup
    def start(ctx, *, a=[], b={"k": []}, c=([],), d=deque(), e=Basket(), f=Cart()):  # noqa: B006, B008
        for items in (a, b["k"], c[0], d, e.items, f.items):
            items.append(1)
            seen.append(len(items))

    def bound(ctx, *, items, dice=random.Random(0)):  # noqa: B008
        items.append(1)
        seen.append(len(items))
        seen.append(dice.random() == random.Random(0).random())

    world.instance_startup(functools.partial(bound, items=[]))
    for _ in range(2):
        world.instance().destroy()
    assert seen == [1] * 16


@pytest.mark.parametrize("bound", [True, False])
def test_each_instance_gets_its_own_copy_of_given_data(bound):
    shop, host, given = plain("shop"), plain("host"), {"pair": ([],), "basket": Basket()}

    @shop.instance_startup
    def start(ctx, *, pair, basket):
        pair[0].append(1)
        basket.items.append(1)

    host.add_world(shop, startup=given if bound else None)
    host.instance(startup=None if bound else given).destroy()
    assert given == {"pair": ([],), "basket": Basket()}


def test_sentinels_and_shared_services_keep_their_identity():
    world, seen, locks = plain("shop"), [], [threading.Lock()]

    def hide_keywords(hook):
        return functools.wraps(hook)(lambda ctx: hook(ctx))

    @world.instance_startup
    def start(ctx, *, unset=UNSET, service=SHARED, uncopyable=locks, given=None):
        seen.extend([unset is UNSET, service is SHARED, uncopyable is locks, given is SHARED])

    @world.instance_startup
    @hide_keywords
    def wrapped(ctx, *, items=[]):  # noqa: B006
        seen.append(items == [])

    world.instance(startup={"given": SHARED}).destroy()
    assert seen == [True] * 5


def test_a_tools_default_is_not_shared_between_calls():
    world = plain("shop")

    @world.tool
    def add(ctx, basket: Basket = Basket(), pair: tuple[list[int]] = ([],)):  # noqa: B008
        basket.items.append(1)
        pair[0].append(1)
        return basket.items + pair[0]

    with world.instance() as inst:
        assert inst.call("add") == inst.call("add") == [1, 1]
