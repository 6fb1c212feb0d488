"""An import as plain data, so that it can be stored and run again."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import typer

from worldhost import Ctx, Fixture, World, WorldBug
from worldhost.command import printable
from worldhost_authoring.database.copying import copy_rows
from worldhost_authoring.database.opening import open_database, without_password
from worldhost_authoring.database.part import Part
from worldhost_authoring.importing import flags
from worldhost_authoring.importing.load import load_files
from worldhost_authoring.importing.progress import progress_of
from worldhost_authoring.importing.source import Options
from worldhost_authoring.remaking.memory import remember

_FOR_A_DATABASE = ("database", "tables", "sample", "mask", "seed")


class Imported(NamedTuple):
    """A new fixture, the number of rows added to each table, and what was assumed or changed."""

    fixture: Fixture
    counts: dict[str, int]
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Import:
    """The flags of `fixture import` that decide the rows, each as the user wrote it."""

    table: Sequence[str] = ()
    database: str | None = dataclasses.field(default=None, repr=False)
    tables: Sequence[str] = ()
    sample: int | None = None
    mask: Sequence[str] = ()
    seed: int | None = None
    replace: bool = False
    date_order: Sequence[str] = ()
    decimal: Sequence[str] = ()
    timezone: Sequence[str] = ()
    serial_dates: Sequence[str] = ()
    encoding: Sequence[str] = ()
    delimiter: Sequence[str] = ()
    skip_lines: Sequence[str] = ()
    escapes: Sequence[str] = ()
    header: Sequence[str] = ()
    sheet: Sequence[str] = ()
    rows: Sequence[str] = ()
    column: Sequence[str] = ()
    date: Sequence[str] = ()
    null: Sequence[str] = ()
    keep_empty: Sequence[str] = ()
    new_ids: Sequence[str] = ()
    map: Sequence[str] = ()
    lookup: Sequence[str] = ()
    verbatim: bool = False

    @classmethod
    def field_names(cls) -> list[str]:
        """The keys that `from_data` takes."""
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Import:
        """The inverse of `to_data`. Raises `WorldBug` or a usage error if it names no source."""
        unknown = sorted(set(data) - set(cls.field_names()))
        if unknown:
            raise WorldBug(printable(f"an import has no flag {unknown[0]}; upgrade worldhost"))
        if bool(data.get("table")) == bool(data.get("database")):
            raise typer.BadParameter(
                "give either --table NAME=FILE or --database FILE_OR_URL; to use both, import "
                "twice, the second time with --from"
            )
        return cls(**{name: value for name, value in data.items() if value is not None})

    def to_data(self) -> dict[str, Any]:
        """The flags that were given, as JSON can hold them. A URL's password is left out."""
        data = {}
        for name in self.field_names():
            value = getattr(self, name)
            if value is not False and value not in (None, (), []):
                data[name] = list(value) if isinstance(value, tuple | list) else value
        return data | ({"database": without_password(self.database)} if self.database else {})

    def run(
        self,
        world: World,
        fixture_id: str,
        *,
        description: str | None = None,
        parent: str | None = None,
        now: str | None = None,
        directory: Path | None = None,
    ) -> Imported:
        """Make a fixture that remembers this import, or raise and make nothing."""
        counts: dict[str, int] = {}
        notes: list[str] = []
        if self.database:
            names = [without_password(self.database).partition("?")[0]]
        else:
            names = [text.partition("=")[2] for text in self.table]

        def fill(ctx: Ctx) -> None:
            added, said = self._copy(ctx, self.database) if self.database else self._load(ctx)
            counts.update(added)
            notes.extend(said)

        fixture = world.build_fixture(
            fixture_id,
            description or f"Imported from {', '.join(printable(Path(n).name) for n in names)}.",
            fill,
            parent=parent,
            now=now,
            seed=0,
            directory=directory,
            foreign_keys=False,
        )
        remember(fixture, self._made_by(now if parent else fixture.now))
        return Imported(fixture, counts, notes + self._for_the_other_source())

    def _made_by(self, now: str | None) -> dict[str, Any]:
        data = self.to_data()
        # The history is passed on, and the seed lets anyone test a guess at a masked value.
        seed = data.pop("seed", None)
        secret = {"needs_seed": True} if seed and self.mask else {}
        return {"import": data, "options": {"now": now} if now else {}, **secret}

    def _copy(self, ctx: Ctx, location: str) -> tuple[dict[str, int], list[str]]:
        part = Part(self.tables, self.sample, self.mask, self.seed or 0)
        with open_database(location) as database:
            copied = copy_rows(ctx.db, database, part, empty=self.replace)
        if self.seed is not None and not self.mask:
            copied.notes.append("--seed did nothing, since it is for --mask")
        return copied.counts, copied.notes

    def _load(self, ctx: Ctx) -> tuple[dict[str, int], list[str]]:
        if self.mask:
            # A note would come too late: the fixture would hold what was meant to be hidden.
            raise typer.BadParameter("it works only with --database", param_hint="--mask")
        shared = Options(
            nulls=frozenset(self.null),
            date_columns=frozenset(self.date),
            keep_empty=frozenset(self.keep_empty),
            new_ids=frozenset(self.new_ids),
            renames=flags.parse_renames(self.column),
            maps=flags.parse_maps(self.map),
            lookups=flags.parse_lookups(self.lookup),
            verbatim=self.verbatim,
        )
        by_table = {name: getattr(self, name) for name in flags.BY_TABLE}
        with flags.open_sources(self.table, shared, by_table) as sources, progress_of(sources):
            return load_files(ctx, sources, self.replace)

    def _for_the_other_source(self) -> list[str]:
        other = "--table" if self.database else "--database"
        return [
            f"--{name.replace('_', '-')} did nothing, since it is for {other}"
            for name in self.to_data()
            if name != "replace" and (name in _FOR_A_DATABASE) != bool(self.database)
        ]
