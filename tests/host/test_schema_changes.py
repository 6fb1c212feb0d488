import pytest

from worldhost import OptionError, World
from worldhost.command import read_config
from worldhost.fixtures import schema_drift
from worldhost.recordings import Launcher

NOW = "2026-06-01T09:00:00.000Z"
TABLE = "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT) STRICT;"
VIEW = """CREATE VIEW shown AS SELECT id, {} AS text FROM notes;
CREATE TRIGGER through INSTEAD OF INSERT ON shown
BEGIN INSERT INTO notes (text) VALUES (new.text); END;"""
SEARCH = "CREATE VIRTUAL TABLE search USING fts5(text, content='shown', content_rowid='id');"


@pytest.fixture
def world_of(tmp_path):
    def make(more="", frozen=False):
        world = World("notes", "1", TABLE + more, fixtures_dir=tmp_path / "fixtures")
        world.add_sql_function("twice", lambda clock, text: text * 2, 1)

        @world.tool
        def run(ctx, sql: str) -> list[dict]:
            """Run a statement."""
            return ctx.db.rows(sql)

        if frozen:
            rows = "INSERT INTO notes (text) VALUES ('a'), ('b')"
            world.build_fixture("two", "Two notes.", lambda ctx: ctx.db.execute(rows), now=NOW)
        return world

    return make


def test_instances_of_an_older_fixture_have_todays_indexes_and_views(world_of):
    before = "CREATE INDEX gone ON notes (text);" + VIEW.format("text")
    fixture = world_of(before, frozen=True).fixture("two")
    frozen = fixture.state_path.read_bytes()
    world = world_of("CREATE INDEX doubled ON notes (twice(text));" + VIEW.format("upper(text)"))
    assert schema_drift(world, fixture.state_path, NOW) == []
    with world.instance("two") as instance:
        instance.call("run", sql="INSERT INTO shown (text) VALUES ('c')")
        shown = instance.call("run", sql="SELECT text FROM shown")
        assert [row["text"] for row in shown] == ["A", "B", "C"]
        indexed = "SELECT id FROM notes INDEXED BY doubled WHERE twice(text) = 'bb'"
        assert instance.call("run", sql=indexed) == [{"id": 2}]
        assert not instance.call("run", sql="SELECT 1 FROM sqlite_schema WHERE name = 'gone'")
    assert fixture.state_path.read_bytes() == frozen


def test_a_recording_is_restored_after_an_index_was_added(world_of, tmp_path):
    config = read_config(None, {"server": {"data_dir": tmp_path}})
    with Launcher(world_of(frozen=True), "notes", config).start({"fixture": "two"}) as episode:
        episode.call("run", {"sql": "INSERT INTO notes (text) VALUES ('c')"})
        recording = episode.recording()
        later = world_of("CREATE INDEX by_text ON notes (text);")
        with Launcher(later, "notes", config).restore(recording) as copy:
            assert [record.after["text"] for record in copy.instance.diff()] == ["c"]


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ("", "CREATE UNIQUE INDEX one ON notes (text);", "unique index one was added"),
        ("", "CREATE INDEX j ON notes (text ->> 'a');", "index j .* do not allow .*JSON"),
        ("", VIEW.format("text"), "trigger through was added"),
        (VIEW.format("text") + SEARCH, VIEW.format("id") + SEARCH, "view shown was changed"),
    ],
)
def test_a_change_that_can_affect_rows_asks_for_a_migration(world_of, before, after, said):
    fixture = world_of(before, frozen=True).fixture("two")
    world = world_of(after)
    with pytest.raises(OptionError, match=rf"{said}.*\. Run `worldhost fixture migrate`"):
        world.instance("two")
    assert len(schema_drift(world, fixture.state_path, NOW)) == 1


def test_a_process_whose_world_changed_on_disk_is_told_to_restart(world_of):
    running = world_of()
    world_of("ALTER TABLE notes ADD COLUMN pinned INTEGER;", frozen=True)
    with pytest.raises(OptionError, match=r"table notes was changed.*changed on disk.*restart"):
        running.instance("two")
