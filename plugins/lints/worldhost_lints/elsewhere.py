"""Plays solutions in a new process, where sets have another order and modules load afresh."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from worldhost import Limits, WorldBug, get_limits, load_world, set_limits
from worldhost_lints.loading import describe
from worldhost_lints.trials import Trial, solve_afresh


def play_elsewhere(world_name: str, trials: Sequence[Trial]) -> list[dict[str, str]]:
    """What each trial's solution sees, as `Run.seen` has it."""
    request = {
        "world": world_name,
        "path": list(map(str, sys.path)),
        "limits": asdict(get_limits()),
        "scenarios": [(trial.scenario.id, trial.pinned) for trial in trials],
    }
    hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    with tempfile.TemporaryDirectory(prefix="worldhost-check-") as folder:
        # A file, since a world may print.
        exchange = Path(folder, "exchange.json")
        exchange.write_text(json.dumps(request))
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, exchange],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
        seen = json.loads(exchange.read_text())
    if not isinstance(seen, list):
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
        raise WorldBug(f"the world does not run in a second process: {cause}")
    return seen


def _answer(exchange: Path) -> None:
    request = json.loads(exchange.read_text())
    sys.path[:] = request["path"]
    set_limits(Limits(**request["limits"]))
    world = load_world(request["world"])
    seen = []
    for scenario_id, pinned in request["scenarios"]:
        try:
            seen.append(solve_afresh(world, world.scenario(scenario_id), pinned).seen)
        except (Exception, SystemExit) as error:
            seen.append({"the start": describe(error)})
    exchange.write_text(json.dumps(seen))


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))
