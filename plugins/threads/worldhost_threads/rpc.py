"""What both sides of the protocol agree on."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from worldhost.jsonrpc import METHOD_NOT_FOUND, RpcError

Json = dict[str, Any]
# Sends one request. It returns the result, or raises `RpcError`.
Ask = Callable[[str, Json], Json]

# worldhost's one addition to the protocol. A server that has it lists it in `initialize`.
RELEASE = "worldhost/release"
NOT_LOADED = "thread not loaded"


def says_method_is_missing(error: RpcError, method: str) -> bool:
    """Whether a server's `error` means that it has no `method`."""
    # Codex also says "unknown variant" of a parameter's bad value, so check which name it quotes.
    variant = re.search(r"unknown variant(?: [`'\"]([^`'\"]*))?", error.message)
    return error.code == METHOD_NOT_FOUND or bool(variant and variant[1] in (None, method))
