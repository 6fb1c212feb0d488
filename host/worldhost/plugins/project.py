"""The Python project around the working folder, and reading its TOML."""

from __future__ import annotations

import codecs
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from worldhost.errors import ConfigError

# Common mistakes in a line of TOML, each as a pattern and its fix. The first match is used.
_FIXES = (
    (r"^\s*```", "remove the ``` lines around it"),
    (r"[^\S \t]|[\u200b\ufeff]", "it has a no-break or invisible space: type a plain one"),
    (r"[\u2018\u2019\u201c-\u201e]", "replace its curly quotes with straight ones"),
    (r'"[^"]*\\', "write text that has backslashes in 'single quotes'"),
    (r"=\s*(True|False|TRUE|FALSE|yes|no|on|off)\s*(#|$)", "write true or false, in lower case"),
    (r"^\s*(//|;)", "start a comment with #"),
    (r"^\s*[\w.-]+\s*:", "write it as key = value"),
    (r"=\s*(#|$)", "give the key a value, or remove it"),
    (r"=\s*\d+,\d", "write a number with a decimal point and no commas"),
    (r"""=[\s\[]*[^\s"'\[{]""", "put text in quotes"),
)


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file in UTF-8 or UTF-16, with any line endings. Raises `ConfigError`."""
    try:
        data = path.read_bytes()
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = re.sub(r"\r\n?", "\n", data.decode("utf-16" if is_utf16 else "utf-8-sig"))
        return tomllib.loads(text)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}; check the path") from error
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise ConfigError(f"{path}:{line} is not UTF-8; save the file as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}; {_fix(error, text)}") from error


def _fix(error: tomllib.TOMLDecodeError, text: str) -> str:
    """How to fix the failing line. The line is not quoted, since it may hold a token."""
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    if re.search("twice|overwrite", str(error)):
        return "give each table and key once"
    return next((fix for sign, fix in _FIXES if re.search(sign, line)), "correct that line")


def table_at(document: Any, *keys: str) -> dict[str, Any]:
    """The table at `keys`, or an empty one if that is missing or is not a table."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


@dataclass(frozen=True, slots=True)
class Project:
    """A folder with a `pyproject.toml`."""

    root: Path
    # The package that holds its world, or None if none was found.
    package: str | None

    @property
    def import_folders(self) -> list[str]:
        return [str(folder) for folder in (self.root / "src", self.root) if folder.is_dir()]


def nearest_project(start: Path) -> Project | None:
    """The project in or above the folder `start`, if there is one."""
    for root in (start, *start.parents):
        if (root / "pyproject.toml").is_file():
            return Project(root, _package(root, read_toml(root / "pyproject.toml")))
    return None


def _package(root: Path, pyproject: dict[str, Any]) -> str | None:
    project = table_at(pyproject, "project")
    modules = table_at(project, "entry-points", "worldhost.worlds").values()
    names = [re.split(r"[.:]", str(module))[0] for module in modules]
    names.append(re.sub(r"[-.]+", "_", str(project.get("name", ""))).lower())
    for name in filter(None, names):
        for folder in (root / "src", root):
            if (folder / name).is_dir() or (folder / f"{name}.py").is_file():
                return name
    return None
