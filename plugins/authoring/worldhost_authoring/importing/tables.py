"""A table as an import sees it: what each column holds, and which heading means which column."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from worldhost import Db, WorldBug
from worldhost.command import did_you_mean
from worldhost.sqlite import affinity
from worldhost_authoring.importing.source import Source, shown

Kind: TypeAlias = Literal["text", "timestamp", "date", "integer", "real", "numeric", "blob", "any"]

_DATE_NAME = re.compile(r"date|date_of_.+|.+_date|.+(?<!depends)(?<!based)(?<!blocked)_on")
# Matching an unclosed bracket too saves a search to the end of the line from each later one.
_REMARK = re.compile(r"[(\[].*[)\]]|(?P<unclosed>[(\[].*)")
_TABLES = (
    "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'virtual')"
    " AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY name"
)


def fold(heading: str) -> str:
    """`Created At`, `createdAt` and `created_at` all fold to the same text."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", heading).casefold()))


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    kind: Kind
    # What SQLite converts a value to, if it can. BLOB converts nothing.
    affinity: str
    nullable: bool
    has_default: bool
    generated: bool
    is_key: bool
    choices: tuple[str, ...]

    @property
    def required(self) -> bool:
        return not (self.nullable or self.has_default or self.generated)

    @property
    def new_ids_hint(self) -> str:
        is_id = self.is_key and self.kind == "text"
        return f"; to make up ids, pass --new-ids {self.name}" if is_id else ""

    def choice_for(self, text: str) -> str:
        """The one choice that `text` spells another way, as `In Progress` does `in_progress`."""
        if text in self.choices:
            return text
        alike = [choice for choice in self.choices if _words(choice) == _words(text)]
        return alike[0] if len(alike) == 1 else text


def _kind(name: str, declared: str) -> Kind:
    name, declared = name.lower(), declared.upper()
    stores = affinity(declared)
    # POINT and INTERVAL have INT in them by accident, as ENUM has NUM.
    if stores == "INTEGER" and not re.search("POINT|INTERVAL", declared):
        return "integer"
    if stores == "NUMERIC" and "BOOL" in declared:
        return "integer"
    if stores == "NUMERIC" and re.search(r"(?<!E)NUM|DEC", declared):
        return "numeric"
    if stores == "REAL":
        return "real"
    if stores == "BLOB" and declared:
        return "blob"
    if name.endswith("_at") or declared in ("DATETIME", "TIMESTAMP"):
        return "timestamp"
    if _DATE_NAME.fullmatch(name) or declared == "DATE":
        return "date"
    return "any" if declared in ("", "ANY") else "text"


def _choices(name: str, table_sql: str) -> tuple[str, ...]:
    """The texts of a `CHECK (name IN ('a', 'b'))`."""
    listed = re.search(
        rf"(?i)\bCHECK\s*\(\s*\"?{re.escape(name)}\"?\s+IN\s*\(((?:'[^']*'|[\s,])+)\)\s*\)",
        table_sql,
    )
    texts = re.findall(r"'((?:[^']|'')*)'", listed[1]) if listed else []
    return tuple(text.replace("''", "'") for text in texts)


def _words(text: str) -> str:
    # Unlike a heading's, a value's punctuation has meaning: `A+` is not `A`.
    return re.sub(r"(?<=\w)[ _-](?=\w)", " ", text.casefold())


def table_names(db: Db) -> list[str]:
    return [row["name"] for row in db.rows(_TABLES)]


class Table:
    def __init__(self, db: Db, name: str) -> None:
        names = table_names(db)
        found = [each for each in names if each.lower() == name.lower()]
        if not found:
            raise WorldBug(
                f"the world has no table {shown(name)}; its tables are {', '.join(names)}."
                f"{did_you_mean(name, names)}"
            )
        self.db = db
        self.name = found[0]
        self.sql: str = db.rows("SELECT sql FROM sqlite_schema WHERE name = ?", self.name)[0]["sql"]
        info = db.rows("SELECT * FROM pragma_table_xinfo(?) WHERE hidden != 1", self.name)
        # A primary key with no index of its own is the rowid, which SQLite fills in.
        keyed_by_rowid = not db.rows(
            "SELECT 1 FROM pragma_index_list(?) WHERE origin = 'pk'", self.name
        )
        listed = db.rows("SELECT * FROM pragma_table_list(?)", self.name)[0]
        self.is_virtual = listed["type"] == "virtual"
        # The columns that tell a row from the others, whatever the file leaves out.
        self.identity = (
            [each["name"] for each in info if each["pk"]] if listed["wr"] else ["_rowid_"]
        )
        # The schema's own ON CONFLICT clause would drop or replace a row without a word.
        resolves_conflicts = re.search(r"(?i)\bON\s+CONFLICT", self.sql)
        self.insert_verb = "INSERT OR ABORT" if resolves_conflicts else "INSERT"
        self.columns = {
            each["name"]: Column(
                name=each["name"],
                kind=_kind(each["name"], each["type"]),
                affinity="BLOB"
                if listed["strict"] and each["type"] == "ANY"
                else affinity(each["type"]),
                nullable=not (each["notnull"] or each["pk"]),
                has_default=each["dflt_value"] is not None or bool(each["pk"] and keyed_by_rowid),
                generated=bool(each["hidden"]),
                is_key=bool(each["pk"]),
                choices=_choices(each["name"], self.sql),
            )
            for each in info
        }

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(self.columns)})"

    def named_by(self, text: str) -> str | None:
        """The column that a flag names, as COLUMN or TABLE.COLUMN."""
        prefix, _, rest = text.rpartition(".")
        wanted = fold(rest if fold(prefix.rpartition(".")[2]) == fold(self.name) else text)
        return next((name for name in self.columns if fold(name) == wanted), None)


class Headings:
    """Matches one file's headings, or JSON keys, to a table's columns."""

    def __init__(self, table: Table, source: Source) -> None:
        self.table = table
        self.source = source
        self._folded = {fold(name): name for name in table.columns}
        wanted = set(map(table.named_by, source.options.new_ids))
        self.new_ids = [
            name
            for name, column in table.columns.items()
            if name in wanted and column.kind == "text"
        ]
        self._renames = {}
        for heading, target in source.options.renames.items():
            if not target or table.named_by(target):
                self._renames[fold(heading)] = table.named_by(target) if target else None
        # The headings of `--column` that may lead into a JSON row, such as owner.login.
        self.paths = [
            heading
            for heading in source.options.renames
            if re.search(r"[.\[]", heading) and self._renames.get(fold(heading))
        ]

    def column(self, heading: str) -> str | None:
        folded = fold(heading)
        if folded in self._renames:
            return self._renames[folded]
        return heading if heading in self.table.columns else self._folded.get(folded)

    def match(
        self, headings: Collection[str], line: int, *, may_gather: bool = False
    ) -> list[str | None]:
        """Each heading's column, or None for one that is left out."""
        matched = [self.column(heading) for heading in headings]
        if not any(matched):
            raise self.none_match(headings, line)
        unfilled = [name for name in self.table.columns if name not in matched]
        seen: dict[str, str] = {}
        for heading, name in zip(headings, matched, strict=True):
            if fold(heading) in self._renames:
                self.source.use("column", fold(heading))
            if name is None:
                self._leave_out(heading, unfilled, line)
            elif name in seen and may_gather and self._can_gather(name, seen[name], heading):
                self.source.note(
                    "it has several cells, which are gathered into a JSON list", column=name
                )
            elif name in seen:
                raise self.source.error(
                    f"both {shown(seen[name])} and {shown(heading)} name it; rename one", line, name
                )
            elif self.table.columns[name].generated:
                self.source.note("left out, since the schema computes it", column=name)
            if name is not None:
                seen[name] = heading
        for name in unfilled:
            column = self.table.columns[name]
            if column.required and name not in self.new_ids:
                raise self.source.error(
                    f"it is missing, and {self.table.name}.{name} needs a value; add it, or if it "
                    f"has another heading, pass --column 'HEADING={name}'{column.new_ids_hint}",
                    line,
                    name,
                )
        return [None if n is None or self.table.columns[n].generated else n for n in matched]

    def _can_gather(self, name: str, first: str, second: str) -> bool:
        is_meant = first == second or {fold(first), fold(second)} <= set(self._renames)
        return is_meant and self.table.columns[name].kind in ("text", "any")

    def note_unfilled(self, filled: Collection[str | None]) -> None:
        for name, column in self.table.columns.items():
            if name not in filled and not column.generated:
                filling = "its default" if column.has_default else "NULL"
                if name in self.new_ids:
                    filling = "a new id"
                self.source.note(f"not in the file, so every row has {filling}", column=name)

    def none_match(self, headings: Iterable[str], line: int) -> WorldBug:
        return self.source.error(
            f"nothing in {shown(', '.join(headings))} names a column of {self.table}; add a header "
            "row or pass --header NAME,NAME, or pass --column 'HEADING=COLUMN' or --delimiter",
            line,
        )

    def _leave_out(self, heading: str, unfilled: list[str], line: int) -> None:
        if not heading or fold(heading) in self._renames:
            return
        candidates = {fold(name): name for name in unfilled}
        plain = fold(_REMARK.sub(r"\g<unclosed>", heading))
        if near := difflib.get_close_matches(plain, candidates, n=1, cutoff=0.8):
            name = candidates[near[0]]
            raise self.source.error(
                f"{self.table.name} has no such column, and the file does not fill '{name}'; pass "
                f"--column '{heading}={name}' to use it, or --column '{heading}=' to leave it out",
                line,
                shown(heading),
            )
        self.source.note(
            f"left out, since {self.table.name} has no such column (see --column)",
            column=shown(heading),
        )
