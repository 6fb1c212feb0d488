import copy
import gzip
import json
import sys
import zlib
from dataclasses import dataclass
from datetime import date
from typing import Literal

import httpx
import pytest
from pydantic.alias_generators import to_pascal
from typing_extensions import TypeAliasType

import worldhost
from worldhost import Scenario, ToolError, World, WorldBug, expect
from worldhost.helpers import wait
from worldhost.lint import Subject
from worldhost_http import (
    BASE_URL,
    Api,
    File,
    Request,
    Response,
    lints,
    mount,
    paginate,
    routes,
    send,
)

SCHEMA = "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT, author TEXT) STRICT"


@dataclass
class Line:
    sku: str
    count: int = 1


def echo(
    ctx,
    number: int | None = None,
    ratio: float = 0.0,
    flag: bool = False,
    name: str | int = "",
    limit: int | Literal["all"] = "all",
    day: date | None = None,
    ids: list[int] | None = None,
    counts: dict[str, int] | None = None,
    lines: list[Line] | None = None,
    file: File | None = None,
    files: list[File] | None = None,
):
    return ctx.call.arguments


def routed(function, spec="GET POST /it", api=None, **options):
    world = World("w", "1", SCHEMA)
    Api(world, **api or {}).route(spec, **options)(world.tool(function))
    return world


def ask(instance, method, target, **options):
    """Send what httpx would."""
    built = httpx.Request(method, f"http://x{target}", **options)
    path, _, query = built.url.raw_path.decode().partition("?")
    return send(instance, Request(method, path, query, built.headers.multi_items(), built.read()))


def once(world, method, target, **options):
    with world.instance() as instance:
        return ask(instance, method, target, **options)


def notes(**options):
    world = World("notes", "1", SCHEMA)
    api = Api(world, **options)

    @api.route("POST /notes", status=201)
    @world.tool
    def add_note(ctx, text: str):
        ctx.db.execute("INSERT INTO notes (text, author) VALUES (?, ?)", text, ctx.actor)
        return {"text": text, "author": ctx.actor, "url": f"{BASE_URL}/notes"}

    @api.route("DELETE /notes/{id}", status=204)
    @world.tool
    def delete_note(ctx, id: int) -> None:
        if not ctx.db.execute("DELETE FROM notes WHERE id = ?", id).rowcount:
            raise ToolError("not_found", "no such note")

    @api.route("GET /notes", public=True)
    @world.tool(hidden=True)
    def list_notes(ctx):
        return [row["text"] for row in ctx.db.rows("SELECT text FROM notes")]

    return world, api


ECHO = routed(echo)


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("number=-7&ratio=1.5e1&flag=True", {"number": -7, "ratio": 15.0, "flag": True}),
        ("name=007&limit=5&flag=0", {"name": "007", "limit": 5, "flag": False}),
        ("number=&day=&limit=all", {"number": None, "day": None, "limit": "all"}),
        ("number=1&number=2&day=2026-01-02", {"number": 2, "day": "2026-01-02"}),
        ("ids=1", {"ids": [1]}),
        ("ids=", {"ids": []}),
        ("ids=1&ids=2", {"ids": [1, 2]}),
        ("ids[]=1&ids[]=2", {"ids": [1, 2]}),
        ("ids[10]=1&ids[9]=2", {"ids": [2, 1]}),
        ('ids=[1,2]&counts={"a":1}', {"ids": [1, 2], "counts": {"a": 1}}),
        ("counts[a]=1&counts[0]=2", {"counts": {"a": 1, "0": 2}}),
        ("lines[0][sku]=1&lines[0][count]=2", {"lines": [{"sku": "1", "count": 2}]}),
        (
            "lines[][sku]=a&lines[][count]=2&lines[][sku]=b",
            {"lines": [{"sku": "a", "count": 2}, {"sku": "b"}]},
        ),
    ],
)
def test_text_is_converted_as_the_signature_says(text, arguments):
    with ECHO.instance() as inst:
        assert send(inst, Request("GET", "/it", text)).data == arguments
        assert send(inst, Request("POST", "/it", body=text)).data == arguments


@pytest.mark.parametrize(
    ("options", "status", "code"),
    [
        ({"params": {"number": "1.5"}}, 400, "invalid_arguments"),
        ({"params": {"number": "9" * 5000}}, 400, "invalid_arguments"),
        ({"params": {"ratio": "1e999"}}, 400, "invalid_arguments"),
        ({"params": {"ids": "[NaN]"}}, 400, "invalid_arguments"),
        ({"params": {"ids": "[" * 5000}}, 400, "invalid_arguments"),
        ({"params": {"ids" + "[a]" * 150: "1"}}, 400, "invalid_arguments"),
        ({"params": {"ids" + "[a]" * 5000: "1"}}, 400, "invalid_body"),
        ({"params": {"other": "1"}}, 400, "invalid_arguments"),
        ({"json": {"number": "1"}}, 400, "invalid_arguments"),
        ({"json": {"file": {"content": "?", "encoding": "base64"}}}, 400, "invalid_arguments"),
        ({"files": {"name": b"\xff"}}, 400, "invalid_arguments"),
        ({"json": [1]}, 400, "invalid_body"),
        ({"content": "{"}, 400, "invalid_json"),
        ({"content": "x", "headers": {"content-encoding": "gzip"}}, 400, "invalid_body"),
        ({"content": "x", "headers": {"content-type": "multipart/form-data"}}, 400, "invalid_body"),
        (
            {"content": "<a/>", "headers": {"content-type": "text/xml"}},
            415,
            "unsupported_media_type",
        ),
    ],
)
def test_a_bad_request_is_a_failed_call_to_the_tool(options, status, code):
    with ECHO.instance() as inst:
        response = ask(inst, "POST", "/it", **options)
        assert (response.status, response.data["error"]["code"]) == (status, code)
        assert [(call.tool, call.tool_error["code"]) for call in inst.call_log()] == [
            ("echo", code)
        ]


Tree = TypeAliasType("Tree", "list[Tree] | int")


def test_text_that_fits_no_depth_of_a_recursive_type_is_refused():
    def grow(ctx, tree: Tree):
        return tree

    world = routed(grow)
    assert once(world, "GET", "/it?tree=[1,[2]]").data == [1, [2]]
    assert once(world, "GET", "/it?tree=leaf").status == 400


def test_multipart_gives_fields_and_files():
    sent = [("file", ("é.png", b"\xff\0", "image/png")), ("files", ("a.txt", b"[1]"))]
    seen = once(ECHO, "POST", "/it", data={"ids": ["1", "2"]}, files=sent).data
    assert seen["ids"] == [1, 2]
    assert File(**seen["file"]) == File.of(b"\xff\0", "é.png", "image/png")
    assert [File(**each).data for each in seen["files"]] == [b"[1]"]


def test_a_handlers_request_decodes_repeats_and_multipart():
    built = httpx.Request("POST", "http://x", data={"a": ["1", "é"]}, files={"f": b"\xff"})
    request = Request("POST", "/", "q=1&q=2", built.headers.items(), built.read())
    assert (request.params, request.params.getlist("q")) == ({"q": "2"}, ["1", "2"])
    assert (request.form(), request.form().getlist("a")) == ({"a": "é"}, ["1", "é"])
    assert request.files()["f"].data == b"\xff"
    with pytest.raises(ToolError, match="last boundary"):
        Request("POST", "/", "", request.headers, request.body[:-20]).form()


@pytest.mark.parametrize(("name", "squeeze"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_compressed_body_is_inflated_within_the_limit(name, squeeze):
    world = World("w", "1", SCHEMA)
    mount(world, lambda ctx, request: Response.json(request.json()))
    for each in world, ECHO:
        options = {"headers": {"content-encoding": name}}
        small, bomb = squeeze(b'{"number": 1}'), squeeze(b" " * (5 << 20), 1)
        assert once(each, "POST", "/it", content=small, **options).data == {"number": 1}
        assert "too_large" in once(each, "POST", "/it", content=bomb, **options).text
        assert "invalid_body" in once(each, "POST", "/it", content=small[:-6], **options).text


def test_unknown_parameters_can_be_ignored_at_any_depth():
    world = routed(echo, api={"unknown": "ignore"})
    wanted = {"lines": [{"sku": "a"}]}
    assert (
        once(world, "POST", "/it?x=1", json={"y": 1, "lines": [{"sku": "a", "z": 1}]}).data
        == wanted
    )
    assert once(world, "GET", "/it?lines[0][sku]=a&lines[0][z]=1").data == wanted
    assert once(routed(echo, api={"ignored": ["token"]}), "GET", "/it?token=1").data == {}


def test_names_headers_and_separators():
    def update(ctx, sid: str, service_sid: str, page_size: int, key: int, users: list[str]):
        return ctx.call.arguments

    world = routed(
        update,
        "POST /c/{Sid}",
        {"wire_name": to_pascal},
        names={"service_sid": "Messaging.ServiceSid"},
        headers={"key": "X-Key"},
        split={"users": ","},
    )
    form = {"Messaging.ServiceSid": "M", "PageSize": "2", "Users": "a, b", "Sid": "a/%2F\n"}
    target, headers = "/c/a%2F%252F%0A", {"x-key": "3"}
    assert once(world, "POST", target, data=form, headers=headers).data == {
        "sid": "a/%2F\n",
        "service_sid": "M",
        "page_size": 2,
        "key": 3,
        "users": ["a", "b"],
    }
    assert "PageSize: Field required" in once(world, "POST", target).text
    for stray in {"page_size": "2"}, {"Sid": "other"}, {"key": "3"}:
        assert once(world, "POST", target, data=form | stray, headers=headers).status == 400


def test_one_argument_can_take_the_whole_body():
    world = routed(echo, body="lines")
    assert once(world, "POST", "/it?flag=1", json=[{"sku": "a"}]).data == {
        "lines": [{"sku": "a"}],
        "flag": True,
    }
    assert once(routed(echo, body="counts"), "POST", "/it", data={"a": "1"}).data == {
        "counts": {"a": 1}
    }

    def upload(ctx, file: File):
        return file

    world = routed(upload, body="file", respond=Response.file)
    assert once(world, "POST", "/it", content=b"{\xff").body == b"{\xff"
    download = once(world, "POST", "/it", files={"any": ("a b.csv", b"1,2", "text/csv")})
    assert (download.body, download.header("content-type")) == (b"1,2", "text/csv")
    assert download.header("content-disposition") == "attachment; filename*=UTF-8''a%20b.csv"


def test_requests_are_graded_and_struck_under_the_tools_name():
    world, _ = notes()
    scenario = Scenario(
        "s",
        "Add a note.",
        expectations=[
            expect.in_order("list_notes", "add_note"),
            expect.not_called("delete_note", {"id": 9}),
            expect.inserted("notes"),
        ],
        reset={"middleware": {"faults": {"tools": ["add_note"], "nth": [1], "kind": "rate_limit"}}},
    )
    with world.instance(scenario=scenario) as inst:
        assert "list_notes" not in str(inst.tools())
        ask(inst, "GET", "/notes")
        limited, added = (ask(inst, "POST", "/notes", json={"text": "a"}) for _ in range(2))
        assert (limited.status, limited.header("retry-after"), added.status) == (429, "1", 201)
        assert inst.grade().passed
        ask(inst, "DELETE", "/notes/9", content="{")
        assert not inst.grade().passed


def test_the_api_answers_404_405_head_and_501():
    world, api = notes()

    @api.route("GET /notes/{id}", unwritten=True)
    @world.tool(hidden=True)
    def get_note(ctx, id: int): ...

    api.route("GET /notes/all")("list_notes")
    with world.instance() as inst:
        assert ask(inst, "GET", "/nope").data["error"]["code"] == "no_route"
        assert ask(inst, "GET", "/notes%0A").status == 404
        refused = ask(inst, "PUT", "/notes")
        assert (refused.status, refused.header("allow")) == (405, "GET, HEAD, POST")
        assert inst.call_log() == []
        assert ask(inst, "GET", "/notes/all").data == []
        head = ask(inst, "HEAD", "/notes")
        assert (head.body, head.header("content-length")) == (b"", "2")
        assert ask(inst, "GET", "/notes/1").status == 501
    (finding,) = lints.routes_are_written(Subject(world))
    assert "GET /notes/{id}" in finding.message and finding.path == __file__


def by_token(ctx, request):
    token = request.header("authorization")
    if token == "write":
        ctx.db.execute("DELETE FROM notes")
    elif token == "draw":
        ctx.ids.uuid()
    elif token == "bad":
        raise ToolError("unauthorized", "who?")
    return token


def test_authentication_sets_the_actor_and_changes_nothing():
    world, _ = notes(
        authenticate=by_token,
        envelope=lambda result: {"ok": True, "it": result},
        on_error=lambda error: Response.json({"ok": False, "error": error.code}),
    )
    with world.instance(actor="ada") as inst:

        def add(**headers):
            return ask(inst, "POST", "/notes", json={"text": "a"}, headers=headers).data

        assert add(authorization="bo")["it"]["author"] == "bo"
        assert add()["it"]["author"] == "ada"
        assert add(authorization="bad") == {"ok": False, "error": "unauthorized"}
        for token in "write", "draw":
            with pytest.raises(WorldBug, match="only read"):
                add(authorization=token)
        listed = ask(inst, "GET", "/notes", headers={"authorization": "bad"})
        assert listed.data == {"ok": True, "it": ["a", "a"]}
        assert [call.tool for call in inst.call_log()].count("add_note") == 5


def test_the_fallback_takes_what_no_route_does():
    def handle(ctx, request):
        if request.method == "PUT":
            raise ToolError("conflict", "no")
        return Response.json([ctx.actor, request.base_url])

    world, _ = notes(fallback=handle, authenticate=by_token, on_error=lambda error: Response(418))
    twin = copy.copy(world)
    assert once(twin, "GET", "/old", headers={"authorization": "bo"}).data == ["bo", BASE_URL]
    assert once(twin, "PUT", "/notes").status == 418
    assert once(twin, "GET", "/notes").data == []


def company(**added):
    world = World("company", "1", SCHEMA)
    world.add_world(notes(authenticate=lambda ctx, request: ctx.db.one(COUNT)["n"])[0], **added)
    api = Api(world)
    api.include("notes", "/pad")
    return world, api


COUNT = "SELECT 'user' || count(*) AS n FROM notes"


def test_an_added_worlds_routes_are_served_under_a_prefix():
    world, _ = company(tool_prefix="pad_", tool_block_list=["delete_note"])
    seen = []
    world.middleware(lambda ctx, call, next_: seen.append(call.name) or next_(ctx, call))
    scenario = Scenario(
        "s",
        "List.",
        expectations=[expect.called("pad_list_notes"), expect.allow("notes", world="notes")],
    )
    with world.instance(scenario=scenario) as inst:
        ask(inst, "POST", "/pad/notes", json={"text": "a"})
        added = ask(
            inst, "POST", "/pad/notes", json={"text": f"{BASE_URL}/pad/x {BASE_URL}/y"}
        ).data
        assert (added["author"], added["url"]) == ("user1", f"{BASE_URL}/pad/notes")
        assert send(inst, Request("GET", added["url"])).data[1] == f"{BASE_URL}/pad/x {BASE_URL}/y"
        assert ask(inst, "DELETE", "/pad/notes/1").status == 404
        assert ask(inst, "GET", "/notes").status == 404
        assert inst.grade().passed
    assert seen == ["pad_add_note", "pad_add_note", "pad_list_notes"]
    assert [(route.path, route.name) for route in routes(world)] == [
        ("/pad/notes", "pad_add_note"),
        ("/pad/notes", "pad_list_notes"),
    ]


def test_clashes_between_apis_are_reported():
    world, api = company()
    api.route("GET /pad/notes")(world.tool(echo))
    assert "goes to both" in next(lints.routes_can_be_served(Subject(world))).message
    world, _ = company()
    world.tool(echo, name="list_notes")
    with pytest.raises(WorldBug, match="tool_prefix"):
        routes(world)


def test_a_listed_route_renders_results_and_errors():
    add, _, delete = routes(notes(envelope=lambda result: [result])[0])
    assert (add.methods, dict(add.parameters)) == (("POST",), {"text": ("field", "text")})
    assert add.render(Line("a")) == Response.json([{"sku": "a", "count": 1}], 201)
    assert delete.render(None) == Response(204)
    assert delete.render_error(ToolError("not_found", "no")).status == 404


@pytest.mark.parametrize(
    ("spec", "options", "cause"),
    [
        ("/x", {}, "methods in capitals"),
        ("GET /x/{a-b}", {}, "placeholder"),
        ("GET /x/{other}", {}, "no argument 'other'"),
        ("GET /x/{name}", {"body": "name"}, "two places"),
        ("GET /x", {"names": {"name": "flag"}}, "both sent as"),
        ("GET /x", {"split": {"name": ","}}, "a list"),
        ("GET /x", {"status": 99}, "status"),
        ("GET /x", {"unwritten": True}, "hidden=True"),
        ("DELETE /notes/{name}", {}, "already"),
    ],
)
def test_a_mistaken_route_is_refused_where_it_is_declared(spec, options, cause):
    world, api = notes()
    with pytest.raises(WorldBug, match="is not a tool"):
        api.route("GET /x")(echo)
    with pytest.raises(WorldBug, match=cause):
        api.route(spec, **options)(world.tool(ECHO.tools["echo"]).name)


@pytest.mark.parametrize("order", ["id", "-id", ["text", "id"], ["-text", "id"], ["text", "-id"]])
def test_pages_hold_each_row_once_though_rows_go(order):
    with World("w", "1", SCHEMA).instance() as inst, inst.bulk() as ctx:
        for text in ["b", None, "a", "b", None, "c", "a"]:
            ctx.db.execute("INSERT INTO notes (text) VALUES (?)", text)
        query = "SELECT * FROM notes WHERE id > ?"
        whole = paginate(ctx.db, query, 0, order=order, limit=7)
        seen, cursor = [], ""
        while cursor is not None:
            page = paginate(ctx.db, query, 0, order=order, limit=2, cursor=cursor)
            seen, cursor = seen + page.items, page.next_cursor
            ctx.db.execute("DELETE FROM notes WHERE id = ?", page.items[-1]["id"])
        assert (seen, len(seen), whole.next_cursor) == (whole.items, 7, None)
        for bad in "?", "é", "W10", "W3t9XQ":
            with pytest.raises(ToolError, match="cursor"):
                paginate(ctx.db, query, 0, order=order, limit=2, cursor=bad)
        with pytest.raises(WorldBug, match="unique"):
            paginate(ctx.db, query, 0, order="author", limit=1)


@pytest.mark.parametrize(
    ("fields", "warned"),
    [
        ({"expectations": [expect.not_called("wipe")]}, ["wipe"]),
        ({"expectations": [expect.in_order("add_note", "delete_note")]}, ["delete_note"]),
        ({"reset": {"middleware": {"faults": {"tools": ["wi*"], "nth": [1]}}}}, ["wipe"]),
        ({"reset": {"middleware": [{"faults": {"rules": [{"tools": ["*"], "nth": [1]}]}}]}}, []),
        ({"expectations": [expect.called("http_request")]}, []),
    ],
)
def test_check_warns_of_tools_that_a_handler_gets_round(fields, warned):
    world, _ = notes()
    world.tool(lambda ctx: None, name="wipe")
    world.add_scenario(Scenario("s", "Do it.", **fields))
    assert list(lints.handlers_get_round_no_tool(Subject(world))) == []
    delete = world.tools["delete_note"].fn
    mount(world, lambda ctx, request: Response.json(delete(ctx, 1)))
    found = list(lints.handlers_get_round_no_tool(Subject(world)))
    assert [finding.fix.split("'")[1] for finding in found] == warned


def test_projecttrackers_requests_are_its_tools_calls():
    world = worldhost.load_world("projecttracker")
    with world.instance("small_startup") as inst:
        routed = ask(inst, "GET", "/v1/issues/ENG-3")
        # As a recording made with the handler alone holds it.
        recorded = {"method": "GET", "path": "/v1/issues/ENG-3"}
        assert json.loads(inst.invoke("http_request", recorded, hidden=True)["body"]) == routed.data
        assert inst.call_log()[0].tool == "get_issue"


def test_a_route_knows_where_it_was_declared_even_for_a_librarys_tool():
    world = worldhost.World("waiting", "1", "")
    world.tool(wait())
    Api(world).route("POST /wait")("wait")
    assert routes(world)[0].origin == (__file__, sys._getframe().f_lineno - 1)
