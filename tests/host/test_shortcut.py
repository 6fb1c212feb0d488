"""`Shortcut`, as a third-party transport uses it."""

import socket
from urllib.parse import urlsplit

import pytest
from websockets.frames import Frame, Opcode
from websockets.sync.client import connect

from fake_distributions import add_distribution
from openenv_lab import PATIENCE, make_world, until

SOURCE = """
    import asyncio, threading, worldhost
    from starlette.routing import WebSocketRoute
    from worldhost.transport import Shortcut, Transport

    may_receive = threading.Event()
    seen, polls = [], []

    class Echo:
        async def __call__(self, scope, receive, send):
            await receive()
            await send({"type": "websocket.accept"})
            shortcut = Shortcut.of(scope)

            def take(frame):
                if frame == b"flood":
                    shortcut.send(b"x" * 8_000_000)
                elif frame.startswith(b"quick"):
                    shortcut.send(b"shortcut " + frame)
                else:
                    return False
                seen.append("shortcut")
                return True

            async def receive_when_allowed():
                while not may_receive.is_set():
                    # As a loop with a timeout around `receive` would.
                    shortcut.take = take
                    polls.append(1)
                    await asyncio.sleep(0.002)
                return await receive()

            while True:
                shortcut.take = take
                message = await receive_when_allowed()
                shortcut.take = None
                if message["type"] != "websocket.receive":
                    return
                seen.append("receive")
                text = message.get("text", "binary")
                if text == "pause":
                    may_receive.clear()
                await send({"type": "websocket.send", "text": "receive " + text[:20]})

    @worldhost.hookimpl
    def worldhost_transport():
        return Transport(routes=lambda site, options: [WebSocketRoute("/echo", Echo())])
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    add_distribution(tmp_path, "quick_echo", ["transports:echo"], SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    import quick_echo

    quick_echo.may_receive.set()
    quick_echo.seen.clear()
    yield quick_echo
    quick_echo.may_receive.set()


@pytest.fixture
def url(serve, plugin):
    return serve(make_world(), transports={"echo": {"enabled": True}}).ws_url + "/echo"


def frame(text):
    return Frame(Opcode.TEXT, text.encode()).serialize(mask=True)


def test_only_small_whole_texts_are_offered(url):
    with connect(url, proxy=None) as client:
        for sent, reply in [
            ("quick é", "shortcut quick é"),
            ("declined", "receive declined"),
            (b"quick", "receive binary"),
            ("quick".ljust(17_000), "receive " + "quick".ljust(20)),
            (["quick ", "pieces"], "receive quick pieces"),
        ]:
            client.send(sent)
            assert client.recv(PATIENCE) == reply


def test_no_frame_passes_one_that_waits_for_receive(url, plugin):
    with connect(url, proxy=None) as client:
        client.send("pause")
        assert client.recv(PATIENCE) == "receive pause"
        for text in ("first", "quick"):
            client.send(text)
            # The server reads the frame between two turns of its loop.
            plugin.polls.clear()
            until(lambda: len(plugin.polls) > 2)
        plugin.may_receive.set()
        assert client.recv(PATIENCE) == "receive first"
        assert client.recv(PATIENCE).endswith("quick")


def test_nothing_is_offered_while_the_client_does_not_read(url, plugin):
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect(("127.0.0.1", urlsplit(url).port))
        client.sendall(
            b"GET /echo HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\n"
            b"Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            b"Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n"
        )
        assert client.recv(4096).startswith(b"HTTP/1.1 101")
        client.sendall(frame("flood"))
        until(lambda: plugin.seen)
        client.sendall(frame("quick"))
        until(lambda: len(plugin.seen) == 2)
        assert plugin.seen == ["shortcut", "receive"]
