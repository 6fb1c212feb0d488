"""The parsers to fuzz. Each target takes bytes, and raises only for a fault of the parser."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from worldhost import Instance, Limits, Scenario, World, WorldBug, expect, sqltext
from worldhost.jsontext import parse_json
from worldhost_authoring.importing.load import load_files
from worldhost_authoring.importing.source import Options, Source
from worldhost_grading.files import read_yaml
from worldhost_http.xmlrpc import XmlRpc

_SCHEMA = """
CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT, price REAL, made_at TEXT) STRICT;
"""
_WORLD = World("fuzz", "1", _SCHEMA)
_RPC = XmlRpc({"echo": lambda ctx, *params: len(params)})
_FOLDER = tempfile.TemporaryDirectory()
_ANSWERS = [
    Scenario(id="number", prompt="How many?", expectations=[expect.answer(7)]),
    Scenario(id="list", prompt="Which?", expectations=[expect.answer(["ENG-1", "Ann Lee"])]),
    Scenario(id="verdict", prompt="Is it?", expectations=[expect.answer(True)]),
    Scenario(id="mention", prompt="Tell.", expectations=[expect.mentions("2026-06-01", 4.5)]),
    Scenario(id="typed", prompt="?", answer_type=list[int], expectations=[expect.answer([1])]),
]


class Target(NamedTuple):
    run: Callable[[bytes], object]
    seeds: list[bytes]


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _file(name: str, data: bytes) -> Path:
    path = Path(_FOLDER.name, name)
    path.write_bytes(data)
    return path


def json_depth(data: bytes) -> None:
    # The second is deep enough for the parser of last resort.
    for text in (data, b"[" * 20_000 + data):
        with suppress(ValueError):
            parse_json(text, Limits(argument_bytes=1000))


def sql_tokens(data: bytes) -> None:
    sql = _text(data)
    for token in sqltext.tokens(sql):
        assert sql.startswith(token.text, token.offset)
        sqltext.unquote(token.text)
    sqltext.hashed_form(sql)
    assert len(sqltext.without_internal_tables(sql)) == len(sql)


def delimited(data: bytes) -> None:
    source = Source("t", "t.csv", _file("t.csv", data), Options())
    with _WORLD.instance() as instance, suppress(WorldBug), instance.bulk() as ctx:
        load_files(ctx, [source], replace=False)


def xmlrpc(data: bytes) -> None:
    with _WORLD.instance() as instance, instance.bulk() as ctx:
        reply = _RPC.answer(ctx, data)
    assert "<methodResponse>" in reply
    assert "<string>internal error</string>" not in reply


def scenario_yaml(data: bytes) -> None:
    with suppress(WorldBug):
        read_yaml(_file("scenarios.yaml", data), None)


@cache
def _graded_instances() -> list[Instance]:
    return [_WORLD.instance(scenario=scenario) for scenario in _ANSWERS]


def answers(data: bytes) -> None:
    for instance in _graded_instances():
        grade = instance.grade(_text(data))
        assert grade.ungradeable is None, grade.ungradeable


TARGETS = {
    "json": Target(json_depth, [b'{"id":1,"arguments":{"a":[[],{"b":"c\\"\\u00e9"},1e9]}}']),
    "sql": Target(
        sql_tokens,
        [b"SELECT [a], 'b''c', \"d\", `e`, $f(g) -- h\n/* i */", b"CREATE TABLE sqlite_stat1(a);"],
    ),
    "delimited": Target(
        delimited,
        [b'id,name,price,made_at\n1,"A ""b""",1.50,2026-06-01 09:00\n', b"id;price\n2;1.234,5\n"],
    ),
    "xmlrpc": Target(
        xmlrpc,
        [
            b"<methodCall><methodName>echo</methodName><params><param><value><array><data>"
            b"<value><int>1</int></value><value><struct><member><name>a</name><value>b</value>"
            b"</member></struct></value></data></array></value></param></params></methodCall>"
        ],
    ),
    "yaml": Target(
        scenario_yaml,
        [
            b"version: 1\ndefaults: &d {tags: [a]}\nscenarios:\n- <<: *d\n  id: s\n"
            b"  prompt: Add ${n}\n  variants: [{n: 1}]\n  answer_type: int\n"
            b"  expectations:\n  - answer: 7\n  solution:\n  - add: {x: 1.5}\n"
        ],
    ),
    "answers": Target(
        answers,
        [
            b"Yes, **seven** (7), not 8: ENG-1 and Ann Lee, on 1 June 2026 for $4.50.",
            b"<think>a</think>\n```json\n[1]\n```",
        ],
    ),
}
