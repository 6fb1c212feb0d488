"""The `wait` tool, with which an agent lets time pass."""

from typing import Annotated, Any

from pydantic import Field

from worldhost.clock import LATEST_MS, span_ms, to_iso
from worldhost.errors import ToolError, WorldBug
from worldhost.instance.context import Ctx
from worldhost.world.tool import Tool


def wait(
    *, max_seconds: float = 86_400, name: str = "wait", description: str | None = None
) -> Tool:
    """Make the tool `wait(seconds)`. Register it with `world.tool(wait())`.

    It returns `{"now": ...}` at once, and the clock moves on as in `Instance.advance`. One call
    may wait up to `max_seconds`, by default a day. Raises `WorldBug` if that is not above 0.
    """
    if not span_ms(max_seconds, "max_seconds"):
        raise WorldBug("max_seconds is the longest wait; give a number above 0")

    def wait(ctx: Ctx[Any], seconds: float) -> dict[str, str]:
        engine = ctx._engine
        span = span_ms(seconds, "seconds")
        until = ctx.clock.ms() + engine.wait_ms + span
        if until > LATEST_MS:
            raise ToolError("end_of_time", "the clock cannot pass the year 9998")
        engine.wait_after_call(span)
        return {"now": to_iso(until)}

    limits = Field(ge=0, le=max_seconds, description="How long to wait.")
    wait.__annotations__["seconds"] = Annotated[float, limits]
    told = "Let time pass, for a reply or a scheduled event. Returns the time afterwards."
    return Tool.from_function(wait, name=name, description=description or told)
