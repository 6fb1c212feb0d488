"""The state document that graders read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from worldhost.errors import OptionError, did_you_mean
from worldhost.jsontext import jsonable
from worldhost.version import __version__
from worldhost.world.results import check_result

if TYPE_CHECKING:
    from worldhost.instance.instance import Instance
    from worldhost.instance.world import World

Format = Callable[["World", "Instance"], Any]


@dataclass(frozen=True, slots=True)
class NodeReport:
    """One store of an instance, as `Instance.composition()` lists it."""

    path: str
    world: str
    world_version: str
    scope: str | None
    aliases: tuple[str, ...]
    schema_hash: str
    # The world's version when the fixture was frozen, if it differs from `world_version`.
    frozen_world_version: str | None


def _log(_: World, instance: Instance) -> dict[str, Any]:
    return {"db": {"log": [record.to_dict() for record in instance.change_log()]}}


def _last_step(_: World, instance: Instance) -> dict[str, Any]:
    made = (call for call in reversed(instance._engine.calls) if call.event is None)
    last = islice(made, 1)
    return {"db": {"log": [record.to_dict() for call in last for record in call.records]}}


def _with_calls(world: World, instance: Instance) -> dict[str, Any]:
    return _log(world, instance) | {"calls": [call.to_dict() for call in instance.call_log()]}


def _diff(_: World, instance: Instance) -> dict[str, Any]:
    return {"db": {"diff": [record.to_dict() for record in instance.diff()]}}


BUILT_IN: dict[str, Format] = {
    "worldhost.state/1": _log,
    "worldhost.state+last_step/1": _last_step,
    "worldhost.state+calls/1": _with_calls,
    "worldhost.state+diff/1": _diff,
}


def find_format(world: World, name: str) -> Format:
    """The function behind a state format. Raises `OptionError` if there is none."""
    found = (BUILT_IN.get(name) or world._formats.get(name)) if isinstance(name, str) else None
    if found is None:
        known = [*BUILT_IN, *world._formats]
        raise OptionError(
            f"world '{world.name}' has no state format {name!r:.80}. "
            f"It has: {', '.join(known)}.{did_you_mean(str(name)[:80], known)}"
        )
    return found


def state_document(instance: Instance, name: str) -> dict[str, Any]:
    """The document in format `name`: the same envelope for all, around the format's `state`."""
    world, origin = instance.world, instance._origin
    state = find_format(world, name)(world, instance)
    if name not in BUILT_IN:
        check_result(state, name, 2**62, "state")
        state = jsonable(state)
    fixture = origin.fixture
    return {
        "format": name,
        "worldhost_version": __version__,
        "world": {"name": world.name, "version": world.version},
        "composition": {
            node.path: {
                "world": node.world,
                "world_version": node.world_version,
                "scope": node.scope,
                "aliases": list(node.aliases),
                "schema_hash": node.schema_hash,
                "frozen_world_version": node.frozen_world_version,
            }
            for node in instance.composition()
        },
        "fixture": fixture
        and {
            "id": fixture.id,
            "nodes": {node.path: {"file_sha256": node.file_sha256} for node in fixture.nodes},
        },
        "episode_id": instance.id,
        "seed": origin.options.seed,
        "now": instance.clock.iso(),
        "clock_mode": instance.clock.mode,
        "startup": jsonable(origin.options.startup),
        "setup_sql": origin.options.setup_sql,
        "call_count": instance.call_count,
        "state": state,
    }
