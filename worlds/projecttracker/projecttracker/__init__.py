"""ProjectTracker, a fictional issue tracker: the reference world that authors copy."""

from projecttracker import tools
from projecttracker.world import world

__all__ = ["tools", "world"]
