"""Finding plugins, installed or registered, and loading one when it is asked for."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from types import ModuleType
from typing import Any, NoReturn, TypeVar

import importlib_metadata

from worldhost.errors import PluginError, did_you_mean
from worldhost.plugins import manager, specs
from worldhost.plugins.importing import import_whole, load_failure
from worldhost.plugins.manager import Hook, Implementation

T = TypeVar("T")

# The kind whose entry points declare further kinds. Each is named after the kind that it adds.
DECLARATIONS = "hooks"
_HOST_HOOKS = manager.declared_hooks(specs)


@dataclass(frozen=True, slots=True)
class Plugin:
    """An entry point or a registered object. `kind` is the last part of its group, as `worlds`."""

    kind: str
    name: str
    module: str
    _entry: importlib_metadata.EntryPoint | None = field(repr=False, compare=False)

    @property
    def distribution(self) -> str:
        """The name of the installed package that offers it."""
        return self._entry.dist.name if self._entry and self._entry.dist else "unknown"

    @property
    def version(self) -> str:
        """The version of that package."""
        return self._entry.dist.version if self._entry and self._entry.dist else "unknown"

    def __str__(self) -> str:
        return f"{noun_of(self.kind)} plugin '{self.name}' of {self.distribution} {self.version}"

    def import_module(self) -> ModuleType:
        """Import its module, or return the registered object. Raises `PluginError`."""
        try:
            return import_whole(self.module)
        except (Exception, SystemExit) as error:
            raise load_failure(str(self), error, self._install_command(error)) from error

    def takes_argument(self) -> bool:
        """Whether its hook takes any argument, such as what follows a world's `name/`.

        It imports the module, and raises `PluginError` if that fails.
        """
        functions = [each.function for each in self._attach(alone=True)]
        return any(inspect.signature(function).parameters for function in functions)

    def load(self, **arguments: Any) -> Any:
        """Import the module, call its hook alone, and return the result. Raises `PluginError`."""
        if self.kind == DECLARATIONS:
            return hook_of(self.name).function
        hook = hook_of(self.kind)
        call = manager.HookCall(arguments, lambda _, e: self._fail(e), self._attach(alone=True))
        result = manager.run(hook, call)
        if not hook.firstresult:
            result = next(iter(result or ()), None)
        if result is None:
            raise self._offers_nothing()
        return result

    def _attach(self, *, alone: bool) -> list[Implementation]:
        # pluggy calls functions in reverse order of registration. Calls of one plugin alone have
        # their own registration, so that they cannot change the order in calls of all plugins.
        hook, source = hook_of(self.kind), self.import_module()
        try:
            attached = manager.attach((self, alone), hook, source)
        except Exception as error:
            reason = str(error).splitlines()[-1]
            raise PluginError(
                f"{self} failed to load: {reason}; write it in {self.module} as "
                f"{hook.name}({', '.join(hook.defaults)})",
                getattr(source, "__file__", None),
            ) from error
        if not attached:
            raise self._offers_nothing()
        return attached

    def _offers_nothing(self) -> PluginError:
        return PluginError(
            f"{self} offers nothing: define {hook_of(self.kind).name}() in {self.module}, "
            "decorate it with @worldhost.hookimpl, and return a value",
            getattr(self.import_module(), "__file__", None),
        )

    def _fail(self, error: BaseException) -> NoReturn:
        if isinstance(error, PluginError):
            raise error
        raise load_failure(str(self), error, self._install_command(error)) from error

    def _install_command(self, error: BaseException) -> str | None:
        distribution = self._entry.dist if self._entry else None
        if not isinstance(error, ModuleNotFoundError) or not error.name or not distribution:
            return None
        missing = error.name.split(".")[0].lower()
        for requirement in distribution.requires or ():
            wanted, _, marker = requirement.partition(";")
            if "extra" in marker and wanted.lower().replace("-", "_").startswith(missing):
                return f"pip install '{wanted.strip()}'"
        return None


@dataclass(frozen=True, eq=False)
class _Registration:
    """One `register` block. It compares by identity, so no cache confuses two of them."""

    name: str
    source: Any


@dataclass(frozen=True, slots=True)
class _RegisteredPlugin(Plugin):
    _registration: _Registration = field(repr=False)

    @property
    def distribution(self) -> str:
        return "(registered)"

    @property
    def version(self) -> str:
        return ""

    def __str__(self) -> str:
        return f"registered {noun_of(self.kind)} plugin '{self.name}'"

    def import_module(self) -> Any:
        return self._registration.source


# Oldest first. Readers on other threads take a copy.
_registered: list[_RegisteredPlugin] = []


@contextmanager
def register(plugin: T, name: str | None = None) -> Iterator[T]:
    """Add a module or object as a plugin of this process, for the length of a `with` block.

    It becomes a plugin of each kind whose hook it marks with `@hookimpl`, and may declare hooks.
    `name` stands for the entry point's, and defaults to the module's or the class's. It hides
    another plugin of that kind and name. Raises `PluginError` if its functions fit no hook.
    """
    if inspect.isclass(plugin):
        raise PluginError(f"{plugin.__name__} is a class; register {plugin.__name__}() instead")
    module = plugin.__name__ if inspect.ismodule(plugin) else type(plugin).__module__
    if name is None:
        name = module.rpartition(".")[2] if inspect.ismodule(plugin) else type(plugin).__name__
    if not isinstance(name, str) or not name.strip() or "/" in name or ":" in name:
        raise PluginError(f"{name!r:.80} cannot name a plugin; use text with no slash or colon")
    registration = _Registration(name, plugin)
    added: list[_RegisteredPlugin] = []

    def add(kind: str, name: str) -> _RegisteredPlugin:
        added.append(_RegisteredPlugin(kind, name, module, None, registration))
        _registered.append(added[-1])
        return added[-1]

    try:
        for kind in manager.declared_hooks(plugin).keys() - _HOST_HOOKS.keys():
            add(DECLARATIONS, kind)
        for kind in _kinds_implemented(registration):
            add(kind, name)._attach(alone=True)
        if not added:
            raise PluginError(
                f"plugin '{name}' implements no hook; register a module or object that has a "
                "function such as worldhost_world(), decorated with @worldhost.hookimpl"
            )
        yield plugin
    finally:
        for each in added:
            _registered.remove(each)
            manager.detach((each, True))
            manager.detach((each, False))


def _kinds_implemented(registration: _Registration) -> list[str]:
    found = manager.implementations(registration.source)
    kinds = {hook.name: kind for kind, hook in _HOST_HOOKS.items()}
    broken = ""
    if any(each.hook_name not in kinds for each in found):
        for declaration in find_plugins(DECLARATIONS):
            try:
                kinds[hook_of(declaration.name).name] = declaration.name
            except PluginError as error:
                broken = f" Perhaps it is in this one: {error}"
    for each in found:
        if each.hook_name not in kinds and not each.options.get("optionalhook"):
            raise PluginError(
                f"plugin '{registration.name}' implements {each.hook_name}(), which is no hook. "
                f"The hooks are: {', '.join(sorted(kinds))}."
                + (did_you_mean(each.hook_name, kinds) or broken)
            )
    return sorted({kinds[each.hook_name] for each in found if each.hook_name in kinds})


@lru_cache(maxsize=1)
def _installed(_search_path: tuple[str, ...]) -> dict[str, list[Plugin]]:
    found: dict[str, list[Plugin]] = {}
    for entry in importlib_metadata.entry_points():
        if entry.group.startswith("worldhost."):
            kind = entry.group.removeprefix("worldhost.")
            plugin = Plugin(kind, entry.name, entry.value.split(":")[0], entry)
            found.setdefault(kind, []).append(plugin)
    for plugins in found.values():
        plugins.sort(key=lambda plugin: (plugin.name, plugin.module))
    return found


def plugin_kinds() -> list[str]:
    """Every kind of plugin: the host's, then those that plugins declare. Nothing is imported."""
    declared = [plugin.name for plugin in find_plugins(DECLARATIONS)]
    return list(dict.fromkeys([*_HOST_HOOKS, DECLARATIONS, *declared]))


def noun_of(kind: str) -> str:
    """What errors call one plugin of this kind."""
    if kind == DECLARATIONS:
        return "hook"
    try:
        return hook_of(kind).noun
    except PluginError:
        return kind


def hook_of(kind: str) -> Hook:
    """The hook that plugins of this kind implement. Raises `PluginError`."""
    if kind in _HOST_HOOKS:
        return _HOST_HOOKS[kind]
    declaration = find_plugin(DECLARATIONS, kind)
    hook = manager.declared_hooks(declaration.import_module()).get(kind)
    if hook is None:
        raise PluginError(
            f"{declaration} declares nothing: decorate a function in {declaration.module} with "
            f"@worldhost.hooks.hookspec({kind!r})"
        )
    return hook


def find_plugins(kind: str) -> list[Plugin]:
    """The installed and registered plugins of one kind, sorted by name. None is imported.

    Raises `PluginError` if there is no such kind.
    """
    if kind not in _HOST_HOOKS and kind != DECLARATIONS and kind not in plugin_kinds():
        kinds = plugin_kinds()
        raise PluginError(
            f"no kind of plugin is named {kind!r:.80}. The kinds are: {', '.join(kinds)}."
            + did_you_mean(kind, kinds)
        )
    installed = _installed(tuple(sys.path)).get(kind, [])
    registered = {each.name: each for each in tuple(_registered) if each.kind == kind}
    if not registered:
        return list(installed)
    visible = [each for each in installed if each.name not in registered]
    return sorted([*visible, *registered.values()], key=lambda plugin: plugin.name)


def in_calling_order(kind: str) -> list[Plugin]:
    """The plugins of one kind: the registered ones, newest first, then the installed by name."""
    plugins = find_plugins(kind)
    registered = [each for each in reversed(tuple(_registered)) if each in plugins]
    return [*registered, *(each for each in plugins if each not in registered)]


def find_plugin(kind: str, name: str) -> Plugin:
    """The plugin of this kind and name. Raises `PluginError` unless there is exactly one."""
    installed = find_plugins(kind)
    named = [plugin for plugin in installed if plugin.name == name]
    if len(named) > 1:
        owners = " and ".join(plugin.distribution for plugin in named)
        raise PluginError(f"{owners} both offer a {noun_of(kind)} named '{name}'; uninstall one")
    if not named:
        names = sorted({plugin.name for plugin in installed})
        raise PluginError(
            f"no {noun_of(kind)} named {name!r:.80}. Installed: {', '.join(names) or 'none'}."
            + did_you_mean(name, names)
        )
    return named[0]
