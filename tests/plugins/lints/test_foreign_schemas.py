"""Schemas as other tools write them."""

import re

import pytest

import worldhost

SHELL_OUTPUT = """
CREATE TABLE a (id INTEGER PRIMARY KEY AUTOINCREMENT, note TEXT) STRICT;
CREATE TABLE sqlite_sequence(name,seq);
CREATE TABLE sqlite_stat1(tbl,idx,stat);
INSERT INTO a (note) VALUES ('CREATE TABLE sqlite_sequence(name,seq);');
"""


def findings(project, schema):
    source = f"import worldhost\nworld = worldhost.World('jotter', '1', {schema!r})\n"
    project.write({"world.py": source})
    return [each for each in project.findings() if each["code"].startswith("WH1")]


def test_the_shells_schema_output_loads_and_passes(project):
    with worldhost.World("one", "1", SHELL_OUTPUT).instance() as instance:
        assert instance.inspect().rows("SELECT * FROM a") == [
            {"id": 1, "note": "CREATE TABLE sqlite_sequence(name,seq);"}
        ]
    assert findings(project, SHELL_OUTPUT) == []


@pytest.mark.parametrize("options", ["", " WITHOUT ROWID"])
def test_following_the_advice_to_be_strict_gives_a_table_that_runs(project, options):
    types = {"id": "BIGINT", "a": "VARCHAR(20)", "b": "BOOLEAN", "c": "DATETIME", "d": ""}
    types |= {"e": "DECIMAL(10,2)", "f": "text"}

    def schema():
        columns = ", ".join(f"{name} {declared}" for name, declared in types.items())
        return f"CREATE TABLE t ({columns}, PRIMARY KEY (id)){options}"

    [finding] = findings(project, schema())
    types |= re.findall(r"(\w+) from .+? to (\w+)", finding["fix"])
    assert list(types.values()) == ["INTEGER", "TEXT", "INTEGER", "TEXT", "ANY", "REAL", "text"]
    with worldhost.World("one", "1", schema() + (", STRICT" if options else " STRICT")).instance():
        pass
