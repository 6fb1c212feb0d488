"""`worldhost eval`."""

from __future__ import annotations

import json
import shlex
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import typer

from worldhost import OptionError, WorldBug, hookimpl
from worldhost.command import (
    ClockModeOption,
    ConfigOption,
    DataDirOption,
    FixtureOption,
    JsonOption,
    NowOption,
    ResetOptionsOption,
    SeedOption,
    WorldArgument,
    WorldOption,
    load_config,
    print_json,
    reset_options,
    world_name,
)
from worldhost.models import ModelSettings, open_model
from worldhost_evals import flags
from worldhost_evals.extras import require
from worldhost_evals.plan import AgentCommand, EvalPlan
from worldhost_evals.wording import command_never_worked, percent, unscored

_DEFAULT_MAX_STEPS = 100
_LONGEST_WAIT = 1_000_000
_REGRADE_TAKES = {
    *("regrade", "name", "world", "scenario", "tag", "out", "compare", "fail_under"),
    *("data_dir", "config", "as_json"),
    *("judge_model", "judge_api", "judge_base_url", "judge_options"),
}


def evaluate(
    context: typer.Context,
    name: WorldArgument = None,
    world: WorldOption = None,
    agent: flags.Agent = None,
    agent_command: flags.AgentCommand = None,
    model: flags.ModelName = None,
    api: flags.Api = "chat",
    base_url: flags.BaseUrl = None,
    model_options: flags.ModelOptions = None,
    retries: flags.Retries = 5,
    timeout: flags.Timeout = 600,
    user: flags.User = None,
    user_model: flags.UserModel = None,
    user_api: flags.UserApi = None,
    user_base_url: flags.UserBaseUrl = None,
    user_options: flags.UserOptions = None,
    judge_model: flags.JudgeModel = None,
    judge_api: flags.JudgeApi = None,
    judge_base_url: flags.JudgeBaseUrl = None,
    judge_options: flags.JudgeOptions = None,
    scenario: flags.Scenarios = None,
    tag: flags.Tags = None,
    trials: flags.Trials = 1,
    max_steps: flags.MaxSteps = None,
    max_seconds: flags.MaxSeconds = 1800,
    jobs: flags.Jobs = None,
    in_flight: flags.InFlight = 1,
    engine: flags.Engine = flags.EngineName.local,
    ray_address: flags.RayAddress = None,
    out: flags.Out = None,
    compare: flags.Compare = None,
    regrade: flags.Regrade = None,
    fail_under: flags.FailUnder = None,
    seed: SeedOption = None,
    fixture: FixtureOption = None,
    now: NowOption = None,
    clock_mode: ClockModeOption = None,
    extra: ResetOptionsOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score an agent on a world's scenarios, and write a report.

    It exits with 1 if a rollout could not be scored, or below --fail-under.

    Example: worldhost eval projecttracker --agent solution
    """
    if engine == "local" and (jobs or 1) > 1:
        from worldhost_evals.forks import process_context

        process_context(has_model=model is not None)
    from worldhost import load_world
    from worldhost_evals import command_agent, evaluation, judges, selection, terminal, users
    from worldhost_evals.comparing import compare_runs
    from worldhost_evals.folder import read_run

    if fail_under is not None and not 0 <= fail_under <= 1:
        raise typer.BadParameter("--fail-under is a rate from 0 to 1, such as 0.8")
    if not (timeout <= _LONGEST_WAIT and max_seconds <= _LONGEST_WAIT):
        raise typer.BadParameter(f"--timeout and --max-seconds are at most {_LONGEST_WAIT:,}")
    if compare and all(each is None for each in (agent, agent_command, model, regrade)):
        folders = [*compare, *([Path(name)] if name else [])]
        if len(folders) != 2:
            raise typer.BadParameter("name two runs, as in --compare OLD NEW, or add an agent")
        _check_rate(compare_runs(folders[0], folders[1], out, as_json), fail_under)
        return
    if compare and len(compare) > 1:
        raise typer.BadParameter("with an agent, --compare takes one earlier run")
    judge = judges.JudgeFlags(judge_model, judge_api, judge_base_url, judge_options)
    if regrade is not None:
        from worldhost_evals import regrading

        _refuse_all_but(context, _REGRADE_TAKES, "--regrade runs no agent")
        earlier = read_run(regrade)
        judge_table = judge.table(config, judges.endpoint_of_run(earlier.manifest))
        settings = load_config(config, {"judge": judge_table})
        with redirect_stdout(sys.stderr):
            summary = regrading.regrade(
                earlier,
                world_name(name, world, settings) if name or world else None,
                settings,
                data_dir=data_dir,
                names=scenario or (),
                tags=tag or (),
                out=out,
                baseline=read_run(compare[0]) if compare else None,
            )
        _print(summary, as_json, data_dir_flag=True)
        if unscored(summary):
            raise WorldBug(f"not scored: {unscored(summary)}; see {summary['report']}")
        _check_rate(summary, fail_under)
        return
    if ray_address and engine != "ray":
        raise typer.BadParameter("--ray-address needs --engine ray")
    player = _choose_agent(
        agent, agent_command, model, api, base_url, model_options, retries, timeout
    )
    if engine == "ray":
        require("ray", "ray", "--engine ray")
    reset = reset_options(fixture=fixture, seed=seed, now=now, clock_mode=clock_mode, extra=extra)
    if "scenario" in reset:
        raise typer.BadParameter("choose scenarios with --scenario, not in --reset-options")
    if "user" in reset:
        raise typer.BadParameter("choose who plays the user with --user, not in --reset-options")
    seed = reset.pop("seed", None)
    if seed is not None and type(seed) is not int:
        raise OptionError("the seed must be a whole number")
    # Only to check the flags: a mistyped one would otherwise fail each rollout in turn.
    load_config(config, {"reset": {key: reset.get(key) for key in ("now", "clock_mode")}})
    user_table = users.user_table(
        config,
        player if isinstance(player, ModelSettings) else None,
        player=user,
        model=user_model,
        api=user_api,
        base_url=user_base_url,
        options_json=user_options,
    )
    tables = {"user": user_table, "judge": judge.table(config, judges.endpoint_of_agent(player))}
    settings = load_config(config, {"server": {"data_dir": data_dir}, **tables})
    source = world_name(name, world, settings)
    # What a world or an agent prints must not mix with the scores.
    with redirect_stdout(sys.stderr):
        loaded = load_world(source)
        if fixture is not None:
            loaded.fixture(fixture)
        if isinstance(player, AgentCommand):
            command_agent.check_addresses(player, loaded)
            for warning in command_agent.likely_mistakes(player):
                terminal.tell(warning)
        ids, files = selection.split_files(loaded, scenario or ())
        selected = selection.select(loaded, files, ids, tag or ())
        have_own_limits = all(each.user and each.user.max_steps for each in selected)
        if max_steps is None and player != "solution" and not have_own_limits:
            max_steps = _DEFAULT_MAX_STEPS
        plan = EvalPlan(
            source,
            player,
            settings,
            files=tuple(files),
            reset=reset,
            seed=seed,
            max_steps=max_steps,
            max_seconds=max_seconds or None,
            in_flight=in_flight,
        )
        summary, interrupted, stopped_by = evaluation.evaluate(
            plan,
            loaded,
            selected,
            trials=trials,
            engine=evaluation.Engine(engine, jobs, ray_address),
            out=out,
            baseline=read_run(compare[0]) if compare else None,
        )
    _print(summary, as_json, data_dir_flag=data_dir is not None)
    again = f"run the same command with --out {shlex.quote(summary['out'])}"
    if interrupted:
        terminal.tell(f"worldhost: interrupted; to continue, {again}")
        raise typer.Exit(130)
    if stopped_by is not None:
        raise WorldBug(f"the run stopped, because {stopped_by}. To continue, {again}")
    if unscored(summary):
        if summary["ungradeable"]:
            again += ". To grade the same rollouts again, use --regrade on that folder"
        raise WorldBug(f"not scored: {unscored(summary)}; fix the cause, then {again}")
    if problem := command_never_worked(summary):
        raise WorldBug(problem)
    _check_rate(summary, fail_under)


def _print(summary: Mapping[str, Any], as_json: bool, *, data_dir_flag: bool) -> None:
    from worldhost_evals import terminal

    if as_json:
        print_json(summary)
    else:
        terminal.print_summary(summary, data_dir_flag)
        if "regraded" in summary:
            print()
            terminal.print_regraded(summary["regraded"])
        if "comparison" in summary:
            print()
            terminal.print_comparison(summary["comparison"])
    sys.stdout.flush()


def _refuse_all_but(context: typer.Context, allowed: set[str], because: str) -> None:
    for flag in context.command.params:
        source = context.get_parameter_source(str(flag.name))
        if flag.name not in allowed and source is not None and source.name == "COMMANDLINE":
            raise typer.BadParameter(f"{because}, so leave out {flag.opts[0]}")


def _choose_agent(
    agent: str | None,
    command: str | None,
    model: str | None,
    api: str,
    base_url: str | None,
    options_json: str | None,
    retries: int,
    timeout: float,
) -> str | ModelSettings | AgentCommand:
    from worldhost_evals.command_agent import parse_command

    if sum(map(bool, (agent, command, model))) != 1:
        raise typer.BadParameter(
            "give either --agent solution|nothing|module:function or --model NAME, or else "
            "--agent-command"
        )
    if not model:
        if base_url or options_json or api != "chat":
            raise typer.BadParameter("--api, --base-url and --model-options need --model")
        return parse_command(command) if command else str(agent)
    try:
        options = json.loads(options_json or "{}")
        json.dumps(options, allow_nan=False)
    except ValueError:
        options = None
    if not isinstance(options, dict) or options.keys() & {"model", "messages", "tools", "stream"}:
        raise typer.BadParameter(
            "--model-options is a JSON object, such as '{\"temperature\": 0}', and cannot set "
            "model, messages, tools or stream"
        )
    try:
        settings = ModelSettings(model, api, base_url or None, options, retries, timeout)
    except OptionError as error:
        raise typer.BadParameter(f"--base-url: {error}") from None
    # Opened once here, so that a missing extra or key starts no run.
    return open_model(settings).settings


def _check_rate(summary: Mapping[str, Any], floor: float | None) -> None:
    # The rate is a mean of fractions, so an exact tie can fall a hair short.
    if floor is not None and summary["pass_rate"] < floor - 1e-12:
        raise WorldBug(
            f"the pass rate {percent(summary['pass_rate'])} is under --fail-under {floor:g}; "
            f"see {summary['report']}"
        )


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return evaluate
