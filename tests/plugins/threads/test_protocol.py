import contextlib
import json
import os

import pytest
from websockets.sync.client import connect

from threads_world import call, start

UNKNOWN = "00000000-0000-7000-8000-000000000000"


class Peer:
    def __init__(self, socket):
        self.socket = socket

    def send(self, frame):
        self.socket.send(frame)
        return json.loads(self.socket.recv(60))

    def reply(self, method, **params):
        return self.send(json.dumps({"id": 1, "method": method, "params": params}))

    def __call__(self, method, **params):
        return self.reply(method, **params)["result"]

    def error(self, method, **params):
        return self.reply(method, **params)["error"]["message"]

    def walk(self, method, **params):
        page = self(method, **params)
        rest = page["nextCursor"] and self.walk(method, **params | {"cursor": page["nextCursor"]})
        return page["data"] + (rest or [])


@pytest.fixture
def peer():
    with contextlib.ExitStack() as stack:

        def to(server, initialize=True):
            made = Peer(stack.enter_context(connect(f"{server.ws_url}/threads", proxy=None)))
            if initialize:
                made("initialize", clientInfo={"name": "test", "version": "0"})
                made.socket.send('{"method": "initialized"}')
            return made

        yield to


def ids(entries):
    return [entry["id"] for entry in entries]


def test_turns_page_in_both_directions(serve_notes, peer, record):
    ask, thread = peer(serve_notes()), record(130)
    every = [str(number) for number in range(130)]
    turns = "thread/turns/list"
    assert ids(ask(turns, threadId=thread)["data"]) == every[::-1][:25]
    assert len(ask(turns, threadId=thread, limit=999)["data"]) == 100
    assert len(ask(turns, threadId=thread, limit=0)["data"]) == 1
    assert ids(ask.walk(turns, threadId=thread, limit=13)) == every[::-1]
    assert ids(ask.walk(turns, threadId=thread, limit=7, sortDirection="asc")) == every
    second = ask(turns, threadId=thread, cursor=ask(turns, threadId=thread, limit=2)["nextCursor"])
    back = ask(turns, threadId=thread, cursor=second["backwardsCursor"], sortDirection="asc")
    assert ids(back["data"]) == ["127", "128", "129"]


def test_items_and_views(serve_notes, peer, rollout):
    ask = peer(serve_notes())

    def first_turn(view):
        return ask("thread/turns/list", threadId=rollout, itemsView=view)["data"][-1]["items"]

    types = ["hookPrompt", "userMessage", "reasoning", "agentMessage", "mcpToolCall"]
    assert [item["type"] for item in first_turn("full")] == types
    assert ids(first_turn("summary")) == ["0.0", "0.1", "0.3", "0.4"]
    assert first_turn("notLoaded") == []
    forward = ask.walk("thread/items/list", threadId=rollout, limit=2)
    assert [entry["turnId"] for entry in forward] == ["0"] * 5 + ["1"] * 3
    backward = ask.walk("thread/items/list", threadId=rollout, limit=3, sortDirection="desc")
    assert backward == forward[::-1]
    assert ask.walk("thread/items/list", threadId=rollout, turnId="1", limit=1) == forward[5:]
    assert forward[5]["item"]["changes"][0]["after"]["text"] == "milk"
    for missing in ("2", "nope"):
        assert ask("thread/items/list", threadId=rollout, turnId=missing)["data"] == []


def test_threads_are_listed_past_a_damaged_one(serve_notes, peer, record, launcher):
    ask, made = peer(serve_notes()), sorted(record(1) for _ in range(5))
    with open(launcher.recordings.file_of(made.pop(2)), "w") as damaged:
        damaged.write("oops\n")
    assert ids(ask.walk("thread/list", limit=1)) == made[::-1]
    assert ids(ask.walk("thread/list", limit=3, sortDirection="asc")) == made
    for age, thread in enumerate(made):
        os.utime(launcher.recordings.file_of(thread), (0, 1000 - age))
    assert ids(ask.walk("thread/list", limit=1, sortKey="updated_at")) == made
    task = record(0, scenario="milk")
    assert ids(ask("thread/list", searchTerm="the MILK")["data"]) == [task]
    assert ask("thread/list", archived=True)["data"] == []


def test_status_follows_the_episode_and_reading_loads_nothing(
    serve_notes, peer, record, running_call
):
    server, stored = serve_notes(), record(2)
    ask, live = peer(server), start(server.url)

    def status(thread):
        return ask("thread/read", threadId=thread)["thread"]["status"]

    assert (status(stored), status(live)) == ({"type": "notLoaded"}, {"type": "idle"})
    with running_call(server.url, live):
        assert status(live) == {"type": "active", "activeFlags": []}
        assert ask("thread/turns/list", threadId=live)["data"] == []
    call(server.url, live, "crash")
    assert status(live) == {"type": "systemError"}
    turns = ask("thread/read", threadId=live, includeTurns=True)["thread"]["turns"]
    assert [turn["status"] for turn in turns] == ["completed", "failed"]
    assert len(ask("thread/items/list", threadId=stored)["data"]) == 2
    assert ask("thread/loaded/list") == {"data": [live], "nextCursor": None}
    os.unlink(server.server.recordings.file_of(live))
    assert status(live) == {"type": "systemError"}


def test_ephemeral_threads_have_metadata_alone(serve_notes, peer):
    server = serve_notes(record=False)
    ask, made = peer(server), sorted(start(server.url) for _ in range(3))
    assert ask.walk("thread/loaded/list", limit=2) == made
    assert ask("thread/read", threadId=made[0])["thread"]["ephemeral"] is True
    assert "ephemeral threads do not support" in ask.error("thread/turns/list", threadId=made[0])
    assert ask("thread/list")["data"] == []


def test_bad_requests_are_answered_and_the_socket_goes_on(serve_notes, peer, record):
    ask, thread, other = peer(serve_notes(), initialize=False), record(2), record(2)
    assert ask.error("thread/list") == "Not initialized"
    ask("initialize")
    assert ask.error("initialize") == "Already initialized"
    assert "unknown variant `thread/resume`" in ask.error("thread/resume", threadId=thread)
    assert ask.error("thread/read", threadId=UNKNOWN) == f"thread not loaded: {UNKNOWN}"
    for malformed in ("../x", "\ud800"):
        assert ask.error("thread/read", threadId=malformed).startswith("invalid thread id")
    assert "missing field `threadId`" in ask.error("thread/read")
    assert "must be a string" in ask.error("thread/read", threadId=[])
    turns = "thread/turns/list"
    assert "must be an integer" in ask.error(turns, threadId=thread, limit="3")
    assert "unknown variant `up`" in ask.error(turns, threadId=thread, sortDirection="up")
    foreign = ask(turns, threadId=other, limit=1)["nextCursor"]
    assert ask.error(turns, threadId=thread, cursor=foreign).startswith("invalid cursor")
    for frame in ("{", b"\xff", "[]", '{"id": {}}', '{"id": 1}'):
        assert ask.send(frame)["error"]["code"] in (-32700, -32600)
    assert len(ask(turns, threadId=thread)["data"]) == 2
