"""`worldhost new`."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from worldhost import hookimpl
from worldhost.command import JsonOption, print_json, printable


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
    as_json: JsonOption = False,
) -> None:
    """Make a world, or another kind of plugin, with tests that pass.

    Example: worldhost new helpdesk
    """
    from worldhost_authoring.scaffold import make_project

    folder = parent.expanduser() / name
    files = make_project(name, kind.value, parent.expanduser())
    if as_json:
        print_json({"name": name, "kind": kind.value, "directory": str(folder), "files": files})
        return
    # An environment made by uv has no pip.
    pip = "python -m pip" if find_spec("pip") else "uv pip"
    steps = [f"cd {shlex.quote(str(folder))}", f"{pip} install -e . pytest", "pytest"]
    if kind is Kind.WORLD:
        steps.append("worldhost check")
    print(printable(f"Made the {kind.value} {name} in {folder}. Next, as its README says:"))
    print("".join(f"\n    {printable(step)}" for step in steps))


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return new
