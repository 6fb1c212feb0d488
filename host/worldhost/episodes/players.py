"""Who plays a scenario's user, and what a player is given."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from worldhost.scenario.transcript import Message, UserCall
from worldhost.scenario.user import User

if TYPE_CHECKING:
    import asyncio

SCRIPT = "script"
PERSON = "person"


class CutOff(Exception):
    """Raised by a player when the agent has made it impossible to go on. The episode fails."""


@dataclass(frozen=True)
class UserTurn:
    """What a player of the user is given. It holds none of the agent's calls or reasoning.

    Attributes:
        user: The scenario's `User`, with its `instructions`.
        scenario: The scenario's id.
        messages: The conversation so far. It is empty if the user is to open with no greeting.
        tools: The user's own tools, in the form of `World.list_tools`.
        calls: The calls that the user has made since the last message, with their results.
        seed: The rollout's seed, if one was given.
        tokens: The tokens counted in this turn, by `add_tokens`.
    """

    user: User
    scenario: str
    messages: Sequence[Message]
    tools: Sequence[Mapping[str, Any]] = ()
    calls: Sequence[UserCall] = ()
    seed: int | None = None
    tokens: Counter[str] = field(default_factory=Counter)

    @property
    def instructions(self) -> str:
        """Who the user is and what it wants."""
        return self.user.instructions

    @property
    def message(self) -> str:
        """The agent's last message, or "" if it has said nothing yet."""
        return self.messages[-1].text if self.messages else ""

    def add_tokens(self, input: int = 0, output: int = 0) -> None:
        """Count tokens that the user spent. They are reported apart from the agent's."""
        self.tokens.update(input=int(input), output=int(output))


Player: TypeAlias = Callable[[UserTurn], Any]
"""Takes a `UserTurn`, and returns text, a `UserReply`, or something to await for either."""


class Person:
    """A player that waits until a server's route gives it a reply."""

    name = PERSON
    # Set while a reply is awaited.
    reply: asyncio.Future[Any] | None = None

    async def __call__(self, turn: UserTurn) -> Any:
        import asyncio

        self.reply = asyncio.get_running_loop().create_future()
        try:
            return await self.reply
        finally:
            self.reply = None


def name_of(player: Player | str) -> str:
    """How recordings name a player: by its `name`, or else as `module:function`."""
    if isinstance(player, str):
        return player
    own = player if inspect.isroutine(player) else type(player)
    return str(getattr(player, "name", None) or f"{own.__module__}:{own.__qualname__}")
