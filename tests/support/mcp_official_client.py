"""Drive servers with the official MCP client of whichever version is installed.

Standard input has `{"servers": [URL or command], "calls": [[server, tool, arguments]]}`. All the
servers are connected at once. What the client saw is printed as JSON.
"""

import asyncio
import json
import sys
from contextlib import AsyncExitStack

import mcp
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


def as_sent(model):
    return model.model_dump(mode="json", by_alias=True)


async def connect(stack, server):
    if isinstance(server, str):
        transport = streamable_http_client(server)
    else:
        transport = stdio_client(mcp.StdioServerParameters(**server))
    if hasattr(mcp, "Client"):
        client = await stack.enter_async_context(mcp.Client(transport))
        met = client.protocol_version, client.server_info.name, client.instructions
    else:
        read, write, *_ = await stack.enter_async_context(transport)
        client = await stack.enter_async_context(mcp.ClientSession(read, write))
        greeting = await client.initialize()
        met = greeting.protocolVersion, greeting.serverInfo.name, greeting.instructions
    described = dict(zip(("revision", "name", "instructions"), met, strict=True))
    return client, described | {"tools": as_sent(await client.list_tools())["tools"]}


async def main(servers, calls):
    async with AsyncExitStack() as stack:
        clients, described = zip(*[await connect(stack, each) for each in servers], strict=True)
        results = [as_sent(await clients[n].call_tool(tool, given)) for n, tool, given in calls]
    print(json.dumps({"servers": described, "results": results}))


if __name__ == "__main__":
    asyncio.run(main(**json.load(sys.stdin)))
