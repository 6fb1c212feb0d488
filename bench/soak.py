"""Soak a real server, and measure what slow tools cost their neighbours. Linux only.

    python bench/soak.py [--scale 0.05] [--only connections|churn|neighbours]

It exits 1 if files, disk or memory do not come back, or if the server logs anything.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from websockets.asyncio.client import connect

from worldhost import Ctx, World
from worldhost_openenv import AsyncClient, ServerError

OPEN_EPISODES = 2_000
SHORT_EPISODES = 20_000
LOW_FILE_LIMIT = 1024
CLIENTS = 32
ROUNDS = 10
MB = 1e6
# What the second half of the rounds may add: allocator slack, and a trifle for each episode.
SLACK_BYTES, BYTES_PER_EPISODE = 6 * MB, 200
RESET = {"fixture": "small_startup"}
COMMENT = {"key": "ENG-12", "body": "Looked into it."}

world = World("neighbours", "1.0.0", "CREATE TABLE notes (id INTEGER PRIMARY KEY) STRICT;")


@world.tool
def write(ctx: Ctx) -> None:
    """The bystander's call."""
    ctx.db.execute("INSERT INTO notes DEFAULT VALUES")


@world.tool
def occupy(ctx: Ctx, how: str) -> None:
    """Stay busy for half a second."""
    count = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1e6) SELECT max(i) FROM n"
    end = time.monotonic() + 0.5
    while time.monotonic() < end:
        if how == "sleeping":
            time.sleep(0.5)
        elif how == "SQL-bound":
            ctx.db.one(count)


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise SystemExit(f"soak failed: {problem}")


class Usage(NamedTuple):
    files: int
    disk: int
    memory: int

    def __str__(self) -> str:
        disk, memory = self.disk / MB, self.memory / MB
        return f"{self.files:,} open files, {disk:.1f} MB of instances, {memory:.0f} MB of memory"


class Served(NamedTuple):
    pid: int
    url: str
    instances: Path

    def usage(self) -> Usage:
        disk = 0
        for path in self.instances.rglob("*"):
            with suppress(FileNotFoundError):
                disk += path.stat().st_size if path.is_file() else 0
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return Usage(len(os.listdir(f"/proc/{self.pid}/fd")), disk, pages * resource.getpagesize())

    async def get(self, path: str) -> Any:
        reader, writer = await asyncio.open_connection(*self.url.split("/")[2].split(":"))
        writer.write(f"GET {path} HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n".encode())
        reply = await asyncio.wait_for(reader.read(), 30)
        writer.close()
        return json.loads(reply.partition(b"\r\n\r\n")[2])

    async def warm_up(self) -> Usage:
        """The usage at rest, once the fixture's shared base exists."""
        async with AsyncClient(self.url) as client:
            await play(client)
        await asyncio.sleep(1)
        return self.usage()

    async def return_to(self, start: Usage) -> Usage:
        """Wait for the files to close. Spare ones do so half a minute after the last episode."""
        deadline = time.monotonic() + 60
        while (now := self.usage())[:2] != start[:2]:
            require(time.monotonic() < deadline, f"it began with {start}, and still has {now}")
            await asyncio.sleep(0.2)
        return await self.with_no_sessions()

    async def with_no_sessions(self) -> Usage:
        deadline = time.monotonic() + 60
        while (await self.get("/episodes"))["sessions"]:
            require(time.monotonic() < deadline, "sessions are still open")
            await asyncio.sleep(0.2)
        return self.usage()


@asynccontextmanager
async def serving(name: str, file_limit: int | None = None) -> AsyncIterator[Served]:
    limit = f"ulimit -n {file_limit}; " if file_limit else ""
    command = ["sh", "-c", f'{limit}exec "$@"', "sh", sys.executable, "-m", "worldhost", "serve"]
    with tempfile.TemporaryDirectory() as folder:
        instances, log = Path(folder, "instances"), Path(folder, "log")
        instances.mkdir()
        with log.open("w") as stderr:
            server = subprocess.Popen(
                [*command, name, "--port", "0", "--data-dir", f"{folder}/data"],
                cwd=Path(__file__).parent,
                env=os.environ | {"TMPDIR": str(instances)},
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
            )
        with server:
            try:
                banner = server.stdout.readline() if server.stdout else ""
                require("http://" in banner, "the server did not start")
                yield Served(server.pid, banner.split()[-1], instances)
            finally:
                server.terminate()
                server.wait()
                logged = log.read_text()
                print(logged[:5000], end="", file=sys.stderr)
        require(not logged, "the server logged the above")


async def play(client: AsyncClient) -> None:
    await client.reset(**RESET)
    await client.call("add_comment", **COMMENT)


async def spread(count: int, work: Callable[[int], Awaitable[None]]) -> None:
    numbers = iter(range(count))

    async def worker() -> None:
        for number in numbers:
            await work(number)

    await asyncio.gather(*(worker() for _ in range(CLIENTS)))


async def timed(request: Awaitable[Any]) -> float:
    started = time.perf_counter()
    await request
    return (time.perf_counter() - started) * 1000


async def connections(count: int, file_limit: int | None) -> None:
    print(f"{count:,} clients at once" + (f", under ulimit -n {file_limit}" if file_limit else ""))
    async with serving("projecttracker", file_limit) as served:
        start, capacity = await served.warm_up(), (await served.get("/episodes"))["capacity"]
        clients, held = [AsyncClient(served.url) for _ in range(count)], []

        async def hold(number: int) -> None:
            try:
                await play(clients[number])
                held.append(clients[number])
            except ServerError as error:
                require(error.code == "capacity_reached", str(error))

        async def check(number: int) -> None:
            log = (await held[number].state())["state"]["db"]["log"]
            require(sum(row["table"] == "comments" for row in log) == 1, "episodes are mixed up")

        await spread(count, hold)
        require(len(held) == min(count, capacity), f"{len(held)} held, of a capacity of {capacity}")
        await spread(len(held), check)
        health = await timed(served.get("/health"))
        print(f"  held {len(held):,}, refused {count - len(held):,}; /health took {health:.1f} ms")
        print(f"  before  {start}\n  held    {served.usage()}")
        await spread(count, lambda number: clients[number].close())
        print(f"  after   {await served.return_to(start)}")


async def short_episode(url: str, chance: random.Random) -> None:
    """Half end politely; the rest vanish at a random frame, with or without reading its reply."""
    frames: list[dict[str, Any]] = [
        {"type": "reset", "data": RESET},
        {"type": "step", "data": {"tool_name": "get_issue", "arguments": {"key": "ENG-12"}}},
        {"type": "step", "data": {"tool_name": "add_comment", "arguments": COMMENT}},
        {"type": "state"},
    ]
    last, reads_last = chance.randrange(2 * len(frames)), chance.random() < 0.5
    async with connect(f"ws{url[4:]}/ws", proxy=None, open_timeout=60) as socket:
        for number, frame in enumerate(frames):
            await socket.send(json.dumps(frame))
            if number != last or reads_last:
                reply = json.loads(await socket.recv())
                failed = reply["type"] == "error" or "worldhost_error" in str(reply)
                require(not failed, str(reply))
            if number == last:
                socket.transport.abort()
                return


async def churn(count: int) -> None:
    print(f"{count:,} short episodes from {CLIENTS} clients, half of them cut off")
    async with serving("projecttracker") as served:
        start, chance, memory, seconds = await served.warm_up(), random.Random(1), [], 0.0
        for done in range(1, ROUNDS + 1):
            batch = spread(count // ROUNDS, lambda _: short_episode(served.url, chance))
            seconds += await timed(batch) / 1000
            memory.append((await served.with_no_sessions()).memory)
            if sys.stderr.isatty():
                print(f"  round {done} of {ROUNDS}", end="\r", file=sys.stderr)
        print(f"  {count / seconds:.0f} episodes a second")
        print(f"  before  {start}\n  after   {await served.return_to(start)}")
        print(f"  memory after each tenth, in MB: {' '.join(f'{m / MB:.0f}' for m in memory)}")
        growth = memory[-1] - memory[ROUNDS // 2 - 1]
        allowed = SLACK_BYTES + BYTES_PER_EPISODE * count / 2
        require(growth <= allowed, f"memory grew by {growth / MB:.0f} MB in the second half")


async def beside(served: Served, how: str, count: int, samples: int) -> str:
    async def keep_busy(client: AsyncClient) -> None:
        while not measured:
            await client.call("occupy", how=how)

    measured, calls, healths = False, [], []
    async with AsyncExitStack() as stack:
        clients = [
            await stack.enter_async_context(AsyncClient(served.url)) for _ in range(count + 1)
        ]
        await asyncio.gather(*(client.reset() for client in clients))
        busy = asyncio.gather(*map(keep_busy, clients[1:]))
        await asyncio.sleep(0.3)
        for _ in range(samples):
            calls.append(await timed(clients[0].call("write")))
            healths.append(await timed(served.get("/health")))
            await asyncio.sleep(0.01)
        measured = True
        await busy
    return "".join(f"{statistics.median(ms):9.1f}{max(ms):9.1f}" for ms in (calls, healths))


async def neighbours(samples: int) -> None:
    print(f"A bystander, in ms over {samples} samples")
    print(f"  {'beside':<22}{'call':>9}{'worst':>9}{'/health':>9}{'worst':>9}")
    spinning = "Python-spinning"
    crowds = [(0, "busy"), (8, "sleeping"), (8, "SQL-bound"), (1, spinning), (8, spinning)]
    async with serving("soak:world") as served:
        for count, how in crowds:
            print(f"  {f'{count} {how}':<22}{await beside(served, how, count, samples)}")


async def main(scale: float, only: str | None) -> None:
    if only in (None, "connections"):
        count = max(1, round(OPEN_EPISODES * scale))
        await connections(count, None)
        # Even a small run must pass the capacity that this limit leaves.
        await connections(max(count, LOW_FILE_LIMIT // 4), LOW_FILE_LIMIT)
    if only in (None, "churn"):
        await churn(max(1, round(SHORT_EPISODES * scale / ROUNDS)) * ROUNDS)
    if only in (None, "neighbours"):
        await neighbours(max(10, round(100 * scale)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--scale", type=float, default=1.0, help="a share of the full counts")
    parser.add_argument("--only", choices=["connections", "churn", "neighbours"])
    flags = parser.parse_args()
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    asyncio.run(main(flags.scale, flags.only))
