"""SQL text split into statements, each a list of tokens that the checks can read and edit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from worldhost import QueryError
from worldhost.sqlite import fold, tokens, unquote

MAX_STATEMENT_CHARACTERS = 1_000_000

_OPENING_QUOTES = frozenset("'\"`[")


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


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
        """The token at `index` as it was written, not folded."""
        return self.source[slice(*self.spans[index])]

    def edited(self, replacements: Mapping[int, str]) -> str:
        """The text, with the tokens at the given positions replaced."""
        parts, done = list[str](), self.spans[0][0]
        for index in sorted(replacements):
            start, end = self.spans[index]
            parts += self.source[done:start], replacements[index]
            done = end
        return "".join(parts) + self.source[done : self.spans[-1][1]]


def _spans(sql: str) -> Iterator[tuple[int, int]]:
    """Where each token starts and ends. As in SQLite, an unclosed quote runs to the end."""
    for text, start in tokens(sql):
        if text in _OPENING_QUOTES:
            yield start, len(sql)
            return
        yield start, start + len(text)


def statements(sql: str) -> Iterator[Statement]:
    """Split `sql` at every semicolon. A trigger's body would be cut up, but none may be created."""
    current = Statement(sql)
    for start, end in _spans(sql):
        token = sql[start:end]
        if token != ";":
            current.words.append(fold(token))
            current.spans.append((start, end))
            if end - current.spans[0][0] > MAX_STATEMENT_CHARACTERS:
                raise QueryError(
                    "limit", f"a statement may have at most {MAX_STATEMENT_CHARACTERS:,} characters"
                )
        elif current.words:
            yield current
            current = Statement(sql)
    if current.words:
        yield current


def names_in(sql: str) -> set[str]:
    """Every name that `sql` could be using, folded."""
    return {unquote(fold(token.text)) for token in tokens(sql)}
