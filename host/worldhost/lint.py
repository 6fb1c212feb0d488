"""What a lint plugin is written with: a `Rule` looks at a `Subject` and yields `Finding`s."""

from __future__ import annotations

import ast
import re
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, get_args

from worldhost.errors import WorldBug

if TYPE_CHECKING:
    from worldhost import Fixture, World

__all__ = ["Finding", "Module", "Rule", "Severity", "Subject"]

Severity: TypeAlias = Literal["error", "warning"]

_CODE = re.compile(r"[A-Z][A-Z0-9_-]*")


@dataclass(frozen=True)
class Finding:
    """One mistake, and how to fix it. With no `path`, it is reported at the `World(...)` call."""

    message: str
    fix: str
    path: Path | str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Rule:
    """A check for `worldhost check`. Its `check` function takes a `Subject` and yields findings.

    `code` is a stable name such as ACME001. `--list` shows `summary`, and `--explain` shows
    `explanation`. Raises `WorldBug` for a malformed code, severity or check.
    """

    code: str
    severity: Severity
    summary: str
    check: Callable[[Subject], Iterable[Finding] | None]
    explanation: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.code, str) or not _CODE.fullmatch(self.code):
            raise WorldBug(
                f"{self.code!r} is not a rule code; use capital letters and digits, like ACME001"
            )
        if self.severity not in get_args(Severity):
            raise WorldBug(
                f"rule {self.code} has severity {self.severity!r}; use 'error' or 'warning'"
            )
        if not callable(self.check):
            raise WorldBug(f"the check of rule {self.code} must be a function of the subject")


class Module(NamedTuple):
    """A Python file of the world, and its syntax tree."""

    path: Path
    tree: ast.Module


class Subject:
    """The world under check. To test a rule, run `list(rule.check(Subject(world)))`."""

    def __init__(
        self, world: World, name: str | None = None, *, openapi: Path | None = None
    ) -> None:
        self.world = world
        # The name that `load_world` finds this world by, for a rule that starts another process.
        self.name = name
        # The API description that `check --openapi` names.
        self.openapi = openapi

    @cached_property
    def package(self) -> str | None:
        """The world's package, widened to a parent package if its tools are defined there."""
        parts = (self.world.package or "").split(".")
        for tool in self.world.tools.values():
            home = str(getattr(tool.fn, "__module__", "")).split(".")
            while home[0] == parts[0] and home[: len(parts)] != parts:
                parts.pop()
        return ".".join(parts) or None

    @cached_property
    def _package_folder(self) -> Path | None:
        folders = getattr(sys.modules.get(self.package or ""), "__path__", ())
        return next((Path(folder) for folder in folders), None)

    @property
    def root(self) -> Path:
        """The folder of the world's package, or of its file if it is in no package."""
        return self._package_folder or Path(self.world.origin[0]).parent

    @cached_property
    def paths(self) -> tuple[Path, ...]:
        """The package's Python files, without its tests."""
        if self._package_folder is None:
            return (Path(self.world.origin[0]),)
        found = sorted(self.root.rglob("*.py"))
        return tuple(path for path in found if _is_world_code(path.relative_to(self.root)))

    @cached_property
    def modules(self) -> tuple[Module, ...]:
        """The files in `paths` with their syntax trees. A file that does not parse is left out."""
        modules = []
        for path in self.paths:
            with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                modules.append(Module(path, ast.parse(path.read_bytes(), str(path))))
        return tuple(modules)

    @cached_property
    def fixtures(self) -> tuple[Fixture, ...]:
        """The frozen fixtures whose `fixture.yaml` can be read, sorted by id."""
        from worldhost.fixtures import fixture_folders, load_fixture

        fixtures = []
        for folder in fixture_folders(self.world.fixtures_dir):
            with suppress(WorldBug):
                fixtures.append(load_fixture(folder))
        return tuple(fixtures)


def _is_world_code(relative: Path) -> bool:
    # A folder whose name is not an identifier, such as .venv, cannot be part of the package.
    return (
        all(part.isidentifier() and part != "tests" for part in relative.parent.parts)
        and not relative.name.startswith((".", "test_"))
        and relative.name != "conftest.py"
    )
