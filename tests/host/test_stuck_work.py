"""Tools and resets that do not return."""

import socket
import threading
import time
from urllib.parse import urlsplit

import httpx
import pytest

from notes_world import notes
from worldhost import Scenario, expect


def eventually(holds):
    give_up = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < give_up
        time.sleep(0.01)


@pytest.fixture
def release():
    event = threading.Event()
    yield event
    event.set()


def test_a_stuck_tool_is_reported_frees_its_place_and_leaves_a_grade(serve, release, caplog):
    world = notes()
    world.tool(lambda ctx: release.wait(60), name="hang")
    world.add_scenario(Scenario(id="s", prompt="?", expectations=[expect.answer(7)]))
    running = serve(world, limits={"call_seconds": 0.4}, server={"concurrency": 1})
    with httpx.Client(base_url=running.url, verify=False, timeout=60) as web:
        stuck, other = (
            web.post("/episodes", json={"scenario": "s"}).json()["episode_id"] for _ in range(2)
        )
        error = web.post(f"/episodes/{stuck}/calls", json={"tool": "hang"}).json()["error"]
        assert error["code"] == "timeout"
        assert web.get("/health").json() == {"status": "degraded", "stuck_tools": 1}
        assert web.post(f"/episodes/{other}/calls", json={"tool": "add"}).json()["error"] is None
        assert web.post(f"/episodes/{stuck}/grade", json={"answer": 7}).json()["score"] == 1
        eventually(lambda: f"tool 'hang' in episode {stuck} is stuck" in caplog.text)
        release.set()
        eventually(lambda: web.get("/health").json() == {"status": "healthy"})


def hanging_at_startup(release):
    world = notes()

    @world.instance_startup
    def wait(ctx):
        release.wait(60)

    return world


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (b"/episodes", b"{}"),
        (b"/mcp", b'{"jsonrpc":"2.0","method":"openenv/session/create","params":{"reset":{}}}'),
    ],
    ids=["harness", "openenv"],
)
def test_a_client_that_leaves_during_a_reset_frees_its_slot(serve, release, path, body):
    running = serve(hanging_at_startup(release))
    url = urlsplit(running.url)
    with socket.create_connection((url.hostname, url.port)) as client:
        head = b"POST %b HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n"
        client.sendall(head % (path, len(body)) + body)
        eventually(lambda: running.server.session_count == 1)
    eventually(lambda: running.server.session_count == 0)


def test_a_reset_has_a_deadline(serve, release):
    running = serve(hanging_at_startup(release), server={"reset_seconds": 0.1})
    with httpx.Client(base_url=running.url, verify=False, timeout=60) as web:
        assert web.post("/episodes").status_code == 504
        assert running.server.session_count == 0
        assert web.get("/health").json()["stuck_tools"] == 1
        release.set()
        eventually(lambda: web.get("/health").json() == {"status": "healthy"})


def test_building_a_fixture_does_not_count_against_it(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    world = notes()

    @world.fixture_on_demand("slow", description="Slow.", now="2026-06-01T09:00:00Z", cache_key=str)
    def slow(ctx):
        time.sleep(0.8)

    running = serve(world, server={"reset_seconds": 0.5})
    assert httpx.post(f"{running.url}/episodes", json={"fixture": "slow"}, verify=False).is_success
