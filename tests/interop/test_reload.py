"""`worldhost serve --reload`, as a process."""

import queue
import subprocess
import sys
import threading

import httpx
import pytest

MODULE = '''
from pathlib import Path
import worldhost

here = Path(__file__).parent
world = worldhost.World("desk", "1", (here / "schema.sql").read_text())

@world.tool
def first(ctx) -> int:
    """One."""
    return 1

def blank(ctx):
    pass
'''
SCHEMA = "CREATE TABLE notes (id INTEGER PRIMARY KEY) STRICT;"
PROGRAM = [sys.executable, "-m", "worldhost"]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_server_follows_edits_and_outlives_a_broken_one(tmp_path, workers):
    def fixture(*arguments):
        command = [*PROGRAM, "fixture", *arguments, "--world", "desk:world"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    def wait_for(text):
        while text not in (line := lines.get(timeout=60)):
            print(line, end="")
        return line

    def read_lines():
        for line in server.stdout:
            lines.put(line)
        lines.put("every process has ended")

    source, schema = tmp_path / "desk.py", tmp_path / "schema.sql"
    source.write_text(MODULE)
    schema.write_text(SCHEMA)
    fixture("freeze", "base", "--run", "desk:blank")
    flags = ["--reload", "--port", "0", "--workers", str(workers), "--data-dir", "data"]
    server = subprocess.Popen(
        [*PROGRAM, "serve", "desk:world", *flags],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    lines = queue.Queue()
    threading.Thread(target=read_lines, daemon=True).start()
    with server:
        try:
            url = wait_for("is serving at").split()[-1]
            source.write_text(MODULE + "def broken(:\n")
            assert "desk.py" in wait_for("SyntaxError")
            wait_for("starts again at the next change")

            schema.write_text(SCHEMA + "ALTER TABLE notes ADD title TEXT;")
            source.write_text(MODULE.replace("first", "other"))
            wait_for("fixture 'base' cannot be used")
            fixture("migrate", "--data-dir", "data")
            wait_for("restarting")
            assert wait_for("is serving at").split()[-1] == url
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as harness:
                episode = harness.post("/episodes", json={"fixture": "base"}).json()["episode_id"]
                called = harness.post(f"/episodes/{episode}/calls", json={"tool": "other"})
            assert called.json()["result"] == 1
        finally:
            # However the watcher ends, it leaves no server behind.
            server.terminate() if workers == 1 else server.kill()
        wait_for("every process has ended")
