"""One line in `receipts.jsonl` for each attempt to read or release."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from worldhost.command import print_json, printable
from worldhost.recordings import make_private_folder
from worldhost_threads.client.failure import Failure
from worldhost_threads.client.reader import iso_time
from worldhost_threads.rpc import Json

FORMAT = "worldhost.receipt/1"


@contextmanager
def attempt(data_dir: Path, kind: str, subject: Json, *, as_json: bool) -> Iterator[Json]:
    """Yield a receipt for the block to fill in. A `Failure` is said, and becomes the exit code."""
    started = time.monotonic()
    receipt = {"format": FORMAT, "kind": kind, "at": iso_time(time.time()), **subject}
    receipt |= {"outcome": "interrupted", "exit": 130}
    try:
        yield receipt
    except Failure as failure:
        receipt |= {"outcome": failure.kind, "exit": failure.exit_code, "error": failure.message}
        print(printable(f"worldhost: {failure.kind}: {failure.message}"), file=sys.stderr)
        if as_json:
            print_json(subject | {"error": {"class": failure.kind, "message": failure.message}})
        raise typer.Exit(failure.exit_code) from None
    finally:
        _append(data_dir, receipt | {"duration_ms": round((time.monotonic() - started) * 1000)})


def _append(data_dir: Path, receipt: Json) -> None:
    path, line = data_dir / "receipts.jsonl", json.dumps(receipt).encode() + b"\n"
    try:
        make_private_folder(str(data_dir))
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o600)
        # The line goes out in one write, so commands that run at once do not mix theirs.
        with open(descriptor, "wb", buffering=len(line) + 1) as file:
            file.write(line)
    except OSError as error:
        warning = f"worldhost: cannot write a receipt to {path}: {error.strerror}; check --data-dir"
        print(printable(warning), file=sys.stderr)
