"""OpenEnv's `/mcp`: JSON-RPC with MCP's method names, no handshake and its own sessions."""

from __future__ import annotations

from contextlib import closing
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.websockets import WebSocket, WebSocketDisconnect

from worldhost import NoEpisode
from worldhost.jsonrpc import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    RpcError,
    error_reply,
    parse_frame,
    result_frame,
)
from worldhost.transport import (
    SharedFunction,
    Site,
    dump_json,
    harness_error,
    jsonable,
    read_body,
    while_connected,
)
from worldhost_openenv.environment import Environment, NamedSessions, NoSession
from worldhost_openenv.replies import task_of

_CREATE = "openenv/session/create"
_CODES = {"capacity_reached": -32000, "invalid_options": INVALID_PARAMS}
_CALLED = (
    b'{"content":[{"type":"text","text":%b}],"structured_content":%b,"data":%b,'
    b'"is_error":false,"meta":%b}'
)


def _refusal_of(described: dict[str, Any], **data: Any) -> RpcError:
    """An error of the host's, as `harness_error` or an outcome describes it."""
    code = _CODES.get(str(described["code"]), INTERNAL_ERROR)
    return RpcError(described["message"], code, data={"worldhost_error": described, **data})


def _failed(request_id: Any, error: RpcError) -> bytes:
    reply = error_reply(request_id, error)
    # An error in OpenEnv's dialect always has this member.
    reply["error"].setdefault("data", None)
    return dump_json(reply)


def _session_id(params: dict[str, Any]) -> str:
    session_id = params.get("session_id")
    if type(session_id) is not str:
        raise NoSession("session_id is needed; get one from openenv/session/create")
    return session_id


class Rpc:
    def __init__(self, site: Site, sessions: NamedSessions) -> None:
        self.server = site.server
        self._site = site
        self._sessions = sessions
        self._methods = {
            _CREATE: self._create,
            "openenv/session/close": self._close,
            "tools/list": self._list,
            "tools/call": self._call,
        }
        self._in_worker: SharedFunction[bytes] = site.server.share(self._run)

    async def post(self, request: Request) -> Response:
        try:
            reply = await self._answer_text(await read_body(request), request)
        except HTTPException as error:
            reply = _failed(None, RpcError(error.detail))
        return Response(reply, media_type="application/json")

    async def socket(self, socket: WebSocket) -> None:
        try:
            await socket.accept()
            while (message := await socket.receive())["type"] == "websocket.receive":
                reply = await self._answer_text(message.get("text") or message.get("bytes") or "")
                await socket.send_text(reply.decode())
        except (WebSocketDisconnect, RuntimeError):  # Both say that the socket has closed.
            return

    async def _answer_text(self, text: str | bytes, posted: Request | None = None) -> bytes:
        try:
            request = await self.server.parse(text, parse_frame)
        except RpcError as error:
            return _failed(None, error)
        if posted is not None and type(request) is dict and request.get("method") == _CREATE:
            try:
                with while_connected(posted):
                    return await self.answer(request)
            except NoEpisode as error:
                return _failed(None, RpcError(str(error)))
        return await self.answer(request)

    async def answer(self, request: Any, own: Environment | None = None) -> bytes:
        """`own` is the session of the `/ws` socket that the request came by."""
        fields = request if type(request) is dict else {}
        request_id, method, params = fields.get("id"), fields.get("method"), fields.get("params")
        request_id = jsonable(request_id) if type(request_id) in (str, int, float) else None
        try:
            if fields.get("jsonrpc") != "2.0" or type(method) is not str:
                raise RpcError('send {"jsonrpc": "2.0", "id", "method", "params"}')
            if method not in self._methods:
                raise RpcError(
                    f"this is OpenEnv's dialect, with {', '.join(self._methods)}; an MCP client "
                    "needs the mcp_url that POST /episodes gives, or `worldhost mcp`",
                    METHOD_NOT_FOUND,
                )
            if not isinstance(params, dict | None):
                raise RpcError("params must be an object", INVALID_PARAMS)
            result = await self._run_with_session(method, params or {}, own)
        except RpcError as refusal:
            return _failed(request_id, refusal)
        except NoSession as error:
            return _failed(request_id, RpcError(str(error), INVALID_PARAMS))
        except Exception as error:
            return _failed(request_id, _refusal_of(harness_error(error)))
        return result_frame(request_id, result)

    async def _run_with_session(
        self, method: str, params: dict[str, Any], own: Environment | None
    ) -> bytes:
        """Run a method in the worker that has its session, or that should have the new one."""
        if method == _CREATE:
            return await self._in_worker.on_least_busy(method, params)
        if params.get("session_id") is not None:
            return await self._in_worker.on_owner(params["session_id"], method, params)
        return await self._run(method, params, own)

    async def _run(
        self, method: str, params: dict[str, Any], own: Environment | None = None
    ) -> bytes:
        return await self._methods[method](params, own)

    def _environment(self, params: dict[str, Any], own: Environment | None) -> Environment:
        if own is not None and params.get("session_id") is None:
            return own
        environment = self._sessions.find(_session_id(params))
        environment.session.touch()
        return environment

    async def _create(self, params: dict[str, Any], _: Environment | None) -> bytes:
        options = params.get("reset")
        if params.keys() - {"reset"} or not isinstance(options, dict | None):
            raise RpcError("the only param is reset, an object of reset options", INVALID_PARAMS)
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
            raise RpcError("name must be the name of a tool", INVALID_PARAMS)
        session = self._environment(params, own).session
        outcome = await session.call(params["name"], params.get("arguments", {}))
        progress = {"reward": outcome.reward, "done": outcome.done}
        if outcome.error is not None:
            # OpenEnv's client ignores `is_error`.
            refusal = _refusal_of(outcome.error, **progress)
            refusal.code = INTERNAL_ERROR
            raise refusal
        data = outcome.result_json
        structured = data if data.startswith(b"{") else b'{"result":%b}' % data
        return _CALLED % (dump_json(data.decode()), structured, data, dump_json(progress))
