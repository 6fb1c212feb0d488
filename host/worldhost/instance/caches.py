"""Only the instances that were used lately keep SQLite's page cache, so that thousands fit."""

from __future__ import annotations

import weakref
from collections import deque
from typing import Protocol


class _CacheHolder(Protocol):
    def release_cache(self) -> None: ...


_MOST_CACHED = 128
_holders: deque[weakref.ref[_CacheHolder]] = deque()


def keep_cache(holder: _CacheHolder) -> None:
    """Let `holder` keep its cache. If too many do, the one that has had it longest releases it."""
    _holders.append(weakref.ref(holder))
    if len(_holders) > _MOST_CACHED:
        oldest = _holders.popleft()()
        if oldest is not None:
            oldest.release_cache()
