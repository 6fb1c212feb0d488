"""Chooses the rows that `--tables` and `--sample` ask for, and those that they refer to."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from worldhost import WorldBug
from worldhost.command import did_you_mean, printable
from worldhost_authoring.database.model import Database, ForeignKey, Row, Table


@dataclass(frozen=True, slots=True)
class Part:
    """What to take from a database, as the flags give it. The default is everything, unmasked."""

    # Names, or lists of them with commas between.
    tables: Sequence[str] = ()
    sample: int | None = None
    # Each is TABLE.COLUMN.
    masks: Sequence[str] = ()
    seed: int = 0


def find_name(wanted: str, names: Iterable[str], flag: str, what: str) -> str:
    """The one of `names` that `wanted` spells, in any case. Raises `WorldBug` if none does."""
    names = list(names)
    alike = [wanted] if wanted in names else [n for n in names if n.lower() == wanted.lower()]
    if not alike:
        hint = did_you_mean(wanted, names) or f" It has {', '.join(names[:30])}"
        raise WorldBug(
            printable(f"{flag} names '{wanted}', but the database has no such {what}.{hint}")
        )
    return alike[0]


def named_tables(database: Database, part: Part) -> list[str]:
    """The tables that `--tables` names; all of them without it."""
    wanted = [
        name.strip()
        for text in part.tables
        for name in ([text] if text in database.tables else text.split(","))
    ]
    names = [find_name(name, database.tables, "--tables", "table") for name in wanted]
    return list(dict.fromkeys(names or database.tables))


def can_follow(key: ForeignKey, tables: Mapping[str, Table]) -> bool:
    """Whether the key's parent table and columns exist, which SQLite does not check."""
    return (
        key.parent in tables
        and len(key.columns) == len(key.parent_columns)
        and set(key.parent_columns) <= set(tables[key.parent].column_names)
    )


def with_parents(names: Iterable[str], tables: Mapping[str, Table]) -> list[str]:
    """These tables and all that their foreign keys lead to, in the order of `tables`."""
    needed, waiting = set(), list(names)
    while waiting:
        name = waiting.pop()
        if name not in needed:
            needed.add(name)
            waiting += [k.parent for k in tables[name].foreign_keys if can_follow(k, tables)]
    return [name for name in tables if name in needed]


def chosen_rows(
    database: Database, tables: Mapping[str, Table], named: Sequence[str], sample: int | None
) -> Iterator[tuple[Table, Row]]:
    """Each row once: the first `sample` of each named table, then the rows that these need."""
    whole = set(named) if sample is None else set()
    taken: set[tuple[str, Row]] = set()
    asked: set[tuple[str, tuple[str, ...], Row]] = set()
    waiting: deque[tuple[str, tuple[str, ...], Row]] = deque()
    to_follow = {
        table.name: [
            (key, [table.column_names.index(name) for name in key.columns])
            for key in table.foreign_keys
            if key.parent not in whole and can_follow(key, tables)
        ]
        for table in tables.values()
    }

    def take(table: Table, rows: Iterable[Row]) -> Iterator[tuple[Table, Row]]:
        key_at = [table.column_names.index(name) for name in table.key]
        for row in rows:
            if table.name not in whole:
                identity = table.name, (row[-1], *(row[at] for at in key_at))
                if identity in taken:
                    continue
                taken.add(identity)
            for key, positions in to_follow[table.name]:
                request = key.parent, key.parent_columns, tuple(row[at] for at in positions)
                if None not in request[2] and request not in asked:
                    asked.add(request)
                    waiting.append(request)
            yield table, row

    for name in named:
        yield from take(tables[name], database.rows(tables[name], sample))
    while waiting:
        name, columns, values = waiting.popleft()
        yield from take(tables[name], database.rows_with(tables[name], columns, values))
