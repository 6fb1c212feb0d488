import dataclasses
import json
import subprocess
import sys
from datetime import timedelta

import pytest
from pydantic import BaseModel

import worldhost
from environments import ROOT
from notes_world import NOW, SCHEMA, dicts, notes, texts
from worldhost import DbError, OptionError, ToolError, UnknownTool, WorldBug


class Reading(BaseModel):
    value: float


@dataclasses.dataclass
class Box:
    item: object


def returning(value):
    world = notes()

    @world.tool
    def write(ctx, fail: bool = False):
        ctx.db.execute("INSERT INTO notes VALUES ('a', 'kept', NULL)")
        if fail:
            raise ToolError("NO", "no", value)
        return value

    return world.instance()


CYCLE = []
CYCLE.append(CYCLE)


@pytest.mark.parametrize("fail", [False, True])
@pytest.mark.parametrize(
    "value",
    [b"x", {1}, [float("nan")], {1: 0, "1": 0}, "\ud800", Box(b"x"), Reading(value=1e999), CYCLE],
    ids=lambda value: type(value).__name__,
)
def test_a_result_or_details_that_json_cannot_send_roll_back(value, fail):
    with returning(value) as inst:
        with pytest.raises(WorldBug, match="JSON cannot send"):
            inst.call("write", fail=fail)
        assert texts(inst) == inst.change_log() == []
        assert inst.call_log()[0].error == "internal error"


@pytest.mark.parametrize("value", [Reading(value=1), Box([1]), {"é": (1, None)}, {1: 2}])
def test_the_caller_gets_the_tools_own_object(value):
    with returning(value) as inst:
        assert inst.call("write") is value


def test_a_failed_call_takes_a_number_and_a_tick_but_an_unknown_tool_does_not():
    world, seen = notes(), []
    world.middleware(lambda ctx, call, next_: seen.append(call.name) or next_(ctx, call))
    with world.instance(now=NOW, clock_mode="tick") as inst:
        with pytest.raises(ToolError):
            inst.call("add", text=5)
        with pytest.raises(UnknownTool, match="Did you mean 'add'"):
            inst.call("addd")
        with inst.bulk() as ctx:
            ctx.db.execute("INSERT INTO notes VALUES ('a', 'loaded', NULL)")
        assert inst.call("add")["at"] == "2026-06-01T09:00:02.000Z"
        assert [record.i for record in inst.change_log()] == [None, 1]
        assert (inst.call_count, seen) == (2, ["add", "add"])


def test_middleware_runs_outermost_first_before_validation_and_outside_the_transaction():
    world, seen = notes(), []

    def layer(name):
        def middleware(ctx, call, next_):
            seen.append((name, ctx.db.in_transaction))
            return next_(ctx, call.with_arguments(text=f"{call.arguments['text']}{name}"))

        return middleware

    world.middleware(layer("b"))
    world.middleware(layer("c"))
    with world.instance(middleware=[layer("a")]) as inst:
        assert inst.call("add", text=5)["text"] == "5abc"
    assert seen == [("a", False), ("b", False), ("c", False)]


def test_a_hidden_tool_is_neither_listed_nor_callable_by_an_agent():
    world = notes()
    world.tool(lambda ctx: "found", name="secret", hidden=True)
    with world.instance() as inst:
        assert [tool["name"] for tool in inst.tools()] == ["add", "sql"]
        with pytest.raises(UnknownTool) as raised:
            inst.call("secret")
        assert "Did you mean" not in str(raised.value)
        assert inst.invoke("secret", {}, hidden=True) == "found"


@pytest.mark.parametrize("mode", ["fixed", "tick", "running", "wall"])
def test_python_and_sql_share_one_reading_per_call(mode):
    world = notes()

    @world.tool
    def times(ctx) -> list:
        first = ctx.clock.iso()
        ctx.db.one(
            "WITH n(i) AS (SELECT 1 UNION SELECT i+1 FROM n LIMIT 30000) SELECT max(i) FROM n"
        )
        row = ctx.db.one("SELECT strftime('%Y-%m-%dT%H:%M:%fZ') AS a, CURRENT_DATE AS b")
        return [first, ctx.clock.iso(), row["a"], row["b"] + first[10:]]

    with world.instance(now=None if mode == "wall" else NOW, clock_mode=mode) as inst:
        first, second = inst.call("times"), inst.call("times")
    assert len(set(first)) == len(set(second)) == 1
    assert (first == second) == (mode == "fixed")
    assert first[0].startswith("2026-06-01T09") == (mode != "wall")


def test_sql_randomness_is_seeded_and_does_not_move_the_ids():
    def run(seed, draw):
        with notes().instance(seed=seed) as inst:
            statement = "SELECT random() AS r, hex(randomblob(4)) AS b"
            return draw and inst.call("sql", statement=statement), inst.call("add")["id"]

    assert run(1, True) == run(1, True)
    assert run(1, True)[0] != run(2, True)[0]
    assert run(1, True)[1] == run(1, False)[1] != run(2, False)[1]


def test_two_processes_give_the_same_bytes():
    script = """
import json, worldhost
world = worldhost.load_world("projecttracker")
with world.instance("small_startup", seed=7, clock_mode="tick") as inst:
    results = [inst.call("create_issue", title="a")]
    results.append(inst.call("add_comment", key="ENG-12", body="b"))
    print(json.dumps([results, inst.state()["state"]]))
"""
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", script], env={"PYTHONHASHSEED": seed}, cwd=ROOT
        )
        for seed in "12"
    ]
    assert outputs[0] == outputs[1]
    assert json.loads(outputs[0])[1]["db"]["log"]


def test_setup_sql_then_startup_hooks_are_starting_state():
    world = notes()

    @world.instance_startup
    def rename(ctx, *, suffix: str = "?"):
        ctx.db.execute("UPDATE notes SET text = text || ?", suffix)

    setup = "INSERT INTO notes VALUES ('a', 'x', NULL)"
    with world.instance(setup_sql=setup, startup={"suffix": "!"}) as inst:
        assert (texts(inst), inst.change_log()) == (["x!"], [])
        assert (inst.state()["startup"], inst.state()["setup_sql"]) == ({"suffix": "!"}, setup)
    with pytest.raises(OptionError, match="Did you mean 'suffix'"):
        world.instance(startup={"sufix": "!"})


@pytest.mark.parametrize(
    "options",
    [
        {"seed": "1"},
        {"seed": True},
        {"now": "2026-06-01T09:00"},
        {"now": 5},
        {"clock_mode": "slow"},
        {"now": NOW, "clock_mode": "wall"},
        {"fixture": "../other"},
        {"fixture": "missing"},
        {"startup": [1]},
        {"state_format": "none/1"},
        {"middleware": "nothing"},
        {"middleware": [5]},
        {"scenario": ["a"]},
    ],
)
def test_a_bad_reset_option_is_an_option_error(options):
    with pytest.raises(OptionError):
        notes().instance(**options)


def test_the_state_formats():
    world = notes()
    world.state_format("count/1")(lambda world, inst: {"notes": len(texts(inst))})
    with world.instance(seed=3, now=NOW, clock_mode="fixed") as inst:
        inst.call("add", text="a")
        inst.call("sql", statement="UPDATE notes SET text = 'b'")
        log = dicts(inst.change_log())
        assert (log[1]["before"], log[1]["after"]) == ({"text": "a"}, {"text": "b"})
        document = inst.state()
        assert document["state"] == {"db": {"log": log}}
        assert (document["seed"], document["now"], document["call_count"]) == (3, NOW, 2)
        assert inst.state("worldhost.state+last_step/1")["state"] == {"db": {"log": log[1:]}}
        calls = inst.state("worldhost.state+calls/1")["state"]["calls"]
        assert calls[0] == {"tool": "add", "arguments": {"text": "a"}, "error": None}
        [net] = inst.state("worldhost.state+diff/1")["state"]["db"]["diff"]
        assert (net["op"], net["after"]["text"]) == ("insert", "b")
        assert inst.state("count/1")["state"] == {"notes": 1}


def test_inspect_is_current_and_read_only():
    with notes().instance() as inst:
        view = inst.inspect()
        assert view.rows("SELECT * FROM notes") == []
        inst.call("add")
        assert view.one("SELECT count(*) AS n FROM notes") == {"n": 1}
        for statement in ("DELETE FROM notes", "PRAGMA query_only=OFF", "DROP TABLE links"):
            with pytest.raises(DbError):
                view.execute(statement)
        assert texts(inst) == ["note"]


def test_a_table_needs_a_key_unless_it_is_untracked():
    schema = SCHEMA + "CREATE TABLE cache (v TEXT);"
    with pytest.raises(WorldBug, match=r"'cache'.*no primary key"):
        worldhost.World("w", "1", schema).instance()
    with worldhost.World("w", "1", schema, untracked_tables=["cache"]).instance() as inst:
        with inst.bulk() as ctx:
            ctx.db.execute("INSERT INTO cache VALUES ('x')")
        assert inst.change_log() == []


def test_advance_moves_the_clock_and_logs_the_hooks_work_or_changes_nothing():
    world = notes()

    @world.on_advance
    def remind(ctx, since, until):
        ctx.db.execute("INSERT INTO notes VALUES ('r', ?, ?)", str(until - since), ctx.clock.iso())

    with world.instance(now=NOW, clock_mode="tick") as inst:
        inst.advance(timedelta(days=1))
        [record] = inst.change_log()
        assert (record.i, record.after["text"]) == (None, "1 day, 0:00:00")
        assert record.after["at"] == inst.clock.iso() == "2026-06-02T09:00:00.000Z"
        with pytest.raises(DbError):
            inst.advance(timedelta(days=1))
        with pytest.raises(OptionError):
            inst.advance(timedelta(days=-1))
        assert (inst.clock.iso(), inst.call_count) == ("2026-06-02T09:00:00.000Z", 0)


def test_each_of_several_statements_names_its_own_columns():
    query, wanted = "SELECT 1 AS a; SELECT 2 AS b, 3 AS c", [{"a": 1}, {"b": 2, "c": 3}]
    with notes().instance() as inst:
        assert inst.call("sql", statement=query) == inst.inspect().rows(query) == wanted


def test_hundreds_of_instances_used_in_turn_keep_their_own_rows():
    world = notes()
    instances = [world.instance() for _ in range(300)]
    for text in "ab":
        for number, inst in enumerate(instances):
            inst.call("add", text=f"{text}{number}")
    for number, inst in enumerate(instances):
        with inst:
            found = inst.call("sql", statement="SELECT text FROM notes ORDER BY rowid")
            assert found == [{"text": f"a{number}"}, {"text": f"b{number}"}]


@pytest.mark.parametrize(
    ("result", "problem"),
    [
        ({"rows": [{"a": "é"}, {"a": "x", "b": "\ud800"}]}, "no UTF-8 form at 'rows.1.b'"),
        ({"a": {"\ud800": 1}}, "no UTF-8 form at 'a'"),
        ({1: "x", 2: "\ud800"}, "no UTF-8 form at '2'"),
        ({"a": 1, "b": [0.5, float("nan")]}, "nan at 'b.1'"),
        ({"a": {1: "x", "1": "y"}}, "keys that collide as text at 'a'"),
    ],
)
def test_a_result_that_cannot_be_sent_says_where_it_is_wrong(result, problem):
    with returning(result) as inst, pytest.raises(WorldBug, match=problem):
        inst.call("write")
