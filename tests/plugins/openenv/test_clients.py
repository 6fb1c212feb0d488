import asyncio
import datetime as dt
import socket
import subprocess
import sys

import pytest

from openenv_lab import Span, until
from worldhost import ToolError
from worldhost_openenv import (
    AsyncClient,
    CallToolAction,
    Client,
    ListToolsAction,
    ListToolsObservation,
    ServerError,
)
from worldhost_openenv.transport import worldhost_transport


def failure(action):
    with pytest.raises(ServerError) as raised:
        action()
    return raised.value


def test_a_scored_episode(lab):
    running = lab()
    with Client(running.url) as env:
        started = env.reset(scenario="write")
        assert (started.prompt, started.system) == ("Write it.", "Be brief.")
        assert [env.episode_id] == [started.episode_id] == list(running.server.episodes)
        env.call("add", text="hidden answer")
        assert env.call("notes") == {"data": ["hidden answer"], "has_more": False}
        assert (env.reward, env.done) == (0.0, False)
        env.call("submit")
        assert (env.reward, env.done, env.state()["step_count"]) == (1.0, True, 3)
        env.reset()
        assert (env.reward, env.done) == (None, False)
    until(lambda: running.server.session_count == 0)


def test_steps_are_typed_and_only_call_raises(lab):
    with Client(lab().url) as env:
        for action in (ListToolsAction(), {"type": "list_tools"}):
            listing = env.step(action)
            assert isinstance(listing, ListToolsObservation)
            assert listing.observation.tools == env.list_tools()
        env.reset()
        assert env.step(CallToolAction("refuse")).error.code == "LOCKED"
        with pytest.raises(ToolError, match="locked") as raised:
            env.call("refuse")
        assert raised.value.details == {"until": "May"}


def test_python_objects_are_sent_in_their_json_form(lab):
    with Client(lab().url) as env:
        env.reset(now=dt.datetime(2026, 6, 1, tzinfo=dt.UTC))
        assert env.call("typed", spans=[Span(2)]) == repr([Span(2)])
        for odd in ("\ud800", float("nan")):
            with pytest.raises(ToolError, match="invalid arguments"):
                env.call("echo", value=odd)


def test_the_harnesss_failures_are_server_errors(lab):
    running = lab(server={"max_episodes": 1})
    with Client(running.url) as env, Client(running.url) as surplus:
        assert failure(lambda: env.call("notes")).code == "no_episode"
        assert env.state()["episode_id"] is None
        assert failure(lambda: env.reset(sed=1)).code == "invalid_options"
        assert failure(surplus.reset).code == "capacity_reached"
        env.reset(scenario="broken")
        assert failure(lambda: env.call("submit")).code == "ungradeable"
        assert env.reward is None


def test_addresses_and_tokens(lab):
    running = lab(server={"token": "s3cret"})
    for url in (f"{running.url}/", f"{running.ws_url}/ws", running.url.removeprefix("http://")):
        with Client(url, token="s3cret") as env:
            assert env.reset().episode_id
    assert "token=" in failure(Client(running.url).reset).message
    assert "/<world>" in failure(Client(f"{running.url}/other", token="s3cret").reset).message
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert failure(Client(f"127.0.0.1:{unused.getsockname()[1]}").reset).code == "unreachable"


def test_a_lost_connection_says_how_to_resume(lab):
    with Client(lab(limits={"frame_bytes": 1000}).url) as env:
        env.reset()
        env.call("add", text="kept")
        lost = failure(lambda: env.call("add", text="x" * 1000))
        assert f'reset(resume="{env.episode_id}")' in lost.message
        assert f'reset(resume="{env.episode_id}")' in failure(env.state).message
        env.reset(resume=env.episode_id)
        assert env.call("notes")["data"] == ["kept"]


def test_a_late_reply_is_not_taken_for_the_next_one(lab, hold):
    with Client(lab().url, timeout=1) as env:
        env.reset()
        assert failure(lambda: env.call("wait")).code == "no_reply"
        hold.release.set()
        assert env.call("echo", value="mine") == "mine"


def test_the_async_client_survives_gathering_and_cancelling(lab, hold):
    async def play(url):
        async with AsyncClient(url) as env:
            await env.reset(seed=1)
            echoes = await asyncio.gather(*(env.call("echo", value=n) for n in range(10)))
            assert echoes == [*range(10)]
            slow = asyncio.create_task(env.call("wait"))
            await asyncio.to_thread(hold.await_calls)
            slow.cancel()
            hold.release.set()
            assert (await env.call("notes"))["data"] == ["late"]
            with pytest.raises(ToolError):
                await env.call("refuse")
            assert (await env.list_tools())[0]["name"] == "add"
            assert (await env.state())["episode_id"] == env.episode_id

    asyncio.run(play(lab().url))


def test_the_banners_snippet_runs(lab, capsys):
    banner = worldhost_transport().banner(lab().server, None)
    exec("if True:\n" + banner.split("\n", 1)[1], {})
    assert "'add'" in capsys.readouterr().out


def test_importing_the_clients_loads_no_server():
    code = "import sys; from worldhost_openenv import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "starlette", "apsw", "uvicorn"} & set(loaded)
