"""`seahaven.http`'s messages, and its handlers as worldhost's."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import unquote

import worldhost
import worldhost_http
from worldhost_seahaven.context import Ctx


@dataclass(frozen=True)
class HttpRequest:
    method: str
    path: str
    query: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    body: bytes = b""

    def __post_init__(self) -> None:
        lowered = tuple((name.lower(), value) for name, value in self.headers)
        vars(self).update(method=self.method.upper(), headers=lowered)

    def header(self, name: str) -> str | None:
        return dict(reversed(self.headers)).get(name.lower())

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class HttpResponse:
    status: int = 200
    headers: tuple[tuple[str, str], ...] = ()
    body: bytes | str = b""

    def __post_init__(self) -> None:
        vars(self).update(headers=tuple(self.headers))
        # Raises now, in the handler, if HTTP cannot carry it.
        _native(self)

    @property
    def body_bytes(self) -> bytes:
        return self.body.encode() if isinstance(self.body, str) else self.body

    @classmethod
    def json(cls, data: Any, status: int = 200, headers: Iterable[tuple[str, str]] = ()) -> Self:
        given = tuple(headers)
        if not any(name.lower() == "content-type" for name, _ in given):
            given += (("content-type", "application/json"),)
        body = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        return cls(status, given, body)


HttpHandler = Callable[[Ctx, HttpRequest], HttpResponse]


def _native(response: HttpResponse) -> worldhost_http.Response:
    return worldhost_http.Response(response.status, response.headers, response.body)


def adapt(handler: HttpHandler) -> worldhost_http.HttpHandler:
    """As under Seahaven's server: no `ctx.call`, a decoded path, and 500 for whatever is raised."""

    def handle(ctx: worldhost.Ctx[Any], sent: worldhost_http.Request) -> worldhost_http.Response:
        request = HttpRequest(sent.method, unquote(sent.path), sent.query, sent.headers, sent.body)
        try:
            response = handler(Ctx(ctx, None), request)
        except worldhost.CallTimeout:
            raise
        except worldhost.ToolError as error:
            raise worldhost.WorldBug(
                f"the HTTP handler raised {error!r}; catch it and return an HttpResponse"
            ) from error
        if not isinstance(response, HttpResponse):
            raise worldhost.WorldBug(
                f"the HTTP handler returned {type(response).__name__}; return an HttpResponse"
            )
        return _native(response)

    return handle
