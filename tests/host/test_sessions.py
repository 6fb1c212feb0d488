"""Sessions as a transport uses them, at the moments when things overlap."""

import asyncio
import gc
import threading
import time

import pytest

from notes_world import notes, texts
from worldhost import NoEpisode, RecordingError
from worldhost.transport import create_app


class Stage:
    """A site whose tool `held`, and whose startup with `hold`, wait until they are let go."""

    def __init__(self, **config):
        self.inside, self.go = threading.Event(), threading.Event()
        world = notes()

        @world.tool
        def held(ctx):
            ctx.db.execute("INSERT INTO notes VALUES ('held', 'held', NULL)")
            self.hold()

        @world.instance_startup
        def start(ctx, *, hold=False, fail=False):
            if hold:
                self.hold()
            if fail:
                raise ValueError("a bad start")

        off = {name: {"enabled": False} for name in ("openenv", "mcp", "http", "console")}
        self.server = create_app(world, config={"transports": off, **config}).state.server
        self.site = self.server.sites["notes"]

    def hold(self):
        self.inside.set()
        assert self.go.wait(20)

    async def started(self, **options):
        session = self.site.open_session()
        await session.reset(options)
        return session

    async def entered(self):
        await eventually(self.inside.is_set)


async def eventually(holds):
    while not holds():
        await asyncio.sleep(0.005)


@pytest.fixture
def run(tmp_path, caplog):
    def play(script, server=(), **limits):
        stage = Stage(server={"data_dir": tmp_path, **dict(server)}, limits=limits)

        async def bounded():
            try:
                await asyncio.wait_for(script(stage), 10)
            finally:
                stage.go.set()
                for session in list(stage.server.episodes.values()):
                    session.close()
                await stage.server.run(lambda: None)

        asyncio.run(bounded())
        gc.collect()
        assert "never retrieved" not in caplog.text

    return play


def test_a_call_whose_caller_has_gone_still_has_its_deadline(run):
    async def script(stage):
        session = await stage.started()
        call = session.call("held", {})
        await stage.entered()
        call.cancel()
        await eventually(lambda: session.episode.turn_count == 1)
        stage.go.set()
        assert await session.run(lambda episode: texts(episode.instance)) == []

    run(script, call_seconds=0.2)


@pytest.mark.parametrize("fail", [False, True])
def test_a_cancelled_reset_leaves_nothing_behind(run, fail):
    async def script(stage):
        session = stage.site.open_session()
        reset = asyncio.create_task(session.reset({"startup": {"hold": True, "fail": fail}}))
        await stage.entered()
        reset.cancel()
        await asyncio.wait([reset])
        stage.go.set()
        recordings = stage.server.recordings
        await eventually(lambda: fail or any(map(recordings.delete, recordings.ids())))
        await session.reset({})
        assert list(stage.server.episodes) == [session.episode.id]

    run(script)


def test_of_two_resets_at_once_the_last_to_end_stays(run):
    async def script(stage):
        session = stage.site.open_session()
        slow = asyncio.create_task(session.reset({"startup": {"hold": True}}))
        await stage.entered()
        quick = await session.reset({})
        stage.go.set()
        assert [(await slow).id] == list(stage.server.episodes)
        assert (await stage.started(resume=quick.id)).episode.id == quick.id

    run(script)


def test_a_slow_reset_is_not_idleness(run):
    async def script(stage):
        session = stage.site.open_session(ttl=0.05)
        reset = asyncio.create_task(session.reset({"startup": {"hold": True}}))
        await asyncio.sleep(0.15)
        assert not session.closed
        stage.go.set()
        await reset
        await eventually(lambda: session.closed)

    run(script)


@pytest.mark.parametrize("record", [True, False])
def test_a_fork_from_before_a_running_call_waits_for_nothing(run, record):
    async def script(stage):
        parent = await stage.started()
        await parent.call("add", {"text": "first"})
        running = parent.call("held", {})
        await stage.entered()
        child = await stage.started(fork=parent.episode.id, at=1)
        assert texts(child.episode.instance) == ["first"] and not running.done()

    run(script, {"record": record})


@pytest.mark.parametrize("at", [None, 1])
def test_a_fork_outlasts_an_ephemeral_parent_that_is_closed_meanwhile(run, at):
    async def script(stage):
        parent = await stage.started()
        for text in "ab":
            await parent.call("add", {"text": text})
        forking = asyncio.create_task(stage.started(fork=parent.episode.id, at=at))
        await asyncio.sleep(0)
        parent.close()
        assert texts((await forking).episode.instance) == ["a", "b"][:at]

    run(script, {"record": False})


def test_a_resume_waits_for_the_call_that_a_lost_client_left_running(run):
    async def script(stage):
        lost = await stage.started()
        episode_id = lost.episode.id
        lost.call("held", {})
        await stage.entered()
        lost.close()
        asyncio.get_running_loop().call_later(1.2, stage.go.set)
        assert texts((await stage.started(resume=episode_id)).episode.instance) == ["held"]

    run(script)


def test_an_episode_held_by_a_stuck_tool_can_be_forked(run):
    async def script(stage):
        session = await stage.started()
        episode_id = session.episode.id
        assert (await session.call("held", {})).error["code"] == "timeout"
        assert (await stage.started(fork=episode_id)).episode.turn_count == 1
        await session.reset({})
        with pytest.raises(RecordingError, match="has not returned"):
            await session.reset({"resume": episode_id})

    run(script, call_seconds=0.2)


def test_an_agent_is_not_told_the_id_of_its_closed_episode(run):
    async def script(stage):
        session = await stage.started()
        episode_id, session.ends_with_episode = session.episode.id, True
        session.unload("it was released")
        with pytest.raises(NoEpisode, match="released") as raised:
            session.call("add", {})
        assert episode_id not in str(raised.value)

    run(script)


def test_work_waits_while_no_thread_can_start(run, monkeypatch, caplog):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    async def script(stage):
        with monkeypatch.context() as patch:
            patch.setattr(threading.Thread, "start", refuse)
            starting = asyncio.create_task(stage.started())
            await eventually(lambda: "can't start new thread" in caplog.text)
        assert (await (await starting).call("add", {})).error is None

    run(script)


def test_a_long_batch_of_quick_work_lets_the_loop_turn(run):
    async def script(stage):
        ended = []

        def nap():
            time.sleep(0.0002)
            ended.append(None)

        work = asyncio.gather(*(stage.server.run(nap) for _ in range(1000)))
        while not ended:
            await asyncio.sleep(0)
        assert len(ended) < 1000
        await work
        assert len(ended) == 1000

    run(script)


def test_a_loop_that_ended_with_work_unstarted_does_not_stop_the_next(tmp_path):
    stage = Stage(server={"data_dir": tmp_path})

    async def close_and_stop():
        (await stage.started()).close()
        asyncio.get_running_loop().stop()

    loop = asyncio.new_event_loop()
    task = loop.create_task(close_and_stop())
    loop.run_forever()
    loop.close()
    task.result()
    assert asyncio.run(asyncio.wait_for(stage.server.run(lambda: 1), 10)) == 1
