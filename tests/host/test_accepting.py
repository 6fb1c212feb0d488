"""Taking new connections: many at once, and when no file is left."""

from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import httpx

from fake_distributions import add_distribution
from openenv_lab import PATIENCE, make_world
from strained_world import no_more_files

SOURCE = """
    import asyncio, threading, worldhost
    from starlette.responses import PlainTextResponse
    from starlette.routing import Route
    from worldhost.transport import Transport

    is_blocking, may_go_on = threading.Event(), threading.Event()
    iterations = 0

    def count():
        global iterations
        iterations += 1
        asyncio.get_running_loop().call_soon(count)

    async def block(request):
        is_blocking.set()
        may_go_on.wait(60)
        count()
        return PlainTextResponse("")

    async def iteration(request):
        return PlainTextResponse(str(iterations))

    @worldhost.hookimpl
    def worldhost_transport():
        routes = [Route("/block", block), Route("/iteration", iteration)]
        return Transport(routes=lambda site, options: routes)
"""


def test_waiting_clients_are_accepted_together(serve, tmp_path, monkeypatch):
    add_distribution(tmp_path, "loop_counter", ["transports:counter"], SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    import loop_counter

    port = urlsplit(serve(make_world(), transports={"counter": {"enabled": True}}).url).port
    with ExitStack() as stack:

        def ask(path):
            client = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
            stack.enter_context(closing(client)).request("GET", path)
            return client

        stack.callback(loop_counter.may_go_on.set)
        ask("/block")
        assert loop_counter.is_blocking.wait(PATIENCE)
        clients = [ask("/iteration") for _ in range(48)]
        loop_counter.may_go_on.set()
        iterations = {int(client.getresponse().read()) for client in clients}
    assert len(iterations) <= 6


def test_a_reset_with_no_file_for_its_recording_is_the_hosts_failure(serve):
    with httpx.Client(base_url=serve(make_world()).url, verify=False) as web:
        first = web.post("/episodes").json()["episode_id"]
        with no_more_files():
            reply = web.post("/episodes")
        assert (reply.status_code, reply.json()["error"]["code"]) == (503, "host_error")
        assert web.post("/episodes", json={"fork": first}).is_success
