"""`projecttracker/generated`: the same product, with tasks made from the rows of `agency`."""

from __future__ import annotations

from collections.abc import Iterator

import projecttracker
from worldhost import Scenario
from worldhost.helpers import wait

world = projecttracker.world.without_scenarios()
world.tool(wait(max_seconds=3600))


def _scenarios() -> Iterator[Scenario]:
    # Imported here, so that serving the world does not load the grader.
    from projecttracker.generated import batches, edits, lookups, surveys, waits

    for module in (lookups, surveys, edits, batches, waits):
        yield from module.kinds.scenarios(world)


world.add_scenarios(_scenarios)
