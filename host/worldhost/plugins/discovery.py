"""Finding plugins by their entry points, and loading one when it is asked for."""

from __future__ import annotations

import importlib
import inspect
import sys
from dataclasses import dataclass, field
from functools import lru_cache
from types import ModuleType
from typing import Any

import importlib_metadata
import pluggy

from worldhost.errors import PluginError, did_you_mean, failing_line
from worldhost.plugins import specs

_SINGULAR = {"worlds": "world", "lints": "lint", "transports": "transport", "commands": "command"}


@dataclass(frozen=True, slots=True)
class Plugin:
    """An entry point. `kind` is the last part of its group, such as `worlds`."""

    kind: str
    name: str
    module: str
    _entry: importlib_metadata.EntryPoint = field(repr=False, compare=False)

    @property
    def distribution(self) -> str:
        return self._entry.dist.name if self._entry.dist else "unknown"

    @property
    def version(self) -> str:
        return self._entry.dist.version if self._entry.dist else "unknown"

    def __str__(self) -> str:
        noun = _SINGULAR.get(self.kind, self.kind)
        return f"{noun} plugin '{self.name}' of {self.distribution} {self.version}"

    def import_module(self) -> ModuleType:
        try:
            return import_whole(self.module)
        except (Exception, SystemExit) as error:
            raise load_failure(str(self), error, self._install_command(error)) from error

    def takes_argument(self) -> bool:
        """Whether a world plugin's hook accepts what follows `name/`. It imports the module."""
        hook = getattr(self.import_module(), specs.HOOKS[self.kind], None)
        return callable(hook) and "argument" in inspect.signature(hook).parameters

    def load(self, **arguments: Any) -> Any:
        """Import the module, and return what its hook returns. Raises `PluginError`."""
        hook, module = specs.HOOKS[self.kind], self.import_module()
        try:
            manager = pluggy.PluginManager("worldhost")
            manager.add_hookspecs(specs)
            manager.register(module, name=f"worldhost.{self.kind}:{self.name}")
            defaults = {"argument": None} if self.kind == "worlds" else {}
            result = getattr(manager.hook, hook)(**defaults | arguments)
        except PluginError:
            raise
        except (Exception, SystemExit) as error:
            raise load_failure(str(self), error, self._install_command(error)) from error
        if result is None:
            raise PluginError(
                f"{self} offers nothing: define {hook}() in {self.module}, decorate it with "
                "@worldhost.hookimpl, and return a value",
                getattr(module, "__file__", None),
            )
        return result

    def _install_command(self, error: BaseException) -> str | None:
        if not isinstance(error, ModuleNotFoundError) or not error.name or not self._entry.dist:
            return None
        missing = error.name.split(".")[0].lower()
        for requirement in self._entry.dist.requires or ():
            wanted, _, marker = requirement.partition(";")
            if "extra" in marker and wanted.lower().replace("-", "_").startswith(missing):
                return f"pip install '{wanted.strip()}'"
        return None


def import_whole(name: str) -> ModuleType:
    """Import a module so that a second try fails as the first did."""
    _forget_orphans(name)
    try:
        return importlib.import_module(name)
    except BaseException:
        _forget_orphans(name)
        raise


def _forget_orphans(name: str) -> None:
    # A package that fails leaves its finished modules behind, and with them a half-made world
    # on which the next try would register each tool again.
    package = name.partition(".")[0]
    if package not in sys.modules:
        for orphan in [each for each in list(sys.modules) if each.startswith(f"{package}.")]:
            sys.modules.pop(orphan, None)


def load_failure(what: str, error: BaseException, install: str | None = None) -> PluginError:
    """One line on why `what` did not load: the cause, the file and line, and the fix."""
    place = failing_line(error)
    cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
    if install:
        fix = f"it needs an extra: run {install}"
    elif place:
        fix = f"fix the error at {place[0]}:{place[1]}"
    else:
        fix = "reinstall it, or correct its entry point"
    return PluginError(f"{what} failed to load: {cause}; {fix}", *(place or ()))


@lru_cache(maxsize=1)
def _installed(_search_path: tuple[str, ...]) -> dict[str, list[Plugin]]:
    entries = importlib_metadata.entry_points()
    found = {}
    for kind in specs.HOOKS:
        group = entries.select(group=f"worldhost.{kind}")
        plugins = [Plugin(kind, entry.name, entry.value.split(":")[0], entry) for entry in group]
        found[kind] = sorted(plugins, key=lambda plugin: (plugin.name, plugin.module))
    return found


def find_plugins(kind: str) -> list[Plugin]:
    """The installed plugins of one kind, sorted. None is imported."""
    return list(_installed(tuple(sys.path))[kind])


def find_plugin(kind: str, name: str) -> Plugin:
    installed = find_plugins(kind)
    named = [plugin for plugin in installed if plugin.name == name]
    noun = _SINGULAR.get(kind, kind)
    if len(named) > 1:
        owners = " and ".join(plugin.distribution for plugin in named)
        raise PluginError(f"{owners} both offer a {noun} named '{name}'; uninstall one")
    if not named:
        names = sorted({plugin.name for plugin in installed})
        raise PluginError(
            f"no {noun} named {name!r:.80}. Installed: {', '.join(names) or 'none'}."
            + did_you_mean(name, names)
        )
    return named[0]
