"""What world code can do through `ctx.db.conn`."""

import contextlib
import copy

import pytest

import worldhost

SCHEMA = "CREATE TABLE files (id INTEGER PRIMARY KEY, v); INSERT INTO files VALUES (1, x'0000')"


@pytest.fixture
def world():
    world = worldhost.World("files", "1", SCHEMA)

    @world.tool
    def sql(ctx, statement: str) -> list:
        return ctx.db.rows(statement)

    return world


def values(inst):
    return [record.after["v"] for record in inst.change_log()]


def test_a_blob_that_is_left_open_is_committed_logged_and_closed(world):
    kept = []

    @world.tool
    def patch(ctx):
        kept.append(ctx.db.conn.blob_open("main", "files", "v", 1, True))
        kept[0].write(b"hi")

    with world.instance() as inst:
        inst.call("patch")
        inst.call("sql", statement="UPDATE files SET v = 2")
        assert values(inst) == ["aGk=", 2]


def test_a_tracer_neither_stops_the_commit_nor_outlasts_its_call(world):
    seen = []

    @world.tool
    def traced(ctx):
        ctx.db.conn.exec_trace = lambda _, sql, __: seen.append(sql) or sql.startswith("UPDATE")
        ctx.db.execute("UPDATE files SET v = 1")

    with world.instance() as inst:
        inst.call("traced")
        inst.call("sql", statement="INSERT INTO files VALUES (2, 2)")
        assert (values(inst), seen) == ([1, 2], ["UPDATE files SET v = 1"])


def test_a_worlds_functions_and_collations_outlast_a_private_copy_and_reach_a_fork(world):
    @world.instance_startup
    def register(ctx):
        ctx.db.conn.create_scalar_function("twice", lambda x: 0)
        ctx.db.conn.create_scalar_function("twice", lambda x: 2 * x)
        ctx.db.conn.create_collation("alike", lambda a, b: 0)

    query = "SELECT twice(2) AS n, 'a' = 'b' COLLATE alike AS same"
    with world.instance() as inst:
        inst.call("sql", statement="UPDATE files SET v = zeroblob(5000000)")
        with inst.fork() as fork:
            for each in inst, fork:
                assert each.call("sql", statement=query) == [{"n": 4, "same": 1}]


def test_an_error_that_is_kept_does_not_hold_its_statement_open(world):
    with world.instance() as inst:
        with pytest.raises(worldhost.DbError, match="UTF-8") as kept:
            inst.call("sql", statement="UPDATE files SET v = 1 RETURNING CAST(x'ff' AS TEXT)")
        inst.call("sql", statement="UPDATE files SET v = 2")
        assert values(inst) == [2] and kept.value.__traceback__


@pytest.mark.parametrize("row", [{"v": 5}, "a"])
def test_executemany_refuses_a_row_that_would_be_taken_apart(world, row):
    refused = pytest.raises(worldhost.WorldBug, match="tuple of values")
    with world.instance() as inst:
        with inst.bulk() as ctx, refused:
            ctx.db.executemany("INSERT INTO files (v) VALUES (?)", [(1,), row])
        assert inst.change_log() == []


@pytest.mark.parametrize("fail", [False, True])
def test_a_transaction_that_spills_the_cache_is_seen_only_once_committed(world, fail):
    def count(inst):
        return inst.inspect().one("SELECT count(*) AS n FROM files")["n"]

    with world.instance() as inst:
        with contextlib.suppress(LookupError), inst.bulk() as ctx:
            ctx.db.executemany("INSERT INTO files (v) VALUES (zeroblob(?))", [(100_000,)] * 20)
            assert count(inst) == 1
            if fail:
                raise LookupError
        inst.call("sql", statement="INSERT INTO files (v) VALUES (1)")
        with inst.fork() as fork:
            assert count(inst) == count(fork) == len(fork.change_log()) + 1 == (2 if fail else 22)


def test_a_worlds_sql_function_is_on_every_connection_and_reads_its_clock(tmp_path):
    schema = f"{SCHEMA}; CREATE INDEX by_size ON files (twice(id))"
    world = worldhost.World("files", "1", schema, fixtures_dir=tmp_path)
    world.add_sql_function("twice", lambda clock, x: 2 * x, 1)
    world.add_sql_function("year", lambda clock: clock.now().year, 0)
    setup = "INSERT INTO files VALUES (2, 0)"
    with world.instance(now="2031-01-01T00:00:00Z", setup_sql=setup) as inst:
        with inst.bulk() as ctx:
            ctx.db.execute("INSERT INTO files VALUES (3, year())")
        inst.freeze("three", "Three files.")
    with world.instance("three") as inst:
        found = inst.inspect().one("SELECT v, year() AS now FROM files WHERE twice(id) = 6")
        assert found == {"v": 2031, "now": 2031}


def test_a_copy_of_a_world_takes_sql_functions_without_changing_the_original():
    world = worldhost.World("files", "1", SCHEMA)
    world.add_sql_function("one", lambda clock: 1)
    world.add_sql_function("whose", lambda clock: "original")
    twin = copy.copy(world)
    twin.add_sql_function("whose", lambda clock: "copy")
    for each, name in ((twin, "copy"), (world, "original")):
        with each.instance() as inst:
            assert inst.inspect().one("SELECT one() AS a, whose() AS b") == {"a": 1, "b": name}
