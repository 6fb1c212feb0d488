"""How a variation's rows differ from the solution's, decided without asking the grader."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from worldhost.recordings import jsonable
from worldhost_grading.audit.playing import Play
from worldhost_grading.audit.terms import Terms, without_free_parts
from worldhost_grading.outcome import Change
from worldhost_grading.times import TIME_TEXT, as_ms, is_during, is_write_stamp
from worldhost_grading.values import as_data, frozen

# A column may keep a time only to the minute.
_MINUTE_MS = 60_000


@dataclass(frozen=True)
class Difference:
    """A row as the solution changed it and as the variation did. One of the two may be None."""

    solution: Change | None
    variation: Change | None
    columns: Sequence[str]

    @property
    def change(self) -> Change:
        change = self.variation or self.solution
        assert change is not None
        return change

    def __str__(self) -> str:
        if self.variation is None:
            return f"no {self.change.describe(self.columns)}"
        if self.solution is None:
            return f"an extra {self.change.describe(self.columns)}"
        wanted = {name: self.solution.new[name] for name in self.columns}
        return self.variation.describe(self.columns, wanted)


class Comparison:
    """A variation beside the solution. Generated ids and the present time are no difference."""

    def __init__(self, solved: Play, varied: Play, terms: Terms) -> None:
        self._solved, self._varied, self._terms = solved, varied, terms
        self._periods = solved.period, varied.period
        self._shifts = {
            made.reading - solved.made[made.move.origin].reading
            for made in varied.made
            if made.move.origin is not None and made.move.origin < len(solved.made)
        }

    def is_alike(self, old: Any, new: Any) -> bool:
        """Whether the variation's value `new` is the solution's `old`, but for ids and times."""
        old, new = as_data(old), as_data(new)
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            others = {self._varied.ids.renamed(key): item for key, item in old.items()}
            return others.keys() == new.keys() and all(
                self.is_alike(item, new[key]) for key, item in others.items()
            )
        if isinstance(old, list) and isinstance(new, list):
            return len(old) == len(new) and all(map(self.is_alike, old, new))
        if isinstance(old, str) and isinstance(new, str):
            old = self._varied.ids.renamed(old)
            return old == new or (
                TIME_TEXT.split(old) == TIME_TEXT.split(new)
                and all(map(self._is_same_time, TIME_TEXT.findall(old), TIME_TEXT.findall(new)))
            )
        return (
            frozen(old) == frozen(new)
            or self._varied.ids.is_renumbering(old, new)
            or self._is_same_time(old, new)
        )

    def _is_same_time(self, old: Any, new: Any) -> bool:
        before, after = as_ms(old), as_ms(new)
        if before is None or after is None:
            return bool(old == new)
        if before == after or all(map(is_during, (old, new), self._periods)):
            return True
        precision = 1000 if before % _MINUTE_MS or after % _MINUTE_MS else _MINUTE_MS
        return any(abs(after - before - shift) < precision for shift in self._shifts)

    def has_same_errors(self) -> bool:
        """Whether each of the solution's calls succeeded, or failed, as it did there."""
        errors = {m.move.origin: m.error for m in self._varied.made if m.move.origin is not None}
        return errors == {m.move.origin: m.error for m in self._solved.made}

    def has_same_results(self) -> bool:
        """Whether an agent would have read the same, and answered the same."""
        ours, theirs = (
            jsonable([play.answer, *(made.result for made in play.made)])
            for play in (self._solved, self._varied)
        )
        return self.is_alike(ours, theirs)

    def differences(self, *, with_worlds: bool = False) -> list[Difference]:
        """The rows that differ, outside what the scenario leaves free."""
        missing, extra = (
            [
                change
                for change in play.changes(with_worlds=with_worlds)
                if self._judged_columns(change, period)
            ]
            for play, period in zip((self._solved, self._varied), self._periods, strict=True)
        )
        for change in extra.copy():
            twin = next((each for each in missing if self._differing(each, change) == []), None)
            if twin is not None:
                missing.remove(twin)
                extra.remove(change)
        found = []
        for change in extra:
            near = [(each, names) for each in missing if (names := self._differing(each, change))]
            if near:
                twin, columns = min(near, key=lambda pair: len(pair[1]))
                missing.remove(twin)
                found.append(Difference(twin, change, columns))
            else:
                found.append(Difference(None, change, change.columns))
        return found + [Difference(change, None, change.columns) for change in missing]

    def _judged_columns(self, change: Change, period: tuple[int, int]) -> list[str]:
        if change.op != "update":
            return change.columns
        free = self._terms.free_columns(change)
        return [
            column
            for column in change.columns
            if column not in free and not is_write_stamp(column, change.new[column], period)
        ]

    def _differing(self, old: Change, new: Change) -> list[str] | None:
        """The columns in which two changes differ, or None if they are not to the same row."""
        if (old.place, old.op) != (new.place, new.op):
            return None
        is_other_row = old.op != "insert" and old.key != new.key
        if is_other_row and not self._terms.may_choose_row(old):
            return None
        if old.op == "delete":
            return []
        free = self._terms.free_columns(old)
        columns = self._judged_columns(old, self._periods[0])
        columns = [*columns, *self._judged_columns(new, self._periods[1])]
        wanted = self._terms.wanted_values(old)
        return [
            column
            for column in dict.fromkeys(columns)
            if column not in free
            and not self.is_alike(
                *(without_free_parts(each.new[column], wanted.get(column)) for each in (old, new))
            )
        ]
