"""Tools limited to actors, a world's check of its actor, and several agents in one episode."""

import asyncio
import json

import httpx
import pytest

import worldhost
from worldhost import OptionError, Scenario, ToolError, UnknownTool, User, World, WorldBug, expect
from worldhost.transport import ServedEpisode
from worldhost_http import Api
from worldhost_openenv import AsyncClient, Client, ServerError

world = World(
    "office",
    "1",
    """CREATE TABLE people (id TEXT PRIMARY KEY) STRICT;
    CREATE TABLE claims (id INTEGER PRIMARY KEY, owner TEXT, approver TEXT) STRICT;
    INSERT INTO people VALUES ('ana'), ('bo');""",
    default_clock_mode="fixed",
)
seen_by_authenticate = []
api = Api(world, authenticate=lambda ctx, request: seen_by_authenticate.append(ctx.actor))


@world.check_actor
def is_known(ctx, actor):
    if actor == "banned":
        raise ToolError("banned", "that account is closed")
    return ctx.db.one("SELECT 1 FROM people WHERE id = ?", actor) is not None


@world.tool
def claim(ctx) -> None:
    """File a claim."""
    ctx.db.execute("INSERT INTO claims VALUES (NULL, ?, NULL)", ctx.actor)


@api.route("POST /approve")
@world.tool(actors=["bo"])
def approve(ctx) -> str:
    """Approve every claim."""
    ctx.db.execute("UPDATE claims SET approver = ?", ctx.actor)
    return ctx.actor


world.add_scenario(
    Scenario(
        "together",
        "File a claim.",
        reset={"actor": "ana"},
        expectations=[expect.same_as_solution(), expect.called("approve", actor="bo")],
        solution=[expect.step("claim"), expect.step("approve", actor="bo")],
    )
)


@pytest.fixture(scope="module")
def http():
    with httpx.Client(verify=False, trust_env=False, timeout=120) as client:
        yield client


def mcp(http, url, method, **params):
    frame = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    headers = {"accept": "application/json, text/event-stream"}
    return http.post(url, json=frame, headers=headers).json()["result"]


def names(tools):
    return [tool["name"] for tool in tools]


@pytest.mark.parametrize("actor", [None, "ana"])
def test_others_neither_see_nor_reach_a_limited_tool_nor_get_a_hint(actor):
    with world.instance(actor=actor) as instance:
        assert names(instance.tools()) == ["claim"]
        for name, hidden in (("approve", False), ("approve", True), ("aprove", False)):
            with pytest.raises(UnknownTool) as raised:
                instance.invoke(name, {}, hidden=hidden)
            assert "Did you mean" not in raised.value.message
        assert names(instance.tools("bo")) == ["claim", "approve"]
        assert instance.invoke("approve", {}, actor="bo") == "bo"


def test_an_added_world_keeps_its_limits_and_its_check():
    host = World("host", "1", "")
    host.add_world(world, tool_prefix="o_")
    assert names(host.list_tools_for("ana")) == ["o_claim"]
    with pytest.raises(OptionError, match="'office' does not accept the actor 'zed'"):
        host.instance(actor="zed")
    with pytest.raises(OptionError, match="that account is closed"):
        host.instance(actor="banned")


@pytest.mark.parametrize("actors", ["bo", [], [""], ["world"], [1]])
def test_actors_is_a_list_of_names(actors):
    with pytest.raises(WorldBug, match="list one or more names"):
        World("w", "1", "").tool(claim, actors=actors)


def test_an_event_or_a_user_needs_an_actor_that_may_call_its_tool():
    event = expect.event("approve", actor="ana", after=1)
    for fields in ({"events": [event]}, {"user": User("Hi.", tools=["approve"])}):
        scenario = Scenario("s", "Go.", expectations=[expect.unchanged()], **fields)
        with pytest.raises((WorldBug, OptionError), match="limited to other actors"):
            world.instance(scenario=scenario)


def test_a_startup_keyword_and_an_argument_may_be_called_actor():
    old = World("old", "1", "")

    @old.instance_startup
    def start(ctx, *, actor="nobody"):
        ctx.state["actor"] = actor

    @old.tool
    def who(ctx, actor: str) -> list:
        """Who is who."""
        return [ctx.state["actor"], actor, ctx.actor]

    with old.instance(startup={"actor": "a"}) as instance:
        assert instance.call("who", actor="b") == ["a", "b", None]
        assert "actor" not in instance.call_log()[0].to_dict()
    with old.instance(actor="c") as instance:
        assert instance.call("who", actor="b") == ["nobody", "b", "c"]


def test_two_agents_share_an_episode_that_only_the_first_can_submit(serve, http, cli, tmp_path):
    url = serve(world).url
    ana = http.post(f"{url}/episodes", json={"scenario": "together"}).json()
    episode = f"{url}/episodes/{ana['episode_id']}"
    for body in ({}, {"actor": None}, {"actor": 1}, {"actor": "zed"}, {"actor": "world"}):
        assert http.post(f"{episode}/agents", json=body).status_code == 400
    assert http.post(f"{episode}/calls", json={"tool": "claim", "actor": "zed"}).status_code == 400
    bo = http.post(f"{episode}/agents", json={"actor": "bo"}).json()
    assert names(mcp(http, ana["mcp_url"], "tools/list")["tools"]) == ["claim", "submit"]
    assert names(mcp(http, bo["mcp_url"], "tools/list")["tools"]) == ["claim", "approve"]

    assert not mcp(http, ana["mcp_url"], "tools/call", name="claim")["isError"]
    assert mcp(http, ana["mcp_url"], "tools/call", name="approve")["isError"]
    assert http.post(f"{ana['http_url']}/approve").status_code == 403
    assert http.post(f"{bo['http_url']}/approve").json() == "bo"
    assert seen_by_authenticate[-2:] == ["ana", "bo"]
    assert mcp(http, bo["mcp_url"], "tools/call", name="submit")["isError"]
    assert not mcp(http, ana["mcp_url"], "tools/call", name="submit")["isError"]
    assert http.get(f"{episode}/grade").json()["passed"]

    assert "tool by bo: office.approve" in cli("read", ana["episode_id"], "--server", url).out
    http.delete(episode)
    assert http.post(f"{bo['http_url']}/approve").status_code == 410
    assert http.get(f"{episode}/grade").json()["passed"]
    exported = cli(
        "episodes", "export", ana["episode_id"], "--format", "chat", "--data-dir", tmp_path / "data"
    )
    line = json.loads(exported.out)
    called = [call["function"] for m in line["messages"] for call in m.get("tool_calls", ())]
    assert names(called) == ["claim", "approve", "approve", "submit"]
    others = [(each["actor"], each["tool"]) for each in line["metadata"]["other_agents"]]
    assert (line["metadata"]["actor"], others) == ("ana", [("bo", "approve"), ("bo", "submit")])


def test_a_clients_further_agent_does_not_follow_it_to_its_next_episode(serve, http):
    url = serve(world).url
    with Client(url) as client:
        client.reset(actor="ana")
        assert names(client.list_tools()) == ["claim"]
        with pytest.raises(ServerError, match="does not accept"):
            client.add_agent("zed")
        approving = client.add_agent("bo")["http_url"] + "/approve"
        assert http.post(approving).json() == "bo"
        client.reset()
        assert http.post(approving).status_code == 410

    async def join():
        async with AsyncClient(url) as client:
            await client.reset()
            return await client.add_agent("bo")

    assert asyncio.run(join())["actor"] == "bo"


def test_in_process_a_further_agent_has_an_address_but_no_user(http):
    user = User("Listen.", script=["Go on."])
    scenario = Scenario("s", "Hi.", user=user, expectations=[expect.unchanged()])
    with world.instance(scenario=scenario) as instance, ServedEpisode(instance) as served:
        assert http.post(served.url("http", "bo") + "/approve").json() == "bo"
        assert names(served.episode.tools()) == ["claim", "say", "submit"]
        for tool, arguments in (("say", {"message": "Hello"}), ("submit", {})):
            assert served.episode.call(tool, arguments, actor="bo").error["code"] == "unknown_tool"
        assert not served.episode.done and len(instance.messages()) == 1
        with pytest.raises(OptionError, match="does not accept"):
            served.url("mcp", "zed")


def test_projecttracker_takes_actor_beside_its_startup_keyword():
    tracker = worldhost.load_world("projecttracker")
    with tracker.instance("agency", startup={"actor_id": "amara"}) as instance:
        for actor, creator in ((None, "amara"), ("admin", "admin")):
            made = instance.invoke("create_issue", {"title": "x"}, actor=actor)
            assert made["creator_id"] == creator
    with tracker.instance("agency", actor="amara") as instance:
        assert instance.call("create_issue", title="x")["creator_id"] == "amara"
    with pytest.raises(OptionError, match="use one of admin"):
        tracker.instance("agency", actor="zed")
    with pytest.raises(OptionError, match="give only one"):
        tracker.instance("agency", actor="admin", startup={"actor_id": "amara"})
