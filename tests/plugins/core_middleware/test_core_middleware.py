import json
import logging
from typing import Any, Literal

import pytest
from pydantic import BaseModel, ConfigDict

import worldhost
from worldhost.helpers import run_sql


class Span(BaseModel):
    model_config = ConfigDict(strict=True)
    days: int
    parts: list["Span"] = []


FAILURES = {
    "own": lambda: worldhost.ToolError("NOT_FOUND", "no such note"),
    "timeout": worldhost.CallTimeout,
    "bug": lambda: worldhost.WorldBug("for the author"),
    "crash": lambda: KeyError("hunter2"),
}


def make_world():
    world = worldhost.World("notes", "1", "CREATE TABLE notes (id INTEGER PRIMARY KEY) STRICT;")
    world.tool(run_sql(tables=["notes"]))

    @world.tool
    def add(ctx, id: int | None = None) -> float:
        ctx.db.execute("INSERT INTO notes VALUES (?)", id)
        return ctx.ids.random.random()

    @world.tool
    def fail(ctx, how: str) -> None:
        raise FAILURES[how]()

    @world.tool
    def echo(
        ctx,
        count: int = 0,
        ratio: float = 0,
        flag: bool = False,
        text: str = "",
        maybe: int | None = None,
        either: int | str = 0,
        anything: Any = None,
        tags: list[str] | None = None,
        pair: tuple[int, bool] | None = None,
        scores: dict[str, int] | None = None,
        state: Literal["open", "done"] = "open",
        span: Span | None = None,
    ) -> dict:
        return ctx.call.arguments

    return world


WORLD = make_world()


def using(name, seed=0, **options):
    return WORLD.instance(seed=seed, middleware={name: options})


def failure(inst, tool, **arguments):
    with pytest.raises(worldhost.ToolError) as caught:
        inst.call(tool, **arguments)
    return caught.value


def outcomes(inst, count, tool="add"):
    found = []
    for _ in range(count):
        try:
            inst.call(tool)
            found.append("ok")
        except worldhost.ToolError as error:
            found.append(error.code)
    return found


CODES = {"invalid_arguments": "INVALID", "db_error": "STORAGE", "internal": "OOPS"}


def test_error_handler_restates_the_hosts_errors(caplog):
    world = make_world()
    world.use("error_handler", codes=CODES)
    with world.instance() as inst:
        invalid = failure(inst, "add", id="1")
        assert (invalid.code, invalid.details["violations"][0]["path"]) == ("INVALID", "id")
        assert not caplog.records
        inst.call("add", id=1)
        assert failure(inst, "add", id=1).to_dict() == {
            "code": "STORAGE",
            "message": "database error",
            "details": None,
        }
        crash = failure(inst, "fail", how="crash")
        assert crash.to_dict() == {"code": "OOPS", "message": "internal error", "details": None}
    assert "UNIQUE constraint" in caplog.text
    assert "hunter2" in caplog.text


def test_error_handler_passes_the_rest_through(caplog):
    with using("error_handler", codes=CODES) as inst:
        assert failure(inst, "fail", how="own").code == "NOT_FOUND"
        assert isinstance(failure(inst, "fail", how="timeout"), worldhost.CallTimeout)
        mistake = failure(inst, "run_sql", query="SELECT x")
        assert (mistake.code, mistake.message) == ("db_error", "no such column: x")
        assert not caplog.records
        with pytest.raises(worldhost.WorldBug):
            inst.call("fail", how="bug")
    with using("error_handler", codes={"query_error": "SQL"}) as inst:
        assert failure(inst, "run_sql", query="SELECT x").code == "SQL"
        assert failure(inst, "fail", how="crash").code == "internal"


def test_trace_logs_one_line_of_json_for_each_call(caplog):
    with using("trace", arguments=True) as inst:
        inst.call("echo", text="two\nlines")
        failure(inst, "echo", ratio=b"not JSON")
        inst.call("echo", text="x" * 10_000)
        with pytest.raises(KeyError):
            inst.call("fail", how="crash")
    lines = [r.getMessage() for r in caplog.records if r.name == "worldhost.trace"]
    assert all("\n" not in line and len(line) < 3000 for line in lines)
    first, second, _, last = map(json.loads, lines)
    assert first.pop("ms") >= 0
    assert first == {
        "instance": inst.id,
        "call": 0,
        "tool": "echo",
        "outcome": "ok",
        "arguments": {"text": "two\nlines"},
    }
    assert (second["outcome"], second["code"]) == ("error", "invalid_arguments")
    assert (last["outcome"], last["exception"]) == ("exception", "KeyError")


def test_trace_prints_when_logging_is_not_set_up(monkeypatch, capsys):
    monkeypatch.setattr(logging.getLogger("worldhost.trace"), "propagate", False)
    with using("trace") as inst:
        inst.call("echo", text="private")
    assert json.loads(capsys.readouterr().err).keys() == {
        "instance",
        "call",
        "tool",
        "outcome",
        "ms",
    }


def test_faults_follow_the_seed_and_leave_the_worlds_draws_alone():
    def play(seed):
        with using("faults", seed, probability=0.5) as inst:
            return outcomes(inst, 40)

    assert play(1) == play(1) != play(2)
    assert 10 < play(1).count("unavailable") < 30
    with using("faults", probability=1e-12) as faulty, WORLD.instance(seed=0) as plain:
        assert faulty.call("add") == plain.call("add")


def test_faults_strike_by_call_number_and_by_a_tools_own_count():
    rules = [{"calls": [0], "code": "DOWN"}, {"tools": ["ec*"], "nth": [2]}]
    with using("faults", rules=rules) as inst:
        assert outcomes(inst, 3) == ["DOWN", "ok", "ok"]
        assert outcomes(inst, 3, "echo") == ["ok", "unavailable", "ok"]
        assert [record.i for record in inst.change_log()] == [1, 2]
        assert [i for i, call in enumerate(inst.call_log()) if "fault:error" in call.marks] == [
            0,
            4,
        ]


def test_a_rate_limit_lasts_and_then_lifts():
    with using(
        "faults", kind="rate_limit", probability=1, lasts=2, times=1, retry_after=30
    ) as inst:
        assert failure(inst, "add").details == {"retry_after": 30}
        assert outcomes(inst, 3) == ["rate_limited", "ok", "ok"]


def test_a_lost_reply_commits_and_looks_the_same_if_it_did_not():
    with using("faults", kind="lost_reply", calls=[0, 1]) as inst:
        assert failure(inst, "add", id=1).to_dict() == failure(inst, "add", id=1).to_dict()
        assert [record.key for record in inst.change_log()] == [{"id": 1}]
        assert inst.call_log()[0].marks == ("fault:lost_reply",)


def test_a_fork_carries_the_faults_and_the_budget_and_other_instances_do_not():
    world = make_world()
    world.use("call_budget", calls=25)
    world.use("faults", probability=0.3, nth=[7], lasts=2)
    with world.instance(seed=3) as inst, world.instance(seed=3) as other:
        start = outcomes(inst, 7)
        with inst.fork() as twin:
            rest = outcomes(inst, 20)
            assert outcomes(twin, 20) == rest
        assert outcomes(other, 27) == start + rest
        assert rest[-2:] == ["call_budget_exceeded"] * 2


def test_call_budget_counts_failed_calls_too():
    with using("call_budget", calls=2) as inst:
        failure(inst, "add", id="1")
        assert outcomes(inst, 3) == ["ok", "call_budget_exceeded", "call_budget_exceeded"]
        assert len(inst.change_log()) == 1
        assert inst.call_log()[-1].marks == ("call_budget",)


@pytest.mark.parametrize(
    ("name", "sent", "meant"),
    [
        ("count", "5", 5),
        ("count", 5.0, 5),
        ("count", " -5.0 ", -5),
        ("ratio", "0.5", 0.5),
        ("flag", "True", True),
        ("text", 12, "12"),
        ("maybe", "null", None),
        ("maybe", "None", None),
        ("tags", '["a", 1]', ["a", "1"]),
        ("tags", "a", ["a"]),
        ("pair", ["1", "false"], [1, False]),
        ("scores", '{"a": "1"}', {"a": 1}),
        ("state", "Done", "done"),
        ("span", '{"days": 1, "parts": [{"days": "2"}]}', {"days": 1, "parts": [{"days": 2}]}),
    ],
)
def test_lenient_arguments_repairs_what_strict_refuses(name, sent, meant):
    with WORLD.instance() as strict:
        assert failure(strict, "echo", **{name: sent}).code == "invalid_arguments"
    with using("lenient_arguments") as inst, WORLD.instance() as strict:
        assert repr(inst.call("echo", **{name: sent})) == repr(strict.call("echo", **{name: meant}))
        record = inst.call_log()[0]
        assert (record.arguments, record.marks) == ({name: sent}, (f"repaired:{name}",))


def test_lenient_arguments_leaves_valid_arguments_alone():
    valid = {"text": "5", "either": "5", "anything": "[1]", "tags": ["null"], "ratio": 1}
    with using("lenient_arguments") as inst:
        assert inst.call("echo", **valid).items() >= valid.items()
        assert inst.call_log()[0].marks == ()


@pytest.mark.parametrize(
    "arguments",
    [
        {"count": "5.5"},
        {"count": True},
        {"count": "true"},
        {"count": "9007199254740993.0"},
        {"count": "9" * 3990},
        {"count": "9" * 5000},
        {"ratio": "NaN"},
        {"flag": 1},
        {"text": None},
        {"tags": '["a", '},
        {"tags": '["\\ud800"]'},
        {"scores": "[" * 100_000},
        {"span": '{"days": 1, "parts": [' * 40 + "]}" * 40},
        {"state": "opened"},
        {"other": "1"},
    ],
)
def test_lenient_arguments_does_not_guess(arguments):
    with using("lenient_arguments") as inst:
        assert failure(inst, "echo", **arguments).code == "invalid_arguments"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("error_handler", {"codes": {"intrnal": "X"}}, "unknown option 'intrnal'.*internal"),
        ("error_handler", {"codes": {"internal": 5}}, "codes.internal"),
        ("trace", {"level": "loud"}, "level.*'debug'"),
        ("faults", {}, "say when"),
        ("faults", {"probability": 2}, "probability"),
        ("faults", {"nth": [1], "message": "\ud800"}, "message"),
        ("faults", {"rules": [{"kind": "fire", "nth": [1]}]}, "rules.0.kind"),
        ("faults", {"rules": [], "nth": [1]}, "unknown option 'nth'"),
        ("call_budget", {}, "calls"),
        ("call_budget", {"calls": True}, "calls"),
        ("lenient_arguments", {"very": True}, "unknown option 'very'"),
    ],
)
def test_bad_options_are_named(name, options, message):
    with pytest.raises(worldhost.OptionError, match=f"middleware '{name}'.*{message}"):
        using(name, **options)


def test_a_fault_for_no_tool_warns_once_with_the_nearest_name(caplog):
    name = next(iter(WORLD.tools))
    for _ in range(2):
        with using("faults", tools=[f"{name}x", f"{name[0]}*"], nth=[1]) as inst:
            [warning] = inst.warnings
    assert f"'{name}x' matches no tool" in warning and name in warning.partition("Did you mean")[2]
    assert caplog.messages == [warning]
