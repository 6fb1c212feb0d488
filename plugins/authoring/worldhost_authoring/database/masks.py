"""`--mask`: seeded fakes that keep a value's shape, its uniqueness and the keys that use it."""

from __future__ import annotations

import json
import math
import random
import re
import string
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, timedelta
from itertools import count
from typing import Any

from worldhost_authoring.database.model import Column, Table
from worldhost_authoring.database.part import Part, can_follow, find_name

_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
_UUID = re.compile(r"(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")
_DATE = re.compile(r"(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d.*)?")
# After this many fakes that are taken, the next ones are a character longer.
_TRIES_AT_ONE_LENGTH = 30


def masked_columns(tables: Mapping[str, Table], part: Part) -> dict[tuple[str, str], str | None]:
    """Each (table, column) to mask. One that `--mask` did not name comes with the reason."""
    names = {f"{t.name}.{c.name}": (t.name, c.name) for t in tables.values() for c in t.columns}
    masked: dict[tuple[str, str], str | None] = {
        names[find_name(text, names, "--mask", "TABLE.COLUMN")]: None for text in part.masks
    }
    ties = [
        ((table.name, ours), (key.parent, theirs))
        for table in tables.values()
        for key in table.foreign_keys
        if can_follow(key, tables)
        for ours, theirs in zip(key.columns, key.parent_columns, strict=True)
    ]
    waiting = list(masked)
    while waiting:
        place = waiting.pop()
        reasons = {
            (place[0], column.name): "it may be computed from"
            for column in tables[place[0]].columns
            if column.generated
        }
        reasons |= {end: "a foreign key ties it to" for tie in ties if place in tie for end in tie}
        for other, reason in reasons.items():
            if other not in masked:
                masked[other] = f"{reason} {'.'.join(place)}"
                waiting.append(other)
    return masked


class Fakes:
    """Gives equal values the same fake, and different values different ones."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._fakes: dict[Any, Any] = {}
        self._taken: set[Any] = set()
        # Each fake in lower case, with the value in lower case that it stands for.
        self._owners: dict[Any, Any] = {}

    def of(self, value: Any, column: Column) -> Any:
        """The fake for a value of this column. NULL and empty values stay."""
        if value is None or not (column.choices or column.is_boolean):
            return self._fake(value)
        # Two rows cannot be told apart by one of a few choices, so these need not be distinct.
        return random.Random(f"{self._seed} {value}").choice(column.choices or (0, 1))

    def _fake(self, value: Any) -> Any:
        if value in (None, "", b"") or (isinstance(value, float) and not math.isfinite(value)):
            return value
        if isinstance(value, float) and value.is_integer():
            return float(self._fake(int(value)))
        if isinstance(value, int):
            # By way of its digits, so that a key stored as text in one table still matches.
            return int(self._fake(str(value)))
        if isinstance(value, str) and value[0] in "[{":
            with suppress(ValueError, RecursionError):
                return json.dumps(self._inside(json.loads(value)), ensure_ascii=False)
        if value not in self._fakes:
            self._fakes[value] = self._unused(value)
        return self._fakes[value]

    def _inside(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._inside(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._inside(each) for each in value]
        return value if isinstance(value, bool) else self._fake(value)

    def _unused(self, value: str | bytes | float) -> Any:
        # A key may ignore case, so values that differ only in case get fakes that do too.
        owner = _folded(value)
        dice, tries = random.Random(f"{self._seed} {owner!r}"), count()
        while True:
            longer = next(tries) // _TRIES_AT_ONE_LENGTH
            fake: Any
            if isinstance(value, bytes):
                fake = dice.randbytes(len(value) + longer)
            elif isinstance(value, float):
                digits, mark, exponent = repr(value).partition("e")
                fake = float(_text(digits, dice, longer) + mark + exponent)
            else:
                fake = _text(value, dice, longer)
            folded = _folded(fake)
            is_new = folded != owner and fake not in self._taken
            if is_new and self._owners.setdefault(folded, owner) == owner:
                self._taken.add(fake)
                return fake


def _folded(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _in_case_of(original: str, fake: str) -> str:
    capitals = {at % len(fake) for at, each in enumerate(original) if each.isupper()}
    letters = [at for at, each in enumerate(fake) if each.isalpha()]
    # A capital that falls on no letter moves to the next one.
    raised = {next((at for at in letters if at >= wanted), None) for wanted in capitals}
    return "".join(each.upper() if at in raised else each for at, each in enumerate(fake))


def _word(length: int, dice: random.Random) -> str:
    return "".join(dice.choice("aeiou" if at % 2 else "bdfgklmnprstvz") for at in range(length))


def _text(text: str, dice: random.Random, longer: int) -> str:
    if _EMAIL.fullmatch(text):
        return _in_case_of(text, f"{_word(6, dice)}.{_word(6 + longer, dice)}") + "@example.com"
    if _UUID.fullmatch(text):
        # The 15th and 20th characters give the version and the variant.
        fake = "".join(
            each if each == "-" or at in (14, 19) else dice.choice("0123456789abcdef")
            for at, each in enumerate(text)
        )
        return fake.upper() if text.isupper() else fake
    dated = _DATE.fullmatch(text)
    if dated:
        with suppress(ValueError, OverflowError):
            days = 1000 * (1 + longer)
            day = date.fromisoformat(dated[1]) + timedelta(dice.randint(-days, days))
            return day.isoformat() + (dated[2] or "")
    if re.fullmatch(r"-?[1-9][0-9]{18}", text):
        # Any larger and it might not fit in 64 bits.
        return str(dice.randrange(10**18, 2**63))

    def replace(found: re.Match[str]) -> str:
        run = found[0]
        if run.isdigit():
            first = dice.choice("123456789")
            return first + "".join(dice.choices(string.digits, k=len(run) - 1))
        letters = zip(run, _word(len(run), dice), strict=True)
        return "".join(new.upper() if old.isupper() else new for old, new in letters)

    return re.sub(r"\d+|[^\W\d_]+", replace, text) + "".join(dice.choices(string.digits, k=longer))
