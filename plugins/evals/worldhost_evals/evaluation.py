"""A run from start to finish: what is left to do, the engine, then the summary and the report."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import inspect
import json
import os
import re
import signal
import tempfile
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from worldhost import Scenario, World
from worldhost.recordings import Recordings, jsonable, make_private_folder
from worldhost_evals.agents import Agent, is_async, make_agent
from worldhost_evals.backlog import Backlog
from worldhost_evals.comparing import kept_baseline
from worldhost_evals.folder import REPORT, SUMMARY, Run, open_run, write_file
from worldhost_evals.judges import judge_for, with_judge
from worldhost_evals.local_engine import run_locally
from worldhost_evals.plan import AgentCommand, EvalPlan
from worldhost_evals.progress import progress
from worldhost_evals.ray_engine import run_on_ray
from worldhost_evals.report import render_report
from worldhost_evals.result import Result
from worldhost_evals.selection import digest, fingerprint
from worldhost_evals.summary import check_comparable, compare, summarize
from worldhost_evals.terminal import tell
from worldhost_evals.users import describe_user
from worldhost_evals.wording import counted

_LARGEST_SCRIPT_BYTES = 1 << 20


@dataclass(frozen=True)
class Engine:
    name: str
    workers: int | None
    address: str | None

    def run(
        self, plan: EvalPlan, backlog: Backlog, data_dir: Path
    ) -> Generator[Result, None, None]:
        if self.name == "ray":
            return run_on_ray(plan, backlog, data_dir, self.workers, self.address)
        return run_locally(plan, backlog, data_dir, self.workers or 1)


class Ending(NamedTuple):
    """`stopped_by` is the failure that made it pointless to start more rollouts."""

    summary: dict[str, Any]
    interrupted: bool
    stopped_by: str | None


def evaluate(
    plan: EvalPlan,
    world: World,
    scenarios: Sequence[Scenario],
    *,
    trials: int,
    engine: Engine,
    out: Path | None,
    baseline: Run | None,
) -> Ending:
    """Run the rollouts that have no score yet, and write the summary and the report."""
    if baseline is not None:
        check_comparable(baseline, world.name)
    data_dir = Recordings(plan.config.server.data_dir).data_dir
    agent = make_agent(plan, {each.id: each for each in scenarios})
    if plan.in_flight > 1 and not is_async(agent):
        tell(f"'{plan.agent_name}' is not async, so --in-flight does nothing; use --jobs")
        plan = dataclasses.replace(plan, in_flight=1)
    manifest = with_judge(_manifest(plan, agent, world, scenarios), judge_for(plan.config))
    is_scripted = manifest["settings"].get("user") == "script"
    if plan.model and is_scripted and not plan.config.table("user").player:
        tell("the user is played by each scenario's script; for a model, give --user-model")
    manifest |= {"trials": trials, "data_dir": str(data_dir)}
    manifest["compared_with"] = baseline and str(baseline.folder.absolute())
    folder = out.absolute() if out else new_folder(data_dir, f"{world.name}-{plan.agent_name}")
    interrupted = False
    with open_run(folder, manifest) as (run, add):
        rollouts, total = run.unscored(), len(scenarios) * trials
        kept = total - len(rollouts)
        tell(f"{counted(total, 'rollout')} in {folder}" + f"; {kept} already done" * bool(kept))
        for mixed in run.manifest["mixed"]:
            tell(f"the {mixed} has changed, and earlier results are kept; a new --out has none")
        backlog = Backlog(rollouts, plan.in_flight)
        try:
            if rollouts:
                with (
                    _sigterm_interrupts(),
                    _sharing_pauses(plan) as shared,
                    progress(run, backlog) as advance,
                    contextlib.closing(engine.run(shared, backlog, data_dir)) as finished,
                ):
                    for result in finished:
                        add(result)
                        advance(result)
        except KeyboardInterrupt:
            interrupted = True
        jobs = (engine.workers or 1) if engine.name == "local" else 1
        summary = conclude(run, baseline or kept_baseline(run), jobs)
    return Ending(summary, interrupted, backlog.stopped_by)


def conclude(run: Run, baseline: Run | None, jobs: int = 1, **more: Any) -> dict[str, Any]:
    """Write the summary, with `more` in it, and the report, on up to `jobs` processes."""
    summary = summarize(run) | more
    if baseline is not None:
        summary["comparison"] = compare(baseline, run)
    write_file(run.folder / SUMMARY, [json.dumps(summary), "\n"])
    write_file(run.folder / REPORT, render_report(run, summary, jobs))
    return summary


@contextlib.contextmanager
def _sharing_pauses(plan: EvalPlan) -> Iterator[EvalPlan]:
    """The plan with a file through which its processes tell each other of a rate limit."""
    if plan.model is None:
        yield plan
        return
    file = Path(tempfile.gettempdir(), f"worldhost-pause-{os.urandom(16).hex()}")
    try:
        yield dataclasses.replace(plan, agent=dataclasses.replace(plan.model, pause_file=str(file)))
    finally:
        file.unlink(missing_ok=True)


@contextlib.contextmanager
def _sigterm_interrupts() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, previous)
        yield


def new_folder(data_dir: Path, label: str) -> Path:
    label = re.sub(r"[^\w.-]+", "-", label, flags=re.ASCII)[:80]
    folder = data_dir / "evals" / f"{time.strftime('%Y%m%d-%H%M%S')}-{label}-{os.urandom(3).hex()}"
    make_private_folder(str(folder))
    return folder


def _manifest(
    plan: EvalPlan, agent: Agent, world: World, scenarios: Sequence[Scenario]
) -> dict[str, Any]:
    model = plan.model
    user, user_address = describe_user(plan.config, scenarios)
    settings = {
        "world": world.name,
        "world_version": world.version,
        "schema_hash": world.schema_hash,
        "tools_hash": digest(world.list_tools()),
        "agent": plan.agent_name,
        # None for chat, as in the runs from before there was a choice.
        "api": model.api if model and model.api != "chat" else None,
        "model_options": model and model.options,
        **user,
        "seed": plan.seed,
        "max_steps": plan.max_steps,
        "reset_options": plan.reset,
        "config_reset": plan.config.reset,
        "middleware": plan.config.middleware,
        "limits": dataclasses.asdict(plan.config.limits),
    }
    frozen = {each.id: [node.file_sha256 for node in each.nodes] for each in world.fixtures()}
    described = [
        describe(each) | {"fixture_sha256": frozen.get(str(options.get("fixture")))}
        for each in scenarios
        for options in [{**plan.config.reset, **each.reset, **plan.reset}]
    ]
    return {
        "settings": jsonable(settings),
        # Not a setting: a server that was restarted may have a new port.
        "base_url": model and model.address,
        **({"user_base_url": user_address} if user else {}),
        "agent_sha256": _agent_hash(plan, agent),
        "scenario_files": list(plan.files),
        "scenarios": described,
    }


def describe(scenario: Scenario) -> dict[str, Any]:
    """A scenario's entry in the manifest, but for its fixture."""
    names = ("id", "prompt", "tags", "doing_nothing_passes")
    fields = {name: jsonable(getattr(scenario, name)) for name in names}
    return fields | {"fingerprint": fingerprint(scenario)}


def _agent_hash(plan: EvalPlan, agent: Agent) -> str | None:
    if plan.model is not None or plan.agent in ("solution", "nothing"):
        return None
    if isinstance(plan.agent, AgentCommand):
        return _scripts_hash(plan.agent)
    file = getattr(inspect.getmodule(agent), "__file__", None)
    if file is None or not os.path.isfile(file):
        return None
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


def _scripts_hash(command: AgentCommand) -> str:
    """Of the small files that the command names. Any may be the agent's code."""
    combined = hashlib.sha256()
    for word in filter(os.path.isabs, command.words):
        with contextlib.suppress(OSError):
            if os.path.isfile(word) and os.path.getsize(word) <= _LARGEST_SCRIPT_BYTES:
                combined.update(Path(word).read_bytes())
    return combined.hexdigest()
