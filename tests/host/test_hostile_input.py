"""What one message may cost a server. Memory and work are counted, never time."""

import json
import re
import socket
import threading
import tracemalloc
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import pytest
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from websockets.sync.client import connect

from notes_world import notes
from worldhost import Limits, WorldBug, jsontext, sqltext
from worldhost.transport import parse_json
from worldhost_authoring.importing import tables
from worldhost_grading.files import read_yaml
from worldhost_http import Api, Request, send

LIMIT = 50_000
CROWD = '{"text":[' + "[]," * 400_000 + "[]]}"


@contextmanager
def at_most(size):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()


def test_an_unclosed_string_is_scanned_once(monkeypatch):
    pattern, seen = jsontext._STRUCTURE, []

    class Watched:
        def finditer(self, text):
            seen.extend(pattern.finditer(text))
            return iter(seen)

    monkeypatch.setattr(jsontext, "_STRUCTURE", Watched())
    text = b"[" * 200_000 + b'"' + b'\\"' * 100
    with pytest.raises(ValueError):
        parse_json(text)
    assert seen[-1].span() == (200_000, len(text))


def test_sql_is_searched_once_for_a_closing_bracket():
    text = "[a] [ [ 'b' ["
    assert [each.text for each in sqltext.tokens(text)] == ["[a]", "[", "[", "'b'", "["]
    searches = [re.escape("]") in m.re.pattern for m in sqltext._pieces(sqltext._PIECE, "[[[[")]
    assert searches == [True, False, False, False]


def test_a_heading_is_searched_once_for_a_closing_bracket():
    assert [each[0] for each in tables._REMARK.finditer("a (b) [0[0[0")] == ["(b)", "[0[0[0"]


def test_only_crowded_arguments_are_left_unread():
    limits = Limits(argument_bytes=LIMIT)
    frame = '{"a":"]\\\\","params":{"arguments":%s,"name":"\\"["},"id":7}'
    with at_most(6 * len(CROWD)):
        read = parse_json(frame % CROWD, limits)
    assert len(read["params"].pop("arguments")["unread"]) == LIMIT
    assert read == {"a": "]\\", "params": {"name": '"['}, "id": 7}
    quoted = frame % json.dumps({"text": CROWD})
    assert parse_json(quoted, limits) == json.loads(quoted)
    with pytest.raises(ValueError, match="brackets and commas"):
        parse_json(CROWD, limits)


def test_every_transport_refuses_crowded_arguments_off_the_loop(serve, monkeypatch):
    running, threads = serve(notes(), limits={"argument_bytes": LIMIT}), set()
    from_json = jsontext.from_json

    def watched(text):
        if len(text) > LIMIT:
            threads.add(threading.current_thread().name)
            assert len(text) < 2 * LIMIT
        return from_json(text)

    monkeypatch.setattr(jsontext, "from_json", watched)
    rpc = '{"jsonrpc":"2.0","method":"tools/call","params":{%s"name":"add","arguments":%s},"id":7}'
    with httpx.Client(base_url=running.url, verify=False) as web:
        made = web.post("/episodes").json()
        calls = f"/episodes/{made['episode_id']}/calls"
        replies = [web.post(calls, content=f'{{"tool":"add","arguments":{CROWD}}}').text]
        create = {"jsonrpc": "2.0", "method": "openenv/session/create", "params": {"reset": {}}}
        session = web.post("/mcp", json=create).json()["result"]["session_id"]
        replies.append(web.post("/mcp", content=rpc % (f'"session_id":"{session}",', CROWD)).text)
        assert web.post("/episodes", content=CROWD).status_code == 400
        assert web.post(made["mcp_url"], content=CROWD).status_code == 400
    with connect(f"{running.ws_url}/ws") as ws:
        ws.send('{"type":"reset"}')
        ws.recv()
        ws.send(f'{{"type":"step","data":{{"tool_name":"add","arguments":{CROWD}}}}}')
        replies.append(ws.recv())
    assert ["too_large" in reply for reply in replies] == [True] * 3
    assert threads == {"worldhost-worker"}


@pytest.mark.parametrize("ending", [b"", b"\r\n\r\n"])
def test_a_huge_header_is_refused_before_it_ends(serve, ending):
    url = urlsplit(serve(notes(), server={"token": "secret"}).url)
    with socket.create_connection((url.hostname, url.port), timeout=20) as client:
        client.sendall(
            b"GET /episodes HTTP/1.1\r\nhost: localhost\r\nx: " + b"a" * 140_000 + ending
        )
        assert client.recv(100).startswith(b"HTTP/1.1 431")


def test_a_body_in_tiny_chunks_is_read_once_for_each_turn_of_the_loop(serve, monkeypatch):
    reads, data_received = [0], HttpToolsProtocol.data_received

    def counting(self, data):
        reads[-1] += len(data) > 10_000
        self.loop.call_soon(reads.append, 0)
        data_received(self, data)

    monkeypatch.setattr(HttpToolsProtocol, "data_received", counting)
    address = urlsplit(serve(notes(), server={"token": "secret"}).url)
    head = b"POST /episodes HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
    health = b"GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    with socket.create_connection((address.hostname, address.port)) as client:
        client.sendall(head + b"1\r\na\r\n" * 300_000 + b"0\r\n\r\n" + health)
        assert re.findall(rb"HTTP/1.1 (\d+)", client.makefile("rb").read()) == [b"401", b"200"]
    assert max(reads) == 1


def test_a_form_has_a_bounded_number_of_fields():
    world = notes()

    @Api(world).route("POST /tags")
    @world.tool
    def tag(ctx, names: list[str]) -> int:
        return len(names)

    with world.instance() as inst:
        assert send(inst, Request("POST", "/tags", body="names=a&" * 50)).data == 50
        for body in ("a&" * 500_000, f"a{'[]' * 150}=&" * 3000):
            with at_most(8 * len(body)):
                assert b"100000 fields" in send(inst, Request("POST", "/tags", body=body)).body


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[" * 200_000, "nests too deep|nesting depth"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "aliases make it too large",
        ),
    ],
    ids=["deep", "aliases"],
)
def test_a_scenario_file_cannot_grow_without_bound(tmp_path, text, problem):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(WorldBug, match=problem):
        read_yaml(tmp_path / "s.yaml", None)
