"""What an agent's SQL may do, and what it may not reach."""

import pytest

import worldhost
from sql_world import SCHEMA, TABLES, exploding_ctes, world
from worldhost.helpers import describe_schema, run_sql
from worldhost.sandbox import QueryError, run_query


@pytest.fixture
def inst():
    with world.instance(seed=1, now="2026-06-01T09:00:00Z") as inst:
        yield inst


def rows(inst, query, tool="run_sql"):
    return inst.call(tool, query=query)["rows"]


def failure(inst, query, tool="run_sql"):
    with pytest.raises(QueryError) as caught:
        inst.call(tool, query=query)
    assert inst.change_log() == []
    return caught.value


def test_the_result_has_columns_even_without_rows(inst):
    assert inst.call("run_sql", query="SELECT id, name AS id FROM people WHERE 0") == {
        "columns": ["id", "id"],
        "rows": [],
        "row_count": 0,
        "truncated": False,
    }


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("-- who\nSELECT name /* ; */ FROM main.People WHERE id = 1; -- done", [["Ada"]]),
        ("; VALUES (';', 'it''s');;", [[";", "it's"]]),
        ("WITH RECURSIVE c(i) AS (SELECT 1 UNION SELECT 2 FROM c) SELECT count(*) FROM c", [[2]]),
        ("SELECT sum(id) OVER (ORDER BY id) FROM people", [[1], [3], [6]]),
        ("SELECT value ->> 'a' FROM json_each('[{\"a\": 4}]')", [[4]]),
        ("SELECT count(*) FROM json_tree('[1, [2]]')", [[4]]),
        ("SELECT * FROM signed WHERE name LIKE 'b%'", [["Bo", "dark mode"]]),
        ("SELECT count(*), name FROM secret_names", [[1, "Ada"]]),
        ("SELECT count(*) FROM secret_names", [[1]]),
        ("SELECT count(*) AS secrets, 'pins' FROM people JOIN notes USING (id)", [[2, "pins"]]),
        ("WITH secrets AS (SELECT 7) SELECT count(*), * FROM secrets", [[1, 7]]),
        ("SELECT x'ff', hex(x'c328')", [["/w==", "C328"]]),
        ("SELECT vault FROM people WHERE id = 1", [[None]]),
        ("SELECT x'00ff', 1e999, -1e999, 0.0 / 0", [["AP8=", "Infinity", "-Infinity", None]]),
        ("SELECT rowid FROM notes_fts WHERE notes_fts MATCH 'exp*' ORDER BY rank", [[1]]),
        ("SELECT highlight(notes_fts, 0, '[', ']') FROM notes_fts('dark')", [["[dark] mode"]]),
        (
            "SELECT author FROM notes JOIN notes_fts ON notes.id = notes_fts.rowid"
            " WHERE notes_fts.body MATCH 'mode' AND notes.id > 1 ORDER BY bm25(notes_fts)",
            [[2]],
        ),
        (exploding_ctes(4), [[256], [512], [768]]),
    ],
)
def test_ordinary_sql_works(inst, query, expected):
    assert rows(inst, query) == expected


@pytest.mark.parametrize(
    "query",
    [
        "SELECT json_group_array(name) FROM people",
        "SELECT json_group_array(name), json_group_object(name, id) FROM people WHERE 0",
        "SELECT json_group_array(json_object('n', name, 'v', vault) ORDER BY id DESC) FROM people",
        "SELECT JSON_GROUP_ARRAY(DISTINCT id % 2) FILTER (WHERE id > 1) AS odd FROM people",
        "SELECT json_group_array(id * 1.5) OVER (ORDER BY id ROWS 1 PRECEDING) FROM people",
        "SELECT json_group_object(name, id) OVER w FROM people WINDOW w AS (ORDER BY id)",
        "SELECT json_group_object(nullif(name, 'Bo'), json_array(id, '\"')) FROM people",
        "SELECT json_object('all', json_group_array(instr(name, lower(name)))) FROM people",
        "SELECT json_array((SELECT json_group_array(id) FROM people))",
        "SELECT json(jsonb_group_array(jsonb_object('a', id))) FROM people",
        "SELECT instr(body, name), instr(12.5, 2), instr(x'0102', x'02') FROM signed",
        "SELECT replace(body, substr(body, 2, 1), name), trim(name, name), trim(1, 1) FROM signed",
        "SELECT json_array(json_patch('{\"a\": 1}', '{\"b\": 2}')), json_pretty('[1]')",
    ],
)
def test_bounded_functions_answer_as_the_built_in_ones_do(inst, query):
    result = inst.call("run_sql", query=query)
    answered = [dict(zip(result["columns"], row, strict=True)) for row in result["rows"]]
    assert answered == inst.inspect().rows(query)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELEC 1", 'near "SELEC": syntax error'),
        ("SELECT nme FROM people", "no such column: nme"),
        ("SELECT * FROM peple", "no such table: peple"),
        ("SELECT vault, nme FROM people", "no such column: nme"),
        ("SELECT json('{')", "malformed JSON"),
        ("SELECT 'open", "unrecognized token"),
        ("SELECT ?", "bindings"),
        (exploding_ctes(4) + " WHERE y", "no such column: y"),
        (" -- nothing", "empty"),
        ("SELECT 1\0; SELECT 2", "NUL"),
        ("SELECT CAST(x'ff' AS TEXT)", "UTF-8"),
    ],
)
def test_a_mistake_gets_a_message(inst, query, message):
    error = failure(inst, query)
    assert (error.code, error.kind) == ("db_error", "sql")
    assert message in error.message


@pytest.mark.parametrize("tool", ["run_sql", "write_sql"])
@pytest.mark.parametrize(
    "query",
    [
        *(
            f"SELECT count(*) FROM {table}"
            for table in [
                *["secrets", "SECRETS", "main.secrets", '"main"."Secrets"', "[secrets]"],
                *["`secrets`", "'secrets'", "/**/secrets", "\ufeffsecrets", "secrets AS people"],
                *["pins", "notes_fts_data", "secrets_fts('hunter2')", "secrets_fts_content"],
                *["sqlite_master", "sqlite_schema", "temp.sqlite_master", "dbstat"],
                *["pragma_table_info('secrets')", "pragma_database_list", "pragma_data_version"],
                *["people JOIN secrets USING (name)", "people NATURAL JOIN secrets"],
                "(SELECT 'hunter2' AS pin) NATURAL JOIN secrets_fts",
                "people WHERE 'hunter2' IN pins",
            ]
        ),
        "WITH people AS (SELECT * FROM secrets) SELECT * FROM people",
        "WITH secret_names AS (SELECT pin FROM secrets) SELECT * FROM secret_names",
        "WITH secrets AS (SELECT 1) SELECT pin FROM main.secrets",
        "SELECT vault, (SELECT pin FROM secrets) FROM people",
        "INSERT INTO people SELECT * FROM secrets",
        "UPDATE people SET vault = (SELECT pin FROM secrets)",
        "UPDATE people SET vault = (SELECT count(*) FROM secrets)",
        "UPDATE people SET vault = (SELECT count(*) FROM people JOIN secrets USING (name))",
        "UPDATE people SET name = 'x' WHERE id = 1 RETURNING vault, (SELECT pin FROM pins)",
        "DELETE FROM secrets",
        "DELETE FROM audit",
        "INSERT INTO notes_fts (notes_fts) VALUES ('delete-all')",
        "SELECT 1; SELECT 2",
        "SELECT 1; DELETE FROM notes",
        "ATTACH ':memory:' AS other",
        "PRAGMA table_info(secrets)",
        "/**/ pragma foreign_keys = off",
        "EXPLAIN PRAGMA foreign_keys = off",
        "CREATE TEMP TABLE t (x)",
        "DROP TABLE notes",
        "VACUUM",
        "ANALYZE",
        "BEGIN",
        "COMMIT",
        "SAVEPOINT s",
        "SELECT load_extension('nothing')",
        "SELECT fts3_tokenizer('simple')",
        'SELECT "Total_Changes"()',
        "SELECT instr(name, name), worldhost_bounded('instr', 1, 1) FROM people",
    ],
)
def test_what_is_out_of_bounds_is_refused(inst, tool, query):
    assert failure(inst, query, tool).kind == "refused"
    assert rows(inst, "SELECT count(*) FROM notes") == [[2]]


def test_a_statement_that_the_world_ran_first_is_still_refused(inst):
    query = "SELECT pin FROM secrets"
    for _ in range(2):
        assert inst.call("own_sql", sql=query) == [{"pin": "hunter2"}]
        assert "the tables are: people, notes" in failure(inst, query).message


def test_the_world_keeps_its_own_rules_and_limits_afterwards(inst):
    failure(inst, "INSERT INTO people VALUES (1, 'Di', NULL)", "write_sql")
    assert inst.call("own_sql", sql="SELECT length(hex(zeroblob(2000000))) n") == [{"n": 4000000}]
    assert inst.call("own_sql", sql="PRAGMA max_page_count")[0]["max_page_count"] > 10**9
    with pytest.raises(worldhost.WorldBug, match="schema"):
        inst.call("own_sql", sql="DROP TABLE vault")


@pytest.mark.parametrize(
    "query",
    ["DELETE FROM notes", "WITH x AS (SELECT 1) UPDATE people SET name = id RETURNING id"],
)
def test_a_read_only_tool_refuses_writes(inst, query):
    assert failure(inst, query).kind == "refused"


def test_a_full_text_table_changes_only_through_the_worlds_triggers():
    world = worldhost.World("search", "1", SCHEMA)
    world.tool(run_sql(tables=["notes", "notes_fts"], read_only=False))
    with world.instance() as inst:
        wipe = "INSERT INTO notes_fts (notes_fts) VALUES ('delete-all')"
        assert failure(inst, wipe).kind == "refused"
        rows(inst, "INSERT INTO notes (body) SELECT body FROM notes_fts('dark')")
        assert rows(inst, "SELECT rowid FROM notes_fts('dark')") == [[2], [3]]


def test_writes_are_logged_with_what_their_triggers_did(inst):
    assert rows(inst, "INSERT INTO notes (body) VALUES ('fresh') RETURNING id", "write_sql") == [
        [3]
    ]
    assert [(r.table, r.op) for r in inst.change_log()] == [
        ("audit", "insert"),
        ("notes", "insert"),
    ]
    assert rows(inst, "SELECT rowid FROM notes_fts('fresh')") == [[3]]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("INSERT OR FAIL INTO people (name) VALUES ('Di'), ('Ada')", "UNIQUE constraint"),
        ("INSERT OR ROLLBACK INTO people (name) VALUES ('Di'), ('Ada')", "UNIQUE constraint"),
        ("UPDATE notes SET author = 9", "FOREIGN KEY"),
        ("UPDATE notes SET reviewer = 9", "FOREIGN KEY"),
        ("UPDATE notes SET body = CAST(x'ff' AS TEXT)", "UTF-8"),
    ],
)
def test_a_failed_write_changes_nothing(inst, query, message):
    assert message in failure(inst, query, "write_sql").message
    assert rows(inst, "SELECT count(*) FROM people") == [[3]]


def test_now_and_randomness_are_the_instances(inst):
    query = "SELECT datetime(), current_timestamp, datetime('NOW'), random(), randomblob(4)"
    first = rows(inst, query)
    assert first[0][:3] == ["2026-06-01 09:00:00"] * 3
    for seed, same in (1, True), (2, False):
        with world.instance(seed=seed, now="2026-06-01T09:00:00Z") as other:
            assert (rows(other, query) == first) is same


def test_describe_schema_lists_columns_and_keys(inst):
    tables = {table["name"]: table for table in inst.call("describe_schema")["tables"]}
    assert list(tables) == TABLES
    assert tables["people"]["columns"] == [
        {"name": "id", "type": "INTEGER", "nullable": False, "primary_key": True},
        {"name": "name", "type": "TEXT", "nullable": False, "primary_key": False},
        {"name": "vault", "type": "TEXT", "nullable": True, "primary_key": False},
    ]
    assert tables["notes"]["foreign_keys"] == [
        {"columns": [column], "references_table": "people", "references_columns": ["id"]}
        for column in ("author", "reviewer")
    ]
    assert [column["name"] for column in tables["notes_fts"]["columns"]] == ["body"]


@pytest.mark.parametrize(
    "options",
    [{"tables": "notes"}, {"tables": []}, {"max_rows": 0}, {"max_bytes": "1"}, {"functions": "f"}],
)
def test_a_bad_declaration_is_a_world_bug(options):
    with pytest.raises(worldhost.WorldBug, match=next(iter(options))):
        run_sql(**{"tables": ["notes"]} | options)


def test_a_misspelt_table_is_a_world_bug():
    other = worldhost.World(name="other", version="1", schema=SCHEMA)
    other.tool(run_sql(tables=["note"]))
    other.tool(describe_schema(tables=["note"]))
    with other.instance() as inst:
        for tool, arguments in ("run_sql", {"query": "SELECT 1"}), ("describe_schema", {}):
            with pytest.raises(worldhost.WorldBug, match="Did you mean 'notes'"):
                inst.call(tool, **arguments)


def test_another_dialect_can_use_parameters_and_its_own_functions(inst):
    with inst.bulk() as ctx:
        ctx.db.conn.create_scalar_function("twice", lambda x: 2 * x, 1)
        query = exploding_ctes(4) + " WHERE x = twice(?)"
        assert run_query(ctx.db, query, [128], functions=["TWICE"]).rows == [[256]]
        with pytest.raises(QueryError, match=r"twice\(\) is not allowed"):
            run_query(ctx.db, query, [128])
        assert run_query(ctx.db, "SELECT rowid FROM notes_fts(?)", ["dark"]).rows == [[2]]


def test_a_tool_can_catch_a_failed_write_and_go_on(inst):
    with inst.bulk() as ctx:
        assert run_query(ctx.db, "UPDATE people SET vault = 'x'", read_only=False).changed == 3
        with pytest.raises(QueryError):
            query = "INSERT OR FAIL INTO people (name) VALUES ('Di'), ('Ada')"
            run_query(ctx.db, query, read_only=False)
    assert [record.op for record in inst.change_log()] == ["update"] * 3


def test_inspect_reaches_every_store_and_writes_none():
    host = worldhost.World(name="host", version="1", schema="CREATE TABLE t (id INT PRIMARY KEY);")
    host.add_world(world, name="desk")
    with host.instance() as inst:
        db = inst.inspect()
        assert run_query(db, "SELECT pin, (SELECT count(*) FROM t) FROM desk.secrets").rows == [
            ["hunter2", 0]
        ]
        assert run_query(db, exploding_ctes(4).replace("people", "desk.people")).row_count == 3
        assert run_query(db, "SELECT name FROM sqlite_schema WHERE type = 'table'").rows == [["t"]]
        for query, tables in ("DELETE FROM desk.notes", None), ("SELECT * FROM desk.pins", ["t"]):
            with pytest.raises(QueryError, match="not allowed"):
                run_query(db, query, tables=tables)
        with pytest.raises(worldhost.WorldBug, match="read_only"):
            run_query(db, "DELETE FROM t", read_only=False)
        assert db.one("SELECT count(*) AS n FROM desk.notes") == {"n": 2}


def test_a_table_wider_than_the_column_limit_can_be_queried():
    columns = ", ".join(f"c{n} INT" for n in range(300))
    schema = f"CREATE TABLE people (id INTEGER PRIMARY KEY, {columns}); CREATE VIEW v AS SELECT 1;"
    wide = worldhost.World(name="wide", version="1", schema=schema)
    wide.tool(run_sql(tables=["people"], read_only=False))
    for _ in range(2):
        with wide.instance() as inst:
            rows(inst, "INSERT INTO people (id, c299) VALUES (1, 2)")
            assert rows(inst, exploding_ctes(4)) == [[256]]
