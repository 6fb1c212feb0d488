import json
from typing import Any

import pytest

import worldhost
from notes_world import notes, texts
from worldhost import ArgumentError, DbError, Limits, ToolError
from worldhost.recordings import parse_json

FORMATS = ["worldhost.state/1", *(f"worldhost.state+{x}/1" for x in ("last_step", "calls", "diff"))]


@pytest.fixture
def world():
    made = notes()

    @made.tool
    def take(ctx, value: Any = None) -> None:
        pass

    @made.tool
    def give(ctx, size: int) -> str:
        ctx.db.execute("INSERT INTO notes VALUES (?, 'given', NULL)", ctx.ids.uuid())
        return "x" * (size - 2)

    @made.tool
    def link(ctx, id: int) -> None:
        ctx.db.execute("INSERT INTO links VALUES (?, NULL)", id)

    return made


def nested(depth):
    value = 0
    for _ in range(depth):
        value = [value]
    return value


def assert_serialises(inst):
    for name in FORMATS:
        json.dumps(inst.state(name), allow_nan=False, ensure_ascii=False).encode()


@pytest.mark.parametrize(
    "arguments",
    [
        {"value": "\ud800"},
        {"value": {"\ud800": 1}},
        {"\ud800": 1},
        {"value": [float("nan")]},
        {"value": float("-inf")},
        {"value": 10**5000},
        {"value": nested(100_000)},
        {"value": "x" * 5_000_000},
        {"value": [0] * 3_000_000},
        parse_json('{"value":' + "[" * 200_000 + "]" * 200_000 + "}"),
        parse_json('{"value":' + "9" * 10_000 + "}"),
        [1],
        "text",
        None,
    ],
    ids=range(14),
)
def test_what_no_tool_may_be_sent_is_refused_and_the_episode_goes_on(world, arguments):
    with world.instance() as inst:
        with pytest.raises(ArgumentError):
            inst.invoke("take", arguments)
        inst.call("add")
        assert inst.call_count == 2
        assert_serialises(inst)


def test_nul_is_stored_faithfully_and_a_huge_integer_is_a_tool_error(world):
    with world.instance() as inst:
        inst.call("add", text="a\0b")
        assert texts(inst) == [inst.change_log()[0].after["text"]] == ["a\0b"]
        inst.call("link", id=2**63 - 1)
        with pytest.raises(DbError):
            inst.call("link", id=2**63)
        assert_serialises(inst)


def test_text_that_is_not_utf8_rolls_back(world):
    with world.instance() as inst:
        with pytest.raises(DbError):
            inst.call("sql", statement="INSERT INTO notes VALUES ('a', CAST(x'ff' AS TEXT), NULL)")
        assert texts(inst) == inst.change_log() == []


@pytest.mark.parametrize("character", ["x", "é", "\n"])
def test_arguments_may_be_exactly_as_large_as_the_limit(world, character):
    worldhost.set_limits(Limits(argument_bytes=1012))
    text = character * (1000 if character == "x" else 500)
    with world.instance() as inst:
        inst.call("take", value=text)
        with pytest.raises(ArgumentError, match="larger than 1012"):
            inst.call("take", value=text + "x")


def test_arguments_may_be_exactly_as_deep_as_the_limit(world):
    with world.instance() as inst:
        inst.call("take", value=nested(63))
        with pytest.raises(ArgumentError, match="more than 64 deep"):
            inst.call("take", value=nested(64))


def test_a_result_past_the_limit_rolls_back(world):
    with world.instance() as inst:
        inst.call("give", size=Limits().result_bytes)
        with pytest.raises(ToolError, match="larger than"):
            inst.call("give", size=Limits().result_bytes + 1)
        assert texts(inst) == ["given"]


@pytest.mark.parametrize("value", ["5", 1.5, True, 0])
def test_a_limit_is_a_whole_number_above_zero(value):
    with pytest.raises(worldhost.ConfigError, match="sql_rows"):
        worldhost.Limits(sql_rows=value)
