"""`worldhost check`."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from worldhost import PluginError, hookimpl
from worldhost.command import (
    ConfigOption,
    JsonOption,
    WorldArgument,
    WorldOption,
    load_config,
    print_json,
    printable,
    world_name,
)

if TYPE_CHECKING:
    from worldhost_lints.catalog import Catalog, InstalledRule
    from worldhost_lints.runner import Report


def check(
    name: WorldArgument = None,
    world: WorldOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on a warning too.")] = False,
    list_rules: Annotated[bool, typer.Option("--list", help="List the installed rules.")] = False,
    explain: Annotated[
        str | None, typer.Option("--explain", metavar="CODE", help="Say why a rule exists.")
    ] = None,
    openapi: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also compare its routes and responses with this file."),
    ] = None,
) -> None:
    """Find mistakes in a world, each with its file, line and fix.

    Example: worldhost check projecttracker --strict
    """
    from worldhost_lints.catalog import load_catalog
    from worldhost_lints.runner import check_world, not_loaded

    if list_rules and explain is not None:
        raise typer.BadParameter("give --list or --explain, not both")
    settings = load_config(config)
    # What a world or a rule prints must not mix with the findings.
    with redirect_stdout(sys.stderr):
        catalog = load_catalog()
    for line in catalog.broken_plugins:
        print(f"worldhost: {printable(line)}", file=sys.stderr)
    catalog.configure(settings)

    failed = bool(catalog.broken_plugins)
    if explain is not None:
        _explain(catalog.find(explain), as_json)
    elif list_rules:
        _list(catalog, as_json)
    else:
        try:
            use_config = settings.worlds and name is None and world is None
            names = settings.worlds if use_config else [world_name(name, world, settings)]
        except PluginError as error:
            reports = [not_loaded(error)]
        else:
            with redirect_stdout(sys.stderr):
                reports = [each for one in names for each in check_world(one, catalog, openapi)]
        _show(reports, catalog, as_json)
        failed = failed or any(strict or each.severity == "error" for each in reports)
    if failed:
        raise typer.Exit(1)


def _show(reports: list[Report], catalog: Catalog, as_json: bool) -> None:
    errors = sum(each.severity == "error" for each in reports)
    counts = {"errors": errors, "warnings": len(reports) - errors}
    if as_json:
        findings = [asdict(each) for each in reports]
        print_json({"findings": findings, **counts, "broken_plugins": catalog.broken_plugins})
        return
    for report in reports:
        print(report, flush=True)
    summary = ", ".join(f"{n} {word[:-1] if n == 1 else word}" for word, n in counts.items() if n)
    hint = ". `worldhost check --explain CODE` says why" if reports else ""
    print(f"{summary or 'No findings'}{hint}", file=sys.stderr)


def _described(installed: InstalledRule) -> dict[str, Any]:
    return {
        "code": installed.rule.code,
        "severity": installed.severity,
        "enabled": installed.enabled,
        "summary": installed.rule.summary,
        "explanation": installed.rule.explanation,
        "distribution": installed.distribution,
    }


def _heading(installed: InstalledRule) -> str:
    level = installed.severity if installed.enabled else "off"
    rule = installed.rule
    return printable(f"{rule.code} {level:7} {rule.summary} ({installed.distribution})")


def _list(catalog: Catalog, as_json: bool) -> None:
    if as_json:
        print_json([_described(each) for each in catalog.rules.values()])
    else:
        print(*map(_heading, catalog.rules.values()), sep="\n")


def _explain(installed: InstalledRule, as_json: bool) -> None:
    if as_json:
        print_json(_described(installed))
        return
    print(_heading(installed))
    for paragraph in filter(None, installed.rule.explanation.split("\n\n")):
        print("\n" + textwrap.fill(printable(" ".join(paragraph.split())), 88))


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return check
