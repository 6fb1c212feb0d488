import pytest

import eval_outsiders
import shop_world
from eval_outsiders import call, send
from worldhost import NoEpisode
from worldhost.transport import ServedEpisode


@pytest.fixture
def world():
    return eval_outsiders.world


def test_both_addresses_reach_the_tests_instance(instance, mcp_url, http_url):
    instance.call("add", text="a")
    assert call(mcp_url, "add", text="b") == {"result": ["a", "b"]}
    assert send(f"{http_url}/notes", {"text": "c"}) == (201, ["a", "b", "c"])
    assert len(instance.diff()) == 3


@pytest.mark.worldhost(scenario="note")
def test_a_submitted_answer_is_graded_and_closing_keeps_the_instance(
    instance, mcp_url, served_episode
):
    call(mcp_url, "add", text="milk")
    assert call(mcp_url, "submit", answer="saved") == {"submitted": True}
    assert served_episode.episode.final_grade.passed
    served_episode.close()
    assert send(mcp_url, {})[0] == 404 and instance.grade("saved").passed
    with pytest.raises(NoEpisode):
        served_episode.url("mcp")


def test_a_scenarios_user_answers_from_its_script():
    shop = shop_world.make_world(shop_world.scenario("talk"))
    with shop.instance(scenario="talk") as instance, ServedEpisode(instance) as served:
        reply = call(served.url("mcp"), "say", message="Do you confirm?")["result"]
        first, asked, answered = [each.text for each in instance.messages()][-3:]
        assert (first, asked, answered) == (shop_world.SCRIPT[0], "Do you confirm?", reply)
