"""MCP over a pair of pipes, one message a line."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import threading
from typing import Any

import anyio

from worldhost.jsonrpc import is_request_id
from worldhost.transport import Server, Session, dump_json
from worldhost_mcp import sdk
from worldhost_mcp.frames import BadFrame, read_frame
from worldhost_mcp.pipes import Pipes
from worldhost_mcp.tools import Exchange

# Past a call's deadline, for its answer to be written.
_GRACE_SECONDS = 5
# MCP's TypeScript client ends the connection on a message of over 10 MiB.
_RESULT_BYTES = 9 * 2**20


class Conversation:
    def __init__(self, pipes: Pipes, server: Server, session: Session) -> None:
        self._pipes = pipes
        self._server = server
        self._session = session
        self._loop = asyncio.get_running_loop()
        self._to_sdk, self._sdk_input = anyio.create_memory_object_stream[Any]()
        self._sdk_output, self._from_sdk = anyio.create_memory_object_stream[Any]()
        self._writing = asyncio.Lock()
        self._unanswered: set[Any] = set()
        self._answered = asyncio.Event()
        self._ended = asyncio.Event()

    def end(self) -> None:
        self._ended.set()

    async def run(self, endpoint: sdk.Endpoint) -> None:
        """Until `end()`, or until the input has ended and each request has its answer."""
        self._pipes.claim()
        # A daemon, since nothing can interrupt its read.
        threading.Thread(target=self._read, name="mcp-input", daemon=True).start()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(endpoint.serve_streams, self._sdk_input, self._sdk_output)
            tasks.start_soon(self._send_answers)
            await self._ended.wait()
            tasks.cancel_scope.cancel()

    def _read(self) -> None:
        # These mean that the loop has stopped.
        with contextlib.suppress(RuntimeError, concurrent.futures.CancelledError):
            try:
                for line in self._pipes.lines(self._server.config.limits.frame_bytes):
                    if self._ended.is_set():
                        return
                    asyncio.run_coroutine_threadsafe(self._receive(line), self._loop).result()
                if not self._ended.is_set():
                    asyncio.run_coroutine_threadsafe(self._await_answers(), self._loop).result()
            finally:
                self._loop.call_soon_threadsafe(self.end)

    async def _receive(self, line: bytes | BadFrame) -> None:
        try:
            if isinstance(line, BadFrame):
                raise line
            frame = read_frame(line)
            message = sdk.to_message(Exchange(self._session, frame, _RESULT_BYTES))
        except BadFrame as bad:
            await self._write(dump_json(bad.reply))
            return
        self._track(frame.envelope)
        with contextlib.suppress(anyio.BrokenResourceError):
            await self._to_sdk.send(message)

    def _track(self, envelope: dict[str, Any]) -> None:
        if "method" in envelope and is_request_id(envelope.get("id")):
            self._unanswered.add(envelope["id"])
        elif envelope.get("method") == "notifications/cancelled":
            cancelled = (envelope.get("params") or {}).get("requestId")
            if is_request_id(cancelled):
                self._unanswered.discard(cancelled)

    async def _await_answers(self) -> None:
        patience = self._server.config.limits.call_seconds + _GRACE_SECONDS
        with contextlib.suppress(TimeoutError):
            while self._unanswered:
                self._answered.clear()
                await asyncio.wait_for(self._answered.wait(), patience)

    async def _send_answers(self) -> None:
        async for message in self._from_sdk:
            request_id, line = sdk.from_message(message)
            await self._write(line)
            self._unanswered.discard(request_id)
            self._answered.set()
        self.end()

    async def _write(self, line: bytes) -> None:
        async with self._writing:
            try:
                await self._server.run(lambda: self._pipes.write(line))
            except OSError:  # The client has gone.
                self.end()
