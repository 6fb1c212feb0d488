"""A world whose tools can be slow or greedy, and ways to make this process short of things."""

import contextlib
import decimal
import os
import resource
import time

import worldhost
from worldhost import Scenario, ToolError, expect, sandbox
from worldhost.plugins.config import read_config
from worldhost.recordings import Launcher
from worldhost.store.workdir import workdir

ENDLESS = "WITH c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT max(n) FROM c"
SCHEMA = "CREATE TABLE t (id TEXT PRIMARY KEY, value ANY) STRICT;"


def strained(solution=None):
    world = worldhost.World("strained", "1", SCHEMA)
    # What a test does in the middle of a tool. A replay finds it reset.
    world.meanwhile = lambda: None

    @world.tool
    def put(ctx, value: str = "a", times: int = 1) -> str:
        world.meanwhile()
        key = ctx.ids.uuid()
        ctx.db.execute("INSERT INTO t VALUES (?, ?)", key, value * times)
        return key

    @world.tool(transaction=False)
    def put_twice(ctx) -> None:
        ctx.db.execute("INSERT INTO t VALUES (?, 'first')", ctx.ids.uuid())
        world.meanwhile()
        ctx.db.execute("INSERT INTO t VALUES (?, 'second')", ctx.ids.uuid())

    @world.tool
    def shrug(ctx) -> None:
        with contextlib.suppress(ToolError):
            ctx.db.execute("INSERT INTO t VALUES ('big', zeroblob(900000))")

    @world.tool
    def spin(ctx) -> None:
        ctx.db.rows(ENDLESS)

    @world.tool
    def sql(ctx, query: str, forgiving: bool = False) -> list:
        try:
            return sandbox.run_query(ctx.db, query, read_only=False).rows
        except ToolError:
            if not forgiving:
                raise
            ctx.db.execute("INSERT INTO t VALUES (?, random())", ctx.ids.uuid())
            return []

    @world.tool
    def price(ctx) -> str:
        return str(decimal.Decimal("2.665").quantize(decimal.Decimal("0.01")))

    steps = [expect.step("put", {})]
    wanted = [expect.same_as_solution()]
    world.add_scenario(Scenario("put", "Put a.", expectations=wanted, solution=solution or steps))
    return world


def launcher_of(world, data_dir=None, **limits):
    server = {"record": data_dir is not None, "data_dir": data_dir}
    return Launcher(world, "strained", read_config(None, {"server": server, "limits": limits}))


def values(episode):
    return [row["value"] for row in episode.instance.inspect().rows("SELECT value FROM t")]


def rows(episode):
    return episode.instance.inspect().rows("SELECT * FROM t ORDER BY id")


def sleeping(seconds):
    return lambda: time.sleep(seconds)


@contextlib.contextmanager
def _lowered(which, limit):
    usual = resource.getrlimit(which)
    resource.setrlimit(which, (limit, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(which, usual)


def small_disk(size=2000):
    """No file may grow past `size`. Python ignores the signal, so the write fails."""
    return _lowered(resource.RLIMIT_FSIZE, size)


def no_more_files():
    # A log that finds a spare file needs no new one.
    while workdir().spare_logs.take():
        pass
    lowest_free = os.open(os.devnull, os.O_RDONLY)
    os.close(lowest_free)
    return _lowered(resource.RLIMIT_NOFILE, lowest_free)
