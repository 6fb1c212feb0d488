"""The `openenv` package's own clients and validator, against a running server."""

import functools
import json

import pytest

from environments import ROOT
from openenv_lab import make_world, until

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def stock(make_env):
    return functools.cache(lambda version: make_env(f"openenv=={version}"))


@pytest.mark.parametrize("version", ["0.10.0", "0.5.0"])
def test_the_stock_clients_play_episodes(stock, serve, caplog, version):
    servers = [
        serve("projecttracker"),
        serve(make_world()),
        serve(make_world(), server={"max_episodes": 1}),
    ]
    script = ROOT / "tests/support/openenv_stock_play.py"
    played = stock(version).run("python", "-P", script, *(each.url for each in servers))
    assert played.stdout.split() == ["generic", "tools", "full"]
    until(lambda: not any(each.server.session_count for each in servers))
    assert not [record for record in caplog.records if record.exc_info]


def test_the_rollout_helper_takes_a_scenarios_score_as_the_reward(stock, serve):
    url = serve("projecttracker", server={"scenarios": ["close-issue"]}).url
    ran = stock("0.10.0").run("python", "-P", ROOT / "tests/support/openenv_stock_rollouts.py", url)
    rewards = {"solves": 1.0, "gives up": 0.0, "never submits": 0.0, "calls nothing": 0.0}
    assert json.loads(ran.stdout) == rewards


def test_the_validator_accepts_a_running_server(stock, serve):
    url = serve("projecttracker").url
    report = json.loads(stock("0.10.0").run("openenv", "validate", "--url", url, "--json").stdout)
    assert report["passed"] is True
