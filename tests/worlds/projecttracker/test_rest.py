import json

import pytest

from worldhost_http import Request, send


def request(instance, method, target, body=None):
    path, _, query = target.partition("?")
    text = body if isinstance(body, str) else json.dumps(body)
    return send(instance, Request(method, path, query, body="" if body is None else text))


def test_create_change_and_comment(tracker):
    fields = {"title": "Über slow", "due_date": "2026-07-01", "labels": ["bug"]}
    created = request(tracker, "POST", "/v1/issues", fields)
    assert (created.status, created.data) == (201, tracker.call("get_issue", key="ENG-31"))
    assert fields.items() <= created.data.items()
    assert request(tracker, "PATCH", "/v1/issues/ENG-31", {"status": "done"}).status == 200
    assert request(tracker, "GET", "/v1/issues/ENG-31").data["status"] == "done"
    comment = request(tracker, "POST", "/v1/issues/ENG-31/comments", {"body": "Fixed"}).data
    assert request(tracker, "GET", "/v1/issues/ENG-31/comments").data["items"] == [comment]


def test_filters_paging_and_search(tracker):
    target = "/v1/issues?team=DES&is_open=true&limit=3"
    first = request(tracker, "GET", target).data
    rest = request(tracker, "GET", f"{target}&cursor={first['next_cursor']}").data
    keys = [issue["key"] for issue in first["items"] + rest["items"]]
    assert keys == ["DES-2", "DES-3", "DES-4", "DES-5"]
    found = request(tracker, "GET", "/v1/search?query=%22last+day%22").data
    assert [issue["key"] for issue in found["items"]] == ["ENG-12"]


@pytest.mark.parametrize(
    ("method", "target", "body", "status", "code"),
    [
        ("GET", "/v2/issues", None, 404, "NOT_FOUND"),
        ("GET", "/v1/issues/ENG-999", None, 404, "NOT_FOUND"),
        ("GET", "/v1/issues/%00%ff", None, 404, "NOT_FOUND"),
        ("GET", "/v1/issues?limit=many", None, 400, "INVALID_INPUT"),
        ("GET", "/v1/issues?limit=" + "9" * 5000, None, 400, "INVALID_INPUT"),
        ("GET", "/v1/issues?is_open=yes", None, 400, "INVALID_INPUT"),
        ("DELETE", "/v1/issues/ENG-12", None, 405, "METHOD_NOT_ALLOWED"),
        ("POST", "/v1/issues", "{", 400, "INVALID_INPUT"),
        ("POST", "/v1/issues", ["title"], 400, "INVALID_INPUT"),
        ("POST", "/v1/issues", {"title": 5}, 400, "INVALID_INPUT"),
        ("POST", "/v1/issues?team=DES", {"title": "A"}, 400, "INVALID_INPUT"),
        ("POST", "/v1/issues", {"title": "A", "labels": ["bug", "nope"]}, 404, "NOT_FOUND"),
        ("POST", "/v1/issues", {"title": "A", "actor_id": "grace"}, 403, "FORBIDDEN"),
        ("PATCH", "/v1/issues/ENG-12", {"key": "ENG-2", "title": "A"}, 400, "INVALID_INPUT"),
        ("PATCH", "/v1/issues/ENG-7", {"title": "A"}, 409, "CONFLICT"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refused_request_changes_nothing(tracker, method, target, body, status, code):
    response = request(tracker, method, target, body)
    assert (response.status, response.data["error"]["code"]) == (status, code)
    assert tracker.change_log() == []


@pytest.mark.parametrize("kind", ["application/octet-stream", "text/json", "text/plain"])
def test_json_is_read_under_any_type_and_the_body_of_a_get_is_not(tracker, kind):
    sent = {"headers": {"content-type": kind}, "body": '{"title": "New"}'}
    assert send(tracker, Request("PATCH", "/v1/issues/ENG-12", **sent)).status == 200
    assert send(tracker, Request("GET", "/v1/issues/ENG-12", **sent)).data["title"] == "New"
