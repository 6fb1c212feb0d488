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

VARIABLE = "WORLDHOST_RETAIL_DATA"
_HOW_TO_GET_IT = (
    f"Set {VARIABLE} to a folder that holds db.json, tasks.json, split_tasks.json and policy.md "
    "from data/tau2/domains/retail/ of Sierra Research's github.com/sierra-research/tau2-bench, "
    "at commit a2c024725189473d2d7cea3a5cfdbcc67478e41f. retail/conversation also needs "
    "simulation_guidelines.md, from data/tau2/user_simulator/"
)


def path_of(name: str) -> Path:
    folder = os.environ.get(VARIABLE)
    if not folder:
        raise WorldBug(f"the retail world's data is not included. {_HOW_TO_GET_IT}")
    path = Path(folder).expanduser() / name
    if not path.is_file():
        raise WorldBug(f"there is no {path}. {_HOW_TO_GET_IT}")
    return path


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a file that is not shaped as the original's into an error that names it."""
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise WorldBug(
            f"cannot use {path_of(name)} ({type(error).__name__}: {error}). {_HOW_TO_GET_IT}"
        ) from error


def read_text(name: str) -> str:
    with reading(name):
        return path_of(name).read_text(encoding="utf-8")


def read_json(name: str) -> Any:
    with reading(name):
        return json.loads(read_text(name))


@lru_cache(maxsize=8)
def _hash(path: Path, _size: int, _changed: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def database_hash() -> str:
    with reading("db.json"):
        path = path_of("db.json")
        status = path.stat()
        return _hash(path, status.st_size, status.st_ctime_ns)
