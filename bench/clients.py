"""Clients that play help-desk episodes.

They write their own frames: on two cores, a client library would cost as much as the server that
is being measured.
"""

import asyncio
import contextlib
import struct
import time
from collections.abc import AsyncIterator
from typing import Any

from pydantic_core import from_json, to_json

import desk

_UPGRADE = (
    "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
    "Sec-WebSocket-Key: YmVuY2htYXJrLWNsaWVudA==\r\n"
)
_MCP = (
    "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
    "MCP-Protocol-Version: 2025-11-25\r\n"
)
_TEXT, _CLOSE, _PING, _PONG = 0x81, 0x88, 0x89, 0x8A


class Connection:
    def __init__(
        self, port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._port, self._reader, self._writer = port, reader, writer

    async def head(self, method: str, path: str, headers: str, body: bytes = b"") -> bytes:
        start = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:{self._port}\r\n{headers}\r\n"
        self._writer.write(start.encode() + body)
        return await self._reader.readuntil(b"\r\n\r\n")

    async def request(self, method: str, path: str, body: Any = None) -> Any:
        content = b"" if body is None else to_json(body)
        head = await self.head(method, path, f"{_MCP}Content-Length: {len(content)}\r\n", content)
        length = int(head.lower().split(b"content-length:")[1].split(b"\r")[0])
        reply = from_json(await self._reader.readexactly(length))
        result = reply.get("result")
        if reply.get("error") or (isinstance(result, dict) and result.get("isError")):
            raise RuntimeError(reply)
        return reply

    def send_frame(self, kind: int, data: bytes) -> None:
        size = bytes([0x80 | len(data)]) if len(data) < 126 else struct.pack("!BH", 0xFE, len(data))
        # A mask of zeros leaves the data as it is.
        self._writer.write(bytes([kind]) + size + bytes(4) + data)

    async def read_frame(self) -> bytes:
        while True:
            kind, size = await self._reader.readexactly(2)
            if size > 125:
                size = int.from_bytes(await self._reader.readexactly(2 if size == 126 else 8))
            data = await self._reader.readexactly(size)
            if kind != _PING:
                return data
            self.send_frame(_PONG, data)

    async def ask(self, frame: dict[str, Any]) -> Any:
        self.send_frame(_TEXT, to_json(frame))
        reply = from_json(await self.read_frame())
        if reply["type"] == "error":
            raise RuntimeError(reply)
        return reply["data"]


@contextlib.asynccontextmanager
async def connect(port: int) -> AsyncIterator[Connection]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    with contextlib.closing(writer):
        yield Connection(port, reader, writer)


@contextlib.asynccontextmanager
async def open_socket(port: int) -> AsyncIterator[Connection]:
    async with connect(port) as connection:
        if b" 101 " not in (head := await connection.head("GET", "/ws", _UPGRADE)):
            raise RuntimeError(head)
        yield connection
        connection.send_frame(_CLOSE, struct.pack("!H", 1000))
        await connection.read_frame()


def _reset_options(seed: int) -> dict[str, Any]:
    return {"fixture": "small", "seed": seed, "clock_mode": "tick"}


async def play_on(socket: Connection, seed: int, latencies: list[float]) -> list[Any]:
    await socket.ask({"type": "reset", "data": _reset_options(seed)})
    results = []
    for name, arguments in desk.episode(seed):
        started = time.perf_counter()
        action = {"type": "call_tool", "tool_name": name, "arguments": arguments}
        seen = (await socket.ask({"type": "step", "data": action}))["observation"]
        latencies.append(time.perf_counter() - started)
        if seen["error"]:
            raise RuntimeError(seen)
        # worldhost puts a result under `data`, which OpenEnv's MCP client unwraps.
        results.append(seen["result"].get("data", seen["result"]))
    return [results, await socket.ask({"type": "state"})]


async def play_openenv(port: int, seed: int, latencies: list[float]) -> list[Any]:
    """One episode on a socket of its own."""
    async with open_socket(port) as socket:
        return await play_on(socket, seed, latencies)


async def play_mcp(port: int, seed: int, latencies: list[float]) -> Any:
    """One episode over Streamable HTTP, made, read and ended through `/episodes`."""
    async with connect(port) as http:
        made = await http.request("POST", "/episodes", _reset_options(seed))
        address = made["mcp_url"].split(f":{port}")[1]
        for name, arguments in desk.episode(seed):
            started, params = time.perf_counter(), {"name": name, "arguments": arguments}
            call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            await http.request("POST", address, call)
            latencies.append(time.perf_counter() - started)
        await http.request("GET", f"/episodes/{made['episode_id']}/state")
        return await http.request("DELETE", f"/episodes/{made['episode_id']}")
