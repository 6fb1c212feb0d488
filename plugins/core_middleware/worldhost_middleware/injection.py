"""`faults`: seeded failures, for testing how an agent recovers."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from worldhost import Call, CallTimeout, Ctx, Handler, Middleware, ToolError, did_you_mean
from worldhost_middleware.options import Message, Name, Options, parse

_DEFAULT_ERRORS = {
    "error": ("unavailable", "the service is temporarily unavailable"),
    "rate_limit": ("rate_limited", "too many requests; try again later"),
    # It must not tell the agent whether the call took effect.
    "lost_reply": ("connection_lost", "the connection was lost before a reply arrived"),
}


class _Rule(Options):
    kind: Literal["error", "rate_limit", "lost_reply"] = "error"
    tools: Annotated[list[Name], Field(min_length=1, max_length=1000)] | None = None
    probability: Annotated[float, Field(ge=0, le=1)] | None = None
    calls: list[NonNegativeInt] | None = None
    nth: list[PositiveInt] | None = None
    lasts: PositiveInt = 1
    times: PositiveInt | None = None
    code: Name | None = None
    message: Message | None = None
    retry_after: Annotated[float, Field(ge=0)] | None = None

    @model_validator(mode="after")
    def _says_when(self) -> Self:
        if self.probability is None and self.calls is None and self.nth is None:
            raise ValueError("say when the fault happens, with probability, calls or nth")
        return self


class _Rules(Options):
    rules: Annotated[list[_Rule], Field(max_length=100)]


class _Fault:
    """A rule, ready to run. It is shared by instances, so what it counts is in `ctx.state`."""

    def __init__(self, position: int, rule: _Rule) -> None:
        self.rule = rule
        self._key = f"faults.{position} {rule.model_dump_json(exclude_defaults=True)}"
        self._tools = re.compile("|".join(map(fnmatch.translate, rule.tools or ["*"])))
        self._calls = frozenset(rule.calls or ())
        self._nth = frozenset(rule.nth or ())

    def warnings(self, tools: Sequence[str]) -> Iterator[str]:
        for pattern in self.rule.tools or ():
            if not any(fnmatch.fnmatchcase(name, pattern) for name in tools):
                hint = did_you_mean(pattern, tools)
                yield f"faults: '{pattern}' matches no tool, so it never strikes.{hint}"

    def strikes(self, ctx: Ctx, call: Call) -> bool:
        if not self._tools.match(call.name):
            return False
        rule = self.rule
        counts = ctx.state.get(self._key)
        if counts is None:
            counts = ctx.state[self._key] = {"seen": 0, "started": 0, "left": 0}
        counts["seen"] += 1
        due = call.number in self._calls or counts["seen"] in self._nth
        if rule.probability and ctx.ids.stream(self._key).random() < rule.probability:
            due = True
        if due and not counts["left"] and counts["started"] != rule.times:
            counts["started"] += 1
            counts["left"] = rule.lasts
        if not counts["left"]:
            return False
        counts["left"] -= 1
        return True

    def error(self) -> ToolError:
        rule = self.rule
        code, message = _DEFAULT_ERRORS[rule.kind]
        wait = 1.0 if rule.retry_after is None and rule.kind == "rate_limit" else rule.retry_after
        details = None if wait is None else {"retry_after": wait}
        return ToolError(rule.code or code, rule.message or message, details)


def _lose_reply(ctx: Ctx, call: Call, next_: Handler) -> None:
    try:
        next_(ctx, call)
    except CallTimeout:
        raise
    except ToolError:
        # A refusal is a reply too, and is lost like any other.
        return


def faults(**options: Any) -> Middleware:
    """Fail calls by `rules`, or by one rule given directly. The first rule that strikes wins."""
    if "rules" in options:
        rules = parse("faults", _Rules, options).rules
    else:
        rules = [parse("faults", _Rule, options)]
    every = [_Fault(position, rule) for position, rule in enumerate(rules)]

    def faults(ctx: Ctx, call: Call, next_: Handler) -> Any:
        # Every rule counts and draws on every call, so that none shifts another's faults.
        struck = [fault for fault in every if fault.strikes(ctx, call)]
        if not struck:
            return next_(ctx, call)
        fault = struck[0]
        call.mark(f"fault:{fault.rule.kind}")
        if fault.rule.kind == "lost_reply":
            _lose_reply(ctx, call, next_)
        raise fault.error()

    def warnings(tools: Sequence[str]) -> list[str]:
        return [text for fault in every for text in fault.warnings(tools)]

    vars(faults)["warnings"] = warnings
    return faults
