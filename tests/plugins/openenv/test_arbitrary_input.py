"""Whatever is sent gets a result or a classed error, and the log equals the tables' difference."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from openenv_lab import call_frame, error_code
from projecttracker import world
from projecttracker_rules import KEYS, dump
from worldhost.transport import RESET_SCHEMA

TOOLS = {tool["name"]: tool["input_schema"] for tool in world.list_tools()}
AGENT_CODES = {"INVALID_INPUT", "NOT_FOUND", "FORBIDDEN", "CONFLICT"}
AGENT_CODES |= {"invalid_arguments", "unknown_tool"}
FRAME_CODES = {"INVALID_JSON", "UNKNOWN_TYPE", "VALIDATION_ERROR"}
PLAUSIBLE = {
    "key": ["ENG-12", "ENG-3", "OPS"],
    "team": ["ENG"],
    "status": ["done", "in_progress"],
    "priority": ["high"],
    "label": ["bug", "customer"],
    "assignee_id": ["jun"],
    "user_id": ["jun", "tomas"],
    "actor_id": ["jun"],
    "project": ["billing"],
    "slug": ["billing", "fresh"],
    "limit": [1, 2**63],
    "due_date": ["2026-07-01", "0000-00-00"],
}
SQL_PARTS = [
    *("SELECT", "*", "FROM", "WHERE", "1", "key", ",", "(", ")", ";", "--", "'", '"', "?", "\0"),
    *("issues", "users", "sqlite_master", "main.issues", "n", "UNION ALL", "ORDER BY", "\ud800"),
    *("UPDATE", "SET title = 'x'", "RETURNING", "PRAGMA query_only = 0", "COMMIT", "DROP TABLE"),
    *("x'ff'", "1e999", "CAST(x'ff' AS TEXT)", "zeroblob(1e9)", "random()", "date('now')"),
    *("char(55296)", "json('{')", "count(*)"),
    "(WITH n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n)",
]

texts = st.text(max_size=12) | st.sampled_from(["\ud800", "a\0b", " ", '"*', "%", "x" * 70_000])
scalars = st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats() | texts
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


def calls_of(name):
    def value(key):
        likely = st.sampled_from(PLAUSIBLE[key]) if key in PLAUSIBLE else texts
        return st.integers(0, 9).flatmap(lambda roll: values if roll == 9 else likely)

    required, names = TOOLS[name].get("required", ()), TOOLS[name].get("properties", ())
    optional = st.lists(st.sampled_from([*names, "extra"]), max_size=2)
    arguments = optional.flatmap(
        lambda more: st.fixed_dictionaries({key: value(key) for key in [*required, *more]})
    )
    return arguments.map(lambda chosen: call_frame(name, **chosen))


calls = st.one_of([calls_of(name) for name in TOOLS])
queries = st.builds(
    lambda start, parts: call_frame("run_sql", query=" ".join([start, *parts])),
    st.sampled_from(["SELECT", "SELECT * FROM", "DELETE FROM issues", ""]),
    st.lists(st.sampled_from(SQL_PARTS), min_size=1, max_size=5),
)
actions = st.dictionaries(
    st.sampled_from(["type", "tool_name", "arguments", "metadata", "jsonrpc", "method", "params"]),
    values | st.sampled_from(["call_tool", "list_tools", "add_comment", "2.0", "tools/call"]),
)
frames = st.one_of(
    st.text(max_size=20),
    st.binary(max_size=8),
    values.map(json.dumps),
    st.fixed_dictionaries(
        {"type": st.sampled_from(["step", "state", "mcp"]) | values, "data": actions | values}
    ),
    st.builds(lambda frame, end: json.dumps(frame)[:end], calls, st.integers(0, 90)),
)
reset_options = st.dictionaries(
    st.sampled_from([*RESET_SCHEMA, "episode_id"]),
    values,
    min_size=1,
    max_size=2,
)
seeded = settings(max_examples=40, suppress_health_check=list(HealthCheck))


@pytest.fixture
def tracker(serve, dial):
    running = serve(world, limits={"sql_steps": 100_000})
    return running, dial(running)


def replayed(tables, log):
    for record in log:
        rows, key = tables[record["table"]], [record["key"][c] for c in KEYS[record["table"]]]
        key = key[0] if len(key) == 1 else tuple(key)
        if record["op"] == "delete":
            assert rows.pop(key) == record["before"]
        else:
            assert (record["before"] or {}).items() <= rows.get(key, {}).items()
            rows[key] = rows.get(key, {}) | record["after"]
    return tables


def check_classed(reply):
    data = reply["data"]
    if reply["type"] == "error":
        assert data["code"] in FRAME_CODES, data
    elif reply["type"] == "mcp":
        assert "internal error" not in json.dumps(data)
    elif reply["type"] == "observation" and data["observation"].get("error"):
        assert error_code(data) in AGENT_CODES, data


@pytest.mark.parametrize("sent", [calls, queries, frames], ids=["arguments", "sql", "frames"])
def test_nothing_loses_a_row_or_ends_the_episode(tracker, sent):
    running, wire = tracker

    @seeded
    @given(st.lists(sent, min_size=4, max_size=10))
    def play(batch):
        episode_id = wire.reset(fixture="small_startup")["metadata"]["episode_id"]
        instance = running.server.episodes[episode_id].episode.instance
        before = dump(instance)
        for frame in batch:
            check_classed(wire.ask(frame))
        assert wire.result("create_label", name="still-alive")["name"] == "still-alive"
        assert replayed(before, wire.state()["state"]["db"]["log"]) == dump(instance)

    play()


def test_any_reset_options_start_an_episode_or_are_refused_with_a_cause(tracker):
    _, wire = tracker

    @settings(seeded, max_examples=200)
    @given(reset_options)
    def play(options):
        reply = wire.ask({"type": "reset", "data": options})
        if reply["type"] == "error":
            code = reply["data"]["worldhost_error"]["code"]
            assert code in ("invalid_options", "unknown_episode"), reply
        else:
            assert wire.state()["step_count"] == 0

    play()
