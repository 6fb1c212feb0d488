"""Plain calls on `/ws` are answered without the socket's task, and no client can tell."""

import json
import time

import pytest
from websockets.exceptions import ConnectionClosed

from openenv_lab import call_frame, http, rpc

LISTING = {"type": "step", "data": {"type": "list_tools"}}


@pytest.mark.parametrize("second", [call_frame("notes"), LISTING], ids=["call", "listing"])
def test_a_frame_sent_during_a_call_is_answered_after_it(lab, dial, hold, second):
    running = lab()
    wire = dial(running)
    wire.reset()
    wire.send(call_frame("wait"))
    hold.await_calls()
    wire.send(second)
    # By the time that it answers this, the server has read the frame.
    http.get(running.url + "/health")
    hold.release.set()
    names = [wire.read()["data"]["observation"].get("tool_name") for _ in range(2)]
    assert names == ["wait", second["data"].get("tool_name")]


def test_a_frame_left_behind_by_a_client_does_not_reach_the_next_socket(lab, dial, hold):
    running = lab()
    session_id = rpc(running.url, "openenv/session/create", reset={})["result"]["session_id"]
    path = f"/ws?session_id={session_id}"
    first = dial(running, path)
    first.ask(LISTING)
    first.send(call_frame("wait"))
    hold.await_calls()
    first.send(call_frame("add", text="left behind"))
    first.connection.close()
    # A socket is refused until the server has noticed that the first one left.
    for _ in range(300):
        second = dial(running, path)
        if second.ask(LISTING)["type"] != "error":
            break
        time.sleep(0.1)
    hold.release.set()
    second.state()
    assert second.result("notes")["data"] == ["late"]


def test_a_call_that_is_not_utf8_closes_the_socket(wire):
    frame = json.dumps(call_frame("echo", value="?")).encode()
    wire.connection.send(frame.replace(b"?", b"\xff"), text=True)
    with pytest.raises(ConnectionClosed) as closed:
        wire.read()
    assert closed.value.rcvd.code == 1007
