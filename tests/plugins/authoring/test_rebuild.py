import json
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

import pytest

from changing_world import ChangingWorld
from worldhost import RecordingError

SCHEMA = "CREATE TABLE notes (id INTEGER PRIMARY KEY, title TEXT, at TEXT) STRICT;"
WIDER = SCHEMA + "ALTER TABLE notes ADD pinned INTEGER;"
RECIPES = '''
from pathlib import Path

def first(instance):
    """The first note."""
    title = Path("title.txt").read_text()
    instance.call("run", sql=f"INSERT INTO notes (title, at) VALUES ('{title}', datetime())")

def more(ctx):
    ctx.db.execute("INSERT INTO notes (title) VALUES (?)", Path("more.txt").read_text())
'''


@pytest.fixture
def desk(cli, tmp_path, monkeypatch):
    desk = ChangingWorld(cli, tmp_path, monkeypatch)
    desk.recipes = f"recipes_{uuid.uuid4().hex}"
    Path(f"{desk.recipes}.py").write_text(RECIPES)
    Path("title.txt").write_text("one")
    Path("more.txt").write_text("two")
    Path("notes.csv").write_text("id,title\n7,seven\n")
    desk.declare(SCHEMA)
    desk.fixture("freeze", "base", "--run", f"{desk.recipes}:first")
    return desk


def test_fixtures_are_made_again_parents_first_from_any_folder(desk, monkeypatch):
    desk.fixture("fork", "base", "a_child", "--run", f"{desk.recipes}:more")
    desk.fixture("import", "a_a_grandchild", "--from", "a_child", "--table", "notes=notes.csv")
    [(at,)] = desk.rows("SELECT at FROM notes")
    recorded = desk.record("SELECT 1")
    assert "with the same rows" in desk.fixture("rebuild", "base").out
    launcher = desk.launcher()
    launcher.restore(launcher.recordings.open(recorded)).close()

    Path("title.txt").write_text("ONE")
    desk.declare(WIDER)
    monkeypatch.chdir(desk.data)
    done = json.loads(desk.fixture("rebuild", "a_a_grandchild", "--json").out)["fixtures"]
    assert [(each["id"], each["recordings"]) for each in done] == [
        ("base", 1),
        ("a_child", 0),
        ("a_a_grandchild", 0),
    ]
    rows = desk.rows("SELECT title, at FROM notes", id="a_a_grandchild")
    assert rows == [("ONE", at), ("two", None), ("seven", None)]
    assert desk.fixture("rebuild", "--all").out.count("with the same rows") == 3
    assert "import --table notes=notes.csv" in desk.fixture("show", "a_a_grandchild").out
    with pytest.raises(RecordingError, match="before `worldhost fixture rebuild` ran"):
        desk.launcher().start({"fork": recorded})


def test_a_child_that_fails_leaves_its_parent_as_it_was(desk):
    desk.fixture("fork", "base", "child", "--run", f"{desk.recipes}:more")
    Path("title.txt").write_text("ONE")
    Path("more.txt").unlink()
    before = desk.files()
    assert "'child' cannot be rebuilt" in desk.fixture("rebuild", "--all").err
    assert desk.files() == before
    assert "child still has the old rows of base" in desk.fixture("rebuild", "base").err


def test_a_fixture_that_remembers_nothing_can_be_told_its_recipe(desk):
    desk.freeze(id="old")
    assert "old remembers no recipe" in desk.fixture("rebuild", "--all").err
    desk.declare(WIDER)
    assert "no recipe or import is remembered for old" in desk.fixture("rebuild").err
    assert desk.fixture("rebuild", "old", "--run", f"{desk.recipes}:more").code == 0
    assert desk.fixture("migrate").code == 0
    Path("more.txt").write_text("three")
    assert desk.fixture("rebuild", "--all").out.count("Rebuilt") == 2
    assert desk.rows("SELECT title FROM notes", id="old") == [("three",)]


def test_the_seed_of_a_mask_is_not_stored(desk):
    with closing(sqlite3.connect("real.sqlite")) as db:
        db.executescript(SCHEMA + "INSERT INTO notes (title) VALUES ('a secret')")
    flags = "--database", "real.sqlite", "--mask", "notes.title", "--seed", "8675309"
    desk.fixture("import", "masked", *flags)
    assert not any(b"8675309" in data for data in desk.files().values())
    assert "pass the same --seed" in desk.fixture("rebuild", "masked").err
    assert "with the same rows" in desk.fixture("rebuild", "masked", "--seed", "8675309").out
