"""The real Codex calls a ProjectTracker tool over MCP, and `worldhost read` shows both sides."""

import json

import httpx
import pytest

from codex_model import ScriptedModel, call_mcp, in_order, say
from codex_offline import offline
from codex_server import Codex, Driver
from worldhost.recordings import Recordings

TITLE = "Renamed through MCP"

pytestmark = pytest.mark.timeout(600)


def rename_with_codex(cli, server_settings):
    """Returns what `worldhost read` shows of Codex's thread."""
    settings = server_settings | {"required": True, "default_tools_approval_mode": "approve"}
    table = [f"mcp_servers.tracker.{key} = {json.dumps(value)}" for key, value in settings.items()]
    script = in_order(
        [call_mcp("tracker", "update_issue", {"key": "ENG-12", "title": TITLE})],
        [call_mcp("tracker", "get_issue", {"key": "ENG-9999"})],
        [say("Renamed it.")],
    )
    with (
        ScriptedModel(script) as model,
        Codex(model, "\n".join(table)).app_server() as url,
        Driver(url) as driver,
    ):
        thread_id = driver.start_thread()
        driver.take_turn(thread_id, "Rename ENG-12.")
        calls = [item for item in driver.items(thread_id) if item["type"] == "mcpToolCall"]
        assert [(call["tool"], call["status"]) for call in calls] == [
            ("update_issue", "completed"),
            ("get_issue", "failed"),
        ]
        given = [i for i in model.requests[-1]["input"] if i["type"] == "function_call_output"]
        assert TITLE in json.dumps(given[0])
        assert "NOT_FOUND" in json.dumps(given[1])
        return cli("read", thread_id, "--items", "--server", url)


def assert_shows_the_call(ran):
    assert ran.code == 0, ran.err
    assert "update_issue" in ran.out
    assert TITLE in ran.out


@offline
def test_over_http(request, cli, serve):
    running = serve("projecttracker")
    options = {"fixture": "small_startup"}
    made = httpx.post(f"{running.url}/episodes", json=options, timeout=60).json()
    assert_shows_the_call(rename_with_codex(cli, {"url": made["mcp_url"]}))
    assert_shows_the_call(cli("read", made["episode_id"], "--items", "--server", running.url))


@offline
def test_over_stdio(request, cli, tmp_path):
    flags = ["--fixture", "small_startup", "--data-dir", tmp_path, "--print-config"]
    entry = json.loads(cli("mcp", "projecttracker", *flags).out)["mcpServers"]["projecttracker"]
    settings = {"command": entry["command"], "args": entry["args"], "startup_timeout_sec": 50}
    assert_shows_the_call(rename_with_codex(cli, settings))
    (episode_id,) = Recordings(tmp_path).ids()
    assert_shows_the_call(cli("read", episode_id, "--items", "--data-dir", tmp_path))
