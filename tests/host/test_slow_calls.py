"""A slow call has one outcome at every door, and its recording restores."""

import ctypes

import pytest
from starlette.testclient import TestClient

from strained_world import ENDLESS, launcher_of, rows, sleeping, strained, values
from worldhost.transport import create_app

TASK = {"scenario": "put"}


def restores(launcher, episode):
    launcher.world.meanwhile = lambda: None
    with launcher.restore(episode.recording()) as again:
        return rows(again) == rows(episode) and launcher.replay(episode.recording()) is None


def test_a_tool_that_holds_the_interpreter_cannot_commit_late():
    world = strained()
    world.meanwhile = lambda: ctypes.PyDLL(None).usleep(100_000)
    config = {"server": {"record": False}, "limits": {"call_seconds": 0.05}}
    with TestClient(create_app(world, config=config), base_url="http://127.0.0.1") as web:
        path = f"/episodes/{web.post('/episodes', json=TASK).json()['episode_id']}"
        answer = web.post(f"{path}/calls", json={"tool": "put"}).json()
    assert (answer["error"]["code"], answer["changes"]) == ("timeout", [])


def test_in_process_there_is_no_deadline_until_someone_sets_one():
    with launcher_of(strained()).start() as unset:
        assert unset.call_seconds is None
    with launcher_of(strained(), call_seconds=60).start() as chosen:
        assert chosen.call_seconds == 60


@pytest.mark.parametrize(("tool", "saved"), [("put", []), ("spin", []), ("put_twice", ["first"])])
def test_a_slow_call_times_out_and_the_episode_goes_on_and_restores(tmp_path, tool, saved):
    launcher = launcher_of(strained(), tmp_path)
    # This middleware counts calls, so a replay that left one out would fail another.
    with launcher.start(TASK | {"middleware": {"faults": {"nth": [2]}}}) as episode:
        episode.call_seconds = 60
        launcher.world.meanwhile = sleeping(0) if tool == "spin" else lambda: _overrun(episode)
        if tool == "spin":
            episode.call_seconds = 0.02
        error = episode.call(tool, {}).error
        assert (error["code"], error["details"]) == ("timeout", {"committed": bool(saved)})
        assert values(episode) == saved
        launcher.world.meanwhile, episode.call_seconds = sleeping(0), None
        assert [episode.call("put", {}).error is None for _ in range(2)] == [False, True]
        assert restores(launcher, episode)


def _overrun(episode):
    episode.instance._engine.activity.deadline = 0


@pytest.mark.parametrize("forgiving", [False, True])
@pytest.mark.parametrize("writes", [False, True])
def test_a_statement_that_met_sql_seconds_is_not_run_again(tmp_path, forgiving, writes):
    launcher = launcher_of(strained(), tmp_path, sql_seconds=0.01, sql_steps=10**15)
    query = ENDLESS.replace("max(n)", "max(random())")
    if writes:
        query = f"INSERT INTO t SELECT 'k', ({query})"
    with launcher.start() as episode:
        episode.call("sql", {"query": query, "forgiving": forgiving})
        episode.call("put", {})
        assert "seconds" in next(episode.recording().turns())["stopped_queries"]["0"]
        with launcher.restore(episode.recording()) as again:
            assert rows(again) == rows(episode)


def test_a_write_that_was_slow_once_and_then_retried_restores(tmp_path):
    world = strained()
    world.add_sql_function("pause", lambda clock: world.meanwhile(), 0)

    @world.tool
    def write(ctx) -> None:
        from worldhost.sandbox import run_query

        query = "INSERT INTO t VALUES (?, pause())"
        run_query(ctx.db, query, [ctx.ids.uuid()], read_only=False, functions=["pause"])

    launcher = launcher_of(world, tmp_path, sql_seconds=0.1)
    with launcher.start() as episode:
        world.meanwhile = sleeping(0.3)
        assert "seconds" in episode.call("write", {}).error["message"]
        world.meanwhile = sleeping(0)
        while episode.call("write", {}).error:
            pass
        assert restores(launcher, episode)
        # The statement that finished then also finishes on a slower machine.
        world.meanwhile = sleeping(0.3)
        with launcher.restore(episode.recording()) as again:
            assert rows(again) == rows(episode)
