"""One POST to a server's own routes, for what the socket has no frame for."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any
from urllib import request


def post(
    url: str, body: Any, headers: Mapping[str, str], *, use_proxy: bool, timeout: float | None
) -> tuple[int, Any]:
    """The reply's status and its JSON, or None if it has none. Raises `OSError`."""
    # Made by hand, so that it follows no redirect, which would take the token elsewhere.
    opener = request.OpenerDirector()
    opener.add_handler(request.ProxyHandler(None if use_proxy else {}))
    opener.add_handler(request.HTTPHandler())
    opener.add_handler(request.HTTPSHandler())
    headers = {"Content-Type": "application/json", **headers}
    sent = request.Request(url, json.dumps(body).encode(), headers)
    with opener.open(sent, timeout=timeout) as reply:
        try:
            return reply.status, json.load(reply)
        except ValueError:
            return reply.status, None
