"""What a scenario's expectations say: what is free, what is forbidden and what names a row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from worldhost.scenarios import Expectation
from worldhost_grading.agreement import Confirmed
from worldhost_grading.answers import Answer, Mentions
from worldhost_grading.calls import Called, InOrder
from worldhost_grading.custom import Guard
from worldhost_grading.matchers import ANYTHING
from worldhost_grading.matching import holds_matchers
from worldhost_grading.outcome import Change
from worldhost_grading.rows import Allowance, Counted, Rows
from worldhost_grading.same import SameAsSolution
from worldhost_grading.values import as_data, canonical, leaves

_E = TypeVar("_E", bound=Expectation)


def unwrapped(expectation: Expectation) -> Expectation:
    return unwrapped(expectation.inner) if isinstance(expectation, Guard) else expectation


def without_free_parts(value: Any, wanted: Any) -> Any:
    """`value`, with None wherever `wanted` has `anything()` inside a mapping or a list."""
    if wanted is ANYTHING:
        return None
    data = as_data(value) if isinstance(wanted, Mapping | list | tuple) else value
    if isinstance(wanted, Mapping) and isinstance(data, Mapping):
        return {key: without_free_parts(item, wanted.get(key)) for key, item in data.items()}
    if isinstance(wanted, list | tuple) and isinstance(data, list) and len(wanted) == len(data):
        return list(map(without_free_parts, data, wanted))
    return value


def _names(rows: Rows, change: Change) -> bool:
    """Whether `rows` may include `change`. Only plain values are compared."""
    return rows.place == change.place and all(
        not isinstance(wanted, str | int | None) or canonical(wanted) == canonical(found)
        for column, wanted in rows.where.items()
        for found in [change.row.get(column)]
        if not isinstance(wanted, bool)
    )


class Terms:
    """The bundled expectations of one scenario, by what they mean for a variation."""

    def __init__(self, expectations: Sequence[Expectation]) -> None:
        self.expectations = [unwrapped(each) for each in expectations]
        self._counted = self.of_kind(Counted)
        self._ignored = {pair for each in self.of_kind(SameAsSolution) for pair in each.ignored}

    def of_kind(self, kind: type[_E]) -> list[_E]:
        return [each for each in self.expectations if isinstance(each, kind)]

    def counting(self, change: Change) -> list[Counted]:
        return [e for e in self._counted if e.op == change.op and _names(e.rows, change)]

    def allowing(self, change: Change) -> list[Allowance]:
        return [e for e in self.of_kind(Allowance) if change.op in e.ops and _names(e.rows, change)]

    def wanted_values(self, change: Change) -> dict[str, Any]:
        """What the expectations that count `change` ask of its columns."""
        return {
            column: value
            for each in self.counting(change)
            for column, value in (each.rows.where if each.op == "insert" else each.to).items()
        }

    def free_columns(self, change: Change) -> set[str]:
        """The columns of `change` that `anything()` or `ignore` leaves to the agent."""
        free = {column for place, column in self._ignored if place == change.place}
        return free | {name for name, v in self.wanted_values(change).items() if v is ANYTHING}

    def may_choose_row(self, change: Change) -> bool:
        return any(
            each.rows.where.get(column) is ANYTHING
            for each in self.counting(change)
            for column in change.key
        )

    def is_free_argument(self, tool: str, name: str) -> bool:
        return any(
            each.tool == tool and each.arguments.get(name) is ANYTHING
            for each in self.of_kind(Called)
        )

    def restricted_tools(self) -> set[str]:
        """The tools of which one more call is forbidden, or would come out of turn."""
        forbidden = {each.tool for each in self.of_kind(Called) if each.count.high == 0}
        forbidden |= {each.attempts.tool for each in self.of_kind(Confirmed)}
        return forbidden | {step.tool for each in self.of_kind(InOrder) for step in each.steps[1:]}

    def facts(self) -> list[Any]:
        """The plain values that the answer must state."""
        values = [each.value for each in self.of_kind(Answer)]
        values += [each.values for each in self.of_kind(Mentions)]
        found = [getattr(leaf, "words", None) or leaf for _, leaf in leaves(values)]
        return [each for each in found if not holds_matchers(each)]
