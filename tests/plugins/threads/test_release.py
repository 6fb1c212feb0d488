import json

import pytest
from websockets.sync.client import connect

from codex_imitation import HANG, Error
from threads_world import call, start

LOADED, READ, RESUME = "thread/loaded/list", "thread/read", "thread/resume"


def state(status, ephemeral=False):
    return {"thread": {"status": {"type": status}, "ephemeral": ephemeral}}


@pytest.fixture
def release(cli, imitate):
    def run(answers, *flags):
        server = imitate({LOADED: {"data": ["t1"], "nextCursor": None}} | answers)
        ran = cli("release", "--server", server.url, *flags)
        return ran.code, ran.out, server.methods

    return run


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (state("idle"), None),
        (state("idle", ephemeral=True), None),
        (state("systemError"), None),
        (state("notLoaded"), None),
        (Error("thread not loaded: t1"), None),
        (state("active"), "t1  active"),
        (state("active", ephemeral=True), "t1  active, ephemeral"),
        (state("pondering"), "state unknown: its status is 'pondering'"),
        ({"thread": 7}, "state unknown: its status is missing"),
        (Error("on fire", -32603), "state unknown: thread/read: on fire"),
        (Error("unknown variant `x`, expected one of `thread/read`"), "state unknown"),
    ],
)
def test_which_threads_pass(release, receipts, answer, reason):
    code, out, methods = release({READ: answer}, "--check")
    assert code == (1 if reason else 0) and (reason or "clear") in out
    assert set(methods) == {"initialize", LOADED, READ}
    [receipt] = receipts()
    assert (receipt["kind"], receipt["outcome"]) == ("release", "busy" if reason else "clear")


def test_a_thread_that_left_the_list_passes_whatever_its_error(release):
    lists = iter([["t1"], []])
    assert release({LOADED: lambda _: {"data": next(lists)}, READ: Error("gone")})[0] == 0


@pytest.mark.parametrize(
    "listed", [None, {}, {"data": "t1"}, {"data": [7]}, {"data": [], "nextCursor": "again"}]
)
def test_a_malformed_list_blocks(release, listed):
    code, out, _ = release({LOADED: listed})
    assert code == 1 and "malformed" in out


def test_every_page_of_the_list_is_checked(release):
    def listed(params):
        return {"data": ["t2"]} if params else {"data": ["t1"], "nextCursor": "on"}

    code, out, _ = release({LOADED: listed, READ: state("active")}, "--json")
    assert (code, [each["thread_id"] for each in json.loads(out)["blockers"]]) == (1, ["t1", "t2"])


@pytest.mark.parametrize("missing", [Error("no", -32601), Error("unknown variant `thread/read`")])
def test_resume_is_used_only_where_there_is_no_read(release, missing):
    code, _, methods = release({READ: missing, RESUME: state("idle")}, "--check")
    assert (code, methods) == (0, ["initialize", LOADED, READ, RESUME])
    assert release({READ: missing, RESUME: state("active")})[0] == 1
    assert "no rollout" in release({READ: missing, RESUME: Error("no rollout found")})[1]


def test_another_server_is_only_reported_on(release):
    code, out, methods = release({READ: state("idle")})
    assert (code, methods) == (0, ["initialize", LOADED, READ]) and "none was unloaded" in out


def test_waiting(release, receipts):
    states = iter(["active", "idle"])
    assert release({READ: lambda _: state(next(states))}, "--wait", 60)[0] == 0
    code, _, methods = release({READ: state("active")}, "--wait", 0.2)
    assert code == 1 and methods.count(READ) <= 2
    assert release({READ: HANG}, "--timeout", 0.1)[0] == 5
    assert [each["outcome"] for each in receipts()] == ["clear", "busy", "timeout"]


def test_a_call_that_starts_after_the_survey_still_blocks(release):
    answers = {"initialize": {"extraMethods": ["worldhost/release"]}, READ: state("idle")}
    code, out, _ = release(answers | {"worldhost/release": {"busy": ["t1"], "unloaded": []}})
    assert code == 1 and "t1  active" in out


def test_a_worldhost_server_unloads_all_or_nothing(cli, serve_notes, running_call):
    server = serve_notes()
    idle, busy = start(server.url), start(server.url)
    call(server.url, idle, "add", text="kept")
    with running_call(server.url, busy):
        ran = cli("release", "--server", server.url)
        assert ran.code == 1 and busy in ran.out and idle not in ran.out
        with connect(f"{server.ws_url}/threads", proxy=None) as socket:
            for method in ("initialize", "worldhost/release"):
                socket.send(json.dumps({"id": 1, "method": method, "params": {}}))
                answer = json.loads(socket.recv(60))["result"]
        assert answer == {"busy": [busy], "unloaded": []}
    assert cli("release", "--server", server.url, "--check").code == 0
    assert set(server.server.episodes) == {idle, busy}
    report = json.loads(cli("release", "--server", server.url, "--json").out)
    assert (report["outcome"], set(report["unloaded"])) == ("released", {idle, busy})
    assert not server.server.episodes
    start(server.url, resume=idle)
    assert call(server.url, idle, "add", text="more")["result"] == {"rank": 2}


def exchange(socket, kind, **data):
    socket.send(json.dumps({"type": kind, "data": data}))
    return socket.recv(60)


def test_an_attached_client_is_told_how_to_resume(cli, serve_notes):
    server = serve_notes()
    with connect(f"{server.ws_url}/ws", proxy=None) as socket:
        exchange(socket, "reset")
        [episode] = server.server.episodes
        assert cli("release", "--server", server.url).code == 0
        assert f'resume=\\"{episode}' in exchange(socket, "state")


def test_an_ephemeral_episode_is_busy_only_while_attached(cli, serve_notes):
    server = serve_notes(record=False)
    start(server.url)
    assert cli("release", "--server", server.url, "--check").code == 0
    with connect(f"{server.ws_url}/ws", proxy=None) as socket:
        exchange(socket, "reset")
        assert "active, ephemeral" in cli("release", "--server", server.url).out
        assert len(server.server.episodes) == 2
