"""`Request` and `Response`: what a handler takes and gives."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias
from urllib.parse import parse_qsl, unquote

from pydantic_core import to_jsonable_python

from worldhost import ToolError, WorldBug

Headers: TypeAlias = Mapping[str, str] | Iterable[tuple[str, str]]

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e\x80-\xff]*")


class _Message:
    headers: tuple[tuple[str, str], ...]
    body: bytes

    def _set(self, headers: Headers, body: bytes | str, **others: Any) -> None:
        if not isinstance(body, bytes | str):
            raise WorldBug(
                f"a body is bytes or text, not {type(body).__name__}; "
                "for data, use Response.json(data) or json.dumps(data)"
            )
        encoded = body.encode() if isinstance(body, str) else body
        vars(self).update(others, headers=_pairs(headers), body=encoded)

    def header(self, name: str) -> str | None:
        """The first value of a header, whatever the case of its name."""
        return next((value for each, value in self.headers if each == name.lower()), None)

    @property
    def text(self) -> str:
        """The body as UTF-8, with U+FFFD for bytes that are not."""
        return self.body.decode(errors="replace")


@dataclass(frozen=True, init=False)
class Request(_Message):
    """`path` and `query` are as the client sent them, still percent-encoded."""

    method: str
    path: str
    query: str
    headers: tuple[tuple[str, str], ...]
    body: bytes

    def __init__(
        self,
        method: str,
        path: str,
        query: str = "",
        headers: Headers = (),
        body: bytes | str = b"",
    ) -> None:
        self._set(headers, body, method=method.upper(), path=path, query=query)

    @property
    def segments(self) -> list[str]:
        """The decoded parts of the path, to `match` on: `/a/b%2Fc` gives `["a", "b/c"]`."""
        return [unquote(part) for part in self.path.removeprefix("/").split("/")]

    @property
    def params(self) -> dict[str, str]:
        """The decoded query. Of a repeated name, the last value."""
        return dict(parse_qsl(self.query, keep_blank_values=True))

    def form(self) -> dict[str, str]:
        """The decoded body of a URL-encoded form. Of a repeated name, the last value."""
        return dict(parse_qsl(self.text, keep_blank_values=True))

    def json(self) -> Any:
        """The body as JSON. Raises a `ToolError` with the code `invalid_json` if it is not."""
        try:
            data = json.loads(self.body)
            # `loads` lets through what no result may hold: NaN, 1e999, half a surrogate.
            json.dumps(data, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            raise ToolError("invalid_json", f"the request body is not JSON: {error}") from None
        return data


@dataclass(frozen=True, init=False)
class Response(_Message):
    """One that HTTP cannot carry raises `WorldBug` where it is made."""

    status: int
    headers: tuple[tuple[str, str], ...]
    body: bytes

    def __init__(self, status: int = 200, headers: Headers = (), body: bytes | str = b"") -> None:
        if not isinstance(status, int) or not 200 <= status <= 599:
            raise WorldBug(f"{status!r} is not the status of a response; use 200 to 599")
        self._set(headers, body, status=int(status))
        if self.body and status in (204, 304):
            raise WorldBug(f"a {status} response has no body; drop the body, or use 200")
        for name, value in self.headers:
            if not _HEADER_NAME.fullmatch(name) or not _HEADER_VALUE.fullmatch(value):
                raise WorldBug(
                    f"HTTP cannot carry the header {name!a}: {value!a:.80}; percent-encode line "
                    "breaks, control characters and text outside Latin-1"
                )

    @classmethod
    def json(cls, data: Any, status: int = 200, headers: Headers = ()) -> Self:
        """A JSON body, from data, models or dataclasses. `headers` may set another content type."""
        pairs = _pairs(headers)
        if all(name != "content-type" for name, _ in pairs):
            pairs += (("content-type", "application/json"),)
        body = json.dumps(data, ensure_ascii=False, allow_nan=False, default=to_jsonable_python)
        return cls(status, pairs, body)

    @property
    def data(self) -> Any:
        """The body as JSON."""
        return json.loads(self.body)


def _pairs(headers: Headers) -> tuple[tuple[str, str], ...]:
    pairs = tuple(headers.items() if isinstance(headers, Mapping) else headers)
    for name, value in pairs:
        if not isinstance(name, str) or not isinstance(value, str):
            raise WorldBug(f"the header {name!r}: {value!r:.80} is not text; wrap it in str()")
    return tuple((name.lower(), value) for name, value in pairs)
