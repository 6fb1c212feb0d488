import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from notes_world import NOW, SCHEMA, dicts, notes, texts
from worldhost import DbError, OptionError, World, WorldBug


@pytest.fixture
def world(tmp_path):
    made = notes(fixtures_dir=tmp_path)
    with made.instance(now=NOW, clock_mode="fixed") as inst:
        inst.call("add", text="frozen")
        inst.freeze("one", "One note.")
    return made


def test_instances_of_a_fixture_are_private_and_start_at_its_time(world, tmp_path):
    with world.instance("one", clock_mode="fixed") as first, world.instance("one") as second:
        assert first.call("add", text="mine")["at"] == NOW
        assert (texts(first), texts(second)) == (["frozen", "mine"], ["frozen"])
        assert first.freeze("two", "Two.").parent_id == "one"
    assert [fixture.id for fixture in world.fixtures()] == ["one", "two"]
    assert sorted(path.name for path in (tmp_path / "one").iterdir()) == [
        "fixture.yaml",
        "state.sqlite",
    ]
    with pytest.raises(OptionError, match="future"):
        world.instance("one", now="2020-01-01T00:00:00Z")


def test_changed_bytes_are_refused_even_after_a_first_use(world):
    world.instance("one").destroy()
    state = world.fixture("one").state_path
    state.chmod(0o644)
    state.write_bytes(state.read_bytes().replace(b"frozen", b"thawed"))
    with pytest.raises(OptionError, match="changed after it was frozen"):
        world.instance("one")


def test_comments_keep_a_fixture_valid_and_a_changed_table_does_not(world, tmp_path):
    commented = World("notes", "2", SCHEMA.replace("(id", "(  -- key\n id"), fixtures_dir=tmp_path)
    with commented.instance("one") as inst:
        assert inst.composition()[0].frozen_world_version == "1.0.0"
    changed = World("notes", "2", SCHEMA.replace("at TEXT", "at ANY"), fixtures_dir=tmp_path)
    with pytest.raises(OptionError, match="table notes was changed"):
        changed.instance("one")


def test_two_freezes_of_one_id_give_one_fixture_and_one_error(world, tmp_path):
    def freeze(text):
        with world.instance() as inst:
            inst.call("add", text=text)
            try:
                return inst.freeze("raced", text).description
            except WorldBug as error:
                assert "exists already" in str(error)

    with ThreadPoolExecutor() as pool:
        [winner] = filter(None, pool.map(freeze, "abcd"))
    with world.instance("raced") as inst:
        assert texts(inst) == [winner]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["one", "raced"]


@pytest.mark.parametrize("foreign_keys", [True, False])
def test_a_built_fixture_with_a_broken_reference_is_not_made(world, foreign_keys):
    def fill(ctx):
        ctx.db.execute("INSERT INTO links VALUES (1, 'none')")

    with pytest.raises(DbError, match="'links'"):
        world.build_fixture("broken", "", fill, foreign_keys=foreign_keys)
    assert world.fixture_ids() == ["one"]


def test_a_fixture_on_demand_is_built_once_for_each_cache_key(tmp_path):
    built = []

    def open_with(key):
        world = notes()

        @world.fixture_on_demand(
            "lazy", description="", now=NOW, cache_key=lambda: f"{tmp_path}{key}"
        )
        def fill(ctx):
            built.append(key)
            ctx.db.execute("INSERT INTO notes VALUES ('a', ?, NULL)", key)

        with world.instance("lazy") as inst:
            return texts(inst)

    assert list(map(open_with, "aab")) == [["a"], ["a"], ["b"]]
    assert built == ["a", "b"]


def test_state_path_is_a_private_file_that_stays_current(world):
    with world.instance("one") as inst, world.instance("one") as other:
        path = inst.state_path
        inst.call("add", text="later")
        reader = sqlite3.connect(path)
        assert reader.execute("SELECT count(*) FROM notes").fetchone() == (2,)
        reader.close()
        inst.call("add", text="last")
        assert (texts(inst), texts(other)) == (["frozen", "later", "last"], ["frozen"])


@pytest.mark.parametrize("earlier_calls", [0, 3, 600])
def test_a_fork_is_exact_and_independent_even_past_the_shared_base(world, earlier_calls):
    draw = "SELECT random() AS r, last_insert_rowid() AS last"
    with world.instance("one", seed=1, clock_mode="tick") as parent:
        for _ in range(earlier_calls):
            parent.call("add")
        parent.call("sql", statement=draw)
        with parent.fork() as child:
            assert child.id != parent.id
            for _ in range(600 if earlier_calls else 1):
                assert child.call("add") == parent.call("add")
            assert child.call("sql", statement=draw) == parent.call("sql", statement=draw)
            assert dicts(child.change_log()) == dicts(parent.change_log())
            assert child.call_log() == parent.call_log()
            kept = texts(parent)
            child.call("sql", statement="DELETE FROM notes")
            assert texts(child) == []
        assert texts(parent) == kept


def test_a_stream_or_clock_kept_in_ctx_state_becomes_the_forks_own():
    world = notes()

    @world.tool
    def draw(ctx):
        kept, clock = ctx.state.setdefault("kept", (ctx.ids.random, ctx.clock))
        return [kept.random(), ctx.ids.random.random(), clock.iso()]

    with world.instance(clock_mode="tick") as parent:
        parent.call("draw")
        with parent.fork() as child:
            assert child.call("draw") == parent.call("draw")


def test_a_reused_log_shows_no_rows_of_its_earlier_life(world):
    """Each write of 3 MB nearly fills the log, so it is emptied and reused several times."""
    write = "UPDATE notes SET text = '{}' || hex(zeroblob(1500000))"
    first = "SELECT substr(text, 1, 1) AS letter FROM notes"
    with world.instance("one") as inst:
        for letter in "abcdef":
            inst.call(
                "sql",
                statement=write.format(letter) + "; UPDATE notes SET text = substr(text, 1, 9)",
            )
            assert inst.inspect().one(first) == {"letter": letter}
            with pytest.raises(DbError):
                inst.call("sql", statement=write.format("x") + "; SELECT * FROM missing")
            assert inst.inspect().one(first) == {"letter": letter}
            for _ in range(200):
                inst.call("sql", statement="UPDATE notes SET at = random()")
            with inst.fork() as fork:
                assert fork.call("sql", statement=first) == [{"letter": letter}]
                assert fork.inspect().rows("SELECT * FROM notes") == inst.inspect().rows(
                    "SELECT * FROM notes"
                )
                assert fork.inspect().one("PRAGMA integrity_check") == {"integrity_check": "ok"}
