"""A world and a bare socket for the tests of the OpenEnv transport."""

import dataclasses
import datetime as dt
import enum
import ipaddress
import json
import socket
import threading
import time
import uuid
from decimal import Decimal
from pathlib import Path
from typing import Any

import httpx
from pydantic import BaseModel, ConfigDict
from typing_extensions import TypedDict

import worldhost
from worldhost import expect

PATIENCE = 30
SECRET = "the author's own words"
http = httpx.Client(trust_env=False, verify=False, timeout=PATIENCE)


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Span:
    days: int


class Point(TypedDict):
    x: int


class Person(BaseModel):
    model_config = ConfigDict(strict=True)
    born: dt.date


class Hold:
    """Keeps calls of the `wait` tool running until `release` is set."""

    def __init__(self):
        self.entered = threading.Semaphore(0)
        self.release = threading.Event()

    def await_calls(self, count=1):
        for _ in range(count):
            assert self.entered.acquire(timeout=PATIENCE)


def make_world(hold=None, name="lab"):
    world = worldhost.World(
        name=name,
        version="1.2.3",
        schema="CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT NOT NULL) STRICT;",
        default_clock_mode="tick",
    )

    @world.tool
    def add(ctx, text: str) -> int:
        """Save a note."""
        return ctx.db.execute("INSERT INTO notes (text) VALUES (?)", text).last_rowid

    @world.tool
    def notes(ctx) -> dict:
        """List the notes."""
        rows = ctx.db.rows("SELECT text FROM notes ORDER BY id")
        return {"data": [row["text"] for row in rows], "has_more": False}

    @world.tool
    def echo(ctx, value: Any = None) -> Any:
        """Answer the value."""
        return value

    @world.tool
    def pad(ctx, size: int) -> str:
        """Write a note, and answer a long text."""
        add(ctx, "padded")
        return "x" * size

    @world.tool
    def refuse(ctx) -> None:
        """Fail in the world's own words."""
        raise worldhost.ToolError("LOCKED", "the notebook is locked", {"until": "May"})

    @world.tool
    def crash(ctx, how: str) -> None:
        """Fail by a mistake."""
        add(ctx, "lost")
        raise {"bug": worldhost.WorldBug, "key": KeyError, "exit": SystemExit}[how](SECRET)

    @world.tool
    def wait(ctx, in_sql: bool = False) -> None:
        """Write a note, and keep running until released."""
        add(ctx, "late")
        hold.entered.release()
        count = (
            "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 50000) SELECT max(i) FROM n"
        )
        while in_sql and not hold.release.is_set():
            ctx.db.one(count)
        assert hold.release.wait(PATIENCE)

    @world.tool
    def typed(
        ctx,
        count: int | None = None,
        flag: bool | None = None,
        ratio: float | None = None,
        text: str | None = None,
        pair: tuple[int, str] | None = None,
        tags: set[int] | None = None,
        key: uuid.UUID | None = None,
        price: Decimal | None = None,
        moment: dt.datetime | None = None,
        day: dt.date | None = None,
        hour: dt.time | None = None,
        colour: Colour | None = None,
        blob: bytes | None = None,
        path: Path | None = None,
        address: ipaddress.IPv4Address | None = None,
        spans: list[Span] | None = None,
        point: Point | None = None,
        person: Person | None = None,
    ) -> str:
        """Answer the Python object that arrived."""
        return repr(next(v for k, v in locals().items() if k != "ctx" and v is not None))

    def broken(*_):
        raise RuntimeError(SECRET)

    wanted = [expect.inserted("notes", where={"text": "hidden answer"})]
    world.add_scenario(
        worldhost.Scenario(
            "write", "Write it.", system="Be brief.", expectations=wanted, tags=["t"]
        )
    )
    world.add_scenario(worldhost.Scenario("broken", "Try.", expectations=[expect.check(broken)]))
    return world


def until(condition):
    """Wait for the server to notice something that it is not asked about."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def call_frame(tool, **arguments):
    return {
        "type": "step",
        "data": {"type": "call_tool", "tool_name": tool, "arguments": arguments},
    }


def rpc(url, method, **params):
    request = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params}
    response = http.post(f"{url}/mcp", json=request)
    assert response.status_code == 200
    assert response.json()["id"] == 7
    return response.json()


def _refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


class Wire:
    def __init__(self, connection):
        self.connection = connection

    def send(self, frame):
        self.connection.send(frame if isinstance(frame, str | bytes) else json.dumps(frame))

    def read(self):
        reply = json.loads(self.connection.recv(PATIENCE), parse_constant=_refuse_constant)
        json.dumps(reply, ensure_ascii=False).encode()
        return reply

    def ask(self, frame):
        self.send(frame)
        return self.read()

    def reset(self, **options):
        reply = self.ask({"type": "reset", "data": options})
        assert reply["type"] == "observation", reply
        return reply["data"]

    def call(self, tool, /, **arguments):
        return self.ask(call_frame(tool, **arguments))["data"]

    def result(self, tool, /, **arguments):
        return self.call(tool, **arguments)["observation"]["result"]["data"]

    def state(self):
        return self.ask({"type": "state"})["data"]

    def kill(self):
        """Vanish as a killed process does, with no closing handshake."""
        self.connection.socket.shutdown(socket.SHUT_RDWR)


def error_code(reply):
    return reply["metadata"]["worldhost_error"]["code"]


world = make_world()
