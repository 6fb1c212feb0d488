"""The adapter against the real Seahaven, the Stripe world and Stripe's own SDK."""

import json
import os

import pytest

from environments import ROOT

SUPPORT = ROOT / "tests/support"
STRIPE_WORLD = "seahaven-stripe-world==0.3.0"

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def beside_seahaven(make_env, wheel):
    return make_env(wheel, "seahaven==0.6.0", STRIPE_WORLD, python="3.14")


@pytest.fixture(scope="module")
def without_seahaven(make_env, wheel):
    env = make_env(wheel, "stripe>=12", python="3.14")
    env.install("--no-deps", STRIPE_WORLD)
    assert env.run("python", "-c", "import seahaven", check=False).returncode
    return env


def flow(env, host):
    return json.loads(env.run("python", SUPPORT / "stripe_flow.py", host).stdout)


@pytest.fixture(scope="module")
def original(beside_seahaven):
    ran = flow(beside_seahaven, "seahaven")
    assert sum("call" in outcome for outcome in ran["outcomes"]) >= 30
    assert sum("error" in outcome for outcome in ran["outcomes"]) >= 10
    assert {record["op"] for record in ran["log"]} >= {"insert", "update"}
    return ran


@pytest.mark.parametrize("env", ["beside_seahaven", "without_seahaven"])
def test_the_stripe_world_gives_the_same_outcomes_and_rows(original, env, request):
    adapted = flow(request.getfixturevalue(env), "worldhost")
    for ours, theirs in zip(adapted["outcomes"], original["outcomes"], strict=True):
        assert ours == theirs
    assert adapted == original


SDK_CLIENT = """
import json, sys, urllib.request
import stripe
from worldhost.transport import run_in_thread

stripe.enable_telemetry = False
name = "seahaven/seahaven_stripe_world+.http_api:handle"
with run_in_thread(name, config={"server": {"port": 0, "data_dir": sys.argv[1]}}) as running:
    def start():
        with urllib.request.urlopen(running.url + "/episodes", b"{}") as response:
            episode = json.load(response)
        client = stripe.StripeClient("sk_test_1", base_addresses={"api": episode["http_url"]})
        return episode["episode_id"], client.v1.customers

    (episode_id, customers), (_, others) = start(), start()
    for n in range(3):
        customers.create({"email": f"{n}@example.com", "metadata": {"n": "é"}})
    listed = [[c.email, c.metadata["n"]] for c in customers.list({"limit": 2}).auto_paging_iter()]
    try:
        customers.retrieve("cus_missing")
    except stripe.InvalidRequestError as error:
        missing = [error.http_status, error.code]
    print(json.dumps([episode_id, listed, missing, len(others.list().data)]))
"""


def test_the_official_sdk_creates_and_lists_customers(without_seahaven, tmp_path):
    local = os.environ | {"no_proxy": "127.0.0.1"}
    ran = without_seahaven.run("python", "-c", SDK_CLIENT, tmp_path, env=local)
    episode_id, listed, missing, others = json.loads(ran.stdout)
    assert listed == [[f"{n}@example.com", "é"] for n in (2, 1, 0)]
    assert (missing, others) == ([404, "resource_missing"], 0)
    # A new process finds the world and its handler by the name in the recording.
    without_seahaven.run("worldhost", "replay", episode_id, "--data-dir", tmp_path)


SHOP = """
import json, sys
import worldhost
host, start, freeze_as = sys.argv[1:]
if host == "worldhost":
    world = worldhost.load_world("seahaven/seahaven_shop")
    assert isinstance(world, worldhost.World)
else:
    from seahaven_shop import world
now = None if start else "2026-06-01T09:00:00Z"
with world.instance(start or None, now=now, clock_mode="tick") as inst:
    results = [inst.call("order", note="tea"), inst.call("times"), inst.call("describe_schema")]
    results.append(inst.call("run_sql", query="SELECT * FROM orders"))
    results.append(inst.call("query", sql="SELECT id FROM orders"))
    inst.freeze(freeze_as, "An order more.")
    print(json.dumps([results, inst.state()["state"], world.schema_hash]))
"""


def test_a_composite_world_and_its_fixture_from_seahaven_run_the_same(beside_seahaven, tmp_path):
    def shop(*arguments):
        variables = os.environ | {"PYTHONPATH": str(SUPPORT), "SHOP_FIXTURES": str(tmp_path)}
        return json.loads(
            beside_seahaven.run("python", "-c", SHOP, *arguments, env=variables).stdout
        )

    assert shop("seahaven", "", "theirs") == shop("worldhost", "", "ours")
    continued = shop("worldhost", "theirs", "ours_again")
    assert continued == shop("seahaven", "theirs", "theirs_again")
    assert continued[0][3]["row_count"] == 2


def test_the_stripe_world_runs_with_every_command_and_transport(without_seahaven, tmp_path):
    variables = os.environ | {"no_proxy": "127.0.0.1", "XDG_DATA_HOME": str(tmp_path / "data")}
    script = SUPPORT / "stripe_everywhere.py"
    ran = without_seahaven.run("python", "-P", script, cwd=tmp_path, env=variables)
    assert ran.stdout.split() == ["commands", "transports"]
