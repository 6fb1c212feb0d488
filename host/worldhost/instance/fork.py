"""Copying an instance as it stands."""

from __future__ import annotations

import copy
import dataclasses
from typing import Any

from worldhost.errors import WorldBug
from worldhost.ids import new_episode_id
from worldhost.instance.engine import Engine, Sealable
from worldhost.store.activity import Activity
from worldhost.store.trouble import raise_if_the_machines


def fork_engine(world: Sealable, engine: Engine) -> Engine:
    """An engine with copies of the rows, clock, id streams, `ctx.state` and logs, and a new id."""
    clock = engine.activity.clock._copy()
    ids = [store.ids._copy() for store in engine.stores]
    # World code may keep the clock or an id stream in ctx.state. As `deepcopy`'s memo, this makes
    # the copied state refer to the fork's own.
    replacements: dict[int, Any] = {id(engine.activity.clock): clock}
    for store, copied in zip(engine.stores, ids, strict=True):
        replacements[id(store.ids)] = copied
        for name, stream in store.ids._streams.items():
            replacements[id(stream)] = copied.stream(name)
    try:
        states = copy.deepcopy([ctx.state for ctx in engine.contexts], replacements)
    except Exception as error:
        raise WorldBug(
            f"cannot fork: ctx.state cannot be copied ({error}); keep only data in it"
        ) from error
    activity = Activity(clock, engine.activity.limits, engine.activity.folder)
    activity.host_error, activity.space = engine.activity.host_error, engine.activity.space.copy()
    try:
        stores = [store.fork(ids[at], activity) for at, store in enumerate(engine.stores)]
    except Exception as error:
        raise_if_the_machines(error)
        raise
    info = dataclasses.replace(engine.info, id=new_episode_id())
    return Engine(world, info, stores, states, engine.outer, engine.actor, forked_from=engine)
