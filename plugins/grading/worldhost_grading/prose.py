"""Finding the facts that a text states.

The same rules find the right fact and its rivals, which are the wrong candidates. So however an
answer spells a list of guesses, the wrong ones are seen whenever the right one is.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from worldhost_grading.numerals import UNITS
from worldhost_grading.stance import Stance, stances
from worldhost_grading.tokens import hashed_tokens_of, scan, tokens_of, unnumbered
from worldhost_grading.values import UUID, is_number

_RUN = re.compile(r"[^\W_]+")
_GLUED = re.compile(r"((?:0|[1-9]\d{0,20})(?:\.\d{1,20})?)([a-z]{1,12})")
# The marks that a sketch keeps. A hyphen counts as a dash only with space around it.
_MARK = re.compile(r"[.!?,;:()\n•<>~≈±+^%❌—\N{EN DASH}]|(?<= )--?(?= )")
_AS_SKETCHED = {"\n": "¶", "\N{EN DASH}": "—", "-": "—", "--": "—"}
# "One" is more often a pronoun than a count. It counts after these words, and not before those.
_BEFORE_A_COUNT = re.compile("is|are|was|were|be|only|just|exactly|ha(s|ve|d)|found|for|or|and")
_AFTER_A_PRONOUN = re.compile("of|that|which|who|you|i|we|moment|thing|more|off|can|might")

# A number and its unit.
Quantity: TypeAlias = tuple[Decimal, str]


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


def _quantity(tokens: Sequence[str | Decimal]) -> Quantity | None:
    """What "64gb", "64 gb" and "64 gigabytes" have in common. Any word can be the unit."""
    match tokens:
        case [str(token)] if glued := _GLUED.fullmatch(token):
            is_unit = glued[2] in UNITS or len(glued[2]) == 1
            return (Decimal(glued[1]), UNITS.get(glued[2], glued[2])) if is_unit else None
        case [Decimal() as number, str(word)]:
            return number, UNITS.get(word, word.removesuffix("s") or word)
    return None


def as_text(answer: Any) -> str:
    """An answer of any shape as the text that it shows a reader."""
    parts, waiting = [], [answer]
    while waiting:
        value = waiting.pop()
        if isinstance(value, Mapping):
            for key, item in reversed(list(value.items())):
                waiting += [item, f"{key}:" if isinstance(key, str) else key]
        elif isinstance(value, list | tuple):
            waiting.extend(reversed(value))
        elif is_number(value):
            parts.append(f"{Decimal(f'{value:.14g}' if isinstance(value, float) else value):f}")
        elif value is not None:
            parts.append(str(value))
    return "\n".join(parts)


def fact_of(value: Any) -> Fact:
    tokens = tokens_of(as_text(value))
    quantity = _quantity(tokens)
    if quantity is not None and quantity[1] in UNITS:
        return Fact(tokens, f"in {quantity[1]}")
    return Fact(tokens, _kind(tokens[0]) if len(tokens) == 1 else None)


def hashed_fact_of(value: Any) -> Fact:
    """The form in which an eval's fingerprint hashes a candidate."""
    tokens = hashed_tokens_of(as_text(value))
    return Fact(tokens, _kind(tokens[0]) if len(tokens) == 1 else None)


class Prose:
    """A text as tokens, indexed so that facts can be looked up in it.

    `gaps[i]` is the punctuation before token `i`; the last gap ends the text.
    """

    def __init__(self, text: str) -> None:
        scanned, end = scan(unnumbered(text))
        self.tokens = tuple(token.value for token in scanned)
        self.gaps = [*(token.gap for token in scanned), end]
        # Where a number is in words, or glued to its unit. These are often incidental.
        self._indirect = {place for place, token in enumerate(scanned) if token.in_words}
        self._pronouns = set(filter(self._is_pronoun, self._indirect))
        self._places: dict[str | Decimal, list[int]] = {}
        self._quantities: dict[Quantity, list[range]] = {}
        for place, token in enumerate(self.tokens):
            self._places.setdefault(token, []).append(place)
            is_joined = not self.gaps[place + 1].strip(" -*_`")
            size = 2 if isinstance(token, Decimal) and is_joined else 1
            if quantity := _quantity(self.tokens[place : place + size]):
                self._quantities.setdefault(quantity, []).append(range(place, place + size))
                if size == 1 and quantity[1] in UNITS:
                    self._places.setdefault(quantity[0], []).append(place)
                    self._indirect.add(place)

    def _is_pronoun(self, place: int) -> bool:
        if self.tokens[place] != 1:
            return False
        opens = place == 0 or bool(self.gaps[place].strip(" *_`"))
        is_last = place + 1 == len(self.tokens) or bool(self.gaps[place + 1].strip())
        return not (opens or _BEFORE_A_COUNT.fullmatch(str(self.tokens[place - 1]))) or (
            not is_last and bool(_AFTER_A_PRONOUN.fullmatch(str(self.tokens[place + 1])))
        )

    def _occurrences(self, fact: Fact) -> list[range]:
        size = len(fact.tokens)
        quantity = _quantity(fact.tokens)
        if size == 1 and quantity is None:
            places = self._places.get(fact.tokens[0], ())
            return [range(place, place + 1) for place in places if place not in self._pronouns]
        # Starting from the rarest word keeps a long, repetitive text cheap.
        where = [self._places.get(token, ()) for token in fact.tokens] or [()]
        at = min(range(len(where)), key=lambda index: len(where[index]))
        starts = (place - at for place in where[at] if place >= at)
        found = {range(s, s + size) for s in starts if self.tokens[s : s + size] == fact.tokens}
        found.update(self._quantities.get(quantity, ()) if quantity else ())
        return sorted(found, key=lambda span: span.start)

    def spans(self, fact: Fact) -> list[range]:
        """Where the text names `fact`, except straight after "not".

        This is all that it takes to count as a rival. A wanted fact must pass `stances` too.
        """
        return [
            span
            for span in self._occurrences(fact)
            if span.start == 0 or self.tokens[span.start - 1] not in ("not", "never")
        ]

    def is_only_indirect(self, fact: Fact) -> bool:
        """Whether `fact` is a number that the text gives only in words or glued to a unit."""
        return fact.kind == "number" and all(s.start in self._indirect for s in self.spans(fact))

    def of_kinds(self, kinds: Iterable[str | None]) -> list[Fact]:
        """The facts of these kinds that the text names."""
        wanted = set(kinds) - {None}
        facts = [Fact((token,), _kind(token)) for token in self._places]
        facts += [Fact(quantity, f"in {quantity[1]}") for quantity in self._quantities]
        return [fact for fact in facts if fact.kind in wanted and self.spans(fact)]

    def stances(self, wanted: Sequence[Fact]) -> dict[Fact, dict[range, Stance]]:
        """How the text treats each of `wanted`, wherever it names it, in order."""
        occurrences = {fact: self._occurrences(fact) for fact in wanted}
        masks = {
            place: (span.start, _mask(fact))
            for fact, spans in occurrences.items()
            for span in spans
            for place in span
        }
        words: list[str] = []
        # For each place in a fact, that fact's position in the sketch.
        positions: dict[int, int] = {}
        struck: set[int] = set()
        count, is_struck = 0, False
        for place, gap in enumerate(self.gaps):
            if "⟦" in gap or "⟧" in gap:
                is_struck = gap.rfind("⟦") > gap.rfind("⟧")
            start, mask = masks.get(place, (place, None))
            # A fact's own words are masked, so that "no refund" does not deny itself.
            if start == place:
                words += [_AS_SKETCHED.get(mark, mark) for mark in _MARK.findall(gap)]
                if mask is not None:
                    words.append(mask)
                    count += 1
                elif place < len(self.tokens):
                    words.append(self._sketched(place))
            if mask is not None:
                positions[place] = count - 1
                if is_struck:
                    struck.add(place)
        found = stances(" ".join(words))
        return {
            fact: {
                span: Stance.RETRACTED if span.start in struck else found[positions[span.start]]
                for span in spans
            }
            for fact, spans in occurrences.items()
        }

    def _sketched(self, place: int) -> str:
        token = self.tokens[place]
        if isinstance(token, Decimal):
            return "one" if place in self._pronouns else "N"
        # A dot inside a word, as in an address, must not end the sentence.
        return token.replace(".", "")


def _mask(fact: Fact) -> str:
    if fact.kind is None:
        return "NUMBER" if _quantity(fact.tokens) else "WORDS"
    return "NUMBER" if fact.kind == "number" or fact.kind.startswith("in ") else "ID"


@lru_cache(maxsize=256)
def read_prompt(text: str) -> Prose:
    """`Prose(text)`, cached, because every episode of a scenario has the same prompt."""
    return Prose(text)
