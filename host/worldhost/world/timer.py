"""`Timer`: a query for the rows that fall due, and the function that handles one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from worldhost.errors import WorldBug
from worldhost.sqltext import fold, tokens, unquote
from worldhost.world.functions import check_positional, label

_READS_THE_CLOCK = frozenset({"'now'", "current_timestamp", "current_date", "current_time"})


@dataclass(frozen=True, slots=True, eq=False)
class Timer:
    """What `World.timer` declares: `fn(ctx, row)` runs as each row of `sql` falls due."""

    name: str
    sql: str
    fn: Callable[..., Any]
    # Every name in the query, in lower case. Its tables are among them.
    names: frozenset[str]

    @classmethod
    def of(cls, sql: str, fn: Callable[..., Any]) -> Timer:
        """Raises `WorldBug` for a function or a query that cannot serve."""
        check_positional(fn, "timer", "ctx", "row")
        words = [fold(token.text) for token in tokens(sql)]
        if not _READS_THE_CLOCK.isdisjoint(words):
            raise WorldBug(
                f"the query of timer '{label(fn)}' reads the clock, but it runs only when rows "
                "change; select the future rows too, and leave comparing `due` to the host"
            )
        return cls(label(fn), sql, fn, frozenset(map(unquote, words)))
