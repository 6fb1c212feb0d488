"""Arguments made of very many small values. Memory is counted, never time."""

import dataclasses
import json
import tracemalloc
from datetime import date
from enum import Enum
from typing import Annotated, Any, Literal

import httpx
import pytest
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from worldhost import ArgumentError, Ctx, Limits, Tool, World
from worldhost.transport import parse_json
from worldhost.world import arguments as validation
from worldhost_http.xmlrpc import XmlRpc

SCHEMA = "CREATE TABLE t (id INTEGER PRIMARY KEY) STRICT"
MANY = 25_000
FRAME = '{"arguments":{"v":[%s]}}'


def peak_of(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


class Colour(Enum):
    RED = "red"


class Node(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")
    due: date | None = None
    data: dict[str, Any] = {}
    checked: list[int] = Field([7], validate_default=True)
    below: list["Node"] = []


class Renamed(BaseModel):
    model_config = ConfigDict(strict=True)
    items: list[int] = Field(alias="Items")


@dataclasses.dataclass
class Point:
    tags: list[str]
    colour: Colour = Colour.RED


TYPES = [
    *(Any, str, float, date, Colour, Literal[1], Node, Renamed, Point, Point | Node),
    *(list[Any], list[int], list[date], list[Node], list[Point], set[int], tuple[int, ...]),
    *(dict[str, Any], dict[int, list[int]], str | list[int], date | int | None),
    Annotated[list[int], Field(min_length=2), AfterValidator(sum)],
]
VALUES = [
    *(None, 1, "red", "2026-06-01", [], [0], [1, 2], [[1], "x"], ["2026-06-01"], {}, {"1": [2]}),
    *({"Items": [3]}, {"tags": ["a"]}, [{"tags": [[]], "colour": {"a": 1}}], {"checked": [5]}),
    {"due": "2026-06-01", "data": {"a": [[]]}, "below": [{"data": {"b": {}}}]},
    [{"due": [1], "other": [2], "below": [{"data": [3]}]}],
]


def tool_of(annotation):
    def take(ctx: Ctx, value, padding: str = "", day: date | None = None) -> None:
        """Take a value."""

    take.__annotations__["value"] = annotation
    return Tool.from_function(take)


def outcome(tool, arguments):
    try:
        return repr(tool.validate(arguments)["value"])
    except ArgumentError as error:
        return error.details


@pytest.mark.parametrize("annotation", TYPES, ids=str)
def test_large_arguments_get_the_same_values_and_errors(annotation, monkeypatch):
    tool = tool_of(annotation)
    monkeypatch.setattr(validation, "_FULLY_CHECKED_BYTES", 0)
    whole = [outcome(tool, {"value": value}) for value in VALUES]
    monkeypatch.setattr(validation, "_PARSED_AGAIN_BYTES", 0)
    assert [outcome(tool, {"value": value}) for value in VALUES] == whole


@pytest.mark.parametrize("annotation", [str, date, list[str], Node, list[Node], dict[str, Any]])
def test_validation_makes_no_copy_of_a_large_value(annotation):
    tool, crowd = tool_of(annotation), [[["x" * 10]] * 10_000]
    value = {"data": {"a": crowd}} if annotation in (Node, dict[str, Any]) else crowd
    outcome(tool, {"value": [], "padding": "." * 200_000})
    assert peak_of(lambda: outcome(tool, {"value": value}))[1] < 3 * len(json.dumps(value))


@pytest.mark.parametrize("last", [1.5, (1,)])
def test_the_log_keeps_many_values_as_they_were_sent(last):
    world = World("w", "1.0.0", SCHEMA)

    @world.tool
    def spoil(ctx: Ctx, value: Any) -> None:
        """Change the argument."""
        value[0].clear()

    with world.instance() as inst:
        inst.call("spoil", value=[[0] * MANY, last])
        assert inst.call_log()[0].arguments == {"value": [[0] * MANY, last]}


def test_many_values_are_logged_and_recorded_as_text(serve):
    world, sent = World("w", "1.0.0", SCHEMA), {"value": [[]] * MANY}
    world.tool(tool_of(Any))
    running = serve(world)
    with httpx.Client(base_url=running.url) as client:
        episode_id = client.post("/episodes").json()["episode_id"]
        for tool in ("take", '"arguments":null'):
            client.post(f"/episodes/{episode_id}/calls", json={"tool": tool, "arguments": sent})
    episode = running.server.episodes[episode_id].episode
    [record] = episode.instance.call_log()
    assert isinstance(record._arguments, bytes)
    assert record.arguments == record.to_dict()["arguments"] == sent
    assert [turn["arguments"] for turn in episode.recording().turns()] == [sent, sent]


def test_many_values_are_not_copied_before_they_are_refused():
    arguments = {"value": [[[]] * 20_001, "\ud800"]}
    world = World("w", "1.0.0", SCHEMA)
    world.tool(tool_of(Any))

    def refuse():
        with pytest.raises(ArgumentError, match="surrogate"):
            inst.invoke("take", arguments)

    with world.instance() as inst:
        assert peak_of(refuse)[1] < 700_000


@pytest.mark.parametrize("item", ['{"":0}', '"abcd"'])
def test_arguments_past_the_limit_are_unread_though_their_punctuation_is_not(item):
    frame = FRAME % ",".join([item] * 120_000)
    assert "unread" in parse_json(frame, Limits(argument_bytes=400_000))["arguments"]


@pytest.mark.parametrize("item", ["1.0000000", "0       ", '"\\u0041"', '"\\/\\/\\/"'])
def test_arguments_that_fit_are_read_however_they_are_spelled(item):
    frame = FRAME % ",".join([item] * 110_000)
    size = len(json.dumps(json.loads(frame), separators=(",", ":")))
    assert "v" in parse_json(frame, Limits(argument_bytes=size))["arguments"]


def test_a_large_neighbour_is_not_taken_for_the_arguments():
    sent = {"arguments": {"text": "." * 70_000}, "metadata": {"v": [0] * 240_000}}
    assert parse_json(json.dumps(sent), Limits(argument_bytes=100_000)) == sent


def test_xml_rpc_keeps_only_the_first_of_many_errors():
    def total(ctx: Ctx, numbers: list[int]) -> int:
        return sum(numbers)

    array = "<array><data>%s</data></array>" % ("<nil/>" * 2_000)
    call = f"<methodCall><methodName>total</methodName><params>{array}</params></methodCall>"
    rpc = XmlRpc({"total": total})
    with World("w", "1.0.0", SCHEMA).instance() as inst, inst.bulk() as ctx:
        answer, peak = peak_of(lambda: rpc.answer(ctx, call))
    assert "numbers.0: Input should be a valid integer" in answer
    assert peak < 20 * len(call)
