"""`read` and `release` against the real Codex app-server."""

import json
import os
import subprocess
import threading

import jsonschema
import pytest

import threads_world
from codex_model import ScriptedModel, echo, say
from codex_offline import offline
from codex_server import Codex, Driver


@pytest.fixture
def read(cli):
    def run(url, thread, *flags):
        ran = cli("read", thread, "--server", url, "--json", *flags)
        assert ran.code == 0, ran.err
        return json.loads(ran.out)

    return run


def texts(turn):
    return [item["text"] for item in turn["items"]]


@offline
def test_a_stored_thread_is_read_and_stays_unloaded(request, cli, read):
    with ScriptedModel(echo) as model:
        codex = Codex(model)
        with codex.app_server() as url, Driver(url) as driver:
            thread = driver.start_thread()
            for number in range(7):
                driver.take_turn(thread, f"question {number}")
        with codex.app_server() as url, Driver(url) as driver:
            newest = [[f"question {n}", f"echo: question {n}"] for n in range(2, 7)]
            for flags, source in (((), "summary"), (("--full",), "items-list")):
                shown = read(url, thread, *flags)
                assert list(map(texts, shown["turns"])) == newest
                assert {turn["item_source"] for turn in shown["turns"]} == {source}
            facts = [shown[key] for key in ("status", "preview", "model", "more")]
            assert facts == ["notLoaded", "question 0", "scripted-model", True]
            assert "  agent: echo: question 6" in cli("read", thread, "--server", url).out
            assert cli("release", "--server", url, "--check").code == 0
            for unknown in ("00000000-0000-7000-8000-000000000000", "nonsense"):
                assert "unknown-thread" in cli("read", unknown, "--server", url).err
            assert driver.loaded() == []
        assert cli("read", thread, "--server", url).code == 4
        with codex.app_server(unix=True) as url:
            assert list(map(texts, read(url, thread)["turns"])) == newest
            assert "0 loaded threads" in cli("release", "--server", url, "--check").out


@offline
def test_live_threads_of_every_kind(request, cli, read):
    asked, answer_now = threading.Event(), threading.Event()

    def script(body):
        text = echo(body)[0]["content"][0]["text"]
        if "slowly" in text:
            asked.set()
            answer_now.wait(60)
        return [say(f"part {n}") for n in range(130 if "at length" in text else 2)]

    with ScriptedModel(script) as model, Codex(model).app_server() as url, Driver(url) as driver:
        turnless, long = driver.start_thread(), driver.start_thread()
        legacy, ephemeral = (
            driver.start_thread(historyMode="legacy"),
            driver.start_thread(ephemeral=True),
        )
        driver.take_turn(long, "at length")
        driver.take_turn(legacy, "hello")
        driver.take_turn(ephemeral, "hello")
        loaded = driver.loaded()

        assert read(url, turnless, "--items")["turns"] == []
        [turn] = read(url, long, "--items")["turns"]
        assert (len(turn["items"]), turn["items_more"]) == (131, False)
        [turn] = read(url, legacy, "--items")["turns"]
        assert (texts(turn), turn["item_source"]) == (["hello", "part 0", "part 1"], "full-view")
        assert read(url, ephemeral)["ephemeral"] is True
        assert "4 loaded threads" in cli("release", "--server", url, "--check").out

        running = driver.start_turn(ephemeral, "slowly")
        assert asked.wait(60)
        assert read(url, ephemeral)["status"] == "active"
        busy = cli("release", "--server", url, "--check")
        assert busy.code == 1 and f"{ephemeral}  active, ephemeral" in busy.out
        answer_now.set()
        driver.await_turn(running)
        assert cli("release", "--server", url, "--wait", 30).code == 0
        assert driver.loaded() == loaded and len(loaded) == 4


@offline
def test_worldhost_replies_fit_the_schemas_of_codex(request, serve, tmp_path):
    subprocess.run(
        [os.environ["CODEX_BINARY"], "app-server", "generate-json-schema", "--out", tmp_path],
        env={"HOME": tmp_path, "CODEX_HOME": tmp_path},
        check=True,
    )
    server = serve("threads_world:world")
    with server.server.sites["notes"].launcher.start({"scenario": "milk"}) as episode:
        said = [{"role": "assistant", "content": "On it.", "reasoning": "hmm"}]
        episode.call("add", {"text": "milk"}, messages=said)
        for tool in ("crash", "submit"):
            episode.call(tool, {})
    threads_world.start(server.url, resume=episode.id)
    with Driver(f"{server.ws_url}/threads") as driver:
        for method in ("list", "loaded/list", "read", "turns/list", "items/list"):
            reply = driver.call(f"thread/{method}", threadId=episode.id, itemsView="full")
            name = f"Thread{method.title().replace('/', '')}Response.json"
            jsonschema.validate(reply, json.loads((tmp_path / "v2" / name).read_text()))
            assert reply.get("data") or reply["thread"]
