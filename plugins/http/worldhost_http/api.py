"""`Api`: a world's routes, and what they share."""

from __future__ import annotations

import bisect
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypeVar

from worldhost import Ctx, Tool, World, WorldBug
from worldhost_http.binding import Binding, Conventions
from worldhost_http.endpoint import HttpHandler, endpoint_of, mount
from worldhost_http.errors import ErrorRenderer, render_api_error
from worldhost_http.messages import Request, Response
from worldhost_http.route import Envelope, Route, parse_spec

T = TypeVar("T", bound=Callable[..., Any] | Tool | str)
Authenticator: TypeAlias = Callable[[Ctx[Any], Request], str | None]

# The Api is kept on its world, so that it lives as long, and a copy of the world has it too.
_ATTRIBUTE = "_worldhost_http_api"
_PREFIX = re.compile(r"(/[A-Za-z0-9._~-]+)*/?")


class Api:
    """A world's HTTP API, in which each request is a call to the tool that its route names.

    Args:
        authenticate: `(ctx, request)` returns the actor who makes the call, or None for the
            episode's own, or raises a `ToolError`. It can read, but not write.
        envelope: `(result)` turns a tool's result, as JSON data, into the body's data, or into a
            whole `Response`.
        on_error: `(error)` turns a `ToolError` into a `Response`.
        unknown: Whether a parameter that the tool does not take is refused or ignored.
        ignored: Parameters that are never refused or recorded, such as a `token`.
        wire_name: `(argument)` gives the name under which each argument is sent.
        query_in_writes: False refuses a POST, PUT or PATCH that has a query, and ignores a
            GET's body.
        fallback: A handler, as for `mount`, for the requests that match no route.

    Raises `WorldBug` if the world has an `Api` already.
    """

    def __init__(
        self,
        world: World,
        *,
        authenticate: Authenticator | None = None,
        envelope: Envelope | None = None,
        on_error: ErrorRenderer | None = None,
        unknown: Literal["refuse", "ignore"] = "refuse",
        ignored: Iterable[str] = (),
        wire_name: Callable[[str], str] = str,
        query_in_writes: bool = True,
        fallback: HttpHandler | None = None,
    ) -> None:
        if api_of(world) is not None:
            raise WorldBug(f"world '{world.name}' has an Api already; add the routes to that one")
        if unknown not in ("refuse", "ignore"):
            raise WorldBug(f"unknown={unknown!r} is not a choice; use 'refuse' or 'ignore'")
        if isinstance(ignored, str):
            raise WorldBug(f"ignored takes a list of names; write [{ignored!r}]")
        _check_function(authenticate, "authenticate", "ctx", "request")
        _check_function(envelope, "envelope", "result")
        _check_function(on_error, "on_error", "error")
        self.world = world
        self._authenticate = authenticate
        self._envelope = envelope
        self._on_error = on_error or render_api_error
        self._conventions = Conventions(
            unknown == "ignore", frozenset(ignored), wire_name, query_in_writes
        )
        # In the order in which they are tried.
        self._routes: list[Route] = []
        self._by_shape: dict[tuple[str, str], Route] = {}
        # Each included world's name, with its prefix.
        self._included: list[tuple[str, str]] = []
        if fallback is not None:
            mount(world, fallback, on_error=self._on_error)
        setattr(world, _ATTRIBUTE, self)

    def route(
        self,
        spec: str,
        *,
        status: int = 200,
        names: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        body: str | None = None,
        split: Mapping[str, str] | None = None,
        respond: Envelope | None = None,
        public: bool = False,
        unwritten: bool = False,
    ) -> Callable[[T], T]:
        """Decorate a tool, above `@world.tool`; or call the decorator with a tool's name.

        Args:
            spec: Methods and a path, such as `GET /notes/{id}` or `GET POST /chat.delete`.
            status: The status of a call that succeeds.
            names: For an argument, the name under which it is sent.
            headers: For an argument, the header that holds it.
            body: The argument that takes the whole body.
            split: For a list argument, the separator between its items, such as `,`.
            respond: Takes the place of the API's `envelope` on this route.
            public: Skip the API's `authenticate`.
            unwritten: Answer 501 without running the tool, which must be hidden.

        Raises `WorldBug` for a route that does not fit its tool, or that is taken.
        """
        caller = sys._getframe(1)
        origin = caller.f_code.co_filename, caller.f_lineno

        def register(target: T) -> T:
            try:
                methods, path, placeholders = parse_spec(spec)
                tool = self._find_tool(target)
                Response(status)
                _check_function(respond, "respond", "result")
                if unwritten and not tool.hidden:
                    raise WorldBug(
                        "agents should not be offered an unwritten tool; add hidden=True"
                    )
                binding = Binding(
                    tool,
                    self._conventions,
                    placeholders,
                    names=names or {},
                    headers=headers or {},
                    body=body,
                    split=split or {},
                )
                answers = binding, respond or self._envelope, self._on_error
                options = status, public, unwritten, origin
                self._add(Route(methods, path, tool.name, tool, *options, *answers))
            except WorldBug as error:
                raise WorldBug(f"route {spec!r}: {error}") from None
            return target

        if callable(spec):
            raise WorldBug("@api.route needs a method and a path; write @api.route('GET /notes')")
        return register

    def include(self, name: str, prefix: str = "") -> None:
        """Serve the API of the world that was added as `name`, under `prefix`.

        It keeps its own authentication, envelope and errors. Raises `WorldBug` if there is none.
        """
        added = {each.name: each.world for each in self.world.added_worlds}
        if name not in added:
            raise WorldBug(
                f"world '{self.world.name}' adds no world named {name!r}; call add_world first, "
                f"and pass its name. It adds: {', '.join(added) or 'none'}"
            )
        if api_of(added[name]) is None and endpoint_of(added[name]) is None:
            raise WorldBug(f"the world added as '{name}' has no HTTP API; declare its Api first")
        if not isinstance(prefix, str) or not _PREFIX.fullmatch(prefix):
            raise WorldBug(f"{prefix!r} is not a prefix; write a plain path, such as '/{name}'")
        self._included.append((name, prefix.rstrip("/")))

    def _find_tool(self, target: object) -> Tool:
        tools = self.world.tools
        found = [tool for name, tool in tools.items() if target in (name, tool, tool.fn)]
        if not found and isinstance(target, Tool):
            found = [tool for tool in tools.values() if tool.fn == target.fn]
        if len(found) > 1:
            listed = " and ".join(tool.name for tool in found)
            raise WorldBug(f"its function is the tools {listed}; pass the name of one")
        if not found:
            raise WorldBug(
                f"{getattr(target, '__name__', target)!r} is not a tool of world "
                f"'{self.world.name}'; put @world.tool below @api.route"
            )
        return found[0]

    def _add(self, route: Route) -> None:
        keys = [(method, route._shape) for method in route.methods]
        for key in keys:
            if key in self._by_shape:
                first = self._by_shape[key]
                raise WorldBug(f"{key[0]} {first.path} goes to '{first.name}' already; remove one")
        self._by_shape |= dict.fromkeys(keys, route)
        bisect.insort(self._routes, route, key=lambda each: each._precedence)


def api_of(world: World) -> Api | None:
    api: Api | None = getattr(world, _ATTRIBUTE, None)
    return api


def _check_function(function: Callable[..., Any] | None, what: str, *parameters: str) -> None:
    if function is None:
        return
    if inspect.iscoroutinefunction(function):
        raise WorldBug(f"{what} is `async def`; world code is synchronous, so remove `async`")
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        raise WorldBug(f"{what} must be a function of ({', '.join(parameters)})") from None
    except ValueError:
        # Some built-in functions have no signature to check.
        return
