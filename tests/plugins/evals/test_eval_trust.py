"""Nothing but the agent's work moves a score, unless the summary says so."""

import subprocess
import sys
from pathlib import Path

import pytest

import eval_swamp
from eval_desk import outcomes
from worldhost import Scenario, expect
from worldhost_evals.selection import fingerprint

SWAMP = "eval_swamp:world"
HURRIED = """
import sys
from worldhost.command import main
from worldhost_evals import watchdog
watchdog._GRACE_SECONDS = 0.3
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def wade(evaluate):
    def run(agent, *flags, code=0):
        arguments = "--agent", f"eval_swamp:{agent}", "--tag", "both", *flags
        return evaluate(*arguments, code=code, world=SWAMP)

    return run


def reason(summary):
    return summary["scenarios"][0]["results"][0]["reason"]


@pytest.mark.parametrize("agent", ["waits", "awaits", "swallows"])
def test_an_agent_that_hangs_is_an_error_and_the_run_goes_on(wade, agent):
    summary = wade(agent, "--max-seconds", 0.3, code=1)
    assert outcomes(summary) == {("trap", 1): ("error", None, 0), ("fine", 1): ("passed", 1, 0)}
    assert reason(summary) == "it ran past --max-seconds 0.3"


def test_a_tool_that_hangs_is_held_to_call_seconds(wade):
    Path("c.toml").write_text("[limits]\ncall_seconds = 0.1")
    summary = wade("outlasts", "--config", "c.toml")
    assert (summary["errors"], summary["stopped"]) == (0, {})
    assert outcomes(summary)["trap", 1] == ("passed", 1, 3)


@pytest.mark.parametrize("agent", ["stalls", "spins", "dawdles"])
def test_a_rollout_that_spends_its_time_in_its_own_calls_is_graded(wade, agent):
    summary = wade(agent, "--max-seconds", 0.2)
    assert (summary["scored"], summary["stopped"]) == (2, {"max_seconds": 1})


def test_an_agent_that_hangs_after_it_has_submitted_keeps_its_grade(wade):
    assert wade("lingers", "--max-seconds", 0.2)["scored"] == 2


def test_a_grader_that_hangs_gives_no_score(evaluate):
    arguments = "--agent", "nothing", "--scenario", "slow-grader", "--max-seconds", 0.3
    summary = evaluate(*arguments, code=1, world=SWAMP)
    assert (summary["errors"], reason(summary)) == (1, "it ran past --max-seconds 0.3")


def test_a_hang_that_cannot_be_interrupted_ends_the_process(tmp_path):
    arguments = "eval", SWAMP, "--agent", "eval_swamp:spins_itself", "--max-seconds", "0.3"
    done = subprocess.run(
        [sys.executable, "-c", HURRIED, *arguments, "--data-dir", tmp_path],
        cwd=Path(eval_swamp.__file__).parent,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 1 and "in spin" in done.stderr


@pytest.mark.parametrize("middleware", ["[]", '["error_handler"]'])
def test_a_pass_that_a_tools_crash_may_have_caused_is_pointed_out(wade, middleware):
    summary = wade("pokes", "--reset-options", f'{{"middleware": {middleware}}}')
    assert summary["tool_crashed"] == {"scored": 1, "passed": 1}
    assert "met a tool that crashed" in Path(summary["report"]).read_text()


def test_an_answer_that_is_too_long_is_not_dropped_silently(wade):
    assert wade("rambles")["stopped"] == {"answer_refused": 1}


def test_a_run_remembers_that_its_agent_was_edited(evaluate):
    for trials, text in enumerate(["", "# edited", "# edited"], 1):
        Path("edited_agent.py").write_text(f"def act(task): pass {text}")
        summary = evaluate("--agent", "edited_agent:act", "--out", "run", "--trials", trials)
        assert summary["mixed"] == ["agent's file"] * bool(text)
    assert "file changed during the run" in Path(summary["report"]).read_text()


@pytest.mark.parametrize(
    ("edit", "said"),
    [(("VALUES (1)", "VALUES (2)"), "frozen again"), (("Look.", "Peek."), "tools_hash")],
)
def test_another_fixture_or_tool_is_another_run(cli, edit, said):
    source = '''
import pathlib, worldhost
world = worldhost.World(
    "w", "1", "CREATE TABLE t (id INTEGER PRIMARY KEY) STRICT;",
    fixtures_dir=pathlib.Path(__file__).with_suffix(".fixtures"),
)
@world.tool
def look(ctx: worldhost.Ctx) -> None:
    """Look."""
fill = lambda ctx: ctx.db.execute("INSERT INTO t VALUES (1)")
world.build_fixture("f", "A row.", fill, now="2025-01-01T00:00:00Z")
rest = [worldhost.expect.unchanged()]
world.add_scenario(worldhost.Scenario("s", "Rest.", expectations=rest, reset={"fixture": "f"}))
'''
    names = [f"{side}_{said[:5]}" for side in ("old", "new")]
    for name, text in zip(names, (source, source.replace(*edit)), strict=True):
        Path(f"{name}.py").write_text(text)
    old, new = (("eval", f"{name}:world", "--agent", "nothing") for name in names)
    assert cli(*old, "--out", "run").code == 0
    refused = cli(*new, "--out", "run")
    assert refused.code == 1 and said in refused.err
    assert "The runs also differ in" in cli(*new, "--compare", "run").out


def test_a_fingerprint_sees_what_a_description_leaves_out():
    def of(check, solution=None):
        return fingerprint(Scenario("s", "Go.", expectations=[check], solution=solution))

    long, same = "x" * 400, expect.same_as_solution()
    assert of(expect.answer(f"{long}a")) != of(expect.answer(f"{long}b"))
    assert of(expect.answer(expect.contains("a"))) != of(expect.answer(expect.contains("b")))
    assert of(same, [expect.step("a", {})]) != of(same, [expect.step("b", {})])
    assert of(expect.unchanged(), [expect.step("a", {})]) == of(expect.unchanged())
    strict = expect.check(lambda outcome: False, "it is right")
    lax = expect.check(lambda outcome: True, "it is right")
    assert of(strict) != of(lax)


def test_a_comparison_names_missing_scores_and_other_settings(evaluate, cli):
    evaluate("--agent", "eval_desk:crashes_on_count", "--out", "a", code=1)
    evaluate("--agent", "eval_desk:competent", "--out", "b", "--max-steps", 0)
    ran = cli("eval", "--compare", "a", "b")
    assert ran.code == 1 and "a lacks the scores of 1 rollout" in ran.out
    assert "The runs also differ in: max_steps." in ran.out
