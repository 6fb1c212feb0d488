"""Finding where a text puts a right fact in a list with its rivals."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from worldhost_grading.prose import Prose

_JOINING_WORDS = "and or maybe perhaps possibly either also else vs versus a an the"
_JOINERS = frozenset(_JOINING_WORDS.split())
# What may stand between the items of a list. A colon, a bracket or a sum's sign may not.
_SEPARATOR = re.compile(r"""[\s,;/|&•·*_`"'“”$€£#%\[\]\u200b-\u200d]*""")
_LONGEST_LINK = 6


class _Item(NamedTuple):
    span: range
    is_right: bool


def listed(said: Prose, right: Iterable[range], rivals: set[range], others: set[range]) -> set[int]:
    """Where each fact starts that is only an item in a list with wrong ones.

    Any list with one of `rivals` counts. `others` are facts of the same form that may be there for
    another reason, so they count only in a choice, or in a text that is nothing but a list.
    """
    items = {span.start: _Item(span, False) for span in [*rivals, *others]}
    items |= {span.start: _Item(span, True) for span in right}
    ordered = [items[start] for start in sorted(items)]
    covered = {place for item in ordered for place in item.span}
    is_bare = all(at in covered or word in _JOINERS for at, word in enumerate(said.tokens))
    found: set[int] = set()
    for run in [ordered] if is_bare else _runs(said, ordered):
        wrong = [item.span for item in run if not item.is_right]
        if not wrong:
            continue
        words = said.tokens[run[0].span.start : run[-1].span.stop]
        is_list = not rivals.isdisjoint(wrong) and (
            len(run) > 2 or "and" in words or _ends_a_clause(said, run[-1].span, run[0].span)
        )
        if is_bare or is_list or "or" in words:
            found.update(item.span.start for item in run if item.is_right)
    return found


def _runs(said: Prose, items: list[_Item]) -> Iterator[list[_Item]]:
    run: list[_Item] = []
    for item in items:
        if run and not _are_linked(said, run[-1].span, item.span):
            yield run
            run = []
        run.append(item)
    yield run


def _are_linked(said: Prose, first: range, second: range) -> bool:
    """Whether two facts are neighbours in a list: "9, 10", or "9 items or 10 items"."""
    if second.start - first.stop > _LONGEST_LINK:
        return False
    between = said.tokens[first.stop : second.start]
    words = tuple(word for word in between if word not in _JOINERS)
    gaps = said.gaps[first.stop : second.start + 1]
    if not words:
        return "or" in between or all(map(_SEPARATOR.fullmatch, gaps))
    # The list may hold items that are not known to be candidates: "cotton, wool, leather".
    if sum("," in gap or "•" in gap for gap in gaps) + (between[-1] in ("and", "or")) > len(words):
        return True
    # Other words must be ones that each item has, after it or before it.
    after = _plain_words(said, second.stop, second.stop + _LONGEST_LINK)
    before = _plain_words(said, max(first.start - _LONGEST_LINK, 0), first.start)
    return any(
        after[:cut] == words[:cut] and before[len(before) - len(words[cut:]) :] == words[cut:]
        for cut in range(len(words) + 1)
    )


def _plain_words(said: Prose, start: int, stop: int) -> tuple[object, ...]:
    return tuple(word for word in said.tokens[start:stop] if word not in _JOINERS)


def _ends_a_clause(said: Prose, last: range, first: range) -> bool:
    """Two items are no list in "out of 12, 10 are left", where the second starts a clause."""
    has_own_words = last.start > first.stop
    return has_own_words or last.stop == len(said.tokens) or said.gaps[last.stop] != " "
