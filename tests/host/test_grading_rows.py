import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grading_world import DESK, NOW, comment, edit, grade, make_desk, on
from worldhost import Grade, Scenario, World, WorldBug, expect

DONE = expect.updated("issues", {"key": "ENG-1"}, to={"status": "done"})
FINISH = edit("ENG-1", status="done")


def says(text, **more):
    return expect.inserted("comments", {"body": expect.contains(text)}, **more)


def test_any_route_to_the_goal_passes():
    result = grade([DONE], [FINISH, edit("ENG-1", status="open"), on("look", "ENG-2"), FINISH])
    assert (result.passed, result.score, result.ungradeable) == (True, 1.0, None)
    assert "'open' -> 'done'" in result.lines[0].found
    assert Grade.from_dict(json.loads(json.dumps(result.to_dict()))) == result


@pytest.mark.parametrize(
    ("calls", "reported"),
    [
        ([], "found none"),
        ([edit("ENG-2", status="done")], "'i2'"),
        ([edit("ENG-1", status="Done")], "'Done'"),
        ([FINISH, edit("ENG-1", status="open")], "found none"),
        ([edit("ENG-1", status="done", title="x")], "title 'Login' -> 'x'"),
        ([FINISH, edit("ENG-2", status="done")], "'i2'"),
        ([FINISH, on("archive", "ENG-1")], "archived_at"),
        ([FINISH, on("remove", "ENG-3")], "delete from issues"),
        ([FINISH, comment("ENG-1", "hi")], "insert into comments"),
        ([FINISH, edit("ENG-2", title="x"), edit("ENG-2", title="Search")], "updated_at"),
        ([edit("ENG-2", status="done"), on("remove", "ENG-1")], "'i1'"),
    ],
)
def test_a_wrong_or_extra_change_scores_nothing(calls, reported):
    result = grade([DONE], calls)
    assert (result.passed, result.score, bool(result)) == (False, 0.0, False)
    assert reported in str(result)


def test_where_is_held_against_the_row_as_it_started():
    wanted = expect.updated("issues", {"title": "Login"}, to={"status": "done"})
    renamed = [edit("ENG-2", title="Login", status="done")]
    assert not grade([wanted, expect.allow("issues", columns=["title"])], renamed)


def test_a_row_that_already_had_the_value_was_not_updated_to_it():
    wanted = expect.updated("issues", {"key": "ENG-1"}, to={"status": "open"})
    assert not grade([wanted], [edit("ENG-1", status="open")])


def test_timestamps_need_no_care():
    assert grade([says("hi")], [comment("ENG-1", "hi")])
    closing = [on("look", "ENG-1"), on("close", "ENG-1")]
    for solution in ([expect.step("close", {"key": "ENG-1"})], None):
        assert grade([DONE], closing, solution=solution)
        assert not grade([DONE], [*closing, on("archive", "ENG-1")], solution=solution)
    assert not grade([DONE], [edit("ENG-1", status="done", archived_at=NOW)])
    assert not grade([DONE], [edit("ENG-1", status="done", closed_at="2020-01-01T00:00:00Z")])
    named = expect.updated("issues", to={"status": "done", "closed_at": expect.now()})
    assert grade([named], closing)


def test_allow_is_as_narrow_as_it_is_written():
    titles = expect.allow("issues", {"key": "ENG-2"}, columns=["title"])
    assert grade([DONE, titles], [FINISH, edit("ENG-2", title="x")])
    for stray in (edit("ENG-3", title="x"), edit("ENG-2", points=1), on("remove", "ENG-2")):
        assert not grade([DONE, titles], [FINISH, stray])
    assert not grade([DONE, expect.allow("issues", op="insert")], [FINISH, on("remove", "ENG-2")])


def test_allow_does_not_loosen_a_count_or_unchanged():
    twice = [comment("ENG-1", "a"), comment("ENG-1", "a")]
    assert grade([says("a"), expect.allow("comments")], twice).score == 0
    assert grade([says("a", count=expect.at_least(1))], twice)
    kept = [expect.allow("issues"), expect.unchanged("issues", {"key": "ENG-2"}, columns=["title"])]
    assert grade(kept, [edit("ENG-2", points=1), edit("ENG-1", title="x")])
    assert not grade(kept, [edit("ENG-2", title="x")])
    assert grade(kept, [on("remove", "ENG-2")]).score == 0


def test_one_row_cannot_serve_two_expectations():
    result = grade([says("a"), says("b")], [comment("ENG-1", "a b")])
    assert (result.passed, result.score) == (False, 0.5)
    assert "cannot serve two" in str(result)
    assert not grade([says("a"), says("b", count=0)], [comment("ENG-1", "a b")])


def test_a_row_goes_to_the_expectation_that_covers_all_its_columns():
    both = expect.updated("issues", to={"status": "done", "points": expect.anything()})
    one = expect.updated("issues", to={"status": "done"})
    calls = [edit("ENG-1", status="done", points=3), edit("ENG-2", status="done")]
    assert grade([one, both], calls) and grade([both, one], calls)


@settings(max_examples=120)
@given(
    st.lists(st.sets(st.sampled_from("abc"), min_size=1), max_size=5),
    st.lists(st.tuples(st.integers(1, 2), st.integers(0, 1)), min_size=3, max_size=3),
)
def test_matching_agrees_with_trying_every_assignment(bodies, counts):
    bounds = {word: (low, low + more) for word, (low, more) in zip("abc", counts, strict=True)}
    possible = any(
        all(low <= choice.count(word) <= high for word, (low, high) in bounds.items())
        for choice in itertools.product(*bodies)
    )
    wanted = [says(word, count=expect.between(*bound)) for word, bound in bounds.items()]
    calls = [comment("ENG-1", " ".join(sorted(body))) for body in bodies]
    assert grade(wanted, calls).passed == possible


@pytest.mark.parametrize(
    ("column", "wanted", "stored", "equal"),
    [
        ("points", 33, 33.0, True),
        ("points", 0.3, 0.1 + 0.2, True),
        ("points", 33, "33", False),
        ("points", 2**53 + 1, float(2**53), False),
        ("points", expect.between(1, 5), "3", False),
        ("flagged", True, 1, True),
        ("flagged", expect.one_of(True, 7), 1, True),
        ("meta", {"a": 1, "b": [2]}, '{"b": [2.0], "a": 1}', True),
        ("meta", '{"a":1}', '{ "a": 1 }', True),
        ("meta", {"a": True}, '{"a": 1}', False),
        ("meta", {"a": 1}, '{"a": true}', False),
        ("meta", {"a": 1}, '{"a": 1, "b": 2}', False),
        ("meta", {"a": 1}, '{"a": 2, "a": 1}', False),
        ("meta", {"a": 1}, "[" * 5000 + "]" * 5000, False),
        ("meta", expect.has({"a": expect.at_least(1)}), '{"a": 1, "b": 2}', True),
        ("meta", expect.has("x"), '["xy"]', False),
        ("title", expect.contains("shipped"), "It SHIPPED.", True),
        ("title", expect.contains("shipped"), "unshipped", False),
        ("title", expect.contains("12"), "12.5 or 112", False),
        ("title", expect.matches(r"v\d"), "v1 and more", False),
        ("title", expect.all_of(expect.contains("a"), expect.is_not("a")), "a", False),
        ("title", expect.satisfies(str.isupper), "AB", True),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_values_compare_as_data(column, wanted, stored, equal):
    result = grade(
        [expect.updated("issues", to={column: wanted})], [edit("ENG-1", **{column: stored})]
    )
    assert (result.passed, result.ungradeable) == (equal, None)


def test_key_of_follows_a_generated_id():
    wanted = [
        expect.inserted("issues", {"title": "New"}),
        expect.inserted("comments", {"issue_id": expect.key_of("issues", {"title": "New"})}),
        expect.allow("events"),
    ]
    create = "create", {"title": "New"}
    assert grade(wanted, [create, comment("ENG-4", "x")])
    assert not grade(wanted, [create, comment("ENG-3", "x")])


def test_partial_credit_comes_only_from_goals():
    wanted = [DONE, expect.deleted("issues", {"key": "ENG-3"}), expect.not_called("archive")]
    assert grade(wanted).score == 0
    assert grade(wanted, [FINISH]).score == 0.5
    assert grade(wanted, [FINISH], partial_credit=False).score == 0
    assert grade(wanted, [FINISH, on("archive", "NOPE")]).score == 0
    assert grade(wanted, [FINISH, on("remove", "ENG-3")]).score == 1
    assert grade([DONE, expect.guard(expect.sql("SELECT count(*) FROM issues", 3))]).score == 0


def test_queries_and_functions():
    query = "SELECT key, flagged FROM issues WHERE status = ?"
    for returns in ([["ENG-1", False]], {"key": "ENG-1", "flagged": 0}):
        assert grade([DONE, expect.sql(query, returns, params=["done"])], [FINISH])
    assert not grade([DONE, expect.sql(query, [], params=["done"])], [FINISH])
    assert not grade([expect.sql("SELECT points FROM issues WHERE 0", None)])
    seen = expect.check(lambda outcome: (len(outcome.diff) == 1, f"said {outcome.answer}"))
    assert grade([DONE, seen], [FINISH], "hi").lines[1].found == "said hi"
    assert not grade([seen], [FINISH]), "a function accounts for no change"


@pytest.mark.parametrize(
    ("expectations", "reason"),
    [
        ([], "checks nothing"),
        ([expect.allow("issues")], "checks nothing"),
        ([expect.unchanged("isues")], "Did you mean 'issues'"),
        ([expect.unchanged("scratch")], "no tracked table"),
        ([expect.unchanged("issues", world="other")], "no store"),
        ([expect.unchanged("issues", {"key": "ENG-99"})], "checks nothing"),
        ([expect.unchanged("issues", columns=["staus"])], "Did you mean 'status'"),
        ([expect.deleted("issues", {"key": "ENG-99"}, count=0)], "checks nothing"),
        ([expect.inserted("comments", {"bdy": "x"}, count=0)], "Did you mean 'body'"),
        ([expect.inserted("comments", {"body": {"a", "b"}}, count=0)], "one_of"),
        ([expect.updated("issues", to={"staus": "x"})], "no stored column"),
        ([DONE, expect.allow("issues", columns=["nope"])], "no stored column"),
        ([expect.inserted("comments", {"issue_id": expect.key_of("issues", {"k": 1})})], "'k'"),
        ([expect.not_called("achive")], "Did you mean 'archive'"),
        ([expect.not_called("archive", {"kye": "x"})], "Did you mean 'key'"),
        ([expect.sql("SELECT * FROM nope", [])], "no such table"),
        ([expect.sql("SELECT 1 AS a", {"b": 1})], "columns a"),
        ([expect.sql("WITH x AS (SELECT 1) DELETE FROM issues", [])], "read-only"),
        ([expect.check(lambda outcome: 1 / 0)], "ZeroDivisionError"),
        ([expect.check(lambda outcome: None)], "returned None"),
        ([expect.check(lambda outcome: "no")], "returned 'no'"),
        ([expect.same_as_solution()], "no reference solution"),
    ],
)
def test_a_broken_grader_is_neither_a_pass_nor_a_zero(expectations, reason):
    result = grade(expectations)
    assert (result.passed, result.score) == (False, None)
    assert reason in result.ungradeable


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: expect.updated("issues", to={}),
        lambda: expect.inserted("issues", count=True),
        lambda: expect.inserted("issues", count=expect.at_least(0)),
        lambda: expect.allow("issues", columns="title"),
        lambda: expect.contains(""),
        lambda: expect.answer(""),
        lambda: expect.answer(expect.anything()),
        lambda: expect.mentions(),
        lambda: expect.in_order("look"),
        lambda: expect.sql("DELETE FROM issues", []),
        lambda: Scenario("../x", "Do it."),
        lambda: Scenario("x", "Do it.", tags="train"),
        lambda: Scenario("x", "Do it.", expectations=[expect.unchanged]),
        lambda: Scenario("x", "Do it.", reset={"fixtur": "a"}),
    ],
)
def test_mistakes_are_refused_when_written(mistake):
    with pytest.raises(WorldBug):
        mistake()


def test_every_store_is_accounted_for():
    company = World("company", "1", "CREATE TABLE log (id INTEGER PRIMARY KEY) STRICT")
    company.add_world(make_desk(), name="desk")
    there = expect.updated("issues", {"key": "ENG-1"}, to={"status": "done"}, world="desk")
    kept = expect.unchanged("issues", {"key": "ENG-2"}, world="desk")
    assert grade([there, kept], [FINISH], world=company)
    assert not grade([expect.unchanged("log")], [FINISH], world=company)
    assert "world='desk'" in grade([DONE], [FINISH], world=company).ungradeable


def test_grading_changes_nothing_and_can_be_repeated():
    solution = [expect.step(*FINISH)]
    scenario = Scenario("x", "Do it.", expectations=[expect.same_as_solution()], solution=solution)
    with DESK.instance(scenario=scenario, now=NOW) as inst:
        before = inst.state()
        assert not inst.grade()
        assert inst.state() == before
        inst.invoke(*FINISH)
        assert inst.grade()
