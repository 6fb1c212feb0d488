"""The official MCP client, at each major version, against servers that run on each."""

import functools
import json

import httpx
import pytest

from environments import ROOT
from mcp_server_process import served
from mcp_wire import SUPPORT

SDKS = {"1.30": "mcp==1.30.*", "2.0": "mcp==2.0.0", "2.x": "mcp>2,<3"}
CLIENTS = ["1.30", "2.x"]
MIB = 1024 * 1024
TEST_TOOLS = ("httpx", "hypothesis", "pytest", "pytest-timeout")

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def env_with(make_env, wheel):
    return functools.cache(lambda sdk: make_env(wheel, SDKS[sdk], *TEST_TOOLS))


@pytest.fixture(scope="module", params=SDKS)
def server_sdk(request):
    return request.param


@pytest.fixture(scope="module")
def url(env_with, server_sdk):
    program = env_with(server_sdk).bin("worldhost")
    with served(program, "serve", "projecttracker", "--token", "harness-only") as address:
        yield address


def drive(env, servers, calls):
    job = json.dumps({"servers": servers, "calls": calls})
    return json.loads(env.run("python", SUPPORT / "mcp_official_client.py", input=job).stdout)


def check_two_episodes(client_env, servers, is_modern):
    def comment(size):
        return {"key": "ENG-12", "body": "x" * size}

    seen = drive(
        client_env,
        servers,
        [
            (0, "update_issue", {"key": "ENG-12", "title": "First"}),
            (1, "get_issue", {"key": "ENG-12"}),
            (1, "update_issue", {"key": "ENG-12", "title": "Second"}),
            (0, "get_issue", {"key": "ENG-9999"}),
            (0, "add_comment", comment(4 * MIB)),
            (0, "get_issue", {"key": "ENG-12"}),
            (1, "get_issue", {"key": "ENG-12"}),
        ],
    )
    for server in seen["servers"]:
        assert (
            server["revision"] >= "2026-07-28" if is_modern else server["revision"] == "2025-11-25"
        )
        assert server["name"] == "projecttracker"
        assert server["instructions"].startswith("ProjectTracker")
        only_reads = {t["name"]: t["annotations"]["readOnlyHint"] for t in server["tools"]}
        assert (only_reads["get_issue"], only_reads["update_issue"]) == (True, False)
    results = seen["results"]
    assert [result["isError"] for result in results] == [False] * 3 + [True] * 2 + [False] * 2
    data = [result["structuredContent"] for result in results]
    assert [json.loads(result["content"][0]["text"]) for result in results] == data
    _, untouched, _, missing, too_large, first, second = data
    assert untouched["title"].startswith("CSV export")
    assert missing["error"]["code"] == "NOT_FOUND"
    assert "larger than 4194304 bytes" in too_large["error"]["message"]
    assert (first["title"], second["title"]) == ("First", "Second")


@pytest.mark.parametrize("client_sdk", CLIENTS)
def test_over_http(env_with, client_sdk, server_sdk, url):
    headers = {"Authorization": "Bearer harness-only"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as harness:
        made = [harness.post("/episodes", json={"fixture": "small_startup"}).json() for _ in "ab"]
        is_modern = "1.30" not in (client_sdk, server_sdk)
        check_two_episodes(env_with(client_sdk), [each["mcp_url"] for each in made], is_modern)
        states = [harness.get(f"/episodes/{each['episode_id']}/state").text for each in made]
    assert [('"First"' in s, '"Second"' in s) for s in states] == [(True, False), (False, True)]


@pytest.mark.parametrize("client_sdk", CLIENTS)
def test_over_stdio_from_a_printed_config(env_with, client_sdk, server_sdk, tmp_path):
    files, servers = [tmp_path / "first.json", tmp_path / "second.json"], []
    for file in files:
        flags = ["--fixture", "small_startup", "--data-dir", tmp_path, "--state-out", file]
        ran = env_with(server_sdk).run(
            "worldhost", "mcp", "projecttracker", *flags, "--print-config"
        )
        entry = json.loads(ran.stdout)["mcpServers"]["projecttracker"]
        servers.append(entry | {"env": {"XDG_CACHE_HOME": str(tmp_path / "cache")}})
    check_two_episodes(env_with(client_sdk), servers, "1.30" not in (client_sdk, server_sdk))
    states = [file.read_text() for file in files]
    assert [('"First"' in s, '"Second"' in s) for s in states] == [(True, False), (False, True)]


def test_the_plugins_own_tests_pass(env_with, server_sdk):
    pytest_flags = ["-q", "-p", "no:cacheprovider"]
    env_with(server_sdk).run("pytest", *pytest_flags, "tests/plugins/mcp", cwd=ROOT)
