"""Expectations about the final answer."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from worldhost.errors import WorldBug
from worldhost.grading.expectation import Expectation, Standalone
from worldhost.grading.grade import Line
from worldhost.grading.matchers import ANYTHING, Matcher, check_matchers, fits
from worldhost.grading.outcome import Outcome
from worldhost.grading.prose import Fact, Prose, as_text, fact_of, read_prompt, tokens_of
from worldhost.grading.values import as_data, is_number, show, some

_LONGEST_ANSWER = 100_000
_WORDS_FOR = {True: ("yes", "true"), False: ("no", "false")}
_LIST_SEPARATOR = re.compile(r"[,;\n]|\band\b")
_SYMBOL = re.compile(r"""[^\w\s.,;:!?'"`*()\[\]-]""")


def _found(outcome: Outcome, remark: str = "") -> str:
    if outcome.answer is None:
        return "no answer"
    return show(outcome.answer, 300) + (f", which {remark}" if remark else "")


def _unreadable(answer: Any) -> str:
    if answer is None:
        return "is missing"
    too_long = len(as_text(answer)) > _LONGEST_ANSWER
    return f"is over {_LONGEST_ANSWER:,} characters" if too_long else ""


def _facts(values: Sequence[Any]) -> list[Fact]:
    for value in values:
        if not (isinstance(value, str) or is_number(value)) or not fact_of(value).tokens:
            raise WorldBug(f"{show(value)} is not a fact to look for; use a number or some words")
    return [fact_of(value) for value in values]


def _rivals(
    said: Prose, wanted: list[Fact], named: Sequence[Fact], told: Sequence[str]
) -> list[Fact]:
    """The wrong candidates that the answer states, apart from those that repeat the question."""
    right = {place for fact in wanted for span in said.spans(fact) for place in span}

    def was_told(fact: Fact) -> bool:
        return any(read_prompt(text).spans(fact) for text in told)

    # When the question holds the answer, repeating the question is a way of guessing.
    open_kinds = {fact.kind for fact in wanted if was_told(fact)}
    return [
        fact
        for fact in dict.fromkeys([*said.of_kinds(fact.kind for fact in wanted), *named])
        if fact not in wanted
        and any(not right.issuperset(span) for span in said.spans(fact))
        and (fact.kind in open_kinds or not was_told(fact))
    ]


def _omission(said: Prose, wanted: list[Fact]) -> str:
    missing = [str(fact) for fact in wanted if not said.spans(fact)]
    return f"does not state {some(missing)}" if missing else ""


def _phrase(text: str) -> tuple[Any, ...]:
    # Symbols are kept, so that C++ is not C#.
    return (tokens_of(text), "".join(_SYMBOL.findall(text)))


@dataclass(frozen=True, eq=False)
class Answer(Standalone):
    value: Any
    among: str | tuple[Any, ...] | None
    ordered: bool

    def __str__(self) -> str:
        return f"the answer {show(self.value, 300)}" + ", in that order" * self.ordered

    def validate(self, outcome: Outcome) -> None:
        check_matchers(self.value, outcome)
        self._candidates(outcome)

    def _candidates(self, outcome: Outcome) -> list[Fact]:
        if not isinstance(self.among, str):
            return [fact_of(value) for value in self.among or ()]
        found = [fact_of(value) for row in outcome.db.rows(self.among) for value in row.values()]
        if not found and not outcome.changes:
            raise WorldBug("its among= query finds no candidates; fix the query")
        return found

    def judge(self, outcome: Outcome) -> Line:
        fault = _unreadable(outcome.answer) or self._fault(outcome)
        return Line(not fault, str(self), _found(outcome, fault))

    def _fault(self, outcome: Outcome) -> str:
        value, given = self.value, outcome.answer
        if isinstance(value, bool):
            words = tokens_of(as_text(given))
            agrees = words[:1] in [(word,) for word in _WORDS_FOR[value]]
            if agrees and set(words).isdisjoint(_WORDS_FOR[not value]):
                return ""
            return f"is not a plain {_WORDS_FOR[value][0]}"
        if isinstance(value, Matcher) and value.bounds:
            stated = Prose(as_text(given)).of_kinds(["number"])
            inside = len(stated) == 1 and fits(value, float(stated[0].tokens[0]), outcome)
            return "" if inside else "is not one number in that range"
        if not _is_prose(value):
            data = given if isinstance(value, Matcher) else as_data(given)
            return "" if fits(value, data, outcome) else "differs"
        values = list(value) if isinstance(value, list | tuple) else [value]
        wanted = _facts(values)
        if self.among is None and any(fact.kind is None for fact in wanted):
            return "" if self._is_exactly(values, as_data(given)) else "is not just that"
        said = Prose(as_text(given))
        if omission := _omission(said, wanted):
            return omission
        if rivals := _rivals(said, wanted, self._candidates(outcome), outcome.told):
            return f"also states {some([str(rival) for rival in rivals])}"
        firsts = [said.spans(fact)[0].start for fact in wanted]
        return "has another order" if self.ordered and firsts != sorted(firsts) else ""

    def _is_exactly(self, values: list[Any], given: Any) -> bool:
        """Nothing says what the rivals of a word are, so the answer may hold nothing else."""
        if not isinstance(self.value, list | tuple):
            return _phrase(as_text(given)) == _phrase(as_text(self.value))
        wanted, stated = (
            [_phrase(part) for part in _LIST_SEPARATOR.split(as_text(each)) if tokens_of(part)]
            for each in (values, given)
        )
        return wanted == stated if self.ordered else Counter(wanted) == Counter(stated)


def _is_prose(value: Any) -> bool:
    values = value if isinstance(value, list | tuple) else [value]
    return bool(values) and all(isinstance(each, str) or is_number(each) for each in values)


def answer(
    value: Any, *, among: str | Sequence[Any] | None = None, ordered: bool = False
) -> Expectation:
    """The answer states `value`, or each value of a list, and no other candidate.

    The rivals of a number or an identifier are those of its shape. For words, `among` lists the
    candidates or is a query for them; without it the answer must be those words alone.
    """
    if value is None or value is ANYTHING:
        raise WorldBug(f"answer({value}) checks nothing; give the right answer")
    if _is_prose(value):
        _facts(value if isinstance(value, list | tuple) else [value])
    elif among is not None:
        raise WorldBug("among= goes with an answer of words or numbers, or a list of them")
    if among is not None and (not among or isinstance(among, Mapping | int | float)):
        raise WorldBug("among must be a list of the candidates, or a query that finds them")
    return Answer(value, among if isinstance(among, str | None) else tuple(among), bool(ordered))


@dataclass(frozen=True, eq=False)
class Mentions(Standalone):
    values: tuple[Any, ...]
    others: int

    def __str__(self) -> str:
        return f"an answer that states {', '.join(map(show, self.values))}"

    def judge(self, outcome: Outcome) -> Line:
        fault = _unreadable(outcome.answer) or self._fault(outcome)
        return Line(not fault, str(self), _found(outcome, fault))

    def _fault(self, outcome: Outcome) -> str:
        wanted, said = _facts(self.values), Prose(as_text(outcome.answer))
        if omission := _omission(said, wanted):
            return omission
        sorts = {_sort(fact) for fact in wanted}
        rivals = [str(r) for r in _rivals(said, wanted, (), outcome.told) if _sort(r) in sorts]
        if len(rivals) > self.others:
            return f"also states {len(rivals)} like it, over {self.others}: {some(rivals)}"
        return ""


def _sort(fact: Fact) -> tuple[Any, ...]:
    """In a long message, a price is no rival to a count, nor a count to a tracking number."""
    token = fact.tokens[0]
    if fact.kind == "number" and isinstance(token, Decimal):
        return (token == token.to_integral_value(), token.adjusted() >= 4)
    return (fact.kind,)


def mentions(*facts: str | float, others: int = 3) -> Expectation:
    """A longer answer states each fact, and at most `others` numbers or identifiers like them."""
    if not _facts(facts):
        raise WorldBug("mentions() checks nothing; give the facts that the answer must state")
    if type(others) is not int or others < 0:
        raise WorldBug(f"others must be a whole number, not {show(others)}")
    return Mentions(facts, others)
