"""Installed as users install it, into clean environments outside the checkout."""

import contextlib
import shutil
import subprocess
import sys
import textwrap

import httpx
import pytest

from environments import ROOT, run
from worldhost_openenv import Client

PYPROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "{name}"
version = "1.0"
[project.entry-points."worldhost.{kind}"]
{name} = "{name}"
"""
THIRD_PARTIES = {
    ("worlds", "tally"): """
        import worldhost
        world = worldhost.World("tally", "1", "CREATE TABLE marks (id INTEGER PRIMARY KEY) STRICT")
        @world.tool
        def mark(ctx) -> int:
            return ctx.db.execute("INSERT INTO marks DEFAULT VALUES").last_rowid
        @worldhost.hookimpl
        def worldhost_world():
            return world
    """,
    ("middleware", "times"): """
        import worldhost
        @worldhost.hookimpl
        def worldhost_middleware():
            return {"times": lambda by: lambda ctx, call, next_: next_(ctx, call) * by}
    """,
    ("transports", "greet"): """
        import pydantic, starlette.routing, worldhost
        from worldhost.transport import Transport, json_response
        class Options(pydantic.BaseModel):
            word: str = "hello"
        def routes(site, options):
            async def greet(request):
                return json_response([options.word, site.world.name])
            return [starlette.routing.Route("/greet", greet)]
        @worldhost.hookimpl
        def worldhost_transport():
            return Transport(options=Options, routes=routes)
    """,
    ("transports", "faulty"): "import a_module_that_is_missing",
}


@contextlib.contextmanager
def serving(env, *arguments):
    command = [env.bin("worldhost"), "serve", *arguments, "--port", "0"]
    with subprocess.Popen(command, cwd=env.path, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()
    assert server.returncode == 0


def assert_serves_project_tracker(env):
    with serving(env, "projecttracker") as url, Client(url) as client:
        client.reset(fixture="agency")
        assert client.call("get_issue", key="ENG-12")["key"] == "ENG-12"
        assert httpx.get(f"{url}/console", follow_redirects=True).is_success


@pytest.fixture(scope="module")
def installed(make_env, wheel):
    return make_env(wheel, "pip")


def test_from_a_wheel(installed):
    assert_serves_project_tracker(installed)
    assert (
        installed.path / installed.run("worldhost", "docs").stdout.strip() / "README.md"
    ).exists()


def test_from_a_git_url(make_env, tmp_path):
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        if (ROOT / name).exists():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in ("init", "add .", "commit -m all"):
        run(*git, *words.split(), cwd=tmp_path)
    assert_serves_project_tracker(make_env(f"git+file://{tmp_path}"))


def test_the_company_world_writes_to_three_stores(installed):
    installed.run("python", "-m", "pip", "install", ROOT / "worlds/company")
    with serving(installed, "company", "--fixture", "trading") as url, Client(url) as client:
        client.reset()
        client.call("handle_complaint", order_number=1001, reason="Dented")
        log = client.state()["state"]["db"]["log"]
    assert [record["world"] for record in log] == ["main", "payments", "shop"]


def test_third_party_distributions(make_env, environments, wheel, tmp_path):
    for (kind, name), source in THIRD_PARTIES.items():
        (tmp_path / name / name).mkdir(parents=True)
        (tmp_path / name / "pyproject.toml").write_text(PYPROJECT.format(name=name, kind=kind))
        (tmp_path / name / name / "__init__.py").write_text(textwrap.dedent(source))
    freeze = "from tally import world; i = world.instance(); i.call('mark'); i.freeze('one', '')"
    run(sys.executable, "-c", freeze, cwd=tmp_path / "tally")
    env = make_env(wheel, *(environments.build_wheel(tmp_path / name) for _, name in THIRD_PARTIES))

    def second_mark(url):
        with Client(url) as client:
            client.reset(fixture="one")
            return client.call("mark")

    with serving(env, "tally") as url:
        assert (second_mark(url), httpx.get(f"{url}/greet").status_code) == (2, 404)
    config = 'worlds = ["tally"]\nmiddleware.times.by = 10\n'
    config += '[transports.greet]\nenabled = true\nword = "hi"'
    (env.path / "worldhost.toml").write_text(config)
    with serving(env) as url:
        assert (second_mark(url), httpx.get(f"{url}/greet").json()) == (20, ["hi", "tally"])
    asked = env.run("worldhost", "serve", "--enable", "faulty", check=False)
    assert asked.returncode == 1
    assert "faulty 1.0" in asked.stderr and "__init__.py:1" in asked.stderr
