import asyncio
import threading

import pytest

import worldhost
from notes_world import notes
from worldhost import Limits, get_limits, set_limits
from worldhost.command import load_config, read_config
from worldhost.recordings import Launcher
from worldhost.transport import create_app
from worldhost_evals.trl import environment_factory


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return notes()


def site_of(world, concurrency=0, **config):
    server = {"record": False, "concurrency": concurrency}
    return create_app(world, config={"server": server, **config}).state.server.sites["notes"]


def limits_of(launcher):
    with launcher.start() as episode:
        return Limits(**episode.header["limits"])


def test_each_app_keeps_its_own_limits_over_the_default(world):
    set_limits(Limits(sql_rows=5))
    first, second = site_of(world, limits={"result_bytes": 100}), site_of(world)
    third = Launcher(world, "notes", load_config(flags={"limits": {"argument_depth": 3}}))
    assert limits_of(first.launcher) == Limits(sql_rows=5, result_bytes=100)
    assert limits_of(second.launcher) == limits_of(site_of(world).launcher) == Limits(sql_rows=5)
    assert limits_of(third) == Limits(sql_rows=5, argument_depth=3)
    set_limits(Limits(sql_rows=6, result_bytes=7))
    assert limits_of(first.launcher) == Limits(sql_rows=6, result_bytes=100)


def test_a_config_that_was_given_other_limits_uses_them(world):
    config = read_config().model_copy(update={"limits": Limits(sql_rows=9)})
    assert limits_of(Launcher(world, "notes", config)) == Limits(sql_rows=9)


def test_neither_an_app_nor_a_trainer_changes_the_default(world, tmp_path):
    (tmp_path / "worldhost.toml").write_text("limits.sql_rows = 4")
    set_limits(Limits(result_bytes=50))
    site_of(world)
    environment = environment_factory("projecttracker")()
    assert get_limits() == Limits(result_bytes=50)
    environment.reset()
    assert "result_too_large" in environment.list_teams()


def test_each_app_has_its_own_bound_on_calls(world):
    together, lock, inside = threading.Barrier(2), threading.Lock(), []

    @world.tool
    def meet(ctx):
        together.wait(20)

    @world.tool
    def alone(ctx):
        if not lock.acquire(blocking=False):
            inside.append("two at once")
            return
        threading.Event().wait(0.05)
        lock.release()

    async def twice(site, tool):
        sessions = [site.open_session(), site.open_session()]
        for session in sessions:
            await session.reset({})
        outcomes = await asyncio.gather(*(session.call(tool, {}) for session in sessions))
        for session in sessions:
            session.close()
        return [outcome.error for outcome in outcomes]

    narrow, wide, unnamed = site_of(world, 1), site_of(world, 2), site_of(world)
    site_of(world, 1)
    assert asyncio.run(twice(wide, "meet")) == asyncio.run(twice(unnamed, "meet")) == [None, None]
    worldhost.set_concurrency(5)
    assert asyncio.run(twice(narrow, "alone")) == [None, None] and not inside
