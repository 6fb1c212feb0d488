"""`worldhost new`."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable
from dataclasses import asdict
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from worldhost import hookimpl
from worldhost.command import JsonOption, print_json, printable
from worldhost_authoring.commands.fixture.importing import (
    DatabaseOption,
    MaskOption,
    MaskSeedOption,
    SampleOption,
    TablesOption,
)

if TYPE_CHECKING:
    from worldhost_authoring.generating.project import Generated


class Kind(StrEnum):
    WORLD = "world"
    LINT = "lint"
    MIDDLEWARE = "middleware"
    TRANSPORT = "transport"
    EXPECTATION = "expectation"


def new(
    name: Annotated[str, typer.Argument(help="The project's name, such as helpdesk.")],
    parent: Annotated[
        Path,
        typer.Option(
            "--dir", metavar="DIR", help="The folder in which to make the project's folder."
        ),
    ] = Path(),
    kind: Annotated[Kind, typer.Option(help="What the project is.")] = Kind.WORLD,
    openapi: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the world from this Swagger or OpenAPI file."),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Only operations with such a path, id or tag."),
    ] = None,
    database: DatabaseOption = None,
    tables: TablesOption = None,
    sample: SampleOption = None,
    mask: MaskOption = None,
    seed: MaskSeedOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a world, or another kind of plugin, with tests that pass.

    With --openapi or --database, the world's tables, tools and first fixture come from there.

    Example: worldhost new helpdesk
    """
    from worldhost_authoring.scaffold import make_project

    part = {"tables": tables, "sample": sample, "mask": mask, "seed": seed}
    _check_flags(kind, openapi, only, database, part)
    parent = parent.expanduser()
    folder = parent / name
    made: dict[str, Any] = {"name": name, "kind": kind.value, "directory": str(folder)}
    if openapi is None and database is None:
        made["files"] = make_project(name, kind.value, parent)
    else:
        made |= asdict(_generate(name, parent, openapi, only or [], {"database": database, **part}))
    for note in made.get("notes", ()):
        print(f"note: {note}", file=sys.stderr)
    if as_json:
        print_json(made)
        return
    if "counts" in made:
        print(_summary(made["counts"]))
    # An environment made by uv has no pip.
    pip = "python -m pip" if find_spec("pip") else "uv pip"
    steps = [f"cd {shlex.quote(str(folder))}", f"{pip} install -e . pytest", "pytest"]
    if kind is Kind.WORLD:
        steps.append("worldhost check")
    print(printable(f"Made the {kind.value} {name} in {folder}. Next, as its README says:"))
    print("".join(f"\n    {printable(step)}" for step in steps))


def _check_flags(
    kind: Kind,
    openapi: Path | None,
    only: list[str] | None,
    database: str | None,
    part: dict[str, Any],
) -> None:
    if openapi is not None and database is not None:
        raise typer.BadParameter("give --openapi or --database, not both")
    if kind is not Kind.WORLD and (openapi is not None or database is not None):
        raise typer.BadParameter("--openapi and --database make a world; leave --kind out")
    if database == "":
        raise typer.BadParameter("it is empty; give a file or a URL", param_hint="--database")
    if only and openapi is None:
        raise typer.BadParameter("it works only with --openapi", param_hint="--only")
    for flag, value in part.items():
        if value not in (None, []) and database is None:
            raise typer.BadParameter("it works only with --database", param_hint=f"--{flag}")


def _generate(
    name: str, parent: Path, openapi: Path | None, only: list[str], source: dict[str, Any]
) -> Generated:
    from worldhost_authoring.generating.project import generate
    from worldhost_authoring.scaffold import require_usable_name

    require_usable_name(name, Kind.WORLD.value, parent)
    if openapi is not None:
        from worldhost_authoring.generating.openapi.api import from_openapi

        return generate(name, parent, from_openapi(openapi.expanduser(), only))
    from worldhost_authoring.generating.from_database import from_database
    from worldhost_authoring.importing.request import Import

    return generate(name, parent, from_database(Import.from_data(source)))


def _summary(counts: dict[str, int]) -> str:
    def counted(key: str, noun: str) -> str:
        return f"{counts[key]} {noun}{'' if counts[key] == 1 else 's'}"

    parts = [counted("tables", "table"), counted("working", "working tool")]
    if counts["unwritten"]:
        parts.append(f"{counted('unwritten', 'unwritten tool')} (501)")
    return f"Wrote {', '.join(parts)} and {counted('scenarios', 'scenario')}."


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return new
