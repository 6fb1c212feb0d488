"""`Delivery`: what a transport knows of a call, beside its tool and arguments."""

from __future__ import annotations

from typing import NamedTuple

from worldhost.errors import OptionError
from worldhost.jsontext import is_utf8
from worldhost.names import WORLD


class Delivery(NamedTuple):
    """The keywords of `Instance.invoke` that most calls do without."""

    actor: str | None
    refusal: Exception | None
    size: int | None

    @classmethod
    def of(cls, actor: str | None, refusal: Exception | None, size: int | None) -> Delivery | None:
        """None if nothing is given. Raises `OptionError` for an actor that is not a name."""
        if actor is None and refusal is None and size is None:
            return None
        return cls(checked_actor(actor), refusal, size)


def checked_actor(actor: object) -> str | None:
    """`actor`, if it is None or a name. Raises `OptionError` otherwise."""
    if actor == WORLD:
        raise OptionError(f"the actor '{WORLD}' stands for the world itself; use another name")
    if actor is None or (isinstance(actor, str) and actor and is_utf8(actor)):
        return actor
    raise OptionError(f"actor is {actor!a:.80}; it must be a name, as text that is not empty")
