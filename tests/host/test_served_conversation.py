import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from shop_world import SECRET, world
from worldhost_openenv import Client

RELEASED, BROKEN = threading.Event(), threading.Event()


async def held_user(turn):
    while turn.message == "Hold on." and not RELEASED.is_set():
        await asyncio.sleep(0.01)
    if turn.message == "Break.":
        BROKEN.set()
    if BROKEN.is_set():
        raise ConnectionError("gone")
    return f"Heard {turn.message!r}"


@pytest.fixture
def http(serve):
    RELEASED.clear()
    BROKEN.clear()
    server = serve(world, user={"player": f"{__name__}:held_user"}, limits={"call_seconds": 0.5})
    with httpx.Client(base_url=server.url, timeout=60, verify=False) as client:
        yield client


def start(http, **options):
    return http.post("/episodes", json=options).json()


def call(http, id, tool, /, **arguments):
    return http.post(f"/episodes/{id}/calls", json={"tool": tool, "arguments": arguments}).json()


def conversation_when_awaited(http, id):
    for _ in range(2000):
        conversation = http.get(f"/episodes/{id}/conversation").json()
        if conversation["awaits_user"]:
            return conversation
        time.sleep(0.01)
    raise AssertionError("the user was never awaited")


def test_openenv_gets_the_first_message_with_the_reset(http):
    with Client(str(http.base_url)) as client:
        assert client.reset(scenario="greeted").prompt == "Heard 'Hi! How can I help?'"
        assert client.reset(scenario="cancel", user="script").prompt == "Please cancel order 1."
        client.call("cancel", id=1)
        last = client.step({"tool_name": "say", "arguments": {"message": "Done."}})
        assert (last.result, last.done, last.reward) == ("Bye ###STOP###", True, 1.0)


def test_waiting_is_outside_the_deadline_and_later_calls_wait_behind_it(http):
    id = start(http, scenario="prompted")["episode_id"]
    with ThreadPoolExecutor() as pool:
        saying = pool.submit(call, http, id, "say", message="Hold on.")
        conversation_when_awaited(http, id)
        cancelling = pool.submit(call, http, id, "cancel", id=1)
        fork = start(http, fork=id)["episode_id"]
        assert call(http, fork, "say", message="Hi")["result"] == "Heard 'Hi'"
        time.sleep(0.6)
        assert not cancelling.done()
        RELEASED.set()
        assert saying.result()["result"] == "Heard 'Hold on.'"
        assert cancelling.result()["result"] == "cancelled"
    assert http.post(f"/episodes/{id}/submit").json()["passed"]


def test_an_episode_closed_in_mid_reply_resumes_from_before_the_message(http):
    id = start(http, scenario="prompted")["episode_id"]
    with ThreadPoolExecutor() as pool:
        saying = pool.submit(call, http, id, "say", message="Hold on.")
        conversation_when_awaited(http, id)
        http.delete(f"/episodes/{id}")
        assert saying.result()["error"]["code"] == "no_episode"
    assert start(http, resume=id)["turns"] == 0
    assert call(http, id, "say", message="Break.")["error"]["code"] == "user_failed"
    assert http.get(f"/episodes/{id}/grade").status_code == 422


def test_a_person_plays_the_user(http):
    started = start(http, scenario="signing", user="person")
    id, reply = started["episode_id"], f"/episodes/{started['episode_id']}/user"
    assert started["awaits_user"] and SECRET not in str(started)
    assert conversation_when_awaited(http, id)["instructions"] == SECRET
    assert http.post(reply, json={"text": 5}).status_code == 400
    assert not http.post(reply, json={"text": "Cancel it."}).json()["awaits_user"]
    assert "not the user's turn" in http.post(reply, json={"text": "Hello?"}).text
    with ThreadPoolExecutor() as pool:
        saying = pool.submit(call, http, id, "say", message="Sign, please.")
        conversation_when_awaited(http, id)
        signed = http.post(reply, json={"calls": [{"tool": "sign", "arguments": {"id": 1}}]}).json()
        assert signed["awaits_user"] and signed["calls"][0]["result"] == "signed"
        assert http.post(reply, json={"text": "###STOP###"}).json()["ending"]
        assert saying.result()["done"]
    http.delete(f"/episodes/{id}")
    stored = http.get(f"/episodes/{id}/conversation").json()
    assert (len(stored["messages"]), stored["played_by"]) == (3, "person")
