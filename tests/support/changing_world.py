"""A world on disk whose schema a test edits, for `worldhost fixture migrate` and `rebuild`."""

import sys
import uuid

import worldhost
from worldhost.command import read_config
from worldhost.recordings import Launcher

NOW = "2026-06-01T09:00:00.000Z"

_MODULE = '''
from pathlib import Path
import worldhost

here = Path(__file__).parent
world = worldhost.World("desk", "1", {schema!r}, fixtures_dir=here / "fixtures")
for name, schema in {added!r}.items():
    world.add_world(worldhost.World(name, "1", schema), name=name)

@world.tool
def run(ctx, sql: str) -> list[dict]:
    """Run a statement."""
    return ctx.db.rows(sql)
'''


class ChangingWorld:
    def __init__(self, cli, folder, monkeypatch):
        self.cli, self.folder = cli, folder
        self.fixtures, self.data = folder / "fixtures", folder / "data"
        monkeypatch.chdir(folder)
        monkeypatch.setattr(sys, "path", [str(folder), *sys.path])

    def declare(self, schema, **added):
        """Each schema is another module, so that no import is reused."""
        module = f"desk_{uuid.uuid4().hex}"
        (self.folder / f"{module}.py").write_text(_MODULE.format(schema=schema, added=added))
        sys.path_importer_cache.pop(str(self.folder), None)
        self.name = f"{module}:world"
        self.world = worldhost.load_world(self.name)

    def freeze(self, *statements, id="base", **in_stores):
        def fill(ctx):
            for sql in statements:
                ctx.db.execute(sql)
            for store, sql in in_stores.items():
                ctx.worlds[store].db.execute(sql)

        return self.world.build_fixture(id, "Rows.", fill, now=NOW)

    def fixture(self, command, *arguments):
        data = ("--data-dir", self.data) if command in ("migrate", "rebuild") else ()
        return self.cli("fixture", command, *arguments, "--world", self.name, *data)

    def migrate(self, sql=None, *flags):
        if sql is not None:
            (self.folder / "change.sql").write_text(sql)
        return self.fixture("migrate", *(() if sql is None else ("--sql", "change.sql")), *flags)

    def rows(self, *statements, id="base"):
        with self.world.instance(id) as instance:
            for sql in statements[:-1]:
                instance.call("run", sql=sql)
            return [tuple(row.values()) for row in instance.inspect().rows(statements[-1])]

    def files(self):
        return {path: path.read_bytes() for path in self.fixtures.rglob("*") if path.is_file()}

    def launcher(self):
        config = read_config(None, {"server": {"data_dir": self.data}})
        return Launcher(self.world, self.name, config)

    def record(self, sql, **options):
        with self.launcher().start({"fixture": "base", **options}) as episode:
            episode.call("run", {"sql": sql})
            return episode.id
