"""MCP clients that send raw text, which the official client would refuse to."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from worldhost.recordings import Recordings

SUPPORT = Path(__file__).parent
HEADERS = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "wire", "version": "1"},
}


def request_frame(method, params, number=1):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})


def call_frame(tool, arguments, number=1):
    """`arguments` is JSON text if it is bytes."""
    text = arguments.decode() if isinstance(arguments, bytes) else json.dumps(arguments)
    frame = request_frame("tools/call", {"name": tool, "arguments": "ARGUMENTS"}, number)
    return frame.replace('"ARGUMENTS"', text)


class _Client:
    def request(self, method, params=None):
        return self.exchange(request_frame(method, params or {}))["result"]

    def call(self, tool, arguments=None):
        return self.exchange(call_frame(tool, arguments))["result"]

    def error_of(self, tool, arguments=None):
        result = self.call(tool, arguments)
        assert result["isError"] is True
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        return result["structuredContent"]["error"]

    def notes(self):
        return self.call("notes")["structuredContent"]["result"]

    def turns(self):
        return list(Recordings(self.data_dir).open(self.episode_id).turns())


class HttpClient(_Client):
    def __init__(self, running, **options):
        self.web = httpx.Client(base_url=running.url, timeout=60, trust_env=False, verify=False)
        made = self.web.post("/episodes", json=options).json()
        self.url, self.episode_id = made["mcp_url"], made["episode_id"]
        self.data_dir = running.server.recordings.data_dir
        self.greeting = self.request("initialize", HELLO)

    def post(self, frame, **headers):
        return self.web.post(self.url, content=frame, headers=HEADERS | headers)

    def exchange(self, frame):
        return self.post(frame).json()


class StdioClient(_Client):
    def __init__(self, command, data_dir=None, **process_options):
        self.data_dir = data_dir
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        self.process = subprocess.Popen(list(map(str, command)), **pipes, **process_options)

    @classmethod
    def of(cls, world, *flags, data_dir, **variables):
        command = [sys.executable, "-m", "worldhost", "mcp", world, "--data-dir", data_dir, *flags]
        return cls(command, data_dir, env=os.environ | {"PYTHONPATH": str(SUPPORT)} | variables)

    def __enter__(self):
        self.greeting = self.request("initialize", HELLO)
        self.send('{"jsonrpc": "2.0", "method": "notifications/initialized"}')
        self.episode_id = re.search(r"episode (\S+), seed", self.stderr)[1]
        return self

    def __exit__(self, *_):
        with self._log, self.process:
            self.process.kill()

    @property
    def stderr(self):
        return Path(self._log.name).read_text()

    def send(self, frame):
        self.process.stdin.write((frame if isinstance(frame, bytes) else frame.encode()) + b"\n")
        self.process.stdin.flush()

    def exchange(self, frame):
        self.send(frame)
        line = self.process.stdout.readline()
        assert line, self.stderr
        return json.loads(line)

    def finish(self):
        """End the input, and return the remaining messages."""
        rest, _ = self.process.communicate(timeout=60)
        assert self.process.returncode == 0, self.stderr
        return [json.loads(line) for line in rest.splitlines()]
