import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import threads_world
from threads_world import call, http, start

IMPORTABLE = {"PYTHONPATH": str(Path(threads_world.__file__).parent)}


def test_the_newest_turns_are_printed_oldest_first(cli, record, receipts, data):
    episode = record(7)
    ran = cli("read", episode)
    assert re.findall(r"^turn (\d)", ran.out, re.M) == ["2", "3", "4", "5", "6"]
    assert 'tool: notes.add {"text": "note 6"} -> {"rank": 7}' in ran.out
    assert "there are more" in ran.out
    thread = json.loads(cli("read", episode, "--turns", 7, "--json").out)
    assert " ".join(thread) == "thread_id status ephemeral preview model updated more turns"
    assert (thread["status"], thread["more"], len(thread["turns"])) == ("notLoaded", False, 7)
    kept = [(each["format"], each["kind"], each["outcome"]) for each in receipts()]
    assert kept == [("worldhost.receipt/1", "read", "read")] * 2
    assert "note " not in json.dumps(receipts())
    assert (data / "receipts.jsonl").stat().st_mode & 0o777 == 0o600


def test_a_rollout_reads_like_its_conversation(cli, rollout):
    out = cli("read", rollout).out
    assert re.findall(r"^  (\w.*)", out, re.M) == [
        "system: You keep notes.",
        "user: Note the milk, please.",
        "agent: On it.",
        'tool: notes.greet {} -> "hello"',
        'tool: notes.add {"text": "milk"} -> {"rank": 1}',
        "agent: Noted.",
        "grade: passed, score 1.00",
    ]
    assert "model      tiny-1" in out
    listed = cli("read", rollout, "--items").out
    assert "reasoning: 3 characters" in listed and "insert notes" in listed and "hmm" not in listed
    assert "hmm" in cli("read", rollout, "--full").out


def test_the_scenario_stands_in_for_missing_messages(cli, record):
    assert (
        "system: Be brief.\n  user: Note the milk." in cli("read", record(1, scenario="milk")).out
    )


def test_no_turn_yet_and_an_answer_with_no_call(cli, launcher):
    with launcher.start() as episode:
        ran = cli("read", episode.id)
        assert ran.code == 0 and "No turns yet" in ran.out
        episode.note(messages=[{"role": "assistant", "content": "I decline."}])
        episode.note(error="the endpoint failed")
        assert "agent: I decline.\n  error: the endpoint failed" in cli("read", episode.id).out


def test_long_text_is_cut_and_control_characters_are_escaped(cli, launcher):
    with launcher.start() as episode:
        said = [{"role": "user", "content": "\x1b[2J\x9b\r\u202e\nturn 9\n" + "x" * 3000}]
        episode.call("no\x1bsuch", {"text": "\x07\x7f"}, messages=said)
    for flags in ((), ("--full",), ("--json",)):
        assert cli("read", episode.id, *flags).out.replace("\n", "").isprintable()
    out = cli("read", episode.id).out
    assert "[cut: 1015 more characters]" in out and "error unknown_tool" in out
    assert "\nturn 9" not in out
    assert "x" * 3000 in cli("read", episode.id, "--max-chars", 0).out


@pytest.mark.parametrize(
    "flags",
    ["--max-chars -1", "--turns 0", "--timeout 0", "--timeout nan", "--server 127.0.0.1:1"],
)
def test_usage_errors(cli, flags):
    assert cli("read", "id", *flags.split()).code == 2


def test_unknown_and_damaged_episodes_are_classed(cli, record, launcher, receipts):
    path = Path(launcher.recordings.file_of(episode := record(1)))
    path.write_text(path.read_text() + "oops\n")
    assert "is damaged" in cli("read", episode).err
    path.unlink()
    assert cli("read", episode).code == 1
    assert json.loads(cli("read", "../x", "--json").out)["error"]["class"] == "unknown-thread"
    assert [each["outcome"] for each in receipts()] == ["rpc-error", *["unknown-thread"] * 2]


def test_a_receipt_that_cannot_be_written_is_said(cli, record, data):
    episode = record(1)
    (data / "receipts.jsonl").mkdir()
    ran = cli("read", episode)
    assert ran.code == 0 and "cannot write a receipt" in ran.err and "note 0" in ran.out


def test_a_server_reads_as_the_folder_does(cli, serve_notes, rollout, data, receipts):
    server = serve_notes(token="sesame")
    offline = cli("read", rollout, "--full").out
    for url in (server.url, server.ws_url, f"{server.ws_url}/threads"):
        assert cli("read", rollout, "--full", "--server", url, "--token", "sesame").out == offline
    assert cli("read", rollout, "--server", f"{server.ws_url}?token=sesame").code == 0
    refused = cli("read", rollout, "--server", server.url)
    assert refused.code == 1 and "--token" in refused.err
    assert receipts()[-1]["outcome"] == "transport" and "sesame" not in json.dumps(receipts())
    assert not server.server.episodes


@pytest.fixture
def spawn_server(data):
    running = []

    def spawn():
        off = [f"--disable={name}" for name in ("mcp", "console", "http", "openenv")]
        command = [sys.executable, "-m", "worldhost", "serve", "threads_world:world", "--port=0"]
        running.append(
            subprocess.Popen(
                command + off, stdout=subprocess.PIPE, text=True, env=os.environ | IMPORTABLE
            )
        )
        return running[-1], running[-1].stdout.readline().split()[-1]

    yield spawn
    for process in running:
        process.kill()
        process.communicate()


def test_a_killed_run_is_read_offline_and_resumed_to_the_same_state(spawn_server):
    options = {"seed": 7, "now": "2030-01-01T00:00:00Z", "clock_mode": "tick"}

    def play(url, episode, texts):
        for text in texts:
            assert call(url, episode, "add", text=text)["error"] is None
            call(url, episode, "no_such_tool")

    process, url = spawn_server()
    play(url, killed := start(url, **options), "abc")
    process.kill()
    process.wait()

    script = (
        "import sys; from worldhost.command import main; code = main(sys.argv[1:]);"
        "assert not {'threads_world', 'apsw'} & set(sys.modules); sys.exit(code)"
    )
    command = [sys.executable, "-c", script, "read", killed, "--turns=9", "--json"]
    read = json.loads(subprocess.check_output(command, env=os.environ | IMPORTABLE))
    assert [turn["items"][0]["tool"] for turn in read["turns"]] == ["add", "no_such_tool"] * 3

    _, url = spawn_server()
    assert start(url, resume=killed) == killed
    play(url, killed, "de")
    play(url, unbroken := start(url, **options), "abcde")
    states = [json.dumps(http("GET", f"{url}/episodes/{i}/state")) for i in (killed, unbroken)]
    assert '"rank": 5' in states[0]
    assert states[0].replace(killed, unbroken) == states[1]
