"""CSV and TSV: finds the separator and the header, then streams the rows."""

from __future__ import annotations

import csv
import re
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from io import TextIOWrapper

from worldhost import WorldBug
from worldhost_authoring.importing import escapes
from worldhost_authoring.importing.grid import Grid, Record
from worldhost_authoring.importing.tables import Headings
from worldhost_authoring.importing.text import PADDING

_SEPARATORS = ",;\t|"
_LARGEST_CELL = 64 << 20
_OTHER_SHAPES = {
    r"\A\s*<[?!\w]": "XML or HTML; convert it to CSV or JSON",
    r"(?im)^(CREATE TABLE|INSERT INTO|COPY \S+ .*FROM stdin)\b": "SQL; pass it as --database",
    r"\A\s*(\[\s*)?\{\s*'": "Python's repr, with single quotes; write it with json.dump",
    r"\A(---\s*\n)?(\w+:\s*\n)?\s*- \w+:\s": "YAML; convert it to JSON",
}


class DelimitedFile(Grid):
    delimiter: str

    def __init__(self, headings: Headings, encoding: str) -> None:
        super().__init__(headings)
        csv.field_size_limit(max(csv.field_size_limit(), _LARGEST_CELL))
        source = self.source
        self._encoding = encoding
        self.is_exact = source.options.escapes is not None
        self._quotes_are_text = False
        self._skips_spaces = True
        source.use("delimiter")
        self.delimiter, line, header = self._find_header()
        self._header_ends = line + "".join(header).count("\n")
        self._skips_spaces = self._has_spaces_before_quotes() and not source.keeps_as_written()
        if self._skips_spaces:
            source.note("spaces after a separator are left out; to keep them, --verbatim")
        if self.delimiter == "\t" and not self.is_exact and not self._quoting_holds():
            self._quotes_are_text = True
            source.note("its quotes do not enclose cells, so they are kept as text")
        self._use_header(line or 1, header)

    def _records(
        self, delimiter: str, *, after: int | None = None, report: bool = False
    ) -> Generator[Record, None, None]:
        """The records that hold anything. Those of a search for the header are read leniently."""
        source = self.source
        with source.path.open("rb") as raw, TextIOWrapper(raw, self._encoding, newline="") as file:
            for _ in range(after or 0):
                file.readline()
            split = self._escaped if self.is_exact else self._quoted
            for count, (line, cells) in enumerate(split(file, delimiter, after)):
                if report and not count % 50:
                    source.on_progress(raw.tell())
                if not (source.options.skip_lines and source.skips(line)):
                    yield line, cells

    def _quoted(self, file: Iterable[str], delimiter: str, after: int | None) -> Iterator[Record]:
        reader = csv.reader(
            file,
            delimiter=delimiter,
            quoting=csv.QUOTE_NONE if self._quotes_are_text else csv.QUOTE_MINIMAL,
            strict=after is not None,
            skipinitialspace=self._skips_spaces,
        )
        line = first = (after or 0) + 1
        try:
            for cells in reader:
                if "".join(cells).strip(PADDING) not in ("", "```"):
                    yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            raise self.source.error(
                f"a quoted cell is not closed where it should be ({error}); put the whole cell "
                'in quotes and write a quote inside it as ""',
                line,
            ) from error

    def _escaped(self, file: Iterable[str], delimiter: str, after: int | None) -> Iterator[Record]:
        self.source.use("escapes")
        for line, text in enumerate(file, (after or 0) + 1):
            text = text.rstrip("\r\n")
            try:
                cells = escapes.split(text, delimiter, self._encoding)
            except UnicodeError as error:
                cause = f"its escaped bytes are not {self._encoding}; pass --encoding"
                raise self.source.error(cause, line) from error
            # An empty line is a row only if there is one column.
            is_blank = not text and (after is None or len(self._header) > 1)
            if text != escapes.END_OF_DATA and not is_blank:
                yield line, cells

    def _body(self, report: bool) -> Iterator[Record]:
        records = self._records(self.delimiter, after=self._header_ends, report=report)
        may_be_copy = not self.is_exact and (self.delimiter in "\t|" or len(self._header) == 1)
        for line, cells in records:
            if may_be_copy and escapes.LOOKS_ESCAPED.search(" ".join(cells)):
                self.source.note(
                    "backslashes are kept as they stand; if this is PostgreSQL's text export, "
                    "pass --escapes postgres",
                    line,
                )
            yield line, cells

    def _find_header(self) -> tuple[str, int, list[str]]:
        """The row, under any separator, that names the most columns. Line 0 is `--header`."""
        options, candidates = self.source.options, []
        usual = "\t,;|" if self.is_exact else _SEPARATORS
        for delimiter in options.delimiter or self._declared() or usual:
            with closing(self._records(delimiter)) as records:
                ranked = self._header_among(records)
            if ranked and not options.header:
                # Rows can be large, and only the first and the likeliest matter below.
                ranked = [ranked[0], max(ranked, key=lambda each: each[0])]
            candidates += [(rank, delimiter, *row) for rank, row in ranked]
        if not candidates:
            raise self.source.error("the file is empty; export it again, with a header row")
        if options.header:
            self.source.use("header")
            header = list(options.header)
            return max(candidates, key=lambda each: len(each[3]) == len(header))[1], 0, header
        rank, delimiter, line, names = max(candidates, key=lambda candidate: candidate[0])
        if len(names) == 1 or rank[0] < 2:
            self._refuse_other_shapes()
        if not rank[0]:
            raise self._headings.none_match(names, line)
        if any(other[1] == delimiter and other[2] < line for other in candidates):
            self.source.note("the header is here; what stands above it is left out", line)
        return delimiter, line, names

    def _refuse_other_shapes(self) -> None:
        with self.source.path.open(encoding=self._encoding) as file:
            head = file.read(8192)
        if self._headings.column(re.split(f"[{_SEPARATORS}\n]", head)[0]) and head[0] not in "<[{-":
            return
        for pattern, shape in _OTHER_SHAPES.items():
            if re.search(pattern, head):
                raise self.source.error(f"it is {shape}")

    def _has_spaces_before_quotes(self) -> bool:
        """As in `a, "b, c"`, where the quotes count only if the space is skipped."""
        spaced = re.compile(
            f'(?:^|{re.escape(self.delimiter)}) +"(?!"[^{re.escape(self.delimiter)}\\n])'
        )
        with self.source.path.open(encoding=self._encoding) as file:
            return not self.is_exact and any(' "' in line and spaced.search(line) for line in file)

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
