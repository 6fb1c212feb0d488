"""The bundled worlds offer what they did at their release, so that old eval runs continue."""

import hashlib
import json
import os
from pathlib import Path

import pytest

import worldhost

RELEASED = json.loads(Path(__file__).with_name("released_worlds.json").read_text())


def digest(tool):
    return hashlib.sha256(json.dumps(tool, sort_keys=True).encode()).hexdigest()[:16]


@pytest.mark.parametrize("name", ["projecttracker", "retail"])
def test_tools_schema_fixtures_and_fingerprints_are_as_released(name, cli, tmp_path):
    if name == "retail" and not os.environ.get("WORLDHOST_RETAIL_DATA"):
        pytest.skip("WORLDHOST_RETAIL_DATA is not set")
    world = worldhost.load_world(name)
    assert cli("eval", name, "--agent", "nothing", "--jobs", 1, "--out", tmp_path).code == 0
    run = json.loads((tmp_path / "run.json").read_text())
    assert RELEASED[name] == {
        "schema_hash": world.schema_hash,
        "tools": {tool["name"]: digest(tool) for tool in world.list_tools()},
        "fixture_ids": world.fixture_ids(),
        "frozen": {f.id: [node.file_sha256 for node in f.nodes] for f in world.fixtures()},
        "scenarios": {each["id"]: each["fingerprint"] for each in run["scenarios"]},
    }
