"""A scripted model that speaks as much of the Responses API as Codex needs."""

import contextlib
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def say(text):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "id": uuid.uuid4().hex, "content": content}


def call_mcp(server, tool, arguments):
    """A call to a tool of `[mcp_servers.<server>]`. Codex then asks the model again."""
    return {
        "type": "function_call",
        "call_id": uuid.uuid4().hex,
        "namespace": f"mcp__{server}".replace("-", "_"),
        "name": tool.replace("-", "_"),
        "arguments": json.dumps(arguments),
    }


def echo(request):
    asked = [item for item in request["input"] if item.get("role") == "user"][-1]
    return [say("echo: " + asked["content"][-1]["text"])]


def in_order(*replies):
    """A script that answers each request with the next list of output items."""
    remaining = iter(replies)
    return lambda request: next(remaining)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        items = self.server.script(request)
        with contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for item in items:
                self._event("response.output_item.done", item=item)
            self._event("response.completed", response={"id": uuid.uuid4().hex})

    def _event(self, kind, **fields):
        self.wfile.write(b"data: %s\n\n" % json.dumps({"type": kind, **fields}).encode())

    def log_message(self, *_):
        pass


class ScriptedModel(ThreadingHTTPServer):
    """`script(request)` returns output items; a turn stays active while it blocks.

    `requests` holds what Codex sent, tool outputs included.
    """

    def __init__(self, script=echo):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
