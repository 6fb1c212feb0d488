import threading

import httpx
import pytest

import worldhost
from http_worlds import SCHEMA, notes_world
from strained_world import small_disk
from worldhost_http import Response, mount

OWN = "x-worldhost-error"


@pytest.fixture(scope="module")
def client():
    with httpx.Client(trust_env=False) as shared:
        yield shared


@pytest.fixture
def start(serve, client):
    def started(world, options=None, **config):
        running = serve(world, transports=only_http(), **config)
        episode = client.post(f"{running.url}/episodes", json=options or {}).json()
        return running, episode

    return started


def only_http(enabled=True):
    others = {name: {"enabled": False} for name in ("console", "mcp", "openenv", "threads")}
    return others | {"http": {"enabled": enabled}}


def written(client, running, episode):
    state = client.get(f"{running.url}/episodes/{episode['episode_id']}/state").json()
    return [record["key"]["text"] for record in state["state"]["db"]["log"]]


@pytest.mark.parametrize("path", ["", "/", "/a%2Fb//c%20d/", "/%C3%A9%ff", "/a%0Ab"])
def test_a_request_arrives_unchanged(start, client, path):
    _, episode = start(notes_world())
    headers = [("X-A", "1"), ("X-A", "2"), ("Authorization", "Bearer sk")]
    url = f"{episode['http_url']}{path}?a=%20+&a[]=2"
    seen = client.request("PROPFIND", url, headers=headers).json()
    assert (seen["method"], seen["path"], seen["query"]) == (
        "PROPFIND",
        path or "/",
        "a=%20+&a[]=2",
    )
    assert seen["headers"][-3:] == [["x-a", "1"], ["x-a", "2"], ["authorization", "Bearer sk"]]


def test_bytes_repeated_headers_and_empty_bodies_come_back(start, client):
    url = start(notes_world())[1]["http_url"]
    response = client.put(f"{url}/bytes", content=bytes(range(256)))
    assert response.content == bytes(range(256))
    assert response.headers.get_list("x-tag") == ["a=1", "b=é"]
    assert len(response.headers.get_list("date")) == 1
    assert client.delete(f"{url}/x").status_code == 204
    assert client.head(f"{url}/notes").headers["content-length"] == "2"


def test_the_hosts_failure_is_a_503_and_stops_the_episode(start, client):
    running, episode = start(notes_world())
    with small_disk():
        failed = client.post(f"{episode['http_url']}/notes", json={"text": "a"})
        assert client.get(f"{running.url}/health").status_code == 503
    for response in (failed, client.get(f"{episode['http_url']}/notes")):
        assert (response.status_code, response.headers[OWN]) == (503, "host_error")


def test_episodes_are_private_and_a_recording_restores_one(start, client):
    running, first = start(notes_world())
    second = client.post(f"{running.url}/episodes").json()
    assert client.post(f"{first['http_url']}/notes", json={"text": "a"}).status_code == 201
    assert client.get(f"{second['http_url']}/notes").json() == []
    client.delete(f"{running.url}/episodes/{first['episode_id']}")
    closed = client.get(f"{first['http_url']}/notes")
    assert (closed.status_code, closed.headers[OWN]) == (410, "no_episode")
    resumed = client.post(f"{running.url}/episodes", json={"resume": first["episode_id"]}).json()
    assert resumed["turns"] == 1
    assert client.get(f"{resumed['http_url']}/notes").json() == ["a"]


def test_the_servers_errors_are_marked_and_the_worlds_are_not(start, client):
    running, episode = start(notes_world())
    for ending, status, marked in [
        ("decline", 402, None),
        ("refuse", 403, None),
        ("crash", 500, "internal_error"),
        ("forget", 500, "internal_error"),
    ]:
        response = client.post(f"{episode['http_url']}/write-then/{ending}")
        assert (response.status_code, response.headers.get(OWN)) == (status, marked)
        assert "secret" not in response.text
    assert written(client, running, episode) == ["decline"]


@pytest.mark.parametrize("size", [3000, 6000])
def test_a_request_past_either_limit_is_refused_and_the_episode_goes_on(start, client, size):
    _, episode = start(notes_world(), limits={"argument_bytes": 2000, "frame_bytes": 5000})
    response = client.put(f"{episode['http_url']}/bytes", content=b"a" * size)
    assert (response.status_code, OWN in response.headers) == (413, True)
    assert client.get(f"{episode['http_url']}/notes").status_code == 200


def test_a_stuck_handler_times_out_as_the_servers_error(start, client):
    world, release = worldhost.World("stuck", "1", SCHEMA), threading.Event()
    mount(world, lambda ctx, request: Response(body=str(release.wait(30))))
    _, episode = start(world, limits={"call_seconds": 0.05})
    response = client.get(episode["http_url"])
    release.set()
    assert (response.status_code, response.headers[OWN]) == (504, "timeout")


def test_an_episodes_middleware_answers_as_the_world(start, client):
    _, episode = start(notes_world(), {"middleware": [{"call_budget": {"calls": 1}}]})
    first, second = (client.get(f"{episode['http_url']}/notes") for _ in range(2))
    assert first.status_code == 200
    assert (second.is_client_error, OWN in second.headers) == (True, False)


def test_a_world_without_an_api_has_no_address(start):
    assert "http_url" not in start(worldhost.World("plain", "1", SCHEMA))[1]


def test_turned_off_it_offers_no_address(serve, client):
    running = serve(notes_world(), transports=only_http(enabled=False))
    assert "http_url" not in client.post(f"{running.url}/episodes").json()
