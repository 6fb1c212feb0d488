"""What an earlier release stored still opens. CONTRIBUTING.md says how to add a sample."""

import json
import shutil

import pytest

from sample_world import SAMPLES, world
from worldhost import Grade, Scenario, User, WorldhostError, expect
from worldhost.command import load_config
from worldhost.fixtures import load_fixture, read_history
from worldhost.recordings import Launcher

SOURCE = "sample_world:world"
EPISODE = "01a2ac91-1e8a-7733-8c00-59583d9d0feb"
RECORDING = f"data/episodes/{EPISODE[:7]}/{EPISODE}.jsonl"
# These differ from run to run, so only their types are compared.
VARYING = {"at", "duration_ms", "episode_id", "worldhost_version"}


@pytest.fixture
def copy(tmp_path):
    """The samples, in a folder that a test may write to."""
    folder = tmp_path.resolve() / "samples"
    shutil.copytree(SAMPLES, folder, copy_function=shutil.copyfile)
    for path in folder.glob("evals/**/*.json"):
        text = path.read_text().replace("DATA_DIR", str(folder / "data"))
        path.write_text(text.replace("OUT", str(folder / "evals/v1")))
    return folder


@pytest.fixture
def launcher(copy):
    return Launcher(world, SOURCE, load_config(None, {"server": {"data_dir": copy / "data"}}))


@pytest.fixture
def continue_eval(cli, copy):
    folders = ["--out", copy / "evals/v1", "--data-dir", copy / "data"]
    return lambda *more: cli("eval", SOURCE, "--agent", "solution", "--json", *folders, *more)


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def replace_in(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def assert_holds(today, sample, place="", loose=VARYING):
    """`today` has every key and value of `sample`, and may have more keys."""
    assert type(today) is type(sample), place
    if isinstance(sample, dict):
        for key, value in sample.items():
            assert key in today, f"{place}.{key}"
            if key in loose:
                assert type(today[key]) is type(value), f"{place}.{key}"
            else:
                assert_holds(today[key], value, f"{place}.{key}", loose)
    elif isinstance(sample, list):
        assert len(today) == len(sample), place
        for index, pair in enumerate(zip(today, sample, strict=True)):
            assert_holds(*pair, f"{place}[{index}]", loose)
    else:
        assert today == sample, place


def test_the_fixture_opens_with_every_store():
    fixture = world.fixture("v1")
    assert fixture.description == "Three books and a fee."
    assert [node.path for node in fixture.nodes] == ["main", "ledger"]
    with world.instance("v1", clock_mode="tick") as inst:
        titles = [row["title"] for row in inst.inspect().rows("SELECT title FROM books")]
        assert titles == ["Emma", "Germinal", "Les Misérables"]
        fees = inst.inspect().rows("SELECT * FROM ledger.fees")
        assert fees == [{"id": 1, "amount": 0.5, "stub": b"\x00\xff"}]
        assert inst.clock.iso() == "2026-06-01T09:00:00.004Z"


def test_the_scenarios_load_and_tell_right_from_wrong():
    first, second = expect.load_scenarios(SAMPLES / "scenarios/v1.yaml")
    assert (second.id, second.prompt) == ("lend-2", "Lend Germinal, and charge 2.50.")
    assert (second.system, list(second.tags)) == ("You work in a library.", ["desk"])
    for solved, passes in ((second, True), (first, False)):
        with world.instance(scenario=second) as inst:
            assert inst.grade(expect.run_solution(solved, inst.invoke)).passed is passes


def test_the_recording_is_read_whole(launcher):
    header, *entries = lines_of(SAMPLES / RECORDING)
    recording = launcher.recordings.open(EPISODE)
    assert recording.turn_count == 3
    assert_holds([recording.header, *recording.entries()], [header, *entries], loose=())
    grade = Grade.from_dict(entries[-1]["grade"])
    assert grade.passed and len(grade.lines) == 4
    assert_holds(grade.to_dict(), entries[-1]["grade"])


def test_the_recording_replays_and_resumes(cli, copy, launcher):
    assert cli("replay", EPISODE, "--data-dir", copy / "data").code == 0
    lent = lines_of(SAMPLES / RECORDING)[2]["result"]
    with launcher.start({"resume": EPISODE}) as episode:
        assert episode.instance.inspect().one("SELECT * FROM books WHERE id = 1") == lent
        assert episode.call("submit", {}).reward == 1.0
    tools = [turn["tool"] for turn in launcher.recordings.open(EPISODE).turns()]
    assert tools == ["lend", "lend", "charge", "submit"]


def test_the_recording_with_time_replays_and_resumes(copy):
    event = expect.event("charge", {"amount": 1.5}, actor="clerk", on="lend", after=60)
    scenario = Scenario(
        "late",
        "Lend.",
        events=[event],
        expectations=[expect.same_as_solution()],
        solution=[expect.step("lend", {"id": 1})],
    )
    launcher = Launcher(
        world,
        SOURCE,
        load_config(None, {"server": {"data_dir": copy / "with_time"}}),
        scenarios=[scenario],
    )
    (episode_id,) = launcher.recordings.ids()
    recording = launcher.recordings.open(episode_id)
    assert recording.header["format"] == "worldhost.recording/3"
    assert [entry["kind"] for entry in recording.entries()] == ["turn", "advance"]
    assert launcher.replay(recording) is None
    with launcher.start({"resume": episode_id}) as episode:
        assert [each.actor for each in episode.instance.world_log()] == ["clerk"]
        assert episode.call("submit", {}).reward == 1.0


def test_the_recording_with_a_user_replays_and_forks(copy):
    scenario = Scenario("talk", user=User("Borrow a book.", ["Hi.", "Yes."]))
    config = load_config(None, {"server": {"data_dir": copy / "with_user"}})
    launcher = Launcher(world, SOURCE, config, scenarios=[scenario])
    (episode_id,) = launcher.recordings.ids()
    recording = launcher.recordings.open(episode_id)
    assert [each["kind"] for each in recording.entries()] == ["opening", "turn", "turn", "cut_off"]
    assert launcher.replay(recording) is None
    with launcher.start({"fork": episode_id, "at": 0}) as episode:
        assert (episode.prompt, episode.call("say", {"message": "Sure?"}).result) == ("Hi.", "Yes.")


@pytest.mark.parametrize("variant", ["", "+last_step", "+calls", "+diff"])
def test_a_state_document_still_holds_its_sample(variant):
    sample = json.loads((SAMPLES / f"states/v1{variant}.json").read_text())
    with world.instance("v1", seed=7, clock_mode="tick") as inst:
        inst.call("lend", id=1)
        inst.call("charge", amount=2.5)
        inst.call("discard", id=3)
        assert_holds(inst.state(f"worldhost.state{variant}/1"), sample)


def test_receipts_still_hold_their_samples_and_follow_them(cli, copy):
    samples = lines_of(SAMPLES / "data/receipts.jsonl")
    assert [each["outcome"] for each in samples] == ["read", "unknown-thread"]
    for each in samples:
        assert cli("read", each["thread_id"], "--data-dir", copy / "data").code == each["exit"]
    assert_holds(lines_of(copy / "data/receipts.jsonl"), samples * 2, loose=VARYING | {"error"})


def test_the_eval_run_is_summarised_as_before_and_continues(copy, continue_eval):
    summary = json.loads((copy / "evals/v1/summary.json").read_text())
    assert_holds(json.loads(continue_eval().out), summary)

    longer = json.loads(continue_eval("--trials", 2).out)
    assert (longer["rollouts"], longer["passed"]) == (4, 4)
    results = lines_of(copy / "evals/v1/results.jsonl")
    assert len(results) == 4 and results[:2] == lines_of(SAMPLES / "evals/v1/results.jsonl")


def test_the_eval_run_is_compared_with_a_new_one(cli, copy):
    idle = ["--agent", "nothing", "--out", copy / "new", "--data-dir", copy / "data"]
    assert cli("eval", SOURCE, *idle).code == 0
    compared = cli("eval", "--compare", copy / "evals/v1", copy / "new", "--json")
    sample = json.loads((SAMPLES / "evals/comparison-v1.json").read_text())
    assert_holds(json.loads(compared.out), sample, loose={"out"})


NEWER = r"this worldhost reads \S+;.* upgrade worldhost"


def test_a_newer_fixture_is_refused(copy):
    replace_in(copy / "fixtures/v1/fixture.yaml", "format_version: 1", "format_version: 3")
    with pytest.raises(WorldhostError, match=NEWER):
        load_fixture(copy / "fixtures/v1")


def test_a_newer_scenario_file_is_refused(copy):
    replace_in(copy / "scenarios/v1.yaml", "version: 1", "version: 2\nunheard_of: true")
    with pytest.raises(WorldhostError, match=NEWER):
        expect.load_scenarios(copy / "scenarios/v1.yaml")


def test_a_newer_recording_or_grade_is_refused(copy, launcher):
    replace_in(copy / RECORDING, '/1"', '/2"')
    with pytest.raises(WorldhostError, match=NEWER):
        launcher.recordings.open(EPISODE)
    with pytest.raises(WorldhostError, match=NEWER):
        Grade.from_dict(lines_of(copy / RECORDING)[-1]["grade"])


@pytest.mark.parametrize("name", ["run.json", "results.jsonl"])
def test_a_newer_eval_run_is_refused_and_left_alone(copy, continue_eval, name):
    folder = copy / "evals/v1"
    replace_in(folder / name, '/1"', '/2"')
    before = {path: path.read_bytes() for path in folder.iterdir()}
    ran = continue_eval()
    assert ran.code == 1 and name in ran.err and "upgrade worldhost" in ran.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_newer_state_format_is_refused():
    with world.instance() as inst, pytest.raises(WorldhostError, match=r"has: worldhost\.state/1"):
        inst.state("worldhost.state/2")


def test_a_fixtures_history_opens_and_a_newer_one_is_refused(copy):
    history = read_history(copy / "fixture_history/v1")
    assert history.made_by["recipe"] == "desk.recipes:starter"
    [migration] = history.replaced
    assert "table notes was changed" in migration.changes and "main" in migration.file_sha256
    replace_in(copy / "fixture_history/v1/history.yaml", "history/1", "history/2")
    with pytest.raises(WorldhostError, match="upgrade worldhost"):
        read_history(copy / "fixture_history/v1")
