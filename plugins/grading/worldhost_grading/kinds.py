"""The bundled expectations and matchers, by the names that scenario files use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from worldhost import hookimpl
from worldhost_grading import answers, calls, custom, matchers, rows, same, strays
from worldhost_grading.agreement import confirmed
from worldhost_grading.judged import judge
from worldhost_grading.telling import said

# `check` and `satisfies` are missing because they take a Python function.
_EXPECTATIONS: list[Callable[..., Any]] = [
    rows.inserted,
    rows.updated,
    rows.deleted,
    rows.unchanged,
    rows.allow,
    calls.called,
    calls.not_called,
    calls.in_order,
    answers.answer,
    answers.mentions,
    said,
    confirmed,
    judge,
    custom.sql,
    custom.guard,
    same.same_as_solution,
    strays.no_stray_writes,
]
_MATCHERS: list[Callable[..., Any]] = [
    matchers.contains,
    matchers.matches,
    matchers.one_of,
    matchers.all_of,
    matchers.is_not,
    matchers.between,
    matchers.at_least,
    matchers.at_most,
    matchers.has,
    matchers.key_of,
    matchers.anything,
    matchers.now,
    matchers.instant,
    matchers.in_any_order,
]


# With `trylast`, a name that is added here later does not displace one that a user's plugin has.
@hookimpl(trylast=True)
def worldhost_expectations() -> dict[str, Callable[..., Any]]:
    expectations = {function.__name__: function for function in _EXPECTATIONS}
    return expectations | {f"${function.__name__}": function for function in _MATCHERS}
