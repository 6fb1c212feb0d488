"""The base class of everything that a scenario can expect."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from worldhost.errors import WorldBug
from worldhost.scenario.grade import Line


class Expectation(ABC):
    """Something that a scenario asks of an episode.

    The functions of `worldhost.expect` make the usual ones. For a new kind, subclass this and
    define `__str__` and `judge`, and `accounts_for` if it asks for rows to change. In each method,
    `outcome` is a `worldhost.expect.Outcome`. If a method raises, the episode is ungradeable.

    One object judges many episodes, perhaps at once, so it must not change after it is made.
    """

    @abstractmethod
    def __str__(self) -> str:
        """What is wanted, worded to follow "wanted" in a report: "a ledger that balances"."""

    def validate(self, outcome: Any) -> None:  # noqa: B027
        """Raise `WorldBug` if this names a table, column or tool that the world does not have.

        It runs before any judging, so that a misspelt name is reported whatever the agent did.
        """

    def judge(self, outcome: Any) -> Line:
        """Decide whether the episode meets this expectation.

        Returns `Line(passed, str(self), found)`, where `found` says what the episode had. Each line
        is an equal share of the score. One with `guard=True` earns nothing, and makes the score 0
        if it fails.
        """
        raise WorldBug(f"{type(self).__name__} has no judge method; add one that returns a Line")

    def accounts_for(self, change: Any, outcome: Any) -> Iterable[str]:
        """The columns of one changed row that this expectation explains. By default, none.

        `change` is a `worldhost.expect.Change`; return `change.columns` to explain all of it. A
        changed column that no expectation explains fails the line "no other change".
        """
        return ()
