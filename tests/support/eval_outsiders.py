"""A world with an HTTP API, and agents that reach their rollouts by address."""

import asyncio
import json
import time
import urllib.error
import urllib.request

import worldhost
from worldhost import Scenario, expect
from worldhost_http import Api

world = worldhost.World("board", "1", "CREATE TABLE notes (text TEXT PRIMARY KEY) STRICT")
api = Api(world)
seen = []


@api.route("POST /notes", status=201)
@world.tool
def add(ctx, text: str) -> list[str]:
    """Save a note, and list them all."""
    ctx.db.execute("INSERT INTO notes VALUES (?)", text)
    return [row["text"] for row in ctx.db.rows("SELECT text FROM notes")]


@world.tool
def spin(ctx) -> None:
    """Never return."""
    add(ctx, "lost")
    while True:
        time.sleep(0.005)


@world.tool(hidden=True)
def secret(ctx) -> str:
    """For the harness."""
    return "hidden"


PROMPT = "Note 'milk'; $(touch x) \"{mcp_url}\""
wanted = [expect.inserted("notes", {"text": "milk"}), expect.answer("saved")]
world.add_scenario(Scenario("note", PROMPT, expectations=wanted))


def send(url, body=None):
    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    request = urllib.request.Request(
        url, None if body is None else json.dumps(body).encode(), headers
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.status, json.load(reply)
    except urllib.error.HTTPError as error:
        with error:
            return error.code, json.load(error)


def rpc(url, method, **params):
    return send(url, {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})[1]["result"]


def call(url, tool, **arguments):
    return rpc(url, "tools/call", name=tool, arguments=arguments)["structuredContent"]


def over_http(task):
    assert send(f"{task.http_url}/notes", {"text": "milk"}) == (201, ["milk"])
    return "saved"


async def over_mcp(task):
    assert await asyncio.to_thread(call, task.mcp_url, "add", text="milk") == {"result": ["milk"]}
    seen.append(await asyncio.to_thread(call, task.mcp_url, "submit", answer="saved"))


def curious(task):
    origin = task.mcp_url.partition("/agent/")[0]
    paths = ("/health", "/episodes", "/openapi.json", f"/episodes/{task._episode.id}/state")
    seen.append(
        {
            "url": task.mcp_url,
            "tools": [each["name"] for each in rpc(task.mcp_url, "tools/list")["tools"]],
            "hidden": call(task.mcp_url, "secret")["error"]["code"],
            "harness": {send(origin + path)[0] for path in paths},
            "earlier": [send(each["url"], {})[0] for each in seen],
        }
    )


def restless(task):
    task.call("add", text="milk")
    while True:
        seen.append(call(task.mcp_url, "add", text=str(len(seen))))
        time.sleep(0.01)


def patient(task):
    assert call(task.mcp_url, "spin")["error"]["code"] == "timeout"
    return over_http(task)


def talkative(task):
    assert "say" in [each["name"] for each in rpc(task.mcp_url, "tools/list")["tools"]]
    assert call(task.mcp_url, "say", message="Do you confirm?") == {"result": "Yes."}
    call(task.mcp_url, "cancel", id=1)
    call(task.mcp_url, "say", message="Done.")
