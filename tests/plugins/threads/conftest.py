import contextlib
import json
import threading

import pytest

import threads_world
from codex_imitation import Imitation
from worldhost.command import load_config
from worldhost.recordings import Launcher


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """The data folder of every command and server in a test."""
    monkeypatch.setenv("WORLDHOST_SERVER__DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def receipts(data):
    return lambda: list(map(json.loads, (data / "receipts.jsonl").read_text().splitlines()))


@pytest.fixture
def launcher(data):
    return Launcher(threads_world.world, "threads_world:world", load_config())


@pytest.fixture
def record(launcher):
    """`record(3)` stores an episode of three turns, and returns its id."""

    def make(turns, **options):
        with launcher.start(options) as episode:
            for number in range(turns):
                episode.call("add", {"text": f"note {number}"})
            return episode.id

    return make


@pytest.fixture
def rollout(launcher):
    """A stored episode with the messages, parallel calls and closing note of an evaluation."""

    def asks(number, tool, **arguments):
        function = {"name": tool, "arguments": json.dumps(arguments)}
        return {"id": f"c{number}", "type": "function", "function": function}

    calls = [asks(1, "greet"), asks(2, "add", text="milk"), asks(3, "add", text="never run")]
    messages = [
        {"role": "system", "content": "You keep notes."},
        {"role": "user", "content": "Note the milk, please."},
        {"role": "assistant", "content": "On it.", "reasoning": "hmm", "tool_calls": calls},
    ]
    with launcher.start({"scenario": "milk"}, {"model": "tiny-1"}) as episode:
        episode.call("greet", {}, messages=messages)
        episode.call("add", {"text": "milk"})
        last = [{"role": "assistant", "content": "Noted."}]
        episode.note(messages=last, grade=episode.grade().to_dict())
        return episode.id


@pytest.fixture
def serve_notes(serve):
    def start(**server):
        off = {name: {"enabled": False} for name in ("mcp", "console", "http")}
        return serve("threads_world:world", server=server, transports=off)

    return start


@pytest.fixture
def imitate():
    with contextlib.ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(Imitation(*arguments))


@pytest.fixture
def running_call():
    """`with running_call(url, id):` keeps a call of that episode running."""

    @contextlib.contextmanager
    def run(url, episode_id):
        threads_world.holding.clear()
        threads_world.let_go.clear()
        caller = threading.Thread(target=threads_world.call, args=(url, episode_id, "hold"))
        caller.start()
        try:
            assert threads_world.holding.wait(60)
            yield
        finally:
            threads_world.let_go.set()
            caller.join()

    return run
