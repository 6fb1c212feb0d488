"""Finding, without parsing it, that a message holds far more values than a call may be sent.

Parsed, `[],` takes over twenty times its size. Each step here is a scan of bytes.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from itertools import accumulate

_CHUNK_BYTES = 1 << 18
# The rest of a message lies this near to its two ends.
_END_BYTES = 1 << 16
_PUNCTUATION = b"[]{},:"
# With fewer marks, a message is cheap to parse whatever its length.
_FEW_MARKS = 100_000
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
# Each bracket as a signed byte: the change in depth.
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
# After this, `0,` marks the end of each number, `true`, `false` and `null`.
_AS_ZEROS = bytes.maketrans(b"123456789el]}", b"00000000000,,")
_TOKEN = re.compile(rb'"[^"]*+"?|[\[\]{}]')
# The members that an agent fills, for which it must get an error that it can read.
_AGENTS_MEMBERS = (b'"arguments"', b'"answer"')


def without_excess(data: bytes, limit: int) -> bytes:
    """`data`, with a stand-in for arguments of many values that surely pass `limit` bytes.

    The stand-in is too large as well, but is one string. Raises ValueError if something else is
    that large, and is also too dense to parse in a few times its size.
    """
    # The same length, but now every quote begins or ends a string.
    plain = data.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in data else data
    marks, least = _measure(plain)
    # These two escapes may stand for a single byte.
    least = max(marks, least - 5 * plain.count(b"\\u") - plain.count(b"\\/"))
    too_many = limit + 2 * _END_BYTES
    if least <= too_many or marks < _FEW_MARKS:
        return data
    # Grading takes an answer of any size, so only the densest are left unread.
    span = _span_of(plain, _AGENTS_MEMBERS if marks > too_many else (b'"arguments"',))
    if span is not None:
        return b'%b{"unread":"%b"}%b' % (data[: span[0]], b"." * limit, data[span[1] :])
    if marks > too_many and marks * 3 > len(data):
        raise ValueError(f"it has more than {limit} bytes of brackets and commas; send less")
    return data


def _outside_strings(plain: bytes, start: int, end: int) -> Iterator[bytes]:
    """What lies between the strings of `plain[start:end]`, a chunk at a time."""
    in_string = 0
    for at in range(start, end, _CHUNK_BYTES):
        pieces = plain[at : min(at + _CHUNK_BYTES, end)].split(b'"')
        yield b"".join(pieces[in_string::2])
        in_string = (in_string + len(pieces) - 1) % 2


def _measure(plain: bytes) -> tuple[int, int]:
    """The number of punctuation marks, and the least size of all the values as compact JSON."""
    marks, least = 0, len(plain)
    for outside in _outside_strings(plain, 0, len(plain)):
        rest = outside.translate(None, _PUNCTUATION)
        marks += len(outside) - len(rest)
        # Spaces do not count, and a long number may have a spelling of one digit.
        least += outside.translate(_AS_ZEROS).count(b"0,") - len(rest)
    return marks, least


def _is_one_value(plain: bytes, start: int, end: int) -> bool:
    """Whether the bracket at `start` stays open until the one before `end`."""
    depth = 1
    for outside in _outside_strings(plain, start + 1, end - 1):
        steps = outside.translate(_STEPS, _NOT_BRACKETS).replace(b"\x01\xff", b"")
        if min(accumulate(array("b", steps), initial=depth)) < 1:
            return False
        depth += 2 * steps.count(1) - len(steps)
    return True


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


def _span_of(plain: bytes, names: tuple[bytes, ...]) -> tuple[int, int] | None:
    """Where a member with one of `names` begins and ends, if it fills the middle of a message."""
    starts = _open_brackets(plain[:_END_BYTES], b"[{")
    ends = _open_brackets(plain[-_END_BYTES:][::-1], b"]}")
    for (start, name), (from_end, _) in zip(starts, ends, strict=False):
        if name in names:
            end = len(plain) - from_end
            return (start, end) if _is_one_value(plain, start, end) else None
    return None
