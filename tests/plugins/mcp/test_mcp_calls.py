"""What an agent sees, which is the same over stdio and over HTTP."""

import json

import pytest

import mcp_world
from mcp_wire import HttpClient, StdioClient, call_frame
from worldhost.transport import run_in_thread

MIB = 1024 * 1024
FRAME_BYTES = 6 * MIB


@pytest.fixture(scope="module", params=["stdio", "http"])
def client(request, tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("recordings")
    if request.param == "stdio":
        limit = {"WORLDHOST_LIMITS__FRAME_BYTES": str(FRAME_BYTES)}
        with StdioClient.of("mcp_world:world", data_dir=data_dir, **limit) as over_stdio:
            yield over_stdio
    else:
        config = {
            "server": {"port": 0, "data_dir": data_dir},
            "limits": {"frame_bytes": FRAME_BYTES},
        }
        with run_in_thread(mcp_world.world, config=config) as running:
            yield HttpClient(running)


def test_the_worlds_name_and_instructions_are_passed_on(client):
    assert client.greeting["serverInfo"] == {"name": "Jotter & Co", "version": "1.2.3"}
    assert client.greeting["instructions"] == mcp_world.INSTRUCTIONS


def test_tools_are_listed_with_their_schemas_and_hints(client):
    listed = client.request("tools/list")["tools"]
    assert [(t["name"], t["description"], t["inputSchema"]) for t in listed] == [
        (t["name"], t["description"], t["input_schema"]) for t in mcp_world.world.list_tools()
    ]
    hints = {tool["name"]: tool["annotations"] for tool in listed}
    for name, only_reads in (("notes", True), ("add", False)):
        assert hints[name] == {
            "readOnlyHint": only_reads,
            "destructiveHint": not only_reads,
            "idempotentHint": only_reads,
            "openWorldHint": False,
        }


@pytest.mark.parametrize(
    "value", [{"a": None, "b": [1.5, "é\n\u2028😀"], "c": 2**70}, {}, [1, None], "text", 0, None]
)
def test_a_result_is_json_text_and_structured_content(client, value):
    result = client.call("echo", {"value": value})
    assert result["isError"] is False
    assert [json.loads(block["text"]) for block in result["content"]] == [value]
    assert result["structuredContent"] == (value if isinstance(value, dict) else {"result": value})


def test_a_result_too_deep_for_clients_to_parse_is_text_alone(client):
    assert "structuredContent" in client.call("echo", {"wraps": 179})
    result = client.call("echo", {"wraps": 190})
    assert "structuredContent" not in result
    assert result["content"][0]["text"] == "[" * 190 + "null" + "]" * 190


def test_a_tool_error_is_a_result(client):
    expected = {"code": "NOT_FOUND", "message": "no such note", "details": {"id": 7}}
    assert client.error_of("refuse") == expected


@pytest.mark.parametrize("tool", ["nots", "backstage", "submit", "\ud800", ""])
def test_unknown_and_hidden_tools_cannot_be_called(client, tool):
    assert client.error_of(tool)["code"] == "unknown_tool"


@pytest.mark.parametrize("kind", ["bug", "crash", "exit"])
def test_a_worlds_bug_is_not_shown(client, kind):
    result = client.call("bug", {"kind": kind})
    assert result["structuredContent"]["error"]["code"] == "internal_error"
    assert mcp_world.SECRET not in json.dumps(result)


def text_of_size(size):
    return {"text": "x" * (size - len('{"text":""}'))}


def test_arguments_of_the_largest_size_are_taken(client):
    arguments = text_of_size(4 * MIB)
    assert client.call("add", arguments)["structuredContent"] == {"length": len(arguments["text"])}


BAD_ARGUMENTS = {
    "one byte too many": (text_of_size(4 * MIB + 1), "larger than 4194304 bytes"),
    "lone surrogate": (rb'{"text": "a\ud800"}', "lone surrogate"),
    "surrogate in a key": (rb'{"\udfff": 1}', "lone surrogate"),
    "NaN": (b'{"text": NaN}', "must be finite"),
    "overflow": (b'{"text": 1e999}', "must be finite"),
    "huge integer": (b'{"text": %s}' % (b"9" * 9000), "too many digits"),
    "65 deep": (b'{"text": %s}' % (b"[" * 64 + b"]" * 64), "more than 64 deep"),
    "100,000 deep": (b'{"text": %s}' % (b"[" * 100_000 + b"]" * 100_000), "more than 64 deep"),
    "list": ([], "must be a JSON object"),
    "text": ('{"text": "a"}', "must be a JSON object"),
    "false": (False, "must be a JSON object"),
    "wrong type": ({"text": 1}, "valid string"),
    "missing": (None, "text: Field required"),
}


@pytest.mark.parametrize("case", BAD_ARGUMENTS)
def test_bad_arguments_are_a_recorded_turn_and_the_episode_goes_on(client, case):
    arguments, complaint = BAD_ARGUMENTS[case]
    before = client.notes()
    error = client.error_of("add", arguments)
    assert error["code"] == "invalid_arguments"
    assert complaint in error["message"]
    assert client.turns()[-1]["error"] == error
    assert client.notes() == before


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        ("{oops", -32700),
        (b'"\xff"', -32700),
        (f"[{call_frame('add', {'text': 'batch'})}]", -32600),
        (call_frame("add", {"text": "no id"}, None), -32600),
        ('{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": 5}}', -32602),
        ('{"jsonrpc": "2.0", "id": 1, "method": "resources/list"}', -32601),
    ],
)
def test_a_bad_frame_is_answered_and_takes_no_turn(client, frame, code):
    before = len(client.turns())
    assert client.exchange(frame)["error"]["code"] == code
    client.notes()
    assert len(client.turns()) == before + 1


def test_a_frame_past_the_limit_is_refused_and_the_episode_goes_on(client):
    before = client.notes()
    reply = client.exchange(call_frame("add", text_of_size(FRAME_BYTES)))
    assert f"larger than {FRAME_BYTES} bytes" in reply["error"]["message"]
    assert client.notes() == before
