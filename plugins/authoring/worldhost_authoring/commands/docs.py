"""`worldhost docs`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from worldhost import WorldBug, hookimpl
from worldhost.command import JsonOption, print_json


def manual_folder() -> Path:
    package = Path(__file__).resolve().parents[1]
    # An editable install holds a copy of the manual too, but that one goes stale.
    in_checkout = package.parent.match("plugins/authoring")
    folder = package.parents[2] / "docs" if in_checkout else package.parent / "worldhost_manual"
    if not (folder / "README.md").is_file():
        raise WorldBug(f"the manual is missing from {folder}; install worldhost again")
    return folder


def docs(as_json: JsonOption = False) -> None:
    """Print the folder that holds the manual.

    Example: less "$(worldhost docs)/README.md"
    """
    folder = manual_folder()
    if as_json:
        pages = sorted(page.relative_to(folder).as_posix() for page in folder.rglob("*.md"))
        print_json({"directory": str(folder), "pages": pages})
    else:
        print(folder)


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return docs
