"""`episodes export` for training. tests/interop holds the result to the real `SFTTrainer`."""

import json
import shutil

import pytest

import eval_desk
from sample_world import SAMPLES
from worldhost.recordings import HOW_TO_END
from worldhost_evals.trl import dataset_rows, environment_factory


@pytest.fixture
def export(cli):
    def run(*arguments):
        ran = cli("episodes", "export", *arguments)
        assert ran.code == 0, ran.err
        return [json.loads(line) for line in ran.out.splitlines()]

    return run


@pytest.fixture
def evaluate(cli, tmp_path):
    def run(agent, *flags):
        folders = ["--out", tmp_path / "run", "--data-dir", tmp_path / "elsewhere"]
        cli("eval", "eval_desk:world", "--agent", agent, *folders, *flags)
        return tmp_path / "run"

    return run


def calls_of(messages):
    functions = [call["function"] for each in messages for call in each.get("tool_calls", ())]
    return [(each["name"], each["arguments"]) for each in functions]


@pytest.mark.parametrize("agent", ["solution", "nothing", "eval_desk:competent"])
def test_an_exported_chat_earns_its_grade_in_the_trl_environment(evaluate, export, agent):
    chats = export("--run", evaluate(agent), "--format", "trl")
    environment = environment_factory(eval_desk.world)()
    for chat, row in zip(chats, dataset_rows(eval_desk.world), strict=True):
        messages, calls = chat["messages"], calls_of(chat["messages"])
        assert messages[:2] == row["prompt"] and calls[-1][0] == "submit"
        environment.reset(**row)
        replies = [getattr(environment, name)(**arguments) for name, arguments in calls]
        assert replies == [each["content"] for each in messages[3::2]]
        assert environment.get_reward() == chat["metadata"]["grade"]["score"]
        assert "$ref" not in json.dumps(chat["tools"]) and len(chat["tools"]) == 4


def test_passed_chooses_from_a_run_or_from_ids(cli, evaluate, export, tmp_path):
    run = evaluate("nothing", "--trials", 2)
    everything = export("--run", run, "--format", "chat")
    passed = export("--run", run, "--passed", "--format", "chat")
    assert len(everything) == 6
    assert [each["metadata"]["scenario"] for each in passed] == ["leave", "leave"]
    ids = [each["metadata"]["episode_id"] for each in everything]
    by_id = ["--passed", "--format", "chat", "--data-dir", tmp_path / "elsewhere"]
    assert export(*ids, *by_id) == passed
    assert "no episode passed" in cli("episodes", "export", ids[0], *by_id).err


def test_only_the_latest_attempt_at_a_rollout_is_exported(evaluate, export, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = evaluate("eval_desk:crashes_on_count")
    _, crashed, _ = export("--run", run, "--format", "trl")
    assert calls_of(crashed["messages"]) == [] and crashed["metadata"]["grade"] is None
    (tmp_path / "mended").touch()
    chats = export("--run", evaluate("eval_desk:crashes_on_count"), "--format", "trl")
    assert [each["metadata"]["grade"]["passed"] for each in chats] == [True] * 3


def test_a_run_that_cannot_be_read_prints_nothing_and_says_why(cli, evaluate, export, tmp_path):
    def refusal(*arguments):
        ran = cli("episodes", "export", *arguments)
        assert ran.code != 0 and ran.out == ""
        return ran.err

    run = evaluate("nothing")
    assert "either" in refusal() and "either" in refusal("ID", "--run", run)
    assert "holds no run.json" in refusal("--run", tmp_path)
    assert "nowhere" in refusal("--run", run, "--format", "trl", "--world", "nowhere")
    shutil.move(tmp_path / "elsewhere", tmp_path / "moved")
    assert "pruned or moved" in refusal("--run", run)
    results = run / "results.jsonl"
    whole = results.read_text()
    results.write_text(whole + '{"cut short')
    assert len(export("--run", run, "--format", "chat", "--data-dir", tmp_path / "moved")) == 3
    results.write_text(whole + "[]\n")
    assert "results.jsonl:4 is damaged" in refusal("--run", run)
    results.write_text(whole.replace("result/1", "result/2"))
    assert "upgrade worldhost" in refusal("--run", run)


def asks(*texts, ids=None):
    calls = [
        {"id": call_id, "type": "function", "function": {"name": "add", "arguments": arguments}}
        for call_id, text in zip(ids or texts, texts, strict=True)
        for arguments in [json.dumps({"text": text})]
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def replies(call_id):
    return {"role": "tool", "content": "as the agent saw it"} | (
        {"tool_call_id": call_id} if call_id else {}
    )


USER = {"role": "user", "content": "Note the milk."}
# A string is a call that runs, and a dict is a message that the agent records.
HABITS = {
    "after each call": [asks("a"), "a", replies("a"), asks("b"), "b", replies("b")],
    "parallel, each": [asks("a", "b"), "a", replies("a"), "b", replies("b")],
    "parallel, together": [asks("a", "b"), "a", "b", replies("a"), replies("b")],
    "one id": [asks("a", ids="x"), "a", replies("x"), asks("b", ids="x"), "b", replies("x")],
    "no ids": [asks("a", "b"), "a", replies(None), "b", replies(None)],
    "replies alone": ["a", replies("a"), "b", replies("b")],
    "afterwards": ["a", asks("a"), replies("a"), "b", asks("b"), replies("b")],
    "afterwards, no replies": ["a", asks("a"), "b", asks("b")],
    "all at the end": ["a", "b", USER, asks("a"), replies("a"), asks("b"), replies("b")],
    "the first at the end": ["a", "b", asks("a"), replies("a")],
}


@pytest.mark.parametrize("format", ["chat", "trl"])
@pytest.mark.parametrize("habit", HABITS)
def test_a_call_and_its_reply_are_exported_once(launcher, export, habit, format):
    with launcher.start({"scenario": "milk"}) as episode:
        said = []
        for step in HABITS[habit]:
            if isinstance(step, dict):
                said.append(step)
            else:
                episode.call("add", {"text": step}, messages=said)
                said = []
        episode.note(messages=said)
    [chat] = export(episode.id, "--format", format)
    roles = [each["role"] for each in chat["messages"]]
    assert roles[:3] == ["system", "user", "assistant"] or habit == "all at the end"
    assert (roles.count("user"), roles.count("tool"), roles[-1]) == (1, 2, "tool")
    texts = [a if format == "trl" else json.loads(a) for _, a in calls_of(chat["messages"])]
    assert texts == [{"text": "a"}, {"text": "b"}]


def test_trl_gives_each_call_a_message_and_submits_what_was_graded(rollout, export):
    [chat] = export(rollout, "--format", "trl")
    messages = chat["messages"]
    assert messages[0]["content"] == f"You keep notes.\n\n{HOW_TO_END}"
    assert [(each["content"], *calls_of([each])) for each in messages[2::2]] == [
        ("On it.", ("greet", {})),
        ("", ("add", {"text": "milk"})),
        ("Noted.", ("submit", {})),
    ]
    assert messages[2]["reasoning_content"] == "hmm"


def test_trl_turns_a_plain_answer_into_submit_and_drops_what_it_cannot_play(launcher, export):
    with launcher.start({"scenario": "milk"}) as episode:
        episode.call("add", '{"text": ')
        episode.call("greet", {}, hidden=True)
        said = [{"role": "assistant", "content": "No."}]
        episode.call("submit", {"answer": "No."}, messages=said)
        episode.call("greet", {})
    [chat] = export(episode.id, "--format", "trl")
    assert calls_of(chat["messages"]) == [("submit", {"answer": "No."})]
    assert [each["content"] for each in chat["messages"][2:]] == ["", '{"submitted":true}']


def test_trl_adds_no_submit_without_a_scenario(record, export):
    [chat] = export(record(1), "--format", "trl")
    assert [each["role"] for each in chat["messages"]] == ["assistant", "tool"]


def test_the_trl_format_still_holds_its_sample(export, tmp_path):
    shutil.copytree(SAMPLES / "data", tmp_path / "samples")
    sample = json.loads((SAMPLES / "exports/trl-chat-v1.jsonl").read_text())
    episode = sample["metadata"]["episode_id"]
    [today] = export(episode, "--format", "trl", "--data-dir", tmp_path / "samples")
    assert (today["format"], today["messages"]) == (sample["format"], sample["messages"])
    assert today["metadata"].items() >= sample["metadata"].items()
    assert [each in today["tools"] for each in sample["tools"][:-1]] == [True] * 3
