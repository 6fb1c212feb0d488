"""A grade's work grows with the rows that changed, and no faster. It is counted, not timed."""

import sys

import pytest

from worldhost import Scenario, World, expect

SCHEMA = """
CREATE TABLE tasks (id INTEGER PRIMARY KEY, status TEXT, closed_at TEXT) STRICT;
CREATE TABLE posts (id TEXT PRIMARY KEY, title TEXT) STRICT;
CREATE TABLE replies (id TEXT PRIMARY KEY, post TEXT REFERENCES posts, body TEXT, at TEXT) STRICT;
"""
world = World("many", "1", SCHEMA, default_clock_mode="tick")


@world.tool
def close(ctx, ids: list[int]) -> None:
    """Close tasks."""
    query = "UPDATE tasks SET status = 'done', closed_at = ? WHERE id = ?"
    ctx.db.executemany(query, [(ctx.clock.iso(), each) for each in ids])


@world.tool
def post(ctx, ids: list[int]) -> None:
    """Make posts, each with a reply."""
    for each in ids:
        made = ctx.ids.uuid()
        ctx.db.execute("INSERT INTO posts VALUES (?, ?)", made, f"Post {each}")
        reply = ctx.ids.uuid(), made, f"See {made}", ctx.clock.iso()
        ctx.db.execute("INSERT INTO replies VALUES (?, ?, ?, ?)", *reply)


def done(count, where=None):
    return expect.updated("tasks", where, to={"status": "done"}, count=count)


def replies(count):
    where = {"post": expect.key_of("posts", {"title": expect.contains("Post")})}
    return expect.inserted("replies", where, count=count)


def work(rows, tool, expectations):
    ids = list(range(rows))
    solution = [expect.step(tool, {"ids": ids})]
    scenario = Scenario("x", "Do it.", expectations=expectations(rows), solution=solution)
    setup = f"INSERT INTO tasks (id) SELECT value FROM json_each('{ids}')"
    steps = 0

    def count(*_):
        nonlocal steps
        steps += 1
        return count

    with world.instance(scenario=scenario, setup_sql=setup) as inst:
        inst.call(tool, ids=ids[::-1])
        tracer = sys.gettrace()
        sys.settrace(count)
        try:
            graded = inst.grade()
        finally:
            sys.settrace(tracer)
    assert graded.passed, str(graded)
    return steps


@pytest.mark.parametrize(
    ("tool", "expectations"),
    [
        ("close", lambda n: [done(n // 2), done(n // 2, {"id": expect.at_most(n // 2 - 1)})]),
        ("close", lambda n: [expect.same_as_solution()]),
        ("post", lambda n: [expect.inserted("posts", count=n), replies(n)]),
        ("post", lambda n: [expect.same_as_solution()]),
    ],
)
def test_ten_times_the_rows_take_ten_times_the_work(tool, expectations):
    assert work(200, tool, expectations) < 11 * work(20, tool, expectations)
