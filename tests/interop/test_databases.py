"""Real databases become a schema and a fixture, and every row is compared with its source."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from environments import ROOT
from inline_world import InlineWorld
from postgres_server import PASSWORD, program, running_postgres
from worldhost_authoring.database.opening import open_database
from worldhost_authoring.database.translate import translate

CHINOOK = Path(os.environ.get("WORLDHOST_CHINOOK_DATA") or ROOT.parent / "shared" / "databases")
needs_chinook = pytest.mark.skipif(
    not (CHINOOK / "chinook.sqlite").exists(),
    reason="WORLDHOST_CHINOOK_DATA names no folder with chinook.sqlite and chinook_postgres.sql",
)

TYPES = r"""
CREATE TYPE mood AS ENUM ('ok', 'it''s bad');
CREATE DOMAIN cents AS bigint;
CREATE TABLE "Odd %s Table" (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(), flag boolean NOT NULL DEFAULT true,
    price numeric(10,2) DEFAULT -1.5, huge numeric, whole numeric(18), ratio real, nan float8,
    at timestamptz DEFAULT now(), day date DEFAULT '2020-01-02', span interval, raw bytea,
    doc jsonb DEFAULT '{}', tags text[] DEFAULT '{}', mood mood DEFAULT 'ok', code char(4),
    address inet, amount cents CHECK (amount > 0), spot point, email varchar(20) DEFAULT 'it''s',
    twice bigint GENERATED ALWAYS AS (amount * 2) STORED, UNIQUE (code, day)
);
CREATE UNIQUE INDEX one_email ON "Odd %s Table" (lower(email)) WHERE flag;
INSERT INTO "Odd %s Table" VALUES ('00000000-0000-4000-8000-000000000001', true, 9.99,
    12345678901234567890.123456789, 123456789012345678, 0.1, 'NaN', '2024-03-02 01:00:00.123456+01',
    '2024-03-02', '1 mon 2 hours', '\x00ff', '{"a": 1.10}', '{a,"b c"}', 'it''s bad', 'ab',
    '10.0.0.1', 5, '(1,2)', E'tab\there\\N');
CREATE TABLE log (
    owner uuid REFERENCES "Odd %s Table" ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED, n int
) PARTITION BY RANGE (n);
CREATE TABLE log_low PARTITION OF log FOR VALUES FROM (0) TO (10);
INSERT INTO log SELECT id, 1 FROM "Odd %s Table", generate_series(1, 2);
CREATE VIEW recent AS SELECT * FROM log;
"""


@pytest.fixture(scope="module")
def server():
    with running_postgres() as running:
        running.psql("postgres", "CREATE DATABASE types")
        running.psql("types", TYPES)
        yield running


@pytest.fixture
def imported(cli, tmp_path, monkeypatch):
    def make(location, *flags):
        with open_database(str(location)) as database:
            translation = translate(database)
        made = InlineWorld(cli, tmp_path, monkeypatch, translation.sql)
        result = made.copy(location, *flags)
        assert result.code == 0, result.err
        check = cli("check", "--world", made.name)
        assert check.code == 0, check.out
        return made, translation

    return make


def typed(rows):
    return sorted(repr(tuple(row)) for row in rows)


@needs_chinook
@pytest.mark.parametrize("form", ["file", "dump"])
def test_chinook_from_sqlite(imported, tmp_path, form):
    location = CHINOOK / "chinook.sqlite"
    with closing(sqlite3.connect(f"{location.as_uri()}?immutable=1", uri=True)) as source:
        if form == "dump":
            location = tmp_path / "chinook.sql"
            location.write_text("\n".join(source.iterdump()), encoding="utf-8")
        made, translation = imported(location)
        total = 0
        for name in translation.tables:
            rows = made.rows(f"SELECT * FROM {name}")
            assert typed(rows) == typed(source.execute(f"SELECT * FROM {name}"))
            total += len(rows)
    assert (len(translation.tables), total) == (11, 15_607)
    assert translation.sql.count("REFERENCES") == 11


@needs_chinook
def test_chinook_from_postgres(imported, server):
    script = CHINOOK / "chinook_postgres.sql"
    server.psql("postgres", script.read_text(encoding="utf-8-sig"))
    url = server.url("chinook_serial")
    made, translation = imported(url)
    total = 0
    for name in translation.tables:
        theirs = json.loads(server.psql("chinook_serial", f"SELECT json_agg(t) FROM {name} t"))
        # JSON puts a T where PostgreSQL's own text has a space.
        expected = [
            [v.replace("T", " ") if k.endswith("_date") else v for k, v in row.items()]
            for row in theirs
        ]
        assert typed(made.rows(f"SELECT * FROM {name}")) == typed(expected)
        total += len(expected)
    assert (len(translation.tables), translation.sql.count("REFERENCES")) == (11, 11)
    assert total > 15_000

    flags = "--tables", "invoice_line", "--sample", "5", "--mask", "customer.email"
    assert made.copy(url, *flags, id="part").code == 0
    assert made.rows("SELECT count(*) FROM invoice_line", "part") == [(5,)]
    assert made.rows("SELECT count(*) FROM track", "part") == [(5,)]
    assert made.rows("SELECT DISTINCT email LIKE '%@example.com' FROM customer", "part") == [(1,)]
    assert "it is a PostgreSQL dump" in made.copy(script, id="script").err


def test_postgres_types_arrive_whole_and_what_is_not_kept_is_listed(imported, server):
    made, translation = imported(server.url("types"))
    one = "00000000-0000-4000-8000-000000000001"
    expected = [one, 1, 9.99, "12345678901234567890.123456789", 123456789012345678, 0.1, "NaN"]
    expected += ["2024-03-02 00:00:00.123456+00:00", "2024-03-02", "P1MT2H", b"\x00\xff"]
    expected += ['{"a": 1.10}', '["a","b c"]', "it's bad", "ab  ", "10.0.0.1", 5, "(1,2)"]
    assert made.rows('SELECT * FROM "Odd %s Table"') == [(*expected, "tab\there\\N", 10)]
    assert made.rows("SELECT * FROM log") == [(one, 1, 1), (one, 1, 2)]
    for kept in ["DEFAULT 1", "DEFAULT -1.5", "DEFAULT '2020-01-02'", "DEFAULT '[]'", "'it''s'"]:
        assert kept in translation.sql
    for kept in ["lower(email)", "CASCADE DEFERRABLE", '("code", "day")', "IN ('ok',"]:
        assert kept in translation.sql
    for lost in ["gen_random_uuid()", "now()", "CHECK", "view recent", "twice", "row_id"]:
        assert lost in "\n".join(translation.notes)
    assert made.copy(server.url("types"), "--tables", "log", id="part").code == 0
    assert made.rows('SELECT id FROM "Odd %s Table"', "part") == [(one,)]


def test_no_password_is_written_down(imported, server):
    made, _ = imported(server.url("types"))
    address = f"127.0.0.1:{server.port}"
    results = [
        made.copy(f"postgres://owner:{PASSWORD}@{address}/types", "--json", id="unescaped"),
        made.copy(f"postgresql://owner@{address}/types?password={PASSWORD}", "--json", id="query"),
        made.copy(server.url("types", "s3cr-wrong"), id="wrong"),
        made.copy(server.url("missing"), id="missing"),
    ]
    assert [result.code for result in results] == [0, 0, 1, 1]
    assert "password authentication failed" in results[2].err
    assert not any("s3cr" in result.out + result.err for result in results)
    assert not any(b"s3cr" in f.read_bytes() for f in made.folder.rglob("*") if f.is_file())


@pytest.mark.parametrize("form", ["plain", "custom", "tar", "directory"])
def test_a_dump_is_named_as_one(cli, tmp_path, monkeypatch, server, form):
    dump = tmp_path / "dump"
    subprocess.run([program("pg_dump"), "-F", form, "-f", dump, server.url("types")], check=True)
    made = InlineWorld(cli, tmp_path, monkeypatch, "CREATE TABLE t (id INTEGER PRIMARY KEY)")
    said = made.copy(dump).err
    assert "it is a PostgreSQL dump" in said
    assert ("psql" if form == "plain" else "pg_restore") in said


def test_the_servers_own_text_export(cli, tmp_path, monkeypatch, server):
    texts = ["a\tb\nc\r", "back\\slash", "\\N", None, "", ' "q" ', "NULL", "é\b"]
    values = f"json_array_elements_text($${json.dumps(texts)}$$) WITH ORDINALITY AS t (body, id)"
    export = server.psql("types", f"COPY (SELECT id, body FROM {values}) TO STDOUT")
    schema = "CREATE TABLE t (id INTEGER PRIMARY KEY, body TEXT) STRICT"
    made = InlineWorld(cli, tmp_path, monkeypatch, schema)
    result = made.load(export, "--escapes", "postgres", "--header", "id,body")
    assert result.code == 0, result.err
    assert made.rows("SELECT body FROM t") == [(text,) for text in texts]
