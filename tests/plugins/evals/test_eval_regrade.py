import json
import os
import shutil
from pathlib import Path

import pytest

from worldhost.recordings import Recordings


def write_scenarios(answer=3, status="done", prompt="How many?", **reset):
    closed = {"updated": {"table": "tickets", "where": {"key": "T-1"}, "to": {"status": status}}}
    scenarios = [
        {"id": "close", "prompt": "Close T-1.", "expectations": [closed], "reset": reset},
        {"id": "count", "prompt": prompt, "expectations": [{"answer": answer}]},
    ]
    Path("tasks.json").write_text(json.dumps({"version": 1, "scenarios": scenarios}))


@pytest.fixture
def first(evaluate):
    write_scenarios()
    return evaluate("--agent", "eval_desk:competent", "--scenario", "tasks.json", "--out", "first")


@pytest.fixture
def regrade(cli):
    def run(*flags, code=0, out="second"):
        ran = cli("eval", "--regrade", "first", "--out", out, "--json", *flags)
        assert ran.code == code, ran.err
        assert "thinking aloud" not in ran.err
        return json.loads(ran.out)

    return run


def statuses(summary):
    return [each["status"] for row in summary["scenarios"] for each in row["results"]]


def contents(*folders):
    files = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files}


def test_a_fixed_grader_changes_verdicts_and_the_first_run_is_only_read(first, regrade, cli):
    before = contents("first", first["data_dir"])
    write_scenarios(answer=2, status="archived")
    second = regrade()
    assert (statuses(first), statuses(second)) == (["passed", "failed"], ["failed", "passed"])
    changed = second["regraded"]["changed"]
    assert [(each["scenario"], each["before"]["score"]) for each in changed] == [
        ("close", 1),
        ("count", 0),
    ]
    assert second["input_tokens"] == first["input_tokens"] > 0
    assert "<td>the answer 2" in Path(second["report"]).read_text()
    assert contents("first", first["data_dir"]) == before
    assert "2 verdicts changed" in cli("eval", "--regrade", "first", "--out", "third").out
    assert "0 verdicts changed" in cli("eval", "--regrade", "second", "--out", "fourth").out


def test_read_shows_the_new_grade_after_the_first(first, regrade, cli):
    (result,) = first["scenarios"][0]["results"]
    read = ("read", result["episode"], "--data-dir", first["data_dir"])
    assert "Regraded" not in cli(*read).out
    write_scenarios(status="archived")
    regrade()
    os.utime("first/results.jsonl", (1, 1))
    recorded, regraded = cli(*read).out.split("Regraded")
    assert "grade: passed" in recorded
    assert "second, trial 1: failed, score 0.00" in regraded and "archived" in regraded
    runs = json.loads(cli(*read, "--json").out)["runs"]
    assert [(each["name"], each["score"]) for each in runs] == [("first", 1), ("second", 0)]
    shutil.rmtree("first")
    assert "second, trial 1: failed" in cli(*read).out


def test_the_new_run_can_be_continued(first, regrade, evaluate):
    write_scenarios(answer=2)
    regrade()
    flags = "--scenario", "tasks.json", "--out", "second", "--trials", 2
    assert evaluate("--agent", "eval_desk:competent", *flags)["passed"] == 4


def test_a_rollout_that_no_longer_restores_is_listed_and_has_no_score(first, regrade):
    episode = first["scenarios"][0]["results"][0]["episode"]
    path = Path(Recordings(first["data_dir"]).file_of(episode))
    path.write_text(
        path.read_text().replace('"arguments":{"key":"T-1"', '"arguments":{"key":"T-2"')
    )
    second = regrade(code=1)
    assert statuses(second) == ["error", "failed"] and second["regraded"]["changed"] == []
    (lost,) = second["regraded"]["not_restored"]
    assert lost["episode"] == episode and "turn 0 (move) differs" in lost["reason"]
    os.remove(path)
    assert "no recording" in regrade(code=1, out="third")["regraded"]["not_restored"][0]["reason"]


def test_a_scenario_that_became_another_task_is_not_graded(first, regrade):
    write_scenarios(answer=2, prompt="How many are open?", setup_sql="DELETE FROM tickets")
    assert statuses(regrade(code=1)) == ["ungradeable", "ungradeable"]


NOON = "2030-01-01T12:00:00Z"
BUDGET = {"call_budget": {"calls": 5}}


@pytest.mark.parametrize(
    ("before", "after", "option"),
    [
        ({"now": NOON}, {"now": "2030-01-02T12:00:00Z"}, "now"),
        ({"now": NOON}, {"now": "2030-01-01T13:00:00+01:00"}, None),
        ({}, {"clock_mode": "wall"}, "clock_mode"),
        ({"seed": 1}, {"seed": 0}, "seed"),
        ({}, {"middleware": [BUDGET]}, "middleware"),
        ({"middleware": [BUDGET]}, {}, "middleware"),
        ({"middleware": [BUDGET]}, {"middleware": BUDGET}, None),
    ],
)
def test_a_changed_start_is_another_task(evaluate, regrade, before, after, option):
    write_scenarios(**before)
    evaluate("--agent", "eval_desk:competent", "--scenario", "tasks.json", "--out", "first")
    write_scenarios(**after)
    (result,) = regrade(code=1 if option else 0)["scenarios"][0]["results"]
    assert result["status"] == ("ungradeable" if option else "passed")
    assert not option or f"another {option} now" in result["reason"]


def test_what_the_runs_flags_and_config_set_is_no_change_of_task(evaluate, regrade):
    Path("worldhost.toml").write_text('[middleware.trace]\n[reset]\nclock_mode = "fixed"\n')
    write_scenarios(now=NOON, middleware=[BUDGET])
    flags = "--now", "2031-01-01T00:00:00Z", "--reset-options", json.dumps({"middleware": BUDGET})
    evaluate("--agent", "eval_desk:competent", "--scenario", "tasks.json", "--out", "first", *flags)
    assert regrade()["regraded"]["changed"] == []


def test_an_error_stays_one_and_part_of_a_run_can_be_chosen(evaluate, regrade):
    evaluate("--agent", "eval_desk:crashes_on_count", "--out", "first", code=1)
    assert statuses(regrade(code=1)) == ["passed", "error", "passed"]
    assert statuses(regrade("--tag", "edit", out="third")) == ["passed"]


def test_recordings_that_have_moved_are_found_by_data_dir(first, regrade, cli):
    shutil.move(Path(first["data_dir"], "episodes"), Path("moved", "episodes"))
    assert "--data-dir" in cli("eval", "--regrade", "first").err
    assert statuses(regrade("--data-dir", "moved")) == statuses(first)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "first"], "holds a run already"),
        (["--agent", "nothing"], "leave out --agent"),
        (["--trials", 1], "leave out --trials"),
        (["projecttracker"], "is a run of 'desk'"),
    ],
)
def test_mistakes_are_refused(first, cli, flags, message):
    ran = cli("eval", "--regrade", "first", *flags)
    assert ran.code and message in ran.err


def test_an_older_run_takes_its_scenario_files_from_the_flag(first, regrade):
    manifest = json.loads(Path("first/run.json").read_text())
    del manifest["scenario_files"]
    Path("first/run.json").write_text(json.dumps(manifest))
    assert statuses(regrade("--scenario", "tasks.json")) == statuses(first)
