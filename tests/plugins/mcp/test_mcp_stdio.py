import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from mcp_wire import SUPPORT, StdioClient, call_frame


def saved_notes(path):
    return [
        record["after"]["text"] for record in json.loads(path.read_text())["state"]["db"]["log"]
    ]


def test_stdout_has_only_answers_and_every_call_sent_before_the_end_is_saved(tmp_path):
    state, texts = tmp_path / "state.json", [f"note {number}" for number in range(30)]
    with StdioClient.of("mcp_noisy_world:world", "--state-out", state, data_dir=tmp_path) as client:
        assert client.call("noise")["structuredContent"] == {"result": ""}
        client.send(call_frame("stall", {"seconds": 0.1}, "first"))
        client.send("\n\n".join(call_frame("add", {"text": text}, text) for text in texts))
        assert {reply["id"] for reply in client.finish()} == {"first", *texts}
        document = json.loads(state.read_text())
        assert f"episode {document['episode_id']}, seed {document['seed']}," in client.stderr
        assert type(document["seed"]) is int
        assert client.stderr.count("noise ") == 8
    assert saved_notes(state) == ["stalled", *texts]
    assert len(client.turns()) == 32


def test_sigterm_writes_the_state_though_a_call_is_stuck(tmp_path):
    state, data_dir = tmp_path / "state.json", tmp_path / "data"
    flags = ("--state-out", state, "--no-record", "--seed", 0)
    with StdioClient.of("mcp_world:world", *flags, data_dir=data_dir) as client:
        client.call("add", {"text": "kept"})
        client.send(call_frame("stall", {"seconds": 600}))
        while "stalling" not in client.stderr:
            time.sleep(0.01)
        client.process.send_signal(signal.SIGTERM)
        assert client.process.wait(30) == 0, client.stderr
        assert "seed 0, not recorded" in client.stderr
        assert "Traceback" not in client.stderr
    assert saved_notes(state) == ["kept"]
    assert not data_dir.exists()


def test_the_configs_limits_apply(tmp_path):
    config = tmp_path / "limits.toml"
    config.write_text(
        "[limits]\ncall_seconds = 0.3\nframe_bytes = 1000\n[server]\nsession_timeout = 0.01"
    )
    with StdioClient.of("mcp_world:world", "--config", config, data_dir=tmp_path) as client:
        params = {"name": "add", "arguments": {"id": 3, "text": "x" * 2000}}
        for frame in (
            {"jsonrpc": "2.0", "id": "early", "method": "tools/call", "params": params},
            {"method": "tools/call", "params": params, "jsonrpc": "2.0", "id": 17},
            {"method": "tools/call", "params": params},
        ):
            reply = client.exchange(json.dumps(frame))
            assert (reply["id"], reply["error"]["code"]) == (frame.get("id"), -32600)
        assert client.exchange('{"id": 4, "method": 5}')["id"] == 4
        assert client.error_of("stall", {"seconds": 600})["code"] == "timeout"

        client.send(call_frame("notes", {}, "cancelled"))
        cancel = {"method": "notifications/cancelled", "params": {"requestId": "cancelled"}}
        while len(client.turns()) < 2:
            time.sleep(0.1)
            client.send(json.dumps({"jsonrpc": "2.0", **cancel}))
        assert client.turns()[1]["error"]["code"] == "timeout"


def test_a_printed_config_starts_the_same_episode_from_anywhere(tmp_path):
    project, elsewhere = tmp_path / "my project", tmp_path / "elsewhere"
    for folder in (project, elsewhere):
        folder.mkdir()
    for name in ("mcp_world.py", "mcp_noisy_world.py"):
        shutil.copy(SUPPORT / name, project)
    (project / "worldhost.toml").write_text('worlds = ["mcp_noisy_world:world"]')
    flags = ["--scenario", "buy-milk", "--state-out", "state.json", "--data-dir", "data"]
    printed = subprocess.run(
        [sys.executable, "-m", "worldhost", "mcp", *flags, "--print-config"],
        cwd=project,
        env=os.environ | {"WORLDHOST_RESET__CLOCK_MODE": "fixed", "WORLDHOST_SERVER__TOKEN": "shh"},
        capture_output=True,
        text=True,
    )
    assert "shh" not in printed.stdout
    assert not (project / "data").exists()
    entry = json.loads(printed.stdout)["mcpServers"]["jotter"]
    assert printed.stderr.count("noise ") == 4
    assert entry["args"][entry["args"].index("--config") + 1] == str(project / "worldhost.toml")

    variables = {"PATH": os.defpath, "HOME": str(elsewhere), **entry["env"]}
    command = [entry["command"], *entry["args"]]
    with StdioClient(command, project / "data", cwd=elsewhere, env=variables) as client:
        assert "Your task: Note that we need milk." in client.greeting["instructions"]
        client.call("add", {"text": "milk"})
        client.call("submit")
        client.process.send_signal(signal.SIGTERM)
        assert client.finish() == []
        assert "seed 41," in client.stderr
        assert "passed, score 1" in client.stderr
    assert client.turns()[-1]["grade"]["passed"] is True
    assert json.loads((project / "state.json").read_text())["clock_mode"] == "fixed"


def test_a_printed_config_adds_no_folder_that_the_world_does_not_need(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    printed = cli("mcp", "projecttracker:world", "--print-config").out
    assert "projecttracker" in json.loads(printed)["mcpServers"]
    assert str(tmp_path) not in printed


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["projectracker"], "Did you mean"),
        (["projecttracker", "--fixture", "nope"], "small_startup"),
        (["--world", "projecttracker", "--fixture", "nope", "--print-config"], "small_startup"),
        (["projecttracker", "--scenario", "close-isue"], "close-issue"),
        (["projecttracker", "--reset-options", "[]"], "not an object"),
        (["projecttracker", "--state-out", "missing/state.json"], "folder does not exist"),
        (["projecttracker", "--state-out", "."], "it is a folder"),
    ],
)
def test_a_mistake_is_one_line_before_anything_is_served(cli, tmp_path, arguments, complaint):
    ran = cli("mcp", *arguments, "--data-dir", tmp_path)
    assert (ran.code, ran.out) == (1, "")
    assert re.fullmatch(f"worldhost: .*{complaint}.*\n", ran.err)
    assert not list(tmp_path.rglob("*.jsonl"))
