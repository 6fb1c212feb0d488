"""Other valid values for an argument or an answer, drawn from the schema and the starting rows."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Any, NamedTuple

from worldhost import Instance
from worldhost.sqlite import quote, schema_name
from worldhost_grading.outcome import Place
from worldhost_grading.patterns import NAMES_AN_ID
from worldhost_grading.values import as_data, is_number, leaves

_MOST_ROWS = 2000
_MOST_COMPARED = 200
_OTHER_TEXT = "Something else entirely"
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Field(NamedTuple):
    """A column, or a key inside the JSON that a column holds."""

    place: Place
    name: str


def form_of(schema: Mapping[str, Any], root: Mapping[str, Any]) -> Mapping[str, Any]:
    """`schema` with its reference followed, and of a union, the first form that is not null."""
    if "$ref" in schema:
        return form_of(root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2], {}), root)
    forms = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
    forms = [each for each in forms if each.get("type") != "null"]
    return form_of(forms[0], root) if forms else schema


def nearby(value: Any) -> list[Any]:
    """Values of the same form as `value`, made without looking at any row."""
    if isinstance(value, bool):
        return [not value]
    if is_number(value):
        return [round(value + step, 10) for step in (1, -1, 10, 2)]
    if not isinstance(value, str):
        return []
    if _DATE.match(value):
        with suppress(ValueError, OverflowError):
            day = date.fromisoformat(value[:10])
            return [f"{day + timedelta(days)}{value[10:]}" for days in (1, -1, 7, 30)]
    last = re.search(r"\d{1,18}(?=\D*$)", value)
    if last is None or " " in value:
        return []
    numbers = [f"{int(last[0]) + step:0{len(last[0])}}" for step in (1, 2, 3, 10)]
    return [value[: last.start()] + number + value[last.end() :] for number in numbers]


class Samples:
    """The first rows of each table of a starting state. With no instance, there are none."""

    def __init__(self, instance: Instance | None) -> None:
        self.rows: dict[Place, list[dict[str, Any]]] = {}
        self.keys: dict[Place, list[str]] = {}
        # For each field, its values, each with the first row that holds it.
        self._values: dict[Field, dict[Any, dict[str, Any]]] = {}
        if instance is None:
            return
        db = instance.inspect()
        for node in instance.composition():
            schema = quote(schema_name(node.path))
            query = f"SELECT name FROM {schema}.sqlite_schema WHERE type = 'table' AND rootpage > 0"
            for name in sorted(row["name"] for row in db.rows(query)):
                if not name.startswith(("sqlite_", "_")):
                    place = Place(node.path, name)
                    self._add(place, db.rows(f"SELECT * FROM {place.sql} LIMIT {_MOST_ROWS}"))

    def _add(self, place: Place, rows: Sequence[Mapping[str, Any]]) -> None:
        self.rows[place] = [dict(row) for row in rows]
        for row in self.rows[place]:
            for column, cell in row.items():
                for name, value in leaves(as_data(cell), column):
                    if isinstance(value, str | int | float):
                        self._values.setdefault(Field(place, name), {}).setdefault(value, row)
        # A key is taken to be the first column, if no value of it repeats.
        first = next(iter(rows[0]), "") if rows else ""
        is_key = len(self._values.get(Field(place, first), ())) == len(rows)
        self.keys[place] = [first] if rows and is_key else []

    def fields_named(self, name: str) -> list[Field]:
        """The fields that an argument called `name` probably takes its values from."""
        stem = NAMES_AN_ID.sub("", name).lower().removesuffix("s").removesuffix("y")
        keys = [
            Field(place, key)
            for place, names in self.keys.items()
            for key in names
            if stem and place.table.lower().startswith(stem)
        ]
        keys.sort(key=lambda field: len(field.place.table))
        same = [each for each in self._values if each.name in (name, name.removesuffix("s"))]
        return list(dict.fromkeys(keys[:1] + same))

    def fields_holding(self, value: Any, name: str = "") -> list[Field]:
        """The fields in which `value` occurs, the likeliest first."""
        named = self.fields_named(name)
        # A number occurs by chance in any column of numbers.
        others = list(self._values) if isinstance(value, str) else []
        others.sort(key=lambda field: field.name not in self.keys[field.place])
        return [each for each in dict.fromkeys([*named, *others]) if value in self._values[each]]

    def is_key(self, value: Any, name: str) -> bool:
        return any(each.name in self.keys[each.place] for each in self.fields_holding(value, name))

    def values_of(self, field: Field) -> list[Any]:
        return list(self._values[field])

    def rivals(self, value: Any, name: str, generator: random.Random) -> list[Any]:
        """Other values of the field that holds `value`. Those of similar rows come first."""
        fields = self.fields_holding(value, name) or self.fields_named(name)
        if not fields:
            return []
        held = self._values[fields[0]]
        others = [each for each in held if each != value and type(each) is type(value)]
        others = generator.sample(others, min(len(others), _MOST_COMPARED))
        own = held.get(value, {})
        similar = sorted(
            others, key=lambda each: -sum(map(own.items().__contains__, held[each].items()))
        )
        pairs = zip(similar, others, strict=True)
        return list(dict.fromkeys(each for pair in pairs for each in pair))

    def other_values(
        self,
        value: Any,
        name: str,
        schema: Mapping[str, Any],
        root: Mapping[str, Any],
        generator: random.Random,
        seen: Sequence[tuple[str, Any]] = (),
    ) -> list[Any]:
        """Values to try in place of `value`, the likeliest to be accepted first.

        `seen` has the named values that the solution's calls returned.
        """
        form = form_of(schema, root)
        if "enum" in form or "const" in form:
            return [each for each in form.get("enum", ()) if each != value]
        if isinstance(value, Mapping):
            parts = form.get("properties", {})
            return _in_turn(
                [
                    [
                        {**value, key: other}
                        for other in self.other_values(
                            item, key, parts.get(key, {}), root, generator, seen
                        )
                    ]
                    for key, item in value.items()
                ]
            )
        if isinstance(value, list) and value:
            at = generator.randrange(len(value))
            item = form.get("items", {})
            others = self.other_values(value[at], name, item, root, generator, seen)
            replaced = [[*value[:at], each, *value[at + 1 :]] for each in others]
            return _in_turn([replaced, [value[:at] + value[at + 1 :]]])
        if value is None or value == []:
            drawn = [self.draw(name, schema, root, generator) for _ in range(6)]
            return [each for at, each in enumerate(drawn) if each not in (value, *drawn[:at])]
        names = {key for key, leaf in seen if leaf == value} if isinstance(value, str) else ()
        returned = [leaf for key, leaf in seen if key in names and isinstance(leaf, str)]
        is_quantity = not isinstance(value, str) and not self.is_key(value, name)
        rivals = [] if is_quantity else self.rivals(value, name, generator)[:8]
        found = _in_turn([rivals, list(dict.fromkeys(returned))[:8]]) + nearby(value)
        if isinstance(value, str):
            found += [_OTHER_TEXT if " " in value else f"other{value}"]
        return [each for each in dict.fromkeys(found) if each != value]

    def draw(
        self,
        name: str,
        schema: Mapping[str, Any],
        root: Mapping[str, Any],
        generator: random.Random,
        depth: int = 0,
    ) -> Any:
        """A value that an argument with this name and schema might accept."""
        form = form_of(schema, root)
        kind = form.get("type")
        if "enum" in form or "const" in form:
            return generator.choice(form.get("enum") or [form.get("const")])
        if kind == "boolean":
            return not schema.get("default", False)
        if depth > 3:
            return None
        if kind == "array":
            return [self.draw(name, form.get("items", {}), root, generator, depth + 1)]
        if kind == "object":
            parts = form.get("properties", {})
            return {
                key: self.draw(key, parts.get(key, {}), root, generator, depth + 1)
                for key in form.get("required", ())
            }
        wanted = (int, float) if kind in ("integer", "number") else str
        fields = self.fields_named(name)
        known = self.values_of(generator.choice(fields)) if fields else []
        known = [each for each in known if isinstance(each, wanted)]
        # A tool that makes a row needs a value that no row has yet.
        if known and generator.random() < 0.75:
            return generator.choice(known)
        if wanted is not str:
            return max(form.get("minimum", 1), 1)
        made_up = {"date": "2031-02-03", "date-time": "2031-02-03T04:05:06Z"}
        is_email = "email" in name.lower() or form.get("format") == "email"
        word = "stray@example.com" if is_email else generator.choice(["stray", "stray", "STR"])
        return made_up.get(form.get("format", ""), word)


def _in_turn(lists: Sequence[Sequence[Any]]) -> list[Any]:
    """The first item of each list, then the second of each, and so on."""

    def items() -> Iterator[Any]:
        for position in range(max(map(len, lists), default=0)):
            yield from (each[position] for each in lists if position < len(each))

    return list(items())
