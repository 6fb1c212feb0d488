"""Workers that die, spin or freeze, and the end of the parent."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from openenv_lab import PATIENCE, until
from workers_server import Served, call, is_running, mcp_call, rpc, start


def two_episodes(server):
    """One in each worker, and a client of the second's worker."""
    doomed, safe = start(server.http()), start(server.http())
    assert doomed["worker"] != safe["worker"]
    return doomed, safe, server.http(safe["worker"])


def post_call(client, episode, tool, **arguments):
    path = f"/episodes/{episode['episode_id']}/calls"
    return client.post(path, json={"tool": tool, "arguments": arguments})


def test_addresses_outlive_their_worker_again_and_again(tmp_path):
    with Served(tmp_path) as server:
        doomed, safe, client = two_episodes(server)
        ended = start(client, fork=doomed["episode_id"])
        client.delete(f"/episodes/{ended['episode_id']}")
        wire = server.socket_on(safe["worker"])
        bo = client.post(f"/episodes/{doomed['episode_id']}/agents", json={"actor": "bo"}).json()
        for number in range(3):
            assert mcp_call(client, doomed, "add", text="kept") == number + 1
            calls, worker = server.metric("calls_total"), call(client, doomed, "pid")
            os.kill(worker, signal.SIGKILL)
            if number == 1:
                again = client.post("/episodes", json={"resume": doomed["episode_id"]})
                assert again.status_code == 201, again.text
            assert client.get(f"{doomed['http_url']}/notes").json() == ["kept"] * (number + 1)
            assert call(client, doomed, "pid") not in (worker, safe["worker"])
            assert server.metric("calls_total") == calls + 3
        assert wire.result("pid") == call(client, safe, "pid") == safe["worker"]
        assert [mcp_call(client, each, "actor") for each in (doomed, bo)] == [[None], ["bo"]]
        assert client.post(ended["mcp_url"]).status_code == 410
        assert server.metric("worker_restarts_total") == 3
        until(lambda: client.get("/episodes").json()["sessions"] == 3)
        token = doomed["mcp_url"].split("/")[-2].encode()
        files = [each for each in tmp_path.rglob("*") if each.is_file()]
        assert not any(token in each.read_bytes() for each in files)
        client.delete(f"/episodes/{doomed['episode_id']}")
        assert client.post(doomed["mcp_url"]).status_code == 410
        assert client.post(again.json()["mcp_url"]).status_code == 410


def test_an_episode_that_a_death_left_keeps_its_slot_and_can_be_released(tmp_path, cli):
    with Served(tmp_path, "--max-episodes", 3) as server:
        doomed, _, client = two_episodes(server)
        untouched = start(client, fork=doomed["episode_id"])
        os.kill(doomed["worker"], signal.SIGKILL)
        until(lambda: server.metric("sessions") == 1)
        start(client), start(client)
        assert mcp_call(client, doomed, "notes") == []
        assert client.post("/episodes").status_code == 503
        assert "5 episodes" in cli("release", "--server", server.ws_url).out
        assert client.post(untouched["mcp_url"]).status_code == 410


def test_what_a_death_loses_is_reported(tmp_path):
    with Served(tmp_path, "--no-record") as server, ThreadPoolExecutor() as pool:
        doomed, safe, client = two_episodes(server)
        far = server.http(safe["worker"])
        running = pool.submit(post_call, far, doomed, "wait_for", path=str(tmp_path / "never"))
        until(lambda: '"active"' in client.get("/episodes").text)
        os.kill(doomed["worker"], signal.SIGKILL)
        assert running.result().status_code == 503
        assert running.result().json()["error"]["code"] == "host_error"
        assert client.post(doomed["mcp_url"]).status_code == 410
        assert client.get("/episodes").json()["sessions"] == 1


def test_a_spinning_tool_drains_its_worker(tmp_path):
    with Served(tmp_path, WORLDHOST_LIMITS__CALL_SECONDS=2) as server:
        doomed, safe, client = two_episodes(server)
        bystander = server.socket_on(doomed["worker"])
        through_doomed = server.http(doomed["worker"])
        call(client, doomed, "add", text="kept")
        assert post_call(client, doomed, "spin").json()["error"]["code"] == "timeout"
        assert server.metric("stuck_tools") == 1
        until(lambda: "is drained" in server.log.read_text())
        assert {start(server.http())["worker"] for _ in range(3)} == {safe["worker"]}
        assert client.get("/health").status_code == 200
        assert through_doomed.get("/health").headers["connection"] == "close"
        assert through_doomed.get("/whoami").json() == safe["worker"]
        assert bystander.result("pid") == doomed["worker"]
        bystander.connection.close()
        until(lambda: not is_running(doomed["worker"]))
        assert mcp_call(client, doomed, "notes") == ["kept"]
        assert server.metric("stuck_tools") == 0


@pytest.mark.parametrize("route", ["/episodes", "/mcp"])
def test_a_drain_costs_other_clients_nothing(tmp_path, route):
    with Served(tmp_path, WORLDHOST_LIMITS__CALL_SECONDS=2) as server, ThreadPoolExecutor() as pool:
        doomed, _, client = two_episodes(server)
        through_doomed, go = server.http(doomed["worker"]), tmp_path / "go"
        neighbour = start(client, fork=doomed["episode_id"])
        call(client, neighbour, "add", text="kept")
        slow = {"startup": {"wait_for_path": str(go)}}
        if route == "/mcp":
            starting = pool.submit(rpc, through_doomed, "openenv/session/create", reset=slow)
        else:
            starting = pool.submit(lambda: through_doomed.post(route, json=slow).json())
        post_call(client, doomed, "wait_for", path=str(tmp_path / "never"))
        until(lambda: "is drained" in server.log.read_text())
        # Longer than a stopping worker gives its requests.
        time.sleep(4)
        go.touch()
        assert "error" not in starting.result()
        until(lambda: not is_running(doomed["worker"]))
        assert call(client, neighbour, "notes") == ["kept"]


def test_workers_that_drain_together_leave_one_at_a_time(tmp_path):
    with ThreadPoolExecutor() as pool, Served(tmp_path, WORLDHOST_LIMITS__CALL_SECONDS=1) as server:
        *stuck, client = two_episodes(server)
        neighbours = [start(client, fork=each["episode_id"]) for each in stuck]

        def call_until_replaced(episode, near):
            while call(near, episode, "pid") == episode["worker"]:
                time.sleep(0.01)

        calling = [
            pool.submit(call_until_replaced, episode, server.http(other["worker"]))
            for episode, other in zip(neighbours, reversed(neighbours), strict=True)
        ]
        for each in stuck:
            pool.submit(post_call, server.http(), each, "wait_for", path=str(tmp_path / "never"))
        until(lambda: "starting another" in server.log.read_text())
        # The other still answers, on a new connection, while the first one's replacement starts.
        assert server.http().get("/whoami").json() in [each["worker"] for each in stuck]
        for each in calling:
            each.result()


def test_a_socket_that_outlasts_the_drain_is_told_how_to_resume(tmp_path):
    with Served(tmp_path, WORLDHOST_LIMITS__CALL_SECONDS=0.5) as server:
        wire = server.socket()
        wire.reset()
        wire.call("add", text="kept")
        episode_id = wire.state()["episode_id"]
        wire.call("wait_for", path=str(tmp_path / "never"))
        assert f'reset(resume="{episode_id}")' in wire.read()["data"]["message"]
        again = server.socket()
        again.reset(resume=episode_id)
        assert again.result("notes") == ["kept"]


def test_a_client_that_leaves_a_slow_start_frees_the_other_workers_slot(tmp_path):
    with Served(tmp_path) as server:
        near = start(server.http())["worker"]
        options = {"startup": {"wait_for_path": str(tmp_path / "never")}}
        create = {"jsonrpc": "2.0", "id": 1, "method": "openenv/session/create"}
        bodies = {"/episodes": options, "/mcp": create | {"params": {"reset": options}}}
        for path, body in bodies.items():
            with pytest.raises(httpx.ReadTimeout):
                server.http(near).post(path, json=body, timeout=1)
            until(lambda: server.metric("sessions") == 1)


def test_a_drain_is_called_off_when_the_tool_returns(tmp_path):
    with Served(tmp_path, WORLDHOST_LIMITS__CALL_SECONDS=2) as server:
        doomed, _, client = two_episodes(server)
        bystander = server.socket_on(doomed["worker"])
        post_call(client, doomed, "wait_for", path=str(tmp_path / "go"))
        until(lambda: "is drained" in server.log.read_text())
        (tmp_path / "go").touch()
        until(lambda: "takes work again" in server.log.read_text())
        bystander.connection.close()
        assert server.http(doomed["worker"]).get("/health").json() == {"status": "healthy"}


def test_a_worker_whose_interpreter_is_held_is_killed(tmp_path):
    with Served(tmp_path, WORLDHOST_LIMITS__CALL_SECONDS=3) as server, ThreadPoolExecutor() as pool:
        doomed, safe, client = two_episodes(server)
        call(client, doomed, "add", text="kept")
        lost = server.socket_on(doomed["worker"])
        lost_id = lost.state()["episode_id"]
        frozen = pool.submit(post_call, server.http(safe["worker"]), doomed, "hold_interpreter")
        until(lambda: len(client.get("/episodes").json()["episodes"]) == 1)
        assert server.metric("stuck_tools") == 1
        assert {server.http().get("/whoami").json() for _ in range(4)} == {safe["worker"]}
        assert frozen.result().status_code == 503
        assert mcp_call(client, doomed, "notes") == ["kept"]
        assert server.socket().reset(resume=lost_id)


@pytest.mark.parametrize("ending", ["Ctrl-C", "SIGTERM", "SIGKILL"])
def test_no_worker_outlives_the_parent(tmp_path, ending):
    with Served(tmp_path) as server:
        workers = server.workers()
        wire = server.socket_on(workers[0])
        if ending == "Ctrl-C":
            os.killpg(server.process.pid, signal.SIGINT)
        else:
            if ending == "SIGKILL":
                wire.send({"type": "step", "data": {"tool_name": "hold_interpreter"}})
                client = server.http(workers[1])
                until(lambda: client.get("/episodes").json()["episodes"] == [])
            server.process.send_signal(getattr(signal, ending))
        assert server.process.wait(PATIENCE) == (-9 if ending == "SIGKILL" else 0)
        until(lambda: not any(map(is_running, workers)))
        assert "Traceback" not in server.log.read_text()
        assert "starting another" not in server.log.read_text()


def test_a_broken_world_is_reported_once(tmp_path):
    server = Served(tmp_path, workers=3, CREW_BROKEN_IF=tmp_path)
    assert server.process.wait(PATIENCE) == 1
    (line,) = server.log.read_text().splitlines()
    assert "the world is broken" in line


def test_a_replacement_that_cannot_start_is_tried_again(tmp_path):
    with Served(tmp_path, CREW_BROKEN_IF=tmp_path / "broken") as server:
        doomed, safe, client = two_episodes(server)
        (tmp_path / "broken").touch()
        os.kill(doomed["worker"], signal.SIGKILL)
        assert post_call(client, doomed, "notes").status_code == 503
        assert start(server.http())["worker"] == safe["worker"]
        (tmp_path / "broken").unlink()
        assert mcp_call(client, doomed, "notes") == []
