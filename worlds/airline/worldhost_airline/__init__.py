"""The airline domain of Sierra Research's τ-bench. The data is theirs and is not included."""

from worldhost_airline.app import make_world

world = make_world()

__all__ = ["make_world", "world"]
