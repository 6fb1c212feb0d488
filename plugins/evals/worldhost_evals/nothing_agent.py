"""`--agent nothing`: what idleness earns."""

from __future__ import annotations

from collections.abc import Callable

from worldhost import hookimpl


@hookimpl
def worldhost_agent() -> Callable[[object], None]:
    return lambda task: None
