"""teamchat, installed from its wheel, under Slack's own SDK and against Slack's description."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from environments import ROOT
from worldhost_http.openapi.differences import differences
from worldhost_http.openapi.document import read_description
from worldhost_teamchat import world

DESCRIPTION = ROOT.parent / "shared/openapi/slack.json"
# One of each group, since all of them take several minutes: `worldhost audit teamchat`.
AUDITED = {scenario.tags[1]: scenario.id for scenario in world.scenarios()}.values()

pytestmark = pytest.mark.timeout(1200)
needs_description = pytest.mark.skipif(not DESCRIPTION.exists(), reason=f"no {DESCRIPTION}")


@pytest.fixture(scope="module")
def env(make_env, environments, wheel):
    teamchat = environments.build_wheel(ROOT / "worlds/teamchat")
    return make_env(wheel, teamchat, "slack_sdk>=3.33", "httpx")


@pytest.fixture(scope="module")
def printed(env, tmp_path_factory):
    """`printed(job)` is the JSON of one of the two long jobs, which run side by side."""
    folder = tmp_path_factory.mktemp("teamchat")
    flags = [word for id in AUDITED for word in ("--scenario", id)]
    commands = {
        "sdk": ["python", ROOT / "tests/support/teamchat_sdk.py", folder / "sdk"],
        "audit": ["worldhost", "audit", "teamchat", "--json", "--data-dir", folder, *flags],
    }
    with ThreadPoolExecutor() as pool:
        jobs = {job: pool.submit(env.run, *command) for job, command in commands.items()}
        yield lambda job: json.loads(jobs[job].result().stdout)


def test_the_sdk_pages_uploads_and_is_refused(printed):
    seen = printed("sdk")["tour"]
    assert seen["pages"] == {
        "channels": [5, 5, 5, 4],
        "history": [100, 100, 92],
        "users": [30, 9],
        "replies": [2, 2, 1],
    }
    assert seen["history"] == sorted(set(seen["history"]), reverse=True)
    assert seen["shared"] == ["Both", ["a.txt", "b.bin"]]
    assert seen["downloads"] == ["a=1&b=é".encode().hex(), bytes(range(256)).hex()]
    assert seen["blocks_kept"]
    assert seen["refusal"] == [200, "restricted_action"]
    assert seen["upload_grade"]["passed"]


def test_each_scenario_gets_the_same_grade_through_mcp_and_the_sdk(printed):
    grades = printed("sdk")["grades"]
    assert len(grades["careful"]) >= 200 and len(grades["careless"]) >= 30
    for agent, passes in ("careful", True), ("careless", False):
        for id, (through_mcp, through_sdk) in grades[agent].items():
            assert through_mcp == through_sdk, id
            assert through_sdk["passed"] is passes, id


def test_one_scenario_of_each_group_passes_the_audit(printed):
    assert printed("audit")["scenarios"] == len(AUDITED)


@needs_description
def test_check_passes_with_the_description(env):
    ran = env.run("worldhost", "check", "teamchat", "--json", "--openapi", DESCRIPTION)
    [unrouted] = json.loads(ran.stdout)["findings"]
    assert "138 of the 174 operations" in unrouted["message"]


@needs_description
def test_the_silenced_methods_differ_from_it_only_as_the_readme_says():
    document = read_description(DESCRIPTION)

    def found(method, result):
        [operation] = document["paths"][f"/{method}"].values()
        [content] = operation["responses"]["200"]["content"].values()
        schemas = document["components"]["schemas"]
        return list(differences({"ok": True, **result}, content["schema"], schemas))

    with world.instance("fernway", actor="pieter") as instance:
        for name in "fleet", "support":
            posted = instance.call("chat_post_message", channel=name, text="Hi")
            assert not found("chat.postMessage", posted)
            history = instance.call("conversations_history", channel=posted["channel"], limit=60)
            assert found("conversations.history", history)
            del history["response_metadata"]
            assert not found("conversations.history", history)
            ts = next(each["ts"] for each in history["messages"] if "reply_count" in each)
            thread = instance.call("conversations_replies", channel=posted["channel"], ts=ts)
            thread["messages"][0].pop("reactions", None)
            assert not found("conversations.replies", thread)
