"""Wall time and memory of `worldhost eval --model` with many rollouts in flight.

A stand-in on loopback takes a fixed time over each reply. Each rollout is four calls of
ProjectTracker's tools and an answer. Start-up is the time of a run of one rollout with no waits.
"""

import argparse
import asyncio
import json
import os
import re
import resource
import sys
import tempfile
import time

TARGET_SECONDS, TARGET_MB = 15, 500
CALLS = [
    ("list_teams", {}),
    ("list_issues", {"status": "todo"}),
    ("get_issue", {"key": "ENG-12"}),
    ("update_issue", {"key": "ENG-12", "status": "done"}),
]


def reply_to(request: bytes) -> bytes:
    turn = request.count(b'"tool_call_id"')
    message: dict[str, object] = {"role": "assistant", "content": "Done."}
    if turn < len(CALLS):
        function = {"name": CALLS[turn][0], "arguments": json.dumps(CALLS[turn][1])}
        message |= {"content": None, "tool_calls": [{"id": f"c{turn}", "function": function}]}
    usage = {"prompt_tokens": len(request) // 4, "completion_tokens": 20}
    body = json.dumps({"choices": [{"message": message}], "usage": usage}).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


async def timed_eval(rollouts: int, in_flight: int, delay: float) -> float:
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                length = re.search(
                    rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")
                )
                assert length is not None
                request = await reader.readexactly(int(length[1]))
                await asyncio.sleep(delay)
                writer.write(reply_to(request))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0, backlog=4096) as server:
        with tempfile.TemporaryDirectory() as folder:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
            started = time.perf_counter()
            child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "worldhost", "eval", "projecttracker", "--json"),
                *("--model", "stand-in", "--base-url", url, "--scenario", "close-issue"),
                *("--trials", str(rollouts), "--in-flight", str(in_flight), "--data-dir", folder),
                stdout=asyncio.subprocess.PIPE,
                env=os.environ | {"OPENAI_API_KEY": ""},
            )
            output, _ = await child.communicate()
            seconds = time.perf_counter() - started
    summary = json.loads(output)
    if (summary["passed"], summary["mean_steps"]) != (rollouts, len(CALLS)):
        sys.exit(f"only {summary['passed']} of {rollouts} rollouts passed")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=512)
    parser.add_argument("--in-flight", type=int, default=256)
    parser.add_argument("--delay", type=float, default=0.5, help="seconds for each reply")
    options = parser.parse_args()
    # The first run also fills the caches of bytecode and fixtures.
    start_up = min(asyncio.run(timed_eval(1, 1, 0)) for _ in range(2))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = asyncio.run(timed_eval(options.rollouts, options.in_flight, options.delay)) - start_up
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    megabytes = after.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    ideal = -(-options.rollouts // options.in_flight) * (len(CALLS) + 1) * options.delay
    print(
        f"{options.rollouts} rollouts, {options.in_flight} in flight: {seconds:.1f} s after "
        f"{start_up:.1f} s of start-up (ideal {ideal:g} s), {cpu:.1f} s of CPU, {megabytes:.0f} MB"
    )
    if seconds > TARGET_SECONDS or megabytes > TARGET_MB:
        sys.exit(f"the target is {TARGET_SECONDS} s and {TARGET_MB} MB")


if __name__ == "__main__":
    main()
