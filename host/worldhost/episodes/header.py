"""The first line of a recording: all that is needed to start its episode again."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from worldhost.clock import wall_ms
from worldhost.episodes.recording import FORMAT
from worldhost.errors import RecordingError
from worldhost.ids import new_episode_id
from worldhost.instance.instance import Instance
from worldhost.instance.options import as_list, resolve
from worldhost.jsontext import jsonable
from worldhost.limits import Limits
from worldhost.version import __version__

if TYPE_CHECKING:
    from worldhost.instance.world import World
    from worldhost.scenario.scenario import Scenario

# Stands in a recording for a middleware that was given as a function.
_FUNCTION = "<function>"
_limits_as_dict = lru_cache(maxsize=8)(dataclasses.asdict)


def fixture_hashes(instance: Instance) -> dict[str, str]:
    fixture = instance._origin.fixture
    return {node.path: node.file_sha256 for node in fixture.nodes} if fixture else {}


def describe(instance: Instance, source: str, metadata: Mapping[str, Any] | None) -> dict[str, Any]:
    world, options = instance.world, instance.options
    scenario = options.pop("scenario")
    options["middleware"] = [_FUNCTION if callable(m) else m for m in options["middleware"]]
    recorded = jsonable(options)
    header = {
        "format": FORMAT,
        "id": instance.id,
        "created_at": wall_ms(),
        "worldhost_version": __version__,
        "world": {"name": world.name, "version": world.version, "source": source},
        "options": recorded,
        "clock": instance._origin.start,
        "limits": _limits_as_dict(instance._engine.activity.limits),
        "fixture_sha256": fixture_hashes(instance),
        "scenario": scenario and task_of(scenario),
        "forked_from": None,
        "metadata": jsonable(dict(metadata)) if metadata else {},
    }
    if recorded["startup"] != options["startup"]:
        header["startup_is_inexact"] = True
    return header


def task_of(scenario: Scenario) -> Any:
    """What the agent was told."""
    return jsonable({"id": scenario.id, "prompt": scenario.prompt, "system": scenario.system})


def ids_of(header: Mapping[str, Any]) -> list[tuple[int, str]]:
    """Each id that the instance has had, with the turn from which it had it.

    World code can read the id, so the turns that a fork kept are run again under their own.
    """
    since = header["forked_from"]["at"] if header["forked_from"] else 0
    return [*header.get("earlier_ids", ()), (since, header["id"])]


def describe_fork(parent: Mapping[str, Any], at: int) -> dict[str, Any]:
    first, *later = ids_of(parent)
    return {
        **parent,
        "id": new_episode_id(),
        "created_at": wall_ms(),
        "forked_from": {"id": parent["id"], "at": at},
        "earlier_ids": [first, *(each for each in later if each[0] < at)],
    }


def rename(instance: Instance, episode_id: str) -> None:
    instance._engine.rename(episode_id)


def start_again(world: World, header: Mapping[str, Any], scenario: Scenario | None) -> Instance:
    """The instance that `header` describes, before its first turn."""
    if header["world"]["name"] != world.name:
        raise RecordingError(
            f"episode {header['id']} is of world '{header['world']['name']}', not '{world.name}'; "
            "use that world"
        )
    recorded = dict(header["options"])
    own = scenario.reset if scenario else {}
    functions = [each for each in as_list(own.get("middleware")) if callable(each)]
    if recorded["middleware"].count(_FUNCTION) > len(functions):
        raise RecordingError(
            f"episode {header['id']} ran a middleware that was given as a function, which a "
            "recording cannot hold; give middleware by name"
        )
    recorded["middleware"] = [
        functions.pop(0) if each == _FUNCTION else each for each in recorded["middleware"]
    ]
    if jsonable(own.get("startup")) == recorded["startup"]:
        # The scenario's own values may be objects that JSON only describes.
        recorded["startup"] = own["startup"]
    elif header.get("startup_is_inexact"):
        raise RecordingError(
            f"episode {header['id']} was given startup values that are not JSON data, which a "
            "recording cannot hold; give JSON data, or put them in its scenario"
        )
    options = dataclasses.replace(resolve(world, recorded), scenario=scenario)
    return world._create(options, header["clock"], Limits(**header["limits"]), ids_of(header)[0][1])
