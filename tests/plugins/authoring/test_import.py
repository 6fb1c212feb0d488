import json
import tracemalloc
import unicodedata

import pytest

HEADER = "id,name,zip,balance,active,created_at\n"
BODY = '1,Zoë,01234,1234.5,true,2026-01-31T09:30:00Z\n2,"Lee, B",,-0.25,no,2026-02-03 17:05\n'
CSV = HEADER + BODY
OBJECTS = [
    {"id": 1, "name": "Zoë", "zip": "01234", "balance": 1234.5, "active": True},
    {"id": 2.0, "Name": "Lee, B", "zip": None, "balance": "-0.25", "active": False},
]
OBJECTS[0]["createdAt"], OBJECTS[1]["createdAt"] = "2026-01-31T15:00:00+05:30", 1770138300
LINES = "".join(json.dumps(each) + "\n" for each in OBJECTS)
SAME = {
    "plain": CSV,
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 unmarked": CSV.encode("utf-16-be"),
    "windows-1252": CSV.encode("cp1252"),
    "decomposed": unicodedata.normalize("NFD", CSV),
    "padded": CSV.replace(",", " , ").replace("Lee ,  B", "Lee, B").replace('" ,', '",'),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "titles": "People report\nExported: 1 Jan\nName,all\n\n" + CSV,
    "sep line": "sep=,\n" + CSV,
    "empty rows": HEADER + "\n,,,,,\n  \n" + BODY + ",,,,,\n",
    "repeated header": CSV.replace("\n2,", f"\n{HEADER}2,"),
    "headings": "ID, Name ,ZIP,Balance,Active,Created At\n" + BODY,
    "extra column": CSV.replace("\n", ",colour\n"),
    "trailing separator": CSV.replace("\n", ",\n"),
    "excel text": CSV.replace("01234", '="01234"'),
    "german": "id;name;zip;balance;active;created_at\n1;Zoë;01234;1.234,5;WAHR;31.01.2026 09:30\n"
    "2;Lee, B;;-0,25;FALSCH;03.02.2026 17:05\n",
    "american": "id\tname\tzip\tbalance\tactive\tcreated_at\n2\tLee, B\t\t($0.25)\tN\t2/3/2026 "
    "5:05 PM\n1\tZoë\t01234\t$1,234.50\tY\t1/31/2026 9:30 AM\n",
    "json": json.dumps(OBJECTS, indent=2),
    "json in utf-16": json.dumps(OBJECTS, ensure_ascii=False).encode("utf-16"),
    "wrapped json": json.dumps({"total": 2, "errors": [], "data": OBJECTS, "next": None}),
    "json lines": LINES,
}


def refused(shop, result, *words):
    assert result.code == 1, result.err
    for word in words:
        assert word in result.err
    assert shop.world.fixture_ids() == []


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_the_same_rows_however_they_are_saved(shop, content):
    result = shop.load(content)
    assert result.code == 0, result.err
    assert shop.rows("SELECT id, name, zip, balance, active, created_at FROM people") == [
        (1, "Zoë", "01234", 1234.5, 1, "2026-01-31T09:30:00.000Z"),
        (2, "Lee, B", None, -0.25, 0, "2026-02-03T17:05:00.000Z"),
    ]


def test_spellings_of_one_time(shop):
    spellings = [
        "2026-03-04T17:00:00.000123Z",
        "2026/03/04 17:00",
        "2026-03-04 18:00:00 +0100",
        "2026-03-04 12:00:00 EST",
        "2026-03-04 17:00:00+00",
        "20260304T170000Z",
        "202603041700",
        "20260304170000",
        "4 Mar 2026 17:00",
        "04-MAR-26 17:00",
        "March 4th, 2026 at 5pm",
        "Wed, 04 Mar 2026 17:00:00 GMT",
        "Wed Mar  4 17:00:00 UTC 2026",
        "Wed Mar 04 2026 18:00:00 GMT+0100 (Central European Standard Time)",
        "04.03.2026 17:00",
        "1772643600",
        "1772643600000",
    ]
    result = shop.load("name|created_at\n" + "".join(f"x|{each}\n" for each in spellings))
    assert result.code == 0, result.err
    assert shop.rows("SELECT DISTINCT created_at FROM people") == [("2026-03-04T17:00:00.000Z",)]


@pytest.mark.parametrize(
    ("content", "flags", "column", "value"),
    [
        ("name,birth_date\nA,03/04/1990\n", ["--date-order", "dmy"], "birth_date", "1990-04-03"),
        (
            "name,birth_date\nA,03/04/1990\n",
            ["--date-order", "people=mdy"],
            "birth_date",
            "1990-03-04",
        ),
        ("name,birth_date\nA,24-01-31\n", ["--date-order", "ymd"], "birth_date", "2024-01-31"),
        ("name,joined_on\nA,45292\n", ["--serial-dates", "1900"], "joined_on", "2024-01-01"),
        ("name;balance\nA;1.234\n", ["--decimal", "comma"], "balance", 1234),
        ('name,balance\nA,"1,234"\n', ["--decimal", "point"], "balance", 1234),
        ("id,name\n1,\n", ["--keep-empty", "name"], "name", ""),
        ("name,balance\nA,n/a\n", ["--null", "n/a"], "balance", None),
        ("name,visits\nA,2\nTotal,2\n", ["--skip-lines", "people=3"], "visits", 2),
        ("name,ballance\nA,2\n", ["--column", "ballance=balance"], "balance", 2),
        ("name\nЮлия\n".encode("cp1251"), ["--encoding", "cp1251"], "name", "Юлия"),
    ],
)
def test_what_is_unclear_names_the_flag_that_settles_it(shop, content, flags, column, value):
    refused(shop, shop.load(content), flags[0], "people.csv, line ")
    assert shop.load(content, *flags).code == 0
    assert shop.rows(f"SELECT {column} FROM people") == [(value,)]


@pytest.mark.parametrize(
    ("content", "place", "cause"),
    [
        ('name,visits\n"two\nlines",1\n\nB,many\n', "line 5, column visits", "not a number"),
        ("name,visits\nA,1.5\n", "line 2, column visits", "not a whole number"),
        ("name,visits\nA,5²\n", "line 2, column visits", "not a number"),
        ("name,visits\nA,99999999999999999999\n", "line 2, column visits", "64-bit"),
        ("name,visits\nA,7\nB,yes\n", "line 3, column visits", "hold numbers"),
        ("name,balance\nA,NaN\n", "line 2, column balance", "not a number"),
        ("name;balance\nA;1,5\nB;2.5\n", "line 3, column balance", "line 2 needs comma"),
        ("name,created_at\nA,31/01/2026\nB,01/31/2026\n", "line 3, column created_at", "line 2"),
        ("name,created_at\nA,2026-02-30\n", "line 2, column created_at", "calendar"),
        ("name,created_at\nA,2026-02-03 09:00 CST\n", "line 2, column created_at", "zone"),
        ("name,created_at\nA,2026-02-03 00:30 PM\n", "line 2, column created_at", "AM or PM"),
        ('{"name": ["\\ud800"]}', "line 1, column name", "surrogate"),
        ('{"name": [NaN]}', "line 1, column name", "JSON lacks"),
        ("name,zip\n,1\n", "line 2, column name", "empty"),
        ("zip\n1\n", "line 1, column name", "missing"),
        ("name,Name\nA,B\n", "line 1, column name", "both"),
        ("name,zip\nLee, B,1\n", "line 2, column 3", "row has 3"),
        ("name,zip\nA\n", "line 2, column zip", "row has 1"),
        ('name,zip\n"A,1\nB,2\n', "line 2", "not closed"),
        ("id,name\n1,A\n1,B\n", "line 3, column id", "on line 2 already"),
        ("name,active\nA,2\n", "line 2, column active", "CHECK"),
        ("name,plan\nA,gold\n", "line 2, column plan", "'gold'"),
        ("id,name,manager_id\n1,A,2\n2,B,\n3,C,9\n", "line 4, column manager_id", "has id 9"),
        ("Ann,1\nBob,2\n", "line 1", "header row"),
        ("", "people.csv", "empty"),
        (b"PK\x03\x04", "people.csv", "save its sheet as CSV"),
        ("name\nZoë\n".encode() + "René\n".encode("cp1252"), "line 3", "mixes encodings"),
        ('[\n{"name": "A"},\n{"name": "B", "visits": [1]}]', "line 3, column visits", "array"),
        ('{"name": "A"}\n{"name": "B", "balance": NaN}', "line 2, column balance", "finite"),
        ('{"name": "A"}\n{"name": "B", "name": "C"}', "line 2", "twice"),
        ('[{"name": "A"},\n{"name": "B"}', "line 2", "not valid JSON"),
        ('[{"name": "A"}, {"name": null}]', "line 1 (row 2), column name", "empty"),
        ('[{"name": "A"},\n7]', "line 2", "must be an object"),
    ],
)
def test_a_bad_row_is_located_and_makes_no_fixture(shop, content, place, cause):
    refused(shop, shop.load(content), "people.csv", place, cause)


def test_an_empty_cell_is_the_default_or_null_and_a_json_null_is_null(shop):
    assert shop.load("name,zip,active,plan\nA,,,\n").code == 0
    assert shop.rows("SELECT zip, active, plan FROM people") == [(None, 1, "free")]
    shop.load('[{"name": "A", "zip": "", "active": null, "plan": null}]', id="json")
    assert shop.rows("SELECT zip, active, plan FROM people", "json") == [("", 1, None)]


def test_tables_load_in_any_order_and_onto_a_parent(shop):
    (shop.folder / "people.csv").write_text(CSV)
    order = '{"code": 1.10, "person_id": 2, "details": {"a": [1.50]}, "receipt": "AP8="}'
    result = shop.load(order, "--table", "People=people.csv", file="o.jsonl", table="orders")
    assert result.code == 0, result.err
    assert shop.rows("SELECT * FROM orders") == [("1.10", 2, '{"a":[1.50]}', b"\x00\xff")]

    more = shop.load("code,person_id\nB,1\n", "--from", "made", "--json", table="orders", id="more")
    made = json.loads(more.out)
    assert (made["parent_id"], made["imported"]) == ("made", {"orders": 1})
    assert made["tables"] == {"orders": 2, "people": 2}


@pytest.mark.parametrize(
    ("rows", "words"),
    [("A,1\nB,7\n", "line 3, column person_id: no row of people"), ("A,1\nA,2\n", "line 3")],
)
def test_keys_hold_without_rowid_and_under_on_conflict(shop, rows, words):
    (shop.folder / "people.csv").write_text(CSV)
    content = f"code,person_id\n{rows}"
    result = shop.load(content, "--table", "people=people.csv", file="o.csv", table="orders")
    refused(shop, result, f"o.csv, {words}")


def test_a_zone_can_be_given_and_its_repeated_hour_is_refused(shop):
    flags = "--timezone", "America/New_York"
    refused(shop, shop.load("name,created_at\nA,2026-11-01 01:30\n", *flags), "clocks change")
    shop.load("name,created_at\nA,2026-07-01 08:00\n", *flags)
    assert shop.rows("SELECT created_at FROM people") == [("2026-07-01T12:00:00.000Z",)]


def test_what_is_left_out_or_kept_is_said(shop):
    result = shop.load("name,colour,initial,zip\n A ,red,Z,1/2/2026\n")
    assert "column 'colour': left out" in result.err
    assert "column initial: left out" in result.err
    assert "--date zip" in result.err
    assert shop.rows("SELECT name, initial, zip FROM people") == [("A", "A", "1/2/2026")]
    shop.load("name,zip\n A ,13/2/2026\n", "--verbatim", "--date", "zip", id="other")
    assert shop.rows("SELECT name, zip FROM people", "other") == [(" A ", "2026-02-13")]


@pytest.mark.parametrize("text", ["  if x:\n    y\n", "\uf900 5 \u2126", 'a, "b"'])
def test_text_is_not_damaged(shop, text):
    quoted = text.replace('"', '""')
    assert "--verbatim" not in shop.load(f'id,name\n1,"{quoted}"\n').err
    assert shop.rows("SELECT name FROM people") == [(text,)]


@pytest.mark.parametrize(
    ("row", "says"),
    [
        ("A, 1,", "column zip: spaces around a text are left out"),
        ('A, "1",', "spaces after a separator are left out"),
        ("Zoe\u0308,,", "column name: accents are joined"),
        ("A,1.23457E+11,", "column zip: a spreadsheet seems to have rounded"),
        ("A,,2026-01-01T00:00:00.123456Z", "cut to milliseconds"),
        ("A,,2026010112", "read as Unix times"),
    ],
)
def test_no_value_changes_without_a_word(shop, row, says):
    result = shop.load(f"name,zip,created_at\n{row}\n")
    assert result.code == 0 and says in result.err


def test_a_guess_from_another_line_is_said(shop):
    result = shop.load("name;balance\nA;1.234\nB;1,5\n")
    assert "'1.234' and its like are read as with --decimal comma, since line 3" in result.err
    assert shop.rows("SELECT balance FROM people") == [(1234,), (1.5,)]


def test_a_databases_tsv_has_no_quoting(shop):
    shop.load('name\tvisits\n"Big" Al\t\\N\n"B\t2\n')
    assert shop.rows("SELECT name, visits FROM people") == [('"Big" Al', None), ('"B', 2)]


def test_replace_drops_the_parents_rows_but_orphans_none(shop):
    (shop.folder / "o.csv").write_text("code,person_id\nA,1\n")
    shop.load(CSV, "--table", "orders=o.csv")
    assert "--replace" in shop.load("id,name\n1,New\n", "--from", "made", id="next").err
    orphaning = shop.load("id,name\n5,New\n", "--from", "made", "--replace", id="next")
    assert (orphaning.code, "orders" in orphaning.err) == (1, True)
    shop.load("id,name\n1,New\n", "--from", "made", "--replace", id="next")
    assert shop.rows("SELECT id, name FROM people", "next") == [(1, "New")]


def test_a_table_of_an_added_world(shop):
    shop.name = f"{shop.module}:mall"
    refused(shop, shop.load(CSV, table="shed.people"), "shed")
    result = shop.load(CSV, "--json", table="shop.people")
    assert json.loads(result.out)["tables"] == {"floors": 0, "shop.orders": 0, "shop.people": 2}


def test_mistakes_on_the_command_line(shop):
    refused(shop, shop.load(CSV, table="peeple"), "Did you mean 'people'?")
    refused(shop, shop.load(CSV, "--column", "a=b"), "--column", "'b'")
    refused(shop, shop.fixture("import", "made", "--table", "people=gone.csv"), "gone.csv")
    assert shop.fixture("import", "made", "--table", "people.csv").code == 2
    for flag in ("--date-order", "--encoding", "--timezone", "--delimiter", "--skip-lines"):
        assert shop.load(CSV, flag, "nonsense").code == 2


@pytest.mark.parametrize("form", ["csv", "json"])
def test_a_file_is_streamed_with_progress(shop, form):
    name, count = "x" * 8000, 1000
    content = "name\n" + f"{name}\n" * count
    if form == "json":
        content = json.dumps({"data": [{"name": name}] * count})
    (shop.folder / "big").write_text(content)
    shop.load(CSV, id="warm")
    tracemalloc.start()
    try:
        result = shop.fixture("import", "made", "--table", "people=big")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < len(content) / 2
    assert "big: 60%" in result.err
    assert shop.rows("SELECT count(*), min(length(name)) FROM people") == [(count, len(name))]


def test_a_choice_is_stored_as_the_schema_spells_it(shop):
    refused(shop, shop.load("name,plan\nA,Paid\n", "--verbatim"), "column plan", "CHECK")
    refused(shop, shop.load("name,plan\nA,paid+\n"), "column plan", "CHECK")
    result = shop.load("name,plan\nPaid,Paid\nB,FREE\nC,free\n")
    assert "'Paid' is stored as the schema's 'paid'" in result.err
    assert shop.rows("SELECT name, plan FROM people") == [
        ("Paid", "paid"),
        ("B", "free"),
        ("C", "free"),
    ]


@pytest.mark.parametrize(
    ("file", "content", "kept"),
    [
        ("orders.csv", "person_id\n1\n1\n", []),
        ("orders.csv", "code,person_id\nA,1\n,1\n", ["A"]),
        ("orders.jsonl", '{"code": "A", "person_id": 1}\n{"person_id": 1}\n', ["A"]),
    ],
)
def test_rows_with_no_id_get_one_on_request(shop, file, content, kept):
    (shop.folder / "people.csv").write_text("id,name\n1,Ann\n")
    people = ("--table", "people=people.csv")
    refused(shop, shop.load(content, *people, file=file, table="orders"), "--new-ids code")
    result = shop.load(content, *people, "--new-ids", "code", file=file, table="orders")
    assert result.code == 0, result.err
    assert "column code: not in the file, so every row has NULL" not in result.err
    codes = [code for (code,) in shop.rows("SELECT code FROM orders")]
    assert len(codes) == 2 and [code for code in codes if len(code) != 36] == kept
