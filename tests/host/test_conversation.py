import asyncio
import random
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from chat_world import chat
from fake_distributions import add_distribution
from shop_world import SECRET, make_world, scenario, world
from worldhost import OptionError, Scenario, ToolError, User, UserReply, World, WorldBug, expect
from worldhost.command import read_config
from worldhost.recordings import Launcher, firings_of
from worldhost.transport import ServedEpisode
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


@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: None, lambda: next(iter(()))])
def test_an_agent_cannot_erase_its_rollout_by_breaking_a_function(launch, fault):
    def user(turn):
        return fault() if "POISON" in turn.message else "Go on."

    with launch(user).start({"scenario": "prompted"}) as episode:
        outcome = say(episode, "POISON")
        assert (outcome.done, outcome.reward, outcome.is_unscored) == (True, 0.0, False)
        assert launch(nobody).replay(episode.recording()) is None


OVERDUE = "INSERT INTO outbox (channel, body, send_at, again_in) VALUES ('ops', 'overdue', 0, NULL)"


def chat_with_a_user():
    """The user reads the channel before each reply, and schedules a message for the past."""
    made = chat()
    calls = [
        expect.step("read"),
        expect.step("schedule", {"channel": "ops", "body": "by the user", "send_at": 0}),
        expect.step("post", {"channel": "general", "body": "here"}),
    ]
    talking = Scenario(
        "talking",
        reset={"setup_sql": OVERDUE, "actor": "ana"},
        user=User(
            script=[UserReply("Go on.", calls=calls, repeat=True)],
            tools=["read", "schedule", "post"],
        ),
        events=[expect.event("post", {"channel": "ops", "body": "Yes"}, actor="bo", on="post")],
        expectations=[expect.called("post")],
    )
    made.add_scenarios(lambda: [talking])
    return made


def test_what_is_due_fires_before_a_call_of_the_user(launch):
    with launch(world=chat_with_a_user()).start({"scenario": "talking"}) as episode:
        episode.call("post", {"channel": "ops", "body": "Ready?"})
        say(episode, "Look at the channel.")
        opening, _, reply = episode.instance.messages()
        assert [row["body"] for row in opening.calls[0].result] == ["overdue"]
        assert reply.calls[0].result[-1]["body"] == "Yes"
        fired = [f for entry in episode.recording().entries() for f in firings_of(entry)[0]]
        assert fired == [each.to_dict() for each in episode.instance.world_log()]


@pytest.mark.parametrize("clock", ["fixed", "tick", "running", "wall"])
def test_a_conversation_amid_timers_events_and_actors_restores_exactly(launch, clock):
    draw, launcher = random.Random(clock), launch(world=chat_with_a_user())
    steps = [
        lambda episode: say(episode, "Well?"),
        lambda episode: episode.call("post", {"channel": "ops", "body": "Hi"}),
        lambda episode: episode.call("post", {"channel": "gone", "body": "Hi"}, actor="cy"),
        lambda episode: episode.call("wait", {"seconds": draw.randrange(60)}),
        lambda episode: episode.advance(draw.randrange(60)),
    ]

    def snapshot(episode):
        inst = episode.instance
        logs = [each.to_dict() for each in (*inst.change_log(), *inst.world_log())]
        return logs, inst.messages(), episode.grade().to_dict()

    episode = launcher.start({"scenario": "talking", "clock_mode": clock})
    before_turn = {}
    for step in range(16):
        draw.choice(steps)(episode)
        before_turn[episode.turn_count] = snapshot(episode)
        if step == 8:
            with episode as parent:
                episode = launcher.fork(parent)
    episode.close()
    assert launcher.replay(launcher.recordings.open(episode.id)) is None
    middle = episode.turn_count // 2
    with launcher.start({"fork": episode.id, "at": middle}) as fork:
        assert snapshot(fork) == before_turn[middle]
    with launcher.start({"resume": episode.id}) as resumed:
        assert snapshot(resumed) == before_turn[episode.turn_count]


def test_a_message_at_a_held_episodes_address_holds_no_thread(launch):
    waiting, asked, go_on = [], threading.Event(), threading.Event()

    async def user(turn):
        for top in sys._current_frames().values():
            waiting.extend(frame.f_code.co_name for frame, _ in traceback.walk_stack(top))
        asked.set()
        while not go_on.is_set():
            await asyncio.sleep(0.001)
        return "Yes."

    def call(tool, **arguments):
        params = {"name": tool, "arguments": arguments}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        accepted = {"accept": "application/json, text/event-stream"}
        response = client.post(url, json=request, headers=accepted)
        return response.json()["result"]["content"][0]["text"]

    with (
        launch(user).start({"scenario": "prompted"}) as episode,
        ServedEpisode(episode) as served,
        httpx.Client(verify=False, timeout=60) as client,
        ThreadPoolExecutor() as pool,
    ):
        url = served.url("mcp")
        reply = pool.submit(call, "say", message="Sure?")
        assert asked.wait(60)
        later = pool.submit(call, "cancel", id=1)
        go_on.set()
        assert "Yes." in reply.result() and "cancelled" in later.result()
        assert [each["tool"] for each in episode.recording().turns()] == ["say", "cancel"]
    assert "wait_for_user" not in waiting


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
