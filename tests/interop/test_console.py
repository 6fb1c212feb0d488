"""The console in a real browser. Any error in the browser's own console fails the test."""

import re
import socket
import threading
import zipfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount

import worldhost_console
from console_tab import wait_until
from worldhost import Ctx, Scenario, ToolError, World, expect
from worldhost.transport import create_app

MARKUP = "<img src=x onerror=alert(1)>"
ALONE = {name: {"enabled": False} for name in ("http", "mcp", "openenv", "threads")}


@pytest.fixture
def notes():
    """A world with markup wherever its author can put text."""
    schema = f"CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT) STRICT; -- {MARKUP}"
    world = World("notes", version="1", description=MARKUP, schema=schema)

    @world.tool
    def write(ctx: Ctx, id: int, body: str = MARKUP, tags: list[str] | None = None) -> dict:
        """Keep a note. <img src=x onerror=alert(1)>"""
        if id < 0:
            raise ToolError("negative", MARKUP)
        ctx.db.execute("INSERT INTO notes VALUES (?, ?)", id, body)
        return {"id": id, "body": body, "tags": tags}

    @world.middleware
    def marking(ctx, call, next_):
        call.mark(MARKUP)
        return next_(ctx, call)

    wanted = [expect.inserted("notes", {"body": MARKUP})]
    world.add_scenario(Scenario("write-one", MARKUP, expectations=wanted, tags=[MARKUP]))
    return world


def test_play_grade_browse_and_fork(tab, serve):
    running, page = serve("projecttracker", transports=ALONE), tab.page
    tab.open(running.url)
    page.get_by_role("radio", name=re.compile("^close-issue")).check()
    first = tab.enter_play("Start episode")
    tab.press("Grade")
    tab.shows("failed", ".grade")

    tab.call("get_issue", key="ENG-9999")
    tab.shows("NOT_FOUND", ".turn")
    tab.field("Tool").select_option("update_issue")
    tab.field("status").select_option("done")
    tab.call("update_issue", key="ENG-12")
    tab.shows("in_progress", ".turn td.before")
    tab.press("Grade")
    tab.shows("passed 1.00", ".grade")
    tab.shows("no other change", ".grade")

    tab.field("Tool").select_option("update_issue")
    tab.press("JSON")
    tab.field("Arguments as JSON").fill(f'{{"key": "ENG-12", "title": "{MARKUP}"}}')
    tab.press("Call")
    tab.shows(MARKUP, ".turn .change:has(td.before)")
    tab.call("submit")
    tab.shows("Final grade", ".grade")
    tab.shows("further calls are refused")

    tab.follow("Browse data")
    tab.field("Tables").get_by_text("issues", exact=True).click()
    tab.shows(MARKUP, ".grid")
    tab.field("SQL").fill("SELECT status || '!' FROM issues WHERE key = 'ENG-12'")
    page.keyboard.press("Control+Enter")
    tab.shows("done!", ".grid")
    page.reload()
    tab.shows("done!", ".grid")
    tab.see(page.locator("main img")).to_have_count(0)

    tab.follow("Episodes")
    tab.field("Grade").select_option("failed")
    tab.follow(first[-8:])
    tab.has_turns(4)
    page.get_by_role("button", name="Fork before").nth(1).click()
    tab.shows("after 1 turn", ".facts")
    tab.has_turns(1)
    tab.call("get_issue", key="ENG-12")
    tab.shows('"status": "in_progress"', ".turn")
    wait_until(page, lambda: list(running.server.episodes) == [tab.episode_id])
    assert tab.episode_id != first

    tab.press("End episode")
    tab.shows("stored", ".heading")
    assert running.server.session_count == 0


def test_all_that_a_world_or_an_agent_wrote_stays_text(tab, serve, notes):
    running = serve(notes, transports=ALONE)
    launcher = running.server.sites["notes"].launcher
    with launcher.start({"scenario": "write-one"}, {"label": MARKUP}) as made:
        said = [{"role": "assistant", "content": [{"type": "text", "text": MARKUP}]}]
        made.call("write", {"id": 1}, messages=said)
        made.call("write", {"id": -1})
        made.call(MARKUP, [MARKUP])
        made.note(messages=said, grade=made.grade().to_dict(), remark=MARKUP)
    in_timeline = [".task", ".facts", ".grade", ".message", ".change", ".turn .badge"]
    for address, places in {
        "#/play": [".choices"],
        "#/episodes": ["tbody"],
        f"#/episodes/{made.id}": [*in_timeline, ".turn .notice", ".timeline > li:last-child pre"],
        "#/world": ["main header", ".turn"],
        "#/world?tab=schema": ["pre"],
        f"#/world/{MARKUP}": [".empty"],
    }.items():
        tab.open(running.url, address)
        for place in places:
            tab.shows(MARKUP, place)
        tab.see(tab.page.locator("main img")).to_have_count(0)


def test_by_keyboard_alone(tab, serve, notes):
    tab.open(serve(notes, transports=ALONE).url)
    keyboard = tab.page.keyboard
    tab.shows("New episode")
    for key in ("/", "Tab", "ArrowDown", "Control+Enter"):
        keyboard.press(key)
    tab.shows("No turns yet")
    for key in ("/", "Tab", "Tab", "Tab", "7", "Enter"):
        keyboard.press(key)
    tab.shows("id=7", ".turn")
    for key in ("Shift+Tab", "j", "Enter"):
        keyboard.press(key)
    tab.see(tab.page.locator(".turn[open]")).to_have_count(0)


def test_arguments_arrive_as_typed_and_mistakes_lose_nothing(tab, serve, notes):
    running = serve(notes, transports=ALONE)
    made, large = tab.start(running.url), str(2**63 - 1)
    tab.call("write", id="oops", **{"tags 1": "a"})
    tab.shows("id takes a number", ".composer")
    tab.call("write", id=large)
    tab.shows(large, ".turn td.after")
    (turn,) = running.server.recordings.open(made).turns()
    assert turn["arguments"] == {"id": int(large), "tags": ["a"]}

    tab.press("JSON")
    tab.field("Arguments as JSON").fill('{"id": 2, "unknown": 1}')
    tab.press("Form")
    tab.shows("stay as JSON", "#toast")
    tab.press("Edit and call again")
    tab.see(tab.field("id")).to_have_value(large)

    tab.open(running.url, f"#/data/{made}?sql=DELETE FROM notes")
    tab.see(tab.page.locator("main .notice.bad:visible")).to_have_count(1)
    tab.was_refused(400)
    tab.open(running.url, "#/play?now=soon")
    tab.press("Start episode")
    tab.shows("soon", ".start > .notice")
    tab.was_refused(400)
    assert list(running.server.episodes) == [made]


def test_an_episode_of_ten_thousand_turns_is_shown_a_page_at_a_time(tab, serve, notes):
    running = serve(notes, transports=ALONE)
    with running.server.sites["notes"].launcher.start() as made:
        for number in range(10_000):
            made.call("write", {"id": -1 if number == 7_777 else number})
    tab.open(running.url, f"#/episodes/{made.id}")
    tab.has_turns(50)
    tab.follow("Last")
    tab.shows("#9950 to #9999 of 10,000 turns")
    tab.field("Go to turn").fill("5012")
    tab.press("Apply")
    tab.shows("#5012", "summary:focus")
    tab.field("Show").select_option("errors")
    tab.has_turns(1)
    tab.shows("#7777", ".turn")
    assert running.server.session_count == 0
    tab.enter_play("Fork after")
    tab.shows("See all 7,778 turns")
    tab.has_turns(20)


def test_following_someone_elses_episode(tab, serve, notes):
    running = serve(notes, transports=ALONE)
    with httpx.Client(base_url=running.url) as client:
        made = client.post("/episodes").json()["episode_id"]
        tab.open(running.url, f"#/episodes/{made}")
        tab.follow("Follow")
        tab.shows("Stop following")
        for number in range(60):
            call = {"tool": "write", "arguments": {"id": number}}
            client.post(f"/episodes/{made}/calls", json=call)
        tab.see(tab.page.locator(".turn").last).to_contain_text("#59")
        tab.see(tab.page.locator(".turn").last).to_be_in_viewport()
        tab.has_turns(50)
        tab.enter_play("Fork into Play")
        tab.start(running.url)
        assert made in running.server.episodes


def test_an_episode_lasts_as_long_as_its_tab_and_can_be_resumed(tab, serve, notes):
    running = serve(notes, transports=ALONE | {"console": {"idle_seconds": 3}})
    made = tab.start(running.url)
    tab.call("write", id="1")
    tab.page.wait_for_timeout(4_500)
    assert made in running.server.episodes
    tab.page.goto("about:blank")
    wait_until(tab.page, lambda: running.server.session_count == 0)
    tab.open(running.url, f"#/play/{made}")
    tab.press("Resume")
    tab.has_turns(1)
    assert list(running.server.episodes) == [made]


def test_on_a_full_server_a_tab_reuses_its_slot(tab, serve, notes):
    running = serve(notes, transports=ALONE, server={"max_episodes": 1})
    assert tab.start(running.url) != tab.start(running.url)
    tab.was_refused(503)
    assert list(running.server.episodes) == [tab.episode_id]


def test_play_shows_results_with_recording_off(tab, serve, notes):
    tab.start(serve(notes, transports=ALONE, server={"record": False}).url)
    tab.call("write", id="1")
    tab.shows('"tags": null', ".turn")
    tab.press("End episode")
    tab.shows("New episode", "h1")


@contextmanager
def mounted(prefix, app):
    outer = Starlette(routes=[Mount(prefix, app)], lifespan=app.router.lifespan_context)
    runner = uvicorn.Server(uvicorn.Config(outer, ws="none", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=runner.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}{prefix}"
        finally:
            runner.should_exit = True
            thread.join()


def test_several_worlds_behind_a_token_under_a_prefix(tab, notes, tmp_path):
    config = {"server": {"token": "secret", "data_dir": tmp_path}, "transports": ALONE}
    with mounted("/lab/a", create_app(notes, "company", config=config)) as url:
        tab.open(url, "#/world/company?tab=composition")
        tab.field("Token").fill("wrong")
        tab.press("Continue")
        tab.shows("refused that token")
        tab.field("Token").fill("secret")
        tab.press("Continue")
        tab.see(tab.page.locator(".diagram .node")).to_have_count(5)
        tab.was_refused(401)

        tab.follow("Tools")
        tab.field("Search tools").fill("shop_place_order")
        tab.shows("error_handler", ".chain")
        tab.follow("Play this world")
        tab.field("Fixture").select_option("trading")
        tab.enter_play("Start episode")
        tab.call("shop_list_products")
        tab.has_turns(1)
        tab.follow("Data")
        tab.field("Tables").get_by_text("charges").last.click()
        tab.see(tab.field("SQL")).to_have_value('SELECT * FROM "payments_eu"."charges"')
        tab.follow("id")
        tab.shows("id", "th[aria-sort]")
        tab.page.goto("about:blank")


def test_the_wheel_holds_every_file(wheel):
    package = Path(worldhost_console.__file__).parent
    files = [path for path in (package / "static").rglob("*") if path.is_file()]
    with zipfile.ZipFile(wheel) as archive:
        assert {str(path.relative_to(package.parent)) for path in files} <= set(archive.namelist())
