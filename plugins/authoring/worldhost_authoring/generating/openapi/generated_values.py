"""Python for the values that a server makes itself: ids and times."""

from __future__ import annotations

import re
from typing import Any

from worldhost_authoring.generating.openapi.samples import runs_of
from worldhost_authoring.generating.openapi.storage import Column, Storage
from worldhost_authoring.generating.source import call, dict_of, literal

_HEX = "0123456789abcdef"
_A_UUID = "8c5e1b0e-51a4-4d4c-9f0a-3f6f6f0c1d2e"


def present_time(column: Column, example: Any) -> str:
    """The time, in the form that the column's schema or its example shows."""
    if column.shape.kind != "string":
        is_milliseconds = isinstance(example, int | float) and example > 10**11
        return "ctx.clock.ms()" if is_milliseconds else "ctx.clock.ms() // 1000"
    if column.shape.get("format") == "date":
        return 'current_time(ctx, "%Y-%m-%d")'
    if "2822" in column.shape.get("format", ""):
        return 'current_time(ctx, "%a, %d %b %Y %H:%M:%S +0000")'
    has_fraction = isinstance(example, str) and re.search(r":\d\d\.\d", example)
    return "ctx.clock.iso()" if has_fraction else "current_time(ctx)"


def new_id(storage: Storage, column: Column, keys: dict[str, str], example: Any) -> str | None:
    """A new id in the form that the schema or the example shows. None if SQLite numbers it."""
    shape = column.shape
    if storage.is_numbered and storage.key == [column]:
        return None
    if shape.kind != "string":
        within = keys if column is storage.lookup and storage.key == storage.address else {}
        method = f"{storage.entity.constant}.next_number"
        return call(method, "ctx", literal(column.name), dict_of(within))
    if shape.get("format") == "uuid" or (shape.fits(_A_UUID) and _is_uuid(example)):
        return "ctx.ids.uuid()"
    for prefix, length, alphabet in _forms(column, example):
        if shape.fits(prefix + alphabet[-1] * length):
            letters = () if alphabet == _HEX else (literal(alphabet),)
            return call("random_id", "ctx", literal(prefix), str(length), *letters)
    return "ctx.ids.uuid()"


def _is_uuid(example: Any) -> bool:
    return bool(re.fullmatch(r"\w{8}(-\w{4}){3}-\w{12}", str(example)))


def _forms(column: Column, example: Any) -> list[tuple[str, int, str]]:
    """Each is a prefix, and the length and alphabet of the rest."""
    shape, forms = column.shape, []
    runs = runs_of(shape.get("pattern", ""))
    if runs and len(runs[-1].alphabet) > 1:
        prefix = "".join(run.alphabet[0] * run.least for run in runs[:-1])
        room = shape.get("maxLength", 1000) - len(prefix)
        length = max(runs[-1].least, shape.get("minLength", 0) - len(prefix), min(12, room))
        forms.append((prefix, min(length, runs[-1].most), runs[-1].alphabet))
    prefixed = re.fullmatch(r"([A-Za-z]{1,8}[_-])(\w+)", example) if type(example) is str else None
    if prefixed:
        forms.append((prefixed[1], max(len(prefixed[2]), 12), _HEX))
    if not shape.fits(_A_UUID):
        forms.append(
            ("", max(min(shape.get("maxLength", 24), 24), shape.get("minLength", 0)), _HEX)
        )
    return forms
