"""A report is the same however many processes render it."""

import json

from worldhost.cli.main import main
from worldhost_evals import rendering, report
from worldhost_evals.folder import read_run


def test_two_processes_render_the_same_report_as_one(tmp_path, monkeypatch):
    out = tmp_path / "run"
    flags = ["--agent", "solution", "--out", str(out), "--data-dir", str(tmp_path), "--json"]
    assert main(["eval", "projecttracker", *flags]) == 0
    run, summary = read_run(out), json.loads((out / "summary.json").read_text())
    monkeypatch.setattr(report, "_BUDGET", 100_000)
    alone = "".join(report.render_report(run, summary))
    assert "Changed rows" in alone
    assert "The report is full" in alone
    monkeypatch.setattr(rendering, "_LEAST_FOR_A_PROCESS", 1)
    monkeypatch.setattr(rendering, "_CHUNK", 4)
    # The other processes import their own copy of this.
    monkeypatch.setattr(rendering, "render_rollout", None)
    assert "".join(report.render_report(run, summary, jobs=2)) == alone
