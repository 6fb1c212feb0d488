"""Merges the findings about scenarios that share a cause, so that one mistake makes one line."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from worldhost import Scenario
from worldhost.lint import Finding
from worldhost_lints.ignores import ignored_codes

# How many faults of a group are still shown one by one: if one correction mends them all, and if
# they only look alike, so that the author needs each of them.
_MOST_WITH_ONE_FIX = 2
_MOST_ALIKE = 20
_PARTICULARS = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|[\w-]*\d[\w-]*""")


class Fault(NamedTuple):
    """Something wrong with one scenario. `message` continues the sentence "scenario 'ID'"."""

    scenario: Scenario
    message: str
    fix: str
    # Equal for the faults of a group. By default, the message.
    cause: Hashable = None
    # Whether one correction, such as to a tool, mends the whole group.
    has_one_fix: bool = False


def without_particulars(text: str) -> str:
    """`text` without its quoted values, numbers and keys, which differ from task to task."""
    return _PARTICULARS.sub("_", text)


def grouped(code: str, faults: Iterable[Fault]) -> Iterator[Finding]:
    """One finding for each cause, and then for each line that declares many scenarios."""
    # Silenced ones go first, or a comment on the first of a group would silence all of it.
    ignored = cache(ignored_codes)
    heard = []
    for fault in faults:
        path, line = fault.scenario.origin or ("", 0)
        if code not in ignored(Path(path)).get(line, ()):
            heard.append(fault)

    rare: list[Fault] = []
    for group in _groups(heard, lambda fault: fault.cause or fault.message):
        if len(group) > (_MOST_WITH_ONE_FIX if group[0].has_one_fix else _MOST_ALIKE):
            yield _finding(group)
        else:
            rare += group
    for group in _groups(rare, lambda fault: (fault.scenario.origin, fault.fix)):
        if len({fault.scenario for fault in group}) > _MOST_ALIKE:
            yield _finding(group)
        else:
            yield from (_finding([fault]) for fault in group)


def _groups(faults: Iterable[Fault], key: Callable[[Fault], Hashable]) -> Iterable[list[Fault]]:
    found: dict[Hashable, list[Fault]] = defaultdict(list)
    for fault in faults:
        found[key(fault)].append(fault)
    return found.values()


def _finding(group: Sequence[Fault]) -> Finding:
    first = group[0]
    _, *others = dict.fromkeys(fault.scenario.id for fault in group)
    message = f"scenario '{first.scenario.id}' {first.message}"
    if others:
        named = ", ".join(others[:3]) + (", ..." if others[3:] else "")
        message += f" (and {len(others):,} more like it: {named})"
    path, line = first.scenario.origin or (None, None)
    return Finding(message, first.fix, path, line)
