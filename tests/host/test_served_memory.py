"""What a server keeps of large calls. Memory is counted with the garbage collector off."""

import gc
import tracemalloc
from contextlib import contextmanager

import httpx
import pytest

from worldhost import OptionError, Scenario, ToolError, User, World, expect
from worldhost.command import read_config
from worldhost.recordings import Launcher

SCHEMA = "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, data BLOB) STRICT;"
SIZE, TIMES = 200_000, 30
LARGE = "x" * SIZE
# The server and its client may hold the latest request or two.
LITTLE = 8 * SIZE


def make_world():
    world = World("large", "1", SCHEMA)

    @world.tool
    def sql(ctx, statement: str) -> list:
        """Run a statement."""
        return ctx.db.rows(statement)

    @world.tool
    def fail(ctx, text: str, on_purpose: bool) -> None:
        """Raise an error."""
        raise ToolError("no", "refused") if on_purpose else ValueError

    @world.instance_startup
    def tie(ctx, *, knot: str = ""):
        if knot:
            cycle = [knot]
            cycle.append(cycle)
            raise OptionError("no knots")

    said = [expect.answer("yes")]
    world.add_scenario(Scenario("task", "Say yes.", expectations=said))
    user = User("Agree.", script=["Yes."])
    world.add_scenario(Scenario("talk", "Ask.", user=user, expectations=[expect.mentions("hi")]))
    return world


@contextmanager
def keeping_less_than(size):
    gc.disable()
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[0] < size
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.fixture
def open_client(serve):
    def open_client(**settings):
        running = serve(make_world(), server=settings, limits={"argument_bytes": 2 * SIZE})
        clients.append(httpx.Client(base_url=running.url, verify=False))
        return clients[-1], running.server

    clients = []
    yield open_client
    for client in clients:
        client.close()


def caller(web, episode, tool, **arguments):
    """A function that makes the call, and gives its error's code. It sends one body each time."""
    request = web.build_request(
        "POST", f"/episodes/{episode}/calls", json={"tool": tool, "arguments": arguments}
    )
    return lambda: (web.send(request).json()["error"] or {}).get("code")


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        ("sql", {"wrong": LARGE}, "invalid_arguments"),
        ("sql", {"statement": LARGE * 3}, "invalid_arguments"),
        ("fail", {"text": LARGE, "on_purpose": True}, "no"),
        ("missing", {"text": LARGE * 3}, "unknown_tool"),
    ],
)
def test_a_failed_call_keeps_only_what_the_log_counts(open_client, tool, arguments, code):
    web, _ = open_client(log_bytes=int(2.5 * SIZE))
    call = caller(web, web.post("/episodes").json()["episode_id"], tool, **arguments)
    assert call() == code
    with keeping_less_than(LITTLE):
        assert {call() for _ in range(TIMES)} <= {code, "log_full"}


@pytest.mark.parametrize("body", ['{"now": "%s', '{"now": "%s"}'], ids=["not JSON", "bad option"])
def test_a_failed_request_is_not_kept(open_client, body):
    web, _ = open_client()
    request = web.build_request("POST", "/episodes", content=body % LARGE)
    assert web.send(request).status_code == 400
    with keeping_less_than(LITTLE):
        for _ in range(TIMES):
            web.send(request).close()


def test_a_cycle_in_world_code_does_not_pile_up_large_messages(open_client):
    web, _ = open_client(record=False)
    request = web.build_request("POST", "/episodes", json={"startup": {"knot": LARGE * 10}})
    with keeping_less_than(40_000_000):
        for _ in range(40):
            assert web.send(request).json()["error"]["code"] == "invalid_options"


@pytest.mark.parametrize(
    ("scenario", "tool", "code"),
    [
        ("task", "submit", "invalid_arguments"),
        ("talk", "say", "invalid_arguments"),
        ("task", "sql", "episode_over"),
    ],
)
def test_a_turn_that_is_abridged_past_the_limit_replays(open_client, scenario, tool, code):
    web, server = open_client(log_bytes=int(1.5 * SIZE))
    episode = web.post("/episodes", json={"scenario": scenario}).json()["episode_id"]
    if code == "episode_over":
        assert caller(web, episode, "submit")() is None
    assert [caller(web, episode, tool, wrong=LARGE)() for _ in range(3)] == [code] * 3
    recording = server.recordings.open(episode)
    assert ["refused" in turn for turn in recording.turns()][-3:] == [False, True, True]
    assert server.sites["large"].launcher.replay(recording) is None


def test_turns_that_reach_no_tool_are_abridged_past_the_limit(open_client):
    web, server = open_client(log_bytes=int(2.5 * SIZE), record=False)
    episode = web.post("/episodes").json()["episode_id"]
    call = caller(web, episode, "missing", text=LARGE)
    assert call() == "unknown_tool"
    with keeping_less_than(LITTLE):
        assert {call() for _ in range(TIMES)} == {"unknown_tool"}
    assert caller(web, episode, "sql", statement=f"SELECT 1 -- {LARGE}")() is None
    recording = server.episodes[episode].episode.recording()
    assert ["refused" in turn for turn in recording.turns()] == [False] * 2 + [True] * 29 + [False]
    assert web.post("/episodes", json={"fork": episode, "at": TIMES}).is_success


def test_an_unrecorded_episode_keeps_a_large_value_once():
    fill = "INSERT INTO t VALUES (1, 0, NULL)"
    toggle = f"UPDATE t SET n = n + 1, data = iif(data IS NULL, zeroblob({SIZE}), NULL)"
    config = read_config(None, {"server": {"record": False}})
    with Launcher(make_world(), "large", config).start({"setup_sql": fill}) as episode:
        with keeping_less_than(LITTLE):
            for _ in range(TIMES):
                last = episode.call("sql", {"statement": toggle})
        recording = episode.recording()
        assert recording.turn_count == TIMES
        counts = [turn["changes"][0]["after"]["n"] for turn in recording.turns(3, 20)]
        assert counts == list(range(4, 21))
        assert list(recording.turns())[-1]["changes"] == last.changes
