"""The adapters without their trainers. tests/interop holds them to the real ones."""

import importlib
import json
import sys

import pytest

import eval_desk
from worldhost import PluginError, Scenario, World, WorldBug, expect
from worldhost_evals.trl import dataset_rows, environment_factory


def test_a_pooled_environment_starts_afresh_each_time():
    environment = environment_factory(eval_desk.world)()
    close, count, _ = dataset_rows(eval_desk.world)
    assert environment.reset(**close) is None
    assert json.loads(environment.get(key="T-9"))["error"]["code"] == "not_found"
    environment.move(**eval_desk.CLOSE)
    assert environment.get_reward() == 1
    environment.reset(**close)
    assert environment.get_reward() == 0
    environment.reset(**count)
    assert environment.submit(answer="2") == '{"submitted":true}'
    assert "episode_over" in environment.move(**eval_desk.CLOSE)
    assert environment.get_reward() == 1


def test_with_no_dataset_a_batch_shares_its_scenario():
    factory = environment_factory(eval_desk.world)
    batch, row = [factory(), factory()], {"prompt": [{"role": "user", "content": ""}]}
    for opening in ("Be brief.\n\nClose T-1.", "How many are open?"):
        assert all(each.reset(**row).startswith(opening) for each in batch)


def test_ungradeable_is_no_reward_and_a_reserved_name_is_refused():
    world = World("w", "1.0.0", "CREATE TABLE t (id INTEGER PRIMARY KEY) STRICT;")
    world.add_scenario(Scenario("s", "Go.", expectations=[expect.inserted("missing")]))
    environment = environment_factory(world)()
    environment.reset(scenario="s")
    assert environment.get_reward() is None

    @world.tool
    def reset(ctx) -> None:
        """Start again."""

    with pytest.raises(WorldBug, match="does not take 'reset'"):
        environment_factory(world)


def test_inspect_missing_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai", None)
    with pytest.raises(PluginError, match=r"pip install 'worldhost\[inspect\]'"):
        importlib.import_module("worldhost_evals.inspect_task")
