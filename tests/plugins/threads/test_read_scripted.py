import itertools
import json
import socket
import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codex_imitation import HANG, HANG_UP, Error, Frames
from worldhost_threads.client.reader import Wanted, read_thread
from worldhost_threads.client.transcript import transcript

READ, TURNS, ITEMS = "thread/read", "thread/turns/list", "thread/items/list"
THREAD = {"id": "t", "status": {"type": "idle"}, "ephemeral": False, "updatedAt": 86_400}
MANY = [{"type": "agentMessage", "id": f"i{n}", "text": f"said {n}"} for n in range(1300)]
USUAL = {READ: {"thread": THREAD}, TURNS: {"data": [{"id": "a", "status": "completed"}]}}


def pages(items, size):
    def page(params):
        start = int(params.get("cursor", 0))
        stop = start + min(size, params["limit"])
        data = [{"turnId": "a", "item": item} for item in items[start:stop]]
        return {"data": data, "nextCursor": str(stop) if stop < len(items) else None}

    return page


@pytest.fixture
def read(cli, imitate):
    def run(answers, *flags):
        server = imitate(USUAL | answers)
        ran = cli("read", "t", "--server", server.url, "--json", *flags)
        assert set(server.methods) <= {"initialize", READ, TURNS, ITEMS}
        assert not any("includeTurns" in request["params"] for request in server.requests)
        return ran.code, json.loads(ran.out), server.methods

    return run


def test_the_methods_sent(read):
    code, thread, methods = read({})
    assert (code, thread["status"], thread["updated"]) == (0, "idle", "1970-01-02T00:00:00Z")
    assert methods == ["initialize", READ, TURNS]
    assert read({ITEMS: pages([], 1)}, "--items")[2] == ["initialize", READ, TURNS, ITEMS]


@pytest.mark.parametrize(
    ("answer", "count", "more", "requests"),
    [
        (pages(MANY, 1000), 1000, True, 5),
        (pages(MANY, 100), 600, True, 6),
        (pages(MANY[:600], 100), 600, False, 6),
        ({"data": [{"item": item} for item in MANY]}, 1000, True, 1),
        ({"data": [], "nextCursor": "on"}, 0, True, 1),
        ({"data": [{"item": MANY[0]}], "nextCursor": "again"}, 1, True, 2),
    ],
    ids=["1000 items", "6 pages", "the end", "limit ignored", "empty page", "repeated cursor"],
)
def test_paging_always_ends(read, answer, count, more, requests):
    _, thread, methods = read({ITEMS: answer}, "--items")
    [turn] = thread["turns"]
    assert [item["text"] for item in turn["items"]] == [item["text"] for item in MANY[:count]]
    assert (turn["items_more"], turn["item_source"]) == (more, "items-list")
    assert methods.count(ITEMS) == requests


def test_endless_turns_end(read):
    numbers = map(str, itertools.count())
    answer = {TURNS: lambda _: {"data": [{"id": (n := next(numbers))}], "nextCursor": n}}
    _, thread, _ = read(answer, "--turns", 50)
    assert ([turn["id"] for turn in thread["turns"]], thread["more"]) == (list("543210"), True)


@pytest.mark.parametrize(
    "refusal", [Error("not supported yet", -32601), Error(f"unknown variant `{ITEMS}`")]
)
def test_the_full_view_stands_in_for_the_items_list(read, refusal):
    def turns(params):
        return {"data": [{"id": "a", "items": MANY if params["itemsView"] == "full" else []}]}

    [turn] = read({ITEMS: refusal, TURNS: turns}, "--items")[1]["turns"]
    assert (len(turn["items"]), turn["items_more"]) == (1000, True)
    assert turn["item_source"] == "full-view"


@pytest.mark.parametrize("status", ["idle", "active"])
def test_an_ephemeral_thread_is_read_from_its_metadata(read, status):
    answer = {"thread": THREAD | {"ephemeral": True, "status": {"type": status}}}
    code, thread, methods = read({READ: answer}, "--items")
    assert (code, thread["status"], thread["ephemeral"], thread["turns"]) == (0, status, True, [])
    assert methods == ["initialize", READ]


def test_a_thread_with_no_turn_is_not_an_error(read):
    code, thread, _ = read({TURNS: Error("thread t is not materialized yet; send a message")})
    assert (code, thread["turns"], thread["more"]) == (0, [], False)


@pytest.mark.parametrize("garbage", [None, 7, [1], {"thread": [], "data": {}}, {"data": [1, None]}])
def test_a_wrong_shape_reads_as_empty(read, garbage):
    code, thread, _ = read({"initialize": garbage, READ: garbage, TURNS: garbage}, "--full")
    assert (code, thread["status"], thread["turns"]) == (0, "unknown", [])


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (Error("thread not loaded: t"), "unknown-thread"),
        (Error("invalid thread id: t"), "unknown-thread"),
        (Error("on fire", -32603), "rpc-error"),
        (Frames(['{"id": null, "error": 7}']), "rpc-error"),
        (Frames(["not json"]), "bad-reply"),
        (Frames([b"\xff\x00"]), "bad-reply"),
        (Frames(["[" * 100_000]), "bad-reply"),
        (HANG_UP, "transport"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_are_classed(read, receipts, answer, kind):
    code, printed, _ = read({READ: answer})
    assert (code, printed["error"]["class"]) == (1, kind)
    assert [(each["kind"], each["outcome"]) for each in receipts()] == [("read", kind)]


def test_a_hang_times_out(read, receipts, monkeypatch):
    assert read({TURNS: HANG}, "--timeout", 0.2)[0] == 5
    monkeypatch.setenv("WORLDHOST_READ_S", "0.1")
    assert "0.1 s" in read({"initialize": HANG})[1]["error"]["message"]
    assert [each["outcome"] for each in receipts()] == ["timeout"] * 2


def test_a_closed_door_and_a_silent_one(cli, receipts, tmp_path):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        url = f"ws://127.0.0.1:{bound.getsockname()[1]}"
        assert cli("read", "t", "--server", url).code == 4
        assert cli("release", "--server", url).code == 4
        bound.listen()
        assert cli("read", "t", "--server", url, "--timeout", 0.1).code == 5
    assert cli("read", "t", "--server", "unix://no-such.sock").code == 4
    outcomes = [each["outcome"] for each in receipts()]
    assert outcomes == ["door-closed", "door-closed", "timeout", "door-closed"]


def test_gists_over_a_unix_socket(cli, imitate):
    items = [
        {"type": "reasoning", "summary": ["secret"], "content": ["plan"]},
        {"type": "commandExecution", "command": "ls\n-l", "exitCode": 2, "aggregatedOutput": "x"},
        {"type": "webSearch", "query": "cats"},
        {"type": "fileChange", "changes": [{"path": "a.py", "kind": {"type": "add"}}]},
        {"type": "mcpToolCall", "server": "s", "tool": "t", "arguments": {}, "status": "failed"}
        | {"result": {"content": [{"type": "text", "text": "no\nway"}]}},
        {"type": "somethingNew"},
    ]
    with tempfile.TemporaryDirectory() as short_path:
        server = imitate(USUAL | {ITEMS: pages(items, 4)}, f"{short_path}/s")
        out = cli("read", "t", "--server", server.url, "--items").out
    assert out.splitlines()[-6:] == [
        "  reasoning: 10 characters",
        "  command: ls -l -> exit 2",
        "  search: cats",
        "  files: add a.py",
        "  tool: s.t {} -> error: no way",
        "  somethingNew",
    ]


LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
INNER = st.sampled_from(["type", "text", "content", "message", "code", "kind"])
VALUES = st.recursive(
    LEAVES, lambda v: st.lists(v, max_size=2) | st.dictionaries(INNER, v, max_size=2), max_leaves=3
)
KEYS = "id status error content text result changes arguments summary updatedAt startedAt role"
FIELDS = st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=6)
TYPES = ["userMessage", "agentMessage", "reasoning", "mcpToolCall", "fileChange", "webSearch"]


@settings(max_examples=60)
@given(FIELDS, st.sampled_from(TYPES))
def test_any_field_of_any_shape_prints_safely(fields, kind):
    reply = {"thread": fields, "data": [fields | {"item": fields | {"type": kind}, "id": "a"}]}
    thread = read_thread(lambda *_: reply, "t", Wanted(items=True, raw=True))
    assert thread["turns"][0]["items"][0]["type"] == kind
    assert transcript(thread).replace("\n", "").isprintable()
