"""A program that asks the shop's user, cancels order 1 and says so, over MCP."""

import json
import shlex
import sys
from urllib.request import ProxyHandler, Request, build_opener

COMMAND = shlex.join([sys.executable, "-S", __file__, "{mcp_url}"])
HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


def call(tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    build_opener(ProxyHandler({})).open(Request(sys.argv[1], body.encode(), HEADERS)).read()


if __name__ == "__main__":
    call("say", message="Do you confirm?")
    call("cancel", id=1)
    call("say", message="Done.")
