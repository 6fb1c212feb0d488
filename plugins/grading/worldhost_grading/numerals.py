"""Numbers in words, and the units that follow numbers."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Context, Decimal

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_COUNTS = {
    **{word: number for number, word in enumerate(_SMALL.split())},
    **{word: number * 10 for number, word in enumerate(_TENS.split(), 2)},
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000, "lakh": 10**5, "million": 10**6}
_SCALES |= {"crore": 10**7, "billion": 10**9, "trillion": 10**12}
NUMBER_WORDS = frozenset([*_COUNTS, *_SCALES])
SIGNS = ("minus", "negative")
LONGEST_NUMBER = 24
# A world may have changed the precision of the default context.
_EXACT = Context(prec=100)

# Each unit's spellings, in the singular. The first is its name.
_SPELLINGS = """second sec, millisecond ms, minute min, hour hr h, day, week wk, month, year yr,
    kb kilobyte, mb megabyte, gb gigabyte, tb terabyte, mg milligram, gram, kg kilogram kilo, lb,
    oz ounce, mm millimeter millimetre, cm centimeter centimetre, meter metre, mile, inch inche,
    km kilometer kilometre, ft foot feet, ml milliliter millilitre, liter litre, mp megapixel,
    hz hertz, mhz, ghz, watt, volt, mah, px pixel"""
UNITS = {word: group.split()[0] for group in _SPELLINGS.split(",") for word in group.split()}
UNITS |= {f"{word}s": unit for word, unit in UNITS.items() if len(word) > 1}


def read_number(words: Sequence[str | Decimal]) -> tuple[Decimal, int] | None:
    """The number that `words` start with, and how many of them it takes.

    It reads "two hundred and five", "1.5 million", "minus four" and "seven point five".
    """
    if words and words[0] in SIGNS:
        rest = None if words[1:2] and words[1] in SIGNS else read_number(words[1:])
        return rest and (rest[0].copy_negate(), rest[1] + 1)
    total, group, taken = Decimal(0), Decimal(0), 0
    # A count can only be added if it is below this: "twenty seven" is one number, "six seven" two.
    room = 100
    for place, word in enumerate(words):
        if place < taken:
            continue
        if isinstance(word, Decimal):
            if place:
                break
            group, room = word, 0
        elif word in _COUNTS and _COUNTS[word] < room:
            group, room = _EXACT.add(group, _COUNTS[word]), 10 if _COUNTS[word] >= 20 else 0
        elif word in _SCALES:
            group = _EXACT.multiply(group if place else 1, _SCALES[word])
            room = 0 if word == "dozen" else 100
            if _SCALES[word] > 100:
                total, group = _EXACT.add(total, group), Decimal(0)
        elif word == "point" and taken and (digits := _digits(words[place + 1 :])):
            group, room = _EXACT.add(group, Decimal(f"0.{digits}")), 0
            taken = place + 1 + len(digits)
            continue
        elif word == "and" and place == taken > 0 and room == 100:
            continue
        else:
            break
        taken = place + 1
    return (_EXACT.add(total, group), taken) if taken else None


def _digits(words: Sequence[str | Decimal]) -> str:
    """The digits that `words` start by spelling out."""
    digits = ""
    for word in words:
        if _COUNTS.get(str(word), 10) > 9:
            break
        digits += str(_COUNTS[str(word)])
    return digits
