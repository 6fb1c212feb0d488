"""A world whose tools say which process runs them, and can make trouble for it."""

import os
import re
import time
from pathlib import Path

import worldhost
from worldhost import expect
from worldhost_http import BASE_URL, Api

SCHEMA = "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT NOT NULL) STRICT;"
world = worldhost.World(
    "crew", "1.0.0", SCHEMA, default_clock_mode="tick", fixtures_dir=os.environ.get("CREW_FIXTURES")
)
api = Api(world)

if Path(os.environ.get("CREW_BROKEN_IF", "/nonexistent")).exists():
    raise worldhost.WorldBug("the world is broken")


@api.route("POST /notes")
@world.tool
def add(ctx, text: str) -> int:
    """Save a note."""
    return ctx.db.execute("INSERT INTO notes (text) VALUES (?)", text).last_rowid


@api.route("GET /notes")
@world.tool
def notes(ctx) -> list[str]:
    """List the notes."""
    return [row["text"] for row in ctx.db.rows("SELECT text FROM notes ORDER BY id")]


@api.route("GET /echo/{text}")
@world.tool
def echo(ctx, text: str) -> dict:
    """Answer the text, and a link to the notes."""
    return {"text": text, "notes": f"{BASE_URL}/notes"}


@world.tool
def pid(ctx) -> int:
    """The process that runs this episode."""
    return os.getpid()


@world.tool
def actor(ctx) -> list:
    """Who makes this call."""
    return [ctx.actor]


@world.tool
def refuse(ctx, code: str) -> None:
    """Fail with this code."""
    raise worldhost.ToolError(code, "refused")


@world.tool
def wait_for(ctx, path: str) -> None:
    """Run until a file exists."""
    while not os.path.exists(path):
        time.sleep(0.01)


@world.tool
def occupy(ctx, folder: str) -> None:
    """Leave a new file in a folder, and run until it has been deleted."""
    mark = Path(folder, f"{os.getpid()}-{time.monotonic_ns()}")
    mark.touch()
    while mark.exists():
        time.sleep(0.01)


@world.instance_startup
def start_slowly(ctx, *, wait_for_path: str = ""):
    if wait_for_path:
        wait_for(ctx, wait_for_path)


@world.tool
def spin(ctx) -> None:
    """Never return."""
    while True:
        pass


@world.tool
def hold_interpreter(ctx) -> None:
    """Never return, and let no other thread run."""
    re.fullmatch(r"(a+)+b", "a" * 100)


wanted = [expect.inserted("notes", where={"text": "hello"})]
world.add_scenario(worldhost.Scenario("greet", "Write hello.", expectations=wanted))
world.add_scenario(
    worldhost.Scenario(
        "talk", "Hi.", expectations=wanted, user=worldhost.User("Be brief.", script=["Bye."])
    )
)
other = worldhost.World("other", "1.0.0", SCHEMA)
