"""Splitting a text into numbers and words, whatever markup and spelling it uses."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from worldhost_grading.numerals import LONGEST_NUMBER, NUMBER_WORDS, SIGNS, read_number

_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,8}|0|[1-9]\d*)(?:\.\d+)?"
# Punctuation that continues a token, as in ENG-12, a@b.org and 12:30.
_JOINED = r"(?:[-_.@+]+[^\W_]|[:/]\d)"


def _token_pattern(number: str, unit: str) -> re.Pattern[str]:
    """A number that stands alone, or else a word or an identifier."""
    # A unit after a number, as in "a 3-minute wait". It needs a letter past f, or it could be hex.
    unit = rf"-(?=[a-z]*[g-z])(?:{unit})(?![^\W_]|{_JOINED})"
    return re.compile(
        rf"(?P<number>(?P<minus>(?<![\w)])-[$€£]?)?(?<!\.)(?P<digits>{number}))"
        rf"(?:(?={unit})|(?![^\W_]|{_JOINED}|,\d{{3}}(?!\d)))"
        rf"|(?:(?<![\w.])\.(?=\d))?[^\W_]+(?:{_JOINED}[^\W_]*)*"
    )


_TOKEN = _token_pattern(rf"{_NUMBER}|(?<![\w)])\.\d+", "[a-z]{3,}|[kmgt]b|hr")
_LIST_NUMBER = re.compile(r"^[ \t]{0,8}(\d{1,3})[.)] (?=\S)", re.MULTILINE)
_TABLE_ROW = re.compile(r"^[ \t]{0,8}\|.*", re.MULTILINE)
_POWER = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹])")
_MARKS = str.maketrans(
    "\N{MINUS SIGN}\N{HYPHEN}\N{RIGHT SINGLE QUOTATION MARK}\N{MODIFIER LETTER APOSTROPHE}。",
    "--''.",
)
_TAGS = "answer|final_answer|final|result|output|b|i|u|em|strong|code|pre|span|mark|ul|ol|td|th"
# Applied in order, to lower-case text. `⟦` and `⟧` enclose what is struck out or hidden.
_REWRITES = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in [
        (r"<!--|<(?:del|s|strike)>", " ⟦ "),
        (r"(?<!-)-->|</(?:del|s|strike)>", " ⟧ "),
        (r"~~([^~]+)~~", r" ⟦ \1 ⟧ "),
        (r"</?(?:br|p|div|tr|h\d) ?/?>|</li>", "\n"),
        (r"<li>|^[ \t]{0,8}(?:[-*•]|\+(?= \D))[ \t]", "\n• "),
        (rf"</?(?:{_TAGS})>", " "),
        (r"<([^\s<>]{1,200})>", r" \1 "),
        (r"\\(?:boxed|fbox|text|textbf|mathbf|mathrm)\{([^{}]{0,200})\}", r" \1 "),
        (r"\\(?:boxed|fbox)\{([^{}]{0,200})\}", r" \1 "),
        (r"\\(?:approx|sim)\b", "~"),
        (r"\\[lg](?:eq?|t)\b|&[lg]t;|[<>]=|[≤≥]", "<"),
        (r"\\neq?\b|!=|≠", " is not "),
        (r"\\(?:times|cdot)\b|\N{MULTIPLICATION SIGN}", " x "),
        (r"[-=]>|^>(?= ?[^\d\s$€£])", " "),
        (r"(?<=\w)\N{EN DASH}(?=\d)", "-"),
        (r"(?<=[a-z])-(?=(?:sized?|colou?red|backlit|backlight|style|type|length)\b)", " "),
        (r"\b(?:can't|cant|cannot)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"\b(is|are|was|were|do|does|did|has|have|had|could|would|should|ai)n'?t\b", r"\1 not"),
        (r"n't\b", " not"),
        (r"\bi'm\b", "i am"),
        (r"\b(it|that|there|here|he|she|what|who)'s\b", r"\1 is"),
        (r"(?<=\w)'d\b", " would"),
        (r"\b(approx|ca|est|e\.g|i\.e|vs)\.(?= )", r"\1"),
    ]
]
_HYPHENATED = re.compile(r"(?<![\w.@-])[a-z]+(?:-[a-z]+){1,6}(?![\w@-])")


class Token(NamedTuple):
    """A number or a lower-case word. `gap` is the punctuation and space before it."""

    value: str | Decimal
    gap: str
    in_words: bool = False


def plain(text: str) -> str:
    """`text` in lower case, without markup, and with its contractions written out."""
    text = unicodedata.normalize("NFKC", _POWER.sub("^", text)).casefold().translate(_MARKS)
    text = _TABLE_ROW.sub(lambda row: row[0].replace("|", ": "), text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return _HYPHENATED.sub(_split_number, text)


def _split_number(found: re.Match[str]) -> str:
    is_number = found[0].partition("-")[0] in NUMBER_WORDS
    return found[0].replace("-", " ") if is_number else found[0]


def unnumbered(text: str) -> str:
    """Turn the numbering of a numbered list into bullets, so that it is not taken for facts."""
    numbers = [int(found[1]) for found in _LIST_NUMBER.finditer(text)]
    is_list = len(numbers) > 1 and all(n in (1, last + 1) for last, n in pairwise([0, *numbers]))
    return _LIST_NUMBER.sub("- ", text) if is_list else text


def _value(found: re.Match[str]) -> str | Decimal:
    if not found["number"]:
        return found[0]
    return Decimal("-" * bool(found["minus"]) + found["digits"].replace(",", ""))


def scan(text: str) -> tuple[list[Token], str]:
    """The tokens of `text`, and what follows the last one."""
    text, tokens, end = plain(text), [], 0
    for found in _TOKEN.finditer(text):
        tokens.append(Token(_value(found), text[end : found.start()]))
        end = found.end()
    return list(_with_whole_numbers(tokens)), text[end:]


def _with_whole_numbers(tokens: list[Token]) -> Iterator[Token]:
    """Make one token of each number that takes words, such as "forty one" or "5 million"."""
    place = 0
    while place < len(tokens):
        token = tokens[place]
        in_digits, taken = isinstance(token.value, Decimal), 1
        if in_digits or token.value in NUMBER_WORDS or token.value in SIGNS:
            words = [token.value]
            for later in tokens[place + 1 : place + LONGEST_NUMBER]:
                if later.gap.strip(" -*_`") or (in_digits and isinstance(later.value, Decimal)):
                    break
                words.append(later.value)
            number = read_number(words)
            if number is not None and not (in_digits and number[1] == 1):
                taken = number[1]
                in_words = not any(isinstance(word, Decimal) for word in words[:taken])
                token = Token(number[0], token.gap, in_words)
        yield token
        place += taken


def tokens_of(text: str) -> tuple[str | Decimal, ...]:
    """Split `text` into numbers and lower-case words."""
    return tuple(token.value for token in scan(text)[0])


def hashed_tokens_of(text: str) -> tuple[str | Decimal, ...]:
    """`text` split as eval fingerprints hash it. This must not change when `scan` does."""
    text = unicodedata.normalize("NFKC", text).casefold()
    text = text.replace("\N{MINUS SIGN}", "-").replace("\N{HYPHEN}", "-")
    return tuple(map(_value, _token_pattern(_NUMBER, "[a-z]{3,}").finditer(text)))
