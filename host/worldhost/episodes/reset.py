"""Reset options from the wire, over those of the scenario and the config."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from worldhost.episodes.prompting import SUBMIT
from worldhost.errors import OptionError, did_you_mean
from worldhost.instance.options import as_list, check_names
from worldhost.instance.world import World
from worldhost.plugins.config import Config
from worldhost.scenario.scenario import Scenario


def choose_scenarios(world: World, ids: Sequence[str], tags: Sequence[str]) -> list[Scenario]:
    """The scenarios that `ids` name, then those with any of `tags`.

    Raises `OptionError` for an id or a tag that the world does not have.
    """
    chosen = {each: world.scenario(each) for each in ids}
    for tag in tags:
        tagged = {each.id: each for each in world.scenarios() if tag in each.tags}
        if not tagged:
            known = sorted({tag for each in world.scenarios() for tag in each.tags})
            raise OptionError(
                f"no scenario of world '{world.name}' has the tag '{tag}'. "
                f"Tags: {', '.join(known) or 'none'}.{did_you_mean(tag, known)}"
            )
        chosen |= tagged
    return list(chosen.values())


def with_defaults(
    world: World, given: Mapping[str, Any], config: Config, pool: Sequence[Scenario] = ()
) -> dict[str, Any]:
    """Keywords for `world.instance`: the reset options `given`, over the defaults of `config`.

    The config's middleware goes outermost. If no scenario is named, the seed picks one from `pool`.
    Raises `OptionError` for an unknown option or scenario.
    """
    check_names(given)
    check_names(config.reset)
    explicit = {name: value for name, value in given.items() if value is not None}
    defaults = config.reset
    scenario = explicit.get("scenario") or defaults.get("scenario")
    if scenario is None and pool:
        seed = explicit.get("seed", defaults.get("seed"))
        scenario = pool[seed % len(pool) if isinstance(seed, int) else 0]
    if scenario is not None:
        if SUBMIT in world.plan().routes:
            raise OptionError(f"a scenario adds the tool '{SUBMIT}'; rename the world's own")
        scenario = scenario if hasattr(scenario, "reset") else world.scenario(scenario)
        # The server's fixture or time would change the task, even where the scenario sets none.
        kept = ("seed", "clock_mode", "state_format")
        defaults = {k: v for k, v in defaults.items() if k in kept and k not in scenario.reset}
        explicit["scenario"] = scenario
    options = defaults | explicit
    if config.middleware:
        options["middleware"] = [config.middleware, *as_list(options.get("middleware"))]
    return options
