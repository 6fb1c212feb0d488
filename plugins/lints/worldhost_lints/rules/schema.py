"""WH101 to WH104: the schema."""

from __future__ import annotations

from collections.abc import Iterator

from worldhost import World
from worldhost.command import did_you_mean
from worldhost.lint import Finding, Rule, Subject
from worldhost.sqlite import strict_type
from worldhost_lints.clock_sql import clock_reads
from worldhost_lints.sql import SchemaObject, Spot, build
from worldhost_lints.sql_sources import locate
from worldhost_lints.worlds import every_world, keyless_tables, own_worlds

_STRICT_TYPES = ("INT", "INTEGER", "REAL", "TEXT", "BLOB", "ANY")


def tables_are_strict(subject: Subject) -> Iterator[Finding]:
    for world in own_worlds(subject):
        for table in build(world.schema).objects:
            if table.is_ordinary_table and not table.is_strict:
                yield Finding(
                    f"table '{table.name}' is not STRICT",
                    _how_to_be_strict(table),
                    *locate(world, table.spot),
                )


def _how_to_be_strict(table: SchemaObject) -> str:
    has_options = table.sql.upper().endswith("ROWID")
    add = (
        "add ', STRICT' after WITHOUT ROWID"
        if has_options
        else "add STRICT after its closing bracket"
    )
    changes = [
        f"{name} from {declared or 'no type'} to {strict_type(declared)}"
        for name, declared in table.types.items()
        if declared.upper() not in _STRICT_TYPES
    ]
    return f"change {', '.join(changes)}; then {add}" if changes else add


def tables_have_keys(subject: Subject) -> Iterator[Finding]:
    for world in every_world(subject.world):
        built = build(world.schema)
        tables = {each.name.lower(): each for each in built.objects if each.kind == "table"}
        untracked = {name.lower(): name for name in world.untracked_tables}
        for table in keyless_tables(world):
            yield Finding(
                f"table '{table.name}' has no primary key",
                "add a PRIMARY KEY, or list it in the world's untracked_tables",
                *locate(world, table.spot),
            )
        for name, spelled in untracked.items():
            if name not in tables and not built.failure:
                yield Finding(
                    f"untracked_tables names '{spelled}', which is not a table",
                    f"correct or remove it.{did_you_mean(name, tables)}",
                    *world.origin,
                )


def schema_reads_no_clock(subject: Subject) -> Iterator[Finding]:
    for world in own_worlds(subject):
        for item in build(world.schema).objects:
            for statement in item.statements:
                for position, expression in clock_reads([token.text for token in statement]):
                    yield Finding(
                        f"{item.kind} '{item.name}' reads the clock with {expression}",
                        "pass the time in from a tool, with ctx.clock.iso()",
                        *locate(world, Spot(statement, position)),
                    )


def schema_runs(subject: Subject) -> Iterator[Finding]:
    for world in every_world(subject.world):
        if failure := build(world.schema).failure:
            cause, spot = failure
            yield Finding(
                f"the schema of world '{world.name}' does not run: {cause}",
                "correct this statement; the .sql files run in name order, on an empty database",
                *locate(world, spot),
            )
        else:
            yield from _unusable_objects(world)


def _unusable_objects(world: World) -> Iterator[Finding]:
    # SQLite accepts a view, trigger or foreign key that names nothing, until its first use.
    reported = set()
    for item in build(world.schema).objects:
        if item.unusable and item.unusable not in reported:
            reported.add(item.unusable)
            is_view = item.kind == "view"
            yield Finding(
                f"{item.kind} '{item.name}' cannot be {'read' if is_view else 'written'}: "
                f"{item.unusable}",
                "correct its query" if is_view else "correct the foreign key or trigger at fault",
                *locate(world, item.spot),
            )


RULES = [
    Rule(
        "WH101",
        "error",
        "Every table is STRICT",
        tables_are_strict,
        "Without STRICT, SQLite stores whatever it is given, such as text in an INTEGER column, "
        "and a grader's comparison then fails for no visible reason. The columns of a STRICT "
        "table are INT, INTEGER, REAL, TEXT, BLOB or ANY, so write VARCHAR as TEXT and BOOLEAN as "
        "INTEGER. Virtual tables cannot be STRICT and are left alone.",
    ),
    Rule(
        "WH102",
        "error",
        "Every tracked table has a primary key",
        tables_have_keys,
        "The change log names a row by its primary key, so a world with a table that has none "
        "cannot start. The implicit rowid is no key: VACUUM may renumber it. A join table takes a "
        "composite key. A table that no grader needs can be listed in untracked_tables instead; "
        "each name there must be a table.",
    ),
    Rule(
        "WH103",
        "error",
        "The schema does not read the clock",
        schema_reads_no_clock,
        "Inside an instance, every spelling of 'now' in SQL already reads the instance's clock. "
        "Four problems remain:\n\n"
        "CURRENT_DATE, CURRENT_TIMESTAMP, julianday and the rest write another format than "
        "ctx.clock.iso(), so their values sort and compare wrongly against the world's own.\n\n"
        "A trigger that stamps rows also fires while a fixture is loaded, and overwrites the "
        "fixture's history.\n\n"
        "A connection that worldhost did not open, such as the sqlite3 shell on a state file, "
        "reads the real clock.\n\n"
        "'now' in a generated column, an index or a CHECK is not read again as time passes, and "
        "SQLite refuses most such writes as non-deterministic.\n\n"
        "A word inside a comment or an unrelated string is no finding.",
    ),
    Rule(
        "WH104",
        "error",
        "The schema runs",
        schema_runs,
        "No instance can be made from a schema that fails. The statements run in order on an "
        "empty database, and the first that fails is reported in SQLite's words. SQLite accepts a "
        "view, trigger or foreign key that names a missing table or column, and fails at its "
        "first use; so a read of each view and a write to each table are compiled too.",
    ),
]
