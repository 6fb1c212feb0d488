"""A world that uses the clock, ids, randomness and `ctx.state`, and ways to drive it."""

import json
import threading
import urllib.error
import urllib.request

import worldhost
from worldhost import expect

SCHEMA = "CREATE TABLE notes (id TEXT PRIMARY KEY, text TEXT, at TEXT, rank INTEGER) STRICT"
holding, let_go = threading.Event(), threading.Event()


def make(decorate=str, greeting="hello"):
    world = worldhost.World(name="notes", version="1", schema=SCHEMA)

    @world.tool
    def add(ctx, text: str):
        """Save a note."""
        rank = ctx.state["added"] = ctx.state.get("added", 0) + 1
        row = ctx.ids.uuid(), decorate(text), ctx.clock.iso(), rank
        ctx.db.execute("INSERT INTO notes VALUES (?, ?, ?, ?)", *row)
        return {"rank": rank}

    @world.tool
    def greet(ctx):
        """Say hello."""
        return greeting

    @world.tool
    def hold(ctx):
        """Run until the test lets go."""
        holding.set()
        return let_go.wait(60)

    @world.tool
    def crash(ctx):
        """Fail as a bug does."""
        raise ZeroDivisionError

    wanted = [expect.inserted("notes", {"text": "milk"})]
    world.add_scenario(
        worldhost.Scenario("milk", "Note the milk.", system="Be brief.", expectations=wanted)
    )
    return world


world = make()
shouting = make(decorate=str.upper)
french = make(greeting="bonjour")


def http(method, url, body=None):
    data = None if body is None else json.dumps(body).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(urllib.request.Request(url, data, method=method)) as response:
            return json.load(response)
    except urllib.error.HTTPError as refusal:
        with refusal:
            return json.load(refusal)


def start(url, **options):
    return http("POST", f"{url}/episodes", options)["episode_id"]


def call(url, episode_id, tool, **arguments):
    body = {"tool": tool, "arguments": arguments}
    return http("POST", f"{url}/episodes/{episode_id}/calls", body)
