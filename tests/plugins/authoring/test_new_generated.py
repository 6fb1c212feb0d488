"""What `new --openapi` and `new --database` write, on inputs that are as awkward as can be."""

import importlib
import json
import sys
from contextlib import contextmanager

import pytest

from environments import ROOT
from fake_distributions import add_distribution
from worldhost import ToolError
from worldhost.command import main
from worldhost_http import Request, send

API = ROOT / "tests/support/awkward_api.yaml"
DATABASE = ROOT / "tests/support/awkward_database.sql"


@contextmanager
def generated(folder, name, *flags):
    assert main(["new", name, "--dir", str(folder), *map(str, flags)]) == 0
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder / name)
        yield importlib.import_module(name).world
    for module in [each for each in sys.modules if each.partition(".")[0] == name]:
        del sys.modules[module]


def over_http(instance):
    def request(method, path, data=None):
        body = b"" if data is None else json.dumps(data).encode()
        path, _, query = path.partition("?")
        return send(
            instance, Request(method, path, query, {"content-type": "application/json"}, body)
        )

    return request


def test_the_operations_of_an_api_work(tmp_path):
    with generated(tmp_path, "odd_api", "--openapi", API) as world, world.instance() as instance:
        http = over_http(instance)
        sent = {
            "name": '"""',
            "from": "'); DROP TABLE classes; --",
            "order": None,
            "userName": "a",
            "user_name": "b",
            "row": {"str": "x", "list": [{"list": [{"str": "deep"}]}]},
            "名前": 1.5,
            '2fa"; --': [1, "two", {"three": None}],
        }
        response = http("POST", "/v2/classes", sent | {"secret": "s", "id": "mine"})
        made = response.data["data"]
        assert response.status == 201 and made.items() >= sent.items() and "secret" not in made
        assert made["id"].startswith("cls_") and made["ctx"] is True
        assert made["createdAt"][:10] == instance.clock.iso()[:10] and made["updated"] > 10**9
        assert http("GET", made["self"]).data["data"] == made
        changed = http("PATCH", made["self"], {"name": "B", "order": 3}).data["data"]
        assert changed | {"updated": 0} == made | {"name": "B", "order": 3, "updated": 0}
        assert http("POST", "/v2/classes", {"name": "C", "from": "else"}).status == 400

        for name in "DE":
            http("POST", "/v2/classes", {"name": name, "from": "no"})
        assert http("PUT", "/v2/classes", {"ID": made["id"], "name": "B"}).status == 204
        first = http("GET", "/v2/classes").data
        rest = http("GET", f"/v2/classes?cursor={first['paging']['next_cursor']}").data
        assert [each["name"] for each in first["data"] + rest["data"]] == ["B", "D", "E"]
        assert rest["paging"] == {"total": 3}
        assert http("GET", "/v2/classes?from=no,now").data["paging"]["total"] == 2

        issues = f"{made['self']}/issues"
        for title in "xyz":
            issue = http("POST", f"{issues}.json", {"issue": {"title": title}}).data
        assert issue == {"number": 3, "title": "z", "state": "open"}
        assert http("GET", f"{issues}.json?page=2&per_page=2").data == [issue]
        assert http("GET", f"{rest['data'][0]['self']}/issues/3.json").status == 404
        assert http("GET", f"{issues}.json?state=closed").data == []
        for body in "12":
            comment = http("POST", f"{issues}/3/comments/", {"body": body}).data
        following = http("GET", http("GET", f"{issues}/3/comments/?limit=1").data["next"]).data
        assert (following["results"], following["next"], following["count"]) == ([comment], None, 2)
        assert http("GET", f"/v2/comments/{comment['id']}").data == comment

        for value in (True, "on"):
            put = http("PUT", "/v2/t/sqlite_settings/k", {"kind": "text", "value": value}).data
            assert put == {"key": "k", "kind": "text", "value": value}

        assert http("POST", f"{made['self']}:archive", []).status == 501
        assert not [each for each in world.list_tools() if "archive" in each["name"]]
        assert http("DELETE", made["self"]).data == {"id": made["id"], "deleted": True}
        assert http("GET", made["self"]).data["error"]["status"] == 404
        assert http("GET", f"/v2/comments/{comment['id']}").status == 404
        assert http("POST", f"{issues}.json", {"issue": {"title": "late"}}).status == 404
        assert world.tools["import_"].description.startswith('Ends a docstring: """; raise')


def test_the_tools_of_a_database_work(tmp_path):
    flags = "--database", DATABASE, "--mask", "class.from"
    with generated(tmp_path, "odd_db", *flags) as world, world.instance(fixture="base") as instance:
        call = instance.call

        def refusal(tool, **arguments):
            with pytest.raises(ToolError) as raised:
                call(tool, **arguments)
            return raised.value.code

        first = call("get_class", id=1)
        assert (first["picture"], first["ctx"], first["limit"]) == ("AP8=", True, 1.5)
        assert call("update_class", id=1, picture=None) == first | {"picture": None}
        made = call("create_class", from_="new", limit_=2)
        assert made["id"] == 3 and made["made"][:10] == instance.clock.iso()[:10]
        assert call("list_classes", limit_=2, limit=1)["total"] == 2
        assert call("create_class", from_="last", id=2**63 - 1)["id"] == 2**63 - 1
        assert call("create_class", from_="after the last")["id"] == 4
        assert call("get_order_line", class_id=1, line=2)["select"] == "${x} ' --"
        assert call("update_link", a=1, b="AQ==", new_b="Ag==") == {"a": 1, "b": "Ag=="}
        assert refusal("create_class", from_="new") == "CONFLICT"
        assert refusal("delete_class", id=1) == "CONFLICT"
        assert refusal("create_order_line", class_id=9, line=1) == "INVALID_INPUT"
        assert refusal("get_class", id=2**64) == "INVALID_INPUT"
        assert refusal("get_class", id=9) == "NOT_FOUND"
    written = b"".join(each.read_bytes() for each in tmp_path.rglob("*") if each.is_file())
    assert b"real.example" not in written
    assert "not kept: the view recent" in (tmp_path / "odd_db/README.md").read_text()


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        (["--openapi", API, "--only", "/v3/*"], "--only '/v3/*' fits no path"),
        (["--openapi", DATABASE], "awkward_database.sql: it has no `openapi`"),
        (["--openapi", API, "--database", DATABASE], "not both"),
        (["--openapi", API, "--mask", "a.b"], "only with --database"),
        (["--openapi", API, "--kind", "lint"], "leave --kind out"),
        (["--only", "/a"], "only with --openapi"),
        (["--database", DATABASE, "--mask", "class.none"], "--mask names"),
    ],
)
def test_a_refusal_says_why_and_leaves_nothing(cli, tmp_path, flags, wanted):
    result = cli("new", "refused", "--dir", tmp_path, *flags)
    assert result.code != 0 and wanted in result.err
    assert list(tmp_path.iterdir()) == []


READER = """
    import worldhost

    @worldhost.hookimpl(tryfirst=True)
    def worldhost_read_api(path):
        if path.suffix == ".routes":
            return {"paths": {line: {"get": {}} for line in path.read_text().split()}}
"""


def test_another_distribution_can_read_another_format(cli, tmp_path, monkeypatch):
    add_distribution(tmp_path / "site", "route_lists", ["api_readers:routes"], READER)
    monkeypatch.syspath_prepend(tmp_path / "site")
    (tmp_path / "api.routes").write_text("/ping /users/{id}/avatar")
    result = cli("new", "listed", "--dir", tmp_path, "--openapi", tmp_path / "api.routes")
    assert "0 working tools, 2 unwritten tools (501)" in result.out, result.err
    assert "def get_users_by_id_avatar(" in (tmp_path / "listed/listed/tools/users.py").read_text()


def test_a_patch_with_the_schema_of_the_item_takes_any_part_of_it(tmp_path):
    fields = {"id": {"type": "integer"}, "name": {"type": "string"}, "room": {"type": "string"}}
    body = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Shelf"}}}}
    operation = {"requestBody": body, "responses": {"200": body}}
    key = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}
    paths = {
        "/shelves": {"post": operation},
        "/shelves/{id}": {"parameters": [key], "patch": operation},
    }
    schemas = {"Shelf": {"type": "object", "required": ["name"], "properties": fields}}
    file = tmp_path / "api.json"
    file.write_text(
        json.dumps({"openapi": "3.0.0", "paths": paths, "components": {"schemas": schemas}})
    )
    with generated(tmp_path, "shelving", "--openapi", file) as world, world.instance() as instance:
        instance.call("create_shelf", name="Top")
        patched = over_http(instance)("PATCH", "/shelves/1", {"room": "Hall"})
    assert patched.data == {"id": 1, "name": "Top", "room": "Hall"}
