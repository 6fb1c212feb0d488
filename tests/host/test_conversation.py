import asyncio

import pytest

from fake_distributions import add_distribution
from shop_world import SECRET, make_world, scenario, world
from worldhost import OptionError, Scenario, ToolError, User, UserReply, World, WorldBug, expect
from worldhost.command import read_config
from worldhost.recordings import Launcher
from worldhost.users import CutOff, UserError, messages_of


@pytest.fixture
def launch(tmp_path):
    config = read_config(None, {"server": {"data_dir": tmp_path}})
    return lambda user=None, world=world: Launcher(world, "shop", config, user=user)


def say(episode, message):
    return episode.call("say", {"message": message})


def spoken(instance):
    return [(each.role, each.text) for each in instance.messages()]


def nobody(turn):
    raise AssertionError("the user was asked about the past")


def test_the_script_answers_on_a_bare_instance():
    with world.instance(scenario="cancel") as instance:
        assert instance.call("say", message="<think>hm</think>Do you CONFIRM?") == "Yes."
        instance.call("cancel", id=1)
        assert instance.call("say", message="Done.") == "Bye ###STOP###"
        with pytest.raises(ToolError, match="the user said ###STOP###"):
            instance.call("cancel", id=2)
        assert instance.grade()
        assert [(m.text, m.after_calls, m.agrees) for m in instance.messages()][:4] == [
            ("Please cancel order 1.", 0, False),
            ("Do you CONFIRM?", 0, None),
            ("Yes.", 0, True),
            ("Done.", 1, None),
        ]


def test_an_episode_opens_ends_and_is_graded(launch):
    with launch().start({"scenario": "cancel"}) as episode:
        assert episode.prompt == "Please cancel order 1."
        assert [each["name"] for each in episode.tools()][-2:] == ["say", "submit"]
        assert say(episode, "Do you confirm?").result == "Yes."
        episode.call("cancel", {"id": 1})
        last = say(episode, "Done.")
        assert (last.done, last.reward) == (True, 1.0)
        assert say(episode, "Hello?").error["code"] == "episode_over"
        recording = episode.recording()
    assert SECRET not in recording.path.read_text()
    assert len([m for entry in recording.entries() for m in messages_of(entry)]) == 5
    assert launch(nobody).replay(recording) is None
    with launch(nobody).restore(recording) as restored:
        assert restored.done and restored.grade()
    # The rules are recorded, so the scenario itself is not needed.
    assert launch(nobody, make_world()).replay(recording) is None


def test_a_tool_or_submit_ends_it(launch):
    for ending in ("transfer", "submit"):
        with launch().start({"scenario": "prompted"}) as episode:
            assert episode.prompt == "Cancel order 1."
            episode.call("cancel", {"id": 1})
            assert episode.call(ending, {}).reward == 1.0


@pytest.mark.parametrize("limit", [{"max_steps": 3}, {"max_errors": 2}])
def test_being_cut_off_scores_nothing_whatever_was_done(launch, limit):
    launcher = launch(world=make_world(scenario("limited", **limit)))
    with launcher.start({"scenario": "limited"}) as episode:
        episode.call("cancel", {"id": 1})
        assert say(episode, " ").error["code"] == "invalid_arguments"
        last = episode.call("cancel", {"id": 9})
        assert (last.done, last.reward, last.error["code"]) == (True, 0.0, "not_found")
        with launcher.restore(episode.recording()) as restored:
            assert restored.done and "cut off" in str(restored.grade())


def test_it_may_end_on_its_last_step(launch):
    launcher = launch(world=make_world(scenario("limited", max_steps=2)))
    with launcher.start({"scenario": "limited"}) as episode:
        episode.call("cancel", {"id": 1})
        assert say(episode, "Done.").reward == 1.0


def test_a_harness_cuts_it_off_for_good(launch):
    with launch().start({"scenario": "cancel"}) as episode:
        episode.call("cancel", {"id": 1})
        episode.cut_off("it ran out of steps")
        assert episode.done and episode.final_grade.score == 0
        with launch().restore(episode.recording()) as restored:
            assert restored.grade().score == 0


def test_a_function_plays_with_tools_of_its_own(launch):
    seen = []

    async def user(turn):
        seen.append(turn)
        turn.add_tokens(5, 1)
        if turn.message == "Sign, please." and not turn.calls:
            return UserReply(
                calls=[expect.step("sign", {"id": 2}), expect.step("cancel", {"id": 2})]
            )
        return f"reply {len(seen)}"

    with launch(user).start({"scenario": "signing", "seed": 7}) as episode:
        assert episode.call("sign", {"id": 2}).error["code"] == "unknown_tool"
        outcome = asyncio.run(episode.say("Sign, please."))
        assert outcome.result == "reply 3"
        assert episode.instance.diff()[0].new_row["changed_by"] == "user"
        assert len(outcome.changes) == 1
        assert episode.user_tokens == {"input": 15, "output": 3}
        recording = episode.recording()
    last = seen[-1]
    assert (last.seed, last.instructions, last.tools[0]["name"]) == (7, SECRET, "sign")
    assert (last.calls[0].result, last.calls[1].error["code"]) == ("signed", "unknown_tool")
    assert launch(nobody).replay(recording) is None


def test_a_fork_from_before_the_users_turn_gets_a_fresh_reply(launch):
    replies = iter(["first", "second", "third", "fourth"])
    launcher = launch(lambda turn: next(replies))
    with launcher.start({"scenario": "greeted"}) as episode:
        assert say(episode, "Well?").result == "second"
        with launcher.start({"fork": episode.id, "at": 0}) as fork:
            assert (fork.prompt, say(fork, "Well?").result) == ("first", "third")
        with launcher.fork(episode) as fork:
            say(fork, "And?")
            assert len(spoken(fork.instance)) == len(spoken(episode.instance)) + 2


def test_the_users_failure_leaves_no_score_and_can_be_resumed(launch):
    def broken(turn):
        raise ValueError(turn.instructions)

    with pytest.raises(UserError, match="ValueError"):
        launch(broken).start({"scenario": "cancel"})
    with launch(broken).start({"scenario": "prompted"}) as episode:
        outcome = say(episode, "Well?")
        assert outcome.is_unscored and SECRET not in str(outcome.error)
        assert episode.grade().ungradeable
    with launch().restore(episode.recording()) as restored:
        assert restored.grade().ungradeable
    with launch(lambda turn: "Back.").start({"resume": episode.id}) as resumed:
        assert say(resumed, "Well?").result == "Back."
        assert len(spoken(resumed.instance)) == 3


def test_a_player_can_blame_the_agent(launch):
    def user(turn):
        raise CutOff("that is too long to read")

    with launch(user).start({"scenario": "prompted"}) as episode:
        episode.call("cancel", {"id": 1})
        assert say(episode, "x" * 1000).reward == 0.0
        assert launch(nobody).replay(episode.recording()) is None


def test_a_user_with_no_script_needs_a_player(launch):
    silent = make_world(scenario("silent", script=[]))
    with pytest.raises(OptionError, match="--user-model"):
        launch(world=silent).start({"scenario": "silent"})
    with silent.instance(scenario="silent") as instance:
        assert instance.call("say", message="Hello") == instance.call("say", message="Hi") == ""


def test_another_distribution_supplies_the_player(launch, tmp_path, monkeypatch):
    source = """
    import worldhost

    @worldhost.hookimpl
    def worldhost_user():
        return lambda turn: "From a plugin."
    """
    add_distribution(tmp_path, "polite_users", ["users:polite"], source)
    monkeypatch.syspath_prepend(tmp_path)
    with launch().start({"scenario": "cancel"}) as episode:
        assert episode.prompt == "From a plugin."


@pytest.mark.parametrize("events", [[], [expect.event("cancel", {"id": 2})]])
def test_the_users_rows_are_graded_whatever_the_world_does_meanwhile(events):
    script = ["Hi.", UserReply("Signed.", calls=[expect.step("sign", {"id": 1})])]
    signing = Scenario(
        "signing",
        user=User(script=script, tools=["sign"]),
        events=events,
        expectations=[expect.updated("orders", {"id": 1}, to={"changed_by": "user"})],
    )
    with world.instance(scenario=signing) as instance:
        instance.call("transfer")
        assert not instance.grade()
        instance.call("say", message="Sign, please.")
        assert instance.grade()


def test_an_event_does_not_shift_a_message_past_a_call():
    cancelled = expect.updated("orders", to={"status": "cancelled"})
    asking = Scenario(
        "asking",
        user=User(script=["Hi.", UserReply("Yes.", agrees=True)]),
        events=[expect.event("sign", {"id": 2})],
        expectations=[expect.confirmed("cancel"), cancelled],
    )
    with world.instance(scenario=asking) as instance:
        instance.call("transfer")
        instance.call("say", message="Sure?")
        instance.call("cancel", id=1)
        assert instance.grade()


def test_say_is_reserved_only_where_there_is_a_user():
    own = World("own", "1.0.0", "")

    @own.tool
    def say(ctx, message: str) -> str:
        """Echo."""
        return message

    with own.instance(scenario=Scenario("plain", "Talk.")) as instance:
        assert instance.call("say", message="hi") == "hi"
    with pytest.raises(OptionError, match="rename"):
        own.instance(scenario=Scenario("talk", user=User("Hi.")))


@pytest.mark.parametrize(
    "fields",
    [
        {"instructions": ""},
        {"script": "Yes"},
        {"opens": "both"},
        {"opens": "agent", "greeting": "Hi"},
        {"stop": [""]},
        {"max_steps": 0},
        {"script": [UserReply("Ok", calls=[expect.step("sign")])]},
    ],
)
def test_a_bad_user_is_refused(fields):
    with pytest.raises(WorldBug):
        User(**{"instructions": "Hi."} | fields)
