"""Which actor made a change. Several may have written to one row."""

from __future__ import annotations

from worldhost import WorldBug
from worldhost_grading.outcome import Change, Outcome
from worldhost_grading.values import show


def actor_name(given: object) -> str | None:
    """The `actor` of an expectation. Raises `WorldBug` unless it is None or a name."""
    if given is None or (isinstance(given, str) and given):
        return given
    raise WorldBug(f"actor must be a name, as text, not {show(given)}")


def by(actor: str | None) -> str:
    """The words that a line of a grade gets for `actor`."""
    return "" if actor is None else f" (by {actor})"


def maker(change: Change, outcome: Outcome) -> str | None:
    """Who inserted or deleted the row, whoever else wrote to it."""
    actors = [write.actor for write in outcome.history(change) if write.op == change.op]
    return actors[-1] if actors else change.actor


def writers(change: Change, outcome: Outcome) -> dict[str, list[str | None]]:
    """For each column of `change`, the actors that wrote to it, in order."""
    found: dict[str, list[str | None]] = {column: [] for column in change.columns}
    for write in map(Change, outcome.history(change)):
        for column in found.keys() & write.columns:
            found[column].append(write.actor)
    # A write that a timer has yet to make is in no history.
    return {column: actors or [change.actor] for column, actors in found.items()}
