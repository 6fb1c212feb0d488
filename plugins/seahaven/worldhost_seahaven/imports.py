"""The `seahaven` package as worlds import it. Nothing changes until `install()`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import worldhost
import worldhost.fixtures
from worldhost_seahaven import fixtures, http, sql
from worldhost_seahaven.context import Ctx
from worldhost_seahaven.lacking import lacks, refuser
from worldhost_seahaven.tool import Tool
from worldhost_seahaven.world import World

VERSION = "0.6.0"
# Looked up on first use, so that a world without agent SQL does not load the SQL plugin.
_SANDBOX_NAMES = [
    "ALLOWED_FUNCTIONS",
    "Authorizer",
    "MAX_VALUE_BYTES",
    "SqlResult",
    "run_statement",
]


def _pick(module: ModuleType, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


def _members() -> dict[str, dict[str, Any]]:
    """By module, parents first."""
    errors = _pick(worldhost, "ArgumentError DbError ToolError UnknownTool WorldBug")
    errors["SeahavenError"] = worldhost.WorldhostError
    servers = {
        name: refuser(f"seahaven.http.{name}", "serve seahaven/PACKAGE+MODULE:HANDLER instead")
        for name in ("app", "main", "serve")
    }
    return {
        "seahaven": {
            **errors,
            **_pick(worldhost, "Call CallRecord Clock ClockMode Db Fixture Ids Instance"),
            **_pick(worldhost, "LogRecord WorldHandle Worlds sql_files"),
            "Ctx": Ctx,
            "Tool": Tool,
            "World": World,
            "__version__": VERSION,
        },
        "seahaven.errors": errors,
        "seahaven.fixtures": _pick(fixtures, "freeze load load_all verify"),
        "seahaven.helpers": _pick(sql, "describe_schema run_sql"),
        "seahaven.http": _pick(http, "HttpHandler HttpRequest HttpResponse") | servers,
        "seahaven.instances": _pick(worldhost, "set_concurrency"),
        "seahaven.sandbox": {"__all__": _SANDBOX_NAMES},
        "seahaven.world": {
            **_pick(worldhost, "Handler Middleware"),
            "StartupHook": Callable[..., None],
            "World": World,
        },
    }


class _Module(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if self.__name__ == "seahaven.sandbox" and name in _SANDBOX_NAMES:
            from worldhost_seahaven import sandbox

            return getattr(sandbox, name)
        raise AttributeError(lacks(f"{self.__name__}.{name}"))


class _RefuseTheRest:
    """Names what is missing, and keeps an installed Seahaven from filling the gap."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name.startswith("seahaven.") and isinstance(sys.modules.get("seahaven"), _Module):
            # `from seahaven import x` would swallow a ModuleNotFoundError, and this text with it.
            raise ImportError(lacks(name), name=name)


def install() -> None:
    """Make `import seahaven` give the adapter for the rest of this process."""
    if isinstance(sys.modules.get("seahaven"), _Module):
        return
    modules: dict[str, ModuleType] = {}
    for name, members in _members().items():
        module = modules[name] = _Module(name)
        vars(module).update(members, __path__=[], __spec__=ModuleSpec(name, None, is_package=True))
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(modules[parent], child, module)
    # The real one may be imported already: pytest loads its plugin wherever it is installed.
    for name in [name for name in sys.modules if name.startswith("seahaven.")]:
        del sys.modules[name]
    sys.modules.update(modules)
    sys.meta_path.insert(0, _RefuseTheRest)
