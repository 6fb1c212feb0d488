"""Worlds that `worldhost new` writes from real descriptions and databases, and real clients."""

import json
import os
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from environments import ROOT, run
from postgres_server import PASSWORD, running_postgres
from worldhost import load_world

SUPPORT = ROOT / "tests" / "support"
SHARED = ROOT.parent / "shared"
APIS = Path(os.environ.get("WORLDHOST_OPENAPI_DATA") or SHARED / "openapi")
CHINOOK = Path(os.environ.get("WORLDHOST_CHINOOK_DATA") or SHARED / "databases")
SOURCES = {
    "gen_petstore": ["--openapi", APIS / "petstore.yaml"],
    "gen_twilio": ["--openapi", APIS / "twilio_conversations.json"],
    "gen_slack": ["--openapi", APIS / "slack.json"],
    "gen_odd_api": ["--openapi", SUPPORT / "awkward_api.yaml"],
    "gen_chinook": ["--database", CHINOOK / "chinook.sqlite"],
    "gen_odd_db": ["--database", SUPPORT / "awkward_database.sql"],
}


def python(*arguments, **options):
    return run(sys.executable, "-m", *arguments, **options)


def require(path):
    if not path.exists():
        pytest.skip(f"{path.name} is not in WORLDHOST_OPENAPI_DATA or WORLDHOST_CHINOOK_DATA")
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("generated")


@pytest.fixture(scope="module")
def project(folder):
    """`project(name)` makes it once, and gives what `new --json` printed."""
    made = {}

    def make(name, *flags):
        if name not in made:
            flags = flags or (SOURCES[name][0], require(SOURCES[name][1]))
            printed = python("worldhost", "new", name, "--dir", folder, *flags, "--json").stdout
            made[name] = json.loads(printed)
        return made[name]

    return make


@pytest.fixture
def world_of(project, monkeypatch):
    def load(name, *flags):
        monkeypatch.syspath_prepend(project(name, *flags)["directory"])
        return load_world(f"{name}:world")

    return load


@pytest.fixture(scope="module")
def clients(make_env):
    return make_env("schemathesis==4.32.5", "twilio==9.14.1")


def http_url(server, **reset):
    return httpx.post(f"{server.url}/episodes", json=reset).raise_for_status().json()["http_url"]


def test_the_generated_projects_are_typed(project, tmp_path):
    # One run of mypy for all, so each project's tests become a package with a name of its own.
    names = [name for name, (_, source) in SOURCES.items() if source.exists()]
    with ThreadPoolExecutor(2) as pool:
        folders = [Path(made["directory"]) for made in pool.map(project, names)]
    for name, source in zip(names, folders, strict=True):
        shutil.copytree(source / name, tmp_path / name)
        shutil.copytree(source / "tests", tmp_path / f"{name}_tests")
        (tmp_path / f"{name}_tests" / "__init__.py").touch()
    python("mypy", "--strict", "--cache-dir", os.devnull, ".", cwd=tmp_path)


@pytest.mark.parametrize("name", SOURCES)
def test_a_generated_project_is_clean(project, name):
    made = project(name)
    compare = SOURCES[name] if "--openapi" in SOURCES[name] else []
    commands = [
        ["pytest", "-q"],
        ["ruff", "check", "."],
        ["ruff", "format", "--check", "."],
        ["worldhost", "check", "--json", *compare],
    ]
    with ThreadPoolExecutor(2) as pool:
        *_, checked = pool.map(lambda words: python(*words, cwd=made["directory"]), commands)
    findings = json.loads(checked.stdout)
    codes = [each["code"] for each in findings["findings"] if each["code"] != "WH712"]
    assert codes == ["WH702"] * made["counts"]["unwritten"]


def test_how_much_of_each_description_works(project):
    counts = {name: project(name)["counts"] for name in ("gen_petstore", "gen_twilio", "gen_slack")}
    assert {name: (each["working"], each["unwritten"]) for name, each in counts.items()} == {
        "gen_petstore": (12, 7),
        "gen_twilio": (89, 14),
        "gen_slack": (0, 174),
    }
    flags = *SOURCES["gen_twilio"], "--only", "/v1/Conversations*", "--only", "FetchUser"
    assert project("gen_part", *flags)["counts"]["tables"] == 6


PET = {
    "id": 2**63 - 1,
    "name": "Rex",
    "category": {"id": 1, "name": "Dogs"},
    "photoUrls": ["a", "é"],
    "tags": [{"id": 2, "name": "old"}],
    "status": "pending",
}
ORDER = {
    "id": 5,
    "petId": 7,
    "quantity": 0,
    "shipDate": "2026-06-01T09:00:00.123+02:00",
    "status": "placed",
    "complete": False,
}
USER = {"id": 3, "username": "a/b c", "firstName": "A", "lastName": "B", "email": "a@example.com"}
USER |= {"password": "007", "phone": "1", "userStatus": 2}


def test_every_field_of_the_petstore_survives_a_round_trip(world_of, serve):
    with httpx.Client(base_url=http_url(serve(world_of("gen_petstore")))) as http:
        for path, key, sent in (
            ("/pet", PET["id"], PET),
            ("/store/order", 5, ORDER),
            ("/user", "a%2Fb%20c", USER),
        ):
            assert http.post(path, json=sent).json() == sent
            assert http.get(f"{path}/{key}").json() == sent
            assert http.post(path, json=sent).status_code == 409
        other = PET | {"name": "Max", "category": {"name": "Cats"}, "tags": [], "status": "sold"}
        assert http.put("/pet", json=other).json() == other
        assert http.post(f"/pet/{PET['id']}?status=available").json()["name"] == "Max"
        assert http.get(f"/pet/{PET['id']}").json() == other | {"status": "available"}
        assert http.put("/pet", json=other | {"id": 404}).status_code == 404
        assert http.post("/pet", json={"name": "New", "photoUrls": []}).json()["id"] == 1
        renamed = USER | {"username": "ada", "userStatus": 0}
        assert http.put("/user/a%2Fb%20c", json=renamed).status_code == 200
        assert http.get("/user/ada").json() == renamed
        assert http.delete("/store/order/5").status_code == 200
        assert http.get("/store/order/5").status_code == 404
        assert http.get("/store/inventory").status_code == 501


def test_schemathesis_finds_no_fault_in_the_petstore(world_of, serve, clients, tmp_path):
    url = http_url(serve(world_of("gen_petstore")), fixture="starter")
    (tmp_path / "schemathesis.toml").write_text(
        '[checks.not_a_server_error]\nexpected-statuses = ["2xx", "4xx", "501"]\n'
    )
    flags = ["--url", url, "--seed", "1", "--max-examples", "5", "--generation-database", "none"]
    flags += ["--checks", "not_a_server_error,response_schema_conformance", "--max-redirects", "0"]
    flags += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
    done = clients.run("st", "run", APIS / "petstore.yaml", *flags, cwd=tmp_path)
    assert "Tested: 19" in done.stdout, done.stdout


def test_the_twilio_sdk_drives_conversations_and_messages(world_of, serve, clients):
    url = http_url(serve(world_of("gen_twilio")))
    assert clients.run("python", "-P", SUPPORT / "twilio_conversations.py", url).stdout == "done\n"


def listed(world, tool):
    rows, cursor = [], None
    with world.instance(fixture="base") as instance:
        while cursor or not rows:
            page = instance.call(tool, limit=500, cursor=cursor)
            rows, cursor = rows + page["items"], page["next_cursor"]
    return sorted(repr(list(row.values())) for row in rows)


def list_tools(world):
    """Each list tool, by the name that its table has without capitals or underscores."""
    names = [name for name in world.tools if name.startswith("list_")]
    return {name[5:-1].replace("_", ""): name for name in names}


def test_the_tools_give_every_row_of_chinook_from_sqlite(world_of):
    world, total = world_of("gen_chinook"), 0
    address = f"{(CHINOOK / 'chinook.sqlite').as_uri()}?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as source:
        for table, tool in list_tools(world).items():
            rows = source.execute(f"SELECT * FROM {table}").fetchall()
            assert listed(world, tool) == sorted(repr(list(row)) for row in rows)
            total += len(rows)
    assert total == 15_607


def test_the_tools_give_every_row_of_chinook_from_postgres(world_of, project):
    script = require(CHINOOK / "chinook_postgres.sql").read_text(encoding="utf-8")
    with running_postgres() as server:
        server.psql("postgres", script)
        url = server.url("chinook_serial")
        world = world_of("gen_postgres", "--database", url)
        tools = list_tools(world)
        names = server.psql("chinook_serial", "SELECT relname FROM pg_stat_user_tables").split()
        for name in names:
            theirs = json.loads(server.psql("chinook_serial", f"SELECT json_agg(t) FROM {name} t"))
            # JSON puts a T where PostgreSQL's own text has a space.
            rows = [
                [v.replace("T", " ") if k.endswith("_date") else v for k, v in row.items()]
                for row in theirs
            ]
            assert listed(world, tools[name.replace("_", "")]) == sorted(map(repr, rows))
        flags = "--tables", "invoice", "--sample", "3", "--mask", "customer.email"
        part = project("gen_sample", "--database", url, *flags)
    assert (len(names), part["counts"]["tables"]) == (11, 3)
    for made in (project("gen_postgres"), part):
        python("pytest", "-q", cwd=made["directory"])
        python("worldhost", "check", "--strict", cwd=made["directory"])
        files = [each for each in Path(made["directory"]).rglob("*") if each.is_file()]
        secrets = PASSWORD.encode(), url.partition("@")[0].encode()
        assert not [each for each in files for secret in secrets if secret in each.read_bytes()]


def test_an_installed_worldhost_writes_a_world_that_installs(make_env, environments, wheel):
    env = make_env(wheel)
    env.run("worldhost", "new", "odd", *SOURCES["gen_odd_api"], "--dir", "source")
    env.install(environments.build_wheel(env.path / "source" / "odd"))
    assert "WH702" in env.run("worldhost", "check", "odd").stdout
    done = env.run("worldhost", "call", "odd", "list_", "--fixture", "starter")
    assert "cls_0123456789abcdef" in done.stdout
