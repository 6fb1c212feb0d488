"""A model as another plugin uses it, and the tools that it is sent."""

import asyncio
import json
import sys
import threading
from pathlib import Path

import pytest

from model_stand_in import AT_ONCE, chat, error
from worldhost import OptionError, PluginError, load_world
from worldhost.models import EndpointError, ModelSettings, open_model, run_blocking, split_reasoning

HELLO = [{"role": "user", "content": "Hello."}]
LONG_NAME = "a_very_long_name_" * 5
AWKWARD = f'''
import worldhost
from pydantic import BaseModel

world = worldhost.World("awkward", "1", "CREATE TABLE t (id INTEGER PRIMARY KEY) STRICT;")

class Point(BaseModel, strict=True):
    at: tuple[int, str]

class Tree(BaseModel, strict=True):
    children: list["Tree"]

@world.tool
def {LONG_NAME}(ctx: worldhost.Ctx) -> None:
    """Be long."""

@world.tool
def plot(ctx: worldhost.Ctx, points: list[Point]) -> None:
    """Be nested."""

@world.tool
def grow(ctx: worldhost.Ctx, tree: Tree, things: list) -> None:
    """Be recursive and vague."""
'''


@pytest.fixture
def model(endpoint):
    return open_model(ModelSettings("m", base_url=endpoint.url, retries=1, api_key="its-own"))


@pytest.fixture
def awkward(monkeypatch, tmp_path):
    Path("awkward_world.py").write_text(AWKWARD)
    monkeypatch.syspath_prepend(tmp_path)
    yield "awkward_world:world"
    del sys.modules["awkward_world"]


def test_one_model_serves_several_loops_and_blocking_callers(model, endpoint):
    async def twice():
        replies = await model.ask(HELLO), model.ask_blocking(HELLO)
        await model.aclose()
        return [each.text for each in replies]

    endpoint.play(chat("Hi."))
    assert [*asyncio.run(twice()), *asyncio.run(twice())] == ["Hi."] * 4
    assert endpoint.requests[0] == {"model": "m", "messages": HELLO}
    assert endpoint.headers[0]["Authorization"] == "Bearer its-own"


def test_requests_wait_together_on_one_thread(model, endpoint):
    all_arrived = threading.Barrier(20, timeout=60)

    async def ask_all():
        replies = await asyncio.gather(*(model.ask(HELLO) for _ in range(20)))
        await model.aclose()
        return sorted(int(each.text) for each in replies)

    endpoint.play(lambda _: chat(str(all_arrived.wait())))
    assert asyncio.run(ask_all()) == list(range(20))


def test_a_request_keeps_trying_while_others_get_through(model, endpoint):
    def serve_another_first(_):
        model.ask_blocking(HELLO)
        return error(429, "Slow down.", AT_ONCE)

    endpoint.play(*[serve_another_first, chat("Another's.")] * 3, chat("At last."))
    reply = model.ask_blocking(HELLO)
    assert (reply.text, reply.retries) == ("At last.", 3)


def test_clients_that_share_a_pause_file_back_off_together(endpoint, tmp_path):
    settings = ModelSettings("m", base_url=endpoint.url, retries=0, pause_file=str(tmp_path / "p"))
    first, second = open_model(settings), open_model(settings)
    endpoint.play(error(429, "Slow down.", {"Retry-After": "500"}))
    assert not second.is_paused()
    with pytest.raises(EndpointError, match="answered 429"):
        first.ask_blocking(HELLO)
    assert second.is_paused()


def test_tools_are_sent_as_every_api_takes_them(model, endpoint, awkward):
    endpoint.play(lambda request: chat(None, (request["tools"][0]["function"]["name"], {})))
    reply = model.ask_blocking(HELLO, load_world(awkward).list_tools())
    long, *others = (each["function"] for each in endpoint.requests[0]["tools"])
    assert len(long["name"]) == 64 and reply.calls[0].name == LONG_NAME
    assert "$ref" not in json.dumps(others) and "$defs" not in json.dumps(others)
    plot = next(each for each in others if each["name"] == "plot")
    pair = plot["parameters"]["properties"]["points"]["items"]["properties"]["at"]
    assert pair["items"] == {"anyOf": [{"type": "integer"}, {"type": "string"}]}


def test_check_warns_of_what_cannot_be_sent(cli, awkward):
    lines = [each for each in cli("check", awkward).out.splitlines() if each.startswith("WH220")]
    assert len(lines) == 3 and all("awkward_world.py:" in each for each in lines)
    for said in ("over 64 characters", "Tree, which holds itself", "items have no type"):
        assert said in "".join(lines)


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        (" plain ", (" plain ", "")),
        ("a <think>b</think> c <THINK>d", ("a  c", "b\nd")),
        ("<think>a</think>b</think>c", ("c", "a\nb")),
        ("<think>a<think>b</think>c", ("c", "a\nb")),
    ],
)
def test_reasoning_is_split_from_what_is_said(content, parts):
    assert split_reasoning(content) == parts


def test_settings_that_cannot_work_name_their_fix(endpoint, monkeypatch):
    with pytest.raises(OptionError, match="cannot set input"):
        open_model(ModelSettings("m", "responses", endpoint.url, {"input": []}))
    with pytest.raises(OptionError, match="character that no key has"):
        open_model(ModelSettings("m", base_url=endpoint.url, api_key="key\u2026"))
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    with pytest.raises(PluginError, match=r"worldhost\[models\]"):
        open_model(ModelSettings("m", "anthropic", endpoint.url))


def test_code_on_one_background_loop_can_block_on_another():
    async def running_loop():
        return asyncio.get_running_loop()

    async def both_loops():
        return asyncio.get_running_loop(), run_blocking(running_loop(), "inner")

    outer, inner = run_blocking(both_loops(), "outer")
    assert outer is not inner and run_blocking(running_loop(), "inner") is inner
