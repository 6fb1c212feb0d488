"""Starting a server on loopback, and playing help-desk episodes against it."""

import asyncio
import contextlib
import itertools
import json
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

from websockets.asyncio.client import ClientConnection, connect

import desk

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
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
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


def _is_healthy(port: int) -> bool:
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=30):
            return True
    except OSError:
        return False


async def _ask(client: ClientConnection, kind: str, data: Any = None) -> Any:
    await client.send(json.dumps({"type": kind} if data is None else {"type": kind, "data": data}))
    reply = json.loads(await client.recv())
    if reply["type"] == "error":
        raise RuntimeError(reply)
    return reply["data"]


def _unwrapped(result: dict[str, Any]) -> Any:
    """worldhost puts a result under `data`, which OpenEnv's MCP client unwraps."""
    return result.get("data", result)


def _connect(port: int) -> connect:
    url = f"ws://127.0.0.1:{port}/ws"
    return connect(url, compression=None, ping_interval=None, open_timeout=120, proxy=None)


async def _play_on(client: ClientConnection, seed: int, latencies: list[float]) -> list[Any]:
    await _ask(client, "reset", {"fixture": "small", "seed": seed, "clock_mode": "tick"})
    results = []
    for name, arguments in desk.episode(seed):
        started = time.perf_counter()
        action = {"type": "call_tool", "tool_name": name, "arguments": arguments}
        observation = (await _ask(client, "step", action))["observation"]
        latencies.append(time.perf_counter() - started)
        if observation["error"]:
            raise RuntimeError(observation)
        results.append(_unwrapped(observation["result"]))
    return [results, await _ask(client, "state")]


async def play_openenv(port: int, seed: int, latencies: list[float]) -> list[Any]:
    """One episode on a socket of its own."""
    async with _connect(port) as client:
        return await _play_on(client, seed, latencies)


async def play_mcp(port: int, seed: int, latencies: list[float]) -> Any:
    """One episode over Streamable HTTP, made, read and ended through `/episodes`."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    # A client library would cost more than the server that is being measured.
    async def request(method: str, path: str, body: Any = None) -> Any:
        content = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n"
            "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
            f"MCP-Protocol-Version: 2025-11-25\r\nContent-Length: {len(content)}\r\n\r\n"
        )
        writer.write(head.encode() + content)
        headers = (await reader.readuntil(b"\r\n\r\n")).lower()
        length = int(headers.split(b"content-length:")[1].split(b"\r")[0])
        reply = json.loads(await reader.readexactly(length))
        if "error" in reply or reply.get("result", {}).get("isError"):
            raise RuntimeError(reply)
        return reply

    with contextlib.closing(writer):
        options = {"fixture": "small", "seed": seed, "clock_mode": "tick"}
        made = await request("POST", "/episodes", options)
        address = made["mcp_url"].split(f":{port}")[1]
        for name, arguments in desk.episode(seed):
            started, params = time.perf_counter(), {"name": name, "arguments": arguments}
            call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            await request("POST", address, call)
            latencies.append(time.perf_counter() - started)
        await request("GET", f"/episodes/{made['episode_id']}/state")
        return await request("DELETE", f"/episodes/{made['episode_id']}")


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
            await _play_on(await stack.enter_async_context(_connect(port)), seed, [])
        yield
