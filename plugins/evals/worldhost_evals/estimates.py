"""Statistics over (passed, scored) counts, one pair for each scenario."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, variance
from typing import TypeAlias

Counts: TypeAlias = Sequence[tuple[int, int]]

_Z = NormalDist().inv_cdf(0.975)


def pass_rate(counts: Counts) -> float | None:
    """Each scenario weighs the same, however many of its trials were scored."""
    return fmean(passed / scored for passed, scored in counts) if counts else None


def interval(counts: Counts) -> tuple[float, float] | None:
    """Wilson's 95% interval. Trials of a scenario count only as far as they are independent."""
    rate = pass_rate(counts)
    if rate is None:
        return None
    size = _effective_size(counts, rate)
    shrink = 1 + _Z**2 / size
    centre = (rate + _Z**2 / (2 * size)) / shrink
    reach = _Z * math.sqrt(rate * (1 - rate) / size + _Z**2 / (4 * size**2)) / shrink
    return 0.0 if rate == 0 else centre - reach, 1.0 if rate == 1 else centre + reach


def _effective_size(counts: Counts, rate: float) -> float:
    """How many independent rollouts would vary as much: from one a scenario, to all."""
    scenarios, rollouts = len(counts), sum(scored for _, scored in counts)
    if scenarios == 1:
        return rollouts
    if rate in (0, 1):
        return scenarios
    spread = variance(passed / scored for passed, scored in counts) / scenarios
    return min(rollouts, max(scenarios, rate * (1 - rate) / spread)) if spread else rollouts


def pass_at(counts: Counts, k: int) -> float | None:
    """The chance that any of k trials passes: unbiased, over scenarios with k scored."""
    all_fail = pass_all([(scored - passed, scored) for passed, scored in counts], k)
    return None if all_fail is None else 1 - all_fail


def pass_all(counts: Counts, k: int) -> float | None:
    """The chance that all of k trials pass, likewise."""
    chances = [math.comb(passed, k) / math.comb(n, k) for passed, n in counts if n >= k]
    return fmean(chances) if chances else None


def sign_test(better: int, worse: int) -> float:
    """The exact two-sided chance of so uneven a split between two equal agents."""
    changed = better + worse
    tail = sum(math.comb(changed, each) for each in range(min(better, worse) + 1))
    return min(1.0, 2 * tail / (1 << changed))
