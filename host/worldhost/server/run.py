"""Running the app on uvicorn."""

from __future__ import annotations

import asyncio
import ctypes
import errno
import gc
import logging
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, NamedTuple

import uvicorn
import uvloop
from starlette.applications import Starlette

from worldhost.errors import ConfigError, WorldBug
from worldhost.instance.world import World
from worldhost.plugins.config import Config, ServerConfig
from worldhost.server.app import create_app
from worldhost.server.heads import BoundedHttp
from worldhost.server.intake import Intake
from worldhost.server.site import Server
from worldhost.server.sockets import WebSockets

# Dead peers are found by TCP, not by WebSocket pings: a client's kernel answers even while its
# process is busy generating. Accepted sockets inherit these.
_TCP_OPTIONS = {
    "TCP_NODELAY": 1,
    "TCP_KEEPIDLE": 30,
    "TCP_KEEPALIVE": 30,  # The same option on macOS.
    "TCP_KEEPINTVL": 10,
    "TCP_KEEPCNT": 3,
    "TCP_USER_TIMEOUT": 60_000,
}
_BACKLOG = 4096
_M_ARENA_MAX = -8


def listen(settings: ServerConfig) -> tuple[socket.socket, str]:
    """Bind the configured address. Returns the socket, and its URL."""
    host, port = settings.host, settings.port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"port {port} on {host} is taken; stop what holds it, or pass another --port"
            raise ConfigError(message) from error
        raise ConfigError(
            f"cannot listen on {host}:{port}: {error.strerror}; check --host and --port"
        ) from error
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _TCP_OPTIONS.items():
        if hasattr(socket, name):
            listener.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    return listener, f"http://{shown}:{listener.getsockname()[1]}"


def _listen(server: Server) -> socket.socket:
    listener, server.url = listen(server.config.server)
    return listener


class _Uvicorn(uvicorn.Server):
    def __init__(self, app: Starlette, on_ready: Callable[[], object]) -> None:
        self._on_ready = on_ready
        self._most_connections: int = app.state.server._most_connections
        self._intakes: list[Intake] = []
        config = uvicorn.Config(
            app,
            http=BoundedHttp,
            ws=WebSockets,
            ws_max_size=app.state.server.config.limits.frame_bytes,
            ws_ping_timeout=None,
            ws_per_message_deflate=False,
            backlog=_BACKLOG,
            lifespan="on",
            timeout_graceful_shutdown=3,
            timeout_keep_alive=75,
            # At "info", uvicorn would log addresses, which hold tokens.
            log_level="warning",
            log_config=None,
            access_log=False,
            server_header=False,
        )
        super().__init__(config)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
            loop = runner.get_loop()
            serving = loop.create_task(self.serve(sockets))
            while not serving.done():
                # Either of these, raised in any task, stops the loop. That task keeps it for
                # whoever awaits it, and the server goes on.
                with suppress(SystemExit, KeyboardInterrupt):
                    loop.run_until_complete(serving)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Shut down in order. uvicorn's own would also end the process with the signal."""
        self.should_exit = True

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn exits when a lifespan fails; our callers see that from `started`.
        with suppress(SystemExit):
            await super().serve(sockets)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        if self.started:
            connections, most = self.server_state.connections, self._most_connections
            for listener in sockets or ():
                self._intakes.append(Intake(listener, self._new_protocol, connections, most))
            self._on_ready()

    def _new_protocol(self) -> BoundedHttp:
        return BoundedHttp(self.config, self.server_state, self.lifespan.state)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stop_accepting()
        for intake in self._intakes:
            await intake.finish_starting()
        await super().shutdown(sockets)

    def _stop_accepting(self) -> None:
        for intake in self._intakes:
            intake.stop()


def _failed_to_start() -> WorldBug:
    return WorldBug("a transport failed while the server started; see the log, or --disable it")


def _is_not_cancellation(record: logging.LogRecord) -> bool:
    """uvicorn cancels the calls that outlast a shutdown, and says so; a traceback adds nothing."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _tune_memory() -> None:
    # Collect garbage rarely: imported objects never become garbage, and episodes leave few cycles.
    # `Server` also collects by the bytes that it receives.
    gc.freeze()
    gc.set_threshold(20_000)
    # By default glibc gives each thread a memory arena, which never shrinks. Use one for all.
    with suppress(AttributeError, OSError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def run_until_signal(app: Starlette, on_ready: Callable[[], object]) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    runner = _Uvicorn(app, on_ready)
    with _listen(app.state.server) as listener:
        run_as_process(runner, [listener])


def run_as_process(runner: _Uvicorn, listeners: list[socket.socket]) -> None:
    """Run a server that has this process to itself."""
    # uvicorn handles signals only while it serves. These cover the moments before and after.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, runner.handle_exit)
    logging.getLogger("uvicorn.error").addFilter(_is_not_cancellation)
    _tune_memory()
    # A busy tool can keep the event loop waiting for the GIL this long. The default is 5 ms.
    sys.setswitchinterval(0.001)
    runner.run(listeners)
    if not runner.started and not runner.should_exit:
        raise _failed_to_start()


class RunningServer(NamedTuple):
    """What `run_in_thread` gives: the server's `http://` address, and its `Server`."""

    url: str
    server: Server

    @property
    def ws_url(self) -> str:
        """`url` with the `ws://` scheme."""
        return "ws" + self.url.removeprefix("http")


@contextmanager
def run_in_thread(
    *worlds: World | str, config: Config | Mapping[str, Any] | None = None
) -> Iterator[RunningServer]:
    """Serve on a background thread during a `with` block, as tests and notebooks need.

    It takes what `create_app` takes. With `config={"server": {"port": 0}}` it picks a free port.
    Raises `ConfigError` if it cannot listen, and `WorldBug` if a transport fails to start.
    """
    app, ready = create_app(*worlds, config=config), threading.Event()
    runner = _Uvicorn(app, ready.set)
    with _listen(app.state.server) as listener:
        thread = threading.Thread(target=runner.run, args=([listener],), daemon=True)
        thread.start()
        while not ready.wait(0.05):
            if not thread.is_alive():
                raise _failed_to_start()
        try:
            yield RunningServer(app.state.server.url, app.state.server)
        finally:
            runner.should_exit = True
            thread.join()
