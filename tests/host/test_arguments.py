import dataclasses
import datetime as dt
import enum
import functools
from collections.abc import Callable
from decimal import Decimal
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Literal
from uuid import UUID

import pydantic
import pytest
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from notes_world import notes
from worldhost import ArgumentError, Tool, WorldBug

AN_ID = "8c5e1b0e-51a4-4d4c-9f0a-3f6f6f0c1d2e"


class Colour(enum.Enum):
    RED = "red"


class Shade(enum.StrEnum):
    DARK = "dark"


class Level(enum.IntEnum):
    LOW = 1


@dataclasses.dataclass
class Span:
    days: int


class Shape(TypedDict):
    sides: int


class Strict(BaseModel):
    model_config = ConfigDict(strict=True)
    count: int


class Tuned(BaseModel, strict=True):
    mode: Literal[1] = 1
    gain: float = 0


class Lax(BaseModel):
    count: int


@pydantic.dataclasses.dataclass
class LaxData:
    count: int


@pydantic.with_config(ConfigDict(extra="forbid"))
class LaxDict(TypedDict):
    count: int


@dataclasses.dataclass
class HoldsLax:
    inner: list[Lax]


def taking(annotation):
    def take(ctx, value):
        return None

    take.__annotations__["value"] = annotation
    return Tool.from_function(take)


def received(annotation, value):
    world, seen = notes(), []

    def take(ctx, value):
        seen.append(value)

    take.__annotations__["value"] = annotation
    world.tool(take)
    with world.instance() as inst:
        inst.call("take", value=value)
    return seen[0]


@pytest.mark.parametrize(
    ("annotation", "sent", "wanted"),
    [
        (tuple[int, str], [1, "a"], (1, "a")),
        (set[int], [1, 2], {1, 2}),
        (UUID, AN_ID, UUID(AN_ID)),
        (Decimal, "1.50", Decimal("1.50")),
        (dt.datetime, "2026-06-01T09:00:00Z", dt.datetime(2026, 6, 1, 9, tzinfo=dt.UTC)),
        (dt.date, "2026-06-01", dt.date(2026, 6, 1)),
        (dt.time, "09:30:00", dt.time(9, 30)),
        (Colour, "red", Colour.RED),
        (Level, 1, Level.LOW),
        (Literal[Shade.DARK], "dark", Shade.DARK),
        (Literal[1, 2], 2, 2),
        (bytes, "abc", b"abc"),
        (Path, "a/b", Path("a/b")),
        (IPv4Address, "192.0.2.1", IPv4Address("192.0.2.1")),
        (Span, {"days": 2}, Span(2)),
        (Shape, {"sides": 3}, {"sides": 3}),
        (Strict, {"count": 1}, Strict(count=1)),
        (Tuned, {"mode": 1, "gain": 2}, Tuned(gain=2)),
        (dict[int, str], {"1": "a"}, {1: "a"}),
        (float, 5, 5.0),
        (Annotated[int, Field(strict=False)], "5", 5),
    ],
)
def test_a_json_form_and_its_python_object_both_arrive_as_the_object(annotation, sent, wanted):
    for value in (sent, wanted):
        got = received(annotation, value)
        assert (got, type(got)) == (wanted, type(wanted))


@pytest.mark.parametrize(
    ("annotation", "sent"),
    [
        *[(int, value) for value in ("5", 5.0, True, None)],
        *[(Literal[1], value) for value in (True, 1.0, "1")],
        *[(Level, value) for value in (True, 1.0)],
        (Literal[True], 1),
        (bool, 1),
        (str, 5),
        (float, True),
        (list[int], ["5"]),
        (Span, {"days": "2"}),
        (Shape, {"sides": 3, "other": 1}),
        (Strict, {"count": "1"}),
        (Decimal, "NaN"),
    ],
)
def test_a_coercion_is_refused(annotation, sent):
    with pytest.raises(ArgumentError):
        received(annotation, sent)


def test_one_python_object_puts_the_whole_call_in_python_mode():
    assert received(tuple[UUID, dt.date], [AN_ID, "2026-06-01"])[0] == UUID(AN_ID)
    with pytest.raises(ArgumentError):
        received(tuple[UUID, dt.date], (UUID(AN_ID), "2026-06-01"))


def test_all_violations_come_at_once_with_dotted_paths():
    def plan(ctx, spans: list[Span] | None, name: str): ...

    with pytest.raises(ArgumentError) as raised:
        Tool.from_function(plan).validate({"spans": [{"days": "x"}], "other": 1})
    found = {(each["path"], each["type"]) for each in raised.value.violations}
    assert found == {
        ("spans.0.days", "int_type"),
        ("name", "missing"),
        ("other", "extra_forbidden"),
    }


def test_aliases_factories_and_docstrings_shape_the_schema():
    def send(
        ctx,
        sender: Annotated[str, Field(alias="from")],
        tags: Annotated[list[str], Field(default_factory=list)],
        copies: int = 1,
    ):
        """Send it.

        Args:
            copies: How many
                to send.
        """

    tool = Tool.from_function(send)
    assert tool.validate({"from": "a"}) == {"sender": "a", "tags": [], "copies": 1}
    assert tool.input_schema["required"] == ["from"]
    assert tool.input_schema["properties"]["copies"]["description"] == "How many to send."


@pytest.mark.parametrize(
    "annotation",
    [
        Literal[Colour.RED],
        list[Literal[b"x"]],
        Lax,
        LaxData,
        LaxDict,
        dict[str, HoldsLax],
        Callable[[], int],
        type("Opaque", (), {}),
        "Undefined",
    ],
)
def test_registration_refuses_a_type_and_names_the_parameter(annotation):
    with pytest.raises(WorldBug, match="tool 'take', parameter 'value'"):
        taking(annotation)


async def is_async(ctx): ...
def is_generator(ctx):
    yield


def takes_args(ctx, *values: int): ...
def unannotated(ctx, value): ...
def mutable(ctx, value: list[int] = []): ...  # noqa: B006
def no_context(value: str): ...
def add(ctx): ...


@pytest.mark.parametrize(
    ("function", "says"),
    [
        (is_async, "async"),
        (is_generator, "generator"),
        (takes_args, "by name"),
        (unannotated, "no annotation"),
        (mutable, "mutable"),
        (no_context, "add `ctx`"),
        (add, "already"),
        (lambda ctx: None, "not a tool name"),
    ],
)
def test_registration_refuses_a_function(function, says):
    with pytest.raises(WorldBug, match=says):
        notes().tool(function)


def test_the_call_log_keeps_its_own_copy_of_the_arguments():
    world = notes()

    @world.tool
    def spoil(ctx, value: Any):
        value["items"].append(2)

    with world.instance() as inst:
        inst.call("spoil", value={"items": [1]})
        inst.call_log()[0].arguments["value"]["items"].clear()
        assert inst.call_log()[0].arguments == {"value": {"items": [1]}}


def test_a_partial_takes_the_name_and_docstring_of_its_function():
    def scale(ctx, value: int, by: int):
        """Multiply."""

    tool = Tool.from_function(functools.partial(scale, by=2))
    assert (tool.name, tool.description) == ("scale", "Multiply.")


@pytest.mark.parametrize("sent", [{"mode": True}, {"gain": 10**400}])
def test_numbers_are_exact_inside_a_model_too(sent):
    with pytest.raises(ArgumentError):
        received(Tuned, sent)
