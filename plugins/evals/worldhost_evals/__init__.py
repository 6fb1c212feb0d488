"""Scoring agents on a world's scenarios: `worldhost eval`, and adapters for trainers."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from worldhost_evals.task import Task
else:
    # `worldhost --help` imports this package, and must not load the engine.
    def __getattr__(name):
        if name != "Task":
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        from worldhost_evals.task import Task

        return Task


__all__ = ["Task"]
