"""A scripted model endpoint on loopback, and replies in the shape of each API."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

AT_ONCE = {"retry-after-ms": "1"}


class StandIn(ThreadingHTTPServer):
    """Answers from `script`, whose last entry repeats.

    An entry is a body, `(status, body)`, `(status, body, headers)`, or a function from the
    request's body to one of those.
    """

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.lock = threading.Lock()
        self.play()

    def play(self, *script):
        self.script = list(script)
        self.requests, self.headers, self.paths, self.times = [], [], [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request)
            server.headers.append(self.headers)
            server.paths.append(self.path)
            server.times.append(time.time())
            entry = server.script.pop(0) if len(server.script) > 1 else server.script[0]
        entry = entry(request) if callable(entry) else entry
        status, body, *headers = entry if isinstance(entry, tuple) else (200, entry)
        data = json.dumps(body).encode()
        sent = {"Content-Type": "application/json", "Content-Length": len(data)}
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in (sent | (headers[0] if headers else {})).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


def error(status, message, headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


def _text_of(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def chat(text=None, *calls, usage=None, finish="stop", **fields):
    """A chat completion. Each call is `(name, arguments)`."""
    tool_calls = [
        {
            "id": f"c{n}",
            "type": "function",
            "function": {"name": name, "arguments": _text_of(given)},
        }
        for n, (name, given) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": text, "tool_calls": tool_calls, **fields}
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def responses(text=None, *calls, thought=None, cut_off=False):
    """A reply of OpenAI's Responses API."""
    output = []
    if thought:
        summary = [{"type": "summary_text", "text": thought}]
        output += [
            {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "sealed"}
        ]
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output += [{"type": "message", "id": "msg_1", "role": "assistant", "content": content}]
    for n, (name, given) in enumerate(calls):
        call = {"id": f"fc_{n}", "call_id": f"c{n}", "name": name, "arguments": _text_of(given)}
        output += [{"type": "function_call", **call}]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "m",
        "status": "incomplete" if cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut_off else None,
        "output": output,
        "usage": {
            "input_tokens": 100,
            "input_tokens_details": {"cached_tokens": 60},
            "output_tokens": 10,
            "output_tokens_details": {"reasoning_tokens": 4},
            "total_tokens": 110,
        },
    }


def anthropic(text=None, *calls, thought=None, cut_off=False):
    """A reply of Anthropic's Messages API."""
    content = [{"type": "thinking", "thinking": thought, "signature": "sealed"}] * bool(thought)
    content += [{"type": "text", "text": text}] * bool(text)
    content += [
        {"type": "tool_use", "id": f"c{n}", "name": name, "input": given}
        for n, (name, given) in enumerate(calls)
    ]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": content,
        "stop_reason": "max_tokens" if cut_off else "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 10},
    }
