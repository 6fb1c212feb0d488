"""HTTP clients for hundreds of requests at once."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import ssl
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import httpx2

Wrapped = TypeVar("Wrapped")


@functools.cache
def _ssl_context() -> ssl.SSLContext:
    """Loading the certificates costs more than a request does."""
    return httpx2.create_ssl_context()


class Connections(Generic[Wrapped]):
    """Lends each request an HTTP client of its own, as `wrap` dresses it.

    One client for all would scan every connection for every request. A connection works only on
    the event loop that opened it, so each loop has its own.
    """

    def __init__(self, wrap: Callable[[httpx2.AsyncClient], Wrapped], **options: Any) -> None:
        self._wrap = wrap
        self._options = options
        self._idle: dict[asyncio.AbstractEventLoop, list[tuple[httpx2.AsyncClient, Wrapped]]] = {}

    @contextlib.contextmanager
    def borrow(self) -> Iterator[Wrapped]:
        idle = self._idle_here()
        if idle:
            client, wrapped = idle.pop()
        else:
            client = httpx2.AsyncClient(
                verify=_ssl_context(), follow_redirects=True, **self._options
            )
            wrapped = self._wrap(client)
        try:
            yield wrapped
        finally:
            idle.append((client, wrapped))

    def _idle_here(self) -> list[tuple[httpx2.AsyncClient, Wrapped]]:
        loop = asyncio.get_running_loop()
        if loop not in self._idle:
            for closed in [each for each in list(self._idle) if each.is_closed()]:
                self._idle.pop(closed, None)
        return self._idle.setdefault(loop, [])

    async def aclose(self) -> None:
        for client, _ in self._idle.pop(asyncio.get_running_loop(), []):
            await client.aclose()
