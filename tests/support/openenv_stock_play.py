"""Run by a Python that has the `openenv` package: its own clients play against three servers."""

import asyncio
import sys

from openenv.core.env_server.mcp_types import CallToolAction, ListToolsAction
from openenv.core.generic_client import GenericEnvClient
from openenv.core.mcp_client import MCPToolClient


def action(tool, **arguments):
    return {"type": "call_tool", "tool_name": tool, "arguments": arguments}


async def refusal(awaitable):
    try:
        await awaitable
    except RuntimeError as error:
        return str(error)
    raise AssertionError("it was not refused")


async def generic(tracker, lab, _):
    async with GenericEnvClient(base_url=tracker) as env:
        assert len((await env.step({"type": "list_tools"})).observation["tools"]) > 20
        assert "reset" in await refusal(env.step(action("whoami")))
        assert "unknown reset option" in await refusal(env.reset(fixtur="empty"))
        started = await env.reset(fixture="small_startup", seed=7, episode_id="mine")
        assert started.observation["metadata"]["episode_id"] != "mine"
        got = await env.step(action("get_issue", key="ENG-12"))
        assert got.observation["result"]["data"]["key"] == "ENG-12"
        await env.step(action("add_comment", key="ENG-12", body="Shipped."))
        state = await env.state()
        assert (state["episode_id"], state["step_count"]) == ("mine", 2)
        assert "comments" in [record["table"] for record in state["state"]["db"]["log"]]
    async with GenericEnvClient(base_url=lab) as env:
        assert (await env.reset(scenario="write")).observation["prompt"] == "Write it."
        steps = [await env.step(a) for a in (action("add", text="hidden answer"), action("submit"))]
        assert [(step.reward, step.done) for step in steps] == [(0.0, False), (1.0, True)]
        await env.reset(scenario="broken")
        assert "cannot be graded" in await refusal(env.step(action("submit")))


async def tools(tracker, lab, _):
    async with MCPToolClient(base_url=tracker) as env:
        assert "get_issue" in [tool.name for tool in await env.list_tools()]
        await env.reset(fixture="small_startup")
        assert (await env.call_tool("get_issue", key="ENG-12"))["key"] == "ENG-12"
        assert "ENG-999" in await refusal(env.call_tool("get_issue", key="ENG-999"))
        assert (await env.state()).step_count == 2
    for over_post in (True, False):
        env = MCPToolClient(base_url=lab)
        env.use_production_mode = over_post
        async with env:
            await env.reset()
            await env.call_tool("add", text="one")
            assert await env.call_tool("notes") == {"data": ["one"], "has_more": False}
            assert (await env.step(ListToolsAction())).observation.tools[0].name == "add"
            failed = (await env.step(CallToolAction(tool_name="add"))).observation
            assert failed.error.error_type.value == "invalid_args"
            assert failed.metadata["worldhost_error"]["code"] == "invalid_arguments"


async def full(_, __, single):
    async with GenericEnvClient(base_url=single) as holder:
        await holder.reset()
        async with GenericEnvClient(base_url=single) as surplus:
            assert "CAPACITY_REACHED" in await refusal(surplus.reset())


async def main():
    for play in (generic, tools, full):
        await play(*sys.argv[1:])
        print(play.__name__)


asyncio.run(main())
