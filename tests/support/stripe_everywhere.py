"""The Stripe world through the commands, then the transports. Run it in an empty folder."""

import contextlib
import io
import json
import urllib.request
from pathlib import Path

import worldhost
from worldhost.command import main
from worldhost.transport import run_in_thread
from worldhost_openenv import Client

WORLD = "seahaven/seahaven_stripe_world+.http_api:handle"
ACCOUNT = {"stripe_context": "acct_0NGvb3Cz7hWRKLEp", "livemode": True}
LIST = {"stripe_api_operation_id": "GetCustomers", "parameters": {}, **ACCOUNT}
RECIPE = """
from seahaven.http import HttpRequest
from seahaven_stripe_world.http_api import handle

def fill(inst):
    form = [("content-type", "application/x-www-form-urlencoded")]
    form.append(("authorization", "Bearer sk_test_1"))
    with inst.bulk() as ctx:
        response = handle(ctx, HttpRequest("POST", "/v1/customers", "", form, b"email=a@x.com"))
    assert response.status == 200, response
"""


def creating(email):
    return {"stripe_api_operation_id": "PostCustomers", "parameters": {"email": email}, **ACCOUNT}


def emails(page):
    return sorted(customer["email"] for customer in page["data"])


def cli(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main(list(arguments)) == 0, (arguments, out.getvalue())
    return out.getvalue()


def commands():
    worldhost.load_world(WORLD).fixtures_dir = Path("fixtures").absolute()
    Path("recipe.py").write_text(RECIPE)
    cli("fixture", "freeze", "one", "--run", "recipe:fill", "--world", WORLD)
    assert "customers" in cli("fixture", "show", "one", "--world", WORLD)
    cli("check", WORLD)
    scenario = {
        "id": "add",
        "prompt": "Add b@x.com.",
        "reset": {"fixture": "one"},
        "expectations": ["same_as_solution"],
        "solution": [{"tool": "stripe_api_write", "arguments": creating("b@x.com")}],
    }
    Path("add.yaml").write_text(json.dumps({"version": 1, "scenarios": [scenario]}))
    cli("eval", WORLD, "--scenario", "add.yaml", "--agent", "solution", "--fail-under", "1")
    cli("hub", WORLD, "--dir", "space")
    assert list(Path("space/vendor").glob("seahaven_stripe_world-0.3.0-*.whl"))


def fetch(url, body=None):
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    headers["Authorization"] = "Bearer sk_test_1"
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(urllib.request.Request(url, data, headers)) as response:
        return json.load(response)


def transports():
    with run_in_thread(WORLD, config={"server": {"port": 0}}) as running:
        with Client(running.url) as env, Client(running.url) as fork:
            first = env.reset("one", seed=1).episode_id
            made = env.call("stripe_api_write", **creating("b@x.com"))
            fork.reset(fork=first, at=0)
            assert emails(fork.call("stripe_api_read", **LIST)) == ["a@x.com"]
            assert made["id"] in json.dumps(env.state()["state"])
        resumed = fetch(f"{running.url}/episodes", {"resume": first})
        params = {"name": "stripe_api_read", "arguments": LIST}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        over_mcp = fetch(resumed["mcp_url"], call)["result"]["structuredContent"]
        over_http = fetch(f"{resumed['http_url']}/v1/customers")
        assert emails(over_mcp) == emails(over_http) == ["a@x.com", "b@x.com"]
        timeline = fetch(f"{running.url}/console/api/episodes/{first}/turns")["entries"]
        tools = [entry["tool"] for entry in timeline]
        assert tools == ["stripe_api_write", "stripe_api_read", "http_request"]
    assert "b@x.com" in cli("read", first)
    cli("replay", first)


for part in commands, transports:
    part()
    print(part.__name__)
