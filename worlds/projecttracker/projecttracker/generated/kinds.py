"""A kind of task is a query, and a function that makes a task of one of its rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from projecttracker.tables import Row
from worldhost import Scenario, World, expect

if TYPE_CHECKING:
    from random import Random

Task: TypeAlias = dict[str, Any]
Make: TypeAlias = Callable[[Row, "Random"], Task | None]
Solve: TypeAlias = Callable[[expect.Caller], Any]
Level: TypeAlias = Literal["easy", "medium", "hard"]

ADMIN = "amara"
RESET = {"fixture": "agency", "seed": 1, "clock_mode": "tick", "startup": {"actor_id": ADMIN}}
TEST_SHARE = 0.2


class Kinds:
    """The kinds of one module. Their tasks all get `tag`."""

    def __init__(self, tag: str) -> None:
        self._kinds = expect.TaskKinds(test=TEST_SHARE, tags=[tag])

    def add(self, level: Level, query: str, **options: Any) -> Callable[[Make], Make]:
        """Decorate `make(row, random)`, whose name is the kind's. `options` go to `from_rows`.

        A kind about one issue must be split by its key, so that no issue is on both sides. That is
        the default when the query selects `key` first.
        """
        return self._kinds.add(query, tags=[level], **{"reset": RESET, **options})

    def scenarios(self, world: World) -> Iterator[Scenario]:
        return self._kinds.scenarios(world)


def question(prompt: str, answer_type: Any, answer: Any, solve: Solve) -> Task:
    """A task that changes nothing. `answer` comes from the query, and `solve` must not use it."""
    return {
        "prompt": prompt,
        "answer_type": answer_type,
        "expectations": [expect.answer(answer), expect.no_stray_writes()],
        "solution": solve,
    }


def change(
    prompt: str, wanted: Sequence[expect.Expectation], solve: Solve, actor: str = ADMIN
) -> Task:
    """A task that makes the `wanted` changes as `actor`, and no other but their audit trail."""
    trail = expect.allow("issue_events", {"actor_id": actor}, op="insert")
    return {
        "prompt": prompt,
        "expectations": [*wanted, trail, expect.no_stray_writes()],
        "solution": solve,
        "reset": {"startup": {"actor_id": actor}},
    }
