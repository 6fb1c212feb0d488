"""The little that is tidied in a text: padding around it, and accents stored apart."""

from __future__ import annotations

import re
import unicodedata

PADDING = " \t\r\n\0\x1a\xa0\u3000\ufeff"

# NFC would swap these for other characters: compatibility ideographs, and signs such as the ohm.
_DISTINCT = re.compile(
    "([\u0374\u037e\u0387\u1f71-\u1ffd\u2000\u2001\u2126\u212a\u212b\u2329\u232a"
    "\uf900-\ufaff\U0002f800-\U0002fa1f])"
)


def trimmed(text: str) -> str:
    """Text of several lines is left alone: its indents and last line break are content."""
    inner = text.strip(PADDING)
    return text if "\n" in inner else inner


def composed(text: str) -> str:
    """Join letters and their accents, which macOS stores apart, so that equal words are equal."""
    if unicodedata.is_normalized("NFC", text):
        return text
    parts = _DISTINCT.split(text)
    parts[::2] = [unicodedata.normalize("NFC", part) for part in parts[::2]]
    return "".join(parts)
