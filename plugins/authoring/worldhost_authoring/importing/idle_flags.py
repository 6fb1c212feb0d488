"""Finds the flags that name no column, and those that did nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from worldhost import WorldBug
from worldhost.command import printable
from worldhost_authoring.importing.source import Source, shown
from worldhost_authoring.importing.tables import Table, fold

_WHY_IDLE = {
    "encoding": "the file states its own",
    "delimiter": "it is for CSV and TSV files",
    "escapes": "it is for PostgreSQL's text exports",
    "header": "JSON has keys of its own",
    "sheet": "it is for workbooks",
    "rows": "it is for JSON",
    "decimal": "no number depends on it",
    "date_order": "no date that is converted depends on it",
    "serial_dates": "no date that is converted is a day number",
    "timezone": "no time that is converted lacks a zone",
    "verbatim": "no value would have changed",
    "skip_lines": "no row starts there",
    "null": "no cell that is read has that text",
    "column": "no file has that heading or path",
    "date": "no file has dates in a text column of that name",
    "keep_empty": "no file has an empty cell in a text column of that name",
    "new_ids": "no row lacks a value in a text column of that name",
    "map": "no cell of that column has that value",
    "lookup": "no file has a value in that column",
}
_SINGLE = list(_WHY_IDLE)[: list(_WHY_IDLE).index("skip_lines")]


def check_named_columns(loads: Sequence[tuple[Source, Table]]) -> None:
    """Raise if a flag names a column that none of the tables has."""
    options = loads[0][0].options
    named = {
        "--column": filter(None, options.renames.values()),
        "--date": options.date_columns,
        "--keep-empty": options.keep_empty,
        "--new-ids": options.new_ids,
        "--map": (column for column, _ in options.maps),
        "--lookup": options.lookups,
    }
    for flag, names in named.items():
        for name in names:
            if not any(table.named_by(name) for _, table in loads):
                known = "; ".join(dict.fromkeys(str(table) for _, table in loads))
                raise WorldBug(f"{flag} names {shown(name)}, which is no column of {known}")


def _settings(source: Source, table: Table) -> Iterator[tuple[str, str, object]]:
    """Each flag that was given: its name, its text, and what `source.use` records for it."""
    options = source.options
    for flag in _SINGLE:
        value = getattr(options, flag)
        if value:
            text = ",".join(value) if flag == "header" else str(value)
            yield flag, "" if value is True else text, None
    for span in options.skip_lines:
        yield (
            "skip_lines",
            f"{span.start}-{span.stop - 1}" if len(span) != 1 else f"{span.start}",
            span,
        )
    for text in sorted(options.nulls):
        yield "null", text, text
    for heading, name in options.renames.items():
        yield "column", f"{heading}={name}", fold(heading)
    for (name, given), stored in options.maps.items():
        yield "map", f"{name}:{given}={stored}", (table.named_by(name), given)
    for name, by in options.lookups.items():
        yield "lookup", f"{name}={by}", table.named_by(name)
    by_column = {
        "date": options.date_columns,
        "keep_empty": options.keep_empty,
        "new_ids": options.new_ids,
    }
    for flag, names in by_column.items():
        for name in sorted(names):
            yield flag, name, table.named_by(name)


def idle_flags(loads: Sequence[tuple[Source, Table]]) -> list[str]:
    """A note for each flag that had no effect on any file."""
    worked: dict[tuple[str, str], bool] = {}
    for source, table in loads:
        for flag, text, setting in _settings(source, table):
            worked[flag, text] = worked.get((flag, text)) or (flag, setting) in source.used
    return [
        printable(
            f"--{flag.replace('_', '-')}{f' {shown(text)}' if text else ''} did nothing, "
            f"since {_WHY_IDLE[flag]}"
        )
        for (flag, text), has_worked in worked.items()
        if not has_worked
    ]
