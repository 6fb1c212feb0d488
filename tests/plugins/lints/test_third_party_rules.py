import json
import textwrap

import pytest

from worldhost import WorldBug
from worldhost.lint import Rule

HEADER = """\
from worldhost import hookimpl
from worldhost.lint import Finding, Rule

@hookimpl
def worldhost_lint_rules():
    yield Rule(CODE, "warning", "House style", check)

CODE = "ACME001"
"""


@pytest.fixture
def install(project, monkeypatch):
    def install(source):
        files = {
            "acme_rules.py": HEADER + textwrap.dedent(source),
            "acme_rules-1.0.dist-info/METADATA": "Name: acme-rules\nVersion: 1.0\n",
            "acme_rules-1.0.dist-info/entry_points.txt": "[worldhost.lints]\nacme = acme_rules\n",
        }
        project.write(files, project.root / "site")
        monkeypatch.syspath_prepend(project.root / "site")

    return install


def test_an_installed_rule_runs_with_no_set_up(project, install):
    install("""
        def check(subject):
            yield Finding(f"{len(subject.fixtures)} fixtures", "freeze one")
            for path, tree in subject.modules:
                if path.name == "notes.py":
                    yield Finding("starts", "stop", path, tree.body[0].lineno)
            yield Finding("is empty", "fill it", "schema/001.sql")
        """)
    assert project.run().out.splitlines() == [
        "ACME001 warning src/jotter/schema/001.sql  is empty  fix: fill it",
        "ACME001 warning src/jotter/tools/notes.py:2  starts  fix: stop",
        "ACME001 warning src/jotter/world.py:3  0 fixtures  fix: freeze one",
    ]
    assert "House style (acme-rules)" in project.run("--list").out


@pytest.mark.parametrize("body", ["1 / 0", "yield 'text'", "raise SystemExit(0)", "return 3"])
def test_a_rule_that_crashes_is_reported_and_the_others_run(project, install, body):
    install(f"def check(subject): {body}")
    project.write({"more.py": "import time\ntime.time()"})
    crash, other = project.findings()
    assert (crash["severity"], crash["path"], crash["line"]) == ("error", "site/acme_rules.py", 9)
    assert "ACME001 of acme-rules crashed" in crash["message"]
    assert other["code"] == "WH201"


@pytest.mark.parametrize("source", ["import no_such_library", "check = None"])
def test_a_plugin_that_does_not_load_is_reported_and_the_others_run(project, install, source):
    install(source)
    project.write({"more.py": "import time\ntime.time()"})
    result = project.run("--json")
    document = json.loads(result.out)
    assert result.code == 1
    assert "acme-rules" in result.err and "acme_rules.py:" in document["broken_plugins"][0]
    assert document["warnings"] == 1


def test_two_rules_with_one_code_are_an_error(project, install):
    install("CODE, check = 'WH101', print")
    result = project.run()
    assert result.code == 1
    assert "WH101, one from acme-rules and one from worldhost" in result.err


@pytest.mark.parametrize(("code", "severity"), [("two words", "error"), ("A1", "fatal")])
def test_a_malformed_rule_is_refused(code, severity):
    with pytest.raises(WorldBug, match="; use "):
        Rule(code, severity, "Summary", list)
