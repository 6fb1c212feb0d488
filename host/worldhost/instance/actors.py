"""Asking a world whether an agent may be some actor."""

from __future__ import annotations

from worldhost.errors import DbError, OptionError, ToolError
from worldhost.instance.delivery import checked_actor
from worldhost.instance.engine import Engine
from worldhost.instance.peek import peek


def check_actor(engine: Engine, actor: object) -> None:
    """Raise `OptionError` unless `actor` is a name that every world of the instance accepts."""
    name = checked_actor(actor)
    if name is None:
        raise OptionError("actor is missing; give a name")
    for node in engine.chains.plan.startup_order:
        for check in node.world._actor_checks:
            refusal = f"world '{node.world.name}' does not accept the actor {name!a:.80}"
            try:
                with peek(engine, node.path, name) as ctx:
                    verdict = check(ctx, name)
            except DbError:
                # A fault in the check's own SQL says nothing about the actor.
                raise
            except ToolError as error:
                raise OptionError(f"{refusal}: {error.message}") from None
            if verdict is False:
                raise OptionError(f"{refusal}; name another")
