"""What `--server` names."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

_SCHEMES = {"ws": "ws", "wss": "wss", "http": "ws", "https": "wss"}


@dataclass(frozen=True)
class Address:
    # With no password or query, so it is safe to print and to keep.
    shown: str
    # WebSocket URLs, tried in order while the answer is 404.
    urls: tuple[str, ...] = field(repr=False)
    socket_path: str | None = None

    @classmethod
    def parse(cls, text: str) -> Address:
        """Raises ValueError."""
        if text.startswith("unix://"):
            home = os.environ.get("CODEX_HOME") or "~/.codex"
            usual = f"{home}/app-server-control/app-server-control.sock"
            path = os.path.expanduser(text.removeprefix("unix://") or usual)
            return cls(f"unix://{path}", ("ws://localhost/threads", "ws://localhost/"), path)
        url = urlsplit(text)
        if url.scheme not in _SCHEMES or not url.hostname or url.port == 0:
            raise ValueError("it is not a server's address")
        shown = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
        # worldhost listens at /threads, and Codex at the root.
        paths = [url.path] if url.path.strip("/") else ["/threads", "/"]
        base = url._replace(scheme=_SCHEMES[url.scheme], fragment="")
        return cls(shown, tuple(base._replace(path=path).geturl() for path in paths))
