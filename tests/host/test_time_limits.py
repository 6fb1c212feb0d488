"""Timers and events that never end, and timers with very many rows."""

import random
import threading
from datetime import timedelta

import httpx
import pytest

from worldhost import Scenario, World, expect
from worldhost.command import read_config
from worldhost.helpers import wait
from worldhost.instance import schedule
from worldhost.recordings import Launcher

NOW, START = "2026-06-01T09:00:00Z", 1780304400
SCHEMA = """
CREATE TABLE jobs (id INTEGER PRIMARY KEY, due INTEGER, rank INTEGER DEFAULT 0) STRICT;
CREATE TABLE done (id TEXT PRIMARY KEY) STRICT;
"""
FOREVER = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"


def spin(ctx):
    while True:
        pass


def jobs(work, query="SELECT id, due FROM jobs"):
    world = World("jobs", "1", SCHEMA, default_clock_mode="tick")
    world.tool(wait())

    @world.tool
    def finish(ctx, slowly: bool = False) -> None:
        """Add a row."""
        ctx.db.execute("INSERT INTO done VALUES (?)", ctx.ids.uuid())
        if slowly:
            work(ctx)

    @world.timer(query)
    def run(ctx, row):
        ctx.db.execute("DELETE FROM jobs WHERE id = ?", row["id"])
        work(ctx)

    return world


@pytest.mark.parametrize("work", [spin, lambda ctx: ctx.db.rows(FOREVER)], ids=["python", "sql"])
def test_an_endless_timer_or_event_is_stopped_and_the_episode_keeps_its_grade(work, tmp_path):
    scenario = Scenario(
        id="s",
        prompt="?",
        reset={"now": NOW, "setup_sql": f"INSERT INTO jobs VALUES (1, {START + 5}, 0)"},
        events=[expect.event("finish", {"slowly": True}, after=6)],
        expectations=[expect.answer(7), expect.inserted("done")],
    )
    config = read_config(None, {"server": {"data_dir": tmp_path}, "limits": {"call_seconds": 0.15}})
    launcher = Launcher(jobs(work), "jobs", config, scenarios=[scenario])
    with launcher.start() as episode:
        assert episode.call("wait", {"seconds": 10}).error is None
        assert [each.error["code"] for each in episode.instance.world_log()] == ["timeout"] * 2
        assert episode.call("finish", {}).error is None
        assert episode.call("submit", {"answer": 7}).reward == 1
        assert launcher.replay(episode.recording()) is None


def test_a_wait_is_answered_while_a_timer_is_blocked_and_can_be_restored(serve):
    release = threading.Event()
    running = serve(jobs(lambda ctx: release.wait(60)), limits={"call_seconds": 0.2})
    reset = {"now": NOW, "setup_sql": f"INSERT INTO jobs VALUES (1, {START + 5}, 0)"}
    with httpx.Client(base_url=running.url, verify=False, timeout=60) as web:
        episode = web.post("/episodes", json=reset).json()["episode_id"]

        def call(tool, **arguments):
            body = {"tool": tool, "arguments": arguments}
            return web.post(f"/episodes/{episode}/calls", json=body).json()

        assert call("wait", seconds=10)["error"]["code"] == "timeout"
        release.set()
        while call("finish")["error"]:
            pass
        live = web.get(f"/episodes/{episode}/state").json()
        web.delete(f"/episodes/{episode}")
        assert web.get(f"/episodes/{episode}/state").json()["state"] == live["state"]


def fill(count, spread):
    return f"""WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {count})
        INSERT INTO jobs SELECT i, {START} + 1 + i % {spread}, i % 7 FROM n"""


@pytest.mark.parametrize("spread", [1, 1000])
def test_draining_many_rows_reads_each_a_few_times(spread, monkeypatch):
    read, query = [], schedule.Schedule._query
    monkeypatch.setattr(
        schedule.Schedule, "_query", lambda *given: read.append(query(*given)) or read[-1]
    )
    with jobs(lambda ctx: None).instance(now=NOW, setup_sql=fill(500, spread)) as inst:
        inst.advance(timedelta(hours=1))
        assert len(inst.world_log()) == 500
    assert sum(map(len, read)) < 3 * 500


def test_probing_fires_what_the_whole_query_would(monkeypatch):
    def fired():
        chance = random.Random(1)

        def meddle(ctx):
            change = chance.choice(
                ["due = due + 1", "due = due - 2", "rank = 9 - rank", "due = NULL"]
            )
            ctx.db.execute(f"UPDATE jobs SET {change} WHERE id = ?", chance.randrange(120))

        world = jobs(meddle, "SELECT id, due FROM jobs WHERE rank < 8 ORDER BY rank, id DESC")
        with world.instance(now=NOW, setup_sql=fill(120, 9)) as inst:
            inst.advance(timedelta(minutes=1))
            return [(each.reading, each.given) for each in inst.world_log()]

    probed = fired()
    monkeypatch.setattr(schedule, "_MANY_ROWS", 10**6)
    assert len(probed) > 80 and probed == fired()
