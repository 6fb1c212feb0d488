"""`Request` and `Response`: what a handler takes and gives."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias
from urllib.parse import quote, unquote

from pydantic_core import to_jsonable_python

from worldhost import ToolError, WorldBug
from worldhost_http.forms import Fields, File, media_type, multipart_decoded, url_decoded

# Stands for the API's own address in world code. The name is reserved, and never resolves.
BASE_URL = "http://api.worldhost.invalid"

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
    def base_url(self) -> str:
        """The API's own address: the placeholder `BASE_URL`, filled in as a response leaves."""
        return BASE_URL

    @property
    def params(self) -> Fields[str]:
        """The decoded query. Of a repeated name it has the last value, and `getlist` gives all."""
        return Fields(url_decoded(self.query))

    def form(self) -> Fields[str]:
        """The text fields of a URL-encoded or multipart body, in the same form as `params`.

        Raises a `ToolError` with the code `invalid_body` if a multipart body is malformed.
        """
        return Fields((name, value) for name, value in form_fields(self) if isinstance(value, str))

    def files(self) -> Fields[File]:
        """The files of a multipart body, by the names of their fields. It raises as `form` does."""
        return Fields((name, value) for name, value in form_fields(self) if isinstance(value, File))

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

    @classmethod
    def file(cls, file: File | Mapping[str, Any]) -> Self:
        """A download of `file`. As a route's `respond`, it sends the `File` that a tool returns."""
        file = file if isinstance(file, File) else File(**file)
        headers = {"content-type": file.content_type}
        if file.filename:
            name = quote(file.filename, safe="")
            spelled = f'filename="{name}"' if name == file.filename else f"filename*=UTF-8''{name}"
            headers["content-disposition"] = f"attachment; {spelled}"
        return cls(200, headers, file.data)

    @property
    def data(self) -> Any:
        """The body as JSON."""
        return json.loads(self.body)


def form_fields(request: Request) -> Sequence[tuple[str, str | File]]:
    content_type = request.header("content-type") or ""
    if request.body and media_type(content_type) == "multipart/form-data":
        return multipart_decoded(content_type, request.body)
    return url_decoded(request.text)


def _pairs(headers: Headers) -> tuple[tuple[str, str], ...]:
    pairs = tuple(headers.items() if isinstance(headers, Mapping) else headers)
    for name, value in pairs:
        if not isinstance(name, str) or not isinstance(value, str):
            raise WorldBug(f"the header {name!r}: {value!r:.80} is not text; wrap it in str()")
    return tuple((name.lower(), value) for name, value in pairs)
