import json
import sys
import types

import pytest

from worldhost import Scenario, ToolError, World, WorldBug, expect
from worldhost.lint import Subject
from worldhost_http import Api, Response
from worldhost_http.openapi.document import read_description
from worldhost_http.openapi.rules import worldhost_lint_rules

DESCRIPTION = """
swagger: "2.0"
basePath: /api
paths:
  /rooms/{room-id}:
    parameters: [{name: room-id, in: path, type: string}]
    get:
      parameters: [{name: locale, in: query, type: string}]
      responses:
        200: {schema: {properties: {room: {$ref: "#/definitions/room"}}}}
        default: {schema: {required: [error], properties: {error: {enum: [no, gone]}}}}
    delete: {responses: {204: {}}}
    put: {responses: {200: {}}}
definitions:
  room:
    items:
      - type: object
        required: [id, name, topic, secret]
        additionalProperties: false
        properties:
          id: {type: string}
          name: {type: string}
          topic: {type: string, x-nullable: true}
          secret: {type: string, writeOnly: true}
          made: {type: string, format: date-time}
          parent: {$ref: "#/definitions/room"}
      - type: "null"
"""
GOOD = {"id": "a", "name": "A", "topic": None, "parent": None}


def make_world(room, code="no"):
    world = World("rooms", "1.0.0", "")
    api = Api(
        world,
        envelope=lambda result: {"room": result},
        on_error=lambda error: Response.json({"error": error.code}),
    )

    @api.route("GET POST /api/rooms/{id}")
    @world.tool
    def get_room(ctx, id: str) -> dict:
        """Read a room."""
        if id != "a":
            raise ToolError(code, "no such room")
        return room

    @api.route("DELETE /rooms/{id}")
    @api.route("POST /rooms/{id}/close")
    @world.tool
    def delete_room(ctx, id: str, reason: str) -> None:
        """Delete a room."""

    steps = [expect.step("get_room", {"id": "b"}, error=code), expect.step("get_room", {"id": "a"})]
    world.add_scenario(
        Scenario("look", "Look.", expectations=[expect.called("get_room")], solution=steps)
    )
    return world


@pytest.fixture
def file(tmp_path):
    (tmp_path / "rooms.yaml").write_text(DESCRIPTION)
    return tmp_path / "rooms.yaml"


def found(code, world, file):
    [rule] = [each for each in worldhost_lint_rules() if each.code == code]
    return [each.message for each in rule.check(Subject(world, openapi=file))]


def test_responses_that_fit_are_no_finding(file):
    assert found("WH710", make_world(GOOD), file) == []
    assert found("WH710", make_world({}), None) == []


def test_each_difference_of_a_response_is_named(file):
    room = {"id": 1, "made": "today", "colour": "red"}
    said = "\n".join(found("WH710", make_world(room, "lost"), file))
    assert "in 'look', `room` lacks 2 of its 3 required fields: name, topic" in said
    assert "`room` has undescribed fields: colour" in said
    assert "`room.id` is 1, which breaks `type`" in said
    assert '`room.made` is "today"' in said
    assert '`error` is "lost", which breaks `enum`: ["no", "gone"]' in said


def test_routes_are_compared_and_gaps_are_counted(file):
    world = make_world(GOOD)
    assert sorted(found("WH711", world, file)) == [
        "DELETE /rooms/{room-id} answers 200, but rooms.yaml has 204",
        "DELETE /rooms/{room-id} requires reason, which rooms.yaml does not have",
        "GET /rooms/{room-id} does not take the described locale",
        "POST /rooms/{id}/close is not in rooms.yaml",
    ]
    absent, uncalled = found("WH712", world, file)
    assert absent.endswith("have no route: PUT /rooms/{room-id}")
    assert uncalled.endswith("not compared: DELETE /rooms/{room-id}")


def test_the_command_fails_on_a_difference_or_a_bad_file(cli, file, monkeypatch):
    module = types.ModuleType("rooms_world")
    module.world = make_world({"id": "a"})
    monkeypatch.setitem(sys.modules, "rooms_world", module)
    for path, wanted in ((file, "lacks 2 of"), (file.with_name("none.json"), "cannot be read")):
        result = cli("check", "rooms_world:world", "--openapi", str(path), "--json")
        [finding] = [each for each in json.loads(result.out)["findings"] if each["code"] == "WH710"]
        assert result.code == 1 and wanted in finding["message"]


def referring_to(reference, more=""):
    response = {"content": {"application/json": {"schema": {"$ref": reference}}}}
    paths = {"/a": {"get": {"responses": {"200": response}}}}
    return f"openapi: 3.1.0\npaths: {json.dumps(paths)}\n{more}"


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("a: [", "not YAML at line"),
        ("[1]", "no `openapi` or `swagger`"),
        ("openapi: 4.0.0", "its version is 4.0.0"),
        ("openapi: 3.0.0", "at paths: there is no operation"),
        ("openapi: 3.0.0\npaths: {/a: {get: 5}}", "at paths > /a > get: expected an object"),
        ("openapi: 3.0.0\npaths: {/a: {get: {parameters: [{}]}}}", "parameters > 0: a parameter"),
        ("openapi: 3.0.0\npaths: &p {/a: *p}", "an alias holds itself"),
        (referring_to("#/none"), "json > schema: the $ref '#/none' names nothing"),
        (referring_to("#/b", "b: {$ref: '#/b'}"), "leads back to itself"),
        (referring_to("https://schemas.invalid/a.json"), "none is fetched"),
        (referring_to("../a.json"), "outside the file's folder"),
    ],
)
def test_a_file_that_cannot_be_used_gets_the_place_and_the_cause(file, text, wanted):
    file.write_text(text)
    with pytest.raises(WorldBug) as raised:
        read_description(file)
    assert str(raised.value).startswith(str(file)) and wanted in str(raised.value)


def test_a_reference_to_a_file_beside_it_is_followed(file):
    file.write_text(referring_to("parts.json#/Tree"))
    file.with_name("parts.json").write_text('{"Tree": {"items": {"$ref": "#/Tree"}}}')
    named = read_description(file)["components"]["schemas"]
    assert named == {"Tree": {"items": {"$ref": "#/components/schemas/Tree"}}}
