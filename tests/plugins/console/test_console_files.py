import re
from importlib.resources import files
from pathlib import Path

import pytest

from worldhost import ConfigError

STATIC = Path(str(files("worldhost_console"))) / "static"
SOME_ID = "00000000-0000-7000-8000-000000000000"


def test_every_file_is_served_with_no_token_under_a_strict_policy(console, counter):
    client = console(counter, server={"token": "secret"})
    names = [path.relative_to(STATIC) for path in STATIC.rglob("*") if path.is_file()]
    assert Path("main.js") in names
    for path in ["/console/", *(f"/console/static/{name}" for name in names)]:
        response = client.get(path)
        policy = response.headers["content-security-policy"]
        assert response.status_code == 200
        assert "default-src 'none'" in policy and "trusted-types 'none'" in policy
        assert "unsafe" not in policy
    assert client.get("/console").headers["location"] == "console/"


def test_no_file_names_another_host():
    text = "".join(path.read_text() for path in STATIC.rglob("*") if path.is_file())
    assert set(re.findall(r"https?://[^\s\"')]+", text)) == {"http://www.w3.org/2000/svg"}


@pytest.mark.parametrize("name", ["missing.js", "%2e%2e/api.py", "lib", "%2e%2e/api/settings"])
def test_only_the_consoles_own_files_are_served(console, counter, name):
    client = console(counter, server={"token": "secret"})
    assert client.get(f"/console/static/{name}").status_code == 404


def test_every_json_route_is_described_and_needs_the_token(console, counter):
    client, token = console(counter, server={"token": "secret"}), {"Authorization": "Bearer secret"}
    paths = client.get("/openapi.json", headers=token).json()["paths"]
    own = {path: item for path, item in paths.items() if path.startswith("/console")}
    assert len(own) == 8
    for path, item in own.items():
        ((method, operation),) = item.items()
        assert operation["summary"]
        assert client.request(method, path.format(id=SOME_ID)).status_code == 401
        allowed = client.request(method, path.format(id=SOME_ID), headers=token)
        assert allowed.headers.get("x-worldhost-error") in (
            None,
            "unknown_episode",
            "invalid_options",
        )


@pytest.mark.parametrize("path", ["/console/", "/console/api/episodes"])
def test_host_and_origin_are_checked(console, counter, path):
    client = console(counter)
    assert client.get(path, headers={"Host": "elsewhere.example"}).status_code == 421
    assert client.get(path, headers={"Origin": "http://elsewhere.example"}).status_code == 403


def test_it_can_be_turned_off(console, counter):
    client = console(counter, options={"enabled": False})
    assert client.get("/console/").status_code == 404
    assert client.get("/console/api/episodes").status_code == 404


def test_idle_seconds_is_checked_and_handed_to_the_page(console, counter):
    client = console(counter, options={"idle_seconds": 30})
    assert client.get("/console/api/settings").json()["idle_seconds"] == 30
    with pytest.raises(ConfigError, match="idle_seconds"):
        console(counter, options={"idle_seconds": 0})
