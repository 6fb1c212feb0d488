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

# Up to this many places with one cause are shown one by one.
_MOST_SHOWN_APART = 2
_PARTICULARS = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|[\w-]*\d[\w-]*""")


class Fault(NamedTuple):
    """Something wrong with one scenario. `message` continues the sentence "scenario 'ID'"."""

    scenario: Scenario
    message: str
    fix: str
    # Equal for faults that one correction mends. By default, the message.
    cause: Hashable = None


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
        if len(group) > _MOST_SHOWN_APART:
            yield _finding(group)
        else:
            rare += group
    for group in _groups(rare, lambda fault: (fault.scenario.origin, fault.fix)):
        if len({fault.scenario for fault in group}) > _MOST_SHOWN_APART:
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
