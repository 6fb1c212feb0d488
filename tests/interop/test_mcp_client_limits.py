"""What some clients cut short or hang up on."""

import json

import pytest

from mcp_wire import StdioClient, call_frame

MIB = 2**20
WORDY = '''
import worldhost

schema = "CREATE TABLE t (id INTEGER PRIMARY KEY) STRICT;"
world = worldhost.World("wordy", "1", schema, mcp_server_instructions="w" * 3000)

@world.tool
def fill(ctx: worldhost.Ctx, size: int) -> str:
    """Give so many characters."""
    return "x" * size

rest = [worldhost.expect.unchanged()]
world.add_scenario(worldhost.Scenario("s", "Rest.", system="s" * 3000, expectations=rest))
'''


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wordy")
    (folder / "wordy.py").write_text(WORDY)
    options = {"data_dir": folder, "PYTHONPATH": str(folder)}
    with StdioClient.of("wordy:world", "--scenario", "s", **options) as started:
        yield started


def test_the_task_is_within_the_instructions_that_claude_code_keeps(client):
    instructions = client.greeting["instructions"]
    assert "Your task: Rest." in instructions[:2048] and "submit" in instructions[:2048]
    assert "s" * 3000 in instructions and "w" * 3000 in instructions


def test_a_large_result_is_sent_once_so_that_the_typescript_client_stays(client):
    client.send(call_frame("fill", {"size": 6 * MIB}))
    line = client.process.stdout.readline()
    assert len(line) < 10 * MIB
    assert len(json.loads(json.loads(line)["result"]["content"][0]["text"])) == 6 * MIB
