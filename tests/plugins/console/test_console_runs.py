"""Eval runs: finding them, comparing them, and what the report and the console's routes say."""

import json
import re
import shutil
from pathlib import Path

import pytest

from fake_distributions import add_distribution
from model_stand_in import StandIn, error
from run_desk import DESK, HEBREW
from worldhost.recordings import Recordings

OTHER_HARNESS = """
    import worldhost

    class Runs:
        def updated(self):
            return {"mine": 1.5}

        def overview(self, name):
            return {"id": name, "name": "from another harness"}

    @worldhost.hookimpl
    def worldhost_runs():
        return Runs()
"""


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Run an agent of `run_desk` into the data folder that `console` serves."""
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")

    def evaluate(agent, *more):
        flags = ["--agent", f"run_desk:{agent}", "--data-dir", tmp_path / "data", "--json"]
        return json.loads(cli("eval", DESK, *flags, *more).out)

    return evaluate


def test_runs_are_found_wherever_they_were_put(run, console, counter, tmp_path):
    default = Path(run("halfway")["out"]).name
    run("halfway", "--out", tmp_path / "far/away/linked")
    run("halfway", "--out", "linked-and-near")
    shutil.copytree(Path(__file__).parents[2] / "samples/evals/v1", "runs/released")
    shutil.copytree("runs/released", "runs/damaged")
    Path("runs/damaged/run.json").write_text("{")
    client = console(counter)
    runs = client.get("/evals/runs").json()["runs"]
    named = {each["name"]: each for each in runs}
    assert len(runs) == 5
    assert named.keys() == {default, "linked", "linked-and-near", "released", "damaged"}
    assert "damaged" in named["damaged"]["problem"]
    released = client.get(f"/evals/runs/{named['released']['id']}").json()
    assert released["pass_rate"] == 1 and released["recorded_elsewhere"]
    mixed = client.get(f"/evals/runs/{released['id']}", params={"before": named["linked"]["id"]})
    assert mixed.status_code == 400 and "is a run of" in mixed.text
    assert "run_folders" in client.get("/evals/runs/gone").text
    assert client.get("/evals/runs", params={"limit": 2}).json()["next"] == 2


def test_another_distribution_can_offer_runs(run, console, counter, tmp_path, monkeypatch):
    add_distribution(tmp_path / "site", "other_harness", ["runs:other"], OTHER_HARNESS)
    monkeypatch.syspath_prepend(tmp_path / "site")
    client = console(counter, server={"token": "secret"})
    assert client.get("/evals/runs").status_code == 401
    (found,) = client.get("/evals/runs", headers={"Authorization": "Bearer secret"}).json()["runs"]
    assert found == {"id": "mine", "name": "from another harness", "updated_at": 1500}


def test_a_comparison_covers_scores_writes_a_report_and_is_kept(run, cli):
    run("idle", "--out", "old")
    compared = run("halfway", "--out", "new", "--compare", "old")["comparison"]
    assert (compared["improved"], compared["score_improved"]) == ([], ["both"])
    assert run("halfway", "--out", "new", "--trials", 2)["comparison"]["score_improved"] == ["both"]
    assert "score was 0.00" in Path("new/report.html").read_text()

    assert re.search(
        r"both .* scored lower +0.50 to 0.00", cli("eval", "--compare", "new", "old").out
    )
    assert "scored lower" in Path("old/comparison.html").read_text()
    Path("new/comparison.html").write_text("mine")
    assert "not a report" in cli("eval", "--compare", "old", "new").err
    assert Path("new/comparison.html").read_text() == "mine"
    ran = cli("eval", "--compare", "old", "new", "--out", "both", "--json")
    assert json.loads(ran.out)["report"] == str(Path("both/comparison.html").absolute())
    shutil.rmtree("old")
    assert "comparison" not in run("halfway", "--out", "new", "--trials", 2)


def test_the_report_is_in_order_and_its_command_works(run, cli):
    report = Path(run("uneven", "--trials", 3)["report"]).read_text()
    # "one" passes its only scored trial, and "both" two of three.
    assert report.index("<b>both</b>") < report.index("<b>one</b>")
    assert ">guard</span>" in report and "&quot;type&quot;" not in report
    assert f'<bdi dir="rtl">{HEBREW}</bdi>' in report
    assert "\u202e" not in report and "U+202E" in report
    assert cli(*re.search(r"worldhost (read [^<]+)", report)[1].split()).code == 0


def test_the_terminal_shows_grades_and_takes_part_of_an_id(run, cli, tmp_path):
    folder = "--data-dir", tmp_path / "data"
    run("uneven", "--trials", 3)
    assert run("interrupted")["pending"] == 2
    rows = cli("episodes", "list", *folder).out.splitlines()[1:]
    grades = {re.split(r"  +", row.strip())[-1] for row in rows}
    assert grades == {"passed 1.00", "failed 0.50", "error", "stopped"}
    whole = rows[0].split()[0]
    for part in (whole[:-1], whole[-12:].upper()):
        assert json.loads(cli("read", part, "--json", *folder).out)["thread_id"] == whole
    ambiguous = cli("read", whole[:2], *folder)
    assert ambiguous.code == 1 and "7 ids start or end with" in ambiguous.err


def test_a_labelled_fork_is_not_its_parents_agent(run, console, cli, tmp_path):
    parent = run("halfway")["scenarios"][0]["results"][0]["episode"]
    client = console(DESK)
    stored = client.post("/episodes?label=mine", json={"fork": parent, "at": 0}).json()
    live = client.post("/episodes?label=yours", json={"fork": stored["episode_id"]}).json()
    plain = client.post("/episodes", json={"fork": parent}).json()
    listed = cli("episodes", "list", "--data-dir", tmp_path / "data").out.splitlines()
    players = {cells[0]: cells[5] for cells in (re.split(r"  +", row) for row in listed)}
    made = [players[each["episode_id"]] for each in (stored, live, plain)]
    assert made == ["mine", "yours", "fork of run_desk:halfway"]


def test_a_server_is_read_by_part_of_an_id(run, serve, cli):
    results = run("halfway", "--trials", 2)["scenarios"][0]["results"]
    whole, server = results[0]["episode"], ("--server", serve(DESK).url)
    for part in (whole[:-1], whole[-12:]):
        assert json.loads(cli("read", part, "--json", *server).out)["thread_id"] == whole
    assert "4 ids start or end with" in cli("read", whole[:2], *server).err


def test_a_killed_rollout_is_listed_as_unfinished(run, console, cli, tmp_path):
    killed = run("halfway")["scenarios"][0]["results"][0]["episode"]
    path = Path(Recordings(tmp_path / "data").file_of(killed))
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:2]))
    client = console(DESK)
    client.post("/episodes", json={"fork": killed}).raise_for_status()
    found = client.get("/console/api/episodes", params={"outcome": "unfinished"}).json()
    assert [each["episode_id"] for each in found["episodes"]] == [killed]
    assert "unfinished" in cli("episodes", "list", "--data-dir", tmp_path / "data").out


def test_a_line_that_no_judge_tried_is_not_shown_as_a_failure(run, console):
    judged = {"id": "judged", "prompt": "Go.", "expectations": [{"called": "light"}]}
    judged["expectations"].append({"judge": "The agent was polite."})
    Path("judged.yaml").write_text(json.dumps({"version": 1, "scenarios": [judged]}))
    with StandIn() as endpoint:
        endpoint.play(error(400, "no such model"))
        judge = "--judge-model", "gone", "--judge-base-url", endpoint.url
        report = Path(run("idle", "--scenario", "judged.yaml", *judge)["report"]).read_text()
    assert (report.count(">unmet<"), report.count(">not tried<")) == (1, 1)
    client = console(DESK)
    (listed,) = client.get("/evals/runs").json()["runs"]
    (group,) = client.get(f"/evals/runs/{listed['id']}").json()["failures"]
    assert "light" in group["cause"]
