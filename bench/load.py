"""Starting a server on loopback, and putting it under load."""

import asyncio
import contextlib
import itertools
import os
import resource
import socket
import subprocess
import time
import urllib.request
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clients import open_socket, play_on

Player = Callable[[int, int, list[float]], Awaitable[Any]]


@dataclass
class Served:
    port: int
    pid: int
    startup_seconds: float

    def memory(self) -> int:
        """Resident bytes."""
        kilobytes = subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.pid)])
        return int(kilobytes) * 1024


@contextlib.contextmanager
def serve(program: Path, fixtures: Path, data: Path) -> Iterator[Served]:
    """`program serve`, with its defaults. Recordings go under `data`."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 20_000), hard))
    # Bound but not listening: the server can have the port, and the system gives it to nobody else.
    reserved = socket.socket()
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    port = reserved.getsockname()[1]
    environment = os.environ | {
        "DESK_FRAMEWORK": program.name,
        "DESK_FIXTURES": str(fixtures),
        "PYTHONPATH": str(Path(__file__).parent),
        "XDG_DATA_HOME": str(data),
        "GRADIO_ANALYTICS_ENABLED": "False",
    }
    command = [str(program), "serve", "--world", "desk_served:world", "--port", str(port)]
    log, started = data / f"{program.name}.log", time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, cwd=data, stdout=output, stderr=output)
    try:
        while not _is_healthy(port):
            if process.poll() is not None:
                raise RuntimeError(f"{program.name} did not start: {log.read_text()}")
            time.sleep(0.005)
        yield Served(port, process.pid, time.perf_counter() - started)
    finally:
        process.terminate()
        process.wait()
        reserved.close()


def _is_healthy(port: int) -> bool:
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=30):
            return True
    except OSError:
        return False


async def throughput(port: int, play: Player, clients: int, seconds: float) -> tuple[float, float]:
    """Episodes a second, and the 99th percentile of a call's latency."""
    await play(port, 0, [])
    seeds, latencies, started = itertools.count(), list[float](), time.perf_counter()

    async def client() -> None:
        while time.perf_counter() < started + seconds:
            await play(port, next(seeds), latencies)

    await asyncio.gather(*(client() for _ in range(clients)))
    rate = next(seeds) / (time.perf_counter() - started)
    return rate, sorted(latencies)[len(latencies) * 99 // 100]


@contextlib.asynccontextmanager
async def open_episodes(port: int, count: int) -> AsyncIterator[None]:
    """Hold `count` episodes open, each after its twenty calls."""
    async with contextlib.AsyncExitStack() as stack:
        for seed in range(count):
            await play_on(await stack.enter_async_context(open_socket(port)), seed, [])
        yield
