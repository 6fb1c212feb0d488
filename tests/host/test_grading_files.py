import pytest

from grading_world import DESK
from worldhost import WorldBug
from worldhost.expect import load_scenarios, run_solution

EVERYTHING = """\
version: 1
defaults:
  reset: {now: 2026-06-01T09:00:00Z}
  tags: [desk]
  expectations:
    - allow: events
scenarios:
  - id: 12
    prompt: File it.
    reset: {seed: 3}
    tags: [2026]
    expectations:
      - inserted: {table: issues, where: {title: no}}
      - inserted:
          table: comments
          where:
            body: {$all_of: [{$contains: 2026-06-01}, {$is_not: x}]}
            issue_id: {$key_of: {table: issues, where: {title: no}}}
            created_at: {$now: true}
          count: {$between: [1, 2]}
      - unchanged: people
      - same_as_solution
      - called: {tool: look, error: not_found}
      - not_called: remove
      - in_order: [create, {called: {tool: comment, arguments: {key: ENG-4}}}]
      - guard: {sql: {query: SELECT count(*) FROM people, returns: 3}}
      - answer: ENG-4
      - mentions: [ENG-4]
    solution:
      - {tool: look, arguments: {key: NOPE}, error: not_found}
      - {tool: create, arguments: {title: no}, name: made}
      - tool: comment
        arguments: {key: {$result: made.key}, body: 2026-06-01}
    answer: {$result: made.key}
  - id: points
    prompt: Give ${key} ${points} points.
    variants:
      cases: [{key: ENG-1, points: 3}, {key: ENG-2, points: 5}]
    expectations:
      - updated: {table: issues, where: {key: "${key}"}, to: {points: "${points}"}}
    solution:
      - {tool: edit, arguments: {key: "${key}", changes: {points: "${points}"}}}
"""
HEAD = "version: 1\nscenarios:\n  - id: a\n    prompt: Do it.\n"


def load(tmp_path, text, name="tasks.yaml"):
    (tmp_path / name).write_text(text)
    return load_scenarios(tmp_path / name)


def test_every_part_of_the_format(tmp_path):
    scenarios = load(tmp_path, EVERYTHING)
    assert [each.id for each in scenarios] == ["12", "points-1", "points-2"]
    assert scenarios[0].reset == {"now": "2026-06-01T09:00:00Z", "seed": 3}
    assert scenarios[0].tags == ("2026", "desk")
    assert scenarios[0].origin == (str(tmp_path / "tasks.yaml"), 8)
    assert scenarios[2].prompt == "Give ENG-2 5 points."
    assert scenarios[2].solution[0].arguments["changes"] == {"points": 5}
    for scenario in scenarios:
        with DESK.instance(scenario=scenario) as inst:
            assert inst.grade().passed is False
            graded = inst.grade(run_solution(scenario, inst.invoke))
            assert graded.passed, str(graded)


def test_scalars_mean_what_they_would_in_json(tmp_path):
    text = "    answer: [no, on, 2026-06-01, 01234, 12:30, 1_0, '7',"
    text += " 7, 1e3, true, null, $5, {$$a: 1}]\n"
    texts = ["no", "on", "2026-06-01", "01234", "12:30", "1_0", "7"]
    assert load(tmp_path, HEAD + text)[0].answer == [*texts, 7, 1e3, True, None, "$5", {"$a": 1}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ":1: the file is empty"),
        ("scenarios: []", ":1: .*version: 1"),
        ("version: 2\nscenarios: []", ":1: version is 2"),
        ("version: 1\nscenarios: []", "holds no scenario"),
        ("version: 1\nscenarios:\n  - id: a", ":3: .*no prompt"),
        (HEAD + "    tags: [a\n", ":6: not YAML"),
        (HEAD + "    expectation: []\n", ":5: .*Did you mean 'expectations'"),
        (HEAD + "    prompt: Again.\n", ":5: 'prompt' appears twice"),
        (HEAD + "    answer: #W1\n", ":5: a value is missing"),
        (HEAD + "    answer: !!python/name:os.system x\n", ":5: the tag"),
        (HEAD + "    answer: &a [*a]\n", "holds itself"),
        (HEAD + "    partial_credit: no\n", ":3: .*true or false"),
        (HEAD + "    expectations:\n      - updatd: issues\n", ":6: .*Did you mean 'updated'"),
        (HEAD + "    expectations:\n      - updated: issues\n", ":6: .*'to'"),
        (HEAD + "    expectations:\n      - deleted: {table: a, were: {}}\n", ":6: .*'where'"),
        (HEAD + "    expectations:\n      - answer: {$contans: a}\n", r":6: .*'\$contains'"),
        (HEAD + "    expectations:\n      - allow: a\n        where: {}\n", ":6: .*one name"),
        (HEAD + "    variants: {count: 2}\n    system: ${x}\n", ":6: .*no 'x'"),
        (HEAD + "  - id: a\n    prompt: Again.\n", ":5: the id 'a' is already used at .*:3"),
    ],
)
def test_a_mistake_names_its_file_and_line(tmp_path, text, message):
    with pytest.raises(WorldBug, match=message) as caught:
        load(tmp_path, text)
    assert str(caught.value).startswith(str(tmp_path / "tasks.yaml"))


def test_a_folder_is_read_in_name_order(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "z.yml").write_text(HEAD)
    (tmp_path / "b.yaml").write_text(HEAD.replace("id: a", "id: b"))
    (tmp_path / ".draft.yaml").write_text("[")
    assert [each.id for each in load_scenarios(tmp_path)] == ["b", "a"]
    with pytest.raises(WorldBug, match="no such file"):
        load_scenarios(tmp_path / "nope")


def test_python_files(tmp_path):
    head = "from worldhost import Scenario\nbase = Scenario('a', 'Do it.')\n"
    assert [each.id for each in load(tmp_path, head, "t.py")] == ["a"]
    listed = load(tmp_path, head + "def scenarios(): return base.variants(2)", "t.py")
    assert [each.id for each in listed] == ["a-1", "a-2"]
    with pytest.raises(WorldBug, match=r"t\.py:3: NameError"):
        load(tmp_path, head + "nope", "t.py")
