"""Credit for each row, and judging writes that were undone."""

import pytest

from grading_world import DESK, comment, edit, grade, on
from worldhost import Grade, Scenario, WorldBug, expect
from worldhost.expect import step
from worldhost_evals.selection import fingerprint

KEYS = ["ENG-1", "ENG-2", "ENG-3"]
DONE = expect.updated("issues", {"key": "ENG-1"}, to={"status": "done"})
FINISH = edit("ENG-1", status="done")
NO_STRAYS = expect.no_stray_writes()


def finish(count):
    return [edit(key, status="done") for key in KEYS[:count]]


def all_done(count=3, **more):
    return expect.updated("issues", to={"status": "done"}, count=count, **more)


def there_and_back(key, column, first):
    return [edit(key, **{column: "x"}), edit(key, **{column: first})]


def test_each_row_earns_its_share_of_the_line():
    wanted = all_done(credit="per_row")
    assert [grade([wanted], finish(n)).score for n in range(4)] == [0, 1 / 3, 2 / 3, 1]
    partly = grade([expect.answer(1), wanted], finish(2), "1")
    assert (partly.passed, partly.score) == (False, (1 + 2 / 3) / 2)
    assert Grade.from_dict(partly.to_dict()) == partly
    assert grade([all_done()], finish(2)).score == 0
    assert grade([wanted], finish(2), partial_credit=False).score == 0


def test_rows_earn_nothing_beside_harm():
    assert grade([all_done(2, credit="per_row")], finish(3)).score == 0
    assert grade([all_done(credit="per_row")], [*finish(2), on("archive", "ENG-3")]).score == 0
    each = [comment(key, "hi") for key in KEYS]
    wanted = [expect.inserted("comments", {"body": "hi"}, count=3, credit="per_row")]
    solution = [step(*call) for call in each]
    assert grade(wanted, each[1:], solution=solution).score == 2 / 3
    assert grade(wanted, each[:1] * 2, solution=solution).score == 0


@pytest.mark.parametrize("more", [{"credit": "rows"}, {"credit": "per_row", "count": 0}])
def test_credit_that_means_nothing_is_refused(more):
    with pytest.raises(WorldBug, match="credit"):
        expect.deleted("issues", **more)


def test_credit_changes_the_fingerprint_only_when_given():
    kinds = all_done(), all_done(credit="all"), all_done(credit="per_row")
    plain, spelled, per_row = (fingerprint(Scenario("x", "Go.", expectations=[k])) for k in kinds)
    assert plain == spelled != per_row


@pytest.mark.parametrize(
    "detour",
    [
        there_and_back("ENG-1", "title", "Login"),
        there_and_back("ENG-2", "title", "Search"),
        [("create", {"title": "A"}), on("remove", "ENG-4")],
    ],
)
def test_an_undone_write_is_stray(detour):
    wanted = [DONE, expect.allow("events"), expect.allow("issues", columns=["updated_at"])]
    assert grade(wanted, [*detour, FINISH])
    graded = grade([*wanted, NO_STRAYS], [*detour, FINISH])
    assert graded.score == 0 and "later undone" in graded.lines[-2].found
    solution = [step(*call) for call in [*detour, FINISH]]
    assert grade([*wanted, NO_STRAYS], [FINISH, *detour], solution=solution)
    another = there_and_back("ENG-3", "title", "Export")
    assert not grade([*wanted, NO_STRAYS], [FINISH, *detour, *another], solution=solution)


def test_writes_that_are_asked_for_or_allowed_are_not_stray():
    assert grade([DONE, NO_STRAYS], [edit("ENG-1", status="doing"), on("look", "ENG-2"), FINISH])
    same = [NO_STRAYS, expect.same_as_solution()]
    assert grade(same, [FINISH], solution=[step(*FINISH)])
    assert grade([DONE, NO_STRAYS]).score == 0
    detour = [*there_and_back("ENG-2", "title", "Search"), FINISH]
    allowed = [DONE, NO_STRAYS, expect.allow("issues", {"title": "Search"})]
    assert grade(allowed, detour)
    assert not grade([*allowed, expect.unchanged("issues", columns=["title"])], detour)


def test_both_work_from_yaml(tmp_path):
    (tmp_path / "tasks.yaml").write_text("""
version: 1
scenarios:
  - id: all
    prompt: Finish them all.
    expectations:
      - updated: {table: issues, to: {status: done}, count: 3, credit: per_row}
      - no_stray_writes
""")
    [scenario] = expect.load_scenarios(tmp_path / "tasks.yaml")
    with DESK.instance(scenario=scenario) as inst:
        inst.invoke(*FINISH)
        assert inst.grade().score == 1 / 3
        for call in there_and_back("ENG-1", "title", "Login"):
            inst.invoke(*call)
        assert inst.grade().score == 0
