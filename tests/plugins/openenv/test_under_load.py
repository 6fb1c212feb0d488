"""What one client does costs the others nothing. These wait on events, and time nothing."""

import json
import logging
import socket
import time

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from openenv_lab import call_frame, error_code, http, rpc, until


def held_call(dial, running, hold, **arguments):
    wire = dial(running)
    wire.episode_id = wire.reset()["metadata"]["episode_id"]
    wire.send(call_frame("wait", **arguments))
    hold.await_calls()
    return wire


@pytest.mark.parametrize("in_sql", [False, True])
def test_eight_slow_tools_delay_only_their_own_episodes(lab, dial, hold, in_sql):
    running = lab()
    slow = [held_call(dial, running, hold, in_sql=in_sql) for _ in range(8)]
    bystander = dial(running)
    bystander.reset()
    assert bystander.result("add", text="mine") == 1
    assert bystander.state()["call_count"] == 1
    assert "result" in rpc(running.url, "openenv/session/create", reset={})
    assert http.get(f"{running.url}/health").json() == {"status": "healthy"}
    hold.release.set()
    assert [wire.read()["data"]["observation"]["error"] for wire in slow] == [None] * 8


def test_a_call_past_its_deadline_answers_timeout_and_never_commits(lab, dial, hold):
    running = lab(limits={"call_seconds": 0.5})
    wire = held_call(dial, running, hold)
    session_id = rpc(running.url, "openenv/session/create", reset={})["result"]["session_id"]
    error = rpc(running.url, "tools/call", session_id=session_id, name="wait")["error"]
    assert error["data"]["worldhost_error"]["code"] == "timeout"
    assert wire.read()["data"]["observation"]["error"]["error_type"] == "timeout"
    hold.release.set()
    assert wire.result("notes")["data"] == []
    assert wire.state()["state"]["db"]["log"] == []


def test_frames_sent_during_a_slow_call_are_all_answered(lab, dial, hold):
    wire = held_call(dial, lab(), hold)
    for number in range(5):
        wire.send(call_frame("echo", value=number))
        # Long enough, in all, for the server to start reading ahead.
        time.sleep(0.1)
    hold.release.set()
    results = [wire.read()["data"]["observation"]["result"]["data"] for _ in range(6)]
    assert results == [None, *range(5)]


def test_a_full_server_says_so_at_once_and_stays_healthy(lab, dial):
    running = lab(server={"max_episodes": 2})
    holders = [dial(running), dial(running)]
    for wire in holders:
        wire.reset()
    refused = [dial(running) for _ in range(40)]
    for wire in refused:
        data = wire.read()["data"]
        assert data["code"] == "CAPACITY_REACHED"
        assert (data["active_sessions"], data["max_sessions"]) == (2, 2)
    refused[0].send({"type": "reset"})
    for wire in (refused[0], refused[-1]):
        with pytest.raises(ConnectionClosed, match="CAPACITY_REACHED"):
            wire.read()
    assert http.get(f"{running.url}/health").status_code == 200
    holders[0].kill()
    until(lambda: running.server.session_count == 1)
    dial(running).reset()


def test_a_client_killed_in_a_slow_call_frees_its_slot_before_the_call_ends(lab, dial, hold):
    running = lab()
    held_call(dial, running, hold).kill()
    until(lambda: running.server.session_count == 0)


def test_a_client_that_never_reads_is_not_served_ahead(lab, dial):
    running = lab(server={"record": False})
    deaf = dial(running, max_queue=1)
    episode = running.server.episodes[deaf.reset()["metadata"]["episode_id"]].episode
    for _ in range(200):
        deaf.send(call_frame("pad", size=1_000_000))
    until(lambda: episode.turn_count > 1)
    bystander = dial(running)
    bystander.reset()
    for _ in range(200):
        bystander.call("notes")
    assert episode.turn_count < 60
    deaf.connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, b"\1\0\0\0\0\0\0\0")
    deaf.kill()
    deaf.connection.socket.close()
    until(lambda: running.server.session_count == 1)


def test_no_disconnect_logs_a_warning(lab, dial, hold, caplog):
    running = lab(limits={"frame_bytes": 1000})
    for path in ("/ws", "/mcp", "/ws?session_id=unknown"):
        dial(running, path).kill()
        dial(running, path).connection.close()
        for last in ({"type": "reset"}, {"type": "close"}, " " * 1001):
            wire = dial(running, path)
            wire.send(last)
            wire.connection.close()
    held_call(dial, running, hold).kill()
    held_call(dial, running, hold).connection.close()
    held_call(dial, running, hold).send(" " * 1001)
    hold.release.set()
    until(lambda: running.server.session_count == 0)
    assert http.get(f"{running.url}/health").status_code == 200
    assert [each for each in caplog.records if each.levelno >= logging.WARNING] == []


def test_an_idle_session_is_told_how_to_resume_and_any_frame_is_activity(lab, dial):
    running = lab(server={"session_timeout": 1})
    busy, idle = dial(running), dial(running)
    busy.reset()
    episode_id = idle.reset()["metadata"]["episode_id"]
    until(lambda: busy.state()["format"] and episode_id not in running.server.episodes)
    assert f'reset(resume="{episode_id}")' in idle.read()["data"]["message"]
    with pytest.raises(ConnectionClosed, match="1001"):
        idle.read()
    assert busy.result("add", text="still mine") == 1


def test_deleting_an_episode_in_mid_call_tells_its_client(lab, dial, hold):
    running = lab()
    wire = held_call(dial, running, hold)
    http.delete(f"{running.url}/episodes/{wire.episode_id}")
    assert wire.read()["data"]["code"] == "SESSION_ERROR"
    assert running.server.session_count == 0


def test_a_frame_at_the_limit_passes_and_one_past_it_can_be_resumed(lab, dial):
    running = lab(limits={"frame_bytes": 5000})
    wire = dial(running)
    episode_id = wire.reset()["metadata"]["episode_id"]
    frame = json.dumps(call_frame("add", text="kept"))
    assert wire.ask(frame.ljust(5000))["type"] == "observation"
    with pytest.raises(ConnectionClosed, match="1009"):
        wire.ask(frame.ljust(5001))
    again = dial(running)
    again.reset(resume=episode_id)
    assert again.result("notes")["data"] == ["kept"]


def test_arguments_and_results_at_their_limits_and_just_past_them(lab, dial):
    wire = dial(lab(limits={"argument_bytes": 1000, "result_bytes": 2000, "argument_depth": 4}))
    wire.reset()
    room = 1000 - len('{"value":""}')
    assert wire.result("echo", value="x" * room) == "x" * room
    assert error_code(wire.call("echo", value="x" * (room + 1))) == "invalid_arguments"
    assert wire.result("echo", value=[[[1]]]) == [[[1]]]
    assert error_code(wire.call("echo", value=[[[[1]]]])) == "invalid_arguments"
    assert len(wire.result("pad", size=1998)) == 1998
    assert wire.call("pad", size=1999)["observation"]["error"]
    assert wire.result("notes")["data"] == ["padded"]


def test_the_token_guards_every_route_and_is_never_logged(lab, dial, caplog):
    running = lab(server={"token": "s3cret"})
    for path in ("/metadata", "/schema", "/list_environments", "/state", "/mcp?token=s3cret"):
        assert http.get(running.url + path).status_code == 401
    for path in ("/ws", "/ws?token=wrong", "/mcp"):
        with pytest.raises(InvalidStatus, match="401"):
            dial(running, path)
    dial(running, "/ws?token=s3cret").reset()
    dial(running, additional_headers={"Authorization": "Bearer s3cret"}).reset()
    assert not [r for r in caplog.records if "s3cret" in r.getMessage() and "httpx" not in r.name]


def test_a_foreign_origin_is_refused(lab, dial):
    running = lab()
    for path in ("/ws", "/mcp"):
        with pytest.raises(InvalidStatus, match="403"):
            dial(running, path, origin="http://evil.example")
    foreign = {"Origin": "http://evil.example"}
    assert http.post(f"{running.url}/mcp", json={}, headers=foreign).status_code == 403
