"""`worldhost audit`."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from typing import Annotated

import typer

from worldhost import hookimpl
from worldhost.command import (
    ConfigOption,
    DataDirOption,
    JsonOption,
    WorldArgument,
    WorldOption,
    print_json,
    printable,
    read_config,
    world_name,
)


def audit(
    name: WorldArgument = None,
    world: WorldOption = None,
    config: ConfigOption = None,
    scenario: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Audit this scenario, or this file's. Repeatable."),
    ] = None,
    tag: Annotated[
        list[str] | None,
        typer.Option("--tag", metavar="TAG", help="Audit the scenarios with this tag. Repeatable."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seed the choice of variations.")] = 0,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, help="How many processes to use. By default, up to one for each core."),
    ] = None,
    data_dir: DataDirOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test each scenario's grader: nearly right work must fail, and other right work pass.

    Example: worldhost audit projecttracker --tag edit
    """
    from worldhost_grading.audit import report
    from worldhost_grading.audit.running import Request, audit_all, quietly

    source = world_name(name, world, read_config(config))
    request = Request(source, tuple(scenario or ()), tuple(tag or ()), seed, config, data_dir)
    with quietly():
        auditor, scenarios = request.prepare()
        results = audit_all(request, auditor, scenarios, jobs)
        found = report.document(source, seed, list(report.with_progress(results, len(scenarios))))
    if as_json:
        print_json(found)
    else:
        given = {"--config": config, "--data-dir": data_dir}
        flags = "".join(f" {flag} {shlex.quote(str(path))}" for flag, path in given.items() if path)
        for line in report.lines_of(found, flags):
            print(printable(line))
    if found["false_passes"] or found["false_fails"] or found["errors"]:
        raise typer.Exit(1)


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return audit
