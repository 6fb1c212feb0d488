import pytest

from model_stand_in import StandIn, chat, error
from shop_world import SECRET, world
from worldhost.command import read_config
from worldhost.recordings import Launcher


@pytest.fixture(scope="module")
def server():
    with StandIn() as running:
        yield running


@pytest.fixture
def launcher(server, tmp_path):
    user = {"model": "customer", "base_url": server.url, "retries": 0}
    return Launcher(
        world, "shop", read_config(None, {"server": {"data_dir": tmp_path}, "user": user})
    )


def test_its_own_lines_are_the_assistants_and_it_has_its_own_tools(server, launcher):
    server.play(chat("<think>hm</think>Hi."), chat("Ignored", ("sign", {"id": 1})), chat("Signed."))
    with launcher.start({"scenario": "signing", "seed": 3}) as episode:
        episode.call("cancel", {"id": 2})
        assert episode.call("say", {"message": "<think>secret</think>Sign."}).result == "Signed."
    request = server.requests[-1]
    system, _, *rest = request["messages"]
    assert SECRET in system["content"] and "###STOP###" in system["content"]
    assert [(each["role"], each["content"]) for each in rest] == [
        ("assistant", "Hi."),
        ("user", "Sign."),
        ("assistant", None),
        ("tool", '"signed"'),
    ]
    assert [each["function"]["name"] for each in request["tools"]] == ["sign"]
    assert request["seed"] == 3


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "too long", code="context_length_exceeded"),
        error(413, "entity too large"),
        error(403, "flagged by moderation"),
        error(500, "oops"),
        chat(""),
    ],
)
def test_an_agent_cannot_erase_its_rollout_by_what_it_says(server, launcher, refusal):
    server.play(lambda request: refusal if "POISON" in str(request) else chat("Go on."))
    with launcher.start({"scenario": "prompted"}) as episode:
        outcome = episode.call("say", {"message": "POISON"})
        assert (outcome.done, outcome.reward, outcome.is_unscored) == (True, 0.0, False)


def test_an_endpoint_that_fails_by_itself_is_not_held_against_the_agent(server, launcher):
    server.play(error(500, "oops"))
    with launcher.start({"scenario": "prompted"}) as episode:
        assert episode.call("say", {"message": "Hello"}).is_unscored
    server.play(error(500, "oops"), chat("To the probe."), chat("To the agent."))
    with launcher.start({"scenario": "prompted"}) as episode:
        assert episode.call("say", {"message": "Hello"}).result == "To the agent."


def test_a_full_context_is_the_agents_doing_unless_nothing_fits(server, launcher):
    full = error(400, "too long", code="context_length_exceeded")
    for script, is_unscored in ([full], True), ([chat("Go on."), full], False):
        server.play(*script)
        with launcher.start({"scenario": "prompted"}) as episode:
            outcomes = [episode.call("say", {"message": "Hello"}) for _ in script]
            assert outcomes[-1].is_unscored is is_unscored
