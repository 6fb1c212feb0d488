import hashlib
import random
import re

import pytest

from worldhost import Ctx, DbError, ToolError, World, WorldBug
from worldhost.sqlite import comments, fold, quote, raw_access, tokens, unquote

SCHEMA = "CREATE TABLE notes (id INTEGER PRIMARY KEY) STRICT"
# How the first release cut a definition before hashing it. Its fixtures hold those hashes.
RELEASED_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)"""
    r"""|('(?:[^']|'')*'|"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\]|\w+|\S)""",
    re.DOTALL,
)


def test_tokens_keep_strings_and_names_whole_and_leave_comments_out():
    sql = """SELECT 'it''s -- not', [a;b], "c""d", é$1, :p /* x */ FROM t -- end"""
    texts = [token.text for token in tokens(sql) if token.text != ","]
    assert texts == ["SELECT", "'it''s -- not'", "[a;b]", '"c""d"', "é$1", ":p", "FROM", "t"]
    assert all(sql.startswith(text, offset) for text, offset in tokens(sql))
    assert [comment.text for comment in comments(sql)] == ["/* x */", "-- end"]


def test_a_quote_that_is_never_closed_hides_nothing_after_it():
    assert [token.text for token in tokens("a' b -- c")] == ["a", "'", "b"]


def test_names_survive_quoting_and_fold_as_sqlite_folds_them():
    name = 'a "b"; --'
    assert [unquote(token.text) for token in tokens(quote(name))] == [name]
    assert fold("ÉCOLE") == "École"


def test_a_schema_hashes_as_it_did_when_released():
    chance = random.Random(0)
    names = ["a$b", "é€x", "n\u00a0b", "x\ufeffy", '"q""r"', "[s -- t]", "`u``v`", "'w''/*'"]
    gaps = [" ", "\n\t", " /* it's */ ", ' -- "\n']
    defaults = ["1.5e-3", "x'ab'", "(1<=2)", "'a''b'", "''", "('a'||'b')", "0x1F"]
    for _ in range(100):
        words = ["CREATE TABLE t (", chance.choice(names), "TEXT DEFAULT", chance.choice(defaults)]
        sql = "".join(word + chance.choice(gaps) for word in words) + "PRIMARY KEY)"
        released = " ".join(filter(None, RELEASED_TOKEN.findall(sql)))
        assert World("w", "1", sql).schema_hash == hashlib.sha256(released.encode()).hexdigest()


def test_raw_writes_are_logged_and_rolled_back_like_any_other():
    world = World("w", "1", SCHEMA)

    @world.tool
    def add(ctx: Ctx, id: int, fail: bool = False) -> int:
        with raw_access(ctx.db) as raw:
            before = raw.rows_written()
            raw.connection.execute("INSERT INTO notes VALUES (?)", (id,))
            if fail:
                raise ToolError("no", "no")
            return raw.rows_written() - before

    with world.instance() as instance:
        assert instance.call("add", id=1) == 1
        with pytest.raises(ToolError, match="no"):
            instance.call("add", id=2, fail=True)
        with pytest.raises(DbError, match="UNIQUE"):
            instance.call("add", id=1)
        assert len(instance.change_log()) == 1
        with raw_access(instance.inspect()) as raw:
            assert raw.read_only and list(raw.schemas) == ["main"]
            assert raw.connection.execute("SELECT id FROM notes").fetchall() == [(1,)]
        with pytest.raises(DbError), raw_access(instance.inspect()) as raw:
            raw.connection.execute("DELETE FROM notes")
    with pytest.raises(WorldBug, match=r"ctx\.db"), raw_access("notes.sqlite"):
        pass
