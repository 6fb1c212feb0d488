"""Where the rows of a file are, and what a refusal calls the file."""

import json

import pytest

from inline_world import InlineWorld, write_workbook

SCHEMA = """CREATE TABLE t (id TEXT PRIMARY KEY, title TEXT, author TEXT, tags TEXT, n INTEGER,
    price REAL, due_at TEXT) STRICT"""
A, B = {"id": "A1", "title": "Jam"}, {"id": "B2", "title": "Ink"}
BOTH = [("A1", "Jam"), ("B2", "Ink")]


@pytest.fixture
def desk(cli, tmp_path, monkeypatch):
    return InlineWorld(cli, tmp_path, monkeypatch, SCHEMA)


@pytest.mark.parametrize(
    ("documents", "rows"),
    [
        ([A | {"labels": [{"id": 900, "name": "bug"}]}], BOTH[:1]),
        ([A | {"subtasks": [B], "parent": B}], BOTH[:1]),
        ([{"data": A}], BOTH[:1]),
        ([{"t": {"A1": {"title": "Jam"}, "B2": {"title": "Ink"}}, "u": {"x": B, "y": A}}], BOTH),
        ([{"A1": A, "B2": B}], BOTH),
        ([{"data": []}, {"data": [A], "next": 2}, {"data": [B]}], BOTH),
        ([[{"data": [A]}, {"data": [B]}]], BOTH),
        ([[[A], [B]]], BOTH),
        ([{"id": "request", "results": [A, B]}], BOTH),
        ([{"data": {"issues": {"edges": [{"node": A}, {"node": B}]}}}], BOTH),
    ],
)
def test_the_rows_of_json_are_found(desk, documents, rows):
    result = desk.load("\n".join(map(json.dumps, documents)))
    assert result.code == 0, result.err
    assert desk.rows("SELECT id, title FROM t") == rows


def test_rows_that_could_be_in_two_places_are_not_guessed(desk):
    content = json.dumps(A | {"subtasks": [B | {"n": 1}]})
    assert "any of 'subtasks', '.'; choose with --rows" in desk.load(content).err
    assert desk.load(content, "--rows", ".").code == 0
    assert desk.load(content, "--rows", "t=subtasks", id="inner").code == 0
    assert (
        desk.rows("SELECT id, title FROM t") + desk.rows("SELECT id, title FROM t", "inner") == BOTH
    )


@pytest.mark.parametrize(
    ("content", "shape"),
    [
        ('{"columns": ["id"], "data": [["A1"]]}', "JSON object with the keys 'columns, data'"),
        ('{"id": {"0": "A1"}, "title": {"0": "Jam"}}', "JSON object of columns"),
        ('[["id"], ["A1"]]', "must be an object"),
        (
            '{"data": [{"id": "A1"}]}\n{"error": "slow down"}',
            "line 2: the rows are read from 'data'",
        ),
        ("<?xml version='1.0'?>\n<t>\n<id>1</id>\n</t>", "XML"),
        ("INSERT INTO t VALUES (1, 'a');", "--database"),
        ("- id: 1\n  title: a\n", "YAML"),
    ],
)
def test_a_refusal_names_the_shape(desk, content, shape):
    result = desk.load(content)
    assert result.code == 1 and shape in result.err and "header row" not in result.err


def test_a_column_follows_a_path(desk):
    rows = [A | {"owner": {"login": "ann"}, "labels": [{"name": "a"}, {"name": "b"}]}]
    rows += [B | {"owner": None, "labels": []}]
    paths = ["owner.login=author", "labels.name=tags", "labels[1].name=title", "title=", "a.b=n"]
    result = desk.load(json.dumps(rows), *(f"--column={path}" for path in paths))
    assert desk.rows("SELECT author, tags, title FROM t") == [
        ("ann", '["a","b"]', "b"),
        (None, "[]", None),
    ]
    assert result.err.count("did nothing") == 1 and "'a.b=n' did nothing" in result.err


def test_a_repeated_heading_is_gathered(desk):
    result = desk.load('id,Tags,Tags,Tags\n1,bug,,"a ""b"""\n2,,,\n')
    assert "gathered into a JSON list" in result.err
    assert desk.rows("SELECT tags FROM t") == [('["bug","a \\"b\\""]',), ("[]",)]


def test_postgres_escapes_are_decoded_by_the_flag_that_a_note_names(desk):
    content = "id\ttitle\tauthor\n1\ta\\tb\\\\n\\303\\251\\x41\t\\N\n2\t\\\\N\t\n\\.\n"
    assert "--escapes postgres" in desk.load(content[:-3], id="plain").err
    assert desk.load(content, "--escapes", "postgres").code == 0
    assert desk.rows("SELECT title, author FROM t") == [("a\tb\\néA", None), ("\\N", "")]


def test_a_workbook_keeps_its_cells_types(desk):
    header = ["ID", "Title", "n", "Price", "Due At"]
    rows = [["Report"], [], header, [501, "007", True, 1.234, ("date", 45353.5)]]
    rows += [["B", ("error", "#N/A"), 0, "2.5", ("date", 45353)]]
    write_workbook(desk.folder / "t.xlsx", Notes=[["hello"]], Rows=rows)
    arguments = "import", "made", "--table", "t=t.xlsx"
    assert "the sheets 'Notes', 'Rows'; choose one with --sheet" in desk.fixture(*arguments).err
    result = desk.fixture(*arguments, "--sheet", "Rows")
    assert "cells with errors" in result.err and "line 3: the header is here" in result.err
    assert desk.rows("SELECT id, title, n, price, due_at FROM t") == [
        ("501", "007", 1, 1.234, "2024-03-02T12:00:00.000Z"),
        ("B", None, 0, 2.5, "2024-03-02T00:00:00.000Z"),
    ]
