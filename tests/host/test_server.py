import gc
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from fake_distributions import add_distribution
from notes_world import notes
from worldhost import ConfigError, Scenario, WorldBug, expect
from worldhost.server.sockets import WebSockets
from worldhost.transport import create_app


class Harness(httpx.Client):
    def start(self, **options):
        return self.post("/episodes", json=options).json()["episode_id"]

    def call(self, episode, tool, **arguments):
        return self.post(
            f"/episodes/{episode}/calls", json={"tool": tool, "arguments": arguments}
        ).json()

    def log(self, episode):
        return self.get(f"/episodes/{episode}/state").json()["state"]["db"]["log"]


@pytest.fixture
def harness(serve):
    clients = []

    def start(*worlds, **config):
        clients.append(Harness(base_url=serve(*worlds, **config).url, timeout=60, verify=False))
        return clients[-1]

    yield start
    for client in clients:
        client.close()


def eventually(holds):
    give_up = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < give_up
        time.sleep(0.01)


def test_an_episode_is_made_read_ended_resumed_and_forked(harness):
    web = harness(notes())
    episode = web.start(seed=1)
    web.call(episode, "add", text="a")
    log = web.log(episode)
    assert [each["turns"] for each in web.get("/episodes").json()["episodes"]] == [1]
    assert web.log(web.start(fork=episode, at=0)) == []
    assert web.delete(f"/episodes/{episode}").status_code == 200
    assert web.delete(f"/episodes/{episode}").status_code == 404
    assert web.log(episode) == web.log(web.start(fork=episode)) == log
    assert web.start(resume=episode) == episode
    assert web.call(episode, "add")["result"]["added"] == 2
    assert "post" in web.get("/openapi.json").json()["paths"]["/episodes"]


@pytest.mark.parametrize(
    "body",
    [
        b"[",
        b"[]",
        b'{"sed":1}',
        b'{"ttl":"1"}',
        b'{"at":1}',
        b'{"resume":"a","seed":1}',
        b'{"fork":[]}',
        b'{"fixture":"../x"}',
        b'{"setup_sql":"ATTACH \':memory:\' AS m"}',
        b'{"fixture":"\\ud800"}',
    ],
)
def test_a_bad_request_is_a_400_and_holds_no_slot(harness, body):
    web = harness(notes())
    assert web.post("/episodes", content=body).status_code == 400
    assert web.get("/episodes").json()["sessions"] == 0


def test_an_internal_error_gives_an_id_that_finds_the_traceback(harness, caplog):
    world = notes()

    @world.tool
    def buggy(ctx):
        raise WorldBug("for the author alone")

    web = harness(world)
    error = web.call(web.start(), "buggy")["error"]
    assert error["code"] == "internal_error" and "author" not in str(error)
    assert error["details"]["id"] in caplog.text and "for the author alone" in caplog.text


def test_a_full_server_says_how_to_free_slots_and_a_ttl_does(harness):
    web = harness(notes(), server={"max_episodes": 2})
    web.start()
    held = web.start()
    full = web.post("/episodes")
    assert full.status_code == 503 and "ttl" in full.text and web.get("/health").is_success
    web.delete(f"/episodes/{held}")
    web.start(ttl=0.05)
    eventually(lambda: web.post("/episodes").is_success)


def test_a_call_past_its_deadline_never_commits_and_the_episode_can_be_resumed(harness):
    world, release = notes(), threading.Event()

    @world.tool
    def stuck(ctx):
        ctx.db.execute("INSERT INTO notes VALUES (?, 'late', NULL)", ctx.ids.uuid())
        release.wait(60)

    web = harness(world, limits={"call_seconds": 0.5})
    episode = web.start()
    assert web.call(episode, "stuck")["error"]["code"] == "timeout"
    assert web.call(episode, "add", text="queued")["error"]["code"] == "timeout"
    release.set()
    forever = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    assert web.call(episode, "sql", statement=forever)["error"]["code"] == "timeout"
    web.call(episode, "add", text="after")
    log = web.log(episode)
    assert [record["after"]["text"] for record in log] == ["after"]
    web.delete(f"/episodes/{episode}")
    assert web.log(web.start(resume=episode)) == log


def test_stuck_tools_delay_only_their_own_episodes(harness):
    world, inside, release = notes(), threading.Barrier(9), threading.Event()
    world.tool(lambda ctx: [inside.wait(60), release.wait(60)][1], name="stuck")
    web = harness(world)
    with ThreadPoolExecutor(8) as pool:
        stuck = [pool.submit(web.call, web.start(), "stuck") for _ in range(8)]
        inside.wait(60)
        assert web.call(web.start(), "add")["error"] is None
        statuses = [each["status"] for each in web.get("/episodes").json()["episodes"]]
        release.set()
    assert statuses == ["active"] * 8 + ["idle"]
    assert [each.result()["result"] for each in stuck] == [True] * 8


def test_a_scenario_gives_its_prompt_a_submit_tool_and_one_reward(harness):
    world = notes()
    world.add_scenario(Scenario("one", "Add a note.", expectations=[expect.inserted("notes")]))
    world.add_scenario(Scenario("bad", "Try.", expectations=[expect.inserted("secret_table")]))
    web = harness(world)
    assert "expectations" not in web.get("/scenarios").text
    made = web.post("/episodes", json={"scenario": "one"}).json()
    episode = made["episode_id"]
    assert made["prompt"] == "Add a note."
    assert web.get(f"/episodes/{episode}/grade").json()["passed"] is False
    turns = [web.call(episode, tool) for tool in ("add", "submit", "add", "submit")]
    assert [(t["reward"], t["done"]) for t in turns] == [(0, False), (1, True), *[(None, True)] * 2]
    web.delete(f"/episodes/{episode}")
    assert web.get(f"/episodes/{episode}/grade").json()["passed"] is True
    assert web.call(web.start(), "add")["reward"] is None
    ungradeable = web.call(broken := web.start(scenario="bad"), "submit")
    assert (ungradeable["reward"], ungradeable["error"]["code"]) == (None, "ungradeable")
    assert "secret_table" not in str(ungradeable)
    assert web.get(f"/episodes/{broken}/grade").status_code == 422
    assert web.post(f"/episodes/{episode}/grade", json={"anwser": 1}).status_code == 400


def test_with_a_tag_the_seed_picks_the_scenario(harness):
    web = harness("projecttracker", server={"tags": ["decline"]})
    offered = [each["id"] for each in web.get("/scenarios").json()["scenarios"]]
    picked = [web.post("/episodes", json={"seed": n}).json()["scenario"] for n in range(4)]
    assert picked == [*offered, offered[0]]


def test_foreign_hosts_and_origins_are_refused_unless_config_allows_them(harness):
    allowed = {"allowed_hosts": ["worlds.test"], "allowed_origins": ["https://App.test/"]}
    web = harness(notes(), server=allowed)
    for headers, status in [
        ({"Host": "other.test"}, 421),
        ({"Host": "127.0.0.1.other.test"}, 421),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": str(web.base_url)}, 200),
        ({"Host": "localhost:1"}, 200),
        ({"Host": "worlds.test:80", "Origin": "https://app.test"}, 200),
    ]:
        assert web.get("/health", headers=headers).status_code == status, headers
    answered = web.get("/health", headers={"Origin": "https://app.test"})
    assert answered.headers["Access-Control-Allow-Origin"] == "https://app.test"
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://{web.base_url.netloc.decode()}/ws", origin="http://other.test")


def test_the_token_guards_the_harness_and_an_agents_address_reaches_nothing_else(harness):
    web = harness("projecttracker", server={"token": "s3cret"})
    assert web.get("/health").is_success
    for path in ("/episodes", "/worlds", "/openapi.json", "/metadata", "/episodes?token=s3cret"):
        assert web.get(path).status_code == 401
    assert web.get("/episodes", headers={"Authorization": "Bearer wrong"}).status_code == 401
    with connect(f"ws://{web.base_url.netloc.decode()}/ws?token=s3cret") as opened:
        assert opened.response.status_code == 101
    signed = {"Authorization": "Bearer s3cret"}
    made = web.post("/episodes", headers=signed).json()
    address = made["http_url"]
    assert made["episode_id"] not in address and web.get(f"{address}/v1/issues").is_success
    assert web.get(address.replace("/http", "/state")).status_code == 404
    assert web.get(address.replace("/agent/", "/agent/x") + "/v1/issues").status_code == 404
    web.delete(f"/episodes/{made['episode_id']}", headers=signed)
    assert web.get(f"{address}/v1/issues").status_code == 410


def test_several_worlds_are_each_served_under_their_name(harness):
    web = harness(notes("first"), "projecttracker")
    made = web.post("/projecttracker/episodes").json()
    assert web.get(f"{made['http_url']}/v1/issues").is_success
    assert web.get("/first/episodes").json()["episodes"] == []
    assert web.get("/first/metadata").json()["name"] == "first"
    assert web.log(made["episode_id"]) == []
    assert "/first/episodes" in web.post("/episodes").text
    for prefix in ("", "/first"):
        for path, methods in web.get(f"{prefix}/openapi.json").json()["paths"].items():
            if "get" in methods and "{" not in path:
                assert web.get(prefix + path).status_code != 404, path


def test_the_app_can_be_mounted_in_another():
    outer = Starlette(routes=[Mount("/worlds", create_app("projecttracker"))])
    with TestClient(outer, base_url="http://localhost") as web:
        made = web.post("/worlds/episodes").json()
        assert web.get(f"{made['http_url']}/v1/issues").status_code == 200
        web.delete(f"/worlds/episodes/{made['episode_id']}")


def test_a_transport_refuses_a_name_that_it_reserves():
    world = notes()
    world.tool(lambda ctx: None, name="reset")
    with pytest.raises(ConfigError, match="--disable openenv"):
        create_app(world)
    create_app(world, config={"transports": {"openenv": {"enabled": False}}})


def test_a_scenario_needs_the_name_submit_and_says_so_at_the_start():
    world = notes()
    world.tool(lambda ctx: None, name="submit")
    world.add_scenario(Scenario("one", "Add a note.", expectations=[expect.inserted("notes")]))
    with pytest.raises(ConfigError, match="rename"):
        create_app(world, config={"server": {"scenarios": ["one"]}})


def test_a_client_that_leaves_before_its_episode_starts_holds_no_slot(harness):
    world, inside, release = notes(), threading.Event(), threading.Event()
    world.instance_startup(lambda ctx: (inside.set(), release.wait(60)))
    web = harness(world)
    with socket.create_connection((web.base_url.host, web.base_url.port)) as client:
        client.sendall(b"POST /episodes HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert inside.wait(60)
        client.shutdown(socket.SHUT_WR)
        assert client.recv(1) == b""
    release.set()
    eventually(lambda: web.get("/episodes").json()["sessions"] == 0)


def test_a_frame_far_past_the_limit_is_answered_with_1009(serve):
    address = serve(notes(), limits={"frame_bytes": 1000}).ws_url + "/threads"
    for _ in range(5):
        with connect(address) as client, pytest.raises(ConnectionClosed, match="received 1009"):
            client.send(b"x" * 8_000_000)
            client.recv()


def test_a_tool_name_of_any_shape_is_a_recorded_turn(harness):
    web = harness(notes())
    episode = web.start()
    names = ["null", "[" * 900 + "]" * 900, json.dumps("\ud800"), "9" * 5000]
    for name in names:
        answer = web.post(f"/episodes/{episode}/calls", content=f'{{"tool": {name}}}')
        assert answer.json()["error"] is not None and answer.status_code == 200
    assert web.get("/episodes").json()["episodes"][0]["turns"] == len(names)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_transport_that_fails_to_start_stops_the_server(serve, tmp_path, monkeypatch):
    source = """
        import contextlib, worldhost, worldhost.transport

        @contextlib.asynccontextmanager
        async def lifespan(server, options):
            yield await server.run(lambda: 1 / 0)

        @worldhost.hookimpl
        def worldhost_transport():
            return worldhost.transport.Transport(lifespan=lifespan)
    """
    add_distribution(tmp_path, "failing_start", ["transports:failing"], source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(WorldBug, match="failed while the server started"):
        serve(notes(), transports={"failing": {"enabled": True}})


def test_empty_fragments_do_not_pile_up(serve):
    def frame(first_byte, data=b""):
        return bytes([first_byte, 0x80 | len(data)]) + bytes(4) + data

    with connect(serve(notes()).ws_url + "/ws") as client:
        client.socket.sendall(frame(0x01, b'{"type": "reset", "data": {}}') + frame(0x00) * 500)
        assert client.ping().wait(10)
        held = [len(each.frames) for each in gc.get_objects() if type(each) is WebSockets]
        client.socket.sendall(frame(0x80))
        assert json.loads(client.recv(10))["type"] == "observation"
    assert max(held) == 1
