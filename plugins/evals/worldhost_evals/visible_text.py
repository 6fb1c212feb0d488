"""Text as HTML: each line in its own direction, and characters that cannot be seen made visible.

The console's `lib/text.js` follows the same rules.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from html import escape

# The two joiners, U+200C and U+200D, are left alone: Persian words and emoji need them.
_CONTROL = re.compile(
    r"((?![\t\n]|\r\n)[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2064"
    r"\u2066-\u2069\ufeff\U000e0000-\U000e007f])"
)
_RIGHT_TO_LEFT = re.compile(
    r"(?=[^\W\d])[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
)
_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*"?|“[^”]*”|(?<!\w)'[^']*')""")
_LINE_END = re.compile(r"(\r?\n)")


def direction_of(text: str) -> str:
    """By most of its words, since a Hebrew sentence may well begin with "ENG-12"."""
    if text.isascii() or not _RIGHT_TO_LEFT.search(text):
        return "ltr"
    words = [w for w in text.split() if any(map(str.isalpha, w)) and not any(map(str.isdigit, w))]
    leftward = sum(bool(_RIGHT_TO_LEFT.search(word)) for word in words)
    return "rtl" if leftward * 2 >= len(words) else "ltr"


def text_html(text: str) -> str:
    if text.isascii() and text.isprintable():
        return escape(text)
    if _RIGHT_TO_LEFT.search(text):
        return _split_on(_LINE_END, text, str, _line)
    return _visible(text)


def _split_on(
    pattern: re.Pattern[str], text: str, match: Callable[[str], str], rest: Callable[[str], str]
) -> str:
    # Splitting on a pattern with one group puts its matches at the odd places.
    parts = enumerate(pattern.split(text))
    return "".join(match(part) if place % 2 else rest(part) for place, part in parts)


def _marker(character: str) -> str:
    return f'<span class="control" dir="ltr">U+{ord(character):04X}</span>'


def _visible(text: str) -> str:
    return _split_on(_CONTROL, text, _marker, escape)


def _quotation(text: str) -> str:
    return f'<bdi dir="{direction_of(text)}">{_visible(text)}</bdi>'


def _line(text: str) -> str:
    """What a line quotes has a direction of its own, as a value in `title="…"` does."""
    direction = direction_of(" ".join(_QUOTED.split(text)[::2]))
    return f'<bdi dir="{direction}">{_split_on(_QUOTED, text, _quotation, _visible)}</bdi>'
