"""`trace`: one line of JSON for each call."""

from __future__ import annotations

import json
import logging
import sys
import time
from typing import Any, Literal

from worldhost import Call, Ctx, Handler, Middleware, ToolError
from worldhost_middleware.options import Options, parse

_log = logging.getLogger("worldhost.trace")
_ARGUMENT_CHARACTERS = 2000


class _Options(Options):
    level: Literal["debug", "info", "warning"] = "info"
    arguments: bool = False


def _shown(arguments: object) -> object:
    """The arguments as strict JSON of bounded size. They have not been validated yet."""
    try:
        text = json.dumps(arguments, allow_nan=False, default=repr)
    except (TypeError, ValueError, RecursionError):
        return "<not JSON>"
    if len(text) > _ARGUMENT_CHARACTERS:
        return text[:_ARGUMENT_CHARACTERS] + "..."
    return json.loads(text)


def _emit(level: int, entry: dict[str, Any]) -> None:
    if _log.hasHandlers():
        _log.log(level, "%s", json.dumps(entry), extra={"trace": entry})
    else:
        # With nothing configured, `logging` drops every line below a warning.
        sys.stderr.write(json.dumps(entry) + "\n")


def trace(**options: Any) -> Middleware:
    """Log each call to `worldhost.trace`: who, what, how it ended and how long it took."""
    chosen = parse("trace", _Options, options)
    level = logging.getLevelNamesMapping()[chosen.level.upper()]
    if _log.level == logging.NOTSET:
        # Whoever names this middleware wants its lines, whatever the root logger's level.
        _log.setLevel(logging.INFO)

    def trace(ctx: Ctx, call: Call, next_: Handler) -> Any:
        if not _log.isEnabledFor(level):
            return next_(ctx, call)
        entry: dict[str, Any] = {
            "instance": ctx.instance.id,
            "call": call.number,
            "tool": call.name,
            "outcome": "ok",
        }
        if chosen.arguments:
            entry["arguments"] = _shown(call.arguments)
        started = time.perf_counter()
        try:
            return next_(ctx, call)
        except ToolError as error:
            entry.update(outcome="error", code=str(error.code))
            raise
        except BaseException as error:
            entry.update(outcome="exception", exception=type(error).__name__)
            raise
        finally:
            entry["ms"] = round((time.perf_counter() - started) * 1000, 3)
            _emit(level, entry)

    return trace
