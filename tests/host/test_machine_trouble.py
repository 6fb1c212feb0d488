"""The host's own failure gives no score. A limit that the agent reaches never erases one."""

import errno
import shutil

import pytest
from starlette.testclient import TestClient

import worldhost
from strained_world import launcher_of, no_more_files, rows, small_disk, strained, values
from worldhost.store import trouble
from worldhost.store.workdir import workdir
from worldhost.transport import create_app

TASK = {"scenario": "put"}
MB = 1_000_000


def served(world, **server):
    app = create_app(world, config={"server": {"record": False} | server})
    return TestClient(app, base_url="http://127.0.0.1")


def test_a_deleted_run_folder_is_remade():
    world = strained()
    with world.instance(scenario="put") as old, world.instance() as large:
        old.call("put")
        large.call("put", times=5 * MB)
        for use in (
            lambda: old.fork().grade().passed,
            lambda: large.fork().call("put"),
            lambda: large.state_path.is_file(),
            lambda: old.call("put", times=5 * MB) and old.state_path.is_file(),
            lambda: world.instance().call("put"),
        ):
            shutil.rmtree(workdir().path)
            assert use()
        assert len(old.inspect().rows("SELECT id FROM t")) == 2


@pytest.mark.parametrize("shortage", [small_disk, no_more_files])
@pytest.mark.parametrize("tool", ["put", "shrug", "sql"])
@pytest.mark.parametrize("middleware", [[], ["error_handler"]])
def test_the_hosts_failure_stops_an_episode_with_no_reward(shortage, tool, middleware, caplog):
    arguments = {"query": "INSERT INTO t VALUES ('k', 1)"} if tool == "sql" else {}
    launcher = launcher_of(strained())
    with launcher.start(TASK | {"middleware": middleware}) as warm:
        warm.call(tool, arguments)
    with launcher.start(TASK | {"middleware": middleware}) as episode:
        with shortage():
            outcome = episode.call(tool, arguments)
        assert (outcome.error["code"], outcome.reward) == ("host_error", None)
        assert episode.call("submit", {}).reward is None
        assert episode.grade().score is None and episode.instance.grade().score is None
    assert "the host ran out of" in caplog.text


@pytest.mark.parametrize(("room", "reason"), [(4000, "ran out of disk"), (1, "could not record")])
def test_a_stopped_episode_has_no_stored_grade_until_it_is_resumed(tmp_path, room, reason):
    launcher = launcher_of(strained(), tmp_path)
    with launcher.start(TASK) as episode:
        with small_disk(room):
            assert episode.call("put", {}).is_unscored
        assert episode.call("put", {}).is_unscored
    with launcher.restore(episode.recording()) as stored:
        assert reason in stored.grade().ungradeable
    with launcher.start({"resume": episode.id}) as resumed:
        resumed.call("put", {})
        assert resumed.call("submit", {}).reward == 1
    assert launcher.replay(resumed.recording()) is None
    assert not list(tmp_path.rglob("*.stopped"))


def test_a_failure_while_the_solution_plays_is_no_score_and_is_not_cached():
    def forgiving(call):
        try:
            call("put", {})
        except worldhost.ToolError:
            return

    with strained(forgiving).instance(scenario="put") as inst:
        inst.call("put")
        with small_disk():
            assert inst.grade().score is None
        assert inst.grade().passed


@pytest.mark.parametrize("record", [False, True])
def test_an_agent_that_fills_the_disk_is_scored(tmp_path, record):
    launcher = launcher_of(strained(), tmp_path if record else None)
    with launcher.start(TASK) as episode, small_disk(5 * MB):
        outcomes = [episode.call("put", {"times": 2 * MB}) for _ in range(3)]
        assert outcomes[-1].error and not any(each.is_unscored for each in outcomes)
        episode.call("submit", {})
        assert episode.final_grade.score == 0


def test_an_agent_that_leaves_no_room_to_grade_fails():
    with strained().instance(scenario="put") as inst:
        inst.call("put", times=5 * MB)
        with small_disk():
            assert inst.grade().score == 0


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        ("put", {"times": 6 * MB}, "db_error"),
        ("put", {"times": 10**15}, "out_of_memory"),
        (
            "sql",
            {"query": "INSERT INTO t SELECT key, zeroblob(9e5) FROM json_each('[1,2,3,4,5,6,7]')"},
            "db_error",
        ),
    ],
)
def test_a_call_that_asks_for_too_much_is_a_tool_error_and_restores(tool, arguments, code):
    launcher = launcher_of(strained())
    with launcher.start(TASK) as episode:
        with small_disk(5 * MB):
            outcome = episode.call(tool, arguments)
        assert (outcome.error["code"], outcome.reward) == (code, 0)
        episode.call("put", {})
        with launcher.restore(episode.recording()) as again:
            assert rows(again) == rows(episode) and again.grade().passed


def test_a_lack_of_memory_is_the_hosts_if_none_is_left_afterwards(monkeypatch):
    monkeypatch.setattr(trouble, "has_memory", lambda after=None: False)
    with strained().instance() as inst, pytest.raises(worldhost.HostError, match="out of memory"):
        inst.call("put", times=10**15)


def test_a_mock_of_a_full_disk_is_not_the_hosts_failure():
    world = strained()

    @world.tool
    def mock(ctx, code: str = "") -> None:
        raise worldhost.ToolError(code, "no") if code else OSError(errno.ENOSPC, "over quota")

    with launcher_of(world).start(TASK) as episode:
        for code in ("", "host_error", "ungradeable"):
            outcome = episode.call("mock", {"code": code})
            assert (outcome.reward, outcome.is_unscored) == (0, False)


def test_served_doors_and_health_show_the_failure():
    with served(strained()) as web, web.websocket_connect("ws://127.0.0.1/ws") as socket:
        path = f"/episodes/{web.post('/episodes', json=TASK).json()['episode_id']}"
        socket.send_json({"type": "reset", "data": TASK})
        socket.receive_json()
        with small_disk():
            answer = web.post(f"{path}/calls", json={"tool": "put"}).json()
            step = {"type": "call_tool", "tool_name": "put", "arguments": {}}
            socket.send_json({"type": "step", "data": step})
            frame = socket.receive_json()
            health = web.get("/health")
        assert (answer["error"]["code"], answer["reward"]) == ("host_error", None)
        assert (frame["type"], frame["data"]["worldhost_error"]["code"]) == ("error", "host_error")
        assert (health.status_code, health.json()["status"]) == (503, "unhealthy")
        assert web.get(f"{path}/grade").status_code == 422
        assert web.post(f"{path}/submit").status_code == 422
        assert web.get("/health").json() == {"status": "healthy"}


def test_a_reset_that_the_machine_fails_says_so():
    with served(strained()) as web:
        with small_disk():
            refused = web.post("/episodes", json=TASK)
        assert (refused.status_code, refused.json()["error"]["code"]) == (503, "host_error")
        assert web.post("/episodes", json=TASK).status_code == 201


@pytest.mark.parametrize(("reply", "passed"), [("7", True), ("seven or so", False), (None, False)])
def test_a_harness_submits_the_last_reply_and_its_grade_is_recorded(tmp_path, reply, passed):
    world = strained()
    wanted = [worldhost.expect.answer(7)]
    world.add_scenario(worldhost.Scenario("n", "How many?", expectations=wanted, answer_type=int))
    with served(world, record=True, data_dir=tmp_path) as web:
        episode_id = web.post("/episodes", json={"scenario": "n"}).json()["episode_id"]
        grade = web.post(f"/episodes/{episode_id}/submit", json={"answer": reply}).json()
        again = web.post(f"/episodes/{episode_id}/submit", json={"answer": "7"}).json()
    *_, last = worldhost.recordings.Recordings(tmp_path).open(episode_id).entries()
    assert grade["passed"] is passed and last["grade"] == grade == again


def test_nothing_of_a_failed_write_is_kept():
    with launcher_of(strained()).start(TASK) as episode:
        with small_disk():
            episode.call("put", {})
        assert values(episode) == [] and episode.turn_count == 0
