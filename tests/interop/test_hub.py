"""What `hub` writes. No image is built: the Dockerfile's commands run in a clean environment."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import pytest

from environments import run
from worldhost_openenv import Client

pytestmark = pytest.mark.timeout(900)

# The steps of `openenv push` that come before it logs in, and the copy that it would upload.
STAGE = """
import importlib, pathlib, sys
push = importlib.import_module("openenv.cli.commands.push")
folder, staged = map(pathlib.Path, sys.argv[1:])
name, _ = push._validate_openenv_directory(folder)
push._prepare_staging_directory(folder, name, staged, push._load_ignore_patterns(folder, None))
"""


@pytest.fixture(scope="module")
def validator(make_env):
    return make_env("openenv==0.10.0")


@contextmanager
def container(make_env, validator, folder):
    """Install and start what a push would upload, as its Dockerfile says, with a token."""
    image = make_env("pip")
    app = image.path / "app"
    validator.run("python", "-c", STAGE, folder, app)
    (page,) = re.findall(r"^base_path: (.*)", (app / "README.md").read_text(), re.MULTILINE)
    dockerfile = (app / "Dockerfile").read_text()
    variables = os.environ | {
        "PATH": f"{image.path / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "WORLDHOST_SERVER__TOKEN": "s3cret",
        **dict(re.findall(r"^ENV (\w+)=(.*)", dockerfile, re.MULTILINE)),
    }
    (install,) = re.findall(r"^RUN (.*pip install.*)", dockerfile, re.MULTILINE)
    installed = run("sh", "-c", install, cwd=app, env=variables)
    assert not re.search("(Collecting|Downloading) worldhost", installed.stdout)
    command = json.loads(re.search(r"^CMD (.*)", dockerfile, re.MULTILINE)[1])
    with subprocess.Popen(
        [*command, "--port", "0"], cwd=app, env=variables, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            shown = httpx2.get(url + page, headers={"Host": "me-world.hf.space"}, trust_env=False)
            assert shown.status_code == 200 and "<h1>" in shown.text
            assert "frame" not in str(shown.headers), "a Space shows its page in a frame"
            with Client(url, token="s3cret") as client:
                yield client
        finally:
            server.terminate()
    assert server.returncode == 0


def test_a_bundled_world_from_the_checkout(make_env, validator, tmp_path):
    run(sys.executable, "-m", "worldhost", "hub", "projecttracker", "--dir", tmp_path / "space")
    validator.run("openenv", "validate", tmp_path / "space", "--level", "static")
    with container(make_env, validator, tmp_path / "space") as client:
        client.reset("small_startup")
        assert client.call("get_issue", key="ENG-12")["key"] == "ENG-12"


@pytest.mark.parametrize("from_its_project", [True, False])
def test_a_new_world_from_an_installed_worldhost(
    make_env, wheel, validator, tmp_path, from_its_project
):
    author = make_env(wheel)
    author.run("worldhost", "new", "help-desk", cwd=tmp_path)
    folder = tmp_path / "help-desk"
    if from_its_project:
        author.run("worldhost", "hub", cwd=folder)
    else:
        author.install(folder)
        folder = tmp_path / "space"
        author.run("worldhost", "hub", "help-desk", "--dir", folder)
    validator.run("openenv", "validate", folder, "--level", "static")
    with container(make_env, validator, folder) as client:
        client.reset()
        assert client.call("add_note", text="Hello")["text"] == "Hello"


def test_a_project_named_as_its_package_still_passes_its_checks(make_env, wheel, tmp_path):
    author = make_env(wheel, "pytest")
    author.run("worldhost", "new", "notes", cwd=tmp_path)
    author.run("worldhost", "hub", cwd=tmp_path / "notes")
    author.run("pytest", cwd=tmp_path / "notes")
    author.run("worldhost", "check", cwd=tmp_path / "notes")
    author.run("python", "-c", "from notes.world import world", cwd=tmp_path)
