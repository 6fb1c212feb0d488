"""Whether two sets of rows are the same but for the names of their generated ids.

This is graph isomorphism. Ids are coloured by the rows that they appear in until the colours stop
splitting, and ties are broken by trial. A match is only ever reported after checking it in full.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from worldhost_grading.generated import Id


class Shape(NamedTuple):
    """A changed row with its generated ids taken out, and those ids in order."""

    rest: Hashable
    ids: tuple[Id, ...]


Colours: TypeAlias = dict[Id, int]


def same_but_for_ids(one: Sequence[Shape], other: Sequence[Shape]) -> bool:
    """Whether renaming the ids of `one`, consistently, can make its rows those of `other`."""
    # Match each group of linked rows by itself. One search over many similar groups is slow.
    spare: dict[Hashable, list[list[Shape]]] = {}
    for group in _linked_groups(other):
        spare.setdefault(_contents(group), []).append(group)
    for group in _linked_groups(one):
        candidates = spare.get(_contents(group), [])
        twin = next((c for c in candidates if _search(group, c, _blank(group), _blank(c))), None)
        if twin is None:
            return False
        candidates.remove(twin)
    return not any(spare.values())


def _linked_groups(rows: Sequence[Shape]) -> Iterator[list[Shape]]:
    """Split `rows` into groups that share no id with each other."""
    holders: dict[Id, list[int]] = {}
    for number, shape in enumerate(rows):
        for each in shape.ids:
            holders.setdefault(each, []).append(number)
    seen: set[int] = set()
    for first in range(len(rows)):
        group, waiting = [], [first]
        while waiting:
            number = waiting.pop()
            if number not in seen:
                seen.add(number)
                group.append(rows[number])
                waiting += (other for each in rows[number].ids for other in holders.pop(each, ()))
        if group:
            yield group


def _contents(rows: Sequence[Shape]) -> Hashable:
    return frozenset(Counter(shape.rest for shape in rows).items())


def _blank(rows: Sequence[Shape]) -> Colours:
    return {each: 0 for shape in rows for each in shape.ids}


def _recolour(rows: Sequence[Shape], colours: Colours, palette: dict[Hashable, int]) -> Colours:
    """Give two ids the same new colour only if they had one and appear in rows that are alike."""
    uses: dict[Id, list[tuple[int, int]]] = {each: [] for each in colours}
    for shape in rows:
        row = palette.setdefault((shape.rest, *(colours[i] for i in shape.ids)), len(palette))
        for position, each in enumerate(shape.ids):
            uses[each].append((row, position))
    return {
        each: palette.setdefault((colours[each], tuple(sorted(used))), len(palette))
        for each, used in uses.items()
    }


def _renamed(rows: Sequence[Shape], names: Mapping[Id, Id]) -> Counter[Shape]:
    return Counter(Shape(shape.rest, tuple(names[each] for each in shape.ids)) for shape in rows)


def _search(one: Sequence[Shape], other: Sequence[Shape], left: Colours, right: Colours) -> bool:
    """Whether some pairing of ids of equal colour turns `one` into `other`."""
    known = -1
    while len(set(left.values())) > known:
        known = len(set(left.values()))
        palette: dict[Hashable, int] = {}
        left, right = _recolour(one, left, palette), _recolour(other, right, palette)
        if Counter(left.values()) != Counter(right.values()):
            return False
    pairs = zip(
        sorted(left, key=left.__getitem__), sorted(right, key=right.__getitem__), strict=True
    )
    if _renamed(one, dict(pairs)) == Counter(other):
        return True
    # Several ids still share a colour. Pair one of them with each candidate in turn.
    sizes = Counter(left.values())
    tied = next((each for each, colour in left.items() if sizes[colour] > 1), None)
    return tied is not None and any(
        _search(one, other, {**left, tied: -1}, {**right, guess: -1})
        for guess, colour in right.items()
        if colour == left[tied]
    )
