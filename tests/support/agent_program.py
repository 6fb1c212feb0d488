"""Programs for `--agent-command`: `agent_program.py BEHAVIOUR ARGUMENTS...`."""

import json
import os
import subprocess
import sys
import time
import urllib.request
from pathlib import Path


def call(url, tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    headers = {"content-type": "application/json", "accept": "application/json"}
    request = urllib.request.Request(url, body.encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return json.load(reply)["result"]["structuredContent"]


def competent(url):
    assert call(url, "add", text="milk") == {"result": ["milk"]}
    print("saved")


def submits_then_hangs(url):
    call(url, "add", text="milk")
    call(url, "submit", answer="saved")
    time.sleep(100)


def restless(url):
    while True:
        call(url, "add", text="milk")


def noisy():
    print("x" * 20_000_000, "saved")
    print("y" * 1_000_000, "the end", file=sys.stderr)


def family(folder, seconds):
    """Start children that are hard to end, write down every id, then wait."""
    stubborn = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 100"])
    starter = ["sh", "-c", "sleep 100 >/dev/null & echo $!"]
    daemon = subprocess.run(starter, start_new_session=True, stdout=subprocess.PIPE).stdout
    ids = [os.getpid(), os.getppid(), stubborn.pid, int(daemon)]
    Path("note").write_text(json.dumps({"ids": ids, "folder": os.getcwd()}))
    Path("note").replace(Path(folder, f"{os.getpid()}.json"))
    time.sleep(float(seconds))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
