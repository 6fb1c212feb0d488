"""The log, checked against dumps of the tables."""

import contextlib

from hypothesis import given, settings
from hypothesis import strategies as st

import worldhost

SCHEMA = """
CREATE TABLE parent (id INTEGER PRIMARY KEY, v ANY, tag TEXT UNIQUE) STRICT;
CREATE TABLE child (
    id TEXT PRIMARY KEY, v ANY,
    parent INTEGER REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE
) STRICT;
CREATE TABLE pair (v ANY, b INTEGER, a INTEGER, PRIMARY KEY (a, b)) STRICT, WITHOUT ROWID;
CREATE TABLE made (
    virt ANY AS (v * 2) VIRTUAL, id INTEGER PRIMARY KEY, kept ANY AS (v + 1) STORED, v ANY
) STRICT;
CREATE TABLE mixed (virt ANY AS (v * 2), id INTEGER PRIMARY KEY, v ANY) STRICT, WITHOUT ROWID;
CREATE TRIGGER echo AFTER UPDATE OF v ON parent BEGIN
    INSERT OR REPLACE INTO pair VALUES (new.v, 0, new.id);
END;
"""
TABLES = {
    "parent": (["id"], ["v", "tag"]),
    "child": (["id"], ["v", "parent"]),
    "pair": (["a", "b"], ["v"]),
    "made": (["id"], ["v"]),
    "mixed": (["id"], ["v"]),
}
STATEMENTS = [
    "INSERT INTO parent VALUES ({a}, {v}, 't{b}')",
    "REPLACE INTO parent VALUES ({a}, {v}, 't{b}')",
    "INSERT OR FAIL INTO parent VALUES ({a}, {v}, NULL), ({b}, {v}, NULL)",
    "INSERT OR ROLLBACK INTO parent VALUES ({a}, {v}, NULL)",
    "REPLACE INTO child VALUES ('c{a}', {v}, {b})",
    "UPDATE OR REPLACE child SET id = 'c{a}' WHERE id = 'c{b}'",
    "INSERT INTO pair VALUES ({v}, {a}, {b}) ON CONFLICT DO UPDATE SET v = excluded.v",
    "UPDATE OR REPLACE pair SET a = b, b = a WHERE a = {a}",
    *(f"REPLACE INTO {table} (id, v) VALUES ({{a}}, {{v}})" for table in ("made", "mixed")),
    *(f"UPDATE {table} SET v = {{v}}" for table in TABLES),
    *(f"DELETE FROM {table}" for table in TABLES),
    *(
        f"UPDATE OR REPLACE {t} SET id = {{a}} WHERE id = {{b}}"
        for t in ("parent", "made", "mixed")
    ),
    "DELETE FROM parent WHERE id = {a}",
]
SEED_ROWS = """
INSERT INTO parent VALUES (0, 0, 't0'), (1, 0, 't1');
INSERT INTO child VALUES ('c0', 0, 0), ('c1', 0, 1);
INSERT INTO pair VALUES (0, 1, 0); INSERT INTO made (id, v) VALUES (0, 0);
INSERT INTO mixed (id, v) VALUES (0, 0)
"""

small = st.integers(0, 2)
statements = st.builds(
    lambda text, a, b, v: text.format(a=a, b=b, v=v),
    st.sampled_from(STATEMENTS),
    small,
    small,
    st.sampled_from(["0", "1", "1.0", "'x'", "NULL"]),
)
# A list is a savepoint, which rolls back if it holds None.
blocks = st.recursive(
    statements, lambda inner: st.lists(inner | st.none(), max_size=4), max_leaves=6
)
calls = st.tuples(
    st.sampled_from(["atomic", "loose", "bulk"]), st.lists(blocks, max_size=4), st.booleans()
)

world = worldhost.World("rows", "1", SCHEMA)


def perform(ctx, steps: list, fail: bool):
    for step in steps:
        with contextlib.suppress(worldhost.ToolError):
            if isinstance(step, list):
                with ctx.db.transaction():
                    perform(ctx, list(filter(None, step)), None in step)
            else:
                ctx.db.execute(step)
    if fail:
        raise worldhost.ToolError("STOP", "stop")


world.tool(perform, name="atomic")
world.tool(perform, name="loose", transaction=False)


def dump(inst):
    return {
        (table, *(row[name] for name in key)): row
        for table, (key, rest) in TABLES.items()
        for row in inst.inspect().rows(f"SELECT {', '.join(key + rest)} FROM {table}")
    }


def exact(row):
    return row and {name: repr(value) for name, value in row.items()}


def difference(before, after):
    found = []
    for place in sorted(before.keys() | after.keys()):
        old, new = exact(before.get(place)), exact(after.get(place))
        if old and new:
            changed = [name for name in old if old[name] != new[name]]
            old, new = ({name: row[name] for name in changed} for row in (old, new))
        if old or new:
            found.append((place, old, new))
    return found


def logged(records):
    return [((r.table, *r.key.values()), exact(r.before), exact(r.after)) for r in records]


@settings(max_examples=300)
@given(st.lists(calls, min_size=1, max_size=4))
def test_the_log_and_the_diff_equal_the_change_in_the_tables(script):
    with world.instance(setup_sql=SEED_ROWS) as inst:
        first = dump(inst)
        for door, steps, fail in script:
            before, known = dump(inst), len(inst.change_log())
            with contextlib.suppress(worldhost.ToolError):
                if door == "bulk":
                    with inst.bulk() as ctx:
                        perform(ctx, steps, fail)
                else:
                    inst.call(door, steps=steps, fail=fail)
            assert logged(inst.change_log()[known:]) == difference(before, dump(inst))
        assert logged(inst.diff()) == difference(first, dump(inst))


def changes(schema, statement):
    with worldhost.World("one", "1", schema).instance() as inst:
        with inst.bulk() as ctx:
            ctx.db.execute(statement)
        return logged(inst.change_log())


def test_a_key_that_is_stricter_than_its_columns_collation_tells_rows_apart():
    schema = """
    CREATE TABLE t (k TEXT COLLATE NOCASE, PRIMARY KEY (k COLLATE BINARY)) WITHOUT ROWID;
    INSERT INTO t VALUES ('A')
    """
    assert changes(schema, "INSERT INTO t VALUES ('a')") == [(("t", "a"), None, {"k": "'a'"})]


def test_the_default_of_a_real_column_that_was_added_later_is_no_change():
    schema = """
    CREATE TABLE t (k INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, 1);
    ALTER TABLE t ADD COLUMN rate REAL DEFAULT 4
    """
    assert changes(schema, "UPDATE t SET v = 2") == [(("t", 1), {"v": "1"}, {"v": "2"})]
