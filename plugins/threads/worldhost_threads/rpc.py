"""What both sides of the protocol agree on."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
# Sends one request. It returns the result, or raises `RpcError`.
Ask = Callable[[str, Json], Json]

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603

# worldhost's one addition to the protocol. A server that has it lists it in `initialize`.
RELEASE = "worldhost/release"
NOT_LOADED = "thread not loaded"


class RpcError(Exception):
    """An error reply."""

    def __init__(self, message: str, code: Any = INVALID_REQUEST) -> None:
        super().__init__(message)
        self.message = message
        self.code = code

    def lacks(self, method: str) -> bool:
        """Whether this says that the server has no `method`."""
        # Codex words a bad value of a parameter the same way, so the name decides.
        variant = re.search(r"unknown variant(?: [`'\"]([^`'\"]*))?", self.message)
        return self.code == METHOD_NOT_FOUND or bool(variant and variant[1] in (None, method))
