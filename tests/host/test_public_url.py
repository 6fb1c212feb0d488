"""`server.public_url`, and the checks of `server.workers`."""

import pytest

from openenv_lab import http, make_world
from worldhost import ConfigError
from worldhost.command import read_config

PUBLIC = "https://worlds.example/one"


def test_addresses_begin_with_the_public_url(serve):
    running = serve(make_world(), make_world(name="other"), server={"public_url": f"{PUBLIC}/"})
    made = http.post(f"{running.url}/lab/episodes")
    assert made.json()["mcp_url"].startswith(f"{PUBLIC}/agent/")
    assert made.headers["Location"] == f"{PUBLIC}/lab/episodes/{made.json()['episode_id']}"


def test_a_redirect_leads_to_the_public_url(serve):
    url = serve(make_world(), make_world(name="other"), server={"public_url": PUBLIC}).url
    for asked, meant in {
        "/episodes/": f"{PUBLIC}/episodes",
        "/lab/episodes/?label=a%20b": f"{PUBLIC}/lab/episodes?label=a%20b",
        "/console": "console/",
    }.items():
        reply = http.get(url + asked, headers={"Host": "worlds.example"})
        assert (reply.status_code, reply.headers["Location"]) == (307, meant)


def test_the_public_host_is_answered_and_no_other(serve):
    url = serve(make_world(), server={"public_url": PUBLIC}).url + "/episodes"
    headers = {"Host": "worlds.example", "Origin": "https://worlds.example"}
    assert http.get(url, headers=headers).is_success
    assert http.get(url, headers={"Host": "other.example"}).status_code == 421
    assert http.get(url, headers={"Origin": "https://other.example"}).status_code == 403


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("public_url", url) for url in ("a.example", "ws://a", "https://a/?b", "http://a:x")),
        *(("public_url", url) for url in ("https://me:pw@a", "https://a\n", "https://:80", "")),
        *(("workers", count) for count in (0, -1, "all", True, 1.5, 10**6)),
    ],
)
def test_a_bad_value_is_refused_by_name(key, value):
    with pytest.raises(ConfigError, match=f"server.{key}"):
        read_config(None, {"server": {key: value}})


def test_workers_is_a_number_or_auto():
    given = (None, "4", "auto")
    read = [read_config(None, {"server": {"workers": each}}).server.workers for each in given]
    assert read == [1, 4, "auto"]
