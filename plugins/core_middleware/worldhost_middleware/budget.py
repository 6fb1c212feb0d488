"""`call_budget`: an episode gets so many calls."""

from __future__ import annotations

from typing import Any

from pydantic import NonNegativeInt

from worldhost import Call, Ctx, Handler, Middleware, ToolError
from worldhost_middleware.options import Message, Name, Options, parse


class _Options(Options):
    calls: NonNegativeInt
    code: Name = "call_budget_exceeded"
    message: Message | None = None


def call_budget(**options: Any) -> Middleware:
    """Refuse every call after the first `calls`, whether or not those succeeded."""
    chosen = parse("call_budget", _Options, options)
    calls = chosen.calls
    message = chosen.message or f"this episode's budget of {calls} calls is spent"

    def call_budget(ctx: Ctx, call: Call, next_: Handler) -> Any:
        # The instance's own count spans every node, and a fork carries it.
        if call.number is not None and call.number >= calls:
            call.mark("call_budget")
            raise ToolError(chosen.code, message, {"calls": calls})
        return next_(ctx, call)

    return call_budget
