import json
import re
import sys
import tomllib
from pathlib import Path

import pytest


@pytest.mark.parametrize("kind", ["world", "lint", "middleware", "transport", "expectation"])
def test_a_scaffold_never_asks_an_index_for_worldhost(cli, tmp_path, kind):
    result = cli("new", "help-desk", "--kind", kind, "--dir", str(tmp_path), "--json")
    project = tomllib.loads(Path(json.loads(result.out)["directory"], "pyproject.toml").read_text())
    assert project["project"]["dependencies"] == []
    assert project["dependency-groups"]["dev"][0].startswith("pytest")


def test_a_world_passes_check_with_its_first_fixture(cli, tmp_path, monkeypatch):
    cli("new", "scaffolded_notes", "--dir", str(tmp_path))
    monkeypatch.chdir(tmp_path / "scaffolded_notes")
    monkeypatch.setattr(sys, "path", [*sys.path])
    [step] = re.findall("worldhost (fixture freeze .*)", Path("README.md").read_text())
    assert cli(*step.split()).code == 0
    assert Path("scaffolded_notes/fixtures/starter/state.sqlite").is_file()
    check = cli("check", "--strict")
    assert check.code == 0, check.out


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("taken", "world", "exists already"),
        ("My World!", "world", "lower-case"),
        ("3d", "world", "starts with a letter"),
        ("../up", "world", "--dir"),
        ("", "world", "lower-case"),
        ("class", "world", "keyword"),
        ("calendar", "world", "standard library"),
        ("worldhost", "world", "worldhost's own"),
        ("worldhost-mcp", "transport", "installed package"),
        ("yaml", "lint", "installed package"),
        ("pyyaml", "lint", "installed package"),
        ("tests", "world", "reserve"),
        ("threads", "transport", "installed transport"),
        ("faults", "middleware", "installed middleware"),
    ],
)
def test_a_refused_name_comes_with_one_that_works(cli, tmp_path, name, kind, cause):
    (tmp_path / "taken").mkdir()
    flags = "--kind", kind, "--dir", str(tmp_path)
    result = cli("new", name, *flags)
    assert result.code == 1
    assert cause in result.err
    assert [path.name for path in tmp_path.rglob("*")] == ["taken"]
    assert cli("new", re.search("try '(.*)'", result.err)[1], *flags).code == 0


def test_a_folder_that_cannot_be_written(cli, tmp_path):
    (tmp_path / "file").touch()
    result = cli("new", "helpdesk", "--dir", str(tmp_path / "file"))
    assert (result.code, "--dir" in result.err) == (1, True)


def test_docs_prints_the_manual(cli):
    assert Path(cli("docs").out.strip(), "new-world.md").is_file()
    assert "fixtures.md" in json.loads(cli("docs", "--json").out)["pages"]
