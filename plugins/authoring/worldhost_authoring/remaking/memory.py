"""Writing down how a fixture was made, and saying it."""

from __future__ import annotations

import os
import shlex
from typing import Any

from worldhost import Fixture
from worldhost.fixtures import History, read_history, write_history


def working_folder(fixture: Fixture) -> str:
    """The working folder from the fixtures' folder, so that it holds in another checkout too."""
    return os.path.relpath(os.getcwd(), fixture.directory.parent.resolve())


def remember(fixture: Fixture, made_by: dict[str, Any]) -> None:
    """Store `made_by`, with the working folder, against which its paths were given."""
    write_history(fixture.directory, History({"ran_in": working_folder(fixture), **made_by}))


def how_made(fixture: Fixture) -> str | None:
    """The recipe or the import's flags in a line, if the fixture remembers them."""
    made_by = read_history(fixture.directory).made_by or {}
    if not isinstance(made_by.get("import"), dict):
        return f"--run {made_by['recipe']}" if "recipe" in made_by else None
    words = ["import"]
    for name, value in made_by["import"].items():
        flag = f"--{str(name).replace('_', '-')}"
        for each in value if isinstance(value, list) else [value]:
            words += [flag] if each is True else [flag, str(each)]
    return shlex.join(words)
