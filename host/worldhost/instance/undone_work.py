"""Work that the agent undid, in the very cells and tables that a firing writes to.

Such work shifts the firing's counters and new ids, which is harmless. It is a cause only if the
firing then moves a number by another step, or inserts other words.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from worldhost.store.ledger import Entry, RowId, differing, row_id, with_cells
from worldhost.store.records import LogRecord, Row

_DIGITS = re.compile(r"\d+")


def taken_back(
    entry: Entry, lasting: LogRecord | None, current: Row | None, usual: Sequence[LogRecord]
) -> dict[RowId, Row | None]:
    """The entry's row without its undone work, if the firing that wrote `usual` shares that.

    `lasting` is the entry's net change at the end of the episode, and `current` its row now.
    """
    row, net = row_id(entry.last), entry.net()
    if net is None or net._new is None or current is None:
        return {}
    old, new = net._old, net._new
    if old is None:
        shares_table = any(each._old is None and row_id(each)[:2] == row[:2] for each in usual)
        return {row: None} if shares_table and lasting is None else {}
    if lasting is not None and lasting._new is None:
        return {}
    updated = {at for each in usual if row_id(each) == row for at in _updated_cells(each)}
    undone = set(differing(old, new)) - set(_updated_cells(lasting) if lasting else ())
    cells = {
        at: current[at] - (new[at] - old[at])
        for at in undone & updated
        if _are_numbers(current[at], new[at], old[at])
    }
    return {row: with_cells(current, cells)} if cells else {}


def differ_only_by_shifts(usual: Sequence[LogRecord], again: Sequence[LogRecord]) -> bool:
    """Whether two runs of a firing insert the same words and move each number alike."""
    if _inserted_words(usual) != _inserted_words(again):
        return False
    others = {row_id(each): each for each in again}
    return all(_move_alike(each, others.get(row_id(each))) for each in usual)


def _move_alike(one: LogRecord, other: LogRecord | None) -> bool:
    """Whether each number that both update ends at the same value, or takes the same step."""
    if other is None or not (one._old and one._new and other._old and other._new):
        return True
    cells = zip(one._old, one._new, other._old, other._new, strict=True)
    return all(
        new == other_new or math.isclose(new - old, other_new - other_old, abs_tol=1e-9)
        for old, new, other_old, other_new in cells
        if _are_numbers(old, new, other_old, other_new)
    )


def _inserted_words(records: Sequence[LogRecord]) -> Counter[Hashable]:
    return Counter(
        (row_id(each)[:2], *(_DIGITS.sub("", cell) for cell in each._new if isinstance(cell, str)))
        for each in records
        if each._old is None and each._new is not None
    )


def _updated_cells(record: LogRecord) -> list[int]:
    return differing(record._old, record._new) if record._old and record._new else []


def _are_numbers(*values: Any) -> bool:
    return all(type(each) in (int, float) for each in values)
