import pytest

from worldhost import OptionError, Scenario, ToolError, World, WorldBug, expect
from worldhost.recordings import Launcher


def diary():
    world = World("diary", "1", "CREATE TABLE entries (id INTEGER PRIMARY KEY, who TEXT) STRICT")

    @world.instance_startup
    def remember(ctx):
        ctx.state["first"] = ctx.actor

    @world.tool
    def sign(ctx):
        ctx.db.execute("INSERT INTO entries (who) VALUES (?)", ctx.actor)
        return [ctx.state["first"], ctx.actor]

    @world.tool
    def draw(ctx):
        return [ctx.ids.uuid(), ctx.db.one("SELECT random() AS n")]

    return world


def test_a_call_is_the_instances_actors_unless_it_names_another():
    with diary().instance(actor="ada") as inst:
        assert inst.invoke("sign", {}, actor="bo") == ["ada", "bo"]
        with inst.fork() as fork, inst.sibling() as sibling:
            assert fork.call("sign") == sibling.call("sign") == inst.call("sign") == ["ada", "ada"]
        for log in inst.call_log(), inst.change_log(), inst.diff():
            assert [record.to_dict()["actor"] for record in log] == ["bo", "ada"]


def test_with_no_actor_nothing_mentions_one():
    with diary().instance() as inst:
        assert inst.call("sign") == [None, None]
        assert "actor" not in f"{inst.options}{inst.call_log()}{inst.change_log()}"


def test_a_scenario_names_the_actor_and_its_solution_has_it_too():
    scenario = Scenario(
        "s",
        "Sign.",
        reset={"actor": "ada"},
        solution=[expect.step("sign")],
        expectations=[expect.same_as_solution()],
    )
    for actor, passed in (None, True), ("ada", True), ("bo", False):
        with diary().instance(scenario=scenario) as inst:
            inst.invoke("sign", {}, actor=actor)
            assert inst.grade().passed is passed


@pytest.mark.parametrize("actor", ["", 7, "\ud800"])
def test_an_actor_is_a_name(actor):
    with pytest.raises(OptionError, match="actor"):
        diary().instance(actor=actor)
    with diary().instance() as inst, pytest.raises(OptionError, match="actor"):
        inst.invoke("sign", {}, actor=actor)


def test_actors_and_refusals_are_recorded_and_taken_again(tmp_path, monkeypatch):
    monkeypatch.setenv("WORLDHOST_SERVER__DATA_DIR", str(tmp_path))
    launcher = Launcher(diary(), "diary")
    with launcher.start({"actor": "ada"}) as episode:
        episode.call("sign", {}, actor="bo")
        assert episode.call("sign", {}, refusal=ToolError("no", "no")).error["code"] == "no"
        episode.call("sign", {}, refusal=KeyError("crash"))
        assert "too_large" in str(episode.call("sign", {}, size=2**40).error)
        episode.call("sign", {})
        with launcher.fork(episode.recording(), None) as again:
            assert again.instance.call_log() == episode.instance.call_log()
            assert [record.actor for record in again.instance.change_log()] == ["bo", "ada"]


def test_a_peek_leaves_no_trace():
    world = diary()
    with world.instance(clock_mode="tick") as inst, inst.sibling() as untouched:
        for misstep in world.tools["sign"].fn, world.tools["draw"].fn:
            with pytest.raises(WorldBug, match="only read"), inst.peek() as ctx:
                misstep(ctx)
        with pytest.raises(TypeError), inst.peek() as ctx:
            ctx.state["first"] = "bo"
        assert (inst.change_log(), inst.clock.iso()) == ([], untouched.clock.iso())
        assert inst.call("draw") == untouched.call("draw")
        assert inst.inspect().rows("SELECT * FROM entries") == []
