"""ProjectTracker, a fictional issue tracker: the reference world that authors copy."""

from projecttracker import rest, scenarios, tools
from projecttracker.world import world

__all__ = ["rest", "scenarios", "tools", "world"]
