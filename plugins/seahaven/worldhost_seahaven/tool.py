"""`seahaven.Tool`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import worldhost
from worldhost_seahaven.context import AdaptedTool
from worldhost_seahaven.lacking import lacks


class Tool(worldhost.Tool):
    __slots__ = ()

    @classmethod
    def from_function(cls, fn: Callable[..., Any], **options: Any) -> worldhost.Tool:
        # The host refuses these, and could not tell through the wrapper.
        is_refused = not callable(fn) or inspect.isgeneratorfunction(fn)
        return super().from_function(fn if is_refused else AdaptedTool(fn), **options)

    @property
    def schema(self) -> dict[str, Any]:
        return self.input_schema

    def listing(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "input_schema": self.schema}

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(lacks(f"Tool.{name}"))
