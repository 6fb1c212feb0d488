"""The errors for the parts of Seahaven that the adapter does not offer."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

from worldhost import WorldBug


def lacks(name: str, fix: str = "see seahaven.md in the manual (`worldhost docs`)") -> str:
    return f"worldhost's Seahaven adapter does not offer {name}; {fix}"


def refuser(name: str, fix: str) -> Callable[..., NoReturn]:
    """A function that a module may import, and that fails only if it is called."""

    def refuse(*_: object, **__: object) -> NoReturn:
        raise WorldBug(lacks(name, fix))

    return refuse
