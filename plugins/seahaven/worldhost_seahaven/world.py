"""`seahaven.World`: the host's, with Seahaven's defaults, state formats and context."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import worldhost
from worldhost_seahaven.context import AdaptedHook, AdaptedMiddleware
from worldhost_seahaven.instance import Instance
from worldhost_seahaven.lacking import lacks
from worldhost_seahaven.sql_time import canonical_datetime
from worldhost_seahaven.tool import Tool

_FORMATS = ("state/1", "state+last_step/1", "state+calls/1")


def _as_format(native: str) -> Callable[[worldhost.World, worldhost.Instance], Any]:
    return lambda world, instance: instance.state(native)["state"]


def _default_fixtures_dir(module_file: str, package: str | None) -> Path:
    """At the root of the world's project; else beside its top package."""
    folders = Path(module_file).absolute().parents
    for folder in folders:
        # The project around a virtual environment is not that of a world installed in it.
        if folder.name in ("site-packages", "dist-packages"):
            break
        if (folder / "pyproject.toml").is_file():
            return folder / "fixtures"
    return folders[len(package.split(".")) if package else 0] / "fixtures"


class World(worldhost.World):
    def __init__(
        self,
        name: str,
        version: str,
        schema: str,
        *,
        state_format: str = "seahaven.state/1",
        fixtures_dir: Path | str | None = None,
        work_dir: Path | str | None = None,
        **options: Any,
    ) -> None:
        """`work_dir` has no effect, since instances share their fixture and copy nothing."""
        super().__init__(
            name, version, schema, state_format=state_format, fixtures_dir=fixtures_dir, **options
        )
        self.mcp_server_name = self.mcp_server_name or name
        if fixtures_dir is None:
            self.fixtures_dir = _default_fixtures_dir(self.origin[0], self.package)
        self.add_sql_function("datetime", canonical_datetime)
        self.add_sql_function("current_timestamp", canonical_datetime, 0)
        for each in _FORMATS:
            self.state_format(f"seahaven.{each}")(_as_format(f"worldhost.{each}"))

    @property
    def schema_hash(self) -> str:
        """The hash that Seahaven writes, so that each can read the other's fixtures."""
        return hashlib.sha256(" ".join(self.schema.split()).encode()).hexdigest()

    @property
    def pinned_state_format(self) -> str:
        return self.default_state_format

    def tool(self, fn: Any = None, /, **options: Any) -> Any:
        options = {key: value for key, value in options.items() if value is not None}
        if fn is None:
            return lambda function: self.tool(function, **options)
        # Seahaven has no hidden tools: they come from worldhost's plugins, and want its context.
        if isinstance(fn, worldhost.Tool) or options.get("hidden"):
            return super().tool(fn, **options)
        super().tool(Tool.from_function(fn, **options))
        return fn

    def middleware(self, fn: Any = None) -> Any:
        if fn is None:
            return self.middleware
        super().middleware(AdaptedMiddleware(fn) if callable(fn) else fn)
        return fn

    def instance_startup(self, fn: Any = None) -> Any:
        if fn is None:
            return self.instance_startup
        super().instance_startup(AdaptedHook(fn) if callable(fn) else fn)
        return fn

    def instance(
        self, fixture: str | None = None, *, control_tools: bool = False, **options: Any
    ) -> worldhost.Instance:
        if control_tools:
            raise worldhost.OptionError(
                lacks("control_tools", "use inst.inspect() or inst.state()")
            )
        made = super().instance(fixture, **options)
        made.__class__ = Instance
        return made

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(lacks(f"World.{name}"))
