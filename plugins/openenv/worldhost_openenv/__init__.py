"""The OpenEnv transport, and clients for it. Importing the clients loads no server."""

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
