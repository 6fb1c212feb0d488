"""The official MCP client, at each major version, against servers that run on each."""

import functools
import json
import subprocess
import sys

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


@pytest.fixture(scope="module", autouse=True)
def keep_bytecode():
    """Without it, every process here compiles the SDK again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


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


@pytest.fixture(scope="module")
def stdio(env_with, server_sdk, tmp_path_factory):
    """A printed config, and the file that its server writes the state to."""
    folder = tmp_path_factory.mktemp("stdio")
    flags = ["--fixture", "small_startup", "--data-dir", folder, "--state-out", folder / "state"]
    ran = env_with(server_sdk).run("worldhost", "mcp", "projecttracker", *flags, "--print-config")
    entry = json.loads(ran.stdout)["mcpServers"]["projecttracker"]
    return entry | {"env": {"XDG_CACHE_HOME": str(folder / "cache")}}, folder / "state"


def calls_for(title):
    return [
        ("get_issue", {"key": "ENG-12"}),
        ("update_issue", {"key": "ENG-12", "title": title}),
        ("get_issue", {"key": "ENG-9999"}),
        ("add_comment", {"key": "ENG-12", "body": "x" * 4 * MIB}),
        ("get_issue", {"key": "ENG-12"}),
    ]


def check_episode(server, results, title, is_modern):
    assert server["revision"] >= "2026-07-28" if is_modern else server["revision"] == "2025-11-25"
    assert server["name"] == "projecttracker"
    assert server["instructions"].startswith("ProjectTracker")
    only_reads = {tool["name"]: tool["annotations"]["readOnlyHint"] for tool in server["tools"]}
    assert (only_reads["get_issue"], only_reads["update_issue"]) == (True, False)
    assert [result["isError"] for result in results] == [False, False, True, True, False]
    data = [result["structuredContent"] for result in results]
    assert [json.loads(result["content"][0]["text"]) for result in results] == data
    untouched, _, missing, too_large, changed = data
    assert untouched["title"].startswith("CSV export")
    assert missing["error"]["code"] == "NOT_FOUND"
    assert "larger than 4194304 bytes" in too_large["error"]["message"]
    assert changed["title"] == title


@pytest.mark.parametrize("client_sdk", CLIENTS)
def test_two_episodes_over_http_and_one_over_stdio(env_with, client_sdk, server_sdk, url, stdio):
    titles, (entry, state_file) = ["First", "Second", "Third"], stdio
    state_file.unlink(missing_ok=True)
    headers = {"Authorization": "Bearer harness-only"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as harness:
        made = [harness.post("/episodes", json={"fixture": "small_startup"}).json() for _ in "ab"]
        # The clients take turns, so each reads ENG-12 after the others have changed theirs.
        rounds = zip(*map(calls_for, titles), strict=True)
        calls = [(n, *call) for each in rounds for n, call in enumerate(each)]
        seen = drive(env_with(client_sdk), [*(each["mcp_url"] for each in made), entry], calls)
        states = [harness.get(f"/episodes/{each['episode_id']}/state").text for each in made]
    states.append(state_file.read_text())
    is_modern = "1.30" not in (client_sdk, server_sdk)
    for n, title in enumerate(titles):
        check_episode(seen["servers"][n], seen["results"][n :: len(titles)], title, is_modern)
        assert [each for each in titles if f'"{each}"' in states[n]] == [title]


# `make test` runs them on the newest SDK.
@pytest.mark.parametrize("sdk", ["1.30", "2.0"])
def test_the_plugins_tests_of_the_wire_pass_on_older_sdks(env_with, sdk):
    files = [f"tests/plugins/mcp/test_mcp_{name}.py" for name in ("calls", "direct", "http")]
    env_with(sdk).run("pytest", "-q", "-p", "no:cacheprovider", *files, cwd=ROOT)


FIRST_REQUEST = """
import sys, threading, httpx
from worldhost.transport import run_in_thread

importers = []
class Watch:
    def find_spec(self, name, *_):
        if name == "mcp":
            importers.append(threading.current_thread().name)
sys.meta_path.insert(0, Watch())
with run_in_thread("projecttracker", config={"server": {"port": 0, "record": False}}) as running:
    web = httpx.Client(trust_env=False, timeout=60, headers={"Accept": "application/json"})
    url = web.post(running.url + "/episodes").json()["mcp_url"]
    print(importers)
    print(web.post(url, json={"jsonrpc": "2.0", "id": 1, "method": "ping"}).json()["result"])
    print(importers)
"""


def test_the_sdk_is_imported_by_the_first_request_off_the_event_loop():
    ran = subprocess.run([sys.executable, "-c", FIRST_REQUEST], capture_output=True, text=True)
    assert ran.stdout.splitlines() == ["[]", "{}", "['worldhost-worker']"], ran.stderr
