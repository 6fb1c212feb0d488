"""Finding the facts that a text states.

The same rules find the right fact and its rivals, which are the wrong candidates. So however an
answer spells a list of guesses, the wrong ones are seen whenever the right one is.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from worldhost_grading.values import UUID, is_number

_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,8}|0|[1-9]\d*)(?:\.\d+)?"
# Punctuation that continues a token, as in ENG-12, a@b.org and 12:30.
_JOINED = r"(?:[-_.@+]+[^\W_]|[:/]\d)"
# A unit after a number, as in "a 3-minute wait". It needs a letter past f, or it could be hex.
_UNIT = rf"-(?=[a-z]*[g-z])[a-z]{{3,}}(?![^\W_]|{_JOINED})"
# A token is a number that stands alone, or else a word or an identifier.
_TOKEN = re.compile(
    rf"(?P<number>(?P<minus>(?<![\w)])-[$€£]?)?(?<!\.)(?P<digits>{_NUMBER}))"
    rf"(?:(?={_UNIT})|(?![^\W_]|{_JOINED}|,\d{{3}}(?!\d)))"
    rf"|(?:(?<![\w.])\.(?=\d))?[^\W_]+(?:{_JOINED}[^\W_]*)*"
)
_LIST_NUMBER = re.compile(r"^[ \t]{0,8}(\d{1,3})[.)] (?=\S)", re.MULTILINE)
_RUN = re.compile(r"[^\W_]+")
_DENIALS = ("not", "isn", "aren", "wasn", "weren", "never")
_JOINERS = ("or", "maybe", "perhaps", "possibly")
_DASHES = str.maketrans("\N{MINUS SIGN}\N{HYPHEN}", "--")
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = {
    **{word: number for number, word in enumerate(_SMALL.split())},
    **{word: number * 10 for number, word in enumerate(_TENS.split(), 2)},
    "dozen": 12,
    "hundred": 100,
    "thousand": 1000,
    "million": 10**6,
    "billion": 10**9,
}
_SPELLED |= {
    f"{tens}-{unit}": _SPELLED[tens] + _SPELLED[unit]
    for tens in _TENS.split()
    for unit in _SMALL.split()[1:10]
}


class Fact(NamedTuple):
    """A number, an identifier or a phrase, as a series of tokens.

    Two facts of the same `kind` are rivals. Words and phrases have the kind None.
    """

    tokens: tuple[str | Decimal, ...]
    kind: str | None

    def __str__(self) -> str:
        return " ".join(map(str, self.tokens))


def _kind(token: str | Decimal) -> str | None:
    """The form of a token: "number", "email", "uuid", or a pattern such as "a-9" for ENG-12."""
    if isinstance(token, Decimal):
        return "number"
    if "@" in token:
        return "email"
    if UUID.fullmatch(token):
        return "uuid"
    if not any(map(str.isdigit, token)):
        return None
    return _RUN.sub(
        lambda run: "a" if run[0].isalpha() else "9" if run[0].isdigit() else "x", token
    )


def tokens_of(text: str) -> tuple[str | Decimal, ...]:
    """Split `text` into numbers and lower-case words."""
    text = unicodedata.normalize("NFKC", text).casefold().translate(_DASHES)
    return tuple(
        Decimal("-" * bool(found["minus"]) + found["digits"].replace(",", ""))
        if found["number"]
        else found[0]
        for found in _TOKEN.finditer(text)
    )


def in_digits(text: str) -> str:
    """Rewrite spelled-out numbers as digits, unless the text has a number in digits already."""
    tokens = tokens_of(text)
    # In a sentence, "one" is more often a pronoun than a count.
    spelled = {token for token in tokens if token in _SPELLED}
    if any(isinstance(t, Decimal) for t in tokens) or (spelled <= {"one"} and len(tokens) > 1):
        return text
    return " ".join(str(_SPELLED.get(str(token), token)) for token in tokens)


def as_text(answer: Any) -> str:
    """An answer of any shape as the text that it shows a reader."""
    parts, waiting = [], [answer]
    while waiting:
        value = waiting.pop()
        if isinstance(value, Mapping):
            waiting.extend(reversed([part for pair in value.items() for part in pair]))
        elif isinstance(value, list | tuple):
            waiting.extend(reversed(value))
        elif is_number(value):
            parts.append(f"{Decimal(f'{value:.14g}' if isinstance(value, float) else value):f}")
        elif value is not None:
            parts.append(str(value))
    return "\n".join(parts)


def fact_of(value: Any) -> Fact:
    tokens = tokens_of(as_text(value))
    return Fact(tokens, _kind(tokens[0]) if len(tokens) == 1 else None)


def _unnumbered(text: str) -> str:
    """Remove the numbering of a numbered list, so that it is not taken for facts."""
    numbers = [int(found[1]) for found in _LIST_NUMBER.finditer(text)]
    is_list = len(numbers) > 1 and all(n in (1, last + 1) for last, n in pairwise([0, *numbers]))
    return _LIST_NUMBER.sub("", text) if is_list else text


class Prose:
    """A text as tokens, indexed so that facts can be looked up in it."""

    def __init__(self, text: str) -> None:
        self.tokens = tokens_of(_unnumbered(text))
        self._places: dict[str | Decimal, list[int]] = {}
        for place, token in enumerate(self.tokens):
            self._places.setdefault(token, []).append(place)

    def spans(self, fact: Fact) -> list[range]:
        """Where the text states `fact`. "Not 7" does not state 7."""
        size = len(fact.tokens)
        # Starting from the rarest word keeps a long, repetitive text cheap.
        places = [self._places.get(token, ()) for token in fact.tokens] or [()]
        at = min(range(len(places)), key=lambda index: len(places[index]))
        starts = (place - at for place in places[at] if place >= at)
        return [
            range(start, start + size)
            for start in starts
            if self.tokens[start : start + size] == fact.tokens and not self._is_denied(start)
        ]

    def _is_denied(self, place: int) -> bool:
        before = self.tokens[max(place - 2, 0) : place]
        # "Isn't" is two tokens.
        return bool(before) and before[0 if before[-1] == "t" else -1] in _DENIALS

    def hedges(self, fact: Fact, rivals: Iterable[Fact]) -> bool:
        """Whether `fact` is only ever one of several: in "6, 7 or 8", or in a bare list."""
        own = {place for span in self.spans(fact) for place in span}
        wrong = {place for rival in rivals for span in self.spans(rival) for place in span} - own
        listed = own | wrong | {p for word in _JOINERS for p in self._places.get(word, ())}
        for is_list, places in groupby(range(len(self.tokens)), listed.__contains__):
            run = list(places)
            if is_list and not own.isdisjoint(run):
                is_choice = len(run) == len(self.tokens) or "or" in (self.tokens[p] for p in run)
                if not is_choice or wrong.isdisjoint(run):
                    return False
        return bool(own)

    def of_kinds(self, kinds: Iterable[str | None]) -> list[Fact]:
        """The facts of these kinds that the text states."""
        wanted = set(kinds) - {None}
        facts = (Fact((token,), _kind(token)) for token in self._places)
        return [fact for fact in facts if fact.kind in wanted and self.spans(fact)]


@lru_cache(maxsize=256)
def read_prompt(text: str) -> Prose:
    """`Prose(text)`, cached, because every episode of a scenario has the same prompt."""
    return Prose(text)
