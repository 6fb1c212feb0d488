"""Scenario files as people save and paste them, and the matchers for lists and times."""

import pytest

from grading_world import grade
from worldhost import WorldBug, expect

TEXT = "version: 1\nscenarios:\n  - id: a\n    prompt: Go.\n    expectations: [answer: 7]\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_suffix_may_be_in_capitals(tmp_path, encoding):
    (tmp_path / "A.YAML").write_text(TEXT, encoding=encoding)
    for path in (tmp_path, tmp_path / "A.YAML"):
        assert [each.id for each in expect.load_scenarios(path)] == ["a"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT.replace("    prompt", "\tprompt"), ":4: .*indented with a tab"),
        (TEXT.replace("    prompt", "\xa0" * 4 + "prompt"), "no-break"),
        (TEXT.replace("id: a", "id:\xa0a"), "no-break"),
        (TEXT.replace(" ", "\xa0"), "no-break"),
        (f"```yaml\n{TEXT}```\n", ":1: .*remove the ``` lines"),
        (TEXT.replace("Go.", "Note: go."), "has a colon in quotes"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "a.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(expect.ScenarioFileError, match=cause):
        expect.load_scenarios(tmp_path / "a.yaml")


@pytest.mark.parametrize(
    ("written", "right", "wrong"),
    [
        (
            "$in_any_order: [{$at_least: 1}, 1, a]",
            [[1, "a", 2], '["a", 1, 1]'],
            [[1, "a"], [2, 2, "a"], [1, 1, "a", "a"], "1, 1, a", {"a": 1}],
        ),
        (
            "$instant: 2026-06-01T09:00:00Z",
            ["2026-06-01T11:00:00+02:00", "2026-06-01 09:00", 1780304400, 1780304400000],
            ["2026-06-01T09:00:00+02:00", "2026-06-01", "0001-01-01T00:00:00+02:00", True, []],
        ),
    ],
)
def test_matchers_for_lists_and_times(tmp_path, written, right, wrong):
    (tmp_path / "a.yaml").write_text(TEXT.replace("7", f"{{{written}}}"))
    wanted = expect.load_scenarios(tmp_path)[0].expectations
    scores = [grade(wanted, given=each).score for each in [*right, *wrong]]
    assert scores == [1] * len(right) + [0] * len(wrong)


def test_a_matcher_that_would_have_to_guess_is_refused():
    with pytest.raises(WorldBug, match="with a zone"):
        expect.instant("2026-06-01T09:00:00")
    with pytest.raises(WorldBug, match="takes a list"):
        expect.in_any_order("ab")
