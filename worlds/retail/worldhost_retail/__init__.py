"""The retail domain of Sierra Research's τ²-bench. The data is theirs and is not included."""

from worldhost_retail.app import make_world

world = make_world()

__all__ = ["make_world", "world"]
