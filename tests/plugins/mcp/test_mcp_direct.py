"""Ordinary calls over HTTP skip the SDK's dispatcher, and must get the answer that it gives."""

import json

import pytest
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.types import LATEST_PROTOCOL_VERSION

import mcp_world
from mcp_wire import HEADERS, HttpClient
from worldhost.transport import run_in_thread
from worldhost_mcp.direct import DirectCalls

NEW, VERSION, META = "2026-07-28", "MCP-Protocol-Version", "io.modelcontextprotocol/"
HAS_NEW = LATEST_PROTOCOL_VERSION >= NEW
NEW_HEADERS = {VERSION: NEW, "Mcp-Method": "tools/call", "Mcp-Name": "echo"}
NEW_META = {f"{META}protocolVersion": NEW, f"{META}clientCapabilities": {}}

# Headers, params, other fields of the frame, and whether the SDK is skipped.
CASES = {
    "no revision": ({}, {}, {}, True),
    "oldest revision": ({VERSION: "2024-11-05"}, {}, {"id": 'a"é'}, True),
    "last handshake": ({VERSION: "2025-11-25"}, {"_meta": {"progressToken": 1}}, {}, True),
    "an error": ({}, {"name": "refuse", "arguments": {}}, {}, True),
    "no object": ({}, {"arguments": {"value": [None]}}, {}, True),
    "self-contained": (NEW_HEADERS, {"_meta": NEW_META}, {}, HAS_NEW),
    "a param header": (
        NEW_HEADERS | {"Mcp-Param-Wraps": "1"},
        {"_meta": NEW_META, "arguments": {"wraps": 1}},
        {},
        HAS_NEW,
    ),
    "another name": (NEW_HEADERS | {"Mcp-Name": "add"}, {"_meta": NEW_META}, {}, False),
    "another method": (NEW_HEADERS | {"Mcp-Method": "ping"}, {"_meta": NEW_META}, {}, False),
    "no capabilities": (NEW_HEADERS, {"_meta": {f"{META}protocolVersion": NEW}}, {}, False),
    "no meta": (NEW_HEADERS, {}, {}, False),
    "meta is a list": ({}, {"_meta": []}, {}, False),
    "unknown revision": ({VERSION: "1999-01-01"}, {}, {}, False),
    "a task": ({}, {"task": {}}, {}, False),
    "old JSON-RPC": ({}, {}, {"jsonrpc": "1.0"}, False),
    "wants a stream": ({"Accept": "text/event-stream"}, {}, {}, False),
    "sends text": ({"Content-Type": "text/plain"}, {}, {}, False),
}


async def decline(*_):
    return False


@pytest.fixture(scope="module")
def client():
    with run_in_thread(mcp_world.world, config={"server": {"port": 0, "record": False}}) as running:
        yield HttpClient(running)


@pytest.mark.parametrize("case", CASES)
def test_the_answer_is_the_sdks(client, monkeypatch, case):
    headers, params, fields, is_direct = CASES[case]
    params = {"name": "echo", "arguments": {"value": {"a": None, "b": "é\n"}}} | params
    frame = {"jsonrpc": "2.0", "id": 0, "method": "tools/call", "params": params} | fields
    dispatched, handle = [], StreamableHTTPSessionManager.handle_request

    def ask():
        response = client.web.post(client.url, content=json.dumps(frame), headers=HEADERS | headers)
        kind = response.headers.get("Content-Type")
        return response.status_code, kind, response.json() if kind else response.text

    def counted(*arguments):
        dispatched.append(case)
        return handle(*arguments)

    monkeypatch.setattr(StreamableHTTPSessionManager, "handle_request", counted)
    usual = ask()
    assert (not dispatched) == is_direct
    monkeypatch.setattr(DirectCalls, "answer", decline)
    assert ask() == usual
    assert dispatched
