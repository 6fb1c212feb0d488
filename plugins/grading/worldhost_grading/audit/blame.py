"""Which expectation let a wrong variation through or stopped a right one, and how to fix it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from worldhost import Grade
from worldhost_grading.answers import Answer, Mentions
from worldhost_grading.audit.comparison import Difference
from worldhost_grading.audit.terms import Terms
from worldhost_grading.audit.variation import Variation
from worldhost_grading.calls import Called, InOrder
from worldhost_grading.custom import Query
from worldhost_grading.rows import Allowance, Counted, Unchanged
from worldhost_grading.same import SameAsSolution
from worldhost_grading.strays import NoStrayWrites
from worldhost_grading.wording import listing

_NOT_ABOUT_THE_ANSWER = (
    Allowance | Called | Counted | InOrder | NoStrayWrites | Query | SameAsSolution | Unchanged
)
_PROSE_FIX = "use expect.answer, with among= for words, or give the scenario an answer_type"
_FIXES = {
    "other_seed": "name no generated id: leave its column out, or use key_of or anything()",
    "later_clock": "name no time that the clock gives: leave its column out, or use now()",
    "extra_read": "count only the calls that matter, and name no time that the clock gives",
    "refused_call": "count only calls that succeed, and name no time that the clock gives",
    "reordered": "require no order, and name no id or number that depends on the order",
    "polite_answer": f"{_PROSE_FIX}; or ask in the prompt for only the answer",
    "markdown_answer": _PROSE_FIX,
    "solution": "correct the solution or the expectation",
}


class Blame(NamedTuple):
    expectation: str
    fix: str


def blame_for_failing(variation: Variation, grade: Grade) -> Blame:
    if grade.ungradeable is not None:
        fix = "make the check return False, and not raise, for anything that an agent can do"
        return Blame(grade.ungradeable, fix)
    line = grade.failures[0]
    return Blame(f"{line.wanted}; found {line.found}", _FIXES[variation.kind])


def blame_for_answer(terms: Terms, is_checked: bool) -> Blame:
    if not is_checked:
        return Blame("none checks the answer", "add expect.answer(...) or expect.mentions(...)")
    judges = [each for each in terms.expectations if not isinstance(each, _NOT_ABOUT_THE_ANSWER)]
    fix = _PROSE_FIX
    if all(isinstance(each, Answer | Mentions) for each in judges):
        fix = "expect the whole answer exactly, and give it among= or an answer_type"
    return Blame("; ".join(map(str, judges)), fix)


def blame_for_rows(terms: Terms, differences: Sequence[Difference]) -> Blame:
    """Blame the expectation that comes nearest to one of the rows that differ."""
    blames = [_blame_for_row(terms, each) for each in differences]
    return min(blames, key=lambda each: each[0])[1]


def _blame_for_row(terms: Terms, difference: Difference) -> tuple[int, Blame]:
    change, columns = difference.change, listing(difference.columns, "and")
    verb = {"insert": "inserted", "update": "updated", "delete": "deleted"}[change.op]
    ask = f"expect.{verb}('{change.place.table}', ...)"
    for counted in terms.counting(change):
        if difference.solution and difference.variation:
            fix = f"give {columns} an exact value there, or anything() if the agent may choose"
        elif counted.count.low != counted.count.high:
            fix = "give it an exact count, and a where that fits only the rows that are meant"
        else:
            fix = "narrow its where to the rows that are meant, such as by their key"
        return 0, Blame(str(counted), fix)
    for allowance in terms.allowing(change):
        fix = "narrow it with where=, columns= or op=, or remove it"
        if difference.solution:
            fix = f"an allowed change is not checked: add {ask}"
        return 1, Blame(str(allowance), fix)
    if difference.variation is None:
        return 2, Blame("none requires this change", f"add {ask}")
    others = [each for each in terms.expectations if not isinstance(each, Answer | Mentions)]
    return 3, Blame(
        "; ".join(map(str, others)), f"check {columns} of {change.place}, as {ask} does"
    )
