"""Tasks made from the rows of `fernway`."""

from collections.abc import Iterator

from worldhost import Scenario
from worldhost_teamchat.app import world


def _scenarios() -> Iterator[Scenario]:
    # Imported here, so that serving the world does not load the grader.
    from worldhost_teamchat.scenarios import housekeeping, questions, waiting, writing

    for module in (questions, writing, housekeeping, waiting):
        yield from module.kinds.scenarios(world)


world.add_scenarios(_scenarios)
