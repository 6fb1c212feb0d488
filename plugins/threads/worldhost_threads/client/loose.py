"""Reading another program's JSON: a value of the wrong shape reads as empty."""

from __future__ import annotations

from typing import Any

from worldhost_threads.rpc import Json


def as_dict(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_dicts(value: Any) -> list[Json]:
    return [each for each in as_list(value) if isinstance(each, dict)]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def tag_of(value: Any) -> str:
    """The name in a status or kind, which is either text or `{"type": text}`."""
    return as_text(value) or as_text(as_dict(value).get("type"))
