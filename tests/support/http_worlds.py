"""Small worlds with an HTTP API."""

import worldhost
from worldhost_http import Request, Response, mount
from worldhost_http.xmlrpc import Fault, XmlRpc

SCHEMA = "CREATE TABLE notes (text TEXT PRIMARY KEY) STRICT"


def add(ctx, text: str):
    """Save a note."""
    ctx.db.execute("INSERT INTO notes VALUES (?)", text)
    return {"text": text}


def texts(ctx):
    return [row["text"] for row in ctx.db.rows("SELECT text FROM notes ORDER BY text")]


def write_then(ctx, ending):
    add(ctx, ending)
    match ending:
        case "refuse":
            raise worldhost.ToolError("FORBIDDEN", "not yours")
        case "crash":
            raise ZeroDivisionError("a secret")
        case "fault":
            raise Fault(7, "seven\0")
        case "decline":
            return Response(402)
        case "control":
            return "\0"
        case "huge":
            return 2**40
    return None


def handle(ctx, request):
    match request.method, request.segments:
        case "POST", ["notes"]:
            return Response.json(add(ctx, request.json()["text"]), 201)
        case "GET" | "HEAD", ["notes"]:
            return Response.json(texts(ctx))
        case "POST", ["write-then", ending]:
            return write_then(ctx, ending)
        case "PUT", ["bytes"]:
            headers = [("x-tag", "a=1"), ("x-tag", " b=é "), ("content-length", "1"), ("date", "")]
            return Response(200, headers, request.body)
        case "DELETE", _:
            return Response(204)
    seen = {name: getattr(request, name) for name in ("method", "path", "query", "headers")}
    return Response.json(seen)


def notes_world(**options):
    world = worldhost.World("notes", "1", SCHEMA)
    mount(world, handle, **options)

    @world.tool
    def add_note(ctx, text: str):
        """Save a note."""
        return handle(ctx, Request("POST", "/notes", body=f'{{"text": "{text}"}}')).data

    return world


def rpc_world():
    world = worldhost.World("rpc", "1", SCHEMA)
    methods = {"notes.add": add, "notes.list": texts, "write_then": write_then}
    rpc = XmlRpc(methods | {"echo": lambda ctx, value: value}, fault_codes={"FORBIDDEN": 403})
    mount(world, rpc.handle, on_error=rpc.on_error)
    world.tool(rpc.tool())
    return world
