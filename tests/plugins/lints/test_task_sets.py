import pytest

import worldhost
from worldhost import Scenario, expect
from worldhost.hooks import gather
from worldhost.lint import Subject

SCHEMA = """
CREATE TABLE notes (id INTEGER PRIMARY KEY, owner TEXT UNIQUE, size INTEGER) STRICT;
INSERT INTO notes VALUES (101, 'Inês', 15), (102, 'bo', 15), (103, 'cy', 40);
"""
LIST = [expect.step("list_notes", name="all")]
GET = [expect.step("get_note", {"id": 101}, name="note")]


def make_world(schema=SCHEMA):
    world = worldhost.World("notes", "1", schema)
    world.use("error_handler", codes={"db_error": "DATABASE"})

    @world.tool
    def list_notes(ctx: worldhost.Ctx) -> list[dict]:
        return ctx.db.rows("SELECT id, owner, size FROM notes")

    @world.tool
    def get_note(ctx: worldhost.Ctx, id: int) -> dict:
        note = ctx.db.one("SELECT * FROM notes WHERE id = ?", id)
        return {"id": id, "owner": note["owner"]}

    @world.tool
    def give(ctx: worldhost.Ctx, id: int, owner: str) -> None:
        ctx.db.execute("UPDATE notes SET owner = ? WHERE id = ?", owner, id)

    return world


def findings(scenarios, schema=SCHEMA):
    world = make_world(schema)
    world.add_scenarios(lambda: scenarios)
    subject = Subject(world)
    rules = [rule for offer in gather("lints").offers for rule in offer.value]
    return [
        (rule.code, f"{found.message} fix: {found.fix}")
        for rule in rules
        if rule.code.startswith("WH6")
        for found in rule.check(subject)
    ]


def lookup(answer, solution, id="a", prompt="Look it up.", **more):
    given = {} if callable(solution) else {"answer": answer}
    wanted = [expect.answer(answer)]
    return Scenario(id, prompt, expectations=wanted, solution=solution, **given, **more)


@pytest.mark.parametrize(
    ("answer", "solution", "is_supported"),
    [
        ("Inês", GET, True),
        ("It belongs to Inês", GET, True),
        (3, LIST, True),
        (2, LIST, True),
        (70, LIST, True),
        (["bo", "cy"], LIST, True),
        (True, GET, True),
        (55, lambda call: sum(note["size"] for note in call("list_notes", {})[1:]), True),
        ("Inês", [], False),
        (True, [], False),
        ("bo", GET, False),
        (["Inês", "bo"], GET, False),
        ("There are 12 notes", LIST, False),
        (10, LIST, False),
        (101, GET, False),
        ("bo", lambda call: "bo", False),
        ("bo", lambda call: [call("list_notes", {}), "bo"][1], False),
    ],
)
def test_an_answer_needs_support(answer, solution, is_supported):
    codes = [code for code, _ in findings([lookup(answer, solution)])]
    assert codes == ([] if is_supported else ["WH607"])


def test_an_answer_that_nothing_asks_for_needs_none():
    wanted = [expect.called("get_note")]
    assert not findings([Scenario("a", "Go.", expectations=wanted, solution=GET, answer="Done!")])


def test_many_lookups_that_never_look_are_one_finding():
    [(_, text)] = findings([lookup(n, [], f"s{n}", f"Question {n}?") for n in range(60)])
    assert "makes no call (and 59 more like it: s1, s2, s3, ...)" in text


def test_equal_prompts():
    first = lookup("bo", LIST, tags=["train"])
    [(code, text)] = findings([first, lookup("cy", LIST, "b", reset={"seed": 2})])
    assert code == "WH606" and "'b' has the same prompt and start as 'a', but different" in text
    [(_, text)] = findings([first, lookup("bo", LIST, "b", tags=["test"])])
    assert "one is tagged train" in text
    assert not findings([first, lookup("bo", LIST, "b")])
    assert not findings([first, lookup("cy", LIST, "b", system="Be Cy.")])
    assert not findings([first, lookup("cy", LIST, "b", reset={"now": "2030-01-01T00:00Z"})])


def test_a_renamed_column_is_a_few_findings_and_no_advice_to_declare_the_crash(caplog):
    scenarios = []
    for n in range(20):
        give = [*LIST, expect.step("give", {"id": 101, "owner": f"u{n}"})]
        wanted = [expect.updated("notes", {"id": 101}, to={"owner": f"u{n}"})]
        scenarios += [
            lookup("Inês", GET, f"get{n}"),
            lookup(3, lambda call: len(call("list_notes", {})), f"count{n}", "Count."),
            Scenario(f"give{n}", f"Give it to u{n}.", expectations=wanted, solution=give),
        ]
    assert not findings(scenarios)
    missing_key, missing_column, ungradeable = findings(scenarios, SCHEMA.replace("owner", "who"))
    assert "KeyError: 'owner' at" in missing_key[1] and "19 more" in missing_key[1]
    assert "no such column: owner" in missing_column[1] and "39 more" in missing_column[1]
    assert "no stored column 'owner'" in ungradeable[1] and "19 more" in ungradeable[1]
    for _, text in (missing_key, missing_column):
        assert text.endswith("fix: correct the tool or the schema")
    assert not caplog.records


def test_a_write_that_a_constraint_refuses_may_still_be_declared():
    [(_, text)] = findings([lookup("bo", [expect.step("give", {"id": 101, "owner": "bo"})])])
    assert "error='DATABASE'" in text


def test_silencing_one_scenario_does_not_silence_its_group():
    silenced = Scenario("a", "Go.", expectations=[expect.answer(1)])  # worldhost: ignore[WH601]
    others = [Scenario(f"s{n}", "Go.", expectations=[expect.answer(1)]) for n in range(30)]
    [(_, text)] = findings([silenced, *others])
    assert text.startswith("scenario 's0' has no reference solution (and 29 more")
