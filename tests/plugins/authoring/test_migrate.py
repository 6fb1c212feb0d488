import json
from pathlib import Path

import pytest

from changing_world import ChangingWorld
from worldhost import RecordingError


def notes(columns="title TEXT", more=""):
    return f"CREATE TABLE notes (id INTEGER PRIMARY KEY, {columns}) STRICT; {more}"


ROWS = "INSERT INTO notes (id, title) VALUES (1, 'red fox'), (5, '007'), (9, 'red fox')"
STAMPED = "title TEXT, edits INTEGER DEFAULT 0"
STAMP = """CREATE TRIGGER stamp AFTER UPDATE OF title ON notes
BEGIN UPDATE notes SET edits = edits + 1 WHERE id = new.id; END;"""


def search(options=""):
    remove = "DELETE FROM search WHERE rowid = old.id"
    if "content" in options:
        remove = "INSERT INTO search (search, rowid, title) VALUES ('delete', old.id, old.title)"
    add = "INSERT INTO search (rowid, title) VALUES (new.id, new.title)"
    count = "UPDATE notes SET edits = edits + 1 WHERE id = new.id"
    return f"""CREATE VIRTUAL TABLE search USING fts5(title {options});
    CREATE TRIGGER added AFTER INSERT ON notes BEGIN {add}; {count}; END;
    CREATE TRIGGER edited AFTER UPDATE OF title ON notes BEGIN {remove}; {count}; {add}; END;"""


@pytest.fixture
def desk(cli, tmp_path, monkeypatch):
    return ChangingWorld(cli, tmp_path, monkeypatch)


def test_new_tables_and_columns_need_no_help(desk):
    tags = "CREATE TABLE tags (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT) STRICT;"
    tags += "INSERT INTO tags (name) VALUES ('from the schema');"
    links = "CREATE TABLE links (url TEXT PRIMARY KEY) STRICT;"
    desk.declare(notes(more=tags + links))
    desk.freeze(ROWS, "DELETE FROM tags", "INSERT INTO links (rowid, url) VALUES (7, 'a')")
    (desk.fixtures / "base/README.md").write_text("mine")
    columns = "at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP, title TEXT, body TEXT"
    kinds = "CREATE TABLE kinds (name TEXT PRIMARY KEY) STRICT; INSERT INTO kinds VALUES ('bug');"
    desk.declare(notes(columns, tags + links + kinds))
    before = desk.files()
    assert "Would migrate base" in desk.migrate(None, "--dry-run").out and desk.files() == before
    assert "table kinds was added" in desk.migrate().out
    assert desk.rows("SELECT * FROM notes WHERE id = 5") == [
        (5, "2026-06-01 09:00:00", "007", None)
    ]
    assert desk.rows("SELECT name, links.rowid FROM kinds, links") == [("bug", 7)]
    assert desk.rows("INSERT INTO tags (name) VALUES ('x')", "SELECT id FROM tags") == [(2,)]
    assert (desk.fixtures / "base/README.md").read_text() == "mine"
    assert desk.world.fixture("base").schema_hash == desk.world.schema_hash
    after = desk.files()
    assert "--sql did nothing" in desk.migrate("DELETE FROM notes").err and desk.files() == after


@pytest.mark.parametrize(
    ("schema", "said", "sql", "titles"),
    [
        (
            notes("name TEXT"),
            'RENAME COLUMN "title" TO "name"',
            "ALTER TABLE notes RENAME COLUMN title TO name",
            ["red fox", "007", "red fox"],
        ),
        (notes("x TEXT"), "DROP COLUMN", "ALTER TABLE notes DROP COLUMN title;", [None] * 3),
        (
            notes("size INTEGER NOT NULL, title TEXT"),
            "size needs a value",
            "BEGIN; ALTER TABLE notes ADD size INTEGER; UPDATE notes SET size = id; COMMIT;",
            [1, 5, 9],
        ),
        (
            notes("title TEXT UNIQUE ON CONFLICT REPLACE"),
            "UNIQUE constraint failed: notes.title",
            "UPDATE notes SET title = 'a;b' WHERE id = 9",
            ["red fox", "007", "a;b"],
        ),
        (
            notes("title INTEGER").replace("STRICT", ""),
            "would change the value '007'",
            "UPDATE notes SET title = CAST(title AS INTEGER)",
            [0, 7, 0],
        ),
        (
            notes("title TEXT REFERENCES t", "CREATE TABLE t (name TEXT PRIMARY KEY) STRICT"),
            "3 of its rows would refer",
            "CREATE TABLE t AS SELECT DISTINCT title AS name FROM notes",
            ["red fox", "007", "red fox"],
        ),
        (
            "CREATE TABLE t (id INTEGER PRIMARY KEY) STRICT",
            'DROP TABLE "notes"',
            "DROP TABLE notes",
            None,
        ),
    ],
)
def test_anything_else_takes_the_authors_sql(desk, schema, said, sql, titles):
    in_the_way = "CREATE INDEX i ON notes (title); CREATE VIEW v AS SELECT title FROM notes"
    desk.declare(notes(more=in_the_way))
    desk.freeze(id="a_blank")
    desk.freeze(ROWS)
    desk.declare(schema)
    before = desk.files()
    refused = desk.migrate()
    assert refused.code == 1 and said in refused.err and "the table notes needs" in refused.err
    assert desk.files() == before
    assert desk.migrate(sql).code == 0
    if titles is not None:
        assert [row[1] for row in desk.rows("SELECT * FROM notes ORDER BY id")] == titles


def test_an_update_of_other_rows_does_not_let_a_new_type_change_a_value(desk):
    desk.declare(notes())
    desk.freeze(ROWS)
    desk.declare(notes("title INTEGER"))
    assert "'007'" in desk.migrate("UPDATE notes SET title = '1' WHERE id != 5").err
    failed = desk.migrate("-- first\nSELECT 1;\nUPDATE notes SET nope = 1", "--json")
    assert "change.sql, line 3: no such column" in json.loads(failed.out)["problems"][0]["problem"]


@pytest.mark.parametrize("options", ["", ", content=''", ", content='notes', content_rowid='id'"])
def test_search_follows_the_rows_and_triggers_stamp_nothing(desk, options):
    def found(word):
        sql = f"SELECT id, edits FROM search('{word}') JOIN notes ON id = search.rowid"
        return desk.rows(sql)

    desk.declare(notes(STAMPED, STAMP))
    desk.freeze(ROWS)
    desk.declare(notes(STAMPED, search(options)))
    assert desk.migrate().code == 0 and found("fox") == [(1, 0), (9, 0)]
    desk.declare(notes(STAMPED + ", a TEXT", search(options)))
    assert desk.migrate().code == 0 and found("fox") == [(1, 0), (9, 0)]
    desk.declare(notes(STAMPED + ", a TEXT, b TEXT", search(options)))
    assert desk.migrate("UPDATE notes SET title = 'dogs' WHERE id = 1").code == 0
    assert (found("fox"), found("dogs"), found("dog")) == ([(9, 0)], [(1, 0)], [])
    desk.declare(notes(STAMPED + ", a TEXT, b TEXT", search(options + ", tokenize=porter")))
    assert desk.migrate().code == 0 and found("dog") == [(1, 0)]


def test_the_stores_of_a_composed_world_change_together(desk):
    desk.declare(notes(), pay=notes(), chat=notes())
    desk.freeze(ROWS, pay=ROWS, chat=ROWS)
    desk.declare(notes("title TEXT, a TEXT"), pay=notes("name TEXT"), mail=notes())
    before = desk.files()
    refused = desk.migrate()
    assert "the tables pay.notes, chat.notes need" in refused.err and desk.files() == before
    Path("pay.sql").write_text("ALTER TABLE notes RENAME title TO name")
    Path("chat.sql").write_text("DROP TABLE notes")
    assert "only main, pay, mail, chat" in desk.migrate(None, "--sql", "pya=pay.sql").err
    assert desk.migrate(None, "--sql", "pay=pay.sql", "--sql", "chat=chat.sql").code == 0
    counts = "SELECT count(name), (SELECT count(*) FROM mail.notes) FROM pay.notes"
    assert desk.rows(counts) == [(3, 0)]
    assert not list(desk.fixtures.rglob("*chat*"))


def test_a_swap_that_fails_halfway_is_undone(desk, monkeypatch):
    desk.declare(notes())
    desk.freeze(ROWS, id="a")
    desk.freeze(ROWS, id="b")
    desk.declare(notes("title TEXT, a TEXT"))
    before, rename = desk.files(), Path.rename

    def failing(path, to):
        if path.parts[-2:] == ("new", "b"):
            raise OSError("the disk failed")
        return rename(path, to)

    monkeypatch.setattr(Path, "rename", failing)
    assert "the disk failed" in desk.migrate().err and desk.files() == before


def test_a_changed_file_is_not_given_a_good_hash(desk):
    desk.declare(notes())
    state = desk.freeze(ROWS).state_path
    state.chmod(0o644)
    state.write_bytes(state.read_bytes().replace(b"007", b"008"))
    desk.declare(notes("title TEXT, a TEXT"))
    assert "is not the file that fixture 'base' was frozen with" in desk.migrate().err


def test_recordings_are_counted_still_export_and_name_the_migration(desk, cli):
    desk.declare(notes())
    desk.freeze(ROWS)
    desk.freeze(id="other")
    plain = desk.record("DELETE FROM notes")
    with_setup = desk.record("SELECT 1", setup_sql="UPDATE notes SET title = 'x'")
    desk.record("SELECT 1", fixture=None)
    desk.declare(notes("name TEXT"))
    done = desk.migrate("ALTER TABLE notes RENAME title TO name").out
    assert "2 recordings were made on the old fixture" in done and "0 recordings" in done
    assert "DELETE FROM" in cli("episodes", "export", plain, "--data-dir", desk.data).out
    desk.declare(notes("name TEXT, later TEXT"))
    desk.migrate()
    launcher = desk.launcher()
    named = r"`worldhost fixture migrate --sql change.sql` ran at 2.*table notes was changed"
    for episode_id in plain, with_setup:
        for attempt in launcher.restore, launcher.replay:
            with pytest.raises(RecordingError, match=named):
                attempt(launcher.recordings.open(episode_id))
