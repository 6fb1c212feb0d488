"""Whether two sets of rows are the same but for the names of their generated ids.

This is graph isomorphism. Ids are coloured by the rows that they appear in until the colours stop
splitting, and ties are broken by trial. A match is only ever reported after checking it in full.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from worldhost.grading.generated import Id


class Shape(NamedTuple):
    """A changed row with its generated ids taken out, and those ids in order."""

    rest: Hashable
    ids: tuple[Id, ...]


Colours: TypeAlias = dict[Id, int]


def same_but_for_ids(one: Sequence[Shape], other: Sequence[Shape]) -> bool:
    blank = [{each: 0 for shape in side for each in shape.ids} for side in (one, other)]
    return _search(one, other, blank[0], blank[1])


def _recolour(rows: Sequence[Shape], colours: Colours, palette: dict[Hashable, int]) -> Colours:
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
    known = -1
    while (colours := len(set(left.values()))) > known:
        known = colours
        palette: dict[Hashable, int] = {}
        left, right = _recolour(one, left, palette), _recolour(other, right, palette)
        if Counter(left.values()) != Counter(right.values()):
            return False
    pairs = zip(
        sorted(left, key=left.__getitem__), sorted(right, key=right.__getitem__), strict=True
    )
    if _renamed(one, dict(pairs)) == Counter(other):
        return True
    if Counter(shape.rest for shape in one) != Counter(shape.rest for shape in other):
        return False
    sizes = Counter(left.values())
    tied = next((each for each, colour in left.items() if sizes[colour] > 1), None)
    return tied is not None and any(
        _search(one, other, {**left, tied: -1}, {**right, guess: -1})
        for guess, colour in right.items()
        if colour == left[tied]
    )
