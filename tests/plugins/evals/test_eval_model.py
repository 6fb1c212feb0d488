"""The `--model` loop, through the real SDK, against a scripted endpoint on loopback."""

import contextlib
import json
import threading
import time
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from eval_desk import CLOSE, outcomes
from worldhost.recordings import Recordings


def says(content=None, *calls):
    tool_calls = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for n, (name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": content, "tool_calls": tool_calls}
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    return 200, {"choices": [{"message": message}], "usage": usage}


def fails(status, message="no"):
    return status, {"error": {"message": message}}


MOVE = "move", json.dumps(CLOSE)
TRICKLE = object()


@pytest.fixture
def play(evaluate):
    """`play(scenario, *replies)` gives the summary and the requests. The last reply repeats."""
    script, requests = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            status, body = script.pop(0) if len(script) > 1 else script[0]
            if status is None:
                return
            self.send_response(status)
            self.send_header("retry-after-ms", "1")
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                while body is TRICKLE:
                    self.wfile.write(b" ")
                    time.sleep(0.01)
                self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    def run(scenario, *replies, flags=(), code=0):
        script[:] = replies
        url = f"http://127.0.0.1:{server.server_port}/v1"
        model = "--model", "m", "--base-url", url, "--data-dir", "data", "--out", "run"
        return evaluate(*model, "--scenario", scenario, *flags, code=code), requests

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield run
        server.shutdown()


def only_result(summary):
    return summary["scenarios"][0]["results"][0]


def test_a_conversation_is_sent_scored_and_recorded(play, cli):
    summary, requests = play(
        "close",
        says("Looking.", ("get", '{"key": "T-1"}'), MOVE),
        says(None, ("submit", "")),
        flags=("--model-options", '{"temperature": 0}'),
    )
    assert outcomes(summary) == {("close", 1): ("passed", 1, 2)}
    assert (summary["input_tokens"], summary["output_tokens"]) == (200, 14)
    first, second = requests
    assert [t["function"]["name"] for t in first["tools"]] == ["get", "move", "tally", "submit"]
    assert (first["model"], first["temperature"], "seed" in first) == ("m", 0, False)
    assert second["messages"][3:] == [
        {"role": "tool", "tool_call_id": "c0", "content": '{"key":"T-1","status":"open"}'},
        {"role": "tool", "tool_call_id": "c1", "content": "null"},
    ]
    episode = only_result(summary)["episode"]
    entries = list(Recordings("data").open(episode).entries())
    roles = [[message["role"] for message in each.get("messages", ())] for each in entries]
    assert roles == [["system", "user", "assistant"], [], ["assistant"], []]
    assert entries[-1]["grade"]["passed"]
    assert "Looking." in cli("read", episode, "--data-dir", "data").out
    assert cli("replay", episode, "--data-dir", "data").code == 0


@pytest.mark.parametrize(("reply", "passed"), [("There are 2.", 1), ("3", 0), (None, 0)])
def test_plain_text_is_the_answer(play, reply, passed):
    assert play("count", says(reply))[0]["passed"] == passed


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (("move", '{"key": '), "not valid JSON"),
        (("move", "[1]"), "not a JSON object"),
        (("move", "null"), "not a JSON object"),
        (("move", '{"key": NaN}'), "invalid_arguments"),
        (("move", '{"key": "\\ud800"}'), "invalid_arguments"),
        (("submit", '{"answer'), "not valid JSON"),
        (("mvoe", "{}"), "unknown_tool"),
    ],
)
def test_a_malformed_call_goes_back_to_the_model(play, call, said):
    summary, requests = play("close", says(None, call), says(None, MOVE), says("Done."))
    assert summary["passed"] == 1
    *_, asked, reply = requests[1]["messages"]
    assert said in reply["content"]
    assert isinstance(json.loads(asked["tool_calls"][0]["function"]["arguments"]), dict)


def test_a_call_that_the_server_cannot_parse_is_the_models_mistake(play):
    garbled = fails(500, "Failed to parse input at pos 22: <tool_call>oops")
    summary, requests = play("count", garbled, flags=("--max-steps", 1))
    assert (summary["failed"], summary["errors"], len(requests)) == (1, 0, 2)
    _, written, complaint = requests[1]["messages"]
    assert written["content"] == "<tool_call>oops" and "not be parsed" in complaint["content"]


def test_rate_limits_and_outages_are_retried(play):
    summary, requests = play("count", fails(429), fails(503), fails(429), says("2"))
    assert (summary["passed"], len(requests)) == (1, 4)


@pytest.mark.parametrize(
    "failure",
    [
        fails(500),
        fails(429),
        fails(404),
        (200, {"choices": []}),
        (200, "<html>"),
        (200, {"choices": [{"finish_reason": "error", "message": {"content": ""}}]}),
        (200, {"choices": [{"error": {"code": 502}, "message": {"content": "Done."}}]}),
        (None, None),
    ],
)
def test_a_failing_endpoint_is_neither_a_pass_nor_a_failure(play, failure):
    replies = says(None, MOVE), failure
    summary, _ = play("close", *replies, flags=("--retries", 0), code=1)
    assert (summary["errors"], summary["scored"], summary["pass_rate"]) == (1, 0, None)
    assert only_result(summary)["reason"].startswith("the endpoint http://127.0.0.1")


@pytest.mark.parametrize(
    ("content", "finish_reason", "stop"),
    [("2", "length", "cut_off"), ("2", "content_filter", "cut_off"), (None, "stop", "empty_reply")],
)
def test_an_unfinished_reply_is_no_answer_and_is_counted(play, content, finish_reason, stop):
    choice = {"message": {"content": content}, "finish_reason": finish_reason}
    summary, _ = play("count", (200, {"choices": [choice]}))
    assert (summary["failed"], summary["stopped"]) == (1, {stop: 1})


def test_an_endpoint_that_trickles_for_ever_is_an_error(play):
    summary, _ = play("count", (200, TRICKLE), flags=("--max-seconds", 0.3), code=1)
    assert only_result(summary)["reason"] == "it ran past --max-seconds 0.3"


def test_a_dead_endpoint_is_not_waited_for_every_time(play):
    summary, requests = play("count", fails(500), flags=("--trials", 5, "--retries", 3), code=1)
    assert (summary["errors"], len(requests)) == (5, 4 + 4 + 1 + 1 + 1)


def test_filling_the_context_is_the_models_doing_unless_the_task_alone_does(play):
    full = fails(400, "the request exceeds the available context size")
    assert play("close", full, code=1)[0]["errors"] == 1
    summary, _ = play("close", says(None, ("get", "{}")), full)
    assert (summary["failed"], summary["stopped"]) == (1, {"context_full": 1})


@pytest.mark.parametrize("call", [("get", "{}"), ("submit", '{"wrong": 1}')])
def test_a_model_that_loops_is_stopped(play, call):
    summary, requests = play("close", says(None, call), flags=("--max-steps", 3))
    assert (summary["failed"], summary["stopped"], len(requests)) == (1, {"max_steps": 1}, 4)


def test_the_key_is_written_nowhere(play, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    summary, _ = play("close", fails(401, "bad key made-up-key"), code=1)
    assert "bad key [secret]" in only_result(summary)["reason"]
    assert not any("made-up-key" in f.read_text() for f in Path().rglob("*") if f.is_file())


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= dict(attrs).keys()

    def handle_data(self, data):
        self.text += data


def test_the_report_shows_a_failure_and_keeps_text_as_text(play):
    markup = '"></pre><script>alert(1)</script><img src=x>'
    wrong = "move", json.dumps({"key": "T-2", "status": "done", "note": markup})
    summary, _ = play("close", says(f"Hm {markup}", wrong, (markup, "{}")), says(markup))
    page = Page(Path(summary["report"]).read_text())
    assert page.tags.isdisjoint({"script", "img", "link"})
    assert page.attributes.isdisjoint({"src", "href"})
    for shown in (f"Hm {markup}", "unmet1 row updated in tickets", 'status "open" → "done"'):
        assert shown in page.text
