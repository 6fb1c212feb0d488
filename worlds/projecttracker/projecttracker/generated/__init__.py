"""`projecttracker/generated`: the same product, with tasks made from the rows of `agency`."""

from __future__ import annotations

from collections.abc import Iterator

import projecttracker
from worldhost import Scenario

world = projecttracker.world.without_scenarios()


def _scenarios() -> Iterator[Scenario]:
    # Imported here, so that serving the world does not load the grader.
    from projecttracker.generated import batches, edits, lookups, surveys

    for module in (lookups, surveys, edits, batches):
        yield from module.kinds.scenarios(world)


world.add_scenarios(_scenarios)
