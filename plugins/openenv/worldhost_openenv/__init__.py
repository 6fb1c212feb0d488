"""The OpenEnv transport, and clients for it. Importing the clients loads no server."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from worldhost import ToolError
    from worldhost_openenv.client import AsyncClient, Client
    from worldhost_openenv.messages import (
        CallToolAction,
        CallToolObservation,
        ListToolsAction,
        ListToolsObservation,
        Observation,
        ResetObservation,
        ServerError,
        ToolSpec,
    )

__all__ = [
    "AsyncClient",
    "CallToolAction",
    "CallToolObservation",
    "Client",
    "ListToolsAction",
    "ListToolsObservation",
    "Observation",
    "ResetObservation",
    "ServerError",
    "ToolError",
    "ToolSpec",
]

if not TYPE_CHECKING:
    # On first use, since `worldhost --help` imports this package for `hub`.
    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "client" if name.endswith("Client") else "messages"
        return getattr(import_module(f"{__name__}.{module}"), name)

    def __dir__() -> list[str]:
        return __all__
