"""A stored value equals the file's, or a note says what changed; an idle flag says so."""

import json

import pytest

from inline_world import InlineWorld
from worldhost_authoring.importing.request import Import

LOOSE = """CREATE TABLE t (id INTEGER PRIMARY KEY, seen DATETIME, day DATE, code STRING,
    amount DECIMAL(20), ratio REAL, n INTEGER, kind ENUM, wait INTERVAL, note TEXT DEFAULT 'x')"""
STAMPED = """
CREATE TABLE t (id INTEGER PRIMARY KEY, title TEXT, stamp TEXT, replies INTEGER) STRICT;
CREATE TABLE replies (id TEXT PRIMARY KEY, t_id INTEGER REFERENCES t) STRICT, WITHOUT ROWID;
CREATE TABLE audit (id INTEGER PRIMARY KEY, what TEXT) STRICT;
CREATE TRIGGER a AFTER INSERT ON t BEGIN
    UPDATE t SET stamp = 'new' WHERE id = new.id; INSERT INTO audit (what) VALUES (new.title); END;
CREATE TRIGGER b AFTER UPDATE ON t BEGIN UPDATE t SET stamp = 'touched' WHERE id = new.id; END;
CREATE TRIGGER c AFTER INSERT ON replies BEGIN UPDATE t SET replies = replies + 1; END;
"""


@pytest.fixture
def make(cli, tmp_path, monkeypatch):
    return lambda schema: InlineWorld(cli, tmp_path, monkeypatch, schema)


def test_a_value_that_changes_is_noted_and_no_other(make):
    cells = {
        "seen": ("2024-03-02 00:00:00", "2024-03-02T00:00:00.000Z"),
        "day": ("2 Mar 2024", "2024-03-02"),
        "code": ("00501", 501),
        "amount": ("9007199254740993", 9007199254740993),
        "ratio": ("0.12345678901234567890", 0.12345678901234568),
        "n": ("007", 7),
        "kind": ("big", "big"),
        "wait": ("1 day", "1 day"),
        "note": ("", "x"),
    }
    world = make(LOOSE)
    result = world.load(f"{','.join(cells)}\n{','.join(given for given, _ in cells.values())}\n")
    [row] = world.rows(f"SELECT {', '.join(cells)} FROM t")
    for (name, (given, expected)), stored in zip(cells.items(), row, strict=True):
        assert stored == expected
        assert (f"column {name}:" in result.err) == (str(stored) != given), name


def test_verbatim_keeps_dates(make):
    world = make(LOOSE)
    result = world.load("seen,day\n2024-03-02 00:00:00,2 Mar 2024\n", "--verbatim")
    assert world.rows("SELECT seen, day FROM t") == [("2024-03-02 00:00:00", "2 Mar 2024")]
    assert "did nothing" not in result.err


def test_each_flag_that_did_nothing_says_so(shop):
    idle = {
        "--date-order": "dmy",
        "--decimal": "comma",
        "--timezone": "Europe/Berlin",
        "--serial-dates": "1900",
        "--skip-lines": "9",
        "--null": "n/a",
        "--column": "Postcode=zip",
        "--date": "zip",
        "--keep-empty": "name",
        "--new-ids": "name",
        "--map": "active:On=1",
        "--lookup": "manager_id=name",
        "--sheet": "One",
        "--rows": "data",
        "--sample": "3",
    }
    flags = [*(f"{flag}={value}" for flag, value in idle.items()), "--verbatim", "--replace"]
    result = shop.load("name\nAnn\n", *flags)
    assert result.code == 0, result.err
    said = [line for line in result.err.split("\n") if "did nothing" in line]
    assert sorted(line.split()[1] for line in said) == sorted([*idle, "--verbatim", "--replace"])
    content = "name;Postcode;balance;created_at;active\nA;;1,5;1/2/2026;On\nB;n/a;;45292;0\n"
    content += ";2/3/2026;;;1\n\n\n\n\nx\n"
    busy = [flag for flag in flags[:11] if not flag.startswith("--new-ids")]
    result = shop.load(content, *busy, id="busy")
    assert result.code == 0 and "did nothing" not in result.err, result.err


def test_triggers_run_but_the_files_values_stay(make):
    world = make(STAMPED)
    (world.folder / "r.csv").write_text("id,t_id\nA,1\n")
    result = world.load("id,title,stamp,replies\n1,Jam,2020,1\n2,Ink,,0\n", "--table=replies=r.csv")
    assert world.rows("SELECT stamp, replies FROM t") == [("2020", 1), ("touched", 0)]
    assert "line 3, column stamp: a trigger fills it" in result.err
    assert world.rows("SELECT what FROM audit") == [("Jam",), ("Ink",)]


def test_values_are_mapped_and_keys_looked_up(shop):
    (shop.folder / "o.csv").write_text("code,buyer\nA,bob\n")
    people = "id,name,active,manager_id\n1,Ann,Deactivated,Bob\n7,Bob,Live,\n"
    flags = ["--table=orders=o.csv", "--column=buyer=person_id", "--lookup=person_id=name"]
    flags += ["--lookup=people.manager_id=people.name"]
    flags += ["--map=active:Deactivated=0", "--map=people.active:Live=1"]
    unknown = shop.load(people.replace(",Bob\n", ",Cy\n"), *flags).err
    assert "line 2, column manager_id: no row of people has name 'Cy'" in unknown
    assert "2 rows of people have name 'Bob'" in shop.load(
        people + "8,Bob,1,\n", *flags
    ).err.replace("'bob'", "'Bob'")
    assert "without regard to case" in shop.load(people, *flags).err
    assert shop.rows("SELECT active, manager_id FROM people") == [(0, 7), (1, None)]
    assert shop.rows("SELECT person_id FROM orders") == [(7,)]
    assert "no foreign key" in shop.load(people, "--lookup=name=id", id="other").err


def test_an_import_runs_from_plain_data(shop):
    (shop.folder / "p.csv").write_text("name,visits\nAnn,-\n")
    data = {"table": ["people=p.csv"], "null": ["-"]}
    request = Import.from_data(json.loads(json.dumps(data)))
    assert request.to_data() == data
    assert request.run(shop.world, "made").counts == {"people": 1}
    url = Import(database="postgresql://ann:p@ss@db.invalid/shop?sslmode=require", seed=0)
    assert url.to_data() == {
        "database": "postgresql://ann@db.invalid/shop?sslmode=require",
        "seed": 0,
    }
