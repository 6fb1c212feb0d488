import html
import json
from pathlib import Path

import pytest

from model_stand_in import StandIn, chat
from shop_world import world
from worldhost_evals.trl import dataset_rows, environment_factory

SPOKEN = [
    ("assistant", "Hi! How can I help?"),
    ("user", "Please cancel order 1."),
    ("assistant", "Do you confirm?"),
    ("user", "Yes."),
    ("assistant", "Done."),
    ("user", "Bye ###STOP###"),
]


def silent_agent(task):
    """It records no message of its own."""
    task.say("Do you confirm?")
    task.call("cancel", id=1)
    task.say("Done.")


@pytest.fixture(params=["model", "function"])
def ran(request, cli, tmp_path):
    data = "--data-dir", str(tmp_path / "data")
    with StandIn() as endpoint:
        endpoint.play(chat("Do you confirm?"), chat(None, ("cancel", {"id": 1})), chat("Done."))
        agent = "--model", "m", "--base-url", endpoint.url
        if request.param == "function":
            agent = "--agent", f"{__name__}:silent_agent"
        out = cli("eval", "shop_world:world", "--scenario", "greeted", "--json", *agent, *data).out
    summary = json.loads(out)
    return summary, (summary["scenarios"][0]["results"][0]["episode"], *data)


def test_each_reader_shows_each_message_once_and_in_order(ran, cli):
    summary, episode = ran
    report = html.unescape(Path(summary["report"]).read_text())
    for text in (cli("read", *episode).out.partition("turn 0")[2], report):
        assert [text.count(said) for _, said in SPOKEN] == [1] * len(SPOKEN), text
        assert sorted(SPOKEN, key=lambda each: text.index(each[1])) == SPOKEN

    def export(format):
        return json.loads(cli("episodes", "export", *episode, "--format", format).out)["messages"]

    spoken = [(m["role"], m["content"]) for m in export("chat") if m["content"]]
    assert spoken[0][0] == "system"
    assert [each for each in spoken[1:] if each[0] != "tool"] == SPOKEN

    # The export is what the TRL environment would have shown.
    system, first, *rest = export("trl")
    environment = environment_factory(world, "greeted")()
    (row,) = dataset_rows(world, "greeted")
    assert [system, first] == [
        row["prompt"][0],
        {"role": "user", "content": environment.reset(**row)},
    ]
    assert len(rest) == 6
    for asked, answered in zip(rest[::2], rest[1::2], strict=True):
        function = asked["tool_calls"][0]["function"]
        assert (
            getattr(environment, function["name"])(**function["arguments"]) == answered["content"]
        )
    assert environment.get_reward() == 1


def test_in_trl_a_conversation_that_is_left_unended_fails():
    environment = environment_factory(world, "cancel", user=lambda turn: "Go on.")()
    assert "Go on." in environment.reset("cancel")
    environment.cancel(id=1)
    assert environment.get_reward() == 0


def test_in_trl_the_users_failure_has_no_reward():
    environment = environment_factory(world, "cancel", user=lambda turn: 1 / 0)()
    environment.reset("cancel")
    assert environment.get_reward() is None
