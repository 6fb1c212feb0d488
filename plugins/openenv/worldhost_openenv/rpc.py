"""OpenEnv's `/mcp`: JSON-RPC with MCP's method names, no handshake and its own sessions."""

from __future__ import annotations

from contextlib import closing
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.websockets import WebSocket, WebSocketDisconnect

from worldhost.transport import Site, dump_json, harness_error, jsonable, parse_json, read_body
from worldhost_openenv.environment import Environment, NamedSessions, NoSession
from worldhost_openenv.replies import task_of

_PARSE_ERROR, _BAD_REQUEST, _NO_METHOD, _BAD_PARAMS, _FAILED = (
    -32700,
    -32600,
    -32601,
    -32602,
    -32603,
)
_CODES = {"capacity_reached": -32000, "invalid_options": _BAD_PARAMS}
_CALLED = (
    b'{"content":[{"type":"text","text":%b}],"structured_content":%b,"data":%b,'
    b'"is_error":false,"meta":%b}'
)


class _Refusal(Exception):
    def __init__(self, code: int, message: str, data: Any = None) -> None:
        self.error = {"code": code, "message": message, "data": data}


def _refusal_of(described: dict[str, Any], **data: Any) -> _Refusal:
    code = _CODES.get(str(described["code"]), _FAILED)
    return _Refusal(code, described["message"], {"worldhost_error": described, **data})


def _failed(request_id: Any, refusal: _Refusal) -> bytes:
    return dump_json({"jsonrpc": "2.0", "id": request_id, "error": refusal.error})


def _session_id(params: dict[str, Any]) -> str:
    session_id = params.get("session_id")
    if type(session_id) is not str:
        raise NoSession("session_id is needed; get one from openenv/session/create")
    return session_id


class Rpc:
    def __init__(self, site: Site, sessions: NamedSessions) -> None:
        self._site = site
        self._sessions = sessions
        self._methods = {
            "openenv/session/create": self._create,
            "openenv/session/close": self._close,
            "tools/list": self._list,
            "tools/call": self._call,
        }

    async def post(self, request: Request) -> Response:
        try:
            reply = await self._answer_text(await read_body(request))
        except HTTPException as error:
            reply = _failed(None, _Refusal(_BAD_REQUEST, error.detail))
        return Response(reply, media_type="application/json")

    async def socket(self, socket: WebSocket) -> None:
        try:
            await socket.accept()
            while (message := await socket.receive())["type"] == "websocket.receive":
                reply = await self._answer_text(message.get("text") or message.get("bytes") or "")
                await socket.send_text(reply.decode())
        except (WebSocketDisconnect, RuntimeError):  # Both say that the socket has closed.
            return

    async def _answer_text(self, text: str | bytes) -> bytes:
        try:
            request = parse_json(text)
        except ValueError as error:
            return _failed(None, _Refusal(_PARSE_ERROR, jsonable(f"this is not JSON: {error}")))
        return await self.answer(request)

    async def answer(self, request: Any, own: Environment | None = None) -> bytes:
        """`own` is the session of the `/ws` socket that the request came by."""
        fields = request if type(request) is dict else {}
        request_id, method, params = fields.get("id"), fields.get("method"), fields.get("params")
        request_id = jsonable(request_id) if type(request_id) in (str, int, float) else None
        try:
            if fields.get("jsonrpc") != "2.0" or type(method) is not str:
                raise _Refusal(_BAD_REQUEST, 'send {"jsonrpc": "2.0", "id", "method", "params"}')
            if method not in self._methods:
                raise _Refusal(
                    _NO_METHOD,
                    f"this is OpenEnv's dialect, with {', '.join(self._methods)}; an MCP client "
                    "needs the mcp_url that POST /episodes gives, or `worldhost mcp`",
                )
            if not isinstance(params, dict | None):
                raise _Refusal(_BAD_PARAMS, "params must be an object")
            result = await self._methods[method](params or {}, own)
        except _Refusal as refusal:
            return _failed(request_id, refusal)
        except NoSession as error:
            return _failed(request_id, _Refusal(_BAD_PARAMS, str(error)))
        except Exception as error:
            return _failed(request_id, _refusal_of(harness_error(error)))
        return b'{"jsonrpc":"2.0","id":%b,"result":%b}' % (dump_json(request_id), result)

    def _environment(self, params: dict[str, Any], own: Environment | None) -> Environment:
        if own is not None and params.get("session_id") is None:
            return own
        environment = self._sessions.find(_session_id(params))
        environment.session.touch()
        return environment

    async def _create(self, params: dict[str, Any], _: Environment | None) -> bytes:
        options = params.get("reset")
        if params.keys() - {"reset"} or not isinstance(options, dict | None):
            raise _Refusal(_BAD_PARAMS, "the only param is reset, an object of reset options")
        session_id, environment = self._sessions.create()
        if options is None:
            return dump_json({"session_id": session_id})
        try:
            episode = await environment.reset(options)
        except BaseException:
            self._sessions.close(session_id)
            raise
        return dump_json({"session_id": session_id, "episode_id": episode.id, **task_of(episode)})

    async def _close(self, params: dict[str, Any], _: Environment | None) -> bytes:
        closed = self._sessions.close(_session_id(params))
        result = {"session_id": params["session_id"], "closed": closed}
        return dump_json(result if closed else result | {"closing": True})

    async def _list(self, params: dict[str, Any], own: Environment | None) -> bytes:
        if own is None and params.get("session_id") is None:
            with closing(self._site.open_session(attached=False)) as session:
                tools = session.tools()
        else:
            tools = self._environment(params, own).session.tools()
        listed = [
            {"name": t["name"], "description": t["description"], "inputSchema": t["input_schema"]}
            for t in tools
        ]
        return dump_json({"tools": listed})

    async def _call(self, params: dict[str, Any], own: Environment | None) -> bytes:
        if type(params.get("name")) is not str:
            raise _Refusal(_BAD_PARAMS, "name must be the name of a tool")
        session = self._environment(params, own).session
        outcome = await session.call(params["name"], params.get("arguments", {}))
        progress = {"reward": outcome.reward, "done": outcome.done}
        if outcome.error is not None:
            # OpenEnv's client ignores `is_error`.
            refusal = _refusal_of(outcome.error, **progress)
            refusal.error["code"] = _FAILED
            raise refusal
        data = outcome.result_json
        structured = data if data.startswith(b"{") else b'{"result":%b}' % data
        return _CALLED % (dump_json(data.decode()), structured, data, dump_json(progress))
