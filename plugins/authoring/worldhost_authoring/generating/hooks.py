"""The hook through which `worldhost new --openapi` reads a description."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from worldhost.hooks import hookspec


@hookspec("api_readers", noun="API reader", firstresult=True)
def worldhost_read_api(path: Path, only: Sequence[str]) -> dict[str, Any] | None:
    """The operations of a file that fit the patterns, as OpenAPI 3.1; None to pass the file on.

    Each operation holds all its parameters, every `$ref` names a member of `components.schemas`,
    and alternatives are written as `anyOf`. Raises `WorldBug` for a file that it cannot use.
    """
