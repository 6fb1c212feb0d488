"""How the benchmarks time things."""

import statistics
import time
from collections.abc import Callable


def median_seconds(work: Callable[[], object], *, batch: int = 1, seconds: float = 0.5) -> float:
    """The median time of one run of `work`, after a warm-up, over batches that fill `seconds`."""
    work()
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(samples) < 5 or time.perf_counter() < deadline:
        started = time.perf_counter()
        for _ in range(batch):
            work()
        samples.append((time.perf_counter() - started) / batch)
    return statistics.median(samples)


def shown(seconds: float) -> str:
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{seconds * scale:.3g} {unit}"
