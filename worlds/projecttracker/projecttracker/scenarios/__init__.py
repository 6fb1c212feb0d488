"""Tasks with graders. They are read only when something asks for them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import worldhost
from projecttracker.world import world


def _written_in_python() -> Iterator[worldhost.Scenario]:
    # Imported here, so that serving the world does not load the grader.
    from projecttracker.scenarios import across_pages

    return across_pages.scenarios()


world.add_scenarios(Path(__file__).parent)
world.add_scenarios(_written_in_python)
