"""No result depends on the thread, the caller's context or the machine's time zone."""

import contextvars
import decimal
import time

import pytest
from starlette.testclient import TestClient

import worldhost
from strained_world import launcher_of, strained
from worldhost.transport import create_app

ROUNDS_UP = """
import decimal
from strained_world import strained
world = strained()
decimal.getcontext().rounding = decimal.ROUND_HALF_UP
"""


def test_every_episode_rounds_as_the_import_left_it(tmp_path, monkeypatch):
    (tmp_path / "rounds_up.py").write_text(ROUNDS_UP)
    monkeypatch.syspath_prepend(tmp_path)
    with decimal.localcontext():
        world = worldhost.load_world("rounds_up:world")

    @world.tool
    def round_down(ctx) -> None:
        decimal.getcontext().rounding = decimal.ROUND_DOWN

    app = create_app(world, config={"server": {"record": False}})
    with TestClient(app, base_url="http://127.0.0.1") as web:
        first, second = (web.post("/episodes").json()["episode_id"] for _ in range(2))
        web.post(f"/episodes/{first}/calls", json={"tool": "round_down"})
        prices = [
            web.post(f"/episodes/{each}/calls", json={"tool": "price"}).json()["result"]
            for each in (first, second)
        ]
    assert prices == ["2.66", "2.67"]
    with launcher_of(world).start() as episode:
        assert episode.call("price", {}).result == "2.67"
    with world.instance() as inst:
        assert inst.call("price") == "2.66"


def test_a_context_variable_stays_in_its_episode_and_its_forks():
    world, user = strained(), contextvars.ContextVar("user", default="nobody")
    world.instance_startup(lambda ctx: user.set("guest"))
    world.tool(lambda ctx: user.set("ann") and None, name="log_in")
    world.tool(lambda ctx: user.get(), name="who")
    launcher = launcher_of(world)
    with launcher.start() as one, launcher.start() as other:
        one.call("log_in", {})
        with launcher.fork(one) as fork, launcher.restore(one.recording()) as restored:
            seen = [each.call("who", {}).result for each in (one, other, fork, restored)]
    assert (seen, user.get()) == (["ann", "guest", "ann", "ann"], "nobody")


@pytest.mark.parametrize("zone", ["UTC0", "JST-9", "EST5EDT"])
def test_localtime_is_utc_on_every_machine(zone):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        try:
            with strained().instance(now="2026-06-01T23:00:00Z", clock_mode="fixed") as inst:
                query = (
                    "SELECT datetime('now', 'LocalTime'), date('now', 'local' || 'time'),"
                    " strftime('%H', 0, 'unixepoch', 'utc'), unixepoch('2026-06-01', 'utc'), time()"
                )
                found = inst.call("sql", query=query)
                inspected = list(inst.inspect().one(query).values())
        finally:
            patch.undo()
            time.tzset()
    wanted = ["2026-06-01 23:00:00", "2026-06-01", "00", 1780272000, "23:00:00"]
    assert found == [wanted] and inspected == wanted
