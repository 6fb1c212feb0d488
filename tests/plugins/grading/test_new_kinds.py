"""Kinds of expectation and matcher that other people write."""

import sys
from dataclasses import dataclass

import pytest

import worldhost
from fake_distributions import add_distribution
from grading_world import make_desk
from worldhost import Grade, Scenario, expect, hookimpl
from worldhost.expect import Line, ScenarioFileError

DESK = make_desk()
FIVE_POINTS = ("edit", {"key": "ENG-1", "changes": {"points": 5}})


@dataclass(frozen=True)
class Points(expect.Expectation):
    total: int
    columns: object = ("points",)

    def __str__(self):
        return f"{self.total} points in all"

    def judge(self, outcome):
        total = outcome.db.one("SELECT total(points) AS n FROM issues")["n"]
        return Line(total == self.total, str(self), str(total))

    def accounts_for(self, change, outcome):
        return self.columns if change.place.table == "issues" else []


def grade(expectations, *calls, answer=None, **fields):
    scenario = Scenario("task", "Do it.", expectations=expectations, **fields)
    with DESK.instance(scenario=scenario) as instance:
        for tool, arguments in calls:
            instance.invoke(tool, arguments)
        return instance.grade(answer)


def read(tmp_path, *expectations):
    listed = "".join(f"\n      - {each}" for each in expectations)
    path = tmp_path / "tasks.yaml"
    path.write_text(f"version: 1\nscenarios:\n  - id: a\n    prompt: b\n    expectations:{listed}")
    return expect.load_scenarios(path)[0].expectations


def offering(kinds):
    class Kinds:
        @hookimpl
        def worldhost_expectations(self):
            return kinds

    return worldhost.register(Kinds())


def test_a_subclass_accounts_for_the_columns_that_it_names_and_no_others():
    assert grade([Points(5)], FIVE_POINTS).passed
    assert grade([Points(5, columns=())], FIVE_POINTS).score == 0
    stray = grade([Points(5)], ("edit", {"key": "ENG-1", "changes": {"points": 5, "title": "x"}}))
    [line] = stray.failures
    assert line.wanted == "no other change"
    assert "title" in line.found and "points" not in line.found


def test_a_subclass_shares_a_row_with_a_bundled_expectation():
    closed = expect.updated("issues", {"key": "ENG-1"}, to={"status": "done"})
    assert grade([Points(5), closed], FIVE_POINTS, ("close", {"key": "ENG-1"})).passed


def test_a_subclass_earns_partial_credit_and_can_be_a_guard():
    assert grade([Points(5), expect.answer(1)], FIVE_POINTS).score == 0.5
    assert grade([Points(5), expect.answer(1)], FIVE_POINTS, partial_credit=False).score == 0
    guarded = [expect.guard(Points(5)), expect.answer(1)]
    assert grade(guarded, FIVE_POINTS, answer=1).passed
    assert grade(guarded, answer=1).score == 0


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ({"judge": expect.Expectation.judge}, "no judge method"),
        ({"judge": lambda self, outcome: True}, "return expect.Line"),
        ({"judge": lambda self, outcome: Line("no", "a", "b")}, "with a bool"),
        ({"judge": lambda self, outcome: 1 / 0}, f"division by zero at {__file__}"),
        ({"__str__": lambda self: 1 / 0}, "cannot judge Faulty"),
        ({"accounts_for": lambda self, change, outcome: "points"}, "a list of columns"),
        ({"accounts_for": lambda self, change, outcome: True}, "a list of columns"),
        ({"accounts_for": lambda self, change, outcome: ["pints"]}, "Did you mean 'points'"),
    ],
)
def test_a_faulty_subclass_makes_the_episode_ungradeable(members, reason):
    graded = grade([type("Faulty", (Points,), members)(5)], FIVE_POINTS)
    assert graded.score is None
    assert reason in graded.ungradeable


def test_a_matcher_is_given_the_plain_value_of_a_column():
    odd = expect.Matcher("odd()", lambda found, outcome: found % 2 == 1)
    for wanted, passes in [(odd, True), (expect.one_of(2, odd), True), (expect.is_not(odd), False)]:
        updated = expect.updated("issues", {"key": "ENG-1"}, to={"points": wanted})
        graded = grade([updated], FIVE_POINTS)
        assert (graded.passed, graded.ungradeable) == (passes, None)


def test_check_proves_a_scenario_that_uses_a_subclass():
    world = make_desk()
    solution = [expect.step(*FIVE_POINTS)]
    for name, total in [("sound", 5), ("idle", 0)]:
        world.add_scenario(Scenario(name, "Go.", expectations=[Points(total)], solution=solution))
    [plugin] = [each for each in worldhost.hooks.find_plugins("lints") if each.name == "core"]
    subject = worldhost.lint.Subject(world)
    rules = [rule for rule in plugin.load() if rule.code.startswith("WH6")]
    found = {(rule.code, f.message.split("'")[1]) for rule in rules for f in rule.check(subject)}
    assert found == {("WH601", "idle"), ("WH602", "idle")}


def test_arguments_in_a_file_follow_the_signature(tmp_path):
    given = []

    def pair(first, second, *rest, **options):
        given.append((first, second, rest, options))
        return Points(0)

    def either(*choices: expect.Expectation):
        given.append(choices)
        return Points(0)

    with offering({"pair": pair, "either": either, "points": Points}):
        read(
            tmp_path,
            "pair: [1, 2, 3]",
            "pair: {first: 1, second: 2, rest: [3], other: 4}",
            "either: [{points: 1}, {points: {total: 2}}]",
        )
    assert given == [(1, 2, (3,), {}), (1, 2, (3,), {"other": 4}), (Points(1), Points(2))]


@pytest.mark.parametrize(
    ("kinds", "entry", "problem"),
    [
        ({"points": Points}, "pionts: 1", "Did you mean 'points'"),
        ({"points": Points}, "points: {totl: 1}", "Did you mean 'total'"),
        ({"half": lambda n: 1 / n}, "half: 0", "half raised ZeroDivisionError"),
        ({"half": lambda n: n}, "half: 1", "must return expect.Expectation"),
        ({"half": 3}, "half: 1", "a function or a class"),
        ({"$odd": lambda: True}, "answer: {$odd: true}", "must return expect.Matcher"),
    ],
)
def test_a_mistake_with_a_new_kind_names_its_line(tmp_path, kinds, entry, problem):
    with offering(kinds), pytest.raises(ScenarioFileError, match=problem) as caught:
        read(tmp_path, entry)
    assert caught.value.line == 6


def test_a_plugin_keeps_a_name_that_a_bundled_kind_also_has(tmp_path):
    with offering({"answer": Points}):
        assert read(tmp_path, "answer: 5") == (Points(5),)


def test_a_mistake_in_a_python_file_is_reported_in_that_file(tmp_path):
    path = tmp_path / "tasks.py"
    path.write_text("from worldhost import expect\n\nexpect.one_of(1)\n")
    with pytest.raises(ScenarioFileError) as caught:
        expect.load_scenarios(path)
    assert (caught.value.path, caught.value.line) == (str(path), 3)


@pytest.fixture
def install(tmp_path, monkeypatch):
    def add(name, entry_points, source):
        add_distribution(tmp_path / name, name, entry_points, source)
        monkeypatch.syspath_prepend(tmp_path / name)
        monkeypatch.delitem(sys.modules, name, raising=False)

    return add


def test_a_distribution_adds_a_kind_a_file_format_and_a_grader(tmp_path, install):
    source = """
        from worldhost import Grade, Scenario, expect, hookimpl

        @hookimpl
        def worldhost_expectations():
            return {"$ends": lambda text: expect.Matcher("ends", lambda v, _: v.endswith(text))}

        @hookimpl
        def worldhost_read_scenarios(path):
            if path.suffix == ".task":
                return [Scenario(path.stem, path.read_text(), tags=["by-length"])]

        @hookimpl
        def worldhost_grade(scenario, evidence):
            if "by-length" in scenario.tags:
                return Grade(False, 1 / len(evidence.answer))
    """
    install("acme_all", ["expectations:acme", "scenario_files:acme", "graders:acme"], source)
    wanted = read(tmp_path, "answer: {$ends: ing}")
    assert grade(wanted, answer="testing").passed
    assert not grade(wanted, answer="tested").passed

    (tmp_path / "brief.task").write_text("Be brief.")
    brief, from_yaml = expect.load_scenarios(tmp_path)
    assert (brief.prompt, from_yaml.id) == ("Be brief.", "a")
    with DESK.instance(scenario=brief) as instance:
        assert instance.grade("four") == Grade(False, 0.25)


def test_a_broken_plugin_of_kinds_breaks_only_the_files_that_need_it(tmp_path, install):
    install("acme_broken", ["expectations:acme"], "raise RuntimeError('oops')")
    assert len(read(tmp_path, "answer: 1")) == 1
    with pytest.raises(ScenarioFileError, match=r"acme_broken.*oops"):
        read(tmp_path, "balanced")


@pytest.mark.parametrize(
    "source",
    [
        "raise RuntimeError('oops')",
        "import worldhost\n@worldhost.hookimpl\ndef worldhost_grade(): raise RuntimeError('oops')",
        "import worldhost\n@worldhost.hookimpl\ndef worldhost_grade(): return 'oops'",
    ],
)
def test_a_broken_grader_gives_no_score(install, source):
    install("acme_grader", ["graders:acme"], source)
    graded = grade([expect.answer(1)], answer=1)
    assert graded.score is None
    assert "oops" in graded.ungradeable
