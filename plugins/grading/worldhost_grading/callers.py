"""Telling the values that a caller chose from those that the world made."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from itertools import combinations
from typing import Any

from worldhost_grading.outcome import Change, Outcome, Place
from worldhost_grading.patterns import VARYING, WORD
from worldhost_grading.values import frozen, leaves


def values_given(outcome: Outcome, call: int) -> set[Hashable]:
    """The plain values in the arguments of the call with this number. There are none for -1."""
    arguments = outcome.calls[call].arguments if call >= 0 else {}
    return {frozen(leaf) for _, leaf in leaves(arguments)}


class Callers:
    """What the calls that inserted rows were given. Each call's arguments are read once."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self._arguments: dict[int, list[tuple[str, Any]]] = {}
        self._chosen: dict[tuple[int, Place, str], _Chosen] = {}
        self._named: dict[tuple[int, str], set[str]] = {}
        self._all_stored: dict[int, bool] = {}

    def _call_of(self, row: Change) -> int:
        """The number of the call that inserted `row`, or -1 if no call did."""
        number = self.outcome.call_that_made(row)
        if number not in self._arguments:
            given = self.outcome.calls[number].arguments if number >= 0 else {}
            self._arguments[number] = list(leaves(given))
        return number

    def named(self, row: Change, column: str) -> bool:
        """Whether the caller gave this value, in an argument that has the column's name."""
        call = self._call_of(row)
        if (call, column) not in self._named:
            given = self._arguments[call]
            self._named[call, column] = {str(leaf) for name, leaf in given if name == column}
        return str(row.new[column]) in self._named[call, column]

    def chose(self, row: Change, column: str) -> bool:
        """Whether the caller may have chosen this value, in any argument."""
        call = self._call_of(row)
        entry = call, row.place, column
        if entry not in self._chosen:
            # Leave out arguments that are named after other columns: they went there.
            self._chosen[entry] = _Chosen(
                leaf
                for name, leaf in self._arguments[call]
                if name == column or name not in row.new
            )
        return self._chosen[entry].made(row.new[column])

    def stored_every_argument(self, row: Change) -> bool:
        """Whether each argument of the call that inserted `row` is in some row that it wrote."""
        call = self._call_of(row)
        if call not in self._all_stored:
            rows = [each.new_row or {} for each in self.outcome.writes_by_call.get(call, ())]
            stored = {str(value) for each in rows for value in each.values()}
            given = self._arguments[call]
            self._all_stored[call] = all(leaf is None or str(leaf) in stored for _, leaf in given)
        return self._all_stored[call]


def _words(value: Any) -> tuple[str, ...]:
    """The runs of letters and digits in `value`, in lower case."""
    return tuple(WORD.findall(str(value).lower()))


class _Chosen:
    """The values in one call's arguments, indexed because a call may make thousands of rows."""

    def __init__(self, arguments: Iterable[Any]) -> None:
        self._whole: set[tuple[str, ...]] = set()
        self._like_ids: set[tuple[str, ...]] = set()
        self._holding: dict[str, set[str]] = {}
        for argument in arguments:
            words = _words(argument)
            self._whole.add(words)
            if VARYING.search(str(argument)):
                self._like_ids.add(words)
                text = f" {' '.join(words)} "
                for word in words:
                    self._holding.setdefault(word, set()).add(text)
        self._digits = {"".join(words).lstrip("0") for words in self._like_ids}

    def made(self, value: int | str) -> bool:
        """Whether the caller chose `value`, allowing for a prefix, letter case and punctuation."""
        words = _words(value)
        if isinstance(value, int):
            return words in self._whole
        text, cuts = f" {' '.join(words)} ", combinations(range(len(words) + 1), 2)
        holders = min((self._holding.get(word, ()) for word in words), key=len, default=())
        return bool(self._like_ids) and (
            any(text in holder for holder in holders)
            or any(words[start:end] in self._like_ids for start, end in cuts)
            or " ".join(VARYING.findall(value)).lower().lstrip("0") in self._digits
        )
