"""The first line of a recording: all that is needed to start its episode again."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from worldhost.clock import wall_ms
from worldhost.episodes.header_fields import Header, RecordedTask
from worldhost.episodes.recording import FORMAT, FORMAT_WITH_TIME
from worldhost.errors import RecordingError
from worldhost.ids import new_episode_id
from worldhost.instance.instance import Instance
from worldhost.instance.options import as_list, resolve
from worldhost.instance.world import World
from worldhost.jsontext import jsonable
from worldhost.limits import Limits
from worldhost.scenario.scenario import Scenario
from worldhost.scenario.user import User
from worldhost.version import __version__

# Stands in a recording for a middleware that was given as a function.
_FUNCTION = "<function>"
_limits_as_dict = lru_cache(maxsize=8)(dataclasses.asdict)


def fixture_hashes(instance: Instance) -> dict[str, str]:
    """The hash of each file of the instance's fixture, by node path."""
    fixture = instance._origin.fixture
    return {node.path: node.file_sha256 for node in fixture.nodes} if fixture else {}


def describe(instance: Instance, source: str, metadata: Mapping[str, Any] | None) -> Header:
    """The header of a new episode that runs `instance`."""
    world, options = instance.world, instance.options
    scenario = options.pop("scenario")
    options["middleware"] = [_FUNCTION if callable(m) else m for m in options["middleware"]]
    recorded = jsonable(options)
    header: Header = {
        "format": FORMAT,
        "id": instance.id,
        "created_at": wall_ms(),
        "worldhost_version": __version__,
        "world": {"name": world.name, "version": world.version, "source": source},
        "options": recorded,
        "clock": instance._origin.start,
        "limits": _limits_as_dict(instance._engine.activity.limits),
        "fixture_sha256": fixture_hashes(instance),
        "scenario": task_of(scenario) if scenario else None,
        "forked_from": None,
        "metadata": jsonable(dict(metadata)) if metadata else {},
    }
    if (log_bytes := instance._engine.activity.space.limit) is not None:
        header["log_bytes"] = log_bytes
    if recorded["startup"] != options["startup"]:
        header["startup_is_inexact"] = True
    if scenario and scenario.user:
        header["format"], header["user"] = FORMAT_WITH_TIME, scenario.user._rules()
    return header


def task_of(scenario: Scenario) -> RecordedTask:
    """What the agent was told."""
    told = {"id": scenario.id, "prompt": scenario.prompt, "system": scenario.system}
    task: RecordedTask = jsonable(told)
    if scenario.answer_type is not None:
        task["answer_schema"] = jsonable(scenario.answer_schema)
    if scenario.user is not None:
        instructions = scenario.user.instructions.encode(errors="replace")
        task["instructions_sha256"] = hashlib.sha256(instructions).hexdigest()
    return task


def ids_of(header: Header) -> list[tuple[int, str]]:
    """Each id that the instance has had, as `(first turn with it, id)`.

    World code can read the id, so a fork's inherited turns are replayed under their parent's id.
    """
    since = header["forked_from"]["at"] if header["forked_from"] else 0
    return [*header.get("earlier_ids", ()), (since, header["id"])]


def describe_fork(parent: Header, at: int, metadata: Mapping[str, Any] | None) -> Header:
    """The header of a fork that keeps `at` turns of `parent`, and by default its metadata."""
    first, *later = ids_of(parent)
    header: Header = {
        **parent,
        "id": new_episode_id(),
        "created_at": wall_ms(),
        "forked_from": {"id": parent["id"], "at": at},
        "earlier_ids": [first, *(each for each in later if each[0] < at)],
    }
    if metadata:
        header["metadata"] = jsonable(dict(metadata))
        header["forked_from"]["relabelled"] = True
    return header


def start_again(world: World, header: Header, scenario: Scenario | None) -> Instance:
    """The instance that `header` describes, before its first turn."""
    if header["world"]["name"] != world.name:
        raise RecordingError(
            f"episode {header['id']} is of world '{header['world']['name']}', not '{world.name}'; "
            "use that world"
        )
    recorded: dict[str, Any] = dict(header["options"])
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
        # Use the scenario's own values, which may be objects that JSON cannot bring back.
        recorded["startup"] = own["startup"]
    elif header.get("startup_is_inexact"):
        raise RecordingError(
            f"episode {header['id']} was given startup values that are not JSON data, which a "
            "recording cannot hold; give JSON data, or put them in its scenario"
        )
    options = dataclasses.replace(resolve(world, recorded), scenario=scenario)
    limits = Limits(**header["limits"])
    instance = world._create(options, header["clock"], limits, ids_of(header)[0][1])
    instance._engine.activity.space.limit = header.get("log_bytes")
    instance._conversation = None
    if "user" in header:
        from worldhost.instance.conversation import Conversation

        # The recorded rules hold, even if the scenario has changed or is gone.
        rules = {name: value for name, value in header["user"].items() if name != "by"}
        user = User("(lost)", **rules)
        if scenario and scenario.user and set(scenario.user.tools) <= set(user.tools):
            user = dataclasses.replace(scenario.user, **rules)
        instance._conversation = Conversation(user, header["scenario"]["prompt"])
    return instance
