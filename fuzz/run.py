"""Fuzz our parsers with atheris, for crashes and for inputs that take more than linear time.

    make fuzz ARGS="--seconds 60 yaml answers"

A fuzzer's inputs are too short to be slow. So some of them are tried again with one piece repeated
many times, at two lengths, and the times are compared.
"""

from __future__ import annotations

import argparse
import logging
import multiprocessing
import random
import subprocess
import sys
import time
import traceback
import zlib
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

# The packages whose coverage guides the fuzzing of each parser.
_PACKAGES = {
    "json": ["worldhost"],
    "sql": ["worldhost"],
    "delimited": ["worldhost_authoring"],
    "xmlrpc": ["worldhost_http", "xmlrpc"],
    "yaml": ["worldhost_grading"],
    "answers": ["worldhost_grading"],
}
_NAMES = tuple(_PACKAGES)
_FOUND = Path(__file__).parent / "found"
_ONE_LONG_IN = 8
_LONG_BYTES = 10_000
_SUSPECT_SECONDS = 0.03
# Four times the input may take this many times as long. Quadratic work takes 16.
_MOST_GROWTH = 10


def _seconds(run: Callable[[bytes], object], data: bytes) -> float:
    start = time.process_time()
    run(data)
    return time.process_time() - start


def _check_growth(name: str, data: bytes) -> None:
    """Repeat a piece of `data` until it is long. This runs in a process with no instrumentation."""
    from targets import TARGETS

    logging.disable()
    run, chance = TARGETS[name].run, random.Random(data)
    start = chance.randrange(len(data))
    before, piece = data[:start], data[start : start + chance.choice((1, 1, 2, 2, 3, 5, 8, 16))]
    after = chance.choice((b"", data[start + len(piece) :]))
    short, long = (before + piece * (n * _LONG_BYTES // len(piece)) + after for n in (1, 4))
    if _seconds(run, short) > _SUSPECT_SECONDS:
        # Twice, since one measurement may include a garbage collection.
        growths = (_seconds(run, long) / _seconds(run, short) for _ in range(2))
        if all(growth > _MOST_GROWTH for growth in growths):
            raise AssertionError(f"slow: {before!r} + {piece!r} * N + {after!r}")


def _check_each(name: str, fuzzer: Connection) -> None:
    """Answer each input with its fault, or None, until the fuzzer ends."""
    with suppress(EOFError, BrokenPipeError):
        while data := fuzzer.recv():
            try:
                _check_growth(name, data)
            except Exception:
                fuzzer.send(traceback.format_exc())
            else:
                fuzzer.send(None)


def _fuzz(name: str, seconds: int, replayed: list[str]) -> None:
    import atheris

    logging.disable()
    plain, far_end = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(
        target=_check_each, args=(name, far_end), daemon=True
    ).start()
    with atheris.instrument_imports(include=_PACKAGES[name]):
        from targets import TARGETS

        import worldhost_grading.answers
        import worldhost_grading.yaml_format  # noqa: F401

    next_long_at = 0.0

    def try_input(data: bytes) -> None:
        nonlocal next_long_at
        TARGETS[name].run(data)
        started = time.monotonic()
        if data and zlib.crc32(data) % _ONE_LONG_IN == 0 and started >= next_long_at:
            plain.send(data)
            if fault := plain.recv():
                raise AssertionError(fault)
            # Long inputs get at most half of the time, or a slow parser would meet few inputs.
            ended = time.monotonic()
            next_long_at = ended + (ended - started)

    corpus = _FOUND / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(TARGETS[name].seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    flags = [f"-max_total_time={seconds}", "-max_len=1000", "-timeout=60", "-verbosity=0"]
    flags += ["-print_final_stats=1", f"-artifact_prefix={corpus}-"]
    atheris.Setup([sys.argv[0], *flags, *(replayed or [str(corpus)])], try_input)
    atheris.Fuzz()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(_NAMES)}; by default, all")
    parser.add_argument("--seconds", type=int, default=60, help="for each parser")
    parser.add_argument("--replay", nargs=1, default=[], help="a file from fuzz/found")
    given = parser.parse_args()
    names = given.names or _NAMES
    if unknown := set(names) - set(_NAMES):
        parser.error(f"no parser named {min(unknown)}; use {', '.join(_NAMES)}")
    if len(names) == 1:
        _fuzz(names[0], given.seconds, given.replay)
    else:
        # atheris ends its process, so each parser gets one of its own.
        command = [sys.executable, __file__, f"--seconds={given.seconds}"]
        failed = [name for name in names if subprocess.call([*command, name])]
        sys.exit(f"faults in {', '.join(failed)}; the inputs are in {_FOUND}" if failed else 0)


if __name__ == "__main__":
    main()
