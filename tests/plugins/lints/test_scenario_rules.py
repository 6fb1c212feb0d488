import textwrap

HEADER = """\
import itertools
from worldhost import Scenario, expect
from .world import world

SAVED = [expect.inserted("notes", where={"text": "hi"})]
SAVE = [expect.step("add_note", {"text": "hi"})]
WRONG_TYPE = expect.step("add_note", {"text": 1})
TICKETS = itertools.count()

@world.tool(description="Take a number.")
def ticket(ctx) -> int:
    return next(TICKETS)

@world.tool(description="Tell the time.")
def clock(ctx) -> list[str]:
    return [ctx.clock.iso(), ctx.ids.uuid()]

@world.tool(description="List some words.")
def words(ctx) -> list[str]:
    return list({f"word{number}" for number in range(50)})

@world.tool(description="Break.")
def crash(ctx) -> float:
    return 1 / 0

"""

# The keywords of a scenario, the code that it earns, and a part of the message.
EXAMPLES = [
    ("expectations=SAVED, solution=SAVE", None, ""),
    ("expectations=SAVED, solution=SAVE * 2", "WH601", "failed by its own solution: wanted"),
    ("expectations=SAVED, solution=SAVE, answer='x', answer_type=int", "WH601", "submit refuses"),
    (
        "expectations=SAVED, solution=SAVE, "
        "reset={'middleware': {'faults': {'tools': ['add_nte'], 'nth': [1]}}}",
        "WH605",
        "add_note",
    ),
    ("expectations=SAVED", "WH601", "no reference solution"),
    ("expectations=SAVED, solution=[WRONG_TYPE, *SAVE]", "WH601", "step 1 (add_note) raised"),
    ("expectations=SAVED, solution=[expect.step('crash')]", "WH601", "ZeroDivisionError"),
    (
        "expectations=SAVED, solution=[expect.step('add_note', error='invalid_arguments'), *SAVE]",
        None,
        "",
    ),
    ("expectations=[expect.unchanged()], solution=[]", "WH602", "passed by doing nothing"),
    ("expectations=[expect.unchanged()], doing_nothing_passes=True", None, ""),
    ("expectations=SAVED, solution=SAVE, doing_nothing_passes=True", "WH602", "nothing fails"),
    ("expectations=[expect.same_as_solution()], solution=[WRONG_TYPE]", "WH601", "step 1"),
    ("expectations=[expect.same_as_solution()], solution=[expect.step('crash')]", "WH601", "Zero"),
    ("expectations=[expect.same_as_solution()]", "WH601", "no reference solution"),
    ("expectations=SAVED, solution=[*SAVE, expect.step('words')]", "WH604", "another process"),
    ("solution=SAVE", "WH603", "checks nothing"),
    ("expectations=[expect.inserted('nots')], solution=SAVE", "WH603", "nots"),
    (
        "expectations=[*SAVED, expect.check(lambda it: bool(it.diff[0]))], solution=SAVE",
        "WH603",
        "cannot grade doing nothing",
    ),
    ("expectations=SAVED, solution=SAVE, reset={'fixture': 'gone'}", "WH603", "cannot start"),
    ("expectations=SAVED, solution=[*SAVE, expect.step('ticket')]", "WH604", "call 2 (ticket)"),
    ("expectations=SAVED, solution=[*SAVE, expect.step('clock')]", None, ""),
    ("expectations=SAVED, solution=SAVE, reset={'clock_mode': 'wall'}", None, ""),
    (
        "expectations=SAVED, solution=[*SAVE, expect.step('clock')], reset={'clock_mode': 'tick'}",
        None,
        "",
    ),
]


def declare(project, text):
    project.write({"tasks.py": HEADER + textwrap.dedent(text)})
    project.extend_world("from . import tasks")


def test_each_example_earns_its_code_and_no_other(project):
    # One world for all, since a check of scenarios starts a second process.
    declare(
        project,
        "".join(
            f"world.add_scenario(Scenario('s{number}', 'Save hi.', {keywords}))  # !{code}\n"
            for number, (keywords, code, _) in enumerate(EXAMPLES)
        ),
    )
    for finding in project.assert_finds_marked_lines():
        assert EXAMPLES[finding["line"] - HEADER.count("\n") - 1][2] in finding["message"]


def test_a_world_that_loads_only_once(project):
    declare(
        project,
        "open('lock', 'x').close()\n"
        "world.add_scenario(Scenario('save', 'Save hi.', expectations=SAVED, solution=SAVE))",
    )
    finding = project.only_finding()
    assert finding["code"] == "WH604" and "FileExistsError" in finding["message"]


def test_yaml_scenarios_are_reported_in_their_file(project):
    declare(
        project, "from pathlib import Path\nworld.add_scenarios(Path(__file__).parent / 'yaml')"
    )
    project.write(
        {"yaml/a.yaml": "version: 1\nscenarios:\n- id: a  # !WH603 !WH601\n  prompt: Do it.\n"}
    )
    project.assert_finds_marked_lines()
    project.write({"yaml/a.yaml": "version: 1\nscenarios:\n- id: a\n  prompt: a: b  # !WH603\n"})
    project.assert_finds_marked_lines()


def test_a_source_of_scenarios_that_raises(project):
    declare(project, "def load():\n    open('gone.json')  # !WH603\nworld.add_scenarios(load)")
    project.assert_finds_marked_lines()


def test_an_on_demand_fixture_that_raises_is_one_finding_for_all_its_scenarios(project):
    declare(
        project,
        """
        @world.fixture_on_demand("big", description="Big", now="2026-06-01T09:00Z", cache_key=str)
        def fill(ctx):
            open("gone.csv")  # !WH401

        one = Scenario("a", "Go.", solution=SAVE, reset={"fixture": "big"})  # !WH603
        for variant in one.variants(3):
            world.add_scenario(variant)
        """,
    )
    assert "and 2 more cannot start" in project.assert_finds_marked_lines()[1]["message"]


def test_a_table_with_no_key_is_the_only_finding(project):
    declare(project, "world.add_scenario(Scenario('save', 'Save hi.', solution=SAVE))")
    project.write({"schema/002.sql": "CREATE TABLE loose (a TEXT) STRICT;  -- !WH102"})
    project.assert_finds_marked_lines()
