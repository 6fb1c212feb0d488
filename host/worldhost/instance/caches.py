"""Only the instances that were used lately keep SQLite's page cache, so that thousands fit."""

from __future__ import annotations

import weakref
from collections import deque
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from worldhost.instance.engine import Engine

_MOST_CACHED = 128
_cached: deque[weakref.ref[Engine]] = deque()


def keep_cache(engine: Engine) -> None:
    """Let `engine` keep its cache, in place of the one that has had it longest."""
    engine.has_cache = True
    _cached.append(weakref.ref(engine))
    oldest = _cached.popleft()() if len(_cached) > _MOST_CACHED else None
    if oldest is None or not oldest.activity.folder.ours:
        return
    oldest.has_cache = False
    # One that is busy queues again at its next call.
    if oldest.lock.acquire(blocking=False):
        try:
            for store in oldest.stores:
                if store.connection is not None:
                    store.connection.release_memory()
        finally:
            oldest.lock.release()
