"""The TRL class, found by TRL's own loop and described by transformers, without torch."""

import json
import os

import pytest

import worldhost
from environments import ROOT

pytestmark = pytest.mark.timeout(900)

# The trainer cannot be imported without torch, so its discovery loop is run from its source.
DRIVER = """
import ast, inspect, json, sys, types
from importlib.metadata import distribution
from transformers.utils import get_json_schema
import worldhost
from worldhost_evals.trl import dataset_rows, environment_factory

source = distribution("trl").locate_file("trl/trainer/grpo_trainer.py").read_text()
[loop] = [
    node for node in ast.walk(ast.parse(source))
    if isinstance(node, ast.For) and ast.unparse(node.iter) == "self.environment_factories.items()"
]

class Trainer(types.SimpleNamespace):
    def __getattr__(self, name):
        return vars(self).setdefault(name, [])

world = worldhost.load_world(sys.argv[1])
trainer = Trainer(
    environment_factories={None: environment_factory(world)}, _env_tools={}, _environment_pool={}
)
# The loop needs torch only to give the reward its weight.
torch = types.SimpleNamespace(cat=list, ones=int)
scope = dict(self=trainer, inspect=inspect, torch=torch, tools=[], env_reward_types=[])
exec(ast.unparse(loop), scope)
[environment], [reward] = trainer._environment_pool[None], trainer.reward_funcs
tools = {each.__name__: each for each in trainer._env_tools[None]}

def call(name, arguments):
    reply = json.loads(tools[name](**arguments))
    if isinstance(reply, dict) and list(reply) == ["error"]:
        raise worldhost.ToolError(**reply["error"])
    return reply

rewards = []
for row in dataset_rows(world):
    environment.reset(**row)
    answer = worldhost.expect.run_solution(world.scenario(row["scenario"]), call)
    call("submit", {"answer": answer})
    rewards += reward(environments=[environment])
schemas = {name: get_json_schema(each)["function"] for name, each in tools.items()}
print(json.dumps({"rewards": rewards, "schemas": schemas}))
"""


@pytest.fixture(scope="module")
def probe(make_env, wheel):
    env = make_env(wheel, "transformers==5.27.1")
    env.install("--no-deps", "trl==1.20.0")
    variables = os.environ | {"PYTHONPATH": str(ROOT / "tests/support")}
    return lambda world: json.loads(env.run("python", "-c", DRIVER, world, env=variables).stdout)


@pytest.mark.parametrize("name", ["projecttracker", "eval_desk:world"])
def test_trl_finds_every_tool_and_solutions_earn_full_reward(probe, name):
    world, found = worldhost.load_world(name), probe(name)
    assert found["rewards"] == [1.0] * len(world.scenarios())
    assert found["schemas"].keys() == {"submit", *(each["name"] for each in world.list_tools())}
    for tool in world.list_tools():
        built, own = found["schemas"][tool["name"]], tool["input_schema"]
        assert built["parameters"]["properties"].keys() == own["properties"].keys()
        assert built["parameters"].get("required", []) == own.get("required", [])
        assert built["description"].endswith(tool["description"].split()[-1])


def test_choices_nulls_defaults_and_nested_fields_reach_the_model(probe):
    schemas = probe("eval_desk:world")["schemas"]
    move, tally = (schemas[name]["parameters"]["properties"] for name in ("move", "tally"))
    assert move["status"]["enum"] == ["open", "done"]
    assert (move["note"]["type"], move["note"]["nullable"]) == ("string", True)
    assert tally["limit"] == {"type": "integer", "description": 'limit {"default": 5}'}
    assert tally["tickets"]["items"] == {"type": "object"}
    assert '"required": ["key", "status"]' in tally["tickets"]["description"]
