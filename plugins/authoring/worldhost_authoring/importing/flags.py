"""Turns the flags of `fixture import` into sources. Most take `TABLE=` to apply to one table."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import typer

from worldhost_authoring.importing.dates import ORDERS, SERIAL_EPOCHS
from worldhost_authoring.importing.numbers import COMMA, POINT
from worldhost_authoring.importing.source import Options, Source, shown


def _one_of(choices: Collection[str], aliases: Mapping[str, str] = {}) -> Callable[[str], str]:
    def read(text: str) -> str:
        choice = aliases.get(text, text.lower())
        if choice not in choices:
            raise ValueError(f"use {' or '.join(choices)}")
        return choice

    return read


def _encoding(text: str) -> str:
    try:
        "a".encode(text)
    except LookupError:
        raise ValueError("use an encoding such as utf-8, cp1252 or shift_jis") from None
    return text


def _delimiter(text: str) -> str:
    character = "\t" if text.lower() in ("tab", "\\t") else text
    if len(character) != 1 or character in '"\r\n':
        raise ValueError("use one character other than a quote, or the word tab")
    return character


def _timezone(text: str) -> tzinfo:
    try:
        return ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        raise ValueError("use an IANA name such as Europe/Berlin") from None


def _lines(text: str) -> tuple[range, ...]:
    spans = [re.fullmatch(r"\s*(\d+)(?:-(\d+))?\s*", part) for part in text.split(",")]
    if not all(spans):
        raise ValueError("use line numbers and ranges, such as 2,40-42")
    return tuple(range(int(span[1]), int(span[2] or span[1]) + 1) for span in spans if span)


_READERS: dict[str, Callable[[str], Any]] = {
    "encoding": _encoding,
    "delimiter": _delimiter,
    "decimal": _one_of((POINT, COMMA), {".": POINT, ",": COMMA}),
    "date_order": _one_of(ORDERS),
    "serial_dates": _one_of(SERIAL_EPOCHS),
    "timezone": _timezone,
    "skip_lines": _lines,
    "escapes": _one_of(("postgres",), {"postgresql": "postgres"}),
    "header": lambda text: tuple(name.strip() for name in text.split(",")),
    "sheet": str,
    "rows": str,
}
# The flags that take `TABLE=VALUE`.
BY_TABLE = tuple(_READERS)


def _usage(flag: str, text: str, fix: object) -> typer.BadParameter:
    return typer.BadParameter(f"{shown(text)}: {fix}", param_hint=f"--{flag.replace('_', '-')}")


def parse_renames(columns: Sequence[str]) -> dict[str, str]:
    for text in columns:
        if "=" not in text:
            raise _usage("column", text, "write it as HEADING=COLUMN")
    return {heading: name for heading, _, name in (text.rpartition("=") for text in columns)}


def parse_maps(maps: Sequence[str]) -> dict[tuple[str, str], str]:
    found = {}
    for text in maps:
        parts = re.fullmatch(r"([^:]+):(.*)=(.*)", text, re.DOTALL)
        if parts is None:
            raise _usage("map", text, "write it as COLUMN:VALUE=STORED, such as active:Yes=1")
        found[parts[1], parts[2]] = parts[3]
    return found


def parse_lookups(lookups: Sequence[str]) -> dict[str, str]:
    pairs = [text.partition("=")[::2] for text in lookups]
    for text, pair in zip(lookups, pairs, strict=True):
        if not all(pair):
            raise _usage("lookup", text, "write it as COLUMN=BY, such as owner_id=email")
    return dict(pairs)


def _options_by_table(
    tables: Collection[str], shared: Options, flags: Mapping[str, Sequence[str] | None]
) -> dict[str, Options]:
    options = dict.fromkeys(tables, shared)
    for flag, texts in flags.items():
        # A table's own setting is applied last, so that it wins.
        for text in sorted(texts or (), key=lambda text: "=" in text[1:]):
            table, _, setting = text.partition("=") if "=" in text[1:] else ("", "", text)
            if table and table.lower() not in options:
                raise _usage(flag, text, f"no --table is named {shown(table)}")
            try:
                value = _READERS[flag](setting)
            except ValueError as error:
                raise _usage(flag, text, error) from None
            for name in [table.lower()] if table else tables:
                merged = options[name].skip_lines + value if flag == "skip_lines" else value
                options[name] = replace(options[name], **{flag: merged})
    return options


@contextmanager
def open_sources(
    tables: Sequence[str], shared: Options, flags: Mapping[str, Sequence[str] | None]
) -> Iterator[list[Source]]:
    pairs = [text.partition("=")[::2] for text in tables]
    for text, pair in zip(tables, pairs, strict=True):
        if not all(pair):
            raise _usage("table", text, "write it as NAME=FILE, such as users=users.csv")
    options = _options_by_table({table.lower() for table, _ in pairs}, shared, flags)
    with tempfile.TemporaryDirectory(prefix="worldhost-import-") as spool:
        sources: list[Source] = []
        for table, name in pairs:
            source = Source(table, name, Path(name).expanduser(), options[table.lower()])
            try:
                with source.path.open("rb") as file:
                    # A pipe can be read only once, and a file is read several times.
                    if not source.path.is_file():
                        source.path = Path(spool, str(len(sources)))
                        with source.path.open("wb") as copy:
                            shutil.copyfileobj(file, copy)
            except OSError as error:
                raise source.error(f"cannot read it ({error.strerror}); check the path") from error
            sources.append(source)
        yield sources
