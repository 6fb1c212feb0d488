"""Redirects under `server.public_url`."""

from __future__ import annotations

from starlette.datastructures import URL, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class PublicRedirects:
    """ASGI middleware that makes a redirect to this server lead to its public URL.

    Starlette answers a stray or missing slash with the address that the request came to. Behind a
    proxy, that has lost `https` and the replica's path.
    """

    def __init__(self, app: ASGIApp, public_url: str) -> None:
        self._app, self._public_url = app, public_url

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        # Routing changes this in the scope.
        root_path = scope.get("root_path", "")

        async def send_public(message: Message) -> None:
            if message["type"] == "http.response.start" and 300 <= message["status"] < 400:
                headers = MutableHeaders(raw=list(message.get("headers", ())))
                location, url = headers.get("location", ""), URL(scope=scope)
                reached = f"{url.scheme}://{url.netloc}{root_path}"
                is_public = location.startswith(f"{self._public_url}/")
                if location.startswith(f"{reached}/") and not is_public:
                    headers["location"] = self._public_url + location.removeprefix(reached)
                    message = {**message, "headers": headers.raw}
            await send(message)

        await self._app(scope, receive, send_public)
