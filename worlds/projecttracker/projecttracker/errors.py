"""The product's error codes. Each message tells the agent what to do next."""

from worldhost import ToolError

INVALID_INPUT = "INVALID_INPUT"
NOT_FOUND = "NOT_FOUND"
FORBIDDEN = "FORBIDDEN"
CONFLICT = "CONFLICT"
DATABASE_ERROR = "DATABASE_ERROR"
INTERNAL = "INTERNAL"


def invalid(message: str) -> ToolError:
    return ToolError(INVALID_INPUT, message)


def not_found(kind: str, name: str) -> ToolError:
    message = f"there is no {kind} {name!r}; list_{kind}s shows those that exist"
    return ToolError(NOT_FOUND, message, {"kind": kind, "name": name})


def forbidden(message: str) -> ToolError:
    return ToolError(FORBIDDEN, message)


def conflict(message: str) -> ToolError:
    return ToolError(CONFLICT, message)
