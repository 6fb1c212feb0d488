"""A run's folder: `run.json` says what was asked, and `results.jsonl` grows a line at a time."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from worldhost import WorldBug
from worldhost.recordings import make_private_folder
from worldhost_evals.plan import RolloutId
from worldhost_evals.result import Result

RUN_FORMAT = "worldhost.eval-run/1"
RESULT_FORMAT = "worldhost.eval-result/1"
MANIFEST, RESULTS, SUMMARY, REPORT = "run.json", "results.jsonl", "summary.json", "report.html"
# In the data folder: a symbolic link to each run that `--out` put somewhere else.
LINKS = "eval-links"
_MAY_CHANGE = {
    "agent_sha256": "agent's file",
    "base_url": "endpoint's address",
    "user_base_url": "address of the user's endpoint",
    "judge_base_url": "address of the judge's endpoint",
}


@dataclass
class Run:
    """The manifest holds `settings`, `trials`, `scenarios`, `data_dir` and `agent_sha256`.

    Its `mixed` names what changed between the results, short of making it a different run.
    `replaced` holds the results that a later attempt took the place of.
    """

    folder: Path
    manifest: dict[str, Any]
    results: dict[RolloutId, Result] = field(default_factory=dict)
    replaced: list[Result] = field(default_factory=list)

    def put(self, result: Result) -> None:
        if result.rollout in self.results:
            self.replaced.append(self.results[result.rollout])
        self.results[result.rollout] = result

    @property
    def scenarios(self) -> dict[str, dict[str, Any]]:
        return {each["id"]: each for each in self.manifest["scenarios"]}

    def rollouts(self) -> list[RolloutId]:
        """A trial of every scenario, then the next, so that a partial run covers them evenly."""
        names, trials = list(self.scenarios), range(1, self.manifest["trials"] + 1)
        return [RolloutId(name, trial) for trial in trials for name in names]

    def unscored(self) -> list[RolloutId]:
        results = self.results
        return [
            rollout
            for rollout in self.rollouts()
            if rollout not in results or not results[rollout].is_scored
        ]

    def by_scenario(self) -> dict[str, list[Result]]:
        grouped: dict[str, list[Result]] = {name: [] for name in self.scenarios}
        for rollout in filter(self.results.__contains__, self.rollouts()):
            grouped[rollout.scenario].append(self.results[rollout])
        return grouped


def read_run(folder: Path) -> Run:
    if not (folder / MANIFEST).is_file():
        raise WorldBug(f"{folder} holds no {MANIFEST}; name the --out folder of a run")
    manifest = _parse((folder / MANIFEST).read_bytes(), RUN_FORMAT, str(folder / MANIFEST))
    if not manifest.keys() >= {"settings", "trials", "scenarios", "data_dir"}:
        raise _damaged(str(folder / MANIFEST))
    path, run = folder / RESULTS, Run(folder, manifest)
    # What follows the last newline was cut short by a kill.
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            result = Result(**_parse(line, RESULT_FORMAT, f"{path}:{number}"))
        except TypeError:
            raise _damaged(f"{path}:{number}") from None
        run.put(result)
    return run


def run_id(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:12]


def baseline_folder(folder: Path, manifest: dict[str, Any]) -> Path | None:
    """The run that the one in `folder` was last compared with."""
    if manifest.get("compared_with"):
        return Path(manifest["compared_with"])
    # Older runs name it only in their summary.
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        return Path(json.loads((folder / SUMMARY).read_bytes())["comparison"]["before"]["out"])
    return None


def _link_from_data_folder(run: Run) -> None:
    """Let the console find the run. A run that cannot be linked is still a good one."""
    data_dir = Path(run.manifest["data_dir"])
    if run.folder.parent != data_dir / "evals":
        with contextlib.suppress(OSError):
            make_private_folder(str(data_dir / LINKS))
            (data_dir / LINKS / run_id(run.folder)).symlink_to(run.folder.resolve())


def _damaged(place: str) -> WorldBug:
    return WorldBug(f"{place} is damaged; restore it, or use another --out")


def _parse(text: bytes, expected: str, place: str) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = json.loads(text)
        found = fields.pop("format")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _damaged(place) from None
    if found != expected:
        raise WorldBug(
            f"{place} has the format {found!r:.60}, and this worldhost reads {expected}; "
            "upgrade worldhost"
        )
    return fields


def write_file(path: Path, parts: Iterable[str]) -> None:
    """Replace a file in one step."""
    draft = path.with_name(f".{path.name}.part")
    with draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(parts)
    draft.replace(path)


@contextlib.contextmanager
def open_run(
    folder: Path, manifest: dict[str, Any]
) -> Iterator[tuple[Run, Callable[[Result], None]]]:
    """Start or continue a run, as its only writer. Gives it, and the way to add a result."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise WorldBug(f"cannot use {folder}: {error.strerror}; choose another --out") from None
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, lock)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise WorldBug(f"another eval is writing to {folder}; use another --out") from None
        run = _continued(folder, manifest)
        stored = {"format": RUN_FORMAT} | run.manifest
        write_file(folder / MANIFEST, [json.dumps(stored, indent=2)])
        _link_from_data_folder(run)
        file = stack.enter_context((folder / RESULTS).open("a+b"))
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)

        def add(result: Result) -> None:
            if earlier := run.results.get(result.rollout):
                attempts = earlier.earlier_attempts + 1 + result.earlier_attempts
                result = replace(result, earlier_attempts=attempts)
            file.write(json.dumps({"format": RESULT_FORMAT} | vars(result)).encode() + b"\n")
            file.flush()
            run.put(result)

        yield run, add


def _continued(folder: Path, manifest: dict[str, Any]) -> Run:
    if not (folder / MANIFEST).exists():
        for name in (RESULTS, SUMMARY, REPORT):
            if (folder / name).exists():
                raise WorldBug(f"{folder} has a {name} that is not a run's; use another --out")
        return Run(folder, manifest | {"mixed": []})
    earlier = read_run(folder)
    if difference := next(_differences(earlier, Run(folder, manifest)), None):
        raise WorldBug(
            f"{folder} holds a different run: {difference}. Repeat its options to continue it, "
            "or use another --out"
        )
    mixed = set(earlier.manifest.get("mixed", ()))
    if any(each.is_scored for each in earlier.results.values()):
        mixed |= {
            name
            for key, name in _MAY_CHANGE.items()
            if earlier.manifest.get(key) != manifest.get(key)
        }
    baseline = baseline_folder(folder, earlier.manifest)
    if baseline is not None and not manifest.get("compared_with"):
        manifest = manifest | {"compared_with": str(baseline.absolute())}
    return Run(folder, manifest | {"mixed": sorted(mixed)}, earlier.results, earlier.replaced)


def _differences(earlier: Run, asked: Run) -> Iterator[str]:
    """A run may gain trials and scenarios. Any other change would mix two measurements."""
    scored = {each.scenario for each in earlier.results.values() if each.is_scored}
    for name, value in ({"judge": None} | asked.manifest["settings"]).items():
        before = earlier.manifest["settings"].get(name)
        # What was scored with no judge had failed without one.
        if name.startswith("judge") and "judge" not in earlier.manifest["settings"]:
            continue
        # A model that refused one API is tried on another, in the same folder.
        if before != value and (scored or name != "api"):
            yield f"its {name} is {json.dumps(before)}, not {json.dumps(value)}"
    if earlier.manifest["data_dir"] != asked.manifest["data_dir"]:
        yield f"its --data-dir is {earlier.manifest['data_dir']}"
    if earlier.manifest["trials"] > asked.manifest["trials"]:
        yield f"it has {earlier.manifest['trials']} trials"
    scenarios = asked.scenarios
    for name, before in earlier.scenarios.items():
        if name not in scenarios:
            yield f"it includes the scenario '{name}'"
        elif name in scored and before["fingerprint"] != scenarios[name]["fingerprint"]:
            yield f"the scenario '{name}' has changed since"
        elif name in scored and not same_fixture(before, scenarios[name]):
            yield f"the fixture of the scenario '{name}' was frozen again since"


def same_fixture(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return one.get("fixture_sha256") == other.get("fixture_sha256")
