"""With two workers, a client cannot tell which one it has reached."""

import json
import os
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from fake_distributions import add_distribution
from openenv_lab import until
from workers_server import Served, call, mcp_call, rpc, start


@pytest.fixture(scope="module", params=["--record", "--no-record"])
def shared(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    with Served(folder, request.param, "--max-episodes", 12, token="secret") as server:
        server.records = request.param == "--record"
        yield server
    assert "Traceback" not in server.log.read_text()


@pytest.fixture
def server(shared):
    yield shared
    shared._open.close()
    client = shared.http()
    for episode in client.get("/episodes").json()["episodes"]:
        client.delete(f"/episodes/{episode['episode_id']}")
    until(lambda: client.get("/episodes").json()["sessions"] == 0)


def far_from(server, worker):
    return next(each for each in server.workers() if each != worker)


def test_sockets_and_episodes_are_spread_evenly(server):
    wires = [server.socket() for _ in range(6)]
    for wire in wires:
        wire.reset()
    assert sorted(Counter(wire.result("pid") for wire in wires).values()) == [3, 3]
    client = server.http()
    assert sorted(Counter(start(client)["worker"] for _ in range(6)).values()) == [3, 3]


@pytest.mark.parametrize("route", ["/episodes", "/mcp"])
def test_a_burst_of_slow_starts_on_one_worker_is_spread_evenly(server, tmp_path, route):
    slow = {"startup": {"wait_for_path": str(tmp_path / "go")}}
    clients = [server.http(server.workers()[0]) for _ in range(12)]
    watcher, named = server.http(), []
    with ThreadPoolExecutor(12) as pool:
        for count, client in enumerate(clients, 1):
            if route == "/mcp":
                named.append(pool.submit(rpc, client, "openenv/session/create", reset=slow))
            else:
                pool.submit(client.post, route, json=slow)
            until(lambda count=count: f"worldhost_sessions {count}" in watcher.get("/metrics").text)
        spread = server.metric('worker_sessions{worker="0"}')
        (tmp_path / "go").touch()
    for each in named:
        rpc(watcher, "openenv/session/close", session_id=each.result()["result"]["session_id"])
    assert spread == 6


def test_an_episode_answers_every_route_through_the_other_worker(server):
    episode = start(server.http(), scenario="greet")
    client, path = server.http(far_from(server, episode["worker"])), episode["episode_id"]
    assert mcp_call(client, episode, "pid") == episode["worker"]
    assert client.post(f"{episode['http_url']}/notes", json={"text": "hello"}).json() == 1
    echoed = client.get(f"{episode['http_url']}/echo/a%2Fb").json()
    assert echoed == {"text": "a/b", "notes": f"{episode['http_url']}/notes"}
    assert client.post(f"/episodes/{path}/advance", json={"seconds": 5}).json()["fired"] == []
    assert client.get(f"/episodes/{path}/state").json()["episode_id"] == path
    console = f"/console/api/episodes/{path}"
    assert client.get(console).json()["live"]
    assert client.post(f"{console}/touch").json() == {"live": True}
    assert "hello" in client.post(f"{console}/query", json={"sql": "SELECT * FROM notes"}).text
    assert client.post(f"/episodes/{path}/submit", json={"answer": "Done."}).json()["passed"]
    assert client.delete(f"/episodes/{path}").json()["closed"]
    assert client.post(episode["mcp_url"]).status_code == 410
    assert client.get(f"/episodes/{path}/grade").status_code == (200 if server.records else 404)


def test_a_person_plays_the_user_through_the_other_worker(server):
    episode = start(server.http(), scenario="talk", user="person")
    far = far_from(server, episode["worker"])
    agent, person, path = server.http(far), server.http(far), f"/episodes/{episode['episode_id']}"
    with ThreadPoolExecutor() as pool:
        said = pool.submit(call, agent, episode, "say", message="Hello?")
        until(lambda: person.get("/episodes").json()["episodes"][0]["awaits_user"])
        assert person.post(f"{path}/user", json={"text": "Here."}).is_success
        assert "Here." in json.dumps(said.result())


def test_large_and_bad_requests_are_forwarded_whole(server):
    episode = start(server.http())
    client, text = server.http(far_from(server, episode["worker"])), "é" * 400_000
    assert call(client, episode, "echo", text=text)["text"] == text
    path = f"/episodes/{episode['episode_id']}/calls"
    assert client.post(path, content=b"{").status_code == 400
    assert client.post(path, content=iter([b"x" * 2**20] * 40)).status_code == 413
    assert client.post(path, headers={"Authorization": "Bearer wrong"}).status_code == 401
    for token in ("0001" + "x" * 32, "9999" + "x" * 32, "%ff", ""):
        assert client.post(f"/agent/{token}/mcp").status_code == 404
    assert call(client, episode, "notes") == []


def test_a_session_from_mcp_works_on_any_connection_and_socket(server):
    clients = [server.http(worker) for worker in server.workers()]
    made = [rpc(clients[0], "openenv/session/create", reset={})["result"] for _ in range(2)]
    seen = set()
    for session in (each["session_id"] for each in made):
        for client in clients:
            rpc(client, "tools/call", session_id=session, name="add", arguments={"text": "a"})
            refused = rpc(
                client, "tools/call", session_id=session, name="refuse", arguments={"code": "no"}
            )
            assert refused["error"]["data"]["worldhost_error"]["code"] == "no"
        for _ in range(4):
            server.http().get("/whoami")  # One more connection, so that the sockets alternate.
            wire = server.socket(f"/ws?session_id={session}")
            assert wire.result("notes") == ["a", "a"]
            seen.add(wire.result("pid"))
            wire.send({"type": "close"})
            assert list(wire.connection) == []
        assert rpc(clients[1], "openenv/session/close", session_id=session)["result"]["closed"]
        assert "unknown" in rpc(clients[0], "tools/list", session_id=session)["error"]["message"]
    assert seen == set(server.workers())


def test_listings_hold_the_episodes_of_both_workers(server):
    ids = sorted(start(server.http())["episode_id"] for _ in range(4))
    for client in map(server.http, server.workers()):
        listed = client.get("/episodes").json()
        assert [each["episode_id"] for each in listed["episodes"]] == ids
        assert (listed["sessions"], listed["capacity"]) == (4, 12)
        page = client.get("/console/api/episodes?state=live").json()["episodes"]
        assert [(each["episode_id"], each["turns"]) for each in page] == [(i, 1) for i in ids[::-1]]
    assert server.metric("episodes") == 4


def test_capacity_is_the_whole_servers(server):
    clients = [server.http() for _ in range(20)]
    with ThreadPoolExecutor(20) as pool:
        statuses = Counter(pool.map(lambda each: each.post("/episodes").status_code, clients))
    assert statuses == {201: 12, 503: 8}
    assert server.socket().read()["data"]["code"] == "CAPACITY_REACHED"
    assert rpc(clients[0], "openenv/session/create")["error"]["code"] == -32000


def test_a_fork_can_start_in_either_worker(server):
    client = server.http()
    parent = start(client)
    call(client, parent, "add", text="kept")
    far = far_from(server, parent["worker"])
    assert call(client, start(server.http(far), fork=parent["episode_id"]), "notes") == ["kept"]
    wire = server.socket_on(far)
    wire.reset(fork=parent["episode_id"])
    assert (wire.result("notes"), wire.result("pid")) == (["kept"], far)
    wire.reset(fork=parent["episode_id"], at=1)
    assert wire.result("notes") == []


def test_a_resume_in_the_other_worker_waits_for_the_running_call(server, tmp_path):
    first, second = map(server.socket_on, server.workers())
    episode_id = first.state()["episode_id"]
    first.call("add", text="kept")
    resume = {"type": "reset", "data": {"resume": episode_id}}
    assert second.ask(resume)["type"] == "error"
    if not server.records:
        return
    wait = {"tool_name": "wait_for", "arguments": {"path": str(tmp_path / "go")}}
    first.send({"type": "step", "data": wait})
    first.kill()
    second.send(resume)
    with pytest.raises(TimeoutError):
        second.connection.recv(0.5)
    (tmp_path / "go").touch()
    assert second.read()["type"] == "observation"
    assert second.result("notes") == ["kept"]
    assert call(server.http(), {"episode_id": episode_id}, "pid") == server.workers()[1]


def test_read_and_release_cover_both_workers(server, cli, tmp_path):
    client = server.http()
    episodes = [start(client), start(client)]
    flags = ("--server", server.ws_url, "--token", "secret")
    for episode in episodes * 2:
        ran = cli("read", episode["episode_id"], *flags)
        assert "idle" in ran.out + ran.err or not server.records, ran
    for episode in episodes:
        gate = tmp_path / episode["episode_id"]
        with ThreadPoolExecutor() as pool:
            pool.submit(call, server.http(), episode, "wait_for", path=str(gate))
            until(lambda: '"active"' in client.get("/episodes").text)
            refused = cli("release", *flags)
            gate.touch()
        assert refused.code != 0
        assert episode["episode_id"] in refused.out + refused.err
        assert len(client.get("/episodes").json()["episodes"]) == 2
    assert cli("release", *flags).code == 0
    assert client.get("/episodes").json()["episodes"] == []


def test_concurrency_is_the_whole_servers(tmp_path):
    running = tmp_path / "running"
    running.mkdir()
    with ThreadPoolExecutor(8) as pool, Served(tmp_path, "--concurrency", 3) as server:

        def occupy(episode):
            pool.submit(
                call, server.http(episode["worker"]), episode, "occupy", folder=str(running)
            )

        def workers_running():
            return sorted(int(name.split("-")[0]) for name in os.listdir(running))

        episodes = sorted((start(server.http()) for _ in range(8)), key=lambda each: each["worker"])
        first, second = episodes[0]["worker"], episodes[-1]["worker"]
        client = server.http(second)
        # One worker may use every place. Then the second's call waits, and another of the first's.
        for count, index in enumerate((0, 1, 2, 4, 3), 1):
            occupy(episodes[index])
            until(lambda n=count: client.get("/episodes").text.count('"active"') == n)
            until(lambda n=count: len(workers_running()) >= min(n, 3))
            time.sleep(0.1)
        assert workers_running() == [first] * 3
        next(running.iterdir()).unlink()
        until(lambda: len(workers_running()) == 3)
        assert workers_running() == [first, first, second]
        occupy(episodes[5])
        os.kill(first, signal.SIGKILL)
        until(lambda: workers_running().count(second) == 2)
        for mark in running.iterdir():
            mark.unlink()


def test_several_worlds_and_one_copy_of_a_fixture(tmp_path):
    from workers_world import add, world

    world.build_fixture("one", "", lambda ctx: add(ctx, "frozen"), directory=tmp_path / "fixtures")
    with Served(tmp_path, "workers_world:other", CREW_FIXTURES=tmp_path / "fixtures") as server:
        client = server.http()
        made = [client.post("/crew/episodes", json={"fixture": "one"}).json() for _ in range(2)]
        assert {call(client, each, "pid") for each in made} == set(server.workers())
        assert [mcp_call(client, each, "notes") for each in made] == [["frozen"]] * 2
        assert client.get("/other/episodes").json()["episodes"] == []
        inodes = Counter(each.stat().st_ino for each in (tmp_path / "tmp").glob("*/*.sqlite"))
        # The parent's folder and each worker's name the same file.
        assert max(inodes.values()) == 3
    assert os.listdir(tmp_path / "tmp") == []


UNDECLARED = """
import contextlib, itertools, os
from starlette.responses import JSONResponse
from starlette.routing import Route, WebSocketRoute
import worldhost
from worldhost.transport import Transport

counter = itertools.count(1)

@contextlib.asynccontextmanager
async def lifespan(server, options):
    print("lifespan in", os.getpid(), flush=True)
    yield

def routes(site, options):
    async def count(request):
        return JSONResponse(next(counter))
    async def peek(request):
        return JSONResponse(request.path_params["id"] in site.server.episodes)
    async def socket(socket):
        await socket.accept()
        await socket.send_json([await socket.receive_json(), next(counter)])
        await socket.close(4001)
    return [Route("/count", count), Route("/peek/{id}", peek), WebSocketRoute("/talk", socket)]

def agent_app(site, options):
    return JSONResponse(os.getpid())

@worldhost.hookimpl
def worldhost_transport():
    return Transport(routes=routes, MORE)
"""


@pytest.mark.parametrize("more", ["", "lifespan=lifespan, agent_app=agent_app"])
def test_a_transport_that_knows_nothing_of_workers(tmp_path, more):
    source = UNDECLARED.replace("MORE", more)
    add_distribution(tmp_path / "plugins", "third", ["transports:third"], source)
    with Served(tmp_path, "--enable", "third") as server:
        clients = [server.http(worker) for worker in server.workers()]
        assert [each.get("/count").json() for each in clients * 2] == [1, 2, 3, 4]
        for number in (5, 6, 7):
            wire = server.socket("/talk")
            assert wire.ask(["hi"]) == [["hi"], number]
            until(lambda wire=wire: wire.connection.close_code == 4001)
        episodes = [start(client) for client in clients]
        for client in clients:
            assert all(client.get(f"/peek/{each['episode_id']}").json() for each in episodes)
        holders = {each["worker"] for each in episodes}
        if more:
            assert {clients[1].get(each["third_url"]).json() for each in episodes} == holders
            assert server.log.read_text().count(f"lifespan in {holders.pop()}") == 1
            assert server.log.read_text().count("lifespan in") == 1
            assert "uses only the first worker" in server.log.read_text()
        else:
            assert len(holders) == 2
