import re
import subprocess
import sys

TESTS = """
import pytest

pytestmark = pytest.mark.worldhost("base")

def test_pass_the_modules_fixture(instance):
    assert instance.call("add_person", name="Cy") == 3

@pytest.mark.worldhost(now="2030-01-01T00:00:00.000Z", clock_mode="fixed")
def test_pass_options_add_to_it_and_nothing_is_shared(instance):
    assert instance.clock.iso() == "2030-01-01T00:00:00.000Z"
    assert instance.call("add_person", name="Cy") == 3

@pytest.mark.worldhost(fixture=None)
def test_pass_blank(instance, world):
    assert (world.name, instance.call("add_person", name="Cy")) == ("shop", 1)

def test_fail_fixture(instance):
    instance.call("add_person", name="Dee")
    instance.call("add_person", name=5)

def test_fail_own(world):
    with world.instance() as mine:
        assert mine.call("add_person", name="Eve") == 0

@pytest.mark.worldhost(sead=7)
def test_error_option(instance): ...

@pytest.mark.worldhost("bass")
def test_error_fixture(instance): ...
"""


def run_pytest(folder, *arguments):
    others = ["-p", "no:hypothesispytest", "-p", "no:anyio", "--assert=plain", "--tb=short"]
    command = [sys.executable, "-m", "pytest", "-q", *others, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_fixtures_markers_and_the_report_of_a_failure_under_xdist(shop):
    shop.fixture("freeze", "base", "--run", f"{shop.module}:two_people")
    (shop.folder / "test_shop.py").write_text(TESTS)
    output = run_pytest(shop.folder, "--strict-markers", f"--worldhost-world={shop.name}", "-n1")

    assert re.search(r"2 failed, 3 passed, (\d+ warnings?, )?2 errors", output)
    assert "0. add_person(name='Dee')\n" in output
    assert "1. add_person(name=5) -> error: invalid arguments" in output
    assert re.search(r"changed rows \(1\):\n.*people.*Dee", output)
    assert "worldhost: mine" in output
    assert "0. add_person(name='Eve')\n" in output
    assert "Did you mean 'seed'?" in output
    assert "Did you mean 'base'?" in output


def test_an_import_error_is_located(cli, tmp_path):
    cli("new", "broken_notes", "--dir", str(tmp_path))
    # It fails after its tools are registered, which a second import must not trip over.
    tools = tmp_path / "broken_notes/broken_notes/tools/notes.py"
    tools.write_text(tools.read_text() + "undefined_name\n")
    line = tools.read_text().count("\n")
    output = run_pytest(tmp_path, "broken_notes", "--continue-on-collection-errors")
    # One module imports the world itself, and four tests ask for its fixture.
    assert output.split("short test summary")[0].count(f"fix the error at {tools}:{line}") == 5
    assert "importlib" not in output


def test_an_unrelated_run_imports_nothing_of_worldhost(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_first(): assert False\n"
        "def test_second():\n"
        "    assert 'worldhost_authoring.pytest_plugin' in sys.modules\n"
        "    assert not {'worldhost', 'apsw', 'pydantic'} & set(sys.modules)\n"
    )
    assert "1 failed, 1 passed" in run_pytest(tmp_path)
