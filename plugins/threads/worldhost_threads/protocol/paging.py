"""Parameters and pages. A cursor names a position, so new turns never shift a page."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from worldhost.jsonrpc import RpcError
from worldhost_threads.rpc import Json

_KINDS = {str: "a string", int: "an integer", bool: "a boolean", list: "a list"}


def parameter(params: Json, name: str, kind: type) -> Any:
    """An optional parameter, or None."""
    value = params.get(name)
    if value is not None and type(value) is not kind:
        raise RpcError(f"Invalid request: `{name}` must be {_KINDS[kind]}")
    return value


def choice(params: Json, name: str, allowed: Sequence[str]) -> str:
    """One of `allowed`; by default, the first."""
    value: str | None = parameter(params, name, str)
    if value is not None and value not in allowed:
        raise unknown_variant(value, allowed)
    return value or allowed[0]


def unknown_variant(value: str, allowed: Iterable[str]) -> RpcError:
    expected = ", ".join(f"`{each}`" for each in allowed)
    return RpcError(f"Invalid request: unknown variant `{value:.100}`, expected one of {expected}")


class Page:
    """One request for a page. Positions are text that sorts in ascending order.

    `scope` ties a cursor to the list that gave it, and `pattern` is what its positions look like.
    """

    def __init__(
        self, params: Json, scope: str, pattern: str, *, descending: bool, bounded: bool = True
    ) -> None:
        directions = ("desc", "asc") if descending else ("asc", "desc")
        self.descending = choice(params, "sortDirection", directions) == "desc"
        limit = parameter(params, "limit", int)
        usual, most = (25, 100) if bounded else (2**31, 2**31)
        self.limit: int = usual if limit is None else max(1, min(limit, most))
        self.anchor: str | None = None
        self._scope = scope
        self._with_anchor = False
        if (cursor := parameter(params, "cursor", str)) is not None:
            if not (found := re.fullmatch(rf"{re.escape(scope)}/(at|past)/({pattern})", cursor)):
                raise RpcError(f"invalid cursor: {cursor:.200}")
            self._with_anchor, self.anchor = found[1] == "at", found[2]

    def includes(self, position: str) -> bool:
        if self.anchor is None or position == self.anchor:
            return self.anchor is None or self._with_anchor
        return (position < self.anchor) == self.descending

    def fill(self, candidates: Iterable[tuple[str, Any]]) -> Json:
        """The page, from (position, value) pairs in the direction asked for."""
        found = list(islice((c for c in candidates if self.includes(c[0])), self.limit + 1))
        kept = found[: self.limit]
        return {
            "data": [value for _, value in kept],
            "nextCursor": f"{self._scope}/past/{kept[-1][0]}" if len(found) > len(kept) else None,
            "backwardsCursor": f"{self._scope}/at/{kept[0][0]}" if kept else None,
        }
