import xmlrpc.client
from datetime import datetime

import pytest

import worldhost
from http_worlds import rpc_world
from worldhost_http import Request, send


@pytest.fixture
def inst():
    with rpc_world().instance() as instance:
        yield instance


def result_of(document):
    return xmlrpc.client.loads(document, use_builtin_types=True)[0][0]


def call(inst, method, *params):
    body = xmlrpc.client.dumps(params, method, allow_none=True).replace("\r", "&#13;")
    return result_of(inst.call("xmlrpc", body=body))


def fault_of(function, *arguments):
    with pytest.raises(xmlrpc.client.Fault) as caught:
        function(*arguments)
    return caught.value.faultCode, caught.value.faultString


def test_the_tool_carries_every_type(inst):
    value = {"a": [1, 2.5, True, None, "<é&>\r\n", b"\0\xff", datetime(2026, 6, 1)]}
    assert call(inst, "echo", value) == value


def test_a_method_writes_and_is_listed(inst):
    assert call(inst, "notes.add", "a") == {"text": "a"}
    assert [record.key for record in inst.diff()] == [{"text": "a"}]
    assert "notes.add" in call(inst, "system.listMethods")
    assert call(inst, "system.methodHelp", "notes.add") == "Save a note."


@pytest.mark.parametrize(
    ("ending", "fault"),
    [
        ("refuse", (403, "not yours")),
        ("fault", (7, "seven\ufffd")),
        ("crash", (-32603, "internal error")),
        ("control", (-32603, "internal error")),
        ("huge", (-32603, "internal error")),
    ],
)
def test_a_failure_rolls_back_and_becomes_a_fault(inst, ending, fault):
    assert fault_of(call, inst, "write_then", ending) == fault
    assert inst.change_log() == []


@pytest.mark.parametrize(
    ("sent", "code"),
    [(["nope"], -32601), (["notes.add"], -32602), (["notes.add", 5], -32602)],
)
def test_a_wrong_call_is_a_fault(inst, sent, code):
    assert fault_of(call, inst, *sent)[0] == code


CALL = "<methodCall><methodName>echo</methodName><params><param><value>{}</value></param></params></methodCall>"  # noqa: E501
WITH_ENTITY = '<!DOCTYPE methodCall [<!ENTITY a "text">]>' + CALL.format("&a;")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (WITH_ENTITY.encode(), -32600),
        (WITH_ENTITY.encode("utf-16"), -32600),
        (CALL.format("&a;").encode(), -32700),
        (CALL.format("<int>x</int>").encode(), -32600),
        (b'<?xml version="1.0" encoding="nope"?><a/>', -32700),
        (xmlrpc.client.dumps(xmlrpc.client.Fault(1, "mine")).encode(), -32600),
        (b"<a/>", -32600),
        (b"", -32700),
    ],
)
def test_a_bad_document_is_a_fault(inst, body, code):
    response = send(inst, Request("POST", "/RPC2", body=body))
    assert (response.status, fault_of(result_of, response.body)[0]) == (200, code)


def test_an_error_of_middleware_is_a_fault_too():
    def busy(ctx, call, next_):
        raise worldhost.ToolError("rate_limited", "slow down")

    with rpc_world().instance(middleware=[busy]) as inst:
        response = send(inst, Request("POST", "/", body=CALL.format("a")))
    assert fault_of(result_of, response.body) == (-32500, "slow down")


def test_only_post_is_served(inst):
    assert send(inst, Request("GET", "/")).status == 405
