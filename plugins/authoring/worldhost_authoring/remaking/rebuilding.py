"""Makes fixtures again from what they remember, parents first."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from worldhost import Fixture, OptionError, World, WorldBug
from worldhost.fixtures import History, read_history, write_history
from worldhost_authoring.migrating.fixture import changes_since
from worldhost_authoring.remaking.memory import working_folder
from worldhost_authoring.remaking.recipes import run_recipe


def why_stale(world: World, fixture: Fixture) -> list[str]:
    """What keeps the world from using the fixture as it is."""
    try:
        return changes_since(world, fixture)
    except OptionError:
        return ["its files could not be read"]


def in_order(
    fixtures: Mapping[str, Fixture], chosen: Collection[str], stale: Collection[str]
) -> list[str]:
    """The `chosen` ids and the `stale` parents that they cannot be made from, parents first."""
    ids, waiting = set(), list(chosen)
    while waiting:
        fixture = fixtures[waiting.pop()]
        ids.add(fixture.id)
        if fixture.parent_id and fixture.parent_id in stale and fixture.parent_id not in ids:
            waiting.append(fixture.parent_id)
    parents = {each.id: [each.parent_id] if each.parent_id else [] for each in fixtures.values()}
    try:
        return [each for each in TopologicalSorter(parents).static_order() if each in ids]
    except CycleError as error:
        raise WorldBug(
            f"the fixtures {', '.join(error.args[1][1:])} are each other's parents; correct "
            "parent_id in their fixture.yaml"
        ) from None


def staged_world(world: World, folder: Path, rebuilt: Collection[str]) -> World:
    """A copy of the world whose fixtures are in `folder`, with links to those that stay."""
    for each in world.fixtures_dir.iterdir():
        if each.name not in rebuilt and not each.name.startswith("."):
            (folder / each.name).symlink_to(each)
    twin = copy.copy(world)
    twin.fixtures_dir = folder
    return twin


def with_recipe(old: Fixture, run: str) -> dict[str, Any]:
    """What `old` would remember if the recipe `run` had made it, in the working folder."""
    made_by = read_history(old.directory).made_by or {}
    options = made_by.get("options") or {"now": old.now}
    return {"recipe": run, "options": options, "ran_in": working_folder(old)}


def rebuild(world: World, old: Fixture, made_by: Mapping[str, Any], seed: int | None) -> list[str]:
    """Make `old` again in a `staged_world`. Returns the import's notes."""
    ran_in = old.directory.parent.resolve() / str(made_by.get("ran_in"))
    options = made_by.get("options")
    is_import = isinstance(made_by.get("import"), dict)
    if not isinstance(options, dict) or not (is_import or isinstance(made_by.get("recipe"), str)):
        raise WorldBug("its history.yaml names no recipe or import; restore it, or pass --run")
    notes = []
    with contextlib.chdir(ran_in if ran_in.is_dir() else Path.cwd()):
        if is_import:
            notes = _import_again(world, old, made_by, seed)
        else:
            # A description that came from the recipe's docstring follows the docstring.
            description = None if old.description == made_by.get("docstring") else old.description
            parent = {"fixture": old.parent_id} if old.parent_id else {}
            run_recipe(world, old.id, made_by["recipe"], description, options | parent)
    # What it has just remembered is relative to the staging folder.
    folder = world.fixtures_dir / old.id
    fresh = read_history(folder).made_by or {}
    write_history(folder, History(fresh | {"ran_in": made_by.get("ran_in")}))
    return notes


def _import_again(
    world: World, old: Fixture, made_by: Mapping[str, Any], seed: int | None
) -> list[str]:
    from worldhost_authoring.importing.request import Import

    request = Import.from_data(made_by["import"])
    if made_by.get("needs_seed"):
        if seed is None:
            raise WorldBug(
                "it was masked with a --seed, which is never stored, since it lets anyone test a "
                "guess at a masked value; pass the same --seed"
            )
        request = dataclasses.replace(request, seed=seed)
    now = made_by["options"].get("now")
    return request.run(
        world, old.id, description=old.description, parent=old.parent_id, now=now
    ).notes
