"""The machine's trouble and slow calls, as eval and the trainers' adapters report them."""

import json

import pytest

import worldhost
from strained_world import sleeping, small_disk, strained
from worldhost_evals.trl import environment_factory

AGENT = """
from strained_world import small_disk, strained
world = strained()
def shrugs(task):
    try:
        with small_disk(4000):
            task.call("put")
    except Exception:
        return "Done."
"""


def test_eval_counts_the_hosts_failure_as_an_error(evaluate, tmp_path, monkeypatch):
    (tmp_path / "on_a_full_disk.py").write_text(AGENT)
    monkeypatch.syspath_prepend(tmp_path)
    summary = evaluate("--agent", "on_a_full_disk:shrugs", world="on_a_full_disk:world", code=1)
    assert (summary["errors"], summary["scored"]) == (1, 0)
    assert "ran out of disk" in summary["scenarios"][0]["results"][0]["reason"]


def test_trl_gets_no_reward_for_the_hosts_failure():
    environment = environment_factory(strained())()
    environment.reset()
    with small_disk(), pytest.raises(worldhost.HostError):
        environment.put()
    assert environment.get_reward() is None


def test_trl_holds_a_call_to_a_limit_that_someone_has_set(monkeypatch):
    monkeypatch.setenv("WORLDHOST_LIMITS__CALL_SECONDS", "0.01")
    world = strained()
    world.meanwhile = sleeping(0.03)
    environment = environment_factory(world)()
    environment.reset()
    assert json.loads(environment.put())["error"]["code"] == "timeout"
    world.meanwhile = sleeping(0)
    assert environment.get_reward() == 0
