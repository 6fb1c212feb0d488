"""Finding and reading the original's files."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from worldhost import WorldBug

VARIABLE = "WORLDHOST_AIRLINE_DATA"
DATABASE = ("flights.json", "reservations.json", "users.json")
_HOW_TO_GET_IT = (
    f"Set {VARIABLE} to a checkout of Sierra Research's github.com/sierra-research/tau-bench at "
    "commit 59a200c6d575d595120f1cb70fea53cef0632f6b, or to a folder that holds its flights.json, "
    "reservations.json, users.json, wiki.md and gpt-4o-airline.json"
)
# A folder of the files, then the places where a checkout has them.
_PLACES = (".", "tau_bench/envs/airline/data", "tau_bench/envs/airline", "historical_trajectories")


def find(*names: str) -> Path:
    """The first of the files `names` that the data's folder has."""
    folder = os.environ.get(VARIABLE)
    if not folder:
        raise WorldBug(f"the airline world's data is not included. {_HOW_TO_GET_IT}")
    for name in names:
        for place in _PLACES:
            path = Path(folder).expanduser() / place / name
            if path.is_file():
                return path
    raise WorldBug(f"there is no {' or '.join(names)} in {folder}. {_HOW_TO_GET_IT}")


@contextmanager
def reading(*names: str) -> Iterator[Path]:
    """Find a file. If the block fails because it is unlike the original's, say which file it is."""
    path = find(*names)
    try:
        yield path
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise WorldBug(f"cannot use {path} ({cause}). {_HOW_TO_GET_IT}") from error


def read_policy() -> str:
    with reading("policy.md", "wiki.md") as path:
        return path.read_text(encoding="utf-8")


def read_tasks(path: Path) -> list[dict[str, Any]]:
    """The tasks in order, from a list of them or from the published conversations."""
    listed: list[dict[str, Any]] = json.loads(path.read_bytes())
    if path.name == "tasks.json":
        return listed
    # A conversation that crashed carries no task, but another trial of it does.
    tasks = {each["task_id"]: each["info"]["task"] for each in listed if "task" in each["info"]}
    return [tasks[number] | {"id": number} for number in sorted(tasks)]


@lru_cache(maxsize=16)
def _hash(path: Path, _size: int, _changed: int) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def database_hash() -> str:
    combined = hashlib.sha256()
    for name in DATABASE:
        with reading(name) as path:
            status = path.stat()
            combined.update(_hash(path, status.st_size, status.st_ctime_ns))
    return combined.hexdigest()
