"""Grading an agent that writes to the same rows and tables as the world's timers."""

import pytest

from worldhost import Scenario, ToolError, World, expect
from worldhost.helpers import wait

START = 1780304400
SCHEMA = """
CREATE TABLE accounts (name TEXT PRIMARY KEY, balance INTEGER, status TEXT) STRICT;
CREATE TABLE payments (id TEXT PRIMARY KEY, amount INTEGER) STRICT;
CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT) STRICT;
CREATE TABLE jobs (id INTEGER PRIMARY KEY, kind TEXT, due INTEGER) STRICT;
INSERT INTO accounts VALUES ('ana', 100, 'open');
INSERT INTO notes VALUES (1, 'Welcome');
"""
JOBS = {
    "salary": "UPDATE accounts SET balance = balance + 500",
    "interest": "UPDATE accounts SET balance = balance + balance / 10",
    "freeze": "UPDATE accounts SET status = 'frozen'",
    "advertise": "INSERT INTO notes SELECT NULL, 'Offer' FROM accounts WHERE status != 'frozen'",
    "forward": "INSERT INTO notes SELECT NULL, 'Fwd: ' || body FROM notes ORDER BY id DESC LIMIT 1",
    "number": "INSERT INTO notes SELECT NULL, 'Note ' || (max(id) + 1) FROM notes",
}
WAIT = ("wait", {"seconds": 60})
bank = World("bank", "1", SCHEMA, default_clock_mode="fixed")
bank.tool(wait())


@bank.tool
def pay(ctx, amount: int):
    if ctx.db.one("SELECT balance FROM accounts")["balance"] < amount:
        raise ToolError("no_funds", "the balance is too low")
    ctx.db.execute("INSERT INTO payments VALUES (?, ?)", ctx.ids.uuid(), amount)
    ctx.db.execute("UPDATE accounts SET balance = balance - ?", amount)


@bank.tool
def run(ctx, sql: str):
    ctx.db.execute(sql)


@bank.timer("SELECT id, kind, due FROM jobs")
def work(ctx, row):
    ctx.db.execute("DELETE FROM jobs WHERE id = ?", row["id"])
    ctx.db.execute(JOBS[row["kind"]])


def paying(amount):
    return "pay", {"amount": amount}


def sql(text):
    return "run", {"sql": text}


def setting(assignment):
    return sql(f"UPDATE accounts SET {assignment}")


TASK = sql("INSERT INTO payments VALUES ('asked for', 0)")


def passes(jobs, calls, solution=(TASK,), allowing=()):
    """Whether `calls` do what `solution` does, while one of `jobs` falls due each minute."""
    rows = [f"(NULL, '{kind}', {START + 60 * n})" for n, kind in enumerate(jobs, 1)]
    scenario = Scenario(
        "s",
        "Go.",
        expectations=[expect.same_as_solution(), *allowing],
        solution=[expect.step(*each) for each in solution],
        reset={
            "now": "2026-06-01T09:00:00Z",
            "setup_sql": f"INSERT INTO jobs VALUES {', '.join(rows)}",
        },
    )
    with bank.instance(scenario=scenario) as inst:
        for tool, arguments in calls:
            inst.call(tool, **arguments)
        grade = inst.grade()
    assert grade.ungradeable is None, grade.ungradeable
    return grade.passed


def test_a_step_is_found_though_its_call_draws_an_id():
    solution = [paying(10), paying(20)]
    assert passes(["salary"], [paying(10), WAIT, paying(20)], solution)
    assert not passes(["salary"], [paying(10), WAIT, paying(21)], solution)


def test_a_step_is_found_though_it_needed_what_the_world_added():
    solution = [WAIT, paying(300)]
    assert passes(["salary"] * 2, [WAIT, WAIT, paying(300)], solution)
    assert not passes(["salary"] * 2, [WAIT, WAIT, paying(301)], solution)


def test_setting_a_number_to_its_first_value_is_a_change():
    assert not passes(["salary"], [TASK, WAIT, setting("balance = 100")])


def test_a_slip_is_undone_by_putting_back_the_worlds_value():
    slip = [setting("status = 'closed'"), setting("status = 'frozen'")]
    assert passes(["freeze"], [TASK, WAIT, *slip])
    assert passes(["freeze"], [TASK, WAIT, *slip, *slip])
    assert not passes(["freeze"], [TASK, WAIT, *slip, slip[0]])
    slip = [setting("balance = 0"), setting("balance = 600")]
    assert passes(["salary"], [WAIT, *slip, paying(10)], [paying(10)])


@pytest.mark.parametrize("status, is_right", [("frozen", True), ("open", False)])
def test_a_row_that_is_made_again_must_keep_the_worlds_values(status, is_right):
    again = sql(f"INSERT INTO accounts VALUES ('ana', 100, '{status}')")
    assert passes(["freeze"], [TASK, WAIT, sql("DELETE FROM accounts"), again]) is is_right


def test_lifting_the_worlds_value_for_a_while_is_a_cause():
    jobs, lifted = ["freeze", "advertise"], [TASK, WAIT, setting("status = 'open'")]
    assert not passes(jobs, [*lifted, WAIT, setting("status = 'frozen'")])
    allowing = [expect.allow("accounts", columns=["status"])]
    assert passes(jobs, lifted, allowing=allowing)
    assert not passes(jobs, [*lifted, WAIT], allowing=allowing)


def test_an_undone_step_is_a_cause_if_it_changed_the_timers_step():
    lent = [setting("balance = balance + 1000"), WAIT, setting("balance = balance - 1000")]
    assert not passes(["interest"], [TASK, *lent])
    assert passes(["salary"], [TASK, *lent])


def test_wanted_steps_may_change_the_timers_step():
    assert passes(["interest"], [paying(10), WAIT, paying(20)], [paying(10), paying(20)])


def test_an_undone_row_is_a_cause_if_the_timer_copied_it_within_its_table():
    posted = [sql("INSERT INTO notes VALUES (2, 'Secret')"), WAIT]
    calls = [TASK, *posted, sql("DELETE FROM notes WHERE id = 2")]
    assert not passes(["forward"], calls)
    assert passes(["number"], calls)
