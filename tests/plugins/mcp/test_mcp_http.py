import asyncio
import json
import time

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

import mcp_world
from mcp_wire import HEADERS, HttpClient, call_frame
from worldhost.transport import create_app


@pytest.fixture
def running(serve):
    return serve(mcp_world.world)


def test_each_address_has_its_own_rows(running):
    first, second = HttpClient(running), HttpClient(running)
    first.call("add", {"text": "first"})
    second.call("add", {"text": "second"})
    assert (first.notes(), second.notes()) == (["first"], ["second"])


def test_each_world_of_a_server_has_its_own_tools(serve):
    running = serve(mcp_world.world, "projecttracker")
    tools = {}
    for name in ("jotter", "projecttracker"):
        client = HttpClient(running._replace(url=f"{running.url}/{name}"))
        tools[name] = {tool["name"] for tool in client.request("tools/list")["tools"]}
    assert "add" in tools["jotter"] - tools["projecttracker"]
    assert "get_issue" in tools["projecttracker"] - tools["jotter"]


def test_a_scenario_adds_submit_and_keeps_its_grade_from_the_agent(running):
    client = HttpClient(running, scenario="buy-milk")
    assert client.request("tools/list")["tools"][-1]["name"] == "submit"
    client.call("add", {"text": "milk"})
    assert client.call("submit") == {
        "content": [{"type": "text", "text": '{"submitted":true}'}],
        "structuredContent": {"submitted": True},
        "isError": False,
    }
    assert client.error_of("notes")["code"] == "episode_over"
    assert client.web.get(f"/episodes/{client.episode_id}/grade").json()["passed"] is True


def test_a_slow_call_times_out_and_changes_nothing(serve):
    client = HttpClient(serve(mcp_world.world, limits={"call_seconds": 0.3}))
    assert client.error_of("stall", {"seconds": 600})["code"] == "timeout"
    mcp_world.RELEASED.set()
    while (result := client.call("notes"))["isError"]:
        time.sleep(0.05)
    assert result["structuredContent"] == {"result": []}


def test_a_closed_address_says_so_without_the_episodes_id(running):
    client = HttpClient(running)
    client.web.delete(f"/episodes/{client.episode_id}")
    response = client.post(call_frame("notes", {}))
    assert response.status_code == 410
    assert client.episode_id not in response.text


def test_a_failure_in_the_transport_is_not_shown(running, monkeypatch):
    client = HttpClient(running)
    monkeypatch.setattr(mcp_world.world, "list_tools", lambda: {}[mcp_world.SECRET])
    reply = client.exchange('{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}')
    assert "error" in reply
    assert mcp_world.SECRET not in json.dumps(reply)


def test_only_a_post_to_the_address_itself_is_served(running):
    client, frame = HttpClient(running), call_frame("add", {"text": "stray"})
    for method in ("GET", "DELETE"):
        response = client.web.request(method, client.url, headers=HEADERS)
        assert (response.status_code, response.headers["Allow"]) == (405, "POST")
    assert client.web.post(f"{client.url}/x", content=frame, headers=HEADERS).status_code == 404
    assert client.post(frame, Origin="http://elsewhere.invalid").status_code == 403
    assert client.notes() == []


def test_it_works_mounted_in_an_app_that_runs_no_lifespan():
    app = create_app(mcp_world.world, config={"server": {"record": False}})
    outer = httpx.ASGITransport(Starlette(routes=[Mount("/worlds", app)]))

    async def add_notes_at_once():
        async with httpx.AsyncClient(transport=outer, base_url="http://127.0.0.1/worlds") as web:
            made = (await web.post("/episodes")).json()
            frames = [call_frame("add", {"text": "x" * length}) for length in range(8)]
            replies = await asyncio.gather(
                *(web.post(made["mcp_url"], content=each, headers=HEADERS) for each in frames)
            )
            await web.delete(f"/episodes/{made['episode_id']}")
        return [reply.json()["result"]["structuredContent"]["length"] for reply in replies]

    assert asyncio.run(add_notes_at_once()) == list(range(8))
