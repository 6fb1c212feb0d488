"""Expectations that select an actor, and solutions with steps by several."""

import pytest

import worldhost
from worldhost import Scenario, World, WorldBug, expect
from worldhost.helpers import wait
from worldhost.scenarios import load_scenarios

world = World(
    "desk",
    "1",
    """CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT, state TEXT, due REAL) STRICT;
    INSERT INTO notes VALUES (1, 'first', 'open', NULL);""",
    default_clock_mode="fixed",
)
world.tool(wait())


@world.tool
def add(ctx, body: str) -> None:
    """Add a note."""
    ctx.db.execute("INSERT INTO notes VALUES (NULL, ?, 'open', NULL)", body)


@world.tool
def edit(ctx, id: int = 1, body: str | None = None, state: str | None = None) -> None:
    """Edit a note."""
    sql = "UPDATE notes SET body = coalesce(?, body), state = coalesce(?, state) WHERE id = ?"
    ctx.db.execute(sql, body, state, id)


@world.tool
def remove(ctx) -> None:
    """Delete the first note."""
    ctx.db.execute("DELETE FROM notes WHERE id = 1")


def grade(expectations, *calls, **fields):
    scenario = Scenario("s", "Do it.", reset={"actor": "ana"}, expectations=expectations, **fields)
    with world.instance(scenario=scenario) as instance:
        for actor, tool, arguments in calls:
            instance.invoke(tool, arguments, actor=actor)
        graded = instance.grade()
    assert graded.ungradeable is None
    return graded


ANY = expect.allow("notes")


@pytest.mark.parametrize(
    ("expectations", "tool", "arguments"),
    [
        ([expect.called("add", actor="bo"), ANY], "add", {"body": "x"}),
        ([expect.not_called("add", actor="ana"), ANY], "add", {"body": "x"}),
        ([expect.inserted("notes", {"body": "x"}, actor="bo")], "add", {"body": "x"}),
        ([expect.updated("notes", to={"state": "done"}, actor="bo")], "edit", {"state": "done"}),
        ([expect.deleted("notes", actor="bo")], "remove", {}),
        ([expect.called("add"), expect.allow("notes", actor="bo")], "add", {"body": "x"}),
        ([expect.unchanged("notes", actor="ana"), ANY], "edit", {"body": "x"}),
        ([expect.unchanged(actor="ana"), ANY], "remove", {}),
    ],
)
def test_the_same_call_passes_only_from_the_right_actor(expectations, tool, arguments):
    assert grade(expectations, ("bo", tool, arguments)).passed
    assert not grade(expectations, (None, tool, arguments)).passed


def test_each_column_of_a_shared_row_belongs_to_its_own_writer():
    wanted = [
        expect.updated("notes", to={"state": "done"}, actor="bo"),
        expect.allow("notes", columns=["body"], actor="ana"),
    ]
    close, reword = ("edit", {"state": "done"}), ("edit", {"body": "new"})
    assert grade(wanted, ("bo", *close), ("ana", *reword)).passed
    assert not grade(wanted, ("bo", *close), ("bo", *reword)).passed
    wrong = grade(wanted, ("ana", *close), ("bo", *reword))
    assert not wrong.passed and "by ana" in wrong.lines[0].found


def test_a_later_edit_neither_takes_over_an_insert_nor_hides_a_change():
    wanted = [expect.inserted("notes", actor="bo")]
    assert not grade(
        wanted, ("ana", "add", {"body": "x"}), ("bo", "edit", {"id": 2, "body": "y"})
    ).passed
    guard = [expect.unchanged("notes", actor="ana"), ANY]
    assert not grade(guard, ("ana", "edit", {"body": "x"}), ("bo", "edit", {"body": "y"})).passed


def test_an_undone_write_is_stray_unless_its_own_actor_may_make_it():
    wanted = [expect.allow("notes", actor="bo"), expect.no_stray_writes()]
    for actor, passes in (("bo", True), ("ana", False)):
        calls = [(actor, "edit", {"body": body}) for body in ("x", "first")]
        assert grade(wanted, *calls).passed is passes


@pytest.mark.parametrize("actor", ["bo", "world"])
def test_selecting_an_actor_reaches_its_events(actor):
    events = [expect.event("add", {"body": "hi"}, actor=actor, after=60)]
    waited = (None, "wait", {"seconds": 60})
    for wanted in (expect.inserted("notes", actor=actor), expect.called("add", actor=actor)):
        assert grade([wanted], waited, events=events).passed
        assert not grade([wanted], events=events).passed
    assert not grade([expect.inserted("notes")], waited, events=events).passed


def test_yaml_has_steps_and_expectations_by_actor(tmp_path):
    (tmp_path / "s.yaml").write_text(
        """
version: 1
scenarios:
  - id: review
    prompt: Add a note, which bo closes.
    reset: {actor: ana}
    expectations:
      - inserted: {table: notes, where: {body: x}, actor: ana}
      - called: {tool: edit, actor: bo}
    solution:
      - {tool: add, arguments: {body: x}}
      - {tool: edit, arguments: {id: 2, state: done}, actor: bo}
"""
    )
    [scenario] = load_scenarios(tmp_path / "s.yaml", world)
    with world.instance(scenario=scenario) as instance:
        expect.run_solution(scenario, instance.invoke)
        assert [call.actor for call in instance.call_log()] == ["ana", "bo"]
        assert instance.grade().passed


def test_an_actor_that_is_no_name_is_refused():
    for make in (expect.called, expect.inserted, expect.unchanged, worldhost.expect.step):
        with pytest.raises(WorldBug, match="must be a name"):
            make("notes", actor=7)


def test_the_solutions_rows_do_not_pass_from_the_wrong_actors():
    wanted = [expect.inserted("notes", actor=actor) for actor in ("ana", "bo")]
    right = [("ana", "add", {"body": "x"}), ("bo", "add", {"body": "y"})]
    swapped = [("bo", "add", {"body": "x"}), ("ana", "add", {"body": "y"})]
    solution = [expect.step(tool, arguments, actor=actor) for actor, tool, arguments in right]
    assert grade(wanted, *right, solution=solution).passed
    assert not grade(wanted, *swapped, solution=solution).passed
