"""Run a command beside a stand-in model, inside a network namespace that has only loopback.

    unshare --map-root-user --net python verifiers_run.py REQUESTS_FILE vf-eval ... {url} ...

The stand-in plays `eval_desk`. The name of the model chooses how.
"""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from codex_offline import raise_loopback

requests = []


def calls(name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"id": f"c{len(requests)}", "type": "function", "function": function}]}


def answer(body):
    """A status, and a message or the text of an error."""
    prompt = next(each["content"] for each in body["messages"] if each["role"] == "user")
    replies = sum(each["role"] == "assistant" for each in body["messages"])
    if body["model"] == "competent":
        if prompt == "Close T-1.":
            closes = calls("move", {"key": "T-1", "status": "done"})
            return 200, calls("submit", {}) if replies else closes
        return 200, {"content": "2"} if replies else calls("get", {"key": "T-2"})
    if body["model"] == "clerk":
        lines = [{"content": "Sure?"}, calls("cancel", {"id": 1}), {"content": "Done."}]
        return 200, lines[replies]
    if body["model"] == "customer":
        return 200, {"content": ["Cancel order 1.", "Yes.", "###STOP###"][replies]}
    if body["model"] == "refusing":
        return 403, "no such account"
    # The wanderer never stops, overflows the context, or garbles a call, by scenario.
    if prompt == "Close T-1." or not replies:
        return 200, calls("get", {"key": "T-1"})
    if prompt == "How many are open?":
        return 400, "This model's maximum context length is 8 tokens"
    if replies == 1:
        return 500, "Failed to parse input at pos 0: <tool_call>{"
    return 200, {"content": "Nothing to do."}


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        requests.append(body)
        status, said = answer(body)
        if status == 200:
            finish = "tool_calls" if "tool_calls" in said else "stop"
            choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant"} | said}
            usage = {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10}
            reply = {"id": "r", "object": "chat.completion", "created": 0, "model": body["model"]}
            reply |= {"choices": [choice], "usage": usage}
        else:
            reply = {"error": {"message": said}}
        encoded = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    requests_file, *command = sys.argv[1:]
    raise_loopback()
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        code = subprocess.run([word.replace("{url}", url) for word in command]).returncode
    Path(requests_file).write_text(json.dumps(requests))
    sys.exit(code)
