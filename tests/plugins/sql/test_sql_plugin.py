import subprocess
import sys

import pytest

import worldhost
from fake_distributions import add_distribution
from worldhost import OptionError, World, hookimpl

SCHEMA = "CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT) STRICT"

SERVE_WITHOUT_SQL = f"""
import sys
import httpx
import worldhost.helpers
from worldhost.transport import run_in_thread
from worldhost_seahaven.imports import install

install()
world = worldhost.World("plain", "1", {SCHEMA!r})

@world.tool
def count(ctx: worldhost.Ctx) -> int:
    return len(ctx.db.rows("SELECT * FROM notes"))

with run_in_thread(world) as server:
    httpx.post(f"{{server.url}}/episodes", json={{}}).raise_for_status()
with world.instance(middleware={{"error_handler": {{}}}}) as instance:
    assert instance.call("count") == 0
assert "worldhost_console.api" in sys.modules
assert "worldhost_sql" not in sys.modules

worldhost.helpers.run_sql
assert "worldhost_sql" in sys.modules
"""


def test_serving_a_world_without_agent_sql_does_not_import_the_plugin(tmp_path):
    (tmp_path / "serve.py").write_text(SERVE_WITHOUT_SQL)
    subprocess.run([sys.executable, "serve.py"], cwd=tmp_path, check=True)


def test_the_forwarding_modules_list_and_document_their_names():
    for module in worldhost.helpers, worldhost.sandbox:
        assert set(module.__all__) <= set(dir(module))
    assert "world.tool" in worldhost.helpers.run_sql.__doc__
    assert worldhost.sandbox.QueryError is worldhost.QueryError
    with pytest.raises(AttributeError, match="run_sq'"):
        worldhost.helpers.run_sq  # noqa: B018


def test_a_distribution_can_run_setup_text_of_its_own_and_leave_the_rest(tmp_path, monkeypatch):
    source = """
        from worldhost import hookimpl

        @hookimpl(tryfirst=True)
        def worldhost_setup_sql(raw, sql):
            if not sql.startswith("note:"):
                return None
            raw.connection.execute("INSERT INTO notes VALUES (1, ?)", (sql[5:],))
            return True
    """
    add_distribution(tmp_path, "zeta_setup", ["setup:zeta"], source)
    monkeypatch.syspath_prepend(tmp_path)
    world = World("notes", "1", SCHEMA)
    for text, body in ("note:ours", "ours"), ("INSERT INTO notes VALUES (1, 'sql')", "sql"):
        with world.instance(setup_sql=text) as instance:
            assert instance.inspect().rows("SELECT body FROM notes") == [{"body": body}]
            assert instance.change_log() == []


def test_setup_sql_that_no_plugin_runs_is_an_error_and_not_an_unchanged_instance():
    class Declines:
        @hookimpl
        def worldhost_setup_sql(self):
            return None

    with worldhost.register(Declines(), name="sql"), pytest.raises(OptionError, match="setup_sql"):
        World("notes", "1", SCHEMA).instance(setup_sql="DELETE FROM notes")
