"""From an empty folder to an installed plugin, with worldhost installed from its wheel."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from websockets.sync.client import connect

from environments import run

pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def env(make_env, wheel):
    return make_env(wheel, "pip")


def follow_readme(env, project):
    """Run each shell step of a README as a user would, and yield after it."""
    variables = os.environ | {"PATH": f"{env.path / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    blocks = re.findall(r"```sh\n(.*?)```", (project / "README.md").read_text(), re.DOTALL)
    for step in "".join(blocks).splitlines():
        done = run("sh", "-c", step, cwd=project, env=variables)
        assert not re.search("(Collecting|Downloading) worldhost", done.stdout)
        yield step


@contextmanager
def served(env, *arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [env.bin("worldhost"), "serve", *arguments, "--port", str(port)]
    with subprocess.Popen(command, cwd=env.path) as server:
        try:
            while True:
                assert server.poll() is None, "the server stopped"
                try:
                    httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False)
                    break
                except httpx.TransportError:
                    time.sleep(0.1)
            yield f"127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.mark.parametrize("kind", ["world", "lint", "middleware", "transport", "expectation"])
def test_a_scaffold_passes_its_own_tests_before_it_is_installed(cli, tmp_path, kind):
    cli("new", "help-desk", "--kind", kind, "--dir", tmp_path)
    assert " passed" in run(sys.executable, "-m", "pytest", cwd=tmp_path / "help-desk").stdout


def test_a_world_from_nothing_to_a_served_episode(env, make_env, wheel, tmp_path):
    env.run("worldhost", "new", "help-desk", cwd=tmp_path)
    project = tmp_path / "help-desk"
    env.run("worldhost", "check", "--strict", cwd=project)
    for _ in follow_readme(env, project):
        env.run("worldhost", "check", "--strict", cwd=project)
        env.run("pytest", cwd=project)

    user = make_env(wheel, next(project.glob("dist/*.whl")), "pytest")
    shutil.copytree(project / "tests", user.path / "world_tests")
    shutil.rmtree(project)
    user.run("worldhost", "check", "help-desk", "--strict")
    assert "5 passed" in user.run("pytest", "world_tests", "--worldhost-world=help-desk").stdout
    assert Path(user.run("worldhost", "docs").stdout.strip(), "new-world.md").is_file()

    with served(user, "help-desk") as address, connect(f"ws://{address}/ws", proxy=None) as socket_:

        def ask(kind, **data):
            socket_.send(json.dumps({"type": kind, "data": data}))
            answer = json.loads(socket_.recv(30))
            assert answer["type"] == "observation", answer
            return answer["data"]

        ask("reset", fixture="starter", scenario="save-a-reminder")
        ask("step", type="call_tool", tool_name="add_note", arguments={"text": "Renew the domain"})
        last = ask("step", type="call_tool", tool_name="submit", arguments={"answer": "Saved."})
    assert (last["done"], last["reward"]) == (True, 1.0)


def install_new(env, folder, name, kind):
    env.run("worldhost", "new", name, "--kind", kind, cwd=folder)
    assert "pytest" in list(follow_readme(env, folder / name))


def test_a_lint_plugins_finding_is_shown_by_check(env, tmp_path):
    install_new(env, tmp_path, "acme", "lint")
    env.run("worldhost", "new", "wordy", cwd=tmp_path)
    tools = tmp_path / "wordy/wordy/tools/notes.py"
    tools.write_text(tools.read_text().replace("def get_note", f"def get_{'long_' * 9}note"))
    checked = env.run("worldhost", "check", "--strict", cwd=tmp_path / "wordy", check=False)
    assert checked.returncode == 1
    assert re.search(r"ACME001 warning wordy/tools/notes.py:\d+ ", checked.stdout)


def test_a_middleware_plugin_runs_where_it_is_named(env, tmp_path):
    install_new(env, tmp_path, "acme-budget", "middleware")
    script = (
        "import worldhost\n"
        "world = worldhost.load_world('projecttracker')\n"
        "with world.instance(middleware={'acme_budget': {'calls': 0}}) as instance:\n"
        "    instance.call(world.list_tools()[0]['name'])"
    )
    assert "all 0 calls have been used" in env.run("python", "-c", script, check=False).stderr


def test_a_transport_plugin_is_served_once_enabled(env, tmp_path):
    install_new(env, tmp_path, "oneshot", "transport")
    body = {
        "reset": {"fixture": "small_startup"},
        "calls": [{"tool": "get_issue", "arguments": {"key": "ENG-12"}}],
    }
    with served(env, "projecttracker", "--enable", "oneshot") as address:
        answer = httpx.post(f"http://{address}/oneshot", json=body, trust_env=False)
    assert answer.json()["outcomes"][0]["result"]["key"] == "ENG-12"
