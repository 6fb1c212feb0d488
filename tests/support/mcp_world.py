"""A small world whose tools misbehave in the ways that matter to MCP."""

import os
import subprocess
import sys
import threading
from typing import Annotated, Any

from pydantic import Field

import worldhost
from worldhost import expect

SECRET = "the-answer-key"
INSTRUCTIONS = "Keep notes short."
RELEASED = threading.Event()
# Clients of revision 2026-07-28 repeat such an argument in a header.
Wraps = Annotated[int, Field(json_schema_extra={"x-mcp-header": "Wraps"})]

world = worldhost.World(
    name="jotter",
    version="1.2.3",
    schema="CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT NOT NULL) STRICT;",
    mcp_server_name="Jotter & Co",
    mcp_server_instructions=INSTRUCTIONS,
)


@world.tool
def add(ctx, text: str) -> dict[str, int]:
    """Save a note."""
    ctx.db.execute("INSERT INTO notes (text) VALUES (?)", text[:100])
    return {"length": len(text)}


@world.tool(read_only=True)
def notes(ctx) -> list[str]:
    """List the notes."""
    return [row["text"] for row in ctx.db.rows("SELECT text FROM notes ORDER BY id")]


@world.tool(read_only=True)
def echo(ctx, value: Any = None, wraps: Wraps = 0) -> Any:
    """Give back a value, inside so many lists."""
    for _ in range(wraps):
        value = [value]
    return value


@world.tool
def refuse(ctx) -> None:
    """Fail as a product does."""
    raise worldhost.ToolError("NOT_FOUND", "no such note", {"id": 7})


@world.tool
def bug(ctx, kind: str) -> None:
    """Fail as a world should not."""
    raise {"bug": worldhost.WorldBug, "crash": KeyError, "exit": SystemExit}[kind](SECRET)


@world.tool
def noise(ctx) -> str:
    """Write to standard output in every way, and read standard input."""
    print("noise from print")
    print("noise from the first stdout", file=sys.__stdout__)
    os.write(1, b"noise from descriptor 1")
    subprocess.run(["echo", "noise from a child"], check=True)
    return sys.stdin.read()


@world.tool
def stall(ctx, seconds: float) -> None:
    """Write a note, then wait."""
    ctx.db.execute("INSERT INTO notes (text) VALUES ('stalled')")
    print("stalling", file=sys.stderr, flush=True)
    RELEASED.wait(seconds)


@world.tool(hidden=True)
def backstage(ctx) -> str:
    """For the world's own use."""
    return SECRET


world.add_scenario(
    worldhost.Scenario(
        "buy-milk",
        "Note that we need milk.",
        expectations=[expect.inserted("notes", where={"text": "milk"})],
        solution=[expect.step("add", {"text": "milk"})],
        reset={"seed": 41},
    )
)
