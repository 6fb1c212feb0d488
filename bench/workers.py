"""Two workers against one, what a forwarded request costs, and a model of 64 cores from that.

`make bench` runs this. It reads CPU times from /proc, so it needs Linux.
"""

import argparse
import asyncio
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import uvloop

from clients import Connection, connect, open_socket

ROOT = Path(__file__).resolve().parents[1]
MUST_REACH = 1.6
TOOL_MILLISECONDS = 2
CLIENTS = 16
CORES = 64

Request = Callable[[], Awaitable[Any]]


class Server(NamedTuple):
    port: int
    pid: int

    def workers(self) -> list[int]:
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text()
        return list(map(int, children.split()))


@contextlib.contextmanager
def serve(workers: int, data: str) -> Iterator[Server]:
    command = [sys.executable, "-m", "worldhost", "serve", "busy_world:world", "--port", "0"]
    command += ["--workers", str(workers), "--data-dir", data]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "bench")}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            first_line = process.stdout.readline() if process.stdout else ""
            port = re.search(r":(\d+)$", first_line)
            if port is None:
                raise RuntimeError("the server did not start")
            yield Server(int(port[1]), process.pid)
        finally:
            process.terminate()


def cpu_seconds(pids: list[int]) -> float:
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split() for pid in pids]
    return sum(int(each[11]) + int(each[12]) for each in stats) / os.sysconf("SC_CLK_TCK")


async def repeat(requests: list[Request], seconds: float) -> tuple[int, float]:
    """Repeat all `requests` side by side. Returns how many were made, and the time taken."""
    count, started = 0, time.perf_counter()

    async def client(request: Request) -> None:
        nonlocal count
        while time.perf_counter() < started + seconds:
            await request()
            count += 1

    await asyncio.gather(*map(client, requests))
    return count, time.perf_counter() - started


async def cpu_of_each(pids: list[int], requests: list[Request], seconds: float) -> float:
    before = cpu_seconds(pids)
    count, _ = await repeat(requests, seconds)
    return (cpu_seconds(pids) - before) / count


async def socket_calls(stack: contextlib.AsyncExitStack, port: int, work: int) -> list[Request]:
    frame = {"type": "step", "data": {"tool_name": "work", "arguments": {"milliseconds": work}}}

    async def call(socket: Connection) -> None:
        if error := (await socket.ask(frame))["observation"]["error"]:
            raise RuntimeError(error)

    sockets = [await stack.enter_async_context(open_socket(port)) for _ in range(CLIENTS)]
    for socket in sockets:
        await socket.ask({"type": "reset", "data": {}})
    return [partial(call, socket) for socket in sockets]


async def calls_a_second(server: Server, seconds: float) -> float:
    async with contextlib.AsyncExitStack() as stack:
        calls = await socket_calls(stack, server.port, TOOL_MILLISECONDS)
        count, taken = await repeat(calls, seconds)
    return count / taken


async def http_calls(
    stack: contextlib.AsyncExitStack, port: int
) -> tuple[list[Request], list[Request]]:
    """Calls that arrive at their episode's worker, and as many that arrive at the other."""
    by_worker: dict[int, list[Connection]] = {}
    for _ in range(CLIENTS):
        # On an empty server, an episode starts in the worker that was asked. So a short-lived
        # one shows which worker has this connection.
        http = await stack.enter_async_context(connect(port))
        path = f"/episodes/{(await http.request('POST', '/episodes', {}))['episode_id']}"
        worker = await worker_of(http, path)
        await http.request("DELETE", path)
        by_worker.setdefault(worker, []).append(http)
    paths: dict[int, list[str]] = {worker: [] for worker in by_worker}
    for _ in range(CLIENTS):
        path = f"/episodes/{(await http.request('POST', '/episodes', {}))['episode_id']}"
        paths[await worker_of(http, path)].append(path)
        stack.push_async_callback(http.request, "DELETE", path)

    def calls(holders: list[int]) -> list[Request]:
        return [
            partial(worker_of, http, path)
            for connections, holder in zip(by_worker.values(), holders, strict=True)
            for http, path in zip(connections, paths[holder], strict=False)
        ]

    first, second = by_worker
    return calls([first, second]), calls([second, first])


async def worker_of(http: Connection, path: str) -> int:
    """Make a call that does nothing but name the worker that ran it."""
    body = {"tool": "work", "arguments": {"milliseconds": 0}}
    reply = await http.request("POST", f"{path}/calls", body)
    return int(reply["result"])


async def costs(server: Server, seconds: float) -> dict[str, float]:
    """The server's CPU seconds for one of each, with a tool that does nothing."""
    workers = server.workers()

    async def new_connection() -> None:
        async with connect(server.port) as http:
            await http.request("GET", "/metadata")

    async with contextlib.AsyncExitStack() as stack:
        direct, forwarded = await http_calls(stack, server.port)
        on_sockets = await socket_calls(stack, server.port, 0)
        return {
            "socket": await cpu_of_each(workers, on_sockets, seconds),
            "direct": await cpu_of_each(workers, direct, seconds),
            "forwarded": await cpu_of_each(workers, forwarded, seconds),
            "connection": await cpu_of_each([server.pid], [new_connection] * 4, seconds),
        }


def print_model(cost: dict[str, float]) -> None:
    hop = cost["forwarded"] - cost["direct"]
    print("\n| CPU for one | Microseconds |\n|---|---|")
    for title, value in (
        ("Call on a socket", cost["socket"]),
        ("Call over HTTP, at its episode's worker", cost["direct"]),
        ("Forwarding, in both workers together", hop),
        ("New connection, in the parent", cost["connection"]),
    ):
        print(f"| {title} | {value * 1e6:.0f} |")
    print(f"\n| Model of {CORES} cores | Calls a second | Against one worker |\n|---|---|---|")
    for tool in (0, TOOL_MILLISECONDS):
        for title, alone, extra in (
            ("sockets", cost["socket"], 0.0),
            ("HTTP", cost["direct"], hop * (CORES - 1) / CORES),
        ):
            one_worker = 1 / (alone + tool / 1000)
            rate = CORES / (alone + extra + tool / 1000)
            print(f"| A tool of {tool} ms, on {title} | {rate:,.0f} | {rate / one_worker:.0f}x |")
    if cost["connection"]:
        print(f"\nThe parent can hand out {1 / cost['connection']:,.0f} connections a second.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2.0, help="the length of each sample")
    parser.add_argument("--json", type=Path, default=ROOT / "build" / "bench-workers.json")
    options = parser.parse_args()
    rounds = []
    with tempfile.TemporaryDirectory() as data, serve(1, data) as one, serve(2, data) as two:
        for _ in range(options.rounds):
            # The servers take short turns, so a slow spell of the machine meets both.
            rates = {
                name: uvloop.run(calls_a_second(server, options.seconds))
                for name, server in (("one", one), ("two", two))
            }
            rounds.append(rates | uvloop.run(costs(two, options.seconds)))
    middle = {key: statistics.median(each[key] for each in rounds) for key in rounds[0]}
    ratios = [each["two"] / each["one"] for each in rounds]
    ratio = statistics.median(ratios)
    print("| Workload | One worker | Two workers | Ratio |\n|---|---|---|---|")
    print(
        f"| Calls a second to a tool of {TOOL_MILLISECONDS} ms | {middle['one']:.0f} "
        f"| {middle['two']:.0f} | {ratio:.2f}x ({min(ratios):.2f} to {max(ratios):.2f}) |"
    )
    print_model(middle)
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps({"cores": os.cpu_count(), "rounds": rounds}, indent=2))
    if ratio < MUST_REACH:
        print(f"below {MUST_REACH}x: two workers against one", file=sys.stderr)
    return 1 if ratio < MUST_REACH else 0


if __name__ == "__main__":
    sys.exit(main())
