import gzip

import httpx
import pytest

from worldhost import ToolError, World
from worldhost_http import BASE_URL, Api, File, Response

SCHEMA = "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT, author TEXT) STRICT"
OTHERS_OFF = {name: {"enabled": False} for name in ("console", "mcp", "openenv", "threads")}


def authenticate(ctx, request):
    if request.header("authorization") == "bad":
        raise ToolError("unauthorized", "who?")
    return request.header("authorization")


def handle(ctx, request):
    headers = [
        ("location", "/notes"),
        ("link", f'<{request.base_url}/notes?p=2>; rel="next", </notes>; rel="first"'),
        ("set-cookie", "a=1; Path=/"),
        ("set-cookie", "b=2; path=/notes; HttpOnly"),
        ("content-length", "42"),
    ]
    if request.path == "/sizeless":
        return Response()
    return Response(303 if request.path == "/moved" else 200, headers)


def linked_world():
    world = World("linked", "1", SCHEMA)
    api = Api(world, authenticate=authenticate, fallback=handle)

    @api.route("POST /notes")
    @world.tool
    def add_note(ctx, text: str):
        ctx.db.execute("INSERT INTO notes (text, author) VALUES (?, ?)", text, ctx.actor)
        return {"url": f"{BASE_URL}/notes"}

    @api.route("GET /notes")
    @world.tool
    def list_notes(ctx):
        return ctx.db.rows("SELECT text, author FROM notes")

    @api.route("PUT /size", body="file")
    @world.tool(hidden=True)
    def size(ctx, file: File):
        return len(file.data)

    return world


@pytest.fixture
def client():
    with httpx.Client(trust_env=False, verify=False) as each:
        yield each


def test_no_token_is_kept_and_a_resume_or_fork_answers_with_its_own_address(serve, client):
    running = serve(linked_world(), transports=OTHERS_OFF, limits={"argument_bytes": 4000})
    episodes = f"{running.url}/episodes"
    first = client.post(episodes, json={"actor": "ada"}).json()
    url = first["http_url"]
    token = url.split("/")[-2]
    link = client.post(f"{url}/notes", data={"text": url}, headers={"authorization": "bo"})
    assert link.json() == {"url": f"{url}/notes"}
    squeezed = gzip.compress(f'{{"text": "{token}"}}'.encode())
    client.post(f"{url}/notes", content=squeezed, headers={"content-encoding": "gzip"})
    assert client.post(f"{url}/notes", headers={"authorization": "bad"}).status_code == 401
    assert client.post(f"{url}/notes", content="{").status_code == 400
    assert client.get(f"{url}/{token}", params={"to": url}, headers={"referer": url}).is_success
    for body in b"\xff" * 4000, b"\0" * 4000:
        assert client.put(f"{url}/size", content=body).json() == 4000
        assert client.put(f"{url}/old", content=body).status_code == 200
        assert client.put(f"{url}/size", content=body + b"1").status_code == 413
    state = client.get(f"{episodes}/{first['episode_id']}/state").json()["state"]
    client.delete(f"{episodes}/{first['episode_id']}")
    recorded = running.server.recordings.open(first["episode_id"]).path.read_text()
    assert BASE_URL in recorded and token not in recorded + str(state)
    for how in "fork", "resume":
        later = client.post(episodes, json={how: first["episode_id"]}).json()
        assert client.get(f"{episodes}/{later['episode_id']}/state").json()["state"] == state
        assert client.get(f"{later['http_url']}/notes").json() == [
            {"text": later["http_url"], "author": "bo"},
            {"text": later["http_url"].split("/")[-2], "author": "ada"},
        ]


@pytest.mark.parametrize("prefix", ["", "/linked"])
def test_links_redirects_cookies_and_lengths(serve, client, prefix):
    world = linked_world()
    if prefix:
        world, added = World("outer", "1", ""), world
        world.add_world(added)
        Api(world).include("linked", prefix)
    running = serve(world, transports=OTHERS_OFF)
    url = client.post(f"{running.url}/episodes").json()["http_url"] + prefix
    path = httpx.URL(url).path
    followed = client.get(f"{url}/moved", follow_redirects=True)
    assert (str(followed.url), followed.json()) == (f"{url}/notes", [])
    assert sorted(followed.request.headers["cookie"].split("; ")) == ["a=1", "b=2"]
    assert {cookie.path for cookie in client.cookies.jar} == {path, f"{path}/notes"}
    links = followed.history[0].links
    assert (links["next"]["url"], links["first"]["url"]) == (f"{url}/notes?p=2", f"{path}/notes")
    lengths = [
        client.head(url + each).headers.get("content-length")
        for each in ("/notes", "/x", "/sizeless")
    ]
    assert lengths == ["2", "42", None]
