"""The parts of an id that vary, and the parts that stay the same."""

from __future__ import annotations

import re
from collections.abc import Collection

from worldhost_grading.values import UUID

# The parts of an id that differ from one to the next: a UUID, a long random run, or digits.
VARYING = re.compile(
    UUID.pattern + r"|(?<![0-9A-Za-z])(?=[0-9A-Za-z]*(?:\d|[a-z][A-Z]))[0-9A-Za-z]{8,}|\d+"
)
WORD = re.compile(r"[^\W_]+")
NAMES_AN_ID = re.compile(r"(^|_)ids?$|[a-z]Ids?$")


def drawn_pattern(value: str, fixed: Collection[str]) -> str:
    """`value` with a `#` for each run of words that are not among the `fixed` ones."""

    def mask(word: re.Match[str]) -> str:
        letters = word[0].rstrip("0123456789")
        if word[0] in fixed:
            return word[0]
        return f"{letters}#" if letters in fixed else "#"

    return re.sub(r"[-_]*#[-_#]*", "#", WORD.sub(mask, UUID.sub("#", value)))
