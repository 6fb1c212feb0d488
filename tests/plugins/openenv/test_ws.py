import json

import pytest
from websockets.exceptions import ConnectionClosedOK

import worldhost
from openenv_lab import SECRET, call_frame, error_code, http, make_world, until

LIST = {"type": "step", "data": {"type": "list_tools"}}


def test_an_episode_frame_by_frame(lab, dial):
    running = lab()
    wire = dial(running)
    started = wire.reset(seed=1)
    (episode_id,) = running.server.episodes
    metadata = {"metadata": {"episode_id": episode_id}}
    assert started == {"observation": metadata, "reward": None, "done": False, **metadata}
    assert wire.call("add", text="héllo") == {
        "observation": {"tool_name": "add", "result": {"data": 1}, "error": None},
        "reward": None,
        "done": False,
    }
    assert wire.ask(LIST)["data"]["observation"]["tools"] == make_world().list_tools()
    state = wire.state()
    assert (state["episode_id"], state["step_count"], state["call_count"]) == (episode_id, 2, 1)
    assert state["state"]["db"]["log"][0]["after"] == {"id": 1, "text": "héllo"}
    wire.send({"type": "close"})
    with pytest.raises(ConnectionClosedOK, match="1000"):
        wire.read()
    assert running.server.session_count == 0


def test_before_a_reset_tools_are_listed_but_not_called(lab, dial):
    wire = dial(lab())
    assert wire.ask(LIST)["data"]["observation"]["tools"][0]["name"] == "add"
    refused = wire.call("add", text="x")
    assert (refused["code"], "reset" in refused["message"]) == ("EXECUTION_ERROR", True)
    assert wire.state() == {"episode_id": None, "step_count": 1, "call_count": 0}


def test_a_server_with_tags_lists_submit_before_a_reset_and_then_sets_a_task(serve, dial):
    wire = dial(serve("projecttracker", server={"tags": ["lookup"]}))
    before = wire.ask(LIST)["data"]
    assert (before["observation"]["tools"][-1]["name"], before["reward"]) == ("submit", None)
    assert wire.reset(seed=3)["observation"]["prompt"]
    assert wire.ask(LIST)["data"] == before | {"reward": 0.0}


def test_a_second_reset_starts_afresh_and_a_refused_one_changes_nothing(wire):
    wire.call("add", text="first")
    for options, word in [
        ({"sed": 1}, "seed"),
        ({"seed": "1"}, "whole number"),
        ({"fixture": "../../etc"}, "fixture"),
        ({"episode_id": 5}, "label"),
        ({"setup_sql": "DROP TABLE notes"}, "setup_sql"),
    ]:
        refused = wire.ask({"type": "reset", "data": options})["data"]
        assert refused["code"] == "VALIDATION_ERROR", refused
        assert word in refused["message"]
    assert wire.result("notes")["data"] == ["first"]
    wire.reset()
    assert wire.result("notes")["data"] == []


def test_openenvs_episode_id_is_only_a_label(lab, dial):
    running = lab()
    first, second = dial(running), dial(running)
    ids = [wire.reset(episode_id="../same")["metadata"]["episode_id"] for wire in (first, second)]
    assert sorted(running.server.episodes) == sorted(set(ids))
    state = first.state()
    assert (state["episode_id"], state["worldhost_episode_id"]) == ("../same", ids[0])
    assert first.reset()["metadata"]["episode_id"] == first.state()["episode_id"]


def test_the_servers_defaults_yield_to_a_resets_options(lab, dial):
    wire = dial(lab(reset={"seed": 4, "clock_mode": "fixed"}))
    wire.reset(seed=9)
    assert (wire.state()["seed"], wire.state()["clock_mode"]) == (9, "fixed")


def test_an_action_may_omit_its_type_and_carry_metadata(wire):
    reply = wire.ask({"type": "step", "data": {"tool_name": "notes", "metadata": {"a": 1}}})
    assert reply["data"]["observation"]["result"] == {"data": {"data": [], "has_more": False}}


def test_pipelined_frames_are_answered_in_order(wire):
    for number in range(30):
        wire.send(call_frame("echo", value=number))
    assert [wire.read()["data"]["observation"]["result"]["data"] for _ in range(30)] == [*range(30)]


def test_a_bad_frame_is_classed_and_the_episode_goes_on(wire):
    wire.call("add", text="kept")
    for frame, code in [
        ("{", "INVALID_JSON"),
        ("", "INVALID_JSON"),
        (b"{}", "INVALID_JSON"),
        ("[]", "VALIDATION_ERROR"),
        ({}, "UNKNOWN_TYPE"),
        ({"type": ["step"]}, "UNKNOWN_TYPE"),
        ({"type": "state", "\ud800": 1}, "VALIDATION_ERROR"),
        ({"type": "state", "data": {"format": "x"}}, "VALIDATION_ERROR"),
        ({"type": "reset", "data": []}, "VALIDATION_ERROR"),
        ({"type": "step"}, "VALIDATION_ERROR"),
        ({"type": "step", "data": {"tool_name": 5}}, "VALIDATION_ERROR"),
        ({"type": "step", "data": {"type": "reset", "tool_name": "add"}}, "VALIDATION_ERROR"),
        ({"type": "step", "data": {"tool_name": "add", "args": {}}}, "VALIDATION_ERROR"),
    ]:
        reply = wire.ask(frame)
        assert (reply["type"], reply["data"]["code"]) == ("error", code), frame
        assert ("errors" in reply["data"]) == (code == "VALIDATION_ERROR")
    assert wire.result("notes")["data"] == ["kept"]


def test_tool_errors_use_openenvs_types_and_keep_the_worlds_code(wire):
    reply = wire.call("refuse")
    message = "the notebook is locked"
    assert reply["observation"]["error"] == {"error_type": "execution_error", "message": message}
    assert reply["metadata"] == reply["observation"]["metadata"]
    assert reply["metadata"] == {
        "worldhost_error": {"code": "LOCKED", "message": message, "details": {"until": "May"}}
    }
    assert wire.call("add")["observation"]["error"]["error_type"] == "invalid_args"
    for name in ("ad", "\ud800", "reset"):
        assert wire.call(name)["observation"]["error"]["error_type"] == "tool_not_found"


def test_restated_argument_errors_are_still_invalid_args(serve, dial):
    wire = dial(serve("projecttracker"))
    wire.reset()
    reply = wire.call("get_issue", key=12)
    assert error_code(reply) == "INVALID_INPUT"
    assert reply["observation"]["error"]["error_type"] == "invalid_args"


@pytest.mark.parametrize("how", ["bug", "key", "exit"])
def test_an_authors_mistake_reaches_the_log_and_not_the_agent(wire, caplog, how):
    reply = wire.call("crash", how=how)
    assert SECRET not in json.dumps([reply, wire.state()])
    assert reply["metadata"]["worldhost_error"]["details"]["id"] in caplog.text
    assert SECRET in caplog.text
    assert wire.result("notes")["data"] == []


def test_a_scenario_is_scored_at_submit(wire):
    started = wire.reset(scenario="write")
    assert (started["observation"]["prompt"], started["metadata"]["system"]) == (
        "Write it.",
        "Be brief.",
    )
    listing = wire.ask(LIST)["data"]
    assert listing["observation"]["tools"][-1]["name"] == "submit"
    assert "hidden answer" not in json.dumps([started, listing, wire.state()])
    steps = [listing, wire.call("refuse"), wire.call("add", text="hidden answer")]
    assert [(step["reward"], step["done"]) for step in steps] == [(0.0, False)] * 3
    last = wire.call("submit", answer="done")
    assert (last["reward"], last["done"]) == (1.0, True)
    after = wire.call("submit")
    assert (error_code(after), after["reward"], after["done"]) == ("episode_over", None, True)


def test_an_ungradeable_episode_is_an_error_frame_with_no_reward(wire):
    wire.reset(scenario="broken")
    reply = wire.ask(call_frame("submit"))
    assert (reply["type"], reply["data"]["worldhost_error"]["code"]) == ("error", "ungradeable")
    assert "reward" not in reply["data"]
    assert SECRET not in json.dumps(reply)


def test_a_server_of_scenarios_lists_submit_before_the_reset(lab, dial):
    wire = dial(lab(server={"tags": ["t"]}))
    assert wire.ask(LIST)["data"]["observation"]["tools"][-1]["name"] == "submit"
    assert wire.reset(seed=3)["observation"]["scenario"] == "write"


def test_fork_and_resume_are_reset_options(lab, dial):
    running = lab()
    first, second = dial(running), dial(running)
    episode_id = first.reset(episode_id="label")["metadata"]["episode_id"]
    for text in "ab":
        first.call("add", text=text)
    before = first.state()
    second.reset(fork=episode_id, at=1)
    assert second.result("notes")["data"] == ["a"]
    first.kill()
    until(lambda: episode_id not in running.server.episodes)
    second.reset(resume=episode_id)
    assert second.state() == before


def test_the_http_routes_that_describe_the_world(lab):
    url = lab().url
    metadata = http.get(f"{url}/metadata").json()
    assert (metadata["name"], metadata["version"]) == ("lab", "1.2.3")
    assert isinstance(metadata["description"], str)
    assert http.get(f"{url}/list_environments").json() == ["lab"]
    schema = http.get(f"{url}/schema").json()
    assert schema["action"]["title"] == "CallToolAction"
    assert {"observation", "state", "reset_observation"} <= schema.keys()
    assert {"/reset", "/step", "/state"} <= http.get(f"{url}/openapi.json").json()["paths"].keys()


def test_stateless_http_is_refused_with_a_pointer(lab):
    running = lab()
    for method, path in [("POST", "/reset"), ("POST", "/step"), ("GET", "/state"), ("GET", "/ws")]:
        response = http.request(method, running.url + path)
        assert response.status_code == 400
        assert "/ws" in response.json()["error"]["message"]
    assert not running.server.episodes


def test_several_worlds_each_have_their_own_routes(serve, dial):
    running = serve(make_world(name="one"), make_world(name="two"))
    assert http.get(f"{running.url}/two/list_environments").json() == ["two"]
    wire = dial(running, "/two/ws")
    wire.reset()
    assert wire.state()["world"]["name"] == "two"


def test_a_reserved_tool_name_stops_the_server_only_while_openenv_is_on(serve):
    world = make_world()

    @world.tool
    def close(ctx) -> None:
        """Close."""

    with pytest.raises(worldhost.ConfigError, match=r"'close'.*--disable openenv"):
        serve(world)
    url = serve(world, transports={"openenv": {"enabled": False}}).url
    assert http.get(f"{url}/metadata").status_code == 404
