import json

import pytest

from worldhost import ToolError, WorldBug, expect
from worldhost_http import Request, routes, send

START = 1780304400


def texts(answer):
    return [message["text"] for message in answer["messages"]]


def test_every_method_takes_get_and_post(world, chat):
    methods = [route for route in routes(world) if "." in route.path]
    assert len(methods) >= 25 and all(route.methods == ("GET", "POST") for route in methods)
    by_query = Request("GET", "/chat.postMessage", "token=xoxb-1&channel=general&text=Hi")
    body = json.dumps({"channel": "general", "text": "Hi", "unfurl_links": False})
    headers = {"Authorization": "Bearer xoxb-1", "Content-Type": "application/json"}
    for request in by_query, Request("POST", "/chat.postMessage", "", headers, body):
        assert send(chat.instance, request).data["message"]["user"] == chat.id("assistant")


@pytest.mark.parametrize(
    ("actor", "token", "answer"),
    [
        (None, "", "not_authed"),
        (None, "secret", "invalid_auth"),
        (None, "xoxp-nobody", "invalid_auth"),
        (None, "xoxp-henrik", "account_inactive"),
        (None, "xoxp-dara", "dara"),
        ("dara", "xoxb-1", "dara"),
        ("dara", "xoxp-dara", "dara"),
        ("dara", "xoxp-ingrid", "invalid_auth"),
    ],
)
def test_a_token_names_the_actor_but_cannot_replace_the_episodes(world, actor, token, answer):
    with world.instance("fernway", actor=actor) as instance:
        data = send(instance, Request("POST", "/auth.test", body=f"token={token}")).data
    assert data.get("user", data.get("error")) == answer


def test_an_unknown_actor_cannot_start(world):
    with pytest.raises((ToolError, WorldBug), match="nobody here has the username 'zed'"):
        world.instance("fernway", actor="zed")


@pytest.mark.parametrize(
    ("refused", "allowed", "method", "fields", "error"),
    [
        ("viktor", "dara", "conversations.history", {"channel": "#general"}, "channel_not_found"),
        ("viktor", "mei", "conversations.join", {"channel": "#sales"}, "channel_not_found"),
        ("viktor", "mei", "conversations.create", {"name": "new"}, "user_is_restricted"),
        ("ingrid", "kofi", "conversations.info", {"channel": "#security"}, "channel_not_found"),
        ("mei", "bruno", "chat.postMessage", {"channel": "#sales"}, "not_in_channel"),
        ("mei", "tomas", "chat.postMessage", {"channel": "#announcements"}, "restricted_action"),
        ("ravi", "bruno", "conversations.rename", {"channel": "#sales"}, "not_authorized"),
        ("ravi", "tomas", "conversations.archive", {"channel": "#sales"}, "restricted_action"),
        ("ravi", "bruno", "conversations.kick", {"channel": "#sales"}, "restricted_action"),
    ],
)
def test_permissions(chat, refused, allowed, method, fields, error):
    fields = {"text": "Hi", "name": "new", "user": chat.id("astrid")} | fields
    if "channel" in fields:
        fields["channel"] = chat.id(fields["channel"])
    assert chat(refused, method, **fields) == {"ok": False, "error": error}
    assert chat(allowed, method, **fields)["ok"]


def test_only_the_author_edits_and_a_deleted_parent_keeps_its_replies(chat):
    posted = chat("mei", "chat.postMessage", channel="#general", text="Lunch?")
    it = {"channel": posted["channel"], "ts": posted["ts"]}
    chat("kofi", "chat.postMessage", channel="#general", text="Yes", thread_ts=it["ts"])
    assert chat("tomas", "chat.update", **it, text="No")["error"] == "cant_update_message"
    assert "edited" in chat("mei", "chat.update", **it, text="Dinner?")["message"]
    assert texts(chat("mei", "conversations.history", **it, oldest=START)) == ["Dinner?"]
    assert chat("kofi", "chat.delete", **it)["error"] == "cant_delete_message"
    assert chat("tomas", "chat.delete", **it)["ok"]
    assert texts(chat("mei", "conversations.replies", **it)) == ["(deleted)", "Yes"]


def test_search_finds_whole_words_in_what_the_caller_can_see(chat):
    def found(user, query):
        return chat(user, "search.messages", query=query)["messages"]["total"]

    chat("kofi", "chat.postMessage", channel="#security", text="Ünïcode zebras, 100% sure")
    for query in "ZEBRAS", "zeb*", "ünïcode from:me", '"zebras, 100%" in:#security on:2026-06-01':
        assert (found("kofi", query), found("ingrid", query)) == (1, 0)
    for query in "zebra", "z_bras", "zebras -sure", "zebras before:2026-06-01", "zebras has:pin":
        assert found("kofi", query) == 0
    assert chat("kofi", "search.messages", query="on:soon")["error"] == "invalid_query"


def test_a_file_is_seen_only_where_it_is_shared(chat):
    id = chat("kofi", "files.getUploadURLExternal", filename="keys.txt")["file_id"]
    complete = {"files": json.dumps([{"id": id}]), "channel_id": chat.id("#security")}
    assert chat("kofi", "files.completeUploadExternal", **complete)["error"] == "file_not_found"
    upload = Request("POST", f"/upload/{id}", body=b"\xff\x00")
    assert send(chat.instance, upload).status == 200
    assert chat("kofi", "files.completeUploadExternal", **complete)["files"][0]["size"] == 2
    assert send(chat.instance, upload).status == 404
    for user, status in ("priya", 200), ("ingrid", 404):
        download = Request("GET", f"/download/{id}", f"token=xoxp-{user}")
        assert send(chat.instance, download).status == status


def test_a_scheduled_message_is_posted_at_its_time_if_its_author_still_may(chat):
    for name in "#random", "#engineering":
        chat("mei", "chat.scheduleMessage", channel=name, text="Later", post_at=START + 600)
    chat("mei", "conversations.leave", channel=chat.id("#engineering"))
    chat("mei", "clock.wait", seconds=900)
    [sent] = chat("mei", "search.messages", query="later on:2026-06-01")["messages"]["matches"]
    assert (sent["channel"]["name"], sent["username"]) == ("random", "mei")
    assert sent["ts"].startswith(str(START + 600))
    assert chat("mei", "chat.scheduledMessages.list")["scheduled_messages"] == []


def test_a_colleague_answers_a_mention_in_its_thread_after_a_while(chat):
    for question, answer in ("code for the attic?", "The door code"), ("hello", "I am not sure"):
        text = f"<@{chat.id('elsa')}> {question}"
        asked = chat("mei", "chat.postMessage", channel="#general", text=text)
        thread = {"channel": asked["channel"], "ts": asked["ts"]}
        assert texts(chat("mei", "conversations.replies", **thread)) == [text]
        chat("mei", "clock.wait", seconds=120)
        assert texts(chat("mei", "conversations.replies", **thread))[1].startswith(answer)


def test_a_scenario_of_each_group_passes_its_solution(world):
    # The interop tests play them all.
    scenarios = world.scenarios()
    assert len(scenarios) >= 200
    for kind in "outage-length", "upload-to-thread", "review-channel", "ask-colleague":
        scenario = next(each for each in scenarios if kind in each.tags)
        with world.instance(scenario=scenario) as instance:
            assert not instance.grade().passed
            assert instance.grade(expect.run_solution(scenario, instance.invoke)).passed


def test_a_rate_limit_is_answered_as_the_sdk_expects(world):
    faults = {"faults": {"kind": "rate_limit", "nth": [1], "retry_after": 7}}
    with world.instance(middleware=faults) as instance:
        answer = send(instance, Request("GET", "/auth.test", "token=xoxb-1"))
    assert (answer.status, answer.header("retry-after")) == (429, "7")
    assert answer.data == {"ok": False, "error": "ratelimited"}
