"""Rows of cells under a header, whether they come from a text file or from a sheet."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from worldhost import WorldBug
from worldhost_authoring.importing.source import Row, shown
from worldhost_authoring.importing.tables import Headings
from worldhost_authoring.importing.text import PADDING

Record = tuple[int, list[str]]

_HEADER_WITHIN = 100
_TOTAL = re.compile(r"((grand|sub)[ -]?)?totals?:?|sum(me)?:?|gesamt:?|totale:?|totaal:?", re.I)


class Gathered(list[Any]):
    """The cells of the headings that share a column."""


class Grid(ABC):
    delimiter: str | None = None
    # Whether spaces and empty texts in it are meant, as they are when a program wrote it.
    is_exact = False

    def __init__(self, headings: Headings) -> None:
        self.source = headings.source
        self._headings = headings

    @abstractmethod
    def _body(self, report: bool) -> Iterator[Record]:
        """The records under the header that hold anything."""

    def how_to_skip(self, line: int) -> str:
        return self.source.skip_hint(line)

    def _header_among(self, records: Iterable[Record]) -> list[tuple[tuple[int, ...], Record]]:
        """The first records, each with a rank that is highest for the likeliest header."""
        ranked: list[tuple[tuple[int, ...], Record]] = []
        try:
            for line, cells in islice(records, _HEADER_WITHIN):
                names = [str(cell).strip(PADDING) for cell in cells]
                known = {self._headings.column(name) for name in names if len(name) < 200} - {None}
                ranked.append(((len(known), sum(map(bool, names)), -line), (line, names)))
        except WorldBug:
            # Under the wrong separator, quotes may seem not to close.
            pass
        return ranked

    def _use_header(self, line: int, header: list[str]) -> None:
        while header and not header[-1]:
            header.pop()
        self._header = header
        matched = self._headings.match(header, line, may_gather=True)
        places: dict[str, list[int]] = {}
        for at, name in enumerate(matched):
            if name is not None:
                places.setdefault(name, []).append(at)
            if not header[at]:
                self.source.note("left out, since it has no heading", column=str(at + 1))
        self._positions = [(name, ats[0]) for name, ats in places.items()]
        self._gathered = [(name, ats) for name, ats in places.items() if len(ats) > 1]
        self._headings.note_unfilled(places)

    def _row(self, line: int, cells: list[str]) -> Row:
        row: dict[str, Any] = {name: cells[at] for name, at in self._positions}
        for name, positions in self._gathered:
            row[name] = Gathered(cells[at] for at in positions)
        return line, row

    def rows(self, *, report: bool = False) -> Iterator[Row]:
        header, width = self._header, len(self._header)
        held: Record | None = None
        for line, raw in self._body(report):
            cells = [cell.strip(PADDING) for cell in raw]
            if cells[:width] == header and width > 1:
                self.source.note("left out, since it repeats the header", line)
                continue
            if len(cells) < width or any(cells[width:]):
                raise self._ragged(line, cells)
            # One row is held back, so that a row of totals is named as such before it is read.
            if held is not None:
                yield self._row(*held)
            held = line, raw
        if held is not None:
            self._refuse_totals(*held)
            yield self._row(*held)

    def _ragged(self, line: int, cells: list[str]) -> WorldBug:
        width = len(self._header)
        if len(cells) < width:
            column, fix = self._header[len(cells)], "add the missing cells"
        else:
            column, fix = str(width + 1), f"quote the cell that holds a {shown(self.delimiter)}"
        return self.source.error(
            f"the header has {width} cells and this row has {len(cells)}; {fix}, or if the row is "
            f"not data, {self.source.skip_hint(line)}",
            line,
            column,
        )

    def _refuse_totals(self, line: int, cells: list[str]) -> None:
        filled = [text for cell in cells if (text := cell.strip(PADDING))]
        if (
            filled[1:]
            and _TOTAL.fullmatch(filled[0])
            and not any(letter.isalpha() for cell in filled[1:] for letter in cell)
            and not self.source.keeps_as_written()
        ):
            raise self.source.error(
                f"the last row, {shown(filled[0])}, looks like a row of totals; to leave it out, "
                f"{self.source.skip_hint(line)}, or to keep it, --verbatim",
                line,
            )
