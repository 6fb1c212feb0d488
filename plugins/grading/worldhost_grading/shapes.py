"""Rows with their generated ids and timestamps taken out, so that two episodes' can be compared."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from typing import Any

from worldhost_grading.generated import Generated, Id
from worldhost_grading.keys import Column, Keys, names_table
from worldhost_grading.outcome import Change, Outcome
from worldhost_grading.patterns import NAMES_AN_ID
from worldhost_grading.renaming import Shape
from worldhost_grading.stamps import Stamps
from worldhost_grading.times import TIME_TEXT, is_during, records_a_write
from worldhost_grading.values import as_data, frozen, leaves
from worldhost_grading.world_made import WorldMade

_WORD_START, _WORD_END = re.compile(r"(?<!\w)\S"), re.compile(r"(?!\w)")
# A number in text, with the word and the `#` that may say what it is the number of.
_MENTION = re.compile(
    r"(?:(?<![^\W\d])([^\W\d]{1,64})[ /])?(#?)(?<![\w.,-])([1-9]\d{0,18})(?!\w|[.,]\d)"
)
# An amount often equals a small id, so it takes a name such as these to suspect a reference.
_OFTEN_BY_CHANCE = range(101)
_NAMES_A_ROLE = re.compile(
    r"(^|_)(by|to|from|of|for|about|ref|fk|key|owner|author|parent|child|assignee|manager|boss"
    r"|lead|sender|recipient|creator|reporter|reviewer|buyer|seller|holder|member|subject|target"
    r"|source|who|user|customer|contact)s?$"
)


class Shaper:
    """Takes the generated ids and timestamps out of the rows of one episode, `side`."""

    def __init__(
        self, side: Outcome, stamps: Stamps, keys: Keys, generated: Generated, world_made: WorldMade
    ) -> None:
        self._world_made = world_made
        self.side, self.stamps, self.keys = side, stamps, keys
        self.generated, ids = generated, generated.ids
        self.texts = {each.value: each for each in ids if isinstance(each.value, str)}
        self.numbers: dict[int, list[Id]] = {}
        for each in ids:
            if isinstance(each.value, int):
                self.numbers.setdefault(each.value, []).append(each)
        # The lengths of the ids to look for inside text. Ids of digits alone are left out,
        # because any equal number in the text would be mistaken for one.
        self.lengths = sorted({len(t) for t in self.texts if not t.isdigit()}, reverse=True)
        self.found: list[Id] = []

    def shape(self, change: Change, columns: Sequence[str], ignored: frozenset[Column]) -> Shape:
        """The comparable form of a change. Of an `ignored` column, only the name is kept."""
        self.found = []
        if change.op == "delete":
            return Shape((change.place, change.op, self._key(change)), ())
        cells = tuple(
            (name,) if (change.place, name) in ignored else (name, self.cell(change, name))
            for name in columns
        )
        key = self._key(change) if change.op == "update" else None
        return Shape((change.place, change.op, key, cells), tuple(self.found))

    def _key(self, change: Change) -> Hashable:
        """The comparable form of an old row's key. The world may have inserted that row."""
        return tuple(
            self._world_made.label(change, name, value, self.keys) or frozen(value)
            for name, value in change.key.items()
        )

    def cell(self, change: Change, column: str) -> Hashable:
        """The comparable form of one column's new value."""
        value = change.new[column]
        label = self._world_made.label(change, column, value, self.keys)
        if label is not None:
            return label
        # A new row's `updated_at` may be empty or set, so that correcting the row costs nothing.
        is_stamp = change.op == "insert" and records_a_write(column)
        if is_stamp and (value is None or is_during(value, self.side.period)):
            return ("stamp",)
        is_counter = change.op == "insert" and (change.place, column) in self.generated.counters
        if is_counter and value is not None:
            return ("counter",)
        return self._value(as_data(value), change, column, None)

    def _split(self, text: str) -> list[str]:
        """`text` in parts, of which every second one is an id."""
        parts: list[str] = []
        done = 0
        for word in _WORD_START.finditer(text) if self.lengths else ():
            start = word.start()
            for length in self.lengths if start >= done else ():
                part = text[start : start + length]
                end = start + len(part)
                if part in self.texts and not part.isdigit() and _WORD_END.match(text, end):
                    parts += text[done:start], part
                    done = end
                    break
        return [*parts, text[done:]]

    def _take(self, generated: Id) -> Hashable:
        """Note that the row uses this id, and return what stands in its place."""
        self.found.append(generated)
        return generated.family

    def _value(self, value: Any, change: Change, column: str, json_key: str | None) -> Hashable:
        if isinstance(value, dict):
            keys = sorted(value)
            return ("object", *((k, self._value(value[k], change, column, k)) for k in keys))
        if isinstance(value, list):
            return ("array", *(self._value(v, change, column, json_key or column) for v in value))
        offset = self.stamps.offset(value, column, change, self.side)
        if offset is not None:
            return ("time", offset)
        if type(value) is int and value in self.numbers:
            return self._number(value, change, column, json_key)
        if not isinstance(value, str):
            return frozen(value)
        if value in self.texts:
            return self._take(self.texts[value])
        shaped: list[Hashable] = ["text"]
        for position, part in enumerate(self._split(value)):
            if position % 2:
                shaped.append(self._take(self.texts[part]))
                continue
            for words in TIME_TEXT.split(part):
                shaped += self._mentions(words, change) if self.numbers else [words]
            for time in TIME_TEXT.findall(part):
                offset = self.stamps.offset(time, column, change, self.side)
                shaped.append(("time", time if offset is None else offset))
        return tuple(shaped)

    def _mentions(self, text: str, change: Change) -> list[Hashable]:
        """`text` in parts, with each mention of a numeric id, such as "order #3", taken out."""
        parts: list[Hashable] = []
        done = 0
        for mention in _MENTION.finditer(text):
            number = int(mention[3])
            meant = self._meant(number, mention[1], bool(mention[2]), change)
            if meant:
                parts += text[done : mention.start(3)], *map(self._take, meant)
                # If it could be one of several ids, the number itself must match too.
                done = mention.end(3) if len(meant) == 1 else mention.start(3)
        return [*parts, text[done:]]

    def _meant(self, number: int, word: str | None, has_sign: bool, change: Change) -> list[Id]:
        """The ids that `number` may be, in text where it follows `word` and perhaps a `#`."""
        candidates = sorted(self.numbers.get(number, ()), key=repr)
        if candidates and word:
            named = [
                each
                for each in candidates
                if names_table(word, each.place.table)
                or each.column.lower() in (f"{word.lower()}_id", f"{word.lower()}id")
            ]
            if named or any(names_table(word, table) for table in self.keys.table_names):
                return named
        return [
            each
            for each in (candidates if has_sign else ())
            if each.place == change.place or (each.place, each.column) in self.keys.referenced
        ]

    def _number(self, value: int, change: Change, own: str, json_key: str | None) -> Hashable:
        """The comparable form of an integer that equals a generated id, perhaps by chance.

        It counts as that id if a foreign key or the column's name says that it refers to it.
        """
        column = change.place, own
        candidates, name = self.numbers[value], json_key or own
        origin = self.keys.origin(*column) if json_key is None else None
        for each in candidates:
            if origin == (each.place, each.column):
                return self._take(each)
        is_own_key = json_key is None and name == "id" and name in self.keys.unique[column[0]]
        if (origin and origin != column) or is_own_key:
            return value
        if not NAMES_AN_ID.search(name):
            candidates = [each for each in candidates if self._may_refer(each, change, name)]
            if not candidates:
                return value
        elif any(names_table(name, table) for table in self.keys.table_names):
            named = [each for each in candidates if names_table(name, each.place.table)]
            return tuple(map(self._take, named)) or value
        # The name does not say which table it refers to, so the number itself must match too.
        return (value, *map(self._take, sorted(candidates, key=repr)))

    def _may_refer(self, generated: Id, change: Change, name: str) -> bool:
        """Whether a number in the column `name`, which no foreign key explains, may be this id.

        If so, it must be the solution's number and also mean the same row. That forgives nothing.
        """
        if self.generated.ids[generated] is change:
            return False
        call = self.side.history(change)[-1].i
        given = leaves(self.side.calls[call].arguments) if call is not None else ()
        names = [name, *(argument for argument, leaf in given if leaf == generated.value)]
        return generated.value not in _OFTEN_BY_CHANCE or any(
            _NAMES_A_ROLE.search(each.lower())
            or NAMES_AN_ID.search(each)
            or names_table(each, generated.place.table)
            or each == generated.column.removesuffix("_id")
            for each in names
        )
