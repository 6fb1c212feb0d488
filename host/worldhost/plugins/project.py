"""The Python project around the working folder, and reading its TOML."""

from __future__ import annotations

import codecs
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from worldhost.errors import ConfigError


def read_toml(path: Path) -> dict[str, Any]:
    """TOML as editors save it: with a byte order mark, or in UTF-16."""
    try:
        data = path.read_bytes()
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return tomllib.loads(data.decode("utf-16" if is_utf16 else "utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}; check the path") from error
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise ConfigError(f"{path}:{line} is not UTF-8; save the file as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(
            f"{path} is not valid TOML: {error}; put text in straight quotes, and write true "
            "and false in lower case"
        ) from error


@dataclass(frozen=True, slots=True)
class Project:
    root: Path
    # The package that holds its world, if one can be told.
    package: str | None

    @property
    def import_folders(self) -> list[str]:
        return [str(folder) for folder in (self.root / "src", self.root) if folder.is_dir()]


def nearest_project(start: Path) -> Project | None:
    for root in (start, *start.parents):
        if (root / "pyproject.toml").is_file():
            return Project(root, _package(root, read_toml(root / "pyproject.toml")))
    return None


def _package(root: Path, pyproject: dict[str, Any]) -> str | None:
    project = pyproject.get("project", {})
    modules = project.get("entry-points", {}).get("worldhost.worlds", {}).values()
    names = [re.split(r"[.:]", str(module))[0] for module in modules]
    names.append(re.sub(r"[-.]+", "_", str(project.get("name", ""))).lower())
    for name in filter(None, names):
        for folder in (root / "src", root):
            if (folder / name).is_dir() or (folder / f"{name}.py").is_file():
                return name
    return None
