"""A small project on disk, for the tests of `worldhost fixture`."""

import sys
import uuid

import worldhost

SCHEMA = """
CREATE TABLE people (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    zip TEXT,
    balance REAL,
    visits INTEGER,
    active INTEGER NOT NULL DEFAULT 1 CHECK (active IN (0, 1)),
    plan TEXT DEFAULT 'free' CONSTRAINT known_plan CHECK (plan IN ('free', 'paid')),
    birth_date TEXT,
    joined_on TEXT,
    created_at TEXT,
    manager_id INTEGER REFERENCES people,
    initial TEXT AS (substr(name, 1, 1))
) STRICT;
CREATE TABLE orders (
    code TEXT PRIMARY KEY ON CONFLICT REPLACE,
    person_id INTEGER NOT NULL REFERENCES people (id),
    details TEXT,
    receipt BLOB
) STRICT, WITHOUT ROWID;
"""

MODULE = f'''
from pathlib import Path
import worldhost

here = Path(__file__).parent
world = worldhost.World("shop", "1.0.0", """{SCHEMA}""", fixtures_dir=here / "fixtures")
mall = worldhost.World("mall", "1.0.0", "CREATE TABLE floors (id INTEGER PRIMARY KEY) STRICT",
                       fixtures_dir=here / "mall_fixtures")
mall.add_world(world, name="shop")

@world.tool
def add_person(ctx, name: str) -> int:
    """Add a person."""
    sql = "INSERT INTO people (name, zip, created_at) VALUES (?, ?, ?)"
    return ctx.db.execute(sql, name, ctx.ids.uuid(), ctx.clock.iso()).last_rowid

def two_people(instance):
    """Ann and Bob."""
    print("working")
    instance.call("add_person", name="Ann")
    instance.call("add_person", name="Bob")

def changes(ctx):
    ctx.db.execute("UPDATE people SET name = 'ann' WHERE id = 1")
    ctx.db.execute("DELETE FROM people WHERE id = 2")
    ctx.db.execute("INSERT INTO orders VALUES ('A', 1, NULL, x'00ff')")

def broken(instance):
    instance.call("add_person", name="Ann")
    raise KeyError("no such thing")

async def later(instance):
    pass
'''


class Shop:
    def __init__(self, cli, folder, monkeypatch):
        self.cli, self.folder = cli, folder
        self.module = f"shop_{uuid.uuid4().hex}"
        self.name = f"{self.module}:world"
        (folder / f"{self.module}.py").write_text(MODULE)
        monkeypatch.chdir(folder)
        monkeypatch.setattr(sys, "path", [*sys.path])

    @property
    def world(self):
        return worldhost.load_world(self.name)

    def fixture(self, *arguments):
        return self.cli("fixture", *arguments, "--world", self.name)

    def load(self, content, *flags, file="people.csv", table="people", id="made"):
        (self.folder / file).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.fixture("import", id, "--table", f"{table}={file}", *flags)

    def rows(self, sql, id="made"):
        with self.world.instance(id) as instance:
            return [tuple(row.values()) for row in instance.inspect().rows(sql)]
