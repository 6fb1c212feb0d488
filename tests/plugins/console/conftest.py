import contextlib

import httpx
import pytest

from worldhost import Ctx, ToolError, World

OTHER_TRANSPORTS = ("http", "mcp", "openenv", "threads")


@pytest.fixture
def counter():
    world = World(
        "counter",
        version="1",
        schema="""
            CREATE TABLE counts (n INTEGER PRIMARY KEY) STRICT;
            CREATE TABLE "odd "" name" (n INTEGER PRIMARY KEY) STRICT;
            CREATE VIEW large AS SELECT n FROM counts WHERE n > 100;
        """,
    )

    @world.tool
    def add(ctx: Ctx, n: int) -> int:
        """Keep a number."""
        if n < 0:
            raise ToolError("negative", "n is below 0")
        ctx.db.execute("INSERT INTO counts VALUES (?)", n)
        return n

    @world.tool
    def echo(ctx: Ctx, text: str = "") -> str:
        """Answer with the text."""
        return text

    return world


@pytest.fixture
def console(serve):
    """`console(world, ..., **config)` gives a client of a server that has no other transport."""
    with contextlib.ExitStack() as stack:

        def start(*worlds, options=None, **config):
            transports = {name: {"enabled": False} for name in OTHER_TRANSPORTS}
            transports["console"] = options or {}
            running = serve(*worlds, transports=transports, **config)
            client = stack.enter_context(httpx.Client(base_url=running.url, verify=False))
            client.server = running.server
            return client

        yield start
