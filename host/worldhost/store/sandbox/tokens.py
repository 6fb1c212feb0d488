"""SQL text as tokens, cut where SQLite's own tokenizer cuts it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from worldhost.store.sandbox.errors import QueryError

MAX_STATEMENT_CHARACTERS = 1_000_000

_LETTER = r"[A-Za-z0-9_$\x80-\U0010ffff]"
_TOKEN = re.compile(
    # Matched but not kept: white space, which includes a byte order mark, and comments.
    r"[ \t\n\f\r\ufeff]+|--[^\n]*|/\*.*?(?:\*/|\Z)"
    r"""|('[^']*+(?:''[^']*+)*+'?|"[^"]*+(?:""[^"]*+)*+"?|`[^`]*+(?:``[^`]*+)*+`?|\[[^\]]*\]?"""
    # A parameter ends where no name could begin, and may have a suffix that holds quotes.
    rf"|\?[0-9]*|[$@:#](?:{_LETTER}|::)+(?:\([^\s)]*\)?)?"
    rf"|{_LETTER}+|.)",
    re.DOTALL | re.ASCII,
)
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def fold(name: str) -> str:
    """`name` as SQLite compares it: only ASCII letters have a case."""
    return name.lower() if name.isascii() else name.translate(_ASCII_LOWER)


def unquote(word: str) -> str:
    """The name that a token stands for. Where it wants a name, SQLite takes a string too."""
    mark = word[0]
    if mark in "'\"`":
        return word[1:-1].replace(mark * 2, mark)
    return word[1:-1] if mark == "[" else word


@dataclass(slots=True)
class Statement:
    """One statement of `source`. `words` are its tokens, folded, with their quotes."""

    source: str
    words: list[str] = field(default_factory=list)
    spans: list[tuple[int, int]] = field(default_factory=list)

    @property
    def text(self) -> str:
        return self.source[self.spans[0][0] : self.spans[-1][1]]

    def names(self) -> set[str]:
        """Every name that the statement could be using."""
        return set(map(unquote, set(self.words)))

    def spelling(self, index: int) -> str:
        return self.source[slice(*self.spans[index])]

    def edited(self, replacements: Mapping[int, str]) -> str:
        """The text, with the tokens at the given positions replaced."""
        parts, done = list[str](), self.spans[0][0]
        for index in sorted(replacements):
            start, end = self.spans[index]
            parts += self.source[done:start], replacements[index]
            done = end
        return "".join(parts) + self.source[done : self.spans[-1][1]]


def statements(sql: str) -> Iterator[Statement]:
    """Split at semicolons. Those inside a trigger count too, as no trigger may be created."""
    current = Statement(sql)
    for match in _TOKEN.finditer(sql):
        token = match[1]
        if token == ";":
            if current.words:
                yield current
                current = Statement(sql)
        elif token is not None:
            current.words.append(fold(token))
            current.spans.append(match.span())
            if match.end() - current.spans[0][0] > MAX_STATEMENT_CHARACTERS:
                raise QueryError(
                    "limit", f"a statement may have at most {MAX_STATEMENT_CHARACTERS:,} characters"
                )
    if current.words:
        yield current


def names_in(sql: str) -> set[str]:
    return {unquote(fold(token)) for token in _TOKEN.findall(sql) if token}
