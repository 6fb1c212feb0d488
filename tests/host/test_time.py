"""Timers, `wait`, advances and events, and what recordings keep of them."""

import json
import random
import threading
from datetime import timedelta

import httpx
import pytest

from chat_world import NOW, at, chat, scheduled
from worldhost import ArgumentError, OptionError, RecordingError, Scenario, World, WorldBug, expect
from worldhost.command import read_config
from worldhost.helpers import wait
from worldhost.instance.firing_deadline import FiringDeadline
from worldhost.recordings import Launcher
from worldhost_openenv import Client


def bodies(inst):
    return [(row["body"], row["at"][11:19]) for row in inst.call("read")]


def codes(inst):
    return [each.error and each.error["code"] for each in inst.world_log()]


def launcher_of(world, folder):
    return Launcher(world, "chat", read_config(None, {"server": {"data_dir": folder}}))


def test_rows_fire_in_order_of_time_and_at_their_time_whatever_its_spelling():
    with chat().instance(now=NOW) as inst:
        spellings = [at(40), "2026-06-01T11:00:30+02:00", "2026-06-01 09:00:20", f"{at(10)}.0"]
        for body, due in zip("dcba", spellings, strict=True):
            inst.call("schedule", channel="ops", body=body, send_at=due)
        assert inst.call("wait", seconds=30) == {"now": "2026-06-01T09:00:30.000Z"}
        assert bodies(inst) == [("a", "09:00:10"), ("b", "09:00:20"), ("c", "09:00:30")]
        assert {(r.i, r.actor) for r in inst.change_log()[4:]} == {(None, "world")}
        assert "actor" not in inst.change_log()[0].to_dict()
        inst.call("schedule", channel="ops", body="late", send_at=at(-99))
        assert bodies(inst)[-1] == ("late", "09:00:30")
        with pytest.raises(ArgumentError):
            inst.call("wait", seconds=7201)


def test_ticks_fire_timers_and_timers_schedule_others_in_added_worlds():
    host = World("host", "1", "", default_clock_mode="tick")
    host.add_world(chat())
    with host.instance(now=NOW) as inst:
        inst.call("schedule", channel="ops", body="x", send_at=at(2), again_in=60)
        assert bodies(inst) == [("x", "09:00:02")]
        inst.advance(timedelta(minutes=2))
        assert [each.world for each in inst.world_log()] == ["chat"] * 3
        assert inst.clock.iso() == "2026-06-01T09:02:02.000Z"


def test_a_failed_firing_is_undone_and_logged_and_waits_for_its_row_to_change(caplog):
    rows = scheduled(("gone", "a", 1, None), ("ops", "crash", 2, None))
    with chat().instance(now=NOW, setup_sql=rows) as inst:
        inst.call("schedule", channel="ops", body="never", send_at="tomorrow")
        inst.call("wait", seconds=5)
        inst.call("post", channel="ops", body="hi")
        inst.call("wait", seconds=5)
        assert codes(inst) == ["timer_stopped", "no_channel", "internal_error"]
        assert inst.inspect().rows("SELECT * FROM outbox WHERE sent") == []
        assert "a secret" in caplog.text
        assert "a secret" not in str(inst.world_log())
        inst.call("edit", id=1, channel="ops")
        assert bodies(inst) == [("hi", "09:00:05"), ("a", "09:00:10")]


def test_timers_that_would_never_end_are_stopped_and_named():
    world = chat(deletes_sent=True)

    @world.timer(f"SELECT name, {at(1)} AS due FROM channels WHERE name = 'ops'")
    def forgetful(ctx, row):
        pass

    with world.instance(now=NOW) as inst:
        inst.call("schedule", channel="ops", body="x", send_at=at(2))
        inst.call("wait", seconds=5)
        assert codes(inst) == ["timer_stopped", None]
        assert "'forgetful'" in inst.world_log()[0].error["message"]

    spinning = World(
        "spin", "1", "CREATE TABLE t (n INTEGER PRIMARY KEY); INSERT INTO t VALUES (0)"
    )

    @spinning.timer("SELECT n, 0 AS due FROM t")
    def spin(ctx, row):
        ctx.db.execute("UPDATE t SET n = n + 1")

    with spinning.instance() as inst:
        for _ in range(2):
            inst.advance(timedelta(1))
            assert len(inst.world_log()) == 1001
        assert "'spin' was stopped: it never stops" in inst.world_log()[-1].error["message"]


def test_the_query_runs_only_after_a_change_and_a_bad_one_is_refused():
    world, runs = chat(), []
    world.add_sql_function("counted", lambda clock: runs.append(1), 0)
    world.timer("SELECT counted() AS due")(lambda ctx, row: None)
    with world.instance(now=NOW) as inst:
        for _ in range(3):
            inst.call("read")
            inst.call("wait", seconds=1)
        assert len(runs) == 1
    with pytest.raises(WorldBug, match="reads the clock"):
        world.timer("SELECT unixepoch('now') AS due")(lambda ctx, row: None)
    world.timer("SELECT id FROM outbox")(lambda ctx, row: None)
    with pytest.raises(WorldBug, match="no such column: due"):
        world.instance()


def test_a_wait_runs_advance_hooks_and_survives_one_that_crashes():
    world = World("w", "1", "", default_clock_mode="fixed")
    world.tool(wait())
    world.on_advance(lambda ctx, since, until: 1 / 0)
    with world.instance(now=NOW) as inst:
        assert inst.call("wait", seconds=1.5)["now"] == inst.clock.iso()
        assert codes(inst) == ["internal_error"]
        with pytest.raises(WorldBug, match="only an agent's call"), inst.bulk():
            inst.call("wait", seconds=1)


def test_the_worlds_ids_and_the_agents_do_not_shift_each_other():
    def uuids(*calls):
        with chat().instance(now=NOW, setup_sql=scheduled(("ops", "w", 5, None))) as inst:
            for tool, arguments in calls:
                inst.invoke(tool, arguments)
            return {row["body"]: row["uuid"] for row in inst.call("read")}

    both = [("post", {"channel": "ops", "body": "a"}), ("wait", {"seconds": 9})]
    assert uuids(*both) == uuids(*reversed(both))


def with_events(world):
    answer = {"channel": "ops", "body": "yes", "reply_to": expect.result("call.result.id")}
    events = [
        expect.event("post", {"channel": "general", "body": "hello"}, after=timedelta(minutes=1)),
        expect.event(
            "post", answer, actor="bo", on=expect.called("post", {"channel": "ops"}), after=30
        ),
    ]
    world.add_scenario(Scenario("ask", "Ask.", events=events, expectations=[expect.called("post")]))
    return world


def test_events_are_calls_by_their_actor_which_cost_the_agent_nothing():
    world = with_events(chat())
    world.use("call_budget", calls=5)
    with world.instance(now=NOW, scenario="ask") as inst:
        inst.call("post", channel="general", body="not this one")
        inst.call("post", channel="ops", body="may I?")
        inst.call("post", channel="ops", body="again")
        inst.call("wait", seconds=600)
        said = [(r["author"], r["reply_to"], r["at"][14:19]) for r in inst.call("read")[3:]]
        assert said == [("bo", 2, "00:30"), ("world", None, "01:00")]
        assert [call.event for call in inst.call_log()[3:]] == [None, "post", "post", None]


def test_an_event_that_cannot_work_is_refused_at_the_start():
    for event, message in [
        (expect.event("psot"), "Did you mean 'post'"),
        (expect.event("read", on="psot"), "Did you mean 'post'"),
        (expect.event("post", {"body": "x"}), "channel: Field required"),
    ]:
        with pytest.raises(WorldBug, match=message):
            chat().instance(scenario=Scenario("s", "Go.", events=[event]))


def test_only_a_recording_that_needs_it_gets_the_second_format(tmp_path):
    launcher = launcher_of(chat(), tmp_path)
    with launcher.start({"now": NOW}) as episode:
        episode.call("schedule", {"channel": "ops", "body": "x", "send_at": at(5)})
        with episode.instance.bulk() as ctx:
            ctx.db.rows("SELECT 1")
        assert episode.recording().header["format"] == "worldhost.recording/1"
        episode.instance.advance(timedelta(seconds=9))
        assert episode.recording().header["format"] == "worldhost.recording/3"
        for bad in (-1, "1", True, float("nan"), 1e14):
            with pytest.raises(OptionError):
                episode.advance(bad)
    with launcher.start({"resume": episode.id}) as resumed:
        assert resumed.instance.clock.iso() == "2026-06-01T09:00:09.000Z"
        assert len(resumed.call("read", {}).result) == 1
    changed = chat(deletes_sent=True)
    difference = launcher_of(changed, tmp_path).replay(launcher.recordings.open(episode.id))
    assert str(difference) == "the advance before turn 1 differs in its firings"


@pytest.mark.parametrize("way", ["bulk", "call"])
def test_restoring_refuses_to_pass_a_write_that_was_not_recorded(tmp_path, way):
    launcher = launcher_of(chat(), tmp_path)
    with launcher.start({}) as episode:
        episode.call("read", {})
        if way == "call":
            episode.instance.call("set_topic", channel="ops", topic="x")
        else:
            with episode.instance.bulk() as ctx:
                ctx.db.execute("DELETE FROM channels")
    with pytest.raises(RecordingError, match=f"{way}.* before turn 1.*at=0"):
        launcher.start({"resume": episode.id})
    launcher.start({"fork": episode.id, "at": 0}).close()


def snapshot(episode):
    inst = episode.instance
    fired = [each.to_dict() for each in inst.world_log()]
    for each in fired:
        each["error"] = each["error"] and each["error"]["code"]
    state = inst.state("worldhost.state+calls/1")
    stands_still = inst.clock.mode in ("fixed", "tick")
    return json.dumps([state["state"], fired, stands_still and state["now"]])


def take_a_step(episode, draw):
    channel = draw.choice(["ops", "general", "gone"])
    soon = episode.instance.clock.ms() // 1000 + draw.randrange(-5, 90)
    later = {"body": draw.choice(["a", "b", "crash"]), "again_in": draw.choice([None, None, 45])}
    draw.choice(
        [
            lambda: episode.call("post", {"channel": channel, "body": "hi"}),
            lambda: episode.call("schedule", {"channel": channel, "send_at": soon} | later),
            lambda: episode.call("edit", {"id": draw.randrange(4), "channel": channel}),
            lambda: episode.call("cancel", {"id": draw.randrange(4)}),
            lambda: episode.call("wait", {"seconds": draw.randrange(60)}),
            lambda: episode.advance(draw.random() * 60),
            lambda: episode.instance.advance(timedelta(seconds=draw.randrange(60))),
        ]
    )()


@pytest.mark.parametrize("clock", ["fixed", "tick", "running", "wall"])
@pytest.mark.parametrize("seed", range(3))
def test_fork_resume_and_replay_equal_the_original(tmp_path, clock, seed):
    draw, launcher = random.Random(f"{clock}{seed}"), launcher_of(with_events(chat()), tmp_path)
    episode = launcher.start({"scenario": "ask", "clock_mode": clock, "seed": seed})
    # The state just before each turn, which is what a fork from there must have.
    before_turn = {}
    for step in range(30):
        take_a_step(episode, draw)
        before_turn[episode.turn_count] = snapshot(episode)
        if step % 8 == 7:
            parent, episode = episode, launcher.fork(episode)
            parent.close()
            assert snapshot(episode) == before_turn[episode.turn_count]
    assert len(episode.instance.world_log()) > 1
    ahead = episode.instance.clock.ms()
    episode.close()
    assert launcher.replay(launcher.recordings.open(episode.id)) is None
    for turns in draw.sample(sorted(before_turn), 3):
        with launcher.start({"fork": episode.id, "at": turns}) as fork:
            assert snapshot(fork) == before_turn[turns]
    with launcher.start({"resume": episode.id}) as resumed:
        assert snapshot(resumed) == before_turn[episode.turn_count]
        assert clock == "running" or resumed.instance.clock.ms() >= ahead


def test_a_harness_advances_a_served_episode(serve):
    served = serve(chat())
    with httpx.Client(base_url=served.url) as harness, Client(served.url) as client:
        client.reset(now=NOW, setup_sql=scheduled(("ops", "x", 5, 60)))
        route = f"/episodes/{client.episode_id}/advance"
        moved = harness.post(route, json={"seconds": 10}).json()
        assert (moved["now"][14:19], moved["fired"][0]["name"]) == ("00:10", "deliver")
        assert len(client.advance(timedelta(minutes=2))["fired"]) == 2
        for bad in ({}, {"seconds": -1}, {"seconds": "1"}):
            assert harness.post(route, json=bad).status_code == 400
        assert len(client.call("read")) == 3


def test_read_and_exports_show_the_worlds_doings_between_the_turns(tmp_path, cli):
    rows = scheduled(("ops", "x", 5, None), ("gone", "y", 15, None))
    with launcher_of(chat(), tmp_path).start({"now": NOW, "setup_sql": rows}) as episode:
        episode.call("wait", {"seconds": 10})
        episode.advance(10)
        episode.call("read", {})
    shown = cli("read", episode.id, "--data-dir", tmp_path).out
    parts = [
        "chat.wait",
        "09:00:05.000Z timer deliver",
        "advanced by 10 s",
        "no_channel",
        "chat.read",
    ]
    assert sorted(parts, key=shown.index) == parts
    exported = cli("episodes", "export", episode.id, "--format", "chat", "--data-dir", tmp_path)
    line = json.loads(exported.out)
    assert [each["turns_before"] for each in line["metadata"]["world_log"]] == [1, 1]
    assert "deliver" not in json.dumps(line["messages"])


def test_timers_that_outlast_a_calls_deadline_are_still_recorded(serve, monkeypatch):
    world, began, answered = chat(), threading.Event(), threading.Event()
    # A timer's own deadline would race with the call's, which is the one under test.
    monkeypatch.setattr(FiringDeadline, "run", lambda _, work: work())

    @world.timer("SELECT name, 0 AS due FROM channels WHERE topic = 'slow'")
    def slow(ctx, row):
        began.set()
        answered.wait(60)
        ctx.db.execute("UPDATE channels SET topic = 'done'")

    served = serve(world, limits={"call_seconds": 0.1})
    with httpx.Client(base_url=served.url) as harness:
        options = {"setup_sql": "UPDATE channels SET topic = 'slow'"}
        episode = "/episodes/" + harness.post("/episodes", json=options).json()["episode_id"]
        # On a slow machine, a call may time out before it has begun.
        while not began.is_set():
            reply = harness.post(f"{episode}/calls", json={"tool": "read"}).json()
            assert reply["error"]["code"] == "timeout"
        answered.set()
        # A call succeeds again once the timers have ended.
        calls = (harness.post(f"{episode}/calls", json={"tool": "read"}) for _ in range(500))
        assert any(not each.json().get("error") for each in calls)
        harness.delete(episode)
        restored = harness.get(f"{episode}/state").json()["state"]["db"]["log"]
    assert [(each["actor"], each["after"]) for each in restored] == [
        ("world", {"topic": "done"})
    ] * 2
