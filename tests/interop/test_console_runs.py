"""The Runs view, the list of episodes and the report in a real browser, behind two workers."""

import json
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import run_desk
from console_tab import wait_until
from run_desk import DESK, HEBREW
from worldhost import World
from worldhost.command import load_config, main
from worldhost.recordings import Launcher

PHONE = {"width": 390, "height": 800}
LOOSE = """
version: 1
scenarios:
  - id: loose
    prompt: Light lamp 1.
    expectations: [{called: light}, {allow: {table: lit}}]
    solution: [{tool: light, arguments: {n: 1}}]
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    data = ["--data-dir", str(folder / "data")]
    launcher = Launcher(
        World("unserved", "1", "CREATE TABLE t (n INTEGER PRIMARY KEY) STRICT;"),
        "unserved",
        load_config(None, {"server": {"data_dir": folder / "data"}}),
    )
    ids = []
    for _ in range(2010):
        with launcher.start() as episode:
            ids.append(episode.id)
    for agent, trials in {"idle": 1, "halfway": 1, "restless": 1, "uneven": 3}.items():
        flags = ["--trials", str(trials), "--max-steps", "3", "--out", str(folder / "out" / agent)]
        main(["eval", DESK, "--agent", f"run_desk:{agent}", *flags, *data])
    command = [sys.executable, "-m", "worldhost", "serve", DESK, "--port", "0", "--workers", "2"]
    here = Path(run_desk.__file__).parent
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*command, *data], cwd=here, **pipes) as server:
        try:
            url = next(filter(None, (re.search(r"(http\S+)/console", s) for s in server.stdout)))
            yield SimpleNamespace(url=url[1], folder=folder, oldest=min(ids), data=data)
        finally:
            server.terminate()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_run_leads_to_its_rollouts_and_failures(tab, site):
    page = tab.page
    page.set_viewport_size(PHONE)
    tab.open(site.url, "#/runs")
    tab.follow("uneven")
    tab.shows("83.3%", ".figures")
    tab.see(page.locator(".trials td:first-child")).to_have_text(["both", "one"])
    assert fits(page)
    tab.follow("one, trial 2: error")
    tab.shows("the fuse blew", "main header")
    tab.shows("Trial 2 of the run uneven", "main header")
    tab.follow("uneven")
    tab.follow("Failures")
    groups = page.locator(".failure")
    tab.see(groups).to_contain_text([re.compile("2 rollouts.*the fuse blew"), "Wanted"])
    assert fits(page)
    tab.follow("both, trial 1")
    tab.shows("failed 0.50", ".grade")

    tab.follow("Runs")
    tab.follow("restless")
    tab.follow("both, trial 1: failed 0.50")
    tab.shows("stopped: it reached --max-steps", "main header")


def test_two_runs_side_by_side(tab, site):
    tab.open(site.url, "#/runs")
    tab.follow("halfway")
    tab.follow("Compare")
    for other, change in {"idle": "scored higher", "uneven": "regressed"}.items():
        value = tab.page.locator("option", has_text=other).get_attribute("value")
        tab.field("Compare with").select_option(value)
        tab.shows(f"Before: {other}", ".trials")
        tab.see(tab.page.locator(".trials .badge")).to_have_text([change])
    tab.page.set_viewport_size(PHONE)
    assert fits(tab.page)
    tab.follow("both, trial 3: passed 1.00")
    tab.shows("Trial 3 of the run uneven")


def test_a_fork_solved_by_hand_is_not_the_agents_pass(tab, site):
    results = (site.folder / "out/halfway/results.jsonl").read_text().splitlines()
    (failed,) = (each for each in map(json.loads, results) if each["status"] == "failed")
    tab.open(site.url, f"#/play/{failed['episode']}")
    tab.shows("It is an agent's")
    tab.see(tab.page.get_by_role("button", name="Resume")).to_have_count(0)
    fork = tab.enter_play("Fork")
    tab.call("light", n="2")
    tab.has_turns(2)
    tab.page.request.post(f"{site.url}/episodes/{fork}/calls", data={"tool": "submit"})
    tab.open(site.url, f"#/episodes?search={fork}")
    tab.shows("played by hand", "tbody")
    tab.shows("passed 1.00", "tbody")
    tab.see(tab.page.locator("tbody")).not_to_contain_text("halfway")


def test_the_list_finds_errors_old_ids_and_unserved_worlds(tab, site):
    tab.open(site.url, f"#/episodes?search={site.oldest}")
    tab.shows(site.oldest[-8:], "tbody")
    tab.open(site.url, "#/episodes?world=lamps")
    tab.shows("run_desk:uneven", "tbody")
    tab.field("Grade").select_option("error")
    tab.see(tab.page.locator("tbody .badge.warn")).to_have_text(["error", "error"])
    tab.follow("Episodes")
    tab.shows("unserved", "tbody")
    tab.field("World").select_option("unserved")
    tab.see(tab.page.locator("tbody")).not_to_contain_text("lamps")


def test_back_returns_to_its_place_in_the_list(tab, site):
    page = tab.page
    tab.open(site.url, "#/episodes")
    link = page.locator("tbody a").nth(40)
    link.scroll_into_view_if_needed()
    link.focus()
    place = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    tab.shows("Blank world", "h1")
    page.go_back()
    tab.see(link).to_be_focused()
    wait_until(page, lambda: page.evaluate("scrollY") == place > 0)


def test_an_audits_finding_says_what_it_is(tab, site, cli):
    (site.folder / "loose.yaml").write_text(LOOSE)
    ran = cli("audit", DESK, "--scenario", site.folder / "loose.yaml", "--json", *site.data)
    finding = json.loads(ran.out)["false_passes"][0]
    tab.open(site.url, f"#/episodes/{finding['episode']}")
    tab.shows(f"which should fail: {finding['variation']}", "main header")
    tab.shows("passed", ".grade")


def test_the_report_reads_well_on_a_phone(tab, site):
    page = tab.page
    page.set_viewport_size(PHONE)
    page.goto((site.folder / "out/uneven/report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    edges = page.locator(".rollout td").evaluate_all(
        "cells => cells.map(each => each.getBoundingClientRect().right)"
    )
    assert max(edges) <= PHONE["width"] and fits(page)
    tab.see(page.get_by_text(HEBREW).first).to_have_css("direction", "rtl")
    tab.shows("U+202E")
