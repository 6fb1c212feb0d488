import json

import pytest
from websockets.exceptions import ConnectionClosed

from openenv_lab import SECRET, http, rpc, until


def create(running, **params):
    return rpc(running.url, "openenv/session/create", **params)["result"]["session_id"]


def call(running, session_id, name, **arguments):
    return rpc(running.url, "tools/call", session_id=session_id, name=name, arguments=arguments)


def test_bad_requests_get_json_rpc_errors_with_status_200(lab):
    url = lab(limits={"frame_bytes": 1000}).url
    for body, code in [
        ("{}", -32600),
        ("[]", -32600),
        ("{", -32700),
        (b"\xff", -32700),
        (" " * 1001, -32600),
        ('{"jsonrpc":"2.0","id":"\\ud800","method":"initialize"}', -32601),
        ('{"jsonrpc":"2.0","method":"tools/list","params":[]}', -32602),
    ]:
        response = http.post(f"{url}/mcp", content=body)
        assert (response.status_code, response.json()["jsonrpc"]) == (200, "2.0")
        assert response.json()["error"]["code"] == code, body
    for session_id in ("nope", None, ["x"]):
        for method in ("tools/call", "openenv/session/close"):
            assert rpc(url, method, session_id=session_id, name="add")["error"]["code"] == -32602


def test_tools_are_listed_without_a_session(lab):
    running = lab()
    tool = rpc(running.url, "tools/list")["result"]["tools"][0]
    assert (tool["name"], tool["inputSchema"]["required"]) == ("add", ["text"])
    assert running.server.session_count == 0


def test_http_calls_and_the_attached_socket_share_one_episode(lab, dial):
    running = lab()
    session_id = create(running)
    assert "reset" in call(running, session_id, "notes")["error"]["message"]
    wire = dial(running, f"/ws?session_id={session_id}")
    wire.reset()
    wire.call("add", text="by socket")
    assert call(running, session_id, "add", text="by post")["result"]["structured_content"] == {
        "result": 2
    }
    result = call(running, session_id, "notes")["result"]
    page = {"data": ["by socket", "by post"], "has_more": False}
    assert result["data"] == result["structured_content"] == page
    assert json.loads(result["content"][0]["text"]) == page
    assert wire.state()["step_count"] == 3


def test_a_failed_call_is_a_json_rpc_error(lab):
    running = lab()
    session_id = create(running, reset={})
    error = call(running, session_id, "refuse")["error"]
    assert (error["code"], error["data"]["worldhost_error"]["code"]) == (-32603, "LOCKED")
    crashed = call(running, session_id, "crash", how="bug")["error"]
    assert crashed["message"].startswith("internal error")
    assert SECRET not in json.dumps(crashed)


def test_a_scenario_over_http_alone(lab):
    running = lab()
    made = rpc(running.url, "openenv/session/create", reset={"scenario": "write"})["result"]
    assert made["prompt"] == "Write it."
    call(running, made["session_id"], "add", text="hidden answer")
    assert call(running, made["session_id"], "submit")["result"]["meta"] == {
        "reward": 1.0,
        "done": True,
    }


def test_capacity_and_the_ways_a_slot_comes_back(lab):
    running = lab(server={"max_episodes": 1})
    assert rpc(running.url, "openenv/session/create", reset={"sed": 1})["error"]["code"] == -32602
    session_id = create(running)
    assert rpc(running.url, "openenv/session/create")["error"]["code"] == -32000
    closed = rpc(running.url, "openenv/session/close", session_id=session_id)["result"]
    assert closed == {"session_id": session_id, "closed": True}
    assert call(running, session_id, "notes")["error"]["code"] == -32602
    assert create(running) != session_id


def test_one_socket_at_a_time_and_a_close_waits_for_it(lab, dial):
    running = lab()
    session_id = create(running, reset={})
    wire = dial(running, f"/ws?session_id={session_id}")
    wire.state()
    for other in (session_id, "unknown"):
        refused = dial(running, f"/ws?session_id={other}")
        assert refused.state()["code"] == "SESSION_ERROR"
        with pytest.raises(ConnectionClosed):
            refused.read()
    assert rpc(running.url, "openenv/session/close", session_id=session_id)["result"]["closing"]
    assert wire.result("add", text="still here") == 1
    wire.connection.close()
    until(lambda: running.server.session_count == 0)


def test_a_session_outlives_a_socket_that_closes_but_a_lost_one_frees_its_slot(lab, dial):
    running = lab()
    session_id = create(running)
    first = dial(running, f"/ws?session_id={session_id}")
    episode_id = first.reset()["metadata"]["episode_id"]
    first.connection.close()
    until(lambda: not running.server.episodes[episode_id].attached)
    assert call(running, session_id, "add", text="kept")["result"]["data"] == 1
    second = dial(running, f"/ws?session_id={session_id}")
    second.state()
    second.kill()
    until(lambda: running.server.session_count == 0)
    assert episode_id in call(running, session_id, "notes")["error"]["message"]
    third = dial(running, f"/ws?session_id={session_id}")
    third.reset(resume=episode_id)
    assert call(running, session_id, "notes")["result"]["data"]["data"] == ["kept"]


def test_json_rpc_inside_a_frame_and_on_its_own_socket(lab, dial):
    running = lab()
    request = {"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": {"name": "notes"}}
    wire = dial(running)
    wire.reset()
    wire.call("add", text="mine")
    reply = wire.ask({"type": "mcp", "data": request})
    assert (reply["type"], reply["data"]["result"]["data"]["data"]) == ("mcp", ["mine"])
    request["params"]["session_id"] = create(running, reset={})
    assert dial(running, "/mcp").ask(request)["result"]["data"]["data"] == []
