import datetime as dt
import ipaddress
import uuid
from decimal import Decimal
from pathlib import Path

from openenv_lab import Colour, Person, Span, error_code

KEY = "12345678-1234-5678-1234-567812345678"
FORMS = [
    ("count", 5, 5),
    ("ratio", 2, 2.0),
    ("pair", [1, "a"], (1, "a")),
    ("tags", [1, 2], {1, 2}),
    ("key", KEY, uuid.UUID(KEY)),
    ("price", "1.50", Decimal("1.50")),
    ("moment", "2026-06-01T09:00:00", dt.datetime(2026, 6, 1, 9)),
    ("day", "2026-06-01", dt.date(2026, 6, 1)),
    ("hour", "09:30:00", dt.time(9, 30)),
    ("colour", "red", Colour.RED),
    ("blob", "abc", b"abc"),
    ("path", "a/b", Path("a/b")),
    ("address", "192.0.2.1", ipaddress.IPv4Address("192.0.2.1")),
    ("spans", [{"days": 3}], [Span(3)]),
    ("point", {"x": 1}, {"x": 1}),
    ("person", {"born": "2000-01-02"}, Person(born=dt.date(2000, 1, 2))),
]
COERCIONS = [
    ("count", "5", "count"),
    ("count", 5.0, "count"),
    ("count", True, "count"),
    ("flag", 1, "flag"),
    ("flag", "true", "flag"),
    ("ratio", "1.5", "ratio"),
    ("text", 5, "text"),
    ("pair", ["1", "a"], "pair.0"),
    ("tags", "[1]", "tags"),
    ("day", 86400, "day"),
    ("colour", "RED", "colour"),
    ("spans", [{"days": "3"}], "spans.0.days"),
    ("point", {"x": 1.0}, "point.x"),
    ("person", '{"born": "2000-01-02"}', "person"),
    ("undeclared", 1, "undeclared"),
]


def raw_call(wire, tool, arguments):
    frame = f'{{"type":"step","data":{{"tool_name":"{tool}","arguments":{arguments}}}}}'
    return wire.ask(frame)["data"]


def test_each_json_form_arrives_as_its_python_object(wire):
    for name, sent, wanted in FORMS:
        assert wire.result("typed", **{name: sent}) == repr(wanted)


def test_each_coercion_is_refused_at_its_path(wire):
    for name, sent, path in COERCIONS:
        violations = wire.call("typed", **{name: sent})["metadata"]["worldhost_error"]["details"]
        assert [each["path"] for each in violations["violations"]] == [path]


def test_odd_values_are_the_agents_mistake_and_not_the_frames(wire):
    values = ['"\\ud800"', '{"\\udfff":1}', "NaN", "-Infinity", "1e999", "9" * 5000]
    values += ["[" * depth + "]" * depth for depth in (100, 300, 100_000)]
    for arguments in [*(f'{{"value":{value}}}' for value in values), "[]", '"{}"', "null", "5"]:
        assert error_code(raw_call(wire, "echo", arguments)) == "invalid_arguments", arguments[:40]
    assert wire.state()["step_count"] == len(values) + 4


def test_unusual_values_survive_the_round_trip(wire):
    for value in ["a\0b", "\u2028😀%b%s", 2**64, -0.0, None, False, {"tools": []}, {"data": 1}]:
        assert repr(wire.result("echo", value=value)) == repr(value)
    reply = raw_call(wire, "echo", '{"value":1,"value":2}')
    assert reply["observation"]["result"] == {"data": 2}
