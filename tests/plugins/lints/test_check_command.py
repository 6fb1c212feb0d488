import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

LOOSE_TABLE = {"schema/002.sql": "\n\nCREATE TABLE tags (id TEXT PRIMARY KEY);"}
WALL_CLOCK = {"more.py": "import time\ntime.time()"}


def test_a_clean_project_prints_no_finding(project):
    result = project.run("--strict")
    assert (result.code, result.out) == (0, "")


def test_an_error_is_one_line_and_exits_1(project):
    project.write(LOOSE_TABLE)
    project.extend_world("print('loading')")
    result = project.run()
    assert result.code == 1
    assert result.out == (
        "WH101 error src/jotter/schema/002.sql:3  table 'tags' is not STRICT"
        "  fix: add STRICT after its closing bracket\n"
    )


def test_a_warning_fails_only_under_strict(project):
    project.write(WALL_CLOCK)
    assert (project.run().code, project.run("--strict").code) == (0, 1)
    document = json.loads(project.run("--json").out)
    assert (document["errors"], document["warnings"]) == (0, 1)


def test_a_name_cannot_reach_the_terminal_as_control_characters(project):
    project.write({"schema/002.sql": 'CREATE TABLE "a\x1b[2J\nb" (id TEXT PRIMARY KEY);'})
    (line,) = project.run().out.splitlines()
    assert "\\x1b[2J" in line


def test_config_disables_rules_and_changes_severity(project):
    project.write(LOOSE_TABLE | WALL_CLOCK)
    config = '[lints]\ndisable = ["WH101"]\nseverity = { WH201 = "error" }'
    project.write({"worldhost.toml": config}, project.root)
    finding = project.only_finding()
    assert (finding["code"], finding["severity"]) == ("WH201", "error")
    assert project.run().code == 1
    assert project.run("--list").out.startswith("WH101 off ")


def test_config_that_names_no_rule_is_refused(project):
    project.write({"worldhost.toml": '[lints]\ndisable = ["WH1011"]'}, project.root)
    result = project.run()
    assert result.code == 1
    assert "worldhost.toml: lints.disable names 'WH1011'" in result.err


def test_every_world_of_the_config_is_checked(project):
    project.write(LOOSE_TABLE)
    project.write({"worldhost.toml": 'worlds = ["jotter:world", "gone:world"]'}, project.root)
    assert [each["code"] for each in project.findings()] == ["WH101", "WH501"]


def test_every_rule_is_explained_and_in_the_manual(project):
    rules = json.loads(project.run("--list", "--json").out)
    manual = (Path(__file__).parents[3] / "docs/check.md").read_text()
    listed = re.findall(r"(?m)^\| (WH\d+) \| (\w+) ", manual)
    assert [(rule["code"], rule["severity"]) for rule in rules] == listed
    assert all(rule["explanation"] for rule in rules)
    assert "overwrites" in project.run("--explain", "wh103").out
    unknown = project.run("--explain", "WH1033")
    assert unknown.code == 1 and "WH103" in unknown.err.replace("WH1033", "")


@pytest.mark.parametrize(
    "source",
    [
        "import json\ndef read():\n    json.loads('{')  # !WH501\nread()",
        "\nimport no_such_library  # !WH501",
        "\ndef broken(:  # !WH501",
        "\nraise SystemExit(0)  # !WH501",
        "from ..world import world\n@world.tool  # !WH501\ndef f(ctx, untyped): ...",
    ],
)
def test_an_import_error_is_reported_where_it_was_raised(project, source):
    project.write({"tools/notes.py": source})
    project.write({"worldhost.toml": '[lints]\ndisable = ["WH501"]'}, project.root)
    (finding,) = project.assert_finds_marked_lines()
    assert finding["fix"] == f"fix the error at src/jotter/tools/notes.py:{finding['line']}"
    assert project.run().code == 1


def test_a_module_that_is_not_loaded_and_does_not_parse(project):
    project.write({"tools/later.py": "\ndef broken(:  # !WH501"})
    project.assert_finds_marked_lines()


@pytest.mark.parametrize("arguments", [["gone:world"], ["--world", "gone:world"], ["gone"]])
def test_a_missing_module_names_the_flag(project, arguments):
    finding = project.only_finding(*arguments)
    assert finding["code"] == "WH501" and "--world" in finding["fix"]


def test_a_project_without_its_package_names_the_flag(project):
    project.write({"pyproject.toml": '[project]\nname = "other"'}, project.root)
    assert "--world" in project.only_finding()["fix"]


@pytest.mark.parametrize("source", ["", "from .world import worldhost"])
def test_a_package_with_no_world_says_how_to_give_it_one(project, source):
    project.write({"__init__.py": source})
    finding = project.only_finding()
    assert finding["path"] == "src/jotter/__init__.py"
    assert "from .world import world" in finding["fix"]


def test_an_installed_world_passes_from_any_folder(project):
    result = project.run("projecttracker", "--strict")
    assert (result.code, result.out) == (0, "")


def test_the_rule_api_loads_none_of_the_bundled_rules():
    script = "import sys, worldhost.lint; print('worldhost_lints' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
