"""The `console` transport."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel, Field
from starlette.routing import Route

from worldhost import hookimpl
from worldhost.transport import Server, Transport
from worldhost_console.api import Api
from worldhost_console.files import OPEN_PATHS, file_routes
from worldhost_console.openapi import path_items


class ConsoleOptions(BaseModel):
    # How long an episode that Play started outlives its browser tab.
    idle_seconds: float = Field(default=300, ge=1, le=1e8)
    # Where to look for eval runs, besides those that the data folder knows of.
    run_folders: list[Path] = [Path()]


def _routes(server: Server, options: ConsoleOptions) -> list[Route]:
    return [*file_routes(), *Api(server, options.idle_seconds, options.run_folders).routes()]


@hookimpl
def worldhost_transport() -> Transport:
    return Transport(
        options=ConsoleOptions,
        server_routes=_routes,
        banner=lambda server, _: f"  console     {server.url}/console",
        openapi=path_items(),
        static_paths=OPEN_PATHS,
        any_worker=True,
    )
