"""Finding, without parsing it, that a message holds far more values than a call may be sent.

Parsed, `[],` takes over twenty times its size. Each step here is a scan of bytes.
"""

from __future__ import annotations

import re

_CHUNK_BYTES = 1 << 18
# The rest of a message lies this near to its two ends.
_END_BYTES = 1 << 16
_PUNCTUATION = b"[]{},:"
_TOKEN = re.compile(rb'"[^"]*+"?|[\[\]{}]')
# The members that an agent fills, for which it must get an error that it can read.
_AGENTS_MEMBERS = (b'"arguments"', b'"answer"')


def without_excess(data: bytes, limit: int) -> bytes:
    """`data`, with a stand-in for arguments whose punctuation alone passes `limit` bytes.

    The stand-in is too large as well, but is one string. Raises ValueError if something else is
    that large, and is also too dense to parse in a few times its size.
    """
    # The same length, but now every quote begins or ends a string.
    plain = data.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in data else data
    marks = _count_punctuation(plain)
    if marks <= limit + 2 * _END_BYTES:
        return data
    span = _span_of_arguments(plain)
    if span is not None:
        return b'%b{"unread":"%b"}%b' % (data[: span[0]], b"." * limit, data[span[1] :])
    if marks * 3 > len(data):
        raise ValueError(f"it has more than {limit} bytes of brackets and commas; send less")
    return data


def _count_punctuation(plain: bytes) -> int:
    count = in_string = 0
    for start in range(0, len(plain), _CHUNK_BYTES):
        pieces = plain[start : start + _CHUNK_BYTES].split(b'"')
        outside = b"".join(pieces[in_string::2])
        count += len(outside) - len(outside.translate(None, _PUNCTUATION))
        in_string = (in_string + len(pieces) - 1) % 2
    return count


def _open_brackets(text: bytes, opening: bytes) -> list[tuple[int, bytes]]:
    """The offset of each bracket that is still open at the end of `text`, and the token before."""
    found: list[tuple[int, bytes]] = []
    previous = b""
    for token in _TOKEN.finditer(text):
        if token[0] in opening:
            found.append((token.start(), previous))
        elif not token[0].startswith(b'"') and found:
            found.pop()
        previous = token[0]
    return found


def _span_of_arguments(plain: bytes) -> tuple[int, int] | None:
    """Where the arguments begin and end, if they take up all the middle of the message."""
    starts = _open_brackets(plain[:_END_BYTES], b"[{")
    ends = _open_brackets(plain[-_END_BYTES:][::-1], b"]}")
    for (start, name), (from_end, _) in zip(starts, ends, strict=False):
        if name in _AGENTS_MEMBERS:
            return start, len(plain) - from_end
    return None
