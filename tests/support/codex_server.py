"""The real Codex app-server, in a home of its own, talking to a `ScriptedModel`."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from websockets.sync.client import connect

from codex_offline import require_loopback_only

PATIENCE_SECONDS = 60
_FEATURES_OFF = (
    "api_key_model_discovery",
    "apps",
    "daemon_auto_start",
    "plugins",
    "remote_plugin",
    "shell_snapshot",
    "unbounded_connection_retries",
)
_SETTINGS = {
    "model": "scripted-model",
    "model_provider": "scripted",
    "model_providers.scripted.name": "scripted",
    "model_providers.scripted.wire_api": "responses",
    "model_providers.scripted.request_max_retries": 0,
    "model_providers.scripted.stream_max_retries": 0,
    "approval_policy": "never",
    "sandbox_mode": "read-only",
    "web_search": "disabled",
    "check_for_update_on_startup": False,
    "cli_auth_credentials_store": "ephemeral",
    "mcp_oauth_credentials_store": "file",
    "analytics.enabled": False,
    "feedback.enabled": False,
    **{f"otel.{kind}exporter": "none" for kind in ("", "trace_", "metrics_")},
    **{f"features.{name}": False for name in _FEATURES_OFF},
}


class Codex:
    """A fresh CODEX_HOME. `extra_config` is TOML, such as an `[mcp_servers.NAME]` table."""

    def __init__(self, model, extra_config=""):
        self._folder = tempfile.TemporaryDirectory(prefix="codex-", ignore_cleanup_errors=True)
        self.home = Path(self._folder.name)
        address = f"http://127.0.0.1:{model.server_port}/v1"
        settings = _SETTINGS | {"model_providers.scripted.base_url": address}
        lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
        (self.home / "config.toml").write_text("\n".join([*lines, extra_config]))
        (self.home / "work").mkdir()

    @contextlib.contextmanager
    def app_server(self, *, unix=False):
        """Run a server and yield its URL. Threads stored by an earlier one are there, unloaded."""
        require_loopback_only()
        socket_path, log = self.home / "app.sock", self.home / "app-server.log"
        listen = f"unix://{socket_path}" if unix else "ws://127.0.0.1:0"
        variables = {"HOME": self.home, "CODEX_HOME": self.home, "PATH": os.defpath}
        with log.open("w") as output:
            process = subprocess.Popen(
                [os.environ["CODEX_BINARY"], "app-server", "--strict-config", "--listen", listen],
                cwd=self.home / "work",
                env=variables | {"NO_COLOR": "1"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )

        def announced():
            if unix:
                return socket_path.exists() and listen
            return (found := re.search(r"(ws://\S+)\s", log.read_text())) and found[1]

        try:
            give_up = time.monotonic() + PATIENCE_SECONDS
            while not (url := announced()):
                assert process.poll() is None and time.monotonic() < give_up, log.read_text()
                time.sleep(0.02)
            yield url
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


class Driver:
    """Drives a Codex app-server at a ws:// URL, as its own front ends do."""

    def __init__(self, url):
        self._url = url
        self._stack = contextlib.ExitStack()
        self._frames = []
        self._sent = 0

    def __enter__(self):
        self._socket = self._stack.enter_context(connect(self._url, proxy=None, max_size=None))
        me = {"name": "worldhost-tests", "version": "1"}
        self.call("initialize", clientInfo=me, capabilities={"experimentalApi": True})
        self._socket.send('{"method": "initialized"}')
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _first(self, matches):
        while not (found := next(filter(matches, self._frames), None)):
            self._frames.append(json.loads(self._socket.recv(PATIENCE_SECONDS)))
        return found

    def call(self, method, **params):
        self._sent += 1
        self._socket.send(json.dumps({"id": self._sent, "method": method, "params": params}))
        reply = self._first(lambda frame: frame.get("id") == self._sent and "method" not in frame)
        assert "error" not in reply, reply
        return reply["result"]

    def start_thread(self, **params):
        return self.call("thread/start", **params)["thread"]["id"]

    def start_turn(self, thread_id, text):
        said = [{"type": "text", "text": text}]
        return self.call("turn/start", threadId=thread_id, input=said)["turn"]["id"]

    def await_turn(self, turn_id):
        def ends_it(frame):
            is_end = frame.get("method") == "turn/completed"
            return is_end and frame["params"]["turn"]["id"] == turn_id

        turn = self._first(ends_it)["params"]["turn"]
        assert turn["status"] == "completed", turn
        return turn

    def take_turn(self, thread_id, text):
        return self.await_turn(self.start_turn(thread_id, text))

    def items(self, thread_id):
        page = self.call("thread/items/list", threadId=thread_id, limit=100)
        return [entry["item"] for entry in page["data"]]

    def loaded(self):
        return sorted(self.call("thread/loaded/list")["data"])
