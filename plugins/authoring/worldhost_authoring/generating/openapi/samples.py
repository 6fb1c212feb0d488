"""Values that fit a shape: the description's examples, or else made-up ones."""

from __future__ import annotations

import math
import re
import string
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from worldhost_authoring.generating.names import words
from worldhost_authoring.generating.openapi.shapes import Shape

_DEEPEST = 5
_LONGEST = 2000
_FORMATS = {
    "date-time": "2026-05-0{}T09:00:00Z",
    "date": "2026-05-0{}",
    "time": "0{}:00:00Z",
    "email": "person{}@example.com",
    "uuid": "00000000-0000-4000-8000-00000000000{}",
    "uri": "https://example.com/{}",
    "url": "https://example.com/{}",
    "hostname": "host{}.example.com",
    "ipv4": "192.0.2.{}",
    "ipv6": "2001:db8::{}",
    "byte": "c2FtcGx{}",
}
_CHECKED_FORMATS = {
    "date-time": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)",
    "date": r"\d{4}-\d\d-\d\d",
    "uuid": r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
}
_WORDS = ("Alder", "Birch", "Cedar", "Hazel", "Juniper", "Laurel", "Maple", "Rowan", "Willow")
_ALPHABET = string.digits + string.ascii_letters
_ATOM = re.compile(r"(\[(?:\\.|[^\]])+\]|\\.|[^\\\[()|])(?:\{(\d+)(?:,(\d*))?\}|([+*?]))?")


@dataclass(frozen=True)
class Run:
    """A part of a pattern: from `least` to `most` of these characters."""

    alphabet: str
    least: int
    most: int


def runs_of(pattern: str) -> list[Run]:
    """The parts of a simple regular expression, taking the first of any alternatives."""
    plain = re.sub(r"\((?:\?:)?([^()|]*)[^()]*\)\??", r"\1", pattern).partition("|")[0]
    runs = []
    for atom, least, most, sign in _ATOM.findall(plain.removeprefix("^").removesuffix("$")):
        with suppress(re.error):
            alphabet = "".join(c for c in _ALPHABET if re.fullmatch(atom, c))
            if re.search("[a-z]", alphabet):
                alphabet = re.sub("[A-Z]", "", alphabet)
            low = min(int(least), _LONGEST) if least else int(sign in ("+", ""))
            high = int(most) if most else 64 if sign in ("+", "*") else low
            runs.append(Run(alphabet or atom.strip("[]")[-1:] or "]", low, high))
    return runs


def valid(value: Any, shape: Shape) -> bool:
    """Whether the value fits, in its format too, and SQLite and the tools can hold it."""
    form = _CHECKED_FORMATS.get(shape.get("format", ""))
    if form and isinstance(value, str) and not re.fullmatch(form, value):
        return False
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return False
    return value is not None and shape.fits(value)


def as_example(value: Any, shape: Shape) -> Any:
    """The example if it fits, else None. YAML often makes a number of one that is text."""
    if shape.kind == "string" and type(value) in (int, float):
        value = str(value)
    return value if valid(value, shape) else None


def example_of(shape: Shape, depth: int = 0) -> Any:
    """The shape's own example, or one made of those of its parts, or None."""
    for each in shape.get("examples", ()):
        if as_example(each, shape) is not None:
            return as_example(each, shape)
    if depth > 2:
        return None
    if shape.kind == "array":
        return as_example([example_of(shape.items, depth + 1)], shape)
    members = {name: example_of(each, depth + 1) for name, each in shape.properties.items()}
    known = {name: value for name, value in members.items() if value is not None}
    return as_example(known, shape) if known else None


def samples_of(name: str, shape: Shape) -> tuple[Any, ...]:
    """A few different values for a call to send."""
    made = [made_up(name, shape, number) for number in (3, 4, 5)]
    fitting = [each for each in [*made, example_of(shape)] if valid(each, shape)]
    return tuple(made if shape.kind == "file" else fitting)


def neutral(name: str, shape: Shape) -> Any:
    """What a required field holds until something sets it."""
    empty: dict[str, Any] = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}
    plain = None if shape.get("format") in _FORMATS else empty.get(shape.kind)
    for value in (shape.get("default"), plain, *shape.choices[:1]):
        if valid(value, shape):
            return value
    if shape.nullable:
        return None
    made = made_up(name, shape, 0)
    example = example_of(shape)
    return made if example is None or valid(made, shape) else example


def made_up(name: str, shape: Shape, number: int, depth: int = 0) -> Any:
    """A value that is likely to fit. Each number gives another, and 0 the emptiest."""
    if shape.choices:
        return shape.choices[number % len(shape.choices)]
    if shape.kind == "union":
        return made_up(name, shape.options[0], number, depth + 1) if depth < _DEEPEST else None
    if shape.kind == "boolean":
        return number % 2 == 1
    if shape.kind in ("integer", "number"):
        return _number(shape, number)
    if shape.kind == "file":
        return {"content": "Sample text", "filename": "sample.txt"}
    if shape.kind == "array":
        count = min(max(shape.get("minItems", 0), min(number, 1)), 20) if depth < _DEEPEST else 0
        return [made_up(name, shape.items, number + at, depth + 1) for at in range(count)]
    if shape.kind == "object":
        members = shape.properties if depth < _DEEPEST else {}
        return {
            key: None if each.nullable and depth else made_up(key, each, number, depth + 1)
            for key, each in members.items()
            if key in shape.required
        }
    return _text(name, shape, number)


def _number(shape: Shape, number: int) -> int | float:
    low = shape.get("minimum", shape.get("exclusiveMinimum", -math.inf))
    high = shape.get("maximum", shape.get("exclusiveMaximum", math.inf))
    near = [number, low + number, low + 1, high - 1, low, (low + high) / 2]
    values = [int(each) if each == each // 1 else each for each in near if math.isfinite(each)]
    return next((each for each in values if shape.fits(each)), number)


def _text(name: str, shape: Shape, number: int) -> str:
    form = shape.get("format") or ("email" if words(name).endswith("email") else "")
    if form in _FORMATS and shape.fits(_FORMATS[form].format(number % 9 + 1)):
        return _FORMATS[form].format(number % 9 + 1)
    shortest = min(shape.get("minLength", 0), _LONGEST)
    if shape.get("pattern"):
        runs = runs_of(shape.get("pattern"))
        missing = max(shortest - sum(run.least for run in runs), 0)
        text = ""
        for run in runs:
            extra = min(missing, run.most - run.least)
            missing -= extra
            text += run.alphabet[number % len(run.alphabet)] * (run.least + extra)
        return text
    word = _WORDS[(number + len(name)) % len(_WORDS)]
    text = "" if not number else word if words(name).endswith("name") else f"{word} {words(name)}"
    longest = shape.get("maxLength", _LONGEST)
    return text[:longest].ljust(shortest, "x")
