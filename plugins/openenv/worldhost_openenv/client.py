"""Clients for `/ws`. Neither retries: after a lost socket, the caller resets or resumes."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self, overload
from urllib.parse import urlsplit

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from worldhost_openenv.messages import (
    CallToolAction,
    CallToolObservation,
    ListToolsAction,
    ListToolsObservation,
    ResetObservation,
    ServerError,
    ToolSpec,
    read_call,
    read_listing,
    read_reset,
)

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection as AsyncConnection
    from websockets.sync.client import ClientConnection

Action = CallToolAction | ListToolsAction | Mapping[str, Any]
StepObservation = CallToolObservation | ListToolsObservation

_SCHEMES = {"http": "ws", "https": "wss"}
_LAST_WORDS = ("CAPACITY_REACHED", "SESSION_ERROR")
_HINTS = {
    401: "pass the server's token as token=",
    404: "with several worlds, add /<world> to the address; else serve with --enable openenv",
}


def _json_form(value: Any) -> Any:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value)


_encode = json.JSONEncoder(separators=(",", ":"), default=_json_form).encode


def _action_fields(action: Any) -> dict[str, Any]:
    return dict(action if isinstance(action, Mapping) else vars(action))


def _span(seconds: float | timedelta) -> dict[str, Any]:
    return {"seconds": seconds.total_seconds() if isinstance(seconds, timedelta) else seconds}


def _read_step(data: dict[str, Any]) -> StepObservation:
    return read_listing(data) if "tools" in data["observation"] else read_call(data)


class _Client:
    """All that needs no socket. `episode_id`, `reward` and `done` follow the latest reply."""

    def __init__(self, url: str, token: str | None, timeout: float | None) -> None:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        path = parts.path.rstrip("/")
        self.episode_id: str | None = None
        self.reward: float | None = None
        self.done = False
        self._timeout = timeout
        # Replies have no ids, so one that its caller stopped waiting for must be skipped.
        self._unanswered = 0
        # The socket has closed or is about to; the next request opens another.
        self._is_spent = False
        self._address = parts.netloc.rpartition("@")[2] + path
        self._uri = parts._replace(
            scheme=_SCHEMES.get(parts.scheme, parts.scheme), path=path.removesuffix("/ws") + "/ws"
        ).geturl()
        self._options: dict[str, Any] = {
            "additional_headers": {"Authorization": f"Bearer {token}"} if token else None,
            "proxy": None if parts.hostname in ("127.0.0.1", "::1", "localhost") else True,
            "compression": None,
            "max_size": None,
            "open_timeout": timeout,
            "ping_timeout": None,
        }

    def _take(self, text: str | bytes) -> dict[str, Any] | None:
        """The reply's data, or None if it answers an earlier frame."""
        self._unanswered -= 1
        reply = json.loads(text)
        data: dict[str, Any] = reply["data"]
        if reply["type"] == "observation":
            self.reward, self.done = data["reward"], data["done"]
            self.episode_id = data.get("metadata", {}).get("episode_id", self.episode_id)
        if data.get("code") in _LAST_WORDS and reply["type"] == "error":
            self._is_spent = True
        elif self._unanswered:
            return None
        if reply["type"] == "error":
            code = data.get("worldhost_error", data)["code"]
            if code == "ungradeable":
                self.reward, self.done = None, True
            raise ServerError(code.lower(), data["message"])
        return data

    @contextmanager
    def _connecting(self) -> Iterator[None]:
        try:
            yield
        except InvalidStatus as error:
            status = error.response.status_code
            hint = _HINTS.get(status) or bytes(error.response.body or b"").decode(errors="replace")
            code = "unauthorized" if status == 401 else "refused"
            raise ServerError(code, f"{self._address} answered {status}; {hint:.300}") from None
        except (OSError, WebSocketException) as error:
            raise ServerError(
                "unreachable",
                f"cannot connect to {self._address}: {error}; is `worldhost serve` running there?",
            ) from error

    def _lost(self, error: Exception) -> ServerError:
        if isinstance(error, TimeoutError):
            message = f"no reply within {self._timeout} s; the request may still take effect"
            return ServerError("no_reply", message)
        self._is_spent = True
        message = f"the connection to {self._address} closed: {error}{self._way_back()}"
        return ServerError("disconnected", message)

    def _add_agent(self, actor: str) -> dict[str, Any]:
        from worldhost_openenv.posting import post

        if self.episode_id is None:
            raise ServerError("no_episode", "there is no episode yet; send a reset first")
        scheme = "https" if self._uri.startswith("wss:") else "http"
        url = f"{scheme}://{self._address.removesuffix('/ws')}/episodes/{self.episode_id}/agents"
        headers, use_proxy = self._options["additional_headers"] or {}, self._options["proxy"]
        with self._connecting():
            status, reply = post(
                url, {"actor": actor}, headers, use_proxy=bool(use_proxy), timeout=self._timeout
            )
        reply = reply if isinstance(reply, dict) else {}
        if status == 201 and reply:
            return reply
        error = reply.get("error")
        if isinstance(error, dict) and {"code", "message"} <= error.keys():
            raise ServerError(error["code"], error["message"])
        raise ServerError("refused", f"{self._address} answered {status} to a further agent")

    def _way_back(self) -> str:
        if self.episode_id is None:
            return ""
        return f'; if it was recorded, continue with reset(resume="{self.episode_id}")'

    def _own_state(self, state: dict[str, Any]) -> dict[str, Any]:
        if state["episode_id"] is None and self.episode_id is not None:
            raise ServerError("no_episode", f"the episode ended with its socket{self._way_back()}")
        return state


class Client(_Client):
    """One session on a server. It connects on first use, and closing it frees the episode."""

    def __init__(
        self,
        base_url: str = "http://127.0.0.1:8000",
        *,
        token: str | None = None,
        timeout: float | None = 300,
    ) -> None:
        super().__init__(base_url, token, timeout)
        self._socket: ClientConnection | None = None
        self._stack = ExitStack()
        self._turn = threading.Lock()

    def reset(self, fixture: str | None = None, **options: Any) -> ResetObservation:
        """Start an episode from reset options, or from `fork=`, `at=` or `resume=`."""
        return read_reset(self._ask("reset", {"fixture": fixture, **options}))

    def call(self, tool: str, /, **arguments: Any) -> Any:
        """The tool's result. Raises `ToolError`."""
        return self.step(CallToolAction(tool, arguments)).unwrap()

    def list_tools(self) -> list[ToolSpec]:
        """The tools that the agent sees, each with its description and input schema."""
        return self.step(ListToolsAction()).tools

    @overload
    def step(self, action: CallToolAction) -> CallToolObservation: ...
    @overload
    def step(self, action: ListToolsAction) -> ListToolsObservation: ...
    @overload
    def step(self, action: Mapping[str, Any]) -> StepObservation: ...
    def step(self, action: Action) -> StepObservation:
        """Take an action. A tool's error is in the observation, and is not raised."""
        return _read_step(self._ask("step", _action_fields(action)))

    def state(self) -> dict[str, Any]:
        """The state document, with `step_count`. Before a reset, its `episode_id` is None."""
        return self._own_state(self._ask("state", {}))

    def advance(self, seconds: float | timedelta) -> dict[str, Any]:
        """Move the episode's clock on. Returns `{now, fired}`, as `Episode.advance` does."""
        return self._ask("advance", _span(seconds))

    def add_agent(self, actor: str) -> dict[str, Any]:
        """Let a further agent into the episode. Returns its addresses, such as `mcp_url`.

        They work until the next reset, or until this client closes. Raises `ServerError`.
        """
        return self._add_agent(actor)

    def close(self) -> None:
        """Close the connection, which frees the episode. A later call connects again."""
        self._stack.close()
        self._socket, self._unanswered, self._is_spent = None, 0, False

    def __enter__(self) -> Self:
        self._connected()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connected(self) -> ClientConnection:
        if self._socket is None:
            from websockets.sync.client import connect

            with self._connecting():
                self._socket = self._stack.enter_context(connect(self._uri, **self._options))
        return self._socket

    def _ask(self, kind: str, data: dict[str, Any]) -> dict[str, Any]:
        frame = _encode({"type": kind, "data": data})
        with self._turn:
            socket = self._connected()
            self._unanswered += 1
            # A server that closes says why first, in a frame that can still be read.
            with suppress(ConnectionClosed):
                socket.send(frame)
            try:
                while (reply := self._take(socket.recv(self._timeout))) is None:
                    pass
            except (ConnectionClosed, TimeoutError) as error:
                raise self._lost(error) from None
            finally:
                if self._is_spent:
                    self.close()
        return reply


class AsyncClient(_Client):
    """`Client`, for asyncio."""

    def __init__(
        self,
        base_url: str = "http://127.0.0.1:8000",
        *,
        token: str | None = None,
        timeout: float | None = 300,
    ) -> None:
        import asyncio

        super().__init__(base_url, token, timeout)
        self._socket: AsyncConnection | None = None
        self._stack = AsyncExitStack()
        self._turn = asyncio.Lock()
        self._deadline = asyncio.timeout

    async def reset(self, fixture: str | None = None, **options: Any) -> ResetObservation:
        """Start an episode from reset options, or from `fork=`, `at=` or `resume=`."""
        return read_reset(await self._ask("reset", {"fixture": fixture, **options}))

    async def call(self, tool: str, /, **arguments: Any) -> Any:
        """The tool's result. Raises `ToolError`."""
        return (await self.step(CallToolAction(tool, arguments))).unwrap()

    async def list_tools(self) -> list[ToolSpec]:
        """The tools that the agent sees, each with its description and input schema."""
        return (await self.step(ListToolsAction())).tools

    @overload
    async def step(self, action: CallToolAction) -> CallToolObservation: ...
    @overload
    async def step(self, action: ListToolsAction) -> ListToolsObservation: ...
    @overload
    async def step(self, action: Mapping[str, Any]) -> StepObservation: ...
    async def step(self, action: Action) -> StepObservation:
        """Take an action. A tool's error is in the observation, and is not raised."""
        return _read_step(await self._ask("step", _action_fields(action)))

    async def state(self) -> dict[str, Any]:
        """The state document, with `step_count`. Before a reset, its `episode_id` is None."""
        return self._own_state(await self._ask("state", {}))

    async def advance(self, seconds: float | timedelta) -> dict[str, Any]:
        """Move the episode's clock on. Returns `{now, fired}`, as `Episode.advance` does."""
        return await self._ask("advance", _span(seconds))

    async def add_agent(self, actor: str) -> dict[str, Any]:
        """Let a further agent into the episode, as `Client.add_agent` does."""
        import asyncio

        return await asyncio.to_thread(self._add_agent, actor)

    async def close(self) -> None:
        """Close the connection, which frees the episode. A later call connects again."""
        await self._stack.aclose()
        self._socket, self._unanswered, self._is_spent = None, 0, False

    async def __aenter__(self) -> Self:
        await self._connected()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _connected(self) -> AsyncConnection:
        if self._socket is None:
            from websockets.asyncio.client import connect

            with self._connecting():
                opening = connect(self._uri, **self._options)
                self._socket = await self._stack.enter_async_context(opening)
        return self._socket

    async def _ask(self, kind: str, data: dict[str, Any]) -> dict[str, Any]:
        frame = _encode({"type": kind, "data": data})
        async with self._turn:
            socket = await self._connected()
            self._unanswered += 1
            try:
                async with self._deadline(self._timeout):
                    with suppress(ConnectionClosed):
                        await socket.send(frame)
                    while (reply := self._take(await socket.recv())) is None:
                        pass
            except (ConnectionClosed, TimeoutError) as error:
                raise self._lost(error) from None
            finally:
                if self._is_spent:
                    await self.close()
        return reply
