import contextlib
import sys
import threading

import pytest

from notes_world import notes, texts
from worldhost import DbError, WorldBug

INSERT = "INSERT INTO notes VALUES ('a', 'careless', NULL)"
KEPT = []


def swallowing(statement):
    def act(ctx):
        with contextlib.suppress(Exception):
            ctx.db.conn.execute(statement)

    return act


def leave_transaction_open(ctx):
    KEPT.append(ctx.db.transaction())
    KEPT[-1].__enter__()


@pytest.mark.parametrize(
    ("act", "says"),
    [
        (lambda ctx: ctx.db.execute("COMMIT"), "transaction control"),
        (lambda ctx: ctx.db.conn.execute("ROLLBACK").fetchall(), "transaction control"),
        (swallowing("COMMIT"), "transaction control"),
        (swallowing("SAVEPOINT s"), "transaction control"),
        (lambda ctx: ctx.db.execute("DROP TABLE links"), "not the schema"),
        (lambda ctx: ctx.db.execute("CREATE TEMP TABLE t (a)"), "not the schema"),
        (lambda ctx: ctx.db.execute("ATTACH ':memory:' AS m"), "not the schema"),
        (lambda ctx: ctx.db.execute("PRAGMA foreign_keys=OFF"), "not set"),
        (lambda ctx: ctx.db.conn.close(), "belongs to the host"),
        (lambda ctx: sys.exit(3), "SystemExit"),
        (leave_transaction_open, "open"),
        (lambda ctx: notes().instance(), "cannot make an instance"),
    ],
)
def test_a_careless_tool_rolls_back_with_the_reason(act, says):
    world = notes()

    @world.tool
    def careless(ctx):
        ctx.db.execute(INSERT)
        act(ctx)

    @world.tool
    def collect(ctx):
        ctx.db.execute("INSERT INTO notes VALUES ('b', 'later', NULL)")
        KEPT.clear()

    with world.instance() as inst:
        with pytest.raises(WorldBug, match=says):
            inst.call("careless")
        inst.call("collect")
        assert texts(inst) == [record.after["text"] for record in inst.change_log()] == ["later"]
        assert inst.call("sql", statement="PRAGMA foreign_keys") == [{"foreign_keys": 1}]


def test_a_kept_ctx_connection_or_cursor_cannot_write_after_its_call():
    world, kept = notes(), {}

    @world.tool
    def keep(ctx):
        cursor = ctx.db.conn.execute("INSERT INTO links VALUES (1, NULL), (2, NULL) RETURNING id")
        kept.update(ctx=ctx, conn=ctx.db.conn, cursor=cursor, first=next(cursor))

    with world.instance() as inst:
        inst.call("keep")
        with pytest.raises(WorldBug, match="after its call"):
            kept["ctx"].db.execute(INSERT)
        with contextlib.suppress(Exception):
            kept["conn"].execute(INSERT)
        inst.call("add")
        assert texts(inst) == ["note"]
        assert [record.table for record in inst.change_log()] == ["links", "links", "notes"]


@pytest.mark.parametrize("untracked", [[], ["Notes"]])
def test_a_read_only_tool_that_writes_rolls_back(untracked):
    world = notes(untracked_tables=untracked)
    world.tool(lambda ctx: ctx.db.execute(INSERT).rowcount, name="peek", read_only=True)
    with world.instance() as inst:
        with pytest.raises(WorldBug, match="read_only"):
            inst.call("peek")
        assert texts(inst) == []


def test_a_deferred_foreign_key_fails_the_call_at_its_commit():
    with notes().instance() as inst:
        with pytest.raises(DbError, match="FOREIGN KEY"):
            inst.call("sql", statement="INSERT INTO links VALUES (1, 'none')")
        inst.call("add")
        assert [record.table for record in inst.change_log()] == ["notes"]


def test_destroy_waits_for_a_running_call():
    world, running, finish, results = notes(), threading.Event(), threading.Event(), []

    @world.tool
    def slow(ctx):
        running.set()
        finish.wait(30)
        return ctx.db.execute(INSERT).rowcount

    inst = world.instance()
    caller = threading.Thread(target=lambda: results.append(inst.call("slow")))
    caller.start()
    running.wait(30)
    threading.Timer(0.02, finish.set).start()
    inst.destroy()
    caller.join()
    assert results == [1]
    with pytest.raises(WorldBug, match="destroyed"):
        inst.call("add")
