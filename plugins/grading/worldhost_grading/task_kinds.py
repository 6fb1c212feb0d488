"""Several kinds of task from one fixture, each written as a query above a function."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from worldhost import Scenario, World, WorldBug, did_you_mean
from worldhost_grading.row_scenarios import from_rows

Make = TypeVar("Make", bound=Callable[..., Any])


class TaskKinds:
    """Collects functions for `from_rows`, whose keywords it takes as defaults for them all.

    Raises `WorldBug` for a keyword that `from_rows` lacks.
    """

    def __init__(self, **defaults: Any) -> None:
        _check_options(defaults)
        self._defaults = defaults
        self._kinds: list[dict[str, Any]] = []

    def add(self, query: str, **options: Any) -> Callable[[Make], Make]:
        """Decorate `make(row, random)`. Its name, with `-` for `_`, is the kind's id and a tag.

        `options` are keywords of `from_rows`. Their `tags` and `reset` add to the defaults, and
        the others replace them.
        """
        if not isinstance(query, str):
            raise WorldBug("a kind of task needs a query; write @kinds.add('SELECT ...')")
        _check_options(options)

        def register(make: Make) -> Make:
            name, defaults = make.__name__.replace("_", "-"), self._defaults
            merged = {
                "tags": [name, *defaults.get("tags", ()), *options.get("tags", ())],
                "reset": {**(defaults.get("reset") or {}), **(options.get("reset") or {})},
            }
            origin = make.__code__.co_filename, make.__code__.co_firstlineno
            own = {"id": name, "query": query, "make": make, "origin": origin}
            self._kinds.append(own | defaults | options | merged)
            return make

        return register

    def scenarios(self, world: World) -> Iterator[Scenario]:
        """Run each kind's query on `world`, and yield its scenarios."""
        for kind in self._kinds:
            yield from from_rows(world, **kind)


def _check_options(options: dict[str, Any]) -> None:
    parameters = inspect.signature(from_rows).parameters.values()
    known = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    for name in options:
        if name not in known:
            raise WorldBug(f"'{name}' is not an option of from_rows.{did_you_mean(name, known)}")
    if isinstance(options.get("tags"), str):
        raise WorldBug(f"tags takes a list; write [{options['tags']!r}]")
