"""`fixture import --database`, from SQLite. PostgreSQL is in tests/interop."""

import json
from contextlib import closing

import apsw
import pytest

from inline_world import InlineWorld
from worldhost import DbError
from worldhost_authoring.database.opening import open_database
from worldhost_authoring.database.translate import translate

SOURCE = """
CREATE TABLE users (
    id INTEGER PRIMARY KEY AUTOINCREMENT, email VARCHAR(80) NOT NULL COLLATE NOCASE UNIQUE,
    boss REFERENCES USERS, plan TEXT DEFAULT 'free' CHECK (plan != ''), price NUMERIC,
    seen DATETIME DEFAULT CURRENT_TIMESTAMP, odd INT, handle AS (upper(email))
);
CREATE TABLE "order" (
    code TEXT PRIMARY KEY, email TEXT REFERENCES users (email) ON DELETE CASCADE, "a b" BLOB
) WITHOUT ROWID;
CREATE TABLE log (what TEXT, who INT REFERENCES users, lost INT REFERENCES gone);
CREATE TABLE tags (name TEXT PRIMARY KEY, old BOOLEAN DEFAULT 'f');
CREATE VIEW bosses AS SELECT boss FROM users;
CREATE VIRTUAL TABLE search USING fts5 (what);
INSERT INTO users VALUES (1, 'ann@x.org', 3, 'paid', 10, '2024-03-02 00:00:00', 'n/a'),
    (2, 'bob@x.org', NULL, ' A ', 9.99, NULL, 1), (3, 'cy@x.org', 4, 'free', NULL, NULL, 1.5),
    (4, 'di@x.org', 1, 'free', NULL, NULL, NULL), (50, 'gone@x.org', NULL, 'x', 0, 0, 0);
DELETE FROM users WHERE id = 50;
INSERT INTO "order" VALUES ('007', 'ann@x.org', x'00ff'), ('B', 'bob@x.org', NULL);
INSERT INTO log VALUES ('same', 99, NULL), ('same', 99, NULL);
INSERT INTO tags VALUES (NULL, 0), ('a', 1);
CREATE TRIGGER logged AFTER INSERT ON users BEGIN INSERT INTO log (what) VALUES ('new'); END;
"""


@pytest.fixture
def source(tmp_path):
    with closing(apsw.Connection(str(tmp_path / "app.db"))) as connection:
        connection.execute("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL").fetchall()
        connection.execute(SOURCE)
        yield connection


@pytest.fixture
def translation(source):
    with open_database(source.filename) as database:
        return translate(database)


@pytest.fixture
def app(cli, tmp_path, monkeypatch, translation):
    return InlineWorld(cli, tmp_path, monkeypatch, translation.sql)


@pytest.mark.parametrize("form", ["in use", "closed", "dump"])
def test_every_value_arrives_and_the_source_is_only_read(app, source, form):
    queries = ["SELECT * FROM users", 'SELECT * FROM "order"', "SELECT what, who FROM log"]
    expected = [source.execute(query).fetchall() for query in queries]
    path = app.folder / "app.db"
    if form == "in use":
        source.execute("BEGIN; DELETE FROM users")
    else:
        source.close()
    if form == "dump":
        path.write_text(f"BEGIN;{SOURCE}CREATE TABLE sqlite_sequence(name,seq);COMMIT;")
    before = path.read_bytes(), sorted(app.folder.glob("app.db*"))
    result = app.copy(path)
    assert result.code == 0, result.err
    assert repr([app.rows(query) for query in queries]) == repr(expected)
    assert (path.read_bytes(), sorted(app.folder.glob("app.db*"))) == before


def test_the_schema_keeps_its_rules_or_lists_them(app, translation, cli):
    app.copy("app.db")
    check = cli("check", "--world", app.name)
    assert check.code == 0, check.out
    said = "\n".join(translation.notes)
    for lost in ["view bosses", "table search", "trigger logged", "CHECK (plan != '')", "handle"]:
        assert lost in said
    for lost in ["CURRENT_TIMESTAMP", "log (who)", "log (lost)", "tags has NULL", "log has no"]:
        assert lost in said
    with app.world.instance("made") as instance:
        with instance.bulk() as ctx:
            with pytest.raises(DbError, match="UNIQUE"):
                ctx.db.execute("INSERT INTO users (email) VALUES ('ANN@x.org')")
            added = ctx.db.one("INSERT INTO users (email) VALUES ('e') RETURNING id, plan")
            tag = ctx.db.one("INSERT INTO tags (name) VALUES ('b') RETURNING old")
            ctx.db.execute("DELETE FROM users WHERE id = 2; DELETE FROM log WHERE row_id = 1")
        assert tag == {"old": "f"}
        assert added == {"id": 51, "plan": "free"}
        assert {record.table for record in instance.change_log()} == set(translation.tables)


def test_a_part_keeps_its_foreign_keys_whole(app):
    result = app.copy("app.db", "--tables", "Order", "--sample", "1", "--json")
    assert json.loads(result.out)["tables"] == {"log": 0, "order": 1, "tags": 0, "users": 3}
    assert app.rows("SELECT id FROM users ORDER BY id") == [(1,), (3,), (4,)]
    assert "Did you mean 'users'?" in app.copy("app.db", "--tables", "tags,usres", id="b").err


def test_a_mask_is_seeded_and_reaches_every_copy_of_a_key(app):
    def emails(id, *flags):
        result = app.copy("app.db", "--mask", "users.email", "--mask=users.id", *flags, id=id)
        assert "order.email is masked too" in result.err
        assert b"x.org" not in (app.world.fixtures_dir / id / "state.sqlite").read_bytes().lower()
        return app.rows('SELECT code, email FROM "order" JOIN users USING (email) ORDER BY 1', id)

    first = emails("a")
    assert len(first) == 2 and first[0][1].endswith("@example.com")
    assert emails("b", "--sample", "1") == first[:1]
    assert emails("c", "--seed", "1") != first
    assert app.copy("app.db", "--mask", "users.mail", id="d").code == 1
    assert app.load("name\na\n", "--mask", "tags.name", table="tags").code == 2


def test_into_a_schema_of_ones_own(cli, tmp_path, monkeypatch, source):
    schema = """
    CREATE TABLE Users (id INTEGER PRIMARY KEY, email TEXT, price TEXT, extra TEXT) STRICT;
    CREATE VIRTUAL TABLE found USING fts5 (email, content = Users, content_rowid = id);
    CREATE VIRTUAL TABLE search USING fts5 (what);
    CREATE TRIGGER stamp AFTER INSERT ON Users BEGIN UPDATE Users SET email = ''; END;
    """
    world = InlineWorld(cli, tmp_path, monkeypatch, schema)
    result = world.copy("app.db")
    for said in ["no such table: log", "users.boss is left out", "10 is stored as '10'", "extra"]:
        assert said in result.err
    assert "no such ordinary table: search\n" in result.err
    assert world.rows("SELECT email FROM found('bob')") == [("bob@x.org",)]
    assert "row of users with id 1" in world.copy("app.db", "--from", "made", id="next").err
    assert world.copy("app.db", "--from", "made", "--replace", id="next").code == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("--\n-- PostgreSQL database dump\n--\nSET statement_timeout = 0;", "a PostgreSQL dump"),
        ("PGDMP\1\2", "pg_restore"),
        ("id,name\n1,Ann\n", "--table NAME=FILE"),
        ("BEGIN; CREATE TABLE users (id);", "cut short"),
        ("ATTACH 'other.db' AS other;", "another file"),
        ("", "no tables"),
    ],
)
def test_what_is_no_database_is_named(shop, content, cause):
    (shop.folder / "dump").write_text(content)
    result = shop.fixture("import", "made", "--database", "dump")
    assert result.code == 1 and cause in result.err
    assert not (shop.folder / "other.db").exists() and shop.world.fixture_ids() == []


@pytest.mark.parametrize(
    "location", ["mysql://a:s3cret@h/d", "host=h password=s3cret", "a:s3cret@h/d"]
)
def test_a_location_that_is_refused_is_not_repeated(shop, location):
    result = shop.fixture("import", "made", "--database", location)
    assert result.code == 1 and "postgresql://" in result.err and "s3cret" not in result.err


def test_a_mask_keeps_a_key_that_ignores_case(app, source):
    source.execute("""INSERT INTO "order" VALUES ('C', 'Ann@X.org', NULL)""")
    assert app.copy("app.db", "--mask", "users.email").code == 0
    orders = app.rows('SELECT o.email FROM users u JOIN "order" o USING (email) WHERE u.id = 1')
    assert len(set(orders)) == 2


def test_a_mask_that_anyone_could_undo_says_so(app):
    flags = "app.db", "--mask", "users.email"
    assert "seed 0, which everyone knows" in app.copy(*flags, id="a").err
    assert "everyone knows" not in app.copy(*flags, "--seed", "8675309", id="b").err
