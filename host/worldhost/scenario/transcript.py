"""What was said in a conversation, as graders and players of the user see it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class UserCall:
    """A call that the user made. It has a `result`, or an `error` as `{code, message, details}`."""

    tool: str
    arguments: Any
    result: Any = None
    error: dict[str, Any] | None = None


@dataclass(frozen=True)
class Message:
    """One message of a conversation.

    Attributes:
        role: Who said it.
        text: What was said, without reasoning.
        after_calls: How many entries of the call log came before it. So it was said before
            `calls[i]` if `after_calls <= i`.
        agrees: For a scripted or fixed message of the user's, whether it is marked as agreement.
            None for any other message, of which only a judge can tell.
        is_fixed: Whether the scenario wrote it: the agent's greeting, or the prompt.
        calls: The calls that the user made just before it spoke.
    """

    role: Literal["agent", "user"]
    text: str
    after_calls: int = 0
    agrees: bool | None = None
    is_fixed: bool = False
    calls: tuple[UserCall, ...] = ()
