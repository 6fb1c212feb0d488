"""What a world declares. Nothing here runs it."""

from __future__ import annotations

import dataclasses
import os
import re
import sys
import threading
import weakref
from collections.abc import Callable, Collection, Iterable, Mapping
from types import FrameType, MappingProxyType
from typing import Any, Self, TypedDict, TypeVar, Unpack, overload

from worldhost.errors import WorldBug
from worldhost.names import TOOL_NAME, TOOL_NAME_RULE
from worldhost.world.added import AddedWorld, tool_list
from worldhost.world.call import Middleware
from worldhost.world.functions import check_positional, label
from worldhost.world.startup import StartupHook
from worldhost.world.timer import Timer
from worldhost.world.tool import Tool

F = TypeVar("F", bound=Callable[..., Any])
M = TypeVar("M", bound=Middleware)

_HOST_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_FORMAT_NAME = re.compile(r"(?!worldhost\.)[^/\s]+/[1-9][0-9]*")

# Held while a world is sealed, so that a declaration made meanwhile is not missed.
sealing = threading.RLock()


class ToolOptions(TypedDict, total=False):
    """The keywords of `World.tool`. `Tool` says what each means."""

    name: str
    description: str
    transaction: bool
    read_only: bool
    hidden: bool
    use_middleware: bool
    actors: Collection[str] | None


def author_frame(of: object) -> FrameType:
    """The frame of the author's own line, for messages and for finding the world's folder.

    That is the nearest caller outside the host and outside any method of `of`.
    """
    frame = sys._getframe(1)
    while frame.f_back and (
        frame.f_code.co_filename.startswith(_HOST_FOLDER)
        or ("self" in frame.f_code.co_varnames[:1] and frame.f_locals.get("self") is of)
    ):
        frame = frame.f_back
    return frame


class Declarations:
    """The half of `World` that collects tools, middleware, hooks and added worlds."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._tools: dict[str, Tool] = {}
        self._middleware: list[tuple[str, Middleware]] = []
        self._startup: list[StartupHook] = []
        self._advance: list[Callable[..., Any]] = []
        self._actor_checks: list[Callable[..., Any]] = []
        self._timers: list[Timer] = []
        self._formats: dict[str, Callable[..., Any]] = {}
        self._added: list[AddedWorld] = []
        # The worlds that add this one.
        self._hosts: weakref.WeakSet[Declarations] = weakref.WeakSet()
        # The sealed plan and its chains. A new declaration, here or in an added world, clears it.
        self._sealed: Any = None

    @property
    def tools(self) -> Mapping[str, Tool]:
        """The world's own tools, hidden ones included."""
        return MappingProxyType(self._tools)

    @property
    def middlewares(self) -> tuple[Middleware, ...]:
        """The world's own middleware, outermost first."""
        return tuple(function for _, function in self._middleware)

    @property
    def startup_hooks(self) -> tuple[Callable[..., Any], ...]:
        """The functions given to `instance_startup`, in order."""
        return tuple(hook.fn for hook in self._startup)

    @property
    def advance_hooks(self) -> tuple[Callable[..., Any], ...]:
        """The functions given to `on_advance`, in order."""
        return tuple(self._advance)

    @property
    def timers(self) -> tuple[Callable[..., Any], ...]:
        """The functions given to `timer`, in order."""
        return tuple(timer.fn for timer in self._timers)

    @property
    def added_worlds(self) -> tuple[AddedWorld, ...]:
        """One entry for each `add_world` call, in order."""
        return tuple(self._added)

    @overload
    def tool(self, fn: Tool, /, **options: Unpack[ToolOptions]) -> Tool: ...
    @overload
    def tool(self, fn: F, /, **options: Unpack[ToolOptions]) -> F: ...
    @overload
    def tool(self, /, **options: Unpack[ToolOptions]) -> Callable[[F], F]: ...
    def tool(self, fn: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
        """Register `fn(ctx, ...)` or a `Tool`. Use it as `@world.tool` or `@world.tool(...)`.

        The function's annotations give the input schema, and its docstring the description. `Tool`
        explains the options. Raises `WorldBug` for a bad signature or a name that is taken.
        """
        if fn is None:
            return lambda function: self.tool(function, **options)
        if isinstance(fn, Tool):
            tool = dataclasses.replace(fn, **options) if options else fn
            if not TOOL_NAME.fullmatch(tool.name):
                raise WorldBug(f"{tool.name!r} is not a tool name; {TOOL_NAME_RULE}")
        else:
            tool = Tool.from_function(fn, **options)
        if tool.name in self._tools:
            raise WorldBug(
                f"world '{self.name}' has a tool named '{tool.name}' already; "
                "rename one, or pass name="
            )
        self._tools[tool.name] = tool
        self._unseal()
        return fn

    def middleware(self, fn: M) -> M:
        """Register `fn(ctx, call, next_)`, which runs around each call. The first is outermost.

        It goes on with `next_(ctx, call)`, and returns the result.
        """
        self._add_middleware(label(fn), fn)
        return fn

    def _add_middleware(self, name: str, fn: Middleware) -> None:
        check_positional(fn, "middleware", "ctx", "call", "next_")
        self._middleware.append((name, fn))
        self._unseal()

    def instance_startup(self, fn: F) -> F:
        """Register `fn(ctx, *, keywords)`, run once as each instance starts.

        The keywords come from the `startup` option. Each instance gets its own copy of mutable
        data, defaults included. What the hook writes is starting state, and is not logged.
        """
        self._startup.append(StartupHook.of(fn))
        self._unseal()
        return fn

    def check_actor(self, fn: F) -> F:
        """Register `fn(ctx, actor)`, which decides whether an agent may be `actor`.

        It runs after the startup hooks if the reset names an actor, and for each further agent.
        It may only read. To refuse, it raises `OptionError` or `ToolError`, or returns False.
        """
        check_positional(fn, "actor check", "ctx", "actor")
        self._actor_checks.append(fn)
        return fn

    def on_advance(self, fn: F) -> F:
        """Register `(ctx, since, until)`, run when an instance's clock is moved on."""
        check_positional(fn, "on_advance hook", "ctx", "since", "until")
        self._advance.append(fn)
        return fn

    def timer(self, sql: str) -> Callable[[F], F]:
        """Register `fn(ctx, row)`, which runs when a row of the query `sql` falls due.

        The query has a column `due`: ISO 8601 text or Unix seconds, or NULL for never. `fn` runs
        in a transaction of its own with the clock at that time, and must update or delete the row
        so that it is no longer due. Raises `WorldBug` for a bad signature.
        """
        if not isinstance(sql, str):
            raise WorldBug(
                'timer takes a query; write @world.timer("SELECT id, send_at AS due FROM outbox")'
            )

        def register(fn: F) -> F:
            self._timers.append(Timer.of(sql, fn))
            self._unseal()
            return fn

        return register

    def state_format(self, name: str) -> Callable[[F], F]:
        """Register `(world, instance)`, which gives the `state` member under the format `name`."""
        if not isinstance(name, str) or not _FORMAT_NAME.fullmatch(name) or name in self._formats:
            raise WorldBug(
                f"{name!r} cannot name a state format of world '{self.name}'; use a new name "
                "like 'family/1' that does not start with 'worldhost.'"
            )

        def register(fn: F) -> F:
            check_positional(fn, "state format", "world", "instance")
            self._formats[name] = fn
            return fn

        return register

    def add_world(
        self,
        other: Declarations,
        /,
        *,
        name: str | None = None,
        store: str | None = None,
        tool_prefix: str | None = None,
        tool_allow_list: Iterable[str] | None = None,
        tool_block_list: Iterable[str] | None = None,
        startup: Mapping[str, Any] | None = None,
    ) -> None:
        """Make the world `other` part of this one: its store, its hooks and its tools.

        Raises `CompositionError` for a line that cannot work.

        Args:
            name: Its name in `ctx.worlds` and in paths. By default, its own.
            store: A scope. A world that is added twice in one scope has one store.
            tool_prefix: Goes before the names of its tools.
            tool_allow_list: Offer only these of its tools, named without the prefix.
            tool_block_list: Offer all but these.
            startup: Fixed keywords for its startup hooks.
        """
        if not isinstance(other, Declarations):
            raise WorldBug(f"add_world takes a World, not {type(other).__name__}; pass its `world`")
        frame = author_frame(self)
        world: Any = other  # It is a `World`, the one subclass, which this layer does not import.
        added = AddedWorld(
            world,
            other.name if name is None else name,
            store,
            tool_prefix or "",
            tool_list(tool_allow_list, "tool_allow_list"),
            tool_list(tool_block_list, "tool_block_list"),
            MappingProxyType(dict(startup or {})),
            (frame.f_code.co_filename, frame.f_lineno),
        )
        if any(each.name == added.name for each in self._added):
            raise added.error(
                f"'{self.name}' adds a world by that name already; pass another name="
            )
        if other in self._with_hosts():
            raise added.error(
                f"'{other.name}' contains '{self.name}', which makes a cycle; remove one of the two"
            )
        self._added.append(added)
        other._hosts.add(self)
        self._unseal()

    def _with_hosts(self) -> set[Declarations]:
        """This world, and every world that adds it, directly or not."""
        found, waiting = {self}, [self]
        while waiting:
            new = set(waiting.pop()._hosts) - found
            found |= new
            waiting += new
        return found

    def _unseal(self) -> None:
        with sealing:
            for world in self._with_hosts():
                world._sealed = None

    def __copy__(self) -> Self:
        """A world with the same declarations, which can take more without changing this one."""
        twin = object.__new__(type(self))
        for key, value in vars(self).items():
            setattr(twin, key, value.copy() if isinstance(value, list | dict) else value)
        twin._hosts, twin._sealed = weakref.WeakSet(), None
        for added in twin._added:
            added.world._hosts.add(twin)
        return twin
