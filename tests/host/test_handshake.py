"""The usual handshake skips the general parser. Neither a client nor an app can tell."""

import json
import socket
from http.client import HTTPResponse
from urllib.parse import urlsplit

import pytest
from websockets.sync.client import connect

from fake_distributions import add_distribution
from openenv_lab import PATIENCE, make_world

SOURCE = """
    import json, worldhost
    from starlette.routing import WebSocketRoute
    from worldhost.transport import Transport

    KEYS = "type asgi http_version scheme server root_path path raw_path query_string extensions"

    async def describe(socket):
        if socket.path_params["name"] == "refused":
            await socket.close()
            return
        offered = socket.scope["subprotocols"]
        await socket.accept(offered[-1] if offered else None)
        await socket.send_json({key: repr(socket.scope[key]) for key in KEYS.split()})
        await socket.receive()

    @worldhost.hookimpl
    def worldhost_transport():
        return Transport(routes=lambda site, options: [WebSocketRoute("/s/{name}", describe)])
"""
# The key and its answer are the example in section 1.3 of RFC 6455.
USUAL = {
    "Host": "localhost",
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


@pytest.fixture
def running(serve, tmp_path, monkeypatch):
    add_distribution(tmp_path, "scope_echo", ["transports:scopes"], SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    return serve(make_world(), transports={"scopes": {"enabled": True}})


def shake(running, headers=(), start="GET /s/a", more=()):
    lines = [f"{name}: {value}" for name, value in (USUAL | dict(headers)).items()]
    with socket.create_connection(("127.0.0.1", urlsplit(running.url).port), PATIENCE) as client:
        client.sendall("\r\n".join([f"{start} HTTP/1.1", *lines, *more, "", ""]).encode())
        with HTTPResponse(client) as response:
            response.begin()
            return response


def test_an_app_sees_the_same_scope_when_a_subprotocol_takes_the_general_way(running):
    scopes = []
    for offered in (None, ["one", "two"]):
        url = running.ws_url + "/s/caf%C3%A9%20x?a=%20&b=?"
        with connect(url, proxy=None, subprotocols=offered) as client:
            assert client.subprotocol == (offered and "two")
            scopes.append(json.loads(client.recv(PATIENCE)))
    assert scopes[0] == scopes[1]
    assert scopes[0]["path"] == "'/s/café x'"


def test_a_client_is_accepted_or_refused_as_by_the_general_parser(running):
    accepted = shake(running)
    assert accepted.status == 101
    assert accepted.headers["Sec-WebSocket-Accept"] == "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="
    assert shake(running, start="GET /s/refused").status == 403
    for wrong in [
        {"headers": {"Sec-WebSocket-Version": "8"}},
        {"headers": {"Sec-WebSocket-Key": "c2hvcnQ="}},
        {"more": [f"Sec-WebSocket-Key: {USUAL['Sec-WebSocket-Key']}"]},
        {"start": "POST /s/a"},
        {"start": "GET /s/" + "a" * 9000},
        {"headers": {"Cookie": "a" * 9000}},
        {"headers": {f"X-{number}": "a" for number in range(200)}},
    ]:
        # The exact status depends on the version of `websockets`.
        assert 400 <= shake(running, **wrong).status < 500, wrong
