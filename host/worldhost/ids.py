"""Seeded ids and randomness for worlds, and the unguessable ids of episodes."""

from __future__ import annotations

import copy
import os
import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from hashlib import blake2b
from typing import Any

from worldhost.clock import wall_ms

_VARIANT = {digit: "89ab"[int(digit, 16) % 4] for digit in "0123456789abcdef"}


def _as_uuid(digits: str, version: str) -> str:
    return (
        f"{digits[:8]}-{digits[8:12]}-{version}{digits[13:16]}-"
        f"{_VARIANT[digits[16]]}{digits[17:20]}-{digits[20:]}"
    )


def new_episode_id() -> str:
    """A version 7 UUID: ids sort by the time they were made."""
    return _as_uuid(f"{wall_ms():012x}{os.urandom(10).hex()}", "7")


class Ids:
    """Seeded ids and random numbers, which tools read as `ctx.ids`. One seed gives one sequence.

    `uuid`, `random` and each named `stream` are independent: using one changes none of the others.
    """

    __slots__ = ("_earlier", "_issued", "_key", "_streams")

    def __init__(self, key: str) -> None:
        self._key = key
        self._issued = 0
        # The key and the count of UUIDs before each `_restart`.
        self._earlier: tuple[tuple[str, int], ...] = ()
        self._streams: dict[str, random.Random] = {}

    def uuid(self) -> str:
        """The next id, shaped as a version 4 UUID."""
        self._issued += 1
        digest = blake2b(f"{self._key}\0{self._issued}".encode(), digest_size=16)
        return _as_uuid(digest.hexdigest(), "4")

    def stream(self, name: str) -> random.Random:
        """The seeded generator with this name. Middleware uses one to leave the world's alone."""
        stream = self._streams.get(name)
        if stream is None:
            stream = self._streams[name] = random.Random(f"{self._key}\0{name}")
        return stream

    def _restart(self, salt: str) -> None:
        """Reseed every stream with `salt`, so that later values do not depend on earlier draws."""
        self._earlier += ((self._key, self._issued),)
        self._key, self._issued = f"{self._key}\0{salt}", 0
        self._streams.clear()

    @contextmanager
    def _apart(self, salt: str) -> Iterator[None]:
        """Draw from new streams, seeded with `salt`, and then go on with the old ones."""
        usual = self._key, self._issued, self._streams
        try:
            self._key, self._issued, self._streams = f"{self._key}\0{salt}", 0, {}
            yield
        finally:
            if self._issued:
                self._earlier += ((self._key, self._issued),)
            self._key, self._issued, self._streams = usual

    def _position(self) -> tuple[int, dict[str, Any]]:
        """How far each stream has been drawn, for `_rewind`."""
        return self._issued, {name: stream.getstate() for name, stream in self._streams.items()}

    def _rewind(self, position: tuple[int, dict[str, Any]]) -> bool:
        """Go back to `position`, and say whether anything had been drawn since."""
        has_moved = self._position() != position
        if has_moved:
            self._issued, states = position
            self._streams = {name: self._streams[name] for name in states}
            for name, state in states.items():
                self._streams[name].setstate(state)
        return has_moved

    def _copy(self) -> Ids:
        twin = Ids(self._key)
        twin._issued, twin._earlier = self._issued, self._earlier
        twin._streams = {name: copy.copy(stream) for name, stream in self._streams.items()}
        return twin

    @property
    def random(self) -> random.Random:
        """A seeded generator, for tools to use in place of the `random` module."""
        return self.stream("random")


class IssuedIds:
    """What an instance has taken from `ctx.ids` so far. `text in issued` tests for its UUIDs.

    They are made again from the seed when first asked for, so that a call need not note them.

    Attributes:
        any_drawn: Whether it took any UUID or random number, in Python or in SQL.
    """

    def __init__(self, sources: Iterable[Ids] = ()) -> None:
        self._runs: list[tuple[str, int]] = []
        self.any_drawn = False
        for ids in sources:
            self._runs += (*ids._earlier, (ids._key, ids._issued))
            self.any_drawn |= bool(ids._issued or ids._earlier or ids._streams)

    @cached_property
    def _uuids(self) -> set[str]:
        found: set[str] = set()
        for key, count in self._runs:
            ids = Ids(key)
            found.update(ids.uuid() for _ in range(count))
        return found

    def __contains__(self, text: object) -> bool:
        return text in self._uuids
