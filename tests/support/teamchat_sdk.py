"""Drives teamchat with Slack's SDK and the MCP client. It runs where both are installed.

Usage: teamchat_sdk.py DATA_DIR. It prints JSON.
"""

import json
import sys
from contextlib import contextmanager
from urllib.request import Request, urlopen

import httpx
from anyio.from_thread import start_blocking_portal
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from worldhost import ToolError, expect
from worldhost.transport import run_in_thread
from worldhost_http import routes
from worldhost_teamchat import world

TOKEN = "xoxb-anything"
PATHS = {route.name: route.path for route in routes(world)}


def client_of(episode):
    assert episode["http_url"].startswith("http://127.0.0.1:")
    return WebClient(TOKEN, base_url=episode["http_url"])


def download(url):
    with urlopen(Request(url, headers={"Authorization": f"Bearer {TOKEN}"})) as response:
        return response.read()


@contextmanager
def through_sdk(episode):
    """A `call(tool, arguments)` that uses the SDK's own method for each tool."""
    client, upload_urls = client_of(episode), {}

    def call(tool, arguments):
        if tool == "wait":
            return client.api_call("clock.wait", params=arguments).data
        if tool == "files_download":
            # Asking for the address would be one more call, and so move the clock.
            url = f"{episode['http_url'].rstrip('/')}/download/{arguments['file']}"
            return {"content": download(url).decode()}
        if tool == "files_send_content":
            content = arguments["file"]["content"].encode()
            return urlopen(upload_urls[arguments["file_id"]], content).close()
        if tool == "files_get_upload_url_external":
            begun = client.files_getUploadURLExternal(**arguments, length=1)
            upload_urls[begun["file_id"]] = begun["upload_url"]
            return begun.data
        try:
            return getattr(client, PATHS[tool][1:].replace(".", "_"))(**arguments).data
        except SlackApiError as error:
            raise ToolError(error.response["error"], "refused") from None

    yield call


@contextmanager
def through_mcp(episode):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(streamable_http_client(episode["mcp_url"])) as streams,
        portal.wrap_async_context_manager(ClientSession(*streams[:2])) as session,
    ):
        portal.call(session.initialize)

        def call(tool, arguments):
            result = portal.call(session.call_tool, tool, arguments).model_dump(by_alias=True)
            if result["isError"]:
                raise ToolError("refused", result["content"][0]["text"])
            return result["structuredContent"]

        yield call


def play(harness, scenario, door, is_careless=False):
    """The grade of the solution. A careless agent also posts where nobody asked it to."""
    episode = harness.post("/episodes", json={"scenario": scenario.id}).json()
    with door(episode) as call:
        answer = expect.run_solution(scenario, call)
        if is_careless:
            call("chat_post_message", {"channel": "#general", "text": "Done!"})
    path = f"/episodes/{episode['episode_id']}"
    grade = harness.post(f"{path}/grade", json={"answer": answer}).raise_for_status().json()
    harness.delete(path)
    return grade


def grades(harness):
    scenarios = world.scenarios()
    one_of_each_kind = {scenario.tags[0]: scenario for scenario in scenarios}.values()
    doors = through_mcp, through_sdk
    return {
        "careful": {s.id: [play(harness, s, door) for door in doors] for s in scenarios},
        "careless": {s.id: [play(harness, s, d, True) for d in doors] for s in one_of_each_kind},
    }


def tour(harness):
    episode = harness.post("/episodes", json={"fixture": "fernway", "actor": "dara"}).json()
    client, seen = client_of(episode), {}

    def paged(response, key):
        return [page[key] for page in response]

    channels = paged(client.conversations_list(limit=5), "channels")
    support = next(c["id"] for page in channels for c in page if c["name"] == "support")
    history = paged(client.conversations_history(channel=support, limit=100), "messages")
    thread = max(history[0], key=lambda message: message.get("reply_count", 0))
    replies = client.conversations_replies(channel=support, ts=thread["ts"], limit=2)
    seen["pages"] = {
        "channels": [len(page) for page in channels],
        "history": [len(page) for page in history],
        "users": [len(page) for page in paged(client.users_list(limit=30), "members")],
        "replies": [len(page) for page in paged(replies, "messages")],
    }
    seen["history"] = [message["ts"] for page in history for message in page]

    binary = bytes(range(256))
    uploads = [{"content": "a=1&b=é", "filename": "a.txt"}, {"file": binary, "filename": "b.bin"}]
    files = client.files_upload_v2(file_uploads=uploads, channel=support, initial_comment="Both")
    [shared] = client.conversations_history(channel=support, limit=1)["messages"]
    seen["shared"] = [shared["text"], sorted(file["name"] for file in shared["files"])]
    seen["downloads"] = [download(file["url_private"]).hex() for file in files["files"]]

    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": "*Hi*"}}]
    posted = client.chat_postMessage(channel=support, text="Hi", blocks=blocks)
    seen["blocks_kept"] = posted["message"]["blocks"] == blocks
    try:
        client.chat_postMessage(channel="#announcements", text="Hi")
    except SlackApiError as error:
        seen["refusal"] = [error.response.status_code, error.response["error"]]

    id = next(each.id for each in world.scenarios() if "upload-to-thread" in each.tags)
    episode = harness.post("/episodes", json={"scenario": id}).json()
    client, prompt = client_of(episode), episode["prompt"]
    name = next(word for word in prompt.split() if word.endswith(".txt"))
    incident = client.search_messages(query=name[:7])["messages"]["matches"][0]
    place = {"channel": incident["channel"]["id"], "thread_ts": incident["ts"]}
    client.files_upload_v2(filename=name, content=prompt.split('"')[1], **place)
    seen["upload_grade"] = harness.get(f"/episodes/{episode['episode_id']}/grade").json()
    return seen


if __name__ == "__main__":
    config = {"server": {"port": 0, "data_dir": sys.argv[1]}}
    with (
        run_in_thread(world, config=config) as running,
        httpx.Client(base_url=running.url, trust_env=False, timeout=120) as harness,
    ):
        print(json.dumps({"tour": tour(harness), "grades": grades(harness)}))
