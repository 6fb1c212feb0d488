"""`seahaven.Instance`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import worldhost
from worldhost_seahaven.context import Ctx
from worldhost_seahaven.lacking import lacks


class Instance(worldhost.Instance):
    @contextmanager
    def bulk(self) -> Iterator[Any]:
        """Fixture recipes hand this context to the world's own functions."""
        with super().bulk() as native:
            yield Ctx(native, None)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(lacks(f"Instance.{name}"))
