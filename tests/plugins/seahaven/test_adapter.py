import importlib.util
import json
import shutil
import sys

import pytest

import worldhost
from worldhost_http import Request, send

NOW = "2026-06-01T09:00:00.000Z"
SHOP = "seahaven/seahaven_shop"


@pytest.fixture
def world():
    return worldhost.load_world(SHOP)


@pytest.fixture
def inst(world):
    with world.instance(now=NOW, clock_mode="fixed", startup={"clerk": "ada"}) as instance:
        yield instance


def test_hooks_middleware_and_tools_get_seahavens_context(inst):
    assert inst.call(sys.modules["seahaven_shop"].order, note="tea") == {
        "charge": 1,
        "arguments": {"note": "tea", "amount": 5},
        "typed": {"note": "tea", "amount": 5},
        "started": ["ada", None, "bytes"],
    }
    with pytest.raises(worldhost.ToolError, match="amount") as caught:
        inst.call("order", note="tea", amount="5")
    assert caught.value.code == "REFUSED"


def test_sql_spells_now_as_seahaven_does_also_in_a_fork(inst):
    times = [NOW, "2026-05-31T09:00:00.000Z", NOW, "2026-06-01", "2020-01-02T03:04:05.000Z", None]
    inst.call("order", note="tea")
    with inst.fork() as fork:
        assert inst.call("times") == fork.call("times") == [times, times]
    assert inst.call("run_sql", query="SELECT at, datetime() FROM orders")["rows"] == [[NOW, NOW]]


def test_sql_outside_tools_spells_now_the_same(world):
    insert = "INSERT INTO orders (note) VALUES (datetime('now'))"
    world.build_fixture("one", "An order.", lambda ctx: ctx.db.execute(insert), now=NOW)
    with world.instance("one", clock_mode="fixed", setup_sql=insert) as inst:
        rows = inst.inspect().rows("SELECT note, at, CURRENT_TIMESTAMP AS now FROM orders")
    assert rows == [{"note": NOW, "at": NOW, "now": NOW}] * 2
    seeded = sys.modules["seahaven"].World(
        "seeded", "1", "CREATE TABLE t (at TEXT PRIMARY KEY); INSERT INTO t VALUES (datetime())"
    )
    with seeded.instance(now=NOW) as inst:
        assert inst.inspect().rows("SELECT at FROM t") == [{"at": NOW}]


def test_the_sandbox_reaches_only_its_tables(inst):
    inst.call("order", note="a")
    inst.call("order", note="b")
    assert inst.call("query", sql="SELECT note FROM orders") == [["note"], [["a"]], True]
    with pytest.raises(worldhost.DbError):
        inst.call("query", sql="DELETE FROM orders")


def test_the_state_formats_keep_their_names(inst):
    inst.call("order", note="a")
    inst.call("pay_charge", amount=1)
    state = inst.state()
    assert (state["format"], len(state["state"]["calls"])) == ("seahaven.state+calls/1", 2)
    assert len(inst.state("seahaven.state/1")["state"]["db"]["log"]) == 3
    assert len(inst.state("seahaven.state+last_step/1")["state"]["db"]["log"]) == 1


def test_fixtures_are_frozen_listed_and_verified(world, inst):
    from seahaven import fixtures

    inst.call("order", note="a")
    frozen = fixtures.freeze(inst, "one", "An order.", fixtures_dir=world.fixtures_dir)
    assert fixtures.load_all(world.fixtures_dir) == {"one": fixtures.load(frozen.directory)}
    fixtures.verify(frozen)
    frozen.state_path.unlink()
    frozen.state_path.write_bytes(b"other")
    with pytest.raises(worldhost.WorldBug, match=r"state\.sqlite"):
        fixtures.verify(frozen)


@pytest.mark.parametrize(
    ("package", "fixtures"),
    [("src/made", "fixtures"), ("site-packages/made", "site-packages/fixtures")],
)
def test_fixtures_are_where_seahaven_keeps_them(tmp_path, monkeypatch, package, fixtures):
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / package).mkdir(parents=True)
    source = "import seahaven\nworld = seahaven.World('w', '1', '')"
    (tmp_path / package / "__init__.py").write_text(source)
    monkeypatch.syspath_prepend((tmp_path / package).parent)
    assert worldhost.load_world("seahaven/made").fixtures_dir == tmp_path / fixtures
    del sys.modules["made"]


def test_a_named_handler_runs_outside_the_worlds_middleware(world):
    served = worldhost.load_world(f"{SHOP}+seahaven_shop:handle")
    assert served is worldhost.load_world(f"{SHOP}+seahaven_shop:handle")
    assert "http_request" not in world.tools
    with served.instance() as inst:
        assert send(inst, Request("GET", "/a%20b")).data == ["GET", "/a b", None, None]
        with pytest.raises(worldhost.WorldBug, match="asked to"):
            send(inst, Request("GET", "/c", headers={"x-fail": "1"}))
        assert [record.after["note"] for record in inst.diff()] == ["/a b"]


def test_commands_take_the_name(cli):
    ran = cli("call", SHOP, "pay_charge", "amount=3", "--json")
    assert ran.code == 0, ran.err
    assert json.loads(ran.out)["result"] == 1


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("import seahaven.openenv", "seahaven.openenv"),
        ("from seahaven.sandbox import refusal_kind", "seahaven.sandbox.refusal_kind"),
        ("seahaven.Nothing", "seahaven.Nothing"),
        ("seahaven.http.serve(world, None)", "seahaven.http.serve"),
        ("world.composition()", "World.composition"),
        ("world.tools['order'].params", "Tool.params"),
        ("world.instance().seed", "Instance.seed"),
        ("world.instance(control_tools=True)", "control_tools"),
        ("seahaven.sandbox.Authorizer([], functions=['abs'])", "an Authorizer"),
    ],
)
def test_what_is_lacking_is_named(world, code, named):
    with pytest.raises(Exception, match=f"does not offer {named}"):
        exec(code, {"seahaven": sys.modules["seahaven"], "world": world})


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("seahaven", "seahaven/PACKAGE"),
        ("seahaven/no_such_package", "no module named 'no_such_package'"),
        (f"{SHOP}:handle", "not a seahaven.World"),
        (f"{SHOP}+", "package.module:name"),
        (f"{SHOP}+seahaven_shop:FIXTURES", "not an HTTP handler"),
    ],
)
def test_a_wrong_name_says_how_to_write_it(name, cause):
    with pytest.raises(worldhost.PluginError, match=cause):
        worldhost.load_world(name)


def test_an_installed_seahaven_is_left_alone_until_a_world_is_named(tmp_path, monkeypatch):
    (tmp_path / "seahaven").mkdir()
    (tmp_path / "seahaven/__init__.py").write_text("installed = True")
    (tmp_path / "seahaven/http.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("worldhost_seahaven.plugin")
    importlib.import_module("seahaven.http")
    assert importlib.import_module("seahaven").installed
    assert worldhost.load_world(SHOP).name == "shop"
    assert not hasattr(importlib.import_module("seahaven"), "installed")


@pytest.mark.parametrize("handler", ["+seahaven_shop:handle", ":world+.routes:handle"])
def test_hub_packs_the_world_whatever_its_name_holds(cli, tmp_path, monkeypatch, handler):
    package = tmp_path / "seahaven_shop"
    package.mkdir()
    shutil.copy(importlib.util.find_spec("seahaven_shop").origin, package / "__init__.py")
    (package / "routes.py").write_text("from seahaven_shop import handle")
    monkeypatch.syspath_prepend(tmp_path)
    ran = cli("hub", SHOP + handler, "--dir", tmp_path / "elsewhere")
    assert "'seahaven_shop' is neither installed" in ran.err
    assert cli("hub", SHOP + handler, "--dir", tmp_path).code == 0
    assert f'"serve", "{SHOP}{handler}"' in (tmp_path / "Dockerfile").read_text()


def test_bulk_gives_seahavens_context(inst):
    handle = sys.modules["seahaven_shop"].handle
    with inst.bulk() as ctx:
        response = handle(ctx, sys.modules["seahaven.http"].HttpRequest("GET", "/a"))
    assert json.loads(response.body) == ["GET", "/a", None, None]
    assert inst.inspect().one("SELECT at FROM orders") == {"at": NOW}
