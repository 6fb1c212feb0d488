import json
import os
from pathlib import Path

import pytest


def test_list(cli, record, rollout, launcher):
    plain, damaged = record(3), record(1)
    Path(launcher.recordings.file_of(damaged)).write_text("oops\n")
    ran = cli("episodes", "list", "--json")
    listed = {each["episode_id"]: (each["turns"], each["model"]) for each in json.loads(ran.out)}
    assert listed == {plain: (3, None), rollout: (2, "tiny-1")} and "damaged" in ran.err
    ran = cli("episodes", "list", "--limit", 1)
    assert ran.out.splitlines()[1].startswith(max(listed)) and "--limit 0" in ran.err
    assert "no episodes of other" in cli("episodes", "list", "--world", "other").out


def test_jsonl_export_is_the_recording(cli, launcher):
    with launcher.start() as episode:
        episode.call("add", {"text": "é\x9b"})
    out = cli("episodes", "export", episode.id).out
    stored = Path(launcher.recordings.file_of(episode.id)).read_bytes().splitlines()
    assert list(map(json.loads, out.splitlines())) == list(map(json.loads, stored))
    assert out.isascii()
    assert cli("episodes", "export", episode.id, "nope")[:2] == (1, "")


def chat(cli, *arguments):
    return json.loads(cli("episodes", "export", "--format", "chat", *arguments).out)


def outline(messages):
    def calls(message):
        return [each["id"] for each in message.get("tool_calls", ())]

    return [(m["role"], m["content"], m.get("tool_call_id") or calls(m)) for m in messages]


def test_chat_export_answers_each_call_and_drops_those_never_run(cli, rollout):
    exported = chat(cli, rollout)
    assert outline(exported["messages"]) == [
        ("system", "You keep notes.", []),
        ("user", "Note the milk, please.", []),
        ("assistant", "On it.", ["c1", "c2"]),
        ("tool", '"hello"', "c1"),
        ("tool", '{"rank":1}', "c2"),
        ("assistant", "Noted.", []),
    ]
    assert (exported["metadata"]["model"], exported["metadata"]["grade"]["score"]) == ("tiny-1", 1)


def test_chat_export_of_a_fork_that_left_parallel_calls(cli, rollout, launcher):
    with launcher.start({"fork": rollout, "at": 1}) as fork:
        fork.call("add", {"text": "eggs"})
    calls = [ids for _, _, ids in outline(chat(cli, fork.id)["messages"])[2:]]
    assert calls == [["c1"], "c1", ["call_1"], "call_1"]


def test_chat_export_leaves_out_a_submit_that_the_harness_made(cli, launcher):
    with launcher.start({"scenario": "milk"}) as episode:
        episode.call(
            "submit", {"answer": "No."}, messages=[{"role": "assistant", "content": "No."}]
        )
    exported = chat(cli, episode.id)
    assert outline(exported["messages"])[2:] == [("assistant", "No.", [])]
    assert exported["metadata"]["grade"]["passed"] is False


def test_chat_export_with_no_messages_uses_the_scenario(cli, launcher):
    with launcher.start({"scenario": "milk"}) as episode:
        episode.call("nope", {"a": 1})
    exported = chat(cli, episode.id, "--tools")
    system, user, asked, reply = exported["messages"]
    assert (system["content"], user["content"]) == ("Be brief.", "Note the milk.")
    assert asked["tool_calls"][0]["function"] == {"name": "nope", "arguments": '{"a":1}'}
    assert json.loads(reply["content"])["error"]["code"] == "unknown_tool"
    assert {"add", "submit"} <= {tool["function"]["name"] for tool in exported["tools"]}


def test_prune_deletes_only_old_stored_episodes(cli, record, launcher):
    recordings, old, new = launcher.recordings, record(1), record(1)
    with launcher.start() as live:
        for episode in (old, live.id):
            os.utime(recordings.file_of(episode), (0, 0))
        assert old in cli("episodes", "prune", "--older-than", "30d", "--dry-run").out
        assert "deleted 0" in cli("episodes", "prune", "--older-than", "1h", "--world", "other").out
        assert len(list(recordings.ids())) == 3
        report = json.loads(cli("episodes", "prune", "--older-than", "30d", "--json").out)
    assert (report["pruned"], report["live"]) == ([old], [live.id])
    assert set(recordings.ids()) == {new, live.id}


@pytest.mark.parametrize("flags", ["", "--older-than=30", "--older-than=-1d", "--older-than=soon"])
def test_prune_needs_an_age_with_a_unit(cli, record, launcher, flags):
    episode = record(1)
    assert cli("episodes", "prune", *flags.split()).code == 2
    assert list(launcher.recordings.ids()) == [episode]


def test_replay_names_the_first_difference_and_changes_nothing(cli, launcher):
    with launcher.start() as episode:
        for tool, arguments in [("nope", {}), ("add", {"text": "milk"}), ("greet", {})]:
            episode.call(tool, arguments)
    path = Path(launcher.recordings.file_of(episode.id))
    before = path.read_bytes()
    assert cli("replay", episode.id)[:2] == (
        0,
        "same: 3 turns gave the recorded results and rows\n",
    )
    rows = cli("replay", episode.id, "--world", "threads_world:shouting")
    headline, recorded, replayed = rows.out.splitlines()
    assert (rows.code, headline) == (1, "turn 1 (add) differs in its changes")
    assert 'text="milk"' in recorded and 'text="MILK"' in replayed
    assert 'replayed: "bonjour"' in cli("replay", episode.id, "--world", "threads_world:french").out
    found = json.loads(cli("replay", episode.id, "--world", "threads_world:french", "--json").out)
    assert (found["same"], found["difference"]["turn"]) == (False, 2)
    assert path.read_bytes() == before and list(launcher.recordings.ids()) == [episode.id]
    path.write_bytes(before.replace(b"threads_world:world", b"moved_away:world"))
    assert "--world" in cli("replay", episode.id).err
