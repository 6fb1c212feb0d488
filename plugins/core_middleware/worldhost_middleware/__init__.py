"""The bundled middleware. Each name maps to a factory that takes its options."""

from __future__ import annotations

from collections.abc import Callable

from worldhost import Middleware, hookimpl
from worldhost_middleware.budget import call_budget
from worldhost_middleware.errors import error_handler
from worldhost_middleware.injection import faults
from worldhost_middleware.lenient import lenient_arguments
from worldhost_middleware.tracing import trace

__all__ = ["call_budget", "error_handler", "faults", "lenient_arguments", "trace"]


@hookimpl
def worldhost_middleware() -> dict[str, Callable[..., Middleware]]:
    return {
        "call_budget": call_budget,
        "error_handler": error_handler,
        "faults": faults,
        "lenient_arguments": lenient_arguments,
        "trace": trace,
    }
