"""How many cores this process may use, for `--workers auto`."""

from __future__ import annotations

import contextlib
import math
import os
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """The cores that it may run on, or fewer if its container has a quota of CPU time."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min([allowed or 1, *_quotas()]))


def _quotas() -> list[int]:
    groups = [Path("/")]
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            if line.startswith("0::/"):
                groups = [Path(line[3:]), *Path(line[3:]).parents]
    # Version 2 of control groups has both numbers in one file, and version 1 in two.
    sources = [[_CGROUPS / group.relative_to("/") / "cpu.max"] for group in groups]
    sources.append([_CGROUPS / "cpu" / f"cpu.cfs_{name}_us" for name in ("quota", "period")])
    quotas = []
    for files in sources:
        # With no quota, the first number is "max" or -1.
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            if quota > 0:
                quotas.append(math.ceil(quota / period))
    return quotas
