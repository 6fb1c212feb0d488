"""Expectations about the final answer."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from worldhost import ArgumentError, WorldBug
from worldhost.scenarios import AnswerType, Expectation, Line
from worldhost_grading.cues import ASKS_FOR_A_SHARE
from worldhost_grading.matchers import ANYTHING, in_any_order
from worldhost_grading.matching import Matcher, check_matchers, fits, holds_matchers
from worldhost_grading.outcome import Outcome
from worldhost_grading.prose import Fact, Prose, as_text, fact_of, hashed_fact_of
from worldhost_grading.rivals import Among, among_of, candidates, fault_of, held_back, neighbours
from worldhost_grading.stance import Stance
from worldhost_grading.tokens import plain, tokens_of, unnumbered
from worldhost_grading.values import as_data, is_number, show
from worldhost_grading.wording import listing, say

_LONGEST_ANSWER = 100_000
_WORDS_FOR = {True: ("yes", "true"), False: ("no", "false")}
# A yes or no that is an answer by itself. The "no" of "no idea" and "no blockers" is not.
_VERDICT = re.compile(
    r"\b(yes|true|no|false)\b(?![ \t]+(?!(?:it|they|there|he|she|that|this|the|or|and)\b)\w)"
)
_FENCE = re.compile(r"\s*```\w*\n(.*)```\s*", re.DOTALL)
_LIST_SEPARATOR = re.compile(r"[,;\n]|\band\b")
_SYMBOL = re.compile(r"""[^\w\s.,;:!?'"“”`*•()\[\]-]""")
_LEAD_IN = re.compile(r"^[\s*_#]*(?:the )?(?:final )?answer(?: is\b:?|[*_]*:)")


def _found(outcome: Outcome, remark: str = "") -> str:
    if outcome.answer_refusal:
        return f"an answer of the wrong type ({outcome.answer_refusal})"
    if outcome.answer is None:
        return "no answer"
    return say(outcome.answer, 300) + (f", which {remark}" if remark else "")


def unreadable(answer: Any) -> str:
    """Why the answer cannot be read at all, or an empty text if it can."""
    if answer is None:
        return "is missing"
    too_long = len(as_text(answer)) > _LONGEST_ANSWER
    return f"is over {_LONGEST_ANSWER:,} characters" if too_long else ""


def _facts(values: Sequence[Any]) -> list[Fact]:
    for value in values:
        if not (isinstance(value, str) or is_number(value)) or not fact_of(value).tokens:
            raise WorldBug(f"{show(value)} is not a fact to look for; use a number or some words")
    return [fact_of(value) for value in values]


def _as_data(answer: Any) -> Any:
    """The JSON that an answer holds, bare or in a code fence; otherwise the answer itself."""
    fenced = _FENCE.fullmatch(answer) if isinstance(answer, str) else None
    return as_data(fenced[1] if fenced else answer)


def _is_verdict(text: str, value: bool) -> bool:
    """Whether `text` opens with the yes or no that `value` means, and never says the opposite."""
    text = _bare(text)
    opening = _VERDICT.match(re.sub(r"^[\W_]+", "", text))
    if opening is None or not set(_VERDICT.findall(text)).issubset(_WORDS_FOR[value]):
        return False
    word = fact_of(opening[1])
    stance = next(iter(Prose(text).stances([word])[word].values()), None)
    # "No, it is not" and "No, that is wrong" agree with themselves.
    agreeing = () if value else (Stance.DENIED, Stance.RETRACTED)
    return "⟦" not in text and (stance is Stance.STATED or stance in agreeing)


def _bare(text: str) -> str:
    """`text` in lower case, without its markup or a leading "Answer:"."""
    return _LEAD_IN.sub("", plain(text))


def _tolerated(values: Sequence[Any], outcome: Outcome) -> list[Stance]:
    """A text's "7%" states 7 only if the task or the wanted value is about a percentage."""
    is_share = any(map(ASKS_FOR_A_SHARE.search, [as_text(values), *outcome.told]))
    return [Stance.PERCENT] if is_share else []


def _is_in_range(wanted: Matcher, outcome: Outcome) -> bool:
    """Whether the answer states one number, and it fits `wanted`."""
    said = Prose(as_text(outcome.answer))
    numbers = said.of_kinds(["number"])
    numbers = [fact for fact in numbers if not said.is_only_indirect(fact)] or numbers
    if len(numbers) != 1 or not fits(wanted, float(numbers[0].tokens[0]), outcome):
        return False
    tolerated = [Stance.ROUGH, *_tolerated((), outcome)]
    return not held_back(numbers[0], said.stances(numbers)[numbers[0]], tolerated)


def _words(values: Sequence[Any]) -> list[str]:
    """The values that are plain words or phrases, as opposed to numbers and identifiers."""
    texts = [value for value in values if isinstance(value, str)]
    return [text for text in texts if fact_of(text).kind is None or " " in text]


def _phrase(text: str) -> tuple[Any, ...]:
    # Symbols are kept, so that C++ is not C#.
    return (tokens_of(text.replace("_", " ")), "".join(_SYMBOL.findall(text)))


@dataclass(frozen=True, eq=False)
class Answer(Expectation):
    """What `answer` makes."""

    value: Any
    among: Among
    ordered: bool
    # `among` is the form that fingerprints hash. This one is for reading answers.
    options: Among = field(default=None, metadata={"fingerprint": False})

    def __str__(self) -> str:
        return f"the answer {say(self.value, 300)}" + ", in that order" * self.ordered

    def validate(self, outcome: Outcome) -> None:
        check_matchers(self.value, outcome)
        candidates(self.options, outcome)

    def judge(self, outcome: Outcome) -> Line:
        fault = unreadable(outcome.answer) or self._fault(outcome)
        return Line(not fault, str(self), _found(outcome, fault))

    def _fault(self, outcome: Outcome) -> str:
        """What is wrong with the answer, worded to follow "which"; empty if it is right."""
        value, given = self.value, outcome.answer
        if outcome.answer_type and not (isinstance(value, Matcher) and value.words):
            return "" if self._is_the_value(outcome.answer_type, outcome) else "differs"
        if isinstance(value, bool):
            is_plain = _is_verdict(as_text(given), value)
            return "" if is_plain else f"is not a plain {_WORDS_FOR[value][0]}"
        if isinstance(value, Matcher) and value.bounds:
            return "" if _is_in_range(value, outcome) else "is not one number in that range"
        words = value.words if isinstance(value, Matcher) else None
        if words and fits(value, given, outcome):
            # Look for denials and rivals only in ASCII: other scripts may not separate words.
            is_fact = words.isascii() and tokens_of(words)
            return Mentions((words,), 0, None).fault(outcome) if is_fact else ""
        if not _is_prose(value):
            data = given if isinstance(value, Matcher) else _as_data(given)
            return "" if fits(value, data, outcome) else "differs"
        values = list(value) if isinstance(value, list | tuple) else [value]
        wanted = _facts(values)
        if self.among is None and any(fact.kind is None for fact in wanted):
            return "" if self._is_exactly(values, _as_data(given)) else "is not just that"
        said = Prose(as_text(given))
        named, tolerated = candidates(self.options, outcome), _tolerated(values, outcome)
        if fault := fault_of(said, wanted, named, outcome.told, tolerated=tolerated):
            return fault
        firsts = [said.spans(fact)[0].start for fact in wanted]
        return "has another order" if self.ordered and firsts != sorted(firsts) else ""

    def _is_the_value(self, answer_type: AnswerType, outcome: Outcome) -> bool:
        """Compare a typed answer as data. None of it is read as prose."""
        wanted, given = self.value, outcome.answer
        if not holds_matchers(wanted):
            with suppress(ArgumentError):
                # This spells dates, decimals and defaults as they are in the agent's answer.
                wanted = answer_type.validate({"answer": wanted})
        forms = [answer_type.schema, *answer_type.schema.get("anyOf", ())]
        is_tuple = any("prefixItems" in form or "$ref" in form for form in forms)
        are_lists = isinstance(wanted, list | tuple) and isinstance(given, list)
        if are_lists and not (self.ordered or is_tuple):
            return fits(in_any_order(wanted), given, outcome)
        return fits(wanted, given, outcome)

    def _is_exactly(self, values: list[Any], given: Any) -> bool:
        """Whether the answer holds `values` and nothing else.

        This is the test for words without `among`, where there is no way to tell which other words
        would be wrong answers.
        """
        texts = [_bare(unnumbered(as_text(each))) for each in (values, given)]
        if texts[1].count("?") > texts[0].count("?"):
            return False
        if not isinstance(self.value, list | tuple):
            return _phrase(texts[0]) == _phrase(texts[1])
        wanted, stated = (
            [_phrase(part) for part in _LIST_SEPARATOR.split(text) if tokens_of(part)]
            for text in texts
        )
        return wanted == stated if self.ordered else Counter(wanted) == Counter(stated)


def _is_prose(value: Any) -> bool:
    values = value if isinstance(value, list | tuple) else [value]
    return bool(values) and all(isinstance(each, str) or is_number(each) for each in values)


def answer(
    value: Any, *, among: str | Sequence[Any] | None = None, ordered: bool = False
) -> Expectation:
    """Expect the final answer to state `value`, or each value of a list, and no other candidate.

    For a number or an identifier, any other of the same form is a candidate. For words, `among`
    lists the candidates or is a query that finds them; without it, the answer must be those words
    alone. `ordered` requires a list's values in the order given. A bool expects a plain yes or no,
    and a mapping or a matcher expects that data. With the scenario's `answer_type`, the answer is
    compared with `value` as data.

    Raises `WorldBug` if `value` is None or `anything()`, which would check nothing.
    """
    if value is None or value is ANYTHING:
        raise WorldBug(f"answer({value}) checks nothing; give the right answer")
    if _is_prose(value):
        _facts(value if isinstance(value, list | tuple) else [value])
    elif among is not None:
        raise WorldBug("among= goes with an answer of words or numbers, or a list of them")
    return Answer(value, among_of(among, hashed_fact_of), bool(ordered), among_of(among))


@dataclass(frozen=True, eq=False)
class Mentions(Expectation):
    """What `mentions` makes."""

    values: tuple[Any, ...]
    others: int
    among: Among
    # `among` is the form that fingerprints hash. This one is for reading answers.
    options: Among = field(default=None, metadata={"fingerprint": False})

    def __str__(self) -> str:
        return f"an answer that states {listing(map(say, self.values), 'and')}"

    def validate(self, outcome: Outcome) -> None:
        candidates(self.options, outcome)

    def judge(self, outcome: Outcome) -> Line:
        fault = unreadable(outcome.answer) or self.fault(outcome)
        return Line(not fault, str(self), _found(outcome, fault))

    def fault(self, outcome: Outcome, message: str | None = None) -> str:
        """What is wrong with the answer, or with `message`, worded to follow "which"; else ""."""
        wanted = _facts(self.values)
        said = Prose(as_text(outcome.answer) if message is None else message)
        named = candidates(self.options, outcome)
        says_more = len(said.tokens) > sum(len(fact.tokens) for fact in wanted)
        if self.among is None and says_more and all(map(said.spans, wanted)):
            named = neighbours(_words(self.values), outcome)
        tolerated = _tolerated(self.values, outcome)
        return fault_of(said, wanted, named, outcome.told, self.others, tolerated)


def mentions(
    *facts: str | float, others: int = 3, among: str | Sequence[Any] | None = None
) -> Expectation:
    """Expect a longer answer to state each of `facts`, and at most `others` wrong candidates.

    For a number or an identifier, the candidates are those of the same form. For words they are
    `among`, a list or a query, or else the other values of any column that holds the words. Raises
    `WorldBug` if there are no facts.
    """
    if not _facts(facts):
        raise WorldBug("mentions() checks nothing; give the facts that the answer must state")
    if type(others) is not int or others < 0:
        raise WorldBug(f"others must be a whole number, not {show(others)}")
    return Mentions(facts, others, among_of(among, hashed_fact_of), among_of(among))
