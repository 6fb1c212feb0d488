"""`worldhost serve` as a process of its own, and clients on a worker of the test's choice."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
from websockets.sync.client import connect

from fake_distributions import add_distribution
from mcp_wire import HEADERS, call_frame
from openenv_lab import PATIENCE, Wire, until

SUPPORT = Path(__file__).parent
TRANSPORT = """
import os
from starlette.responses import JSONResponse
from starlette.routing import Route
import worldhost
from worldhost.transport import Transport

async def whoami(request):
    return JSONResponse(os.getpid())

@worldhost.hookimpl
def worldhost_transport():
    return Transport(server_routes=lambda *_: [Route("/whoami", whoami)], any_worker=True)
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Served:
    """A running server. `folder` has its data, its `TMPDIR`, its plugins and its log."""

    def __init__(self, folder, *flags, workers=2, token=None, open_files=None, **environment):
        self.folder, self.log = folder, folder / "log"
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._open = contextlib.ExitStack()
        (folder / "tmp").mkdir(parents=True)
        add_distribution(folder / "plugins", "whoami", ["transports:whoami"], TRANSPORT)
        environment |= {"PYTHONPATH": f"{SUPPORT}:{folder / 'plugins'}", "TMPDIR": folder / "tmp"}
        command = [sys.executable, "-m", "worldhost", "serve", "workers_world:world", "--port", 0]
        command += ["--workers", workers, "--data-dir", folder / "data", "--enable", "whoami"]
        command += [*flags, *(["--token", token] if token else [])]
        if open_files:
            command = ["sh", "-c", f'ulimit -n {open_files}; exec "$@"', "sh", *command]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, command)),
                env=os.environ | {name: str(value) for name, value in environment.items()},
                cwd=folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self):
        try:
            until(lambda: "serving at" in self.log.read_text() or self.process.poll() is not None)
            assert self.process.poll() is None, self.log.read_text()
        except BaseException:
            self.__exit__()
            raise
        self.url = re.search(r"serving at (\S+)", self.log.read_text())[1]
        self.ws_url = "ws" + self.url.removeprefix("http")
        return self

    def __exit__(self, *_):
        self._open.close()
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(PATIENCE)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def workers(self):
        pid = self.process.pid
        return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def http(self, worker=None):
        """A client with one connection, which is to the process `worker` if that is given."""
        for _ in range(50):
            client = httpx.Client(
                base_url=self.url,
                headers=self.headers,
                timeout=PATIENCE,
                trust_env=False,
                verify=False,
                limits=httpx.Limits(keepalive_expiry=60),
            )
            self._open.enter_context(client)
            if worker is None or client.get("/whoami").json() == worker:
                return client
        raise AssertionError(f"no connection reached worker {worker}")

    def socket(self, path="/ws"):
        opened = connect(self.ws_url + path, additional_headers=self.headers, proxy=None)
        return Wire(self._open.enter_context(opened))

    def socket_on(self, worker):
        """A socket whose episode is in the process `worker`."""
        with contextlib.ExitStack() as others:
            for _ in range(50):
                wire = self.socket()
                wire.reset()
                if wire.result("pid") == worker:
                    return wire
                others.callback(wire.connection.close)
        raise AssertionError(f"no socket reached worker {worker}")

    def metric(self, name):
        text = httpx.get(f"{self.url}/metrics", headers=self.headers, trust_env=False).text
        return float(re.search(rf"^worldhost_{re.escape(name)} (.*)$", text, re.MULTILINE)[1])


def call(client, episode, tool, **arguments):
    """A harness's call. It returns the result, and the call must succeed."""
    path = f"/episodes/{episode['episode_id']}/calls"
    reply = client.post(path, json={"tool": tool, "arguments": arguments}).json()
    assert reply["error"] is None, reply
    return reply["result"]


def mcp_call(client, episode, tool, **arguments):
    reply = client.post(episode["mcp_url"], content=call_frame(tool, arguments), headers=HEADERS)
    assert reply.status_code == 200, reply.text
    return json.loads(reply.json()["result"]["content"][0]["text"])


def start(client, **options):
    """An episode from `POST /episodes`. Its `worker` is the process that holds it."""
    reply = client.post("/episodes", json=options)
    assert reply.status_code == 201, reply.text
    return reply.json() | {"worker": call(client, reply.json(), "pid")}


def rpc(client, method, **params):
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return client.post("/mcp", json=request).json()
