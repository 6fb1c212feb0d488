"""A conversation with a model for its user, on a server in a process of its own."""

import contextlib
import json
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from environments import ROOT
from model_stand_in import StandIn, chat
from worldhost_openenv import Client

ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT / "tests/support")}
WORLDHOST = [sys.executable, "-m", "worldhost"]


@pytest.fixture
def endpoint(tmp_path):
    with StandIn() as server:
        config = f'[user]\nmodel = "customer"\nbase_url = "{server.url}"\n'
        (tmp_path / "worldhost.toml").write_text(f'{config}[server]\ndata_dir = "data"\n')
        yield server


@contextlib.contextmanager
def served(folder):
    command = [*WORLDHOST, "serve", "shop_world:world", "--port", "0"]
    options = {"cwd": folder, "env": ENVIRONMENT, "text": True}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        try:
            yield process, re.search(r"serving at (\S+)", process.stdout.readline())[1]
        finally:
            process.kill()


def test_it_survives_a_kill_in_mid_reply_and_a_fork_gets_a_fresh_reply(endpoint, tmp_path):
    is_asked, is_killed = threading.Event(), threading.Event()

    def never_in_time(_):
        is_asked.set()
        is_killed.wait(60)
        return chat("Too late.")

    endpoint.play(chat("Cancel order 1."), chat("Yes."), never_in_time)
    with served(tmp_path) as (process, url), ThreadPoolExecutor() as pool:
        client = Client(url)
        id = client.reset(scenario="cancel").episode_id
        assert client.call("say", message="Sure?") == "Yes."
        client.call("cancel", id=1)
        saying = pool.submit(client.call, "say", message="Done.")
        assert is_asked.wait(60)
        process.kill()
        assert saying.exception() is not None
        is_killed.set()

    endpoint.play(chat("Thanks. ###STOP###"), chat("No, wait."))
    with served(tmp_path) as (_, url), Client(url) as client:
        assert client.reset(resume=id).prompt == "Cancel order 1."
        assert endpoint.requests == []
        last = client.step({"tool_name": "say", "arguments": {"message": "Done."}})
        assert (last.done, last.reward) == (True, 1.0)
        heard = [each["content"] for each in endpoint.requests[0]["messages"][2:]]
        assert heard == ["Cancel order 1.", "Sure?", "Yes.", "Done."]
        client.reset(fork=id, at=0)
        assert client.call("say", message="Sure?") == "No, wait."
        assert httpx.get(f"{url}/episodes/{id}/grade").json()["passed"]
    subprocess.run([*WORLDHOST, "replay", id], cwd=tmp_path, env=ENVIRONMENT, check=True)
    assert len(endpoint.requests) == 2


def test_an_mcp_client_gets_the_first_message_and_talks(endpoint, tmp_path):
    endpoint.play(chat("Cancel order 1."), chat("Yes."))
    command = [*WORLDHOST, "mcp", "shop_world:world", "--scenario", "cancel"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT, **pipes) as process:

        def send(method, **fields):
            print(json.dumps({"jsonrpc": "2.0", "method": method, **fields}), file=process.stdin)
            process.stdin.flush()
            return json.loads(process.stdout.readline())["result"] if "id" in fields else None

        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        assert "Cancel order 1." in send("initialize", id=1, params=hello)["instructions"]
        send("notifications/initialized")
        assert "say" in [each["name"] for each in send("tools/list", id=2)["tools"]]
        said = send("tools/call", id=3, params={"name": "say", "arguments": {"message": "Sure?"}})
        assert said["structuredContent"] == {"result": "Yes."}
