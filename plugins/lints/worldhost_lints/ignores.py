"""Reads `worldhost: ignore[CODE]` comments from Python, SQL and YAML files."""

from __future__ import annotations

import re
import tokenize
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from worldhost.sqlite import comments
from worldhost_lints.sql_sources import python_tokens

_IGNORE = re.compile(r"worldhost:\s*ignore\s*\[([^]]*)]")


def ignored_codes(path: Path) -> dict[int, set[str]]:
    """The codes that each line of a file silences."""
    ignored: dict[int, set[str]] = defaultdict(set)
    for line, comment in _comments(path):
        for listed in _IGNORE.findall(comment):
            ignored[line].update(listed.upper().replace(",", " ").split())
    return ignored


def _comments(path: Path) -> Iterator[tuple[int, str]]:
    if path.suffix == ".py":
        for token in python_tokens(path):
            if token.type == tokenize.COMMENT:
                yield token.start[0], token.string
            elif "\n" in token.string:
                # A line inside an inline schema can only hold an SQL comment.
                yield from _sql_comments(token.string.lstrip("rfRF\"'"), token.start[0])
        return
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return
    if path.suffix == ".sql":
        yield from _sql_comments(text, 1)
    else:
        for line, content in enumerate(text.split("\n"), 1):
            yield line, content.partition("#")[2]


def _sql_comments(text: str, first_line: int) -> Iterator[tuple[int, str]]:
    for comment in comments(text):
        yield first_line + text.count("\n", 0, comment.offset), comment.text
