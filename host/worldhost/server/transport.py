"""`Transport`: what a transport plugin returns."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import BaseModel
from starlette.routing import BaseRoute
from starlette.types import ASGIApp

from worldhost.server.site import Server, Site


class NoOptions(BaseModel):
    """The options of a transport that has none."""


@dataclass(frozen=True, kw_only=True)
class Transport:
    """A protocol over which worlds are served, as a transport plugin describes it.

    Every member is optional. Each function is also given the transport's checked options.
    """

    # Checks the transport's table in the config.
    options: type[BaseModel] = NoOptions
    # Routes for one world, put under its prefix.
    routes: Callable[[Site, Any], Sequence[BaseRoute]] | None = None
    # Routes for the whole server, put at its root.
    server_routes: Callable[[Server, Any], Sequence[BaseRoute]] | None = None
    # The app behind each episode's `<name>_url`, or None for a world that has nothing to offer.
    # It finds the episode's `Session` in `scope["worldhost.session"]`.
    agent_app: Callable[[Site, Any], ASGIApp | None] | None = None
    # Entered when the server starts, and left when it stops.
    lifespan: Callable[[Server, Any], AbstractAsyncContextManager[object]] | None = None
    # Lines for the start-up message.
    banner: Callable[[Server, Any], str] | None = None
    # OpenAPI path items for `routes` and `server_routes`.
    openapi: Mapping[str, Any] = field(default_factory=dict)
    # The server refuses to start with a world that offers one of these names.
    reserved_tools: Collection[str] = ()
    # Static files among `server_routes`, which need no token. A trailing `*` matches any ending.
    static_paths: Collection[str] = ()
    # Whether it can run in every process of `serve --workers`. If not, its routes and its lifespan
    # stay in the first. A path with `/episodes/ID` in it always goes to that episode's process.
    any_worker: bool = False
    # Query parameters that hold a key from `Server.new_key`. A request with one goes to the worker
    # that made the key.
    key_parameters: Collection[str] = ()


class Enabled(NamedTuple):
    """A transport that is on, with its checked options."""

    name: str
    transport: Transport
    options: Any
