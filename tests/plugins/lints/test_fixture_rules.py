import re

import pytest

import worldhost

ADD_PAY = """
    pay = worldhost.World("pay", "1", "CREATE TABLE {} (id TEXT PRIMARY KEY) STRICT")
    world.add_world(pay)
    """


def freeze(project):
    with worldhost.load_world("jotter:world").instance(now="2026-06-01T09:00:00Z") as inst:
        return inst.freeze("base", "A start").directory


def set_line(folder, key, line):
    sidecar = folder / "fixture.yaml"
    sidecar.write_text(re.sub(rf"(?m)^{key}:.*$", line, sidecar.read_text()))


def test_a_fresh_fixture_passes_and_outlives_a_comment(project):
    project.extend_world(ADD_PAY.format("charges"))
    freeze(project)
    project.write({"schema/002.sql": "-- Nothing yet."})
    assert project.findings() == []


@pytest.mark.parametrize(
    ("key", "line"),
    [
        ("format_version", "format_version: 99  # !WH401"),
        ("id", "id: other  # !WH401"),
        ("description", "description: a: b  # !WH401"),
        ("now", "now: '2026-06-01T11:00:00+02:00'  # !WH404"),
        ("now", "now: 2026-06-01T09:00:00.000Z  # !WH404"),
        ("now", "now: yesterday  # !WH404"),
        ("now", "now: 5  # !WH404"),
        ("now", "now: '2026-06-01T09:00:00Z'  # worldhost: ignore[WH404]"),
    ],
)
def test_an_edited_sidecar(project, key, line):
    set_line(freeze(project), key, line)
    project.assert_finds_marked_lines()


def test_a_missing_field_and_a_missing_sidecar(project):
    folder = freeze(project)
    set_line(folder, "now", "")
    assert "'now' is missing" in project.only_finding()["message"]
    (folder / "fixture.yaml").unlink()
    assert project.only_finding()["code"] == "WH401"


@pytest.mark.parametrize("file", ["state.sqlite", "state.pay.sqlite"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "is missing"), (b"edited", "has changed"), (b"version https://git-lfs", "Git LFS")],
)
def test_changed_bytes(project, file, content, cause):
    project.extend_world(ADD_PAY.format("charges"))
    state = freeze(project) / file
    state.unlink()
    if content:
        state.write_bytes(content)
    finding = project.only_finding()
    assert finding["code"] == "WH402"
    assert finding["message"].startswith(file) and cause in finding["message"]


def test_another_schema(project):
    freeze(project)
    project.write({"schema/002.sql": "ALTER TABLE notes ADD COLUMN pinned INTEGER;"})
    assert project.only_finding()["code"] == "WH403"


def test_another_schema_in_an_added_world(project):
    project.extend_world(ADD_PAY.format("charges"))
    freeze(project)
    project.extend_world(ADD_PAY.format("refunds"))
    finding = project.only_finding()
    assert finding["code"] == "WH403" and "'pay'" in finding["message"]


def test_a_schema_that_does_not_run_is_not_held_against_the_fixture(project):
    freeze(project)
    project.write({"schema/002.sql": "CREATE TABEL a;  -- !WH104"})
    project.assert_finds_marked_lines()


def test_a_stray_log(project):
    (freeze(project) / "state.sqlite-wal").touch()
    finding = project.only_finding()
    assert (finding["code"], finding["path"]) == (
        "WH405",
        "src/jotter/fixtures/base/state.sqlite-wal",
    )


def test_another_composition(project):
    freeze(project)
    project.extend_world(ADD_PAY.format("charges"))
    finding = project.only_finding()
    assert finding["code"] == "WH406" and "pay" in finding["message"]
