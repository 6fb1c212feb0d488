"""`eval --regrade`: a run's recordings, graded by today's scenarios with no agent."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worldhost import OptionError, RecordingError, Scenario, World, WorldBug, load_world
from worldhost.recordings import Launcher, Recordings, jsonable
from worldhost_evals import evaluation, selection
from worldhost_evals.changed_task import changed_option
from worldhost_evals.folder import MANIFEST, Run, open_run
from worldhost_evals.judges import with_judge
from worldhost_evals.result import Result
from worldhost_evals.rollout import describe_error, verdict_of
from worldhost_evals.summary import check_comparable
from worldhost_evals.terminal import tell
from worldhost_evals.wording import counted

if TYPE_CHECKING:
    from worldhost.command import Config


def recorded_world(run: Run, recordings: Recordings) -> str:
    """The name by which the run loaded its world."""
    for result in run.results.values():
        if result.episode is not None and os.path.exists(recordings.file_of(result.episode)):
            return recordings.open(result.episode).header["world"]["source"]
    raise WorldBug(
        f"{recordings.data_dir} holds no recording of {run.folder}; if they were moved, name "
        "their folder with --data-dir"
    )


def regrade(
    earlier: Run,
    source: str | None,
    config: Config,
    *,
    data_dir: Path | None,
    names: Sequence[str],
    tags: Sequence[str],
    out: Path | None,
    baseline: Run | None,
) -> dict[str, Any]:
    """Write a new run and give its summary. `earlier` and its recordings are only read."""
    if out is not None and (out / MANIFEST).exists():
        raise WorldBug(f"{out} holds a run already, which --regrade leaves alone; use a new --out")
    recordings = Recordings(data_dir or earlier.manifest["data_dir"])
    recorded_source = recorded_world(earlier, recordings)
    world = load_world(source or recorded_source)
    for run in filter(None, (earlier, baseline)):
        check_comparable(run, world.name)
    scenarios, files = _todays_scenarios(earlier, world, names, tags)
    launcher = Launcher(world, source or recorded_source, config, scenarios=[*scenarios.values()])
    manifest = with_judge(earlier.manifest, launcher.judge)
    grader = _Regrader(earlier, launcher, recordings, manifest["settings"].get("judge"))
    before = [each for each in earlier.results.values() if each.scenario in scenarios]
    tell(f"grading {counted(len(before), 'rollout')} of {earlier.folder} again")
    after = [grader.regraded(each) for each in before]
    manifest |= {
        "data_dir": str(recordings.data_dir),
        "compared_with": baseline and str(baseline.folder.absolute()),
        "scenario_files": files,
        "scenarios": [
            earlier.scenarios[name] | evaluation.describe(each) for name, each in scenarios.items()
        ],
    }
    label = f"{world.name}-regraded"
    folder = out.absolute() if out else evaluation.new_folder(recordings.data_dir, label)
    with open_run(folder, manifest) as (run, add):
        for result in after:
            add(result)
        run.replaced += [each for each in earlier.replaced if each.scenario in scenarios]
        changes = {
            "run": str(earlier.folder.absolute()),
            "changed": list(_changes(before, after, grader.not_restored)),
            "not_restored": [
                _named(each) | {"reason": each.reason} for each in grader.not_restored
            ],
        }
        return evaluation.conclude(run, baseline, regraded=changes)


def _todays_scenarios(
    run: Run, world: World, names: Sequence[str], tags: Sequence[str]
) -> tuple[dict[str, Scenario], list[str]]:
    """Those of the run, or of them the ones that were asked for, and their files."""
    ids, files = selection.split_files(world, names)
    files = files or run.manifest.get("scenario_files", [])
    today = {each.id: each for each in selection.select(world, files, ids, tags)}
    for name in ids:
        if name not in run.scenarios:
            raise OptionError(f"{run.folder} has no rollout of the scenario '{name}'; leave it out")
    missing = [] if ids or tags else [name for name in run.scenarios if name not in today]
    found = {name: today[name] for name in run.scenarios if name in today}
    if not found:
        raise OptionError(
            f"none of the scenarios of {run.folder} is among today's; if they came from a file, "
            "name it with --scenario"
        )
    if missing:
        raise OptionError(
            f"today's scenarios lack {', '.join(missing[:5])}{' and more' * (len(missing) > 5)}; "
            "name their file with --scenario, or choose the others with --scenario or --tag"
        )
    return found, files


class _Regrader:
    def __init__(
        self, run: Run, launcher: Launcher, recordings: Recordings, judge: str | None
    ) -> None:
        self._judge = judge
        self.not_restored: list[Result] = []
        self._settings = run.manifest["settings"]
        self._launcher = launcher
        self._recordings = recordings

    def regraded(self, result: Result) -> Result:
        # Its agent never finished, so there is nothing to grade.
        if result.status == "error" or result.episode is None:
            return result
        try:
            recording = self._recordings.open(result.episode)
            episode = self._launcher.restore(recording)
        except Exception as error:
            reason = describe_error(error)
            if not isinstance(error, RecordingError):
                reason = f"episode {result.episode} cannot be restored: {reason}"
            lost = replace(result, status="error", score=None, reason=reason, grade_lines=None)
            self.not_restored.append(lost)
            return lost
        with episode:
            world, scenario = episode.instance.world, episode.instance.scenario
            option = scenario and changed_option(world, scenario, recording.header, self._settings)
            if option is not None:
                reason = f"the scenario has another {option} now, so its agent had another task"
                return replace(
                    result, status="ungradeable", score=None, reason=reason, grade_lines=[]
                )
            # Only verdicts of the judge that the new run names.
            known = [*episode.verdicts, *(result.verdicts or ())]
            own = {each["question"]: each for each in known if each["judge"] == self._judge}
            episode.verdicts = list(own.values())
            grade = episode.grade()
            result = replace(result, verdicts=episode.verdicts or None)
        status, score, why, _ = verdict_of(grade)
        lines = jsonable(grade.to_dict()["lines"])
        return replace(result, status=status, score=score, reason=why, grade_lines=lines)


def _named(result: Result) -> dict[str, Any]:
    return {"scenario": result.scenario, "trial": result.trial, "episode": result.episode}


def _changes(
    before: Sequence[Result], after: Sequence[Result], not_restored: Sequence[Result]
) -> Iterator[dict[str, Any]]:
    lost = {each.rollout for each in not_restored}
    for old, new in zip(before, after, strict=True):
        if (old.status, old.score) != (new.status, new.score) and new.rollout not in lost:
            yield _named(new) | {
                "before": {"status": old.status, "score": old.score, "reason": old.reason},
                "after": {"status": new.status, "score": new.score, "reason": new.reason},
            }
