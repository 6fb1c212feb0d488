import pytest

import eval_outsiders
from eval_outsiders import call, send
from worldhost import NoEpisode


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
