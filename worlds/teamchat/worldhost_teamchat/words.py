"""Finding words in a message."""

import re
from functools import lru_cache


def has_words(text: str, words: str) -> bool:
    """Whether `text` has `words` whole and in any case. With a final `*`, the last may go on."""
    return _pattern(words).search(text) is not None


@lru_cache(maxsize=256)
def _pattern(words: str) -> re.Pattern[str]:
    end = "" if words.endswith("*") else r"(?!\w)"
    return re.compile(rf"(?<!\w){re.escape(words.removesuffix('*'))}{end}", re.IGNORECASE)
