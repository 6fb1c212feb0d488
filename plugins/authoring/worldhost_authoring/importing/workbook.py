"""One sheet of a workbook, whose cells have types of their own."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import python_calamine as calamine

from worldhost import WorldBug
from worldhost_authoring.importing.grid import Grid, Record
from worldhost_authoring.importing.jsontext import Number
from worldhost_authoring.importing.source import Typed, shown
from worldhost_authoring.importing.tables import Headings, fold
from worldhost_authoring.importing.text import PADDING

# The library gives both of these as empty cells.
_UNREAD_CELLS = {
    rb'<c [^>]*t="e"': "cells with errors, such as #N/A",
    rb"</f>(<v ?/>|<v></v>)?</c>": "formulas with no saved result",
}


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(value.total_seconds()), 60)
        sign = "-" if value.days < 0 else ""
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{'0' * (seconds < 10)}{seconds:g}"
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return Typed(int(value))
    if isinstance(value, float):
        return Typed(Number(repr(value)))
    return Typed(value) if isinstance(value, int) else str(value)


class Workbook(Grid):
    def __init__(self, headings: Headings) -> None:
        super().__init__(headings)
        source = self.source
        try:
            with source.path.open("rb") as file:
                sheet = self._choose(calamine.CalamineWorkbook.from_filelike(file))
            self._cells = sheet.to_python(skip_empty_area=False)
        except calamine.CalamineError as error:
            raise source.error(
                f"it is a zip archive, or a workbook that cannot be read ({error}); unpack it, "
                "or save its sheet as CSV"
            ) from error
        if sheet.merged_cell_ranges:
            source.note("of merged cells, only the first has the value")
        self._note_unread_cells()
        self._header_line = 0
        ranked = self._header_among(self._body(report=False))
        if not ranked:
            raise source.error(f"the sheet {shown(sheet.name)} is empty; pass --sheet")
        line, header = max(ranked)[1]
        if source.options.header:
            source.use("header")
            line, header = 0, list(source.options.header)
        elif line > ranked[0][1][0]:
            source.note("the header is here; what stands above it is left out", line)
        self._header_line = line
        self._use_header(line or 1, header)

    def _choose(self, book: calamine.CalamineWorkbook) -> calamine.CalamineSheet:
        source, wanted = self.source, self.source.options.sheet
        source.use("sheet")
        names = [m.name for m in book.sheets_metadata if m.typ == calamine.SheetTypeEnum.WorkSheet]
        found = [n for n in names if fold(n) == fold(wanted or self._headings.table.name)]
        if wanted in names:
            found = [wanted]
        elif not found and not wanted:
            found = [name for name in names if book.get_sheet_by_name(name).height] or names[:1]
        if len(found) != 1:
            raise source.error(
                f"it is a workbook with the sheets {', '.join(map(shown, names))}; choose one "
                f"with --sheet {source.table}=NAME"
            )
        return book.get_sheet_by_name(found[0])

    def _note_unread_cells(self) -> None:
        if not zipfile.is_zipfile(self.source.path):
            return
        with zipfile.ZipFile(self.source.path) as archive:
            for name in archive.namelist():
                xml = archive.read(name) if re.fullmatch(r"xl/worksheets/[^/]+", name) else b""
                for pattern, what in _UNREAD_CELLS.items():
                    if re.search(pattern, xml):
                        self.source.note(f"the workbook has {what}, which are read as empty")

    def _body(self, report: bool) -> Iterator[Record]:
        for line, values in enumerate(self._cells[self._header_line :], self._header_line + 1):
            cells = list(map(_cell, values))
            if "".join(cells).strip(PADDING) and not self.source.skips(line):
                yield line, cells

    def _ragged(self, line: int, cells: list[str]) -> WorldBug:
        return self.source.error(
            f"the header has {len(self._header)} cells, and this row does not end with it; add "
            f"a heading for each column, or if the row is not data, {self.source.skip_hint(line)}",
            line,
        )
