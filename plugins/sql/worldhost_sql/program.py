"""Bounds that follow from a statement's compiled program, as EXPLAIN lists it.

SQLite checks for an interrupt only where the program jumps, and it keeps the value in every
register until the end. A long stretch without jumps can therefore use any amount of time and
memory. So the cost of one pass over the instructions is bounded here, before the program runs.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from worldhost import QueryError
from worldhost_sql.compile import Instruction
from worldhost_sql.errors import too_complex
from worldhost_sql.statement import word_set

MAX_VALUE_BYTES = 1_000_000
"""The longest string or blob that a sandboxed statement may handle. A complex one gets less."""
_ALL_VALUES_BYTES = 200_000_000
_SMALLEST_VALUE_LIMIT = 2_000
# Each has a page cache of about 2 MB.
_MAX_TEMPORARY_TABLES = 100
_MAX_SEARCH_CHARACTERS = 256
_MAX_SEARCH_WORDS = 32

_HOLDS_A_VALUE = word_set(
    """
    AggFinal AggStep AggValue Cast Column Concat Copy MakeRecord RowData SCopy SorterData VColumn
    VFilter Variable
    """
)
_OPENS_A_TEMPORARY_TABLE = frozenset({"OpenAutoindex", "OpenEphemeral", "SorterOpen"})
# How many times longer one call takes than copying its longest argument would.
_SLOW_FUNCTIONS = {"like": 50, "glob": 50, "trim": 8, "ltrim": 8, "rtrim": 8, "unhex": 8}
# FTS5 describes its plan by a letter for each argument, with a column number after some.
_FTS_PLAN = re.compile(r"(?:[MLG]\d+|[r=<>])+")
_FTS_ARGUMENT = re.compile(r"\D")


def _function_weight(description: str) -> int:
    name = description.partition("(")[0]
    # Escaping for JSON makes a text up to six times as long.
    return _SLOW_FUNCTIONS.get(name, 6 if name.startswith(("json", "->")) else 1)


def value_limit(program: Sequence[Instruction]) -> int:
    """The length to allow each value, so that the program's values fit in memory together."""
    weight = temporary_tables = 0
    for _, opcode, _, p2, _, p4, *_ in program:
        if opcode in _HOLDS_A_VALUE:
            weight += 1
        elif opcode in ("Function", "PureFunc"):
            weight += _function_weight(p4)
        elif opcode == "ResultRow":
            # A row is copied into Python, where a character may take four bytes.
            weight += 3 * p2
        elif opcode in _OPENS_A_TEMPORARY_TABLE:
            temporary_tables += 1
    limit = min(MAX_VALUE_BYTES, _ALL_VALUES_BYTES // max(weight, 1))
    if limit < _SMALLEST_VALUE_LIMIT or temporary_tables > _MAX_TEMPORARY_TABLES:
        raise too_complex()
    return limit


def _constant(before: Sequence[Instruction], register: int, params: Sequence[Any]) -> object:
    """What `register` holds after the instructions `before`, if it is a literal or parameter."""
    for address, opcode, p1, p2, p3, p4, *_ in reversed(before):
        if opcode == "Blob":
            return None
        if register in ((p2,) if opcode in ("Integer", "Variable") else (p1, p2, p3)):
            # If something jumps past this instruction, it is only one branch of a CASE or
            # coalesce(), and the register may hold another branch's value.
            if any(each[1] in ("Goto", "NotNull") and each[3] == address + 1 for each in before):
                return None
            if opcode == "Variable":
                return params[p1 - 1]
            return p4 if opcode == "String8" else None
    return None


def check_searches(program: Sequence[Instruction], params: Sequence[Any]) -> None:
    """Refuse a full-text query that may be long: FTS5's cost is quadratic in its terms."""
    for position, (address, opcode, _, _, p3, plan, *_) in enumerate(program):
        if address != position:
            # Addresses start again at the programs of the world's own triggers, which are trusted.
            return
        if opcode != "VFilter" or not _FTS_PLAN.fullmatch(plan or ""):
            continue
        for offset, kind in enumerate(_FTS_ARGUMENT.findall(plan)):
            if kind in "=<>":
                continue
            text = _constant(program[:position], p3 + 2 + offset, params)
            if (
                not isinstance(text, str)
                or len(text) > _MAX_SEARCH_CHARACTERS
                or len(re.findall(r"[^\W_]+", text)) > _MAX_SEARCH_WORDS
            ):
                raise QueryError(
                    "limit",
                    "a full-text query must be one string literal of at most "
                    f"{_MAX_SEARCH_CHARACTERS} characters and {_MAX_SEARCH_WORDS} words",
                )
            if kind == "r" and not text.lstrip().lower().startswith("bm25("):
                raise QueryError("refused", "rank may only be set to bm25(...)")
