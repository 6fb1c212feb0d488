"""Finds the expressions of an SQL statement that read the clock."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

_KEYWORDS = {"current_timestamp", "current_date", "current_time"}
# Which of each date function's arguments are times. One that is left out means now.
_TIME_ARGUMENTS = {
    **dict.fromkeys(("date", "time", "datetime", "julianday", "unixepoch"), (0,)),
    "strftime": (1,),
    "timediff": (0, 1),
}
_NOW = {f"{quote}{word}{quote}" for word in ("now", "subsec", "subsecond") for quote in "'\""}
_PASS_THROUGH = {"", "coalesce", "ifnull", "iif", "if", "nullif"}
_BEFORE_A_NAME = {".", "table", "exists", "into", "references", "view", "column", "add", "to"}
_COLUMN_TYPES = {"text", "int", "integer", "real", "blob", "any"}


def clock_reads(texts: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The position and a short spelling of each clock expression among a statement's tokens."""
    words = ["", *(text.lower() for text in texts), ""]
    for position, text in enumerate(texts):
        before, word, after = words[position : position + 3]
        if before in _BEFORE_A_NAME:
            continue
        if word in _KEYWORDS and after not in _COLUMN_TYPES:
            yield position, text.upper()
        elif word in _TIME_ARGUMENTS and after == "(":
            arguments = _arguments(words[position + 3 :])
            for wanted in _TIME_ARGUMENTS[word]:
                if wanted >= len(arguments):
                    yield position, f"{word}() with no time"
                elif _may_be_now(arguments[wanted]):
                    yield position, f"{word}('now')"


def _arguments(words: Sequence[str]) -> list[list[str]]:
    """Split what follows an opening bracket at its own commas."""
    arguments: list[list[str]] = [[]]
    depth = 0
    for word in words:
        depth += (word == "(") - (word == ")")
        if depth < 0:
            break
        if word == "," and depth == 0:
            arguments.append([])
        else:
            arguments[-1].append(word)
    return [each for each in arguments if each]


def _may_be_now(argument: list[str]) -> bool:
    """Whether 'now' can be the argument's value, and is not just compared with something."""
    calls: list[str] = []
    for before, word, after in zip(["(", *argument], argument, [*argument[1:], ")"], strict=False):
        if word == "(":
            calls.append(before if before.isidentifier() and before not in ("then", "else") else "")
        elif word == ")" and calls:
            calls.pop()
        elif (
            word in _NOW
            and before in ("(", ",", "then", "else")
            and after in (")", ",", "when", "else", "end")
            and _PASS_THROUGH.issuperset(calls)
        ):
            return True
    return False
