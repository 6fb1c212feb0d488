"""The names of the reset options, and the rules for names of tools, folders and SQL objects."""

from __future__ import annotations

import re

TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,128}")
TOOL_NAME_RULE = "use 1 to 128 letters, digits, '_' and '-'"
FOLDER_NAME_RULE = (
    "use 1 to 128 letters, digits, spaces, '.', '-' and '_', with no space or dot at either end"
)
# The path of the root world in a plan, which is also SQLite's name for the main database.
ROOT = "main"
# The actor of what the world does by itself.
WORLD = "world"
# The tool with which an agent talks to the user, in a scenario that has one.
SAY = "say"
# The reset options that a scenario can set.
STARTING_OPTIONS = (
    "fixture",
    "seed",
    "now",
    "clock_mode",
    "startup",
    "setup_sql",
    "state_format",
    "middleware",
    "actor",
)
RESET_OPTIONS = (*STARTING_OPTIONS, "scenario")

_FOLDER_NAME = re.compile(r"(?![ .])[A-Za-z0-9 ._-]{1,128}(?<![ .])")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[1-9]|lpt[1-9])(\..*)?", re.IGNORECASE)


def is_folder_name(name: object) -> bool:
    """Whether `name` is one path segment that every platform keeps unchanged."""
    return (
        isinstance(name, str)
        and _FOLDER_NAME.fullmatch(name) is not None
        and _WINDOWS_DEVICE.fullmatch(name) is None
    )


def schema_name(path: str) -> str:
    """The database name by which `inspect()` and `setup_sql` reach the node at `path`."""
    return path.replace("/", "__")


def quote(identifier: str) -> str:
    """The name of a table, column or database, quoted so that SQL reads it as just that name."""
    return '"' + identifier.replace('"', '""') + '"'
