"""The rows of a JSON or JSON Lines file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from worldhost_authoring.importing.jsonshape import ANY_KEY, Path, find_rows, with_paths
from worldhost_authoring.importing.jsontext import Scanner
from worldhost_authoring.importing.source import Row, shown
from worldhost_authoring.importing.tables import Headings

_REMEMBERED_SHAPES = 1000


class _SharedLine(int):
    """A line with several rows on it, which a message tells apart by the row's number."""

    row: int

    def __format__(self, spec: str) -> str:
        return f"{int(self)} (row {self.row})"


class JsonFile:
    """Documents, one after another or in an array. Each is a row, or has rows at one path."""

    delimiter = None
    is_exact = True

    def __init__(self, headings: Headings, encoding: str) -> None:
        self.source = headings.source
        self._headings = headings
        self._encoding = encoding
        self._path = self._find_path()

    def how_to_skip(self, line: int) -> str:
        # One line may hold many rows.
        return "remove it"

    @contextmanager
    def _scan(self, report: bool = False) -> Iterator[Scanner]:
        with self.source.path.open(encoding=self._encoding) as file:
            yield Scanner(self.source, file, report)

    def _find_path(self) -> Path:
        with self._scan() as scanner:
            if not scanner.peek():
                raise self.source.error("the file is empty; export it again")
            if self.source.options.rows is not None:
                self.source.use("rows")
                return tuple(filter(None, self.source.options.rows.split(".")))
            in_array = False
            while scanner.take("["):
                in_array = True
            if scanner.peek() != "{":
                return ()
            outline = scanner.outline()
            return find_rows(outline, not in_array and not scanner.peek(), self._headings)

    def _values(self, scanner: Scanner, path: Path, key: str | None) -> Iterator[tuple[int, Any]]:
        """What stands at `path` in the next value. `key` is the id that it stands under."""
        opening, line = scanner.peek(), scanner.line
        if scanner.take("["):
            while not scanner.take("]"):
                # A page may be an array itself, but an array of values is a row of the wrong kind.
                if scanner.peek() == "[" and not path:
                    line, inner = scanner.line, scanner.value()
                    is_page = all(isinstance(each, dict) for each in inner)
                    yield from ((line, each) for each in (inner if is_page else [inner]))
                else:
                    yield from self._values(scanner, path, None)
        elif not path:
            yield line, self._with_key(scanner.value(), key)
        elif opening == "{" and scanner.take("{"):
            is_there = path[0] == ANY_KEY
            for name in scanner.members():
                if path[0] in (ANY_KEY, name):
                    is_there = True
                    yield from self._values(scanner, path[1:], name if path[0] == ANY_KEY else key)
                else:
                    scanner.skip()
            if not is_there:
                self._lacks(path, line)
        else:
            scanner.skip()
            self._lacks(path, line)

    def _lacks(self, path: Path, line: int) -> None:
        if not self.source.skips(line):
            raise self.source.error(
                f"the rows are read from {shown('.'.join(self._path))}, but this JSON value has "
                f"no {shown(path[0])}; pass --rows PATH, or {self.source.skip_hint(line)}",
                line,
            )

    def _with_key(self, value: Any, key: str | None) -> Any:
        """The id that a row stands under fills the column that `*` names, or else its key."""
        if key is None or not isinstance(value, dict):
            return value
        if ANY_KEY in self.source.options.renames:
            return {ANY_KEY: key, **value}
        keys = [column for column in self._headings.table.columns.values() if column.is_key]
        given = set(map(self._headings.column, with_paths(value, self._headings)))
        fits = len(keys) == 1 and (keys[0].kind != "integer" or key.isdecimal())
        if fits and keys[0].name not in given:
            self.source.note("filled with the keys that the rows stand under", column=keys[0].name)
            return {keys[0].name: key, **value}
        if key not in map(str, value.values()):
            self.source.note(
                "the keys that the rows stand under are left out; see --column '*=NAME'"
            )
        return value

    def _records(self, report: bool) -> Iterator[tuple[int, Any]]:
        with self._scan(report) as scanner:
            while scanner.peek():
                yield from self._values(scanner, self._path, None)

    def rows(self, *, report: bool = False) -> Iterator[Row]:
        source, headings = self.source, self._headings
        shapes: dict[tuple[str, ...], list[str | None]] = {}
        filled: set[str | None] = set()
        previous = 0
        for number, (line, value) in enumerate(self._records(report), 1):
            if line == previous:
                line = _SharedLine(line)
                line.row = number
            previous = line
            if source.options.skip_lines and source.skips(line):
                continue
            if not isinstance(value, dict):
                raise source.error(
                    f"a row must be an object with a key for each column, not {shown(value)}", line
                )
            if headings.paths:
                value = with_paths(value, headings)
            keys = tuple(value)
            if keys not in shapes:
                if len(shapes) > _REMEMBERED_SHAPES:
                    shapes.clear()
                if not any(map(headings.column, keys)):
                    raise source.error(
                        f"it is a JSON object with the keys {shown(', '.join(keys))}, and none "
                        f"names a column of {headings.table}; pass --column 'KEY=COLUMN', or "
                        "--rows PATH if the rows are deeper, each an object",
                        line,
                    )
                shapes[keys] = headings.match(keys, line)
                filled.update(shapes[keys])
            cells = zip(shapes[keys], value.values(), strict=True)
            yield line, {name: cell for name, cell in cells if name is not None}
        if filled:
            headings.note_unfilled(filled)
