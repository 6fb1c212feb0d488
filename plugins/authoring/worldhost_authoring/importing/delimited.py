"""CSV and TSV: finds the separator and the header, then streams the rows."""

from __future__ import annotations

import csv
import re
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from io import TextIOWrapper
from itertools import islice

from worldhost import WorldBug
from worldhost_authoring.importing.source import Row, shown
from worldhost_authoring.importing.tables import Headings
from worldhost_authoring.importing.text import PADDING

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 100
_LARGEST_CELL = 64 << 20
_TOTAL = re.compile(r"((grand|sub)[ -]?)?totals?:?|sum(me)?:?|gesamt:?|totale:?|totaal:?", re.I)


class DelimitedFile:
    def __init__(self, headings: Headings, encoding: str) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _LARGEST_CELL))
        self.source = source = headings.source
        self._encoding = encoding
        self._quotes_are_text = False
        self._skips_spaces = True
        self.delimiter, self._header_line, self._header = self._find_header(headings)
        self._header_ends = self._header_line + "".join(self._header).count("\n")
        self._skips_spaces = not source.options.verbatim and self._has_spaces_before_quotes()
        if self._skips_spaces:
            source.note("spaces after a separator are left out; to keep them, --verbatim")
        if self.delimiter == "\t" and not self._quoting_holds():
            self._quotes_are_text = True
            source.note("its quotes do not enclose cells, so they are kept as text")
        while not self._header[-1]:
            self._header.pop()
        matched = headings.match(self._header, self._header_line)
        self._positions = [(name, at) for at, name in enumerate(matched) if name is not None]
        for at, heading in enumerate(self._header, 1):
            if not heading:
                source.note("left out, since it has no heading", column=str(at))
        for name, column in headings.table.columns.items():
            if name not in matched and not column.generated:
                filling = "its default" if column.has_default else "NULL"
                if name in headings.new_ids:
                    filling = "a new id"
                source.note(f"not in the file, so every row has {filling}", column=name)

    def _records(
        self, delimiter: str, *, after: int = 0, report: bool = False
    ) -> Generator[tuple[int, list[str]], None, None]:
        """The records that hold anything. Those of a search for the header are read leniently."""
        source, options = self.source, self.source.options
        with source.path.open("rb") as raw, TextIOWrapper(raw, self._encoding, newline="") as file:
            for _ in range(after):
                file.readline()
            reader = csv.reader(
                file,
                delimiter=delimiter,
                quoting=csv.QUOTE_NONE if self._quotes_are_text else csv.QUOTE_MINIMAL,
                strict=after > 0,
                skipinitialspace=self._skips_spaces,
            )
            line = after + 1
            try:
                for count, cells in enumerate(reader):
                    if report and not count % 50:
                        source.on_progress(raw.tell())
                    skipped = options.skip_lines and options.skips(line)
                    if not skipped and "".join(cells).strip(PADDING) not in ("", "```"):
                        yield line, cells
                    line = after + reader.line_num + 1
            except csv.Error as error:
                raise source.error(
                    f"a quoted cell is not closed where it should be ({error}); put the whole cell "
                    'in quotes and write a quote inside it as ""',
                    line,
                ) from error

    def _find_header(self, headings: Headings) -> tuple[str, int, list[str]]:
        """The row, under any separator, that names the most columns."""
        candidates = []
        for delimiter in self.source.options.delimiter or self._declared() or _SEPARATORS:
            with closing(self._records(delimiter)) as records, suppress(WorldBug):
                for line, cells in islice(records, _HEADER_WITHIN):
                    names = [cell.strip(PADDING) for cell in cells]
                    known = {headings.column(name) for name in names if len(name) < 200} - {None}
                    rank = len(known), sum(map(bool, names)), -line
                    candidates.append((rank, delimiter, line, names))
        if not candidates:
            raise self.source.error("the file is empty; export it again, with a header row")
        rank, delimiter, line, names = max(candidates, key=lambda candidate: candidate[0])
        if not rank[0]:
            raise headings.none_match(names, line)
        if any(other[1] == delimiter and other[2] < line for other in candidates):
            self.source.note("the header is here; what stands above it is left out", line)
        return delimiter, line, names

    def _has_spaces_before_quotes(self) -> bool:
        """As in `a, "b, c"`, where the quotes count only if the space is skipped."""
        spaced = re.compile(
            f'(?:^|{re.escape(self.delimiter)}) +"(?!"[^{re.escape(self.delimiter)}\\n])'
        )
        with self.source.path.open(encoding=self._encoding) as file:
            return any(' "' in line and spaced.search(line) for line in file)

    def _quoting_holds(self) -> bool:
        """Spreadsheets quote the cells of a TSV file, and databases never do."""
        try:
            deque(self._records(self.delimiter, after=self._header_ends), maxlen=0)
        except WorldBug:
            return False
        return True

    def _declared(self) -> str | None:
        with self.source.path.open(encoding=self._encoding) as file:
            declared = re.fullmatch(r'"?sep=([^"\n])"?\n', file.readline(16), re.I)
        return declared[1] if declared else None

    def rows(self, *, report: bool = False) -> Iterator[Row]:
        source, header = self.source, self._header
        width, positions = len(header), self._positions
        held: tuple[int, list[str]] | None = None
        for line, raw in self._records(self.delimiter, after=self._header_ends, report=report):
            cells = [cell.strip(PADDING) for cell in raw]
            if cells[:width] == header and width > 1:
                source.note("left out, since it repeats the header", line)
                continue
            if len(cells) < width or any(cells[width:]):
                raise self._ragged(line, cells)
            # One row is held back, so that a row of totals is named as such before it is read.
            if held is not None:
                yield held[0], {name: held[1][at] for name, at in positions}
            held = line, raw
        if held is not None:
            self._refuse_totals(*held)
            yield held[0], {name: held[1][at] for name, at in positions}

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
            not self.source.options.verbatim
            and _TOTAL.fullmatch(filled[0])
            and filled[1:]
            and not any(letter.isalpha() for cell in filled[1:] for letter in cell)
        ):
            raise self.source.error(
                f"the last row, {shown(filled[0])}, looks like a row of totals; to leave it out, "
                f"{self.source.skip_hint(line)}, or to keep it, --verbatim",
                line,
            )
