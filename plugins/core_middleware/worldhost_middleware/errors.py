"""`error_handler`: an agent sees only the codes that its world chose."""

from __future__ import annotations

import copy
import logging
from typing import Any

from worldhost import (
    ArgumentError,
    Call,
    Ctx,
    DbError,
    Handler,
    Middleware,
    QueryError,
    ToolError,
    WorldBug,
)
from worldhost_middleware.options import Name, Options, parse

_log = logging.getLogger("worldhost.error_handler")


class _Codes(Options):
    invalid_arguments: Name = "invalid_arguments"
    db_error: Name = "db_error"
    query_error: Name = "db_error"
    internal: Name = "internal"


class _Options(Options):
    codes: _Codes | None = None


def _restated(error: ToolError, code: str) -> ToolError:
    # A copy keeps the class, from which transports choose their own category for the error.
    twin = copy.copy(error)
    twin.code = code
    return twin


def _log_failure(ctx: Ctx, call: Call) -> None:
    _log.exception("call %s (%s) of instance %s failed", call.number, call.name, ctx.instance.id)


def error_handler(**options: Any) -> Middleware:
    """Restate the host's errors in `codes`, pass a world's own through, and log the rest."""
    codes = parse("error_handler", _Options, options).codes or _Codes()

    def error_handler(ctx: Ctx, call: Call, next_: Handler) -> Any:
        try:
            return next_(ctx, call)
        except ArgumentError as error:
            raise _restated(error, codes.invalid_arguments) from error
        except QueryError as error:
            raise _restated(error, codes.query_error) from error
        except DbError as error:
            _log_failure(ctx, call)
            raise _restated(error, codes.db_error) from error
        except (ToolError, WorldBug):
            # A WorldBug stays loud for the author; every transport hides its text.
            raise
        except Exception as error:
            _log_failure(ctx, call)
            raise ToolError(codes.internal, "internal error") from error

    return error_handler
