"""Play, Data and the timeline in a real browser: nothing that they show or send is false."""

import json
from typing import Any, Literal

import httpx
import pytest
from pydantic import BaseModel

import chat_world
import shop_world
from console_tab import wait_until
from worldhost import Ctx, Scenario, World, expect
from worldhost.transport import run_in_thread

ALONE = {name: {"enabled": False} for name in ("http", "mcp", "openenv", "threads")}
SPOKEN = ".timeline :is(.user, .agent) .prose"
AFTER_OPENING = ["Do you confirm?", "Yes.", "Done.", "Bye ###STOP###"]
HEBREW = "ENG-12 סגור את הראשון ואז פתח את ENG-13 מחדש"


class Place(BaseModel, strict=True):
    city: str
    floor: int | None = None
    inside: "Place | None" = None


def make_desk():
    world = World("desk", "1", "CREATE TABLE notes (body TEXT, id INTEGER PRIMARY KEY) STRICT;")

    @world.tool
    def write(ctx: Ctx, body: str = "", weight: float = 1) -> dict:
        """Keep a note."""
        ctx.db.execute("INSERT INTO notes (body) VALUES (?)", body)
        return {"9": weight, "1": body}

    @world.tool
    def file(
        ctx: Ctx,
        labels: list[str] | None = None,
        kinds: list[Literal["bug", "task"]] | None = None,
        owner: int | str | None = None,
        place: Place | None = None,
        stops: list[Place] | None = None,
        extra: dict[str, Any] | None = None,
        size: tuple[int, int] | None = None,
    ) -> None:
        """Take values of every shape."""

    for name, kind, answer in (
        ("free", None, "3"),
        ("number", int, 3),
        ("text", str, "3"),
        ("list", list[int], [3]),
    ):
        wanted = [expect.answer(answer)]
        world.add_scenario(Scenario(name, "How many?", answer_type=kind, expectations=wanted))
    return world


def make_chat():
    world = chat_world.chat()
    reply = expect.event("post", {"channel": "ops", "body": "On it"}, actor="bo", after=90)
    wanted = [expect.called("post")]
    reset = {"now": chat_world.NOW, "setup_sql": chat_world.scheduled(("ops", "Standup", 60, 0))}
    world.add_scenario(Scenario("later", "Wait.", reset=reset, events=[reply], expectations=wanted))
    return world


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    config = {"server": {"port": 0, "data_dir": tmp_path_factory.mktemp("data")}}
    worlds = make_desk(), make_chat(), shop_world.world
    with run_in_thread(*worlds, config=config | {"transports": ALONE}) as started:
        yield started


def turns(running, made):
    return list(running.server.recordings.open(made).turns())


def sent_by(tab, button):
    """The arguments that pressing `button` sends, as text."""
    with tab.page.expect_request("**/calls") as request:
        tab.press(button)
    tab.see(tab.page.locator("[aria-busy]")).to_have_count(0)
    return request.value.post_data.partition('"arguments":')[2][:-1]


def fits_a_phone(tab):
    tab.page.set_viewport_size({"width": 390, "height": 800})
    return tab.page.evaluate("() => document.documentElement.scrollWidth") <= 390


def test_a_double_click_makes_one_call_and_a_later_click_another(tab, running):
    made = tab.start(running.url)
    tab.field("Tool").select_option("write")
    tab.page.evaluate("""async () => {
        const call = document.querySelector(".composer [type=submit]");
        const form = call.form, began = performance.now();
        call.click();
        while (form.ariaBusy) await new Promise((resolve) => setTimeout(resolve, 5));
        // However slow this machine is, the second click comes 150 ms after the first.
        const again = new SubmitEvent("submit", { cancelable: true });
        form.dispatchEvent(Object.defineProperty(again, "timeStamp", { value: began + 150 }));
    }""")
    tab.page.wait_for_timeout(600)
    assert len(turns(running, made)) == 1
    tab.press("Call")
    tab.has_turns(2)


@pytest.mark.parametrize("scenario", ["free", "number", "text", "list"])
def test_grade_and_submit_take_the_same_answer(tab, running, scenario):
    made = tab.start(running.url, f"scenario={scenario}")
    box = tab.field("Answer 1" if scenario == "list" else "Answer")
    box.fill("3")
    tab.press("Grade")
    tab.shows("passed 1.00", ".grade")
    if scenario == "free":
        tab.call("submit")
    else:
        tab.press("Submit")
    tab.shows("Final grade", ".grade")
    tab.see(box).to_be_disabled()
    tab.see(tab.page.get_by_role("button", name="Grade", exact=True)).to_be_disabled()
    assert [turn["grade"]["passed"] for turn in turns(running, made)] == [True]
    assert fits_a_phone(tab)


def test_values_are_shown_and_sent_as_written(tab, running):
    tab.start(running.url)
    tab.field("Tool").select_option("write")
    tab.press("JSON")
    tab.field("Arguments as JSON").fill('{"weight": 2.0, "body": "b"}')
    tab.press("Call")
    tab.shows('weight=2.0 body="b"', ".turn")
    tab.shows('"9": 2.0, "1": "b"', ".turn")
    tab.press("Edit and call again")
    tab.see(tab.field("weight")).to_have_value("2.0")
    tab.field("body").fill("c")
    assert sent_by(tab, "Call") == '{"weight":2.0,"body":"c"}'
    tab.field("weight").fill("1e400")
    assert sent_by(tab, "Call") == '{"weight":1e400,"body":"c"}'
    tab.open(running.url, f"#/data/{tab.episode_id}?sql=SELECT 2.0")
    tab.see(tab.page.locator(".grid td")).to_have_text("2.0")


def test_lists_unions_and_objects_have_fields(tab, running):
    made = tab.start(running.url)
    tab.field("Tool").select_option("file")
    assert sent_by(tab, "Call") == "{}"
    tab.field("labels 1").fill("bug")
    for number, text in (2, "gone"), (3, "[x"):
        tab.press("Add to labels")
        tab.field(f"labels {number}").fill(text)
    tab.press("Remove labels 2")
    tab.field("Send kinds even if empty").check()
    tab.field("Type of owner").select_option(label="string")
    tab.field("owner value").fill("7")
    tab.field("place.city").fill("Oslo")
    tab.field("place.inside").get_by_text("Fields").click()
    tab.field("place.inside.city").fill("Norway")
    tab.field("stops 1.city").fill("Bern")
    tab.field("extra 1 key").fill("2")
    tab.field("Type of extra 1").select_option(label="number")
    tab.page.locator("input[aria-label='extra 1 value']").fill("1.0")
    tab.field("size 1").fill("4")
    tab.press("Call")
    tab.shows("Fill in all of size", ".composer")
    tab.field("size 2").fill("5")
    wanted = {
        "labels": ["bug", "[x"],
        "kinds": [],
        "owner": "7",
        "place": {"city": "Oslo", "inside": {"city": "Norway"}},
        "stops": [{"city": "Bern"}],
        "extra": {"2": 1.0},
        "size": [4, 5],
    }
    written = json.dumps(wanted, separators=(",", ":"))
    assert sent_by(tab, "Call") == written
    assert turns(running, made)[-1]["error"] is None

    tab.page.reload()
    tab.press("Edit and call again")
    tab.see(tab.field("place.inside.city")).to_be_visible()
    assert sent_by(tab, "Call") == written
    assert fits_a_phone(tab)


def test_a_cut_request_says_what_became_of_the_call(tab, running):
    made, page = tab.start(running.url), tab.page
    page.route("**/console/api/**", lambda route: route.abort())
    tab.call("write", body="one")
    tab.shows("The call was made", ".sent")
    tab.shows("does not answer", "#toast")
    page.unroute("**/console/api/**")
    tab.has_turns(1)
    tab.see(page.locator(".sent")).to_be_hidden()
    tab.see(page.locator("#toast")).to_be_hidden()

    page.route("**/calls", lambda route: route.abort(), times=1)
    tab.call("write", body="lost on its way")
    tab.shows("no record of it", ".sent")
    page.route("**/calls", lambda route: (route.fetch(), route.abort()), times=1)
    tab.call("write", body="its answer is lost")
    tab.shows("has moved on", ".sent")
    assert len(turns(running, made)) == 2
    tab.was_cut()


def test_a_restart_asks_for_the_token_then_offers_resume_and_loses_nothing(tab, tmp_path):
    def serving(**server):
        config = {"server": {"data_dir": tmp_path} | server, "transports": ALONE}
        return run_in_thread(make_desk(), config=config)

    with serving(port=0) as first:
        tab.start(first.url, "scenario=free")
        tab.call("write", body="kept")
        tab.field("weight").fill("half typ")
        tab.field("Answer").fill("3")
        tab.follow("Data")
        tab.shows("kept", ".grid")
    tab.field("SQL").fill("SELECT body || '!' FROM notes")
    tab.press("Run")
    tab.shows("does not answer")
    tab.see(tab.page.locator(".grid")).to_have_count(0)
    with serving(port=httpx.URL(first.url).port, token="another"):
        tab.field("Token").fill("another")
        tab.press("Continue")
        tab.press("Resume")
        tab.shows("kept!", ".grid")
        tab.follow("Open in Play")
        tab.see(tab.field("weight")).to_have_value("half typ")
        tab.see(tab.field("Answer")).to_have_value("3")
        tab.page.goto("about:blank")
    tab.was_cut(401)


def test_each_text_has_its_direction_and_reasoning_is_shown(tab, running):
    with running.server.sites["desk"].launcher.start() as made:
        said = [{"role": "assistant", "content": HEBREW, "reasoning": "First\u202e this\x1b"}]
        made.call("write", {"body": HEBREW}, messages=said)
    tab.page.set_viewport_size({"width": 1480, "height": 800})
    tab.open(running.url, f"#/episodes/{made.id}")
    tab.shows("FirstU+202E thisU+001B", ".thought")
    left_of = """(place, key) => {
        const texts = document.createTreeWalker(place, NodeFilter.SHOW_TEXT), range = new Range();
        while (!texts.nextNode().data.includes(key));
        range.setStart(texts.currentNode, texts.currentNode.data.indexOf(key));
        range.setEnd(texts.currentNode, range.startOffset + key.length);
        return range.getBoundingClientRect().left;
    }"""
    for place in ".message", ".preview", ".turn pre", ".change table":
        found = tab.page.locator(place).first
        assert found.evaluate(left_of, "ENG-12") > found.evaluate(left_of, "ENG-13"), place


def test_follow_keeps_the_turn_that_is_being_read(tab, running):
    with httpx.Client(base_url=running.url) as client:
        made = client.post("/desk/episodes").json()["episode_id"]

        def take_turns(count):
            for _ in range(count):
                client.post(f"/episodes/{made}/calls", json={"tool": "file"})

        take_turns(50)
        tab.open(running.url, f"#/episodes/{made}?follow=1")
        tab.see(tab.page.locator(".turn").last).to_be_in_viewport()
        reading = tab.page.locator(".turn").first
        reading.click()
        take_turns(60)
        tab.has_turns(110)
        tab.see(reading).to_contain_text("#0")
        tab.see(reading).to_be_in_viewport()


def test_mistakes_in_an_address_are_named(tab, running):
    tab.open(running.url, "#/play?fixture=smal&clock_mode=slow&sead=3")
    for text in "no fixture 'smal'", "no clock mode 'slow'", "'sead'":
        tab.shows(text)
    tab.see(tab.field("Fixture")).to_have_value("smal")


def test_the_worlds_doings_who_acted_and_the_clock(tab, running):
    made = tab.start(running.url, "world=chat&scenario=later&actor=ana")
    tab.field("Move the clock by").fill("1")
    tab.press("Advance")
    tab.shows("The clock moved on by 1 minute, from 2026-06-01T09:00:00Z", ".timeline")
    tab.call("wait", seconds="60")
    tab.shows("by bo", ".timeline")

    tab.follow("Timeline")
    rows = tab.page.locator(".timeline summary")
    tab.see(rows).to_contain_text(["deliver", "wait", "post"])
    tab.see(rows).to_contain_text(["by world", "by ana", "by bo"])
    rows.first.click()
    tab.shows("Standup", ".turn.world")
    assert fits_a_phone(tab)
    tab.open(running.url, f"#/episodes/{made}?only=changes")
    tab.shows("2 matches")


def test_a_person_plays_the_agent(tab, running):
    tab.start(running.url, "world=shop&scenario=greeted")
    tab.field("Say as the agent").fill("Do you confirm?")
    tab.press("Say")
    tab.shows("Yes.", ".chat")
    tab.call("cancel", id="1")
    tab.field("Say as the agent").fill("Done.")
    tab.press("Say")
    tab.shows("passed 1.00", ".grade")
    tab.see(tab.field("Say as the agent")).to_be_hidden()
    assert fits_a_phone(tab)

    tab.follow("Timeline")
    opening = ["Hi! How can I help?", "Please cancel order 1."]
    tab.see(tab.page.locator(SPOKEN)).to_have_text([*opening, *AFTER_OPENING])


def test_a_person_plays_the_user_and_both_sides(tab, running):
    made = tab.start(running.url, "world=shop&scenario=signing&user=person")
    tab.shows(shop_world.SECRET, ".conversation")
    tab.field("Reply as the user").fill("Cancel it.")
    tab.press("Reply")
    tab.field("Say as the agent").fill("Please sign.")
    tab.press("Say")
    tab.shows("Please sign.", ".chat")
    tab.page.get_by_text("The user's tools").click()
    tab.field("Conversation").get_by_label("id", exact=True).fill("1")
    tab.press("Call")
    tab.shows("by the user", ".conversation")
    tab.field("Reply as the user").fill("Signed.")
    tab.press("End the conversation")
    tab.shows("Final grade", ".grade")
    wait_until(tab.page, lambda: turns(running, made))
    (said,) = turns(running, made)
    assert said["user"]["text"] == "Signed. ###STOP###"
    assert [call["result"] for call in said["user"]["calls"]] == ["signed"]


def test_a_conversation_is_not_repeated_by_the_agents_own_messages(tab, running):
    with running.server.sites["shop"].launcher.start({"scenario": "prompted"}) as made:
        heard = made.prompt
        for text in "Do you confirm?", "Done.":
            chat = [{"role": "user", "content": heard}, {"role": "assistant", "content": text}]
            heard = made.call("say", {"message": text}, messages=chat).result
    spoken = ["Cancel order 1.", *AFTER_OPENING]
    for query, wanted in ("", spoken), ("?start=1", spoken[3:]):
        tab.open(running.url, f"#/episodes/{made.id}{query}")
        tab.see(tab.page.locator(SPOKEN)).to_have_text(wanted)


def test_in_an_agents_episode_a_person_can_only_play_the_user(tab, running):
    options = {"scenario": "signing", "user": "person"}
    url = f"{running.url}/shop/episodes?label=my-agent"
    made = httpx.post(url, json=options).json()["episode_id"]
    tab.open(running.url, f"#/play/{made}")
    tab.shows("This episode is an agent's")
    tab.field("Reply as the user").fill("Cancel it.")
    tab.press("Reply")
    tab.shows("It is the agent's turn", ".conversation")
    tab.see(tab.field("Say as the agent")).to_be_hidden()
    tab.see(tab.page.locator(".controls button, .grading")).to_have_count(0)
    tab.enter_play("Fork it instead")
    tab.see(tab.page.locator(".grading")).to_be_visible()
