"""The base class of everything that a scenario can expect."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any


class Expectation(ABC):
    """Something that a scenario asks of an episode. `str()` says what."""

    @abstractmethod
    def __str__(self) -> str: ...

    def validate(self, outcome: Any) -> None:  # noqa: B027
        """Raise `WorldBug` if it names what the world lacks, whatever the agent did."""
