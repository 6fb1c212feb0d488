"""How much an episode's log holds, and the limit on a served one."""

import tracemalloc

import httpx

from notes_world import notes
from worldhost import Limits, World
from worldhost.command import read_config
from worldhost.recordings import Launcher

SCHEMA = "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, data BLOB) STRICT;"


def blobs():
    world = World("blobs", "1", SCHEMA)

    @world.tool
    def sql(ctx, statement: str) -> list:
        """Run a statement."""
        return ctx.db.rows(statement)

    return world


def test_a_large_value_is_kept_once_however_often_its_row_changes():
    with blobs().instance(setup_sql="INSERT INTO t VALUES (1, 0, randomblob(200000))") as inst:
        tracemalloc.start()
        for _ in range(30):
            inst.call("sql", statement="UPDATE t SET n = n + 1")
        kept = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        assert kept < 600_000
        last = inst.change_log()[-1]
        assert last.old_row["data"] == last.new_row["data"] and len(last.new_row["data"]) > 200_000


def test_a_turn_that_deletes_much_takes_a_small_multiple_of_it(tmp_path):
    fill = """WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 200)
        INSERT INTO t SELECT i, 0, randomblob(10000) FROM n"""
    config = read_config(None, {"server": {"data_dir": tmp_path}})
    with Launcher(blobs(), "blobs", config).start({"setup_sql": fill}) as episode:
        tracemalloc.start()
        outcome = episode.call("sql", {"statement": "DELETE FROM t"})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 3.2 * 2_000_000
        assert len(outcome.changes) == 200
        assert next(episode.recording().turns())["changes"] == outcome.changes


def test_the_call_that_would_pass_the_limit_fails_and_a_replay_agrees(serve, tmp_path):
    running = serve(notes(), server={"log_bytes": 100_000})
    grow = "INSERT INTO notes VALUES (hex(randomblob(8)), hex(randomblob(15000)), NULL)"
    with httpx.Client(base_url=running.url, verify=False) as web:

        def code(episode, tool, **arguments):
            body = {"tool": tool, "arguments": arguments}
            error = web.post(f"/episodes/{episode}/calls", json=body).json()["error"]
            return error and error["code"]

        episode = web.post("/episodes").json()["episode_id"]
        codes = [code(episode, "sql", statement=grow) for _ in range(4)]
        assert codes == [None, None, None, "log_full"]
        assert code(episode, "sql", statement=f"SELECT '{'a' * 20_000}'") == "log_full"
        assert code(episode, "sql", statement="UPDATE notes SET at = 'shared'") is None
        fork = web.post("/episodes", json={"fork": episode}).json()["episode_id"]
        web.delete(f"/episodes/{episode}")
        assert web.post("/episodes", json={"resume": episode}).is_success
        assert [code(each, "sql", statement=grow) for each in (episode, fork)] == ["log_full"] * 2
    settings = {"data_dir": tmp_path / "data", "log_bytes": 1}
    launcher = Launcher(notes(), "notes", read_config(None, {"server": settings}))
    recording = launcher.recordings.open(episode)
    assert launcher.replay(recording) is None
    assert Limits(**recording.header["limits"]) == Limits()
    with launcher.start() as in_process:
        assert in_process.call("sql", {"statement": grow}).error is None
