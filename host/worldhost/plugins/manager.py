"""The one plugin manager. No other module touches pluggy.

Each hook function is registered alone, inside a small adapter. So one module can serve several
entry points, a call can be limited to some plugins, and a failure can be traced to its plugin.
"""

from __future__ import annotations

import functools
import inspect
import operator
import os
import threading
from collections.abc import Callable, Generator, Hashable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pluggy

F = TypeVar("F", bound=Callable[..., Any])

hookimpl = pluggy.HookimplMarker("worldhost")
_mark_spec = pluggy.HookspecMarker("worldhost")
_manager = pluggy.PluginManager("worldhost")
# Guards changes to the manager. It is never held while a plugin is imported or called.
_lock = threading.RLock()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


def hookspec(kind: str, *, noun: str | None = None, firstresult: bool = False) -> Callable[[F], F]:
    """Declare a hook. The decorated function gives its name, arguments and documentation.

    Its plugins are in the entry-point group `worldhost.<kind>`, and errors call one a `noun`.
    With `firstresult`, a call stops at the first result that is not None; else it gathers all.
    """

    def declare(function: F) -> F:
        vars(function)["worldhost_hook"] = (kind, noun or kind.removesuffix("s"), firstresult)
        return _mark_spec(firstresult=firstresult)(function)

    return declare


@dataclass(frozen=True)
class Hook:
    """A declared hook."""

    kind: str
    noun: str
    firstresult: bool
    function: Callable[..., Any]

    @property
    def name(self) -> str:
        return self.function.__name__

    @functools.cached_property
    def defaults(self) -> dict[str, Any]:
        """Each argument, with the value that it has when a caller leaves it out."""
        parameters = inspect.signature(self.function).parameters.values()
        return {p.name: None if p.default is p.empty else p.default for p in parameters}


def declared_hooks(source: object) -> dict[str, Hook]:
    """The hooks that a module or object declares with `@hookspec`, by kind, in source order."""
    hooks = {}
    for name in dir(source):
        function = inspect.getattr_static(source, name, None)
        function = getattr(function, "__func__", function) if inspect.isroutine(function) else None
        if inspect.isfunction(function) and "worldhost_hook" in vars(function):
            kind, noun, firstresult = vars(function)["worldhost_hook"]
            hooks[kind] = Hook(kind, noun, firstresult, getattr(source, name))
    return dict(sorted(hooks.items(), key=lambda item: item[1].function.__code__.co_firstlineno))


@dataclass(frozen=True, eq=False)
class Implementation:
    """A function that is marked `@hookimpl`, with the marker's options."""

    hook_name: str
    function: Callable[..., Any]
    options: Mapping[str, Any]

    @property
    def is_wrapper(self) -> bool:
        return bool(self.options.get("wrapper") or self.options.get("hookwrapper"))

    @property
    def rank(self) -> int:
        """-1 for `tryfirst`, 1 for `trylast`, and otherwise 0."""
        return bool(self.options.get("trylast")) - bool(self.options.get("tryfirst"))


# Each module's values when it was last searched, and what was found among them.
_searched: dict[object, tuple[list[Any], list[Implementation]]] = {}


def implementations(source: object) -> list[Implementation]:
    """The functions of a module or object that are marked `@hookimpl`."""
    if not inspect.ismodule(source):
        return _search(source, dir(source))
    # This runs at each grade, and a module seldom changes.
    values = list(vars(source).values())
    earlier, found = _searched.get(source, ([], []))
    if len(values) != len(earlier) or not all(map(operator.is_, values, earlier)):
        found = _search(source, sorted(vars(source)))
        _searched[source] = values, found
    # New objects, because each registration is known by the identity of its own.
    return [Implementation(each.hook_name, each.function, each.options) for each in found]


def _search(source: object, names: list[str]) -> list[Implementation]:
    found = []
    for name in names:
        # Looked up statically first, so that no property is evaluated.
        if inspect.isroutine(inspect.getattr_static(source, name, None)):
            options = _manager.parse_hookimpl_opts(source, name)
            if options is not None:
                hook_name = options.get("specname") or name
                found.append(Implementation(hook_name, getattr(source, name), options))
    return found


@dataclass
class HookCall:
    """One call of a hook. `on_error` may raise; if it returns, that function gave no result."""

    arguments: Mapping[str, Any]
    on_error: Callable[[Implementation, BaseException], None]
    taking_part: Iterable[Implementation]
    # What each function returned, before any wrapper changed it.
    answers: list[tuple[Implementation, Any]] = field(default_factory=list)


_current_call: ContextVar[HookCall] = ContextVar("worldhost hook call")
_names: dict[Hook, str] = {}
_attached: dict[Hashable, tuple[Hook, list[Implementation]]] = {}


def _name_in_manager(hook: Hook) -> str:
    # pluggy cannot forget a spec, so a hook that is declared again gets a numbered name.
    with _lock:
        if hook not in _names:
            taken = hook.name in _names.values()
            name = f"{hook.name}_{len(_names)}" if taken else hook.name
            _manager.add_hookspecs(type("Spec", (), {name: staticmethod(hook.function)}))
            _names[hook] = name
        return _names[hook]


def _adapter(hook: Hook, implementation: Implementation) -> Callable[..., Any]:
    function = implementation.function
    # The adapter picks the arguments itself, because older pluggy skips any that has a default.
    wanted = [name for name in inspect.signature(function).parameters if name in hook.defaults]

    def answer(*_: Any, **__: Any) -> Any:
        call = _current_call.get()
        if implementation not in call.taking_part:
            return None
        try:
            result = function(**{name: call.arguments[name] for name in wanted})
        except (Exception, SystemExit) as error:
            call.on_error(implementation, error)
            return None
        call.answers.append((implementation, result))
        return result

    def wrap(*_: Any, **__: Any) -> Generator[None, Any, Any]:
        call = _current_call.get()
        if implementation not in call.taking_part:
            return (yield)
        try:
            return (yield from function(**{name: call.arguments[name] for name in wanted}))
        except (Exception, SystemExit) as error:
            call.on_error(implementation, error)
            raise

    # pluggy refuses a wrapper that is no generator, so such a one must not be disguised as one.
    is_generator = implementation.is_wrapper and inspect.isgeneratorfunction(function)
    adapter = functools.wraps(function)(wrap if is_generator else answer)
    options: dict[str, Any] = {**implementation.options, "specname": None}
    marked: Callable[..., Any] = hookimpl(**options)(adapter)
    return marked


def attach(key: Hashable, hook: Hook, source: object) -> list[Implementation]:
    """Register the functions of `source` that implement `hook`, unless `key` has them already.

    Raises pluggy's error if one does not fit the hook.
    """
    found = [each for each in implementations(source) if each.hook_name == hook.name]
    with _lock:
        old_hook, old = _attached.get(key, (None, []))
        if old_hook == hook and [each.function for each in old] == [e.function for e in found]:
            return old
        detach(key)
        name = _name_in_manager(hook)
        _attached[key] = hook, found
        try:
            for each in found:
                holder = type("Adapter", (), {name: staticmethod(_adapter(hook, each))})
                _manager.register(holder, name=str(id(each)))
        except BaseException:
            detach(key)
            raise
    return found


def detach(key: Hashable) -> None:
    """Unregister what was attached under `key`, if anything."""
    with _lock:
        _, attached = _attached.pop(key, (None, []))
        for each in attached:
            if _manager.has_plugin(str(id(each))):
                _manager.unregister(name=str(id(each)))


def run(hook: Hook, call: HookCall) -> Any:
    """Call the attached functions that take part: their first result, or a list of all."""
    for name in call.arguments.keys() - hook.defaults.keys():
        raise TypeError(f"{hook.name}() takes no argument named '{name}'")
    call.arguments = {**hook.defaults, **call.arguments}
    caller = getattr(_manager.hook, _name_in_manager(hook))
    token = _current_call.set(call)
    try:
        return caller(**call.arguments)
    finally:
        _current_call.reset(token)
