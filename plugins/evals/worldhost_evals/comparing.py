"""`eval --compare OLD NEW`, and the earlier run that a continued run is still compared with."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from worldhost import WorldBug
from worldhost.command import print_json, printable
from worldhost_evals.folder import Run, baseline_folder, read_run, write_file
from worldhost_evals.report import GENERATOR, render_report
from worldhost_evals.summary import check_comparable, compare, summarize
from worldhost_evals.terminal import print_comparison, tell

COMPARISON = "comparison.html"


def compare_runs(old: Path, new: Path, out: Path | None, as_json: bool) -> dict[str, Any]:
    """Print the comparison, write its report, and give the summary of the new run."""
    before, after = read_run(old), read_run(new)
    comparison = compare(before, after)
    summary = summarize(after) | {"comparison": comparison}
    report = _write_report((out or new).absolute() / COMPARISON, after, summary)
    if as_json:
        print_json(comparison | {"report": report})
    else:
        print_comparison(comparison)
        if report:
            print(printable(f"Report: {report}"))
    if not comparison["scenarios"]:
        raise WorldBug("the runs have no scored scenario in common; run both on the same ones")
    for run in (before, after):
        if run.unscored():
            raise WorldBug(f"{run.folder} has rollouts with no score; continue it with --out")
    return summary


def _write_report(path: Path, run: Run, summary: dict[str, Any]) -> str | None:
    """Runs may be read-only, and the comparison stands without its report."""
    try:
        if path.exists() and GENERATOR.encode() not in path.read_bytes():
            tell(f"no report was written: {path} is not a report; name another folder with --out")
            return None
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, render_report(run, summary))
    except OSError as error:
        tell(f"cannot write {path}: {error.strerror}; name another folder with --out")
        return None
    return str(path)


def kept_baseline(run: Run) -> Run | None:
    """The run that this one was compared with before, if it can still be read."""
    folder = baseline_folder(run.folder, run.manifest)
    if folder is None:
        return None
    try:
        baseline = read_run(folder)
        check_comparable(baseline, run.manifest["settings"]["world"])
    except WorldBug as error:
        tell(f"the comparison is left out until --compare names its run again: {error}")
        return None
    return baseline
