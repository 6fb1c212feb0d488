"""Finds where in a JSON document the rows are, and what a dotted heading names in a row."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from worldhost_authoring.importing.source import shown
from worldhost_authoring.importing.tables import Headings, fold

# In a path, every member of an object that has its rows under their ids.
ANY_KEY = "*"
MISSING = object()

Path = tuple[str, ...]

_ENVELOPES = frozenset(
    {"data", "items", "results", "result", "records", "rows", "value", "values", "entries", "nodes"}
)


def follow(value: Any, heading: str) -> Any:
    """What `owner.login` or `labels[0].name` names. `labels.name` gives a list of every name."""
    steps = re.findall(r"[^.\[\]]+", heading)
    for at, step in enumerate(steps):
        if isinstance(value, dict):
            keys = [step] if step in value else [key for key in value if fold(key) == fold(step)]
            value = value[keys[0]] if keys else MISSING
        elif isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        elif isinstance(value, list):
            found = [follow(item, ".".join(steps[at:])) for item in value]
            present = [each for each in found if each is not MISSING]
            return present if present or not found else MISSING
        elif value is not None:
            return MISSING
    return value


def with_paths(record: dict[str, Any], headings: Headings) -> dict[str, Any]:
    """The record, with a key for each path that `--column` names in it."""
    flat = dict(record)
    for heading in headings.paths:
        if heading not in record:
            root = re.split(r"[.\[]", heading)[0]
            if headings.column(root) in (None, headings.column(heading)):
                flat.pop(root, None)
            value = follow(record, heading)
            if value is not MISSING:
                flat[heading] = value
    return flat


class _Place(NamedTuple):
    path: Path
    # How many columns its first row names.
    columns: int
    is_many: bool


def _columns_named(value: Any, headings: Headings) -> int:
    while isinstance(value, list) and value:
        value = value[0]
    if not isinstance(value, dict):
        return 0
    return len(set(map(headings.column, with_paths(value, headings))) - {None})


def _places(value: Any, path: Path, headings: Headings) -> Iterator[_Place]:
    """Where rows might be, below a value that is not taken as a row itself."""
    while isinstance(value, list) and value:
        value = value[0]
    if not isinstance(value, dict):
        return
    others = {key: child for key, child in value.items() if not headings.column(key)}
    counts = [_columns_named(child, headings) for child in value.values()]
    is_keyed = len(others) == len(value) and all(isinstance(c, dict) for c in value.values())
    has_ids = len(value) > 1 or re.search(r"[\d@]", "".join(value))
    if is_keyed and has_ids and all(counts) and not _ENVELOPES.intersection(value):
        yield _Place((*path, ANY_KEY), max(counts), True)
        return
    for key, child in others.items():
        count, is_list = _columns_named(child, headings), isinstance(child, list)
        inner = [] if count else list(_places(child, (*path, key), headings))
        yield from inner
        is_named = is_list and fold(key) == fold(headings.table.name)
        if child == {}:
            yield _Place((*path, key, ANY_KEY), 0, False)
        elif count or child == [] or (is_named and not inner):
            yield _Place((*path, key), count, is_list)


def find_rows(outline: Any, is_alone: bool, headings: Headings) -> Path:
    """The path to the rows of a file whose first document has this outline; () for a row itself."""
    source, table = headings.source, headings.table
    own = _columns_named(outline, headings)
    places = list(_places(outline, (), headings))
    if own:
        # The document may be a row with lists of other things in it, or rows in an envelope.
        places = [place for place in places if place.is_many or place.path[-1] in _ENVELOPES]
    named = [
        p for p in places if fold(table.name) in map(fold, p.path) and (p.is_many or p.columns)
    ]
    filled = [place for place in places if place.columns]
    found = named or [place for place in filled if place.is_many] or filled
    if not found and not own:
        found = sorted(places, key=lambda place: place.path[-1] not in _ENVELOPES)[:1]
    if own:
        found = [place for place in found if _outweighs(place, own, place in named, is_alone)]
    options = [".".join(place.path) for place in found]
    if len(found) == 1 and own > 1 and not named and found[0].path[0] not in _ENVELOPES:
        options.append(".")
    if len(options) > 1:
        raise source.error(
            f"it is a JSON object, and the rows could be under any of "
            f"{', '.join(map(shown, options))}; choose with --rows {source.table}=PATH, where . "
            "means the object itself"
        )
    if found and not named:
        source.note(f"the rows are those under {shown(options[0])}")
    if not found and is_alone:
        _refuse_columns(outline, headings)
    return found[0].path if found else ()


def _outweighs(place: _Place, own: int, is_named: bool, is_alone: bool) -> bool:
    """Whether `place` has the rows, although the document itself names `own` columns."""
    is_envelope = is_named or place.path[0] in _ENVELOPES
    if not is_alone:
        return is_envelope and place.is_many and place.columns > own
    if is_envelope and place.is_many:
        return place.columns >= own or own == 1
    return place.columns > own


def _refuse_columns(outline: Any, headings: Headings) -> None:
    """pandas writes these by default, and read as one row they would fill text columns."""
    if isinstance(outline, dict) and _columns_named(outline, headings) > 1:
        shapes = {
            tuple(each) if isinstance(each, dict) else isinstance(each, list)
            for each in outline.values()
        }
        if len(shapes) == 1 and all(shapes):
            raise headings.source.error(
                "it is a JSON object of columns, each with the values of every row; export an "
                "array of rows (in pandas, orient='records'), or if it is one row, pass --rows ."
            )
