import json
import os
import stat
from datetime import UTC, datetime
from typing import Any

import pytest

from notes_world import NOW, notes, texts
from worldhost import OptionError, RecordingError, Scenario, UnknownEpisode, expect
from worldhost.command import load_config
from worldhost.recordings import Launcher


@pytest.fixture
def launch(tmp_path):
    def launcher(world=None, **server):
        config = load_config(flags={"server": {"data_dir": tmp_path / "data", **server}})
        return Launcher(world or notes(), "notes", config)

    return launcher


def play(episode):
    """Five turns, of every kind."""
    episode.call("add", {"text": "a"})
    episode.call("nothing", {})
    episode.call("add", {"text": "\ud800"})
    episode.call("sql", {"statement": "UPDATE notes SET text = hex(randomblob(2)) || datetime()"})
    episode.call("add", {"text": "b"})
    return episode


@pytest.mark.parametrize("mode", ["fixed", "tick", "running", "wall"])
def test_a_resumed_episode_has_the_same_rows_ids_state_and_logs(launch, mode):
    launcher, calls = launch(), "worldhost.state+calls/1"
    with play(launcher.start({"clock_mode": mode, "seed": 4})) as first:
        state = first.state(calls)
        with first.instance.fork() as twin:
            following = twin.call("add")
    with launcher.start({"resume": first.id}) as resumed:
        assert resumed.state(calls) | {"now": None} == state | {"now": None}
        assert resumed.call("add", {}).result | {"at": None} == following | {"at": None}
    recording = launcher.recordings.open(first.id)
    assert [turn["i"] for turn in recording.turns()] == [0, None, 1, 2, 3, 4]
    assert launcher.replay(recording) is None


@pytest.mark.parametrize("record", [True, False])
@pytest.mark.parametrize(("at", "rows"), [(0, 0), (1, 1), (None, 2)])
def test_a_fork_starts_after_n_turns_and_leaves_its_parent_alone(launch, record, at, rows):
    launcher = launch(record=record)
    with play(launcher.start()) as parent, launcher.fork(parent, at) as child:
        child.call("add", {})
        assert (len(texts(child.instance)), len(texts(parent.instance))) == (rows + 1, 2)
        assert child.state()["episode_id"] == child.id != parent.id
        assert child.recording().turn_count == (5 if at is None else at) + 1
        with pytest.raises(OptionError, match="has 5 turns"):
            launcher.fork(parent, 6)
    assert len(list(launcher.recordings.ids())) == 2 * record


def test_a_changed_world_names_the_turn_and_changes_nothing(launch):
    with play(launch().start()) as episode:
        recording = episode.recording()
    changed, stored = notes(), recording.path.read_bytes()

    @changed.middleware
    def shout(ctx, call, next_):
        return next_(
            ctx, call.with_arguments(text="B") if call.arguments == {"text": "b"} else call
        )

    with pytest.raises(RecordingError, match=r"turn 4 \(add\)"):
        launch(changed).start({"resume": episode.id})
    assert recording.path.read_bytes() == stored
    assert launch(changed).replay(recording).turn == 4
    launch().start({"resume": episode.id}).close()


def test_an_episode_has_one_writer_and_a_live_one_is_not_deleted(launch):
    launcher = launch()
    with launcher.start() as episode:
        with pytest.raises(RecordingError, match="has a writer"):
            launch().start({"resume": episode.id})
        assert not launcher.recordings.delete(episode.id)
    assert launcher.recordings.delete(episode.id)
    with pytest.raises(UnknownEpisode):
        launcher.start({"resume": episode.id})


def test_a_line_cut_short_by_a_crash_is_ignored_and_then_replaced(launch):
    launcher = launch()
    with play(launcher.start()) as episode:
        path = episode.recording().path
    with path.open("ab") as file:
        file.write(b'{"n":5,"kind":"turn","at')
    assert launcher.recordings.open(episode.id).turn_count == 5
    with launcher.start({"resume": episode.id}) as resumed:
        resumed.call("add", {})
    assert [json.loads(line).get("n") for line in path.read_text().splitlines()] == [
        None,
        *range(6),
    ]


def test_any_range_of_turns_can_be_read_among_notes_and_long_lines(launch):
    with launch().start({"now": NOW}) as episode:
        for number in range(12):
            episode.call("add", {"text": "x" * (number % 3) * 50_000})
            if number % 4 == 3:
                episode.note(messages=["a note"])
        recording = episode.recording()
    for start in range(14):
        for stop in range(start, 14):
            assert [t["n"] for t in recording.turns(start, stop)] == list(range(12))[start:stop]
    assert [entry["messages"] for entry in recording.entries(12)] == [["a note"]]


def test_recordings_are_their_owners_alone_and_ids_stay_in_the_folder(launch, tmp_path):
    launcher = launch()
    launcher.start().close()
    for path in (tmp_path / "data", *(tmp_path / "data").rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    with pytest.raises(UnknownEpisode, match="not an episode id"):
        launcher.start({"fork": "../../elsewhere"})


def test_a_failure_to_record_stops_the_episode_and_is_logged(launch, monkeypatch, caplog):
    def full(*_):
        raise OSError(28, "No space left on device")

    launcher = launch()
    with launcher.start() as episode:
        episode.call("add", {"text": "kept"})
        with monkeypatch.context() as patch:
            patch.setattr(os, "write", full)
            assert episode.call("add", {}).error["code"] == "recording_failed"
        assert episode.call("add", {}).error["code"] == "recording_failed"
    assert "No space left" in caplog.text
    with launcher.start({"resume": episode.id}) as resumed:
        assert texts(resumed.instance) == ["kept"]


def test_every_turn_has_a_clock_reading(launch):
    with play(launch().start({"now": NOW, "clock_mode": "fixed"})) as episode:
        readings = {turn["clock"] for turn in episode.recording().turns()}
    assert readings == {datetime.fromisoformat(NOW).timestamp() * 1000}


def test_odd_arguments_and_rows_are_restored_exactly(launch):
    world = notes()

    @world.tool
    def keep(ctx, value: Any = None, when: datetime | None = None):
        ctx.db.execute("INSERT INTO notes VALUES (?, ?, NULL)", ctx.ids.uuid(), repr((value, when)))

    @world.middleware
    def meddle(ctx, call, next_):
        if isinstance(value := call.arguments.get("value"), list):
            value.append("more")
        return next_(ctx, call)

    launcher = launch(world)
    with launcher.start() as episode:
        for value in (1.0, -0.0, 1e22, 5e-324, 0.1 + 0.2, 2**70, "\0\u2028", [[1]], float("nan")):
            episode.call("keep", {"value": value})
        episode.call("keep", {"when": object()})
        episode.call("keep", {"when": datetime(2026, 1, 1, tzinfo=UTC).isoformat()})
        assert len(kept := texts(episode.instance)) == 9
    with launcher.start({"resume": episode.id}) as resumed:
        assert texts(resumed.instance) == kept


def test_forks_of_forks_of_a_world_that_reads_its_id_are_restored(launch):
    world = notes()
    world.tool(lambda ctx: world.tools["add"].fn(ctx, ctx.instance.id), name="sign")
    world.instance_startup(lambda ctx: ctx.state.update(born=ctx.instance.id))
    world.tool(lambda ctx: ctx.state["born"], name="born")
    launcher, ids = launch(world), []
    for options in ({}, {}, {"at": 1}, {}):
        with launcher.start({"fork": ids[-1], **options} if ids else {}) as episode:
            episode.call("sign", {})
            ids.append(episode.id)
    with launcher.start({"resume": ids[-1]}) as resumed:
        resumed.call("sign", {})
        assert texts(resumed.instance) == [ids[0], ids[2], ids[3], ids[3]]
        assert resumed.call("born", {}).result == ids[0]


def test_startup_values_that_json_cannot_hold_are_not_restored_as_text(launch):
    world = notes()
    world.instance_startup(lambda ctx, *, since=None: ctx.state.update(since=since))
    with launch(world).start({"startup": {"since": datetime.now(UTC)}}) as episode:
        pass
    with pytest.raises(RecordingError, match="not JSON data"):
        launch(world).start({"resume": episode.id})


def with_task(prompt, expectation):
    world = notes()
    world.add_scenario(Scenario("task", prompt, expectations=[expectation]))
    return world


@pytest.mark.parametrize("later", [notes(), with_task("Change nothing.", expect.unchanged())])
def test_a_scenario_that_is_gone_or_asks_for_something_else_gives_no_reward(launch, later):
    launcher = launch(with_task("Add a note.", expect.inserted("notes")))
    with launcher.start({"scenario": "task"}) as episode:
        assert episode.call("submit", {"other": 1}).error["code"] == "invalid_arguments"
        assert episode.call("submit", {}).reward == 0
    assert launch(later).replay(episode.recording()) is None
    with launch(later).start({"fork": episode.id, "at": 1}) as fork:
        outcome = fork.call("submit", {})
    assert (outcome.reward, outcome.error["code"]) == (None, "ungradeable")
    with launch(later).restore(episode.recording()) as restored:
        assert "scenario 'task'" in restored.grade().ungradeable
        assert restored.final_grade == episode.final_grade


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_neither_writes_to_a_recording_nor_keeps_it_locked(launch):
    launcher, (called, say), (wait, leave) = launch(), os.pipe(), os.pipe()
    episode = launcher.start()
    if (child := os.fork()) == 0:
        try:
            episode.call("add", {})
            os.write(say, b".")
            os.read(wait, 1)
        finally:
            os._exit(0)
    try:
        os.read(called, 1)
        assert not launcher.recordings.delete(episode.id)
        episode.close()
        with launcher.start({"resume": episode.id}) as resumed:
            assert resumed.turn_count == 0
    finally:
        os.write(leave, b".")
        os.waitpid(child, 0)
        for descriptor in (called, say, wait, leave):
            os.close(descriptor)


def test_a_recording_that_is_deleted_under_its_episode_is_said_to_be_lost(launch, caplog):
    with launch().start() as episode:
        episode.recording().path.unlink()
    assert "was deleted" in caplog.text


@pytest.mark.parametrize(
    ("old", "new"), [(b'"limits"', b'"x"'), (b'"tool"', b'"x"'), (b'{"n":2,', b'{"n":3,')]
)
def test_a_damaged_recording_is_called_so(launch, old, new):
    with play(launch().start()) as episode:
        path = episode.recording().path
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(RecordingError, match="damaged"):
        launch().start({"resume": episode.id})


def test_a_replay_tells_its_progress(launch):
    with play(launch().start()) as episode:
        told = []
        assert launch().replay(episode.recording(), told.append) is None
    assert told == [0, 1, 2, 3, 4]
