"""Which worlds a check covers: the one named, and the others made in its package."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from worldhost import Plan, World, WorldBug
from worldhost.lint import Subject
from worldhost_lints.sql import SchemaObject, build


def every_world(root: World) -> list[World]:
    """`root` and all that it adds, once each. It works on a world that does not seal."""
    found = [root]
    for world in found:
        found.extend(
            {added.world: None for added in world.added_worlds if added.world not in found}
        )
    return found


def own_worlds(subject: Subject) -> list[World]:
    """The worlds of the composition that the subject's author can edit."""
    root, *added = every_world(subject.world)
    return [root, *(world for world in added if Path(world.origin[0]) in subject.paths)]


def child_names(world: World) -> list[str]:
    return [added.name for added in world.added_worlds]


def registered_functions(world: World) -> Iterator[Callable[..., Any]]:
    """Everything that runs inside one of the world's instances."""
    yield from (tool.fn for tool in world.tools.values())
    yield from world.middlewares
    yield from world.startup_hooks
    yield from world.advance_hooks
    yield from world.timers


def plan_of(world: World) -> Plan | None:
    """The sealed plan, or None if there is a WH504 to mend first."""
    try:
        return world.plan()
    except WorldBug:
        return None


def keyless_tables(world: World) -> list[SchemaObject]:
    """The tracked tables that have no primary key."""
    untracked = {name.lower() for name in world.untracked_tables}
    return [
        each
        for each in build(world.schema).objects
        if each.is_ordinary_table and not each.has_key and each.name.lower() not in untracked
    ]


def can_start(world: World) -> bool:
    """False while a schema or the composition is broken, which other rules report."""
    schemas_run = not any(
        build(each.schema).failure or keyless_tables(each) for each in every_world(world)
    )
    return schemas_run and plan_of(world) is not None
