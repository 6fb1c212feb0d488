"""A server process with more clients than it can take at once."""

import socket
import time
from collections import Counter, deque
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from openenv_lab import PATIENCE, until
from workers_server import Served


@pytest.mark.parametrize("workers", [1, 2])
def test_more_clients_than_open_files_wait_and_cost_no_episode(tmp_path, workers):
    with Served(tmp_path, workers=workers, open_files=256) as server, ExitStack() as stack:
        playing, address = server.socket(), ("127.0.0.1", urlsplit(server.url).port)
        playing.reset()
        capacity = server.metric("capacity")
        clients = [HTTPConnection(*address, timeout=PATIENCE) for _ in range(300 * workers)]
        for client in clients:
            stack.enter_context(closing(client)).request("POST", "/episodes")
        statuses = Counter(client.getresponse().status for client in clients)
        assert statuses == {201: capacity - 1, 503: len(clients) - capacity + 1}
        assert playing.result("add", text="a") == 1
    assert "ran out of open files" not in server.log.read_text()


def test_silent_connections_make_room_for_a_client_that_waits(tmp_path):
    with Served(tmp_path, workers=1, open_files=256) as server, ExitStack() as stack:
        for _ in range(150):
            stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(server.url).port)))
        until(lambda: "raise `ulimit -n`" in server.log.read_text())
        assert server.http().get("/health").json() == {"status": "healthy"}


def test_a_server_that_is_short_of_files_closes_no_connection_without_saying_so(tmp_path):
    with Served(tmp_path, workers=1, open_files=256) as server, ExitStack() as stack:
        address = "127.0.0.1", urlsplit(server.url).port
        clients = [HTTPConnection(*address, timeout=PATIENCE) for _ in range(150)]
        for client in clients:
            stack.enter_context(closing(client))
        for _ in range(3):
            # Each connects again by itself, but only after `Connection: close`.
            for client in clients:
                client.request("GET", "/health")
            assert {client.getresponse().read() for client in clients} == {b'{"status":"healthy"}'}
            time.sleep(0.5)
    assert "raise `ulimit -n`" in server.log.read_text()


def test_a_shutdown_does_not_wait_for_clients_that_have_just_connected(tmp_path):
    with Served(tmp_path, workers=1) as server:
        address, latest = ("127.0.0.1", urlsplit(server.url).port), deque()
        server.process.terminate()
        with suppress(ConnectionError):
            while True:
                latest.append(socket.create_connection(address, PATIENCE))
                if len(latest) > 800:
                    latest.popleft().close()
        assert server.process.wait(PATIENCE) == 0
        for client in latest:
            client.close()
    assert "ERROR" not in server.log.read_text()
