"""Which scenarios a run covers."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Sequence

from worldhost import OptionError, Scenario, World, expect
from worldhost.command import did_you_mean
from worldhost.recordings import jsonable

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
        for scenario in expect.load_scenarios(file):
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
    """It differs when the task does. Of a Python check, it sees only the description."""
    wanted = [_ADDRESS.sub("", str(each)) for each in scenario.expectations]
    parts = [scenario.prompt, scenario.system, scenario.reset, scenario.partial_credit, wanted]
    return hashlib.sha256(json.dumps(jsonable(parts), sort_keys=True).encode()).hexdigest()[:16]
