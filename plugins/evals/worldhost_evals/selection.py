"""Which scenarios a run covers."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import inspect
import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from worldhost import OptionError, Scenario, World, expect
from worldhost.command import did_you_mean
from worldhost.recordings import jsonable
from worldhost.scenarios import why_unmade

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def split_files(world: World, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Values of `--scenario`, as ids and absolute paths. An id wins over a file of its name."""
    own = {each.id for each in world.scenarios()}
    ids, files = [], []
    for name in names:
        like_a_path = os.sep in name or name.endswith((".yaml", ".yml", ".json", ".py"))
        if name not in own and (like_a_path or os.path.isdir(name)):
            files.append(os.path.abspath(name))
        else:
            ids.append(name)
    return ids, list(dict.fromkeys(files))


def available(world: World, files: Sequence[str]) -> dict[str, Scenario]:
    """The scenarios of `files` by id; with no file, the world's own."""
    if not files:
        return {each.id: each for each in world.scenarios()}
    found: dict[str, Scenario] = {}
    for file in files:
        for scenario in expect.load_scenarios(file, world):
            if found.setdefault(scenario.id, scenario) is not scenario:
                raise OptionError(f"{file} repeats the scenario id '{scenario.id}'; rename one")
    return found


def select(
    world: World, files: Sequence[str], ids: Sequence[str], tags: Sequence[str]
) -> list[Scenario]:
    """Those that `ids` name, then those with any of `tags`; with neither, all."""
    pool = available(world, files)
    owner = ", ".join(files) or f"world '{world.name}'"
    if not pool:
        raise OptionError(f"{owner} has no scenarios; add some, or give a file with --scenario")
    for name in ids:
        if name not in pool:
            if reason := why_unmade(name, pool.values()):
                raise OptionError(reason)
            hint = did_you_mean(name, pool) or f" It has: {', '.join(list(pool)[:20])}"
            raise OptionError(f"{owner} has no scenario '{name}'.{hint}")
    known = sorted({tag for each in pool.values() for tag in each.tags})
    for tag in tags:
        if tag not in known:
            hint = did_you_mean(tag, known) or f" Tags: {', '.join(known) or 'none'}"
            raise OptionError(f"no scenario of {owner} has the tag '{tag}'.{hint}")
    tagged = [each.id for each in pool.values() if not set(tags).isdisjoint(each.tags)]
    return [pool[name] for name in dict.fromkeys([*ids, *tagged]) or pool]


def fingerprint(scenario: Scenario) -> str:
    """A hash that differs when the task does.

    Of a Python check or a custom expectation it covers the source, but not the code that it calls.
    """
    parts: list[Any] = [scenario.prompt, scenario.system, scenario.reset, scenario.partial_credit]
    parts += scenario.expectations
    if any(isinstance(each, type(expect.same_as_solution())) for each in scenario.expectations):
        parts += [scenario.solution, scenario.answer]
    if scenario.answer_type is not None:
        parts.append({"answer_schema": scenario.answer_schema})
    if scenario.user is not None:
        parts.append({"user": scenario.user})
    return digest(_spelled_out(parts))


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(jsonable(value), sort_keys=True).encode()).hexdigest()[:16]


def _spelled_out(value: Any) -> Any:
    """`value` as JSON data that leaves nothing out, and is the same in every process."""
    if isinstance(value, expect.Expectation) and not _is_bundled(type(value)):
        # Its class decides what passes, as the function of a Python check does.
        own = [base for base in type(value).__mro__ if issubclass(base, expect.Expectation)]
        sources = [_source(base) for base in own if not _is_bundled(base)]
        return {"": [type(value).__name__, *sources]} | _spelled_out(_values_of(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {"": type(value).__name__} | _spelled_out(_values_of(value))
    if isinstance(value, Mapping):
        return {str(key): _spelled_out(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_spelled_out(each) for each in value]
    if isinstance(value, set | frozenset):
        return sorted(map(_spelled_out, value), key=str)
    if inspect.isfunction(value):
        if _is_bundled(value):
            return None
        source = _source(value)
        if source is not None:
            return source
    return _ADDRESS.sub("", repr(value))


def _values_of(value: Any) -> dict[str, Any]:
    """The fields of a dataclass, or the attributes of any other object."""
    if dataclasses.is_dataclass(value):
        # Defaults are left out, so that a field which a release adds changes no fingerprint.
        return {
            each.name: getattr(value, each.name)
            for each in dataclasses.fields(value)
            if getattr(value, each.name) is not each.default
            and each.metadata.get("fingerprint", True)
        }
    state = object.__getstate__(value)
    # With `__slots__`, the state is a pair: the `__dict__` and the slots.
    parts = state if isinstance(state, tuple) else (state,)
    return {
        name: held
        for part in parts
        for name, held in (part or {}).items()
        if not isinstance(getattr(type(value), name, None), functools.cached_property)
    }


def _is_bundled(definition: Any) -> bool:
    """Whether a class or function is worldhost's own. Its code may change between releases."""
    return str(definition.__module__).startswith(("worldhost.", "worldhost_grading."))


def _source(definition: Any) -> str | None:
    try:
        return inspect.getsource(definition)
    except (OSError, TypeError):
        return None
