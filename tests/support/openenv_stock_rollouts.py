"""Run by a Python that has `openenv`: its rollout helper scores scripted agents on one scenario."""

import json
import sys
from types import SimpleNamespace

from openenv.core import harness
from openenv.core.env_server.mcp_types import Tool
from openenv.core.generic_client import GenericEnvClient
from openenv.core.llm_client import LLMResponse, ToolCall

URL = sys.argv[1]
CLOSE = "update_issue", {"key": "ENG-12", "status": "done"}
SUBMIT = "submit", {}
AGENTS = {
    "solves": [("get_issue", {"key": "ENG-999"}), CLOSE, SUBMIT, CLOSE],
    "gives up": [SUBMIT],
    "never submits": [CLOSE],
    "calls nothing": [],
}

with GenericEnvClient(base_url=URL).sync() as unreset:
    assert unreset.state()["step_count"] == 0
    TOOLS = [Tool(**each) for each in unreset.step({"type": "list_tools"}).observation["tools"]]


def verify_builder(transcript, final_state, last_step, state):
    return harness.VerifyResult(env_reward=last_step.reward if last_step else 0.0)


def create(task):
    session = harness.StepEnvSessionAdapter(
        GenericEnvClient(base_url=URL),
        tool_specs=TOOLS,
        action_builder=lambda name, arguments: {"tool_name": name, "arguments": arguments},
        initial_messages_builder=lambda reset, _: [
            {"role": "user", "content": reset.observation["prompt"]}
        ],
        verify_builder=None if AGENTS[task] else verify_builder,
    )
    session.script = [ToolCall("id", *call) for call in AGENTS[task]]
    return session


def scripted(_trainer, session):
    def step(*_):
        calls, session.script = session.script[:1], session.script[1:]
        return harness.ModelStepResult(LLMResponse("", calls))

    return step


roll_out = harness.build_harness_rollout_func(
    session_factory=SimpleNamespace(create=create),
    harness_adapter=harness.MCPHarnessAdapter(),
    model_step_builder=scripted,
)
print(json.dumps(dict(zip(AGENTS, roll_out(list(AGENTS), None)["env_reward"], strict=True))))
