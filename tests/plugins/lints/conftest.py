"""A project in a temporary folder. In its files, `!WH101` marks a line that must be reported."""

import importlib
import json
import re
import sys
import textwrap
from pathlib import Path

import pytest

WORLD = """\
import worldhost

world = worldhost.World("jotter", "1", worldhost.sql_files(__package__, "schema"))
"""
PACKAGE = {
    "__init__.py": "from .world import world\nfrom . import tools\n",
    "world.py": WORLD,
    "schema/001.sql": "CREATE TABLE notes (id TEXT PRIMARY KEY, text TEXT) STRICT;\n",
    "tools/__init__.py": "from . import notes\n",
    "tools/notes.py": '''
        from ..world import world

        @world.tool
        def add_note(ctx, text: str) -> str:
            """Save a note."""
            ctx.db.execute("INSERT INTO notes VALUES (?, ?)", ctx.ids.uuid(), text)
            return text
        ''',
}


class Project:
    def __init__(self, root, cli):
        self.root = root
        self.package = root / "src" / "jotter"
        self.cli = cli
        self.write({"pyproject.toml": '[project]\nname = "jotter"\n'}, root)
        self.write(PACKAGE)

    def write(self, files, folder=None):
        for name, text in files.items():
            path = (folder or self.package) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text), encoding="utf-8")
        self.unload()

    def extend_world(self, text):
        self.write({"world.py": WORLD + textwrap.dedent(text)})

    def unload(self):
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(str(self.root)) or "jotter" in name:
                del sys.modules[name]
        importlib.invalidate_caches()

    def run(self, *arguments):
        return self.cli("check", *arguments)

    def findings(self, *arguments):
        return json.loads(self.run("--json", *arguments).out)["findings"]

    def only_finding(self, *arguments):
        findings = self.findings(*arguments)
        assert len(findings) == 1, findings
        return findings[0]

    def assert_finds_marked_lines(self, *arguments):
        findings = self.findings(*arguments)
        marked = [
            (code, path, number)
            for path in self.root.rglob("*")
            if path.suffix in (".py", ".sql", ".yaml")
            for number, line in enumerate(path.read_text("utf-8").split("\n"), 1)
            for code in re.findall(r"!(WH\d+)", line)
        ]
        found = [(each["code"], Path(each["path"]).absolute(), each["line"]) for each in findings]
        assert sorted(found) == sorted(marked), findings
        return findings


@pytest.fixture
def project(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    project = Project(tmp_path, cli)
    yield project
    project.unload()
