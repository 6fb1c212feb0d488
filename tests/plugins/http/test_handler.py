import subprocess
import sys

import pytest

import worldhost
from http_worlds import notes_world
from worldhost_http import Request, Response, mount, send


@pytest.fixture
def inst():
    with notes_world().instance() as instance:
        yield instance


def test_a_request_is_a_logged_call_to_a_tool_that_agents_cannot_reach(inst):
    response = send(inst, Request("post", "/notes", body='{"text": "é"}'))
    assert (response.status, response.data) == (201, {"text": "é"})
    assert [(record.i, record.op) for record in inst.change_log()] == [(0, "insert")]
    assert inst.call_log()[0].arguments["body"] == '{"text": "é"}'
    assert [tool["name"] for tool in inst.tools()] == ["add_note"]
    with pytest.raises(worldhost.UnknownTool):
        inst.call("http_request", method="GET", path="/notes")


def test_a_tool_can_call_the_handler(inst):
    inst.call("add_note", text="a")
    assert send(inst, Request("GET", "/notes")).data == ["a"]


def test_a_response_of_any_status_commits_and_an_exception_rolls_back(inst):
    assert send(inst, Request("POST", "/write-then/decline")).status == 402
    assert send(inst, Request("POST", "/write-then/refuse")).status == 403
    with pytest.raises(ZeroDivisionError):
        send(inst, Request("POST", "/write-then/crash"))
    with pytest.raises(worldhost.WorldBug, match="returned NoneType"):
        send(inst, Request("POST", "/write-then/forget"))
    assert send(inst, Request("GET", "/notes")).data == ["decline"]


@pytest.mark.parametrize(("use_middleware", "status"), [(True, 429), (False, 200)])
def test_the_worlds_middleware_runs_unless_mount_says_not(use_middleware, status):
    world = notes_world(use_middleware=use_middleware)

    @world.middleware
    def busy(ctx, call, next_):
        raise worldhost.ToolError("rate_limited", "slow down")

    with world.instance() as inst:
        assert send(inst, Request("GET", "/notes")).status == status


def test_on_error_words_errors_as_the_product_does():
    world = notes_world(on_error=lambda error: Response(418, body=error.code))
    with world.instance() as inst:
        assert send(inst, Request("POST", "/write-then/refuse")) == Response(418, (), "FORBIDDEN")


@pytest.mark.parametrize("body", [b"", b"{", b"\xff", b"NaN", b"1e999", b'"\\ud800"', b"[" * 10**5])
def test_a_body_that_is_not_json_is_the_clients_mistake(inst, body):
    response = send(inst, Request("POST", "/notes", body=body))
    assert (response.status, response.data["error"]["code"]) == (400, "invalid_json")


def test_a_request_decodes_its_parts():
    request = Request("GET", "/a/b%2Fc", "x=1+2&y=", [("X-A", "1"), ("x-a", "2")], "k=%C3%A9")
    assert request.segments == ["a", "b/c"]
    assert request.params == {"x": "1 2", "y": ""}
    assert request.form() == {"k": "é"}
    assert (request.header("X-a"), request.header("other")) == ("1", None)


@pytest.mark.parametrize(
    "parts",
    [
        {"status": 101},
        {"status": "200"},
        {"status": 204, "body": "x"},
        {"headers": {"a": "1\r\nb: 2"}},
        {"headers": {"a b": "1"}},
        {"headers": {"a": "☃"}},
        {"headers": {"a": 1}},
        {"body": {"a": 1}},
    ],
)
def test_a_response_that_http_cannot_carry_is_refused_where_it_is_made(parts):
    with pytest.raises(worldhost.WorldBug):
        Response(**parts)


def test_mount_refuses_mistakes():
    async def later(ctx, request): ...

    with pytest.raises(worldhost.WorldBug, match="already"):
        mount(notes_world(), lambda ctx, request: Response())
    for handler, cause in (later, "async"), (lambda request: None, "ctx, request"):
        with pytest.raises(worldhost.WorldBug, match=cause):
            mount(worldhost.World("w", "1", ""), handler)


def test_declaring_an_api_imports_no_server():
    code = "import sys, worldhost_http.xmlrpc; sys.exit('starlette' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
