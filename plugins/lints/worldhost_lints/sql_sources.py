"""Finds the file and line where a statement of a schema was written.

A world keeps only its schema's text, which may have been joined, dedented or formatted on its way
from the source. So statements are matched by their tokens, in `.sql` files and Python strings.
"""

from __future__ import annotations

import re
import tokenize
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from worldhost import World
from worldhost.lint import Subject
from worldhost.sqlite import tokens
from worldhost_lints.sql import Spot, Statement, build

Place = tuple[Path, int]

_QUOTES = re.compile(r"""\A\w*("{3}|'{3}|"|')(.*)\1\Z""", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
# A written \n ends a comment without starting a new line of the file.
_UNESCAPED = {"n": "\f", "t": " ", "r": " "}
_OPENING = 3


class _Written(NamedTuple):
    text: str
    place: Place


def locate(world: World, spot: Spot) -> Place:
    """Where `spot` of the world's schema stands; failing that, where the world is made."""
    places = _places(world).get(spot.statement)
    if not places:
        return Path(world.origin[0]), world.origin[1]
    return places[min(spot.position, len(places) - 1)]


@lru_cache(maxsize=8)
def _places(world: World) -> dict[Statement, list[Place]]:
    written = list(_written_tokens(world))
    texts = [each.text for each in written]
    starts: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for start in range(len(texts)):
        starts[tuple(texts[start : start + _OPENING])].append(start)

    places = {}
    for statement in build(world.schema).statements:
        wanted = [token.text for token in statement]
        candidates = starts[tuple(wanted[:_OPENING])]
        lengths = [_shared_length(wanted, texts[at : at + len(wanted)]) for at in candidates]
        # An f-string matches only in part, but it must match as far as the object's name.
        needed = wanted.index("(") if "(" in wanted else min(len(wanted) - 1, 2 * _OPENING)
        if lengths and (length := max(lengths)) >= needed:
            # Taking the match leaves a statement that is repeated to its second copy.
            start = candidates.pop(lengths.index(length))
            places[statement] = [each.place for each in written[start : start + length]]
    return places


def _shared_length(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((count for count, (a, b) in pairs if a != b), len(second))


def _written_tokens(world: World) -> Iterator[_Written]:
    subject, origin = Subject(world), Path(world.origin[0])
    # A lone module may stand in any folder, which is not ours to walk.
    patterns = ["**/*.sql"] if subject.package else ["*.sql", "*/*.sql"]
    files = {}
    for path in sorted(path for pattern in patterns for path in subject.root.glob(pattern)):
        with suppress(OSError):
            files[path] = path.read_text(encoding="utf-8-sig", errors="replace")
    included = [path for path in files if files[path] in world.schema]
    for path in sorted(included, key=lambda path: world.schema.index(files[path])):
        yield from _with_lines(files.pop(path), path, 1)
    for path in sorted(subject.paths, key=lambda path: path != origin):
        yield from _in_python_strings(path)
    for path, text in files.items():
        yield from _with_lines(text, path, 1)


def _with_lines(text: str, path: Path, first_line: int) -> Iterator[_Written]:
    breaks = [match.start() for match in re.finditer("\n", text)]
    for token in tokens(text.replace("\f", "\n")):
        yield _Written(token.text, (path, first_line + bisect_left(breaks, token.offset)))


def _in_python_strings(path: Path) -> Iterator[_Written]:
    for token in python_tokens(path):
        kind = tokenize.tok_name[token.type]
        if kind in ("STRING", "FSTRING_MIDDLE"):
            body = _QUOTES.sub(r"\2", token.string) if kind == "STRING" else token.string
            body = _ESCAPE.sub(lambda match: _UNESCAPED.get(match[1], match[1]), body)
            yield from _with_lines(body, path, token.start[0])


def python_tokens(path: Path) -> Iterator[tokenize.TokenInfo]:
    """The tokens of a Python file, as far as it can be read."""
    with suppress(OSError, SyntaxError, ValueError, tokenize.TokenError), tokenize.open(path) as f:
        yield from tokenize.generate_tokens(f.readline)
