"""Statistics over (passed, scored) counts, one pair for each scenario."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from statistics import NormalDist, fmean
from typing import TypeAlias

Counts: TypeAlias = Sequence[tuple[int, int]]

_Z = NormalDist().inv_cdf(0.975)
# How many sums the exact test may work through.
_EXACT_BUDGET = 1_000_000


def pass_rate(counts: Counts) -> float | None:
    """Each scenario weighs the same, however many of its trials were scored."""
    return fmean(passed / scored for passed, scored in counts) if counts else None


def interval(counts: Counts) -> tuple[float, float] | None:
    """Wilson's 95% interval. Trials of a scenario count only as far as they are independent."""
    rate = pass_rate(counts)
    if rate is None:
        return None
    size = _effective_size(counts)
    shrink = 1 + _Z**2 / size
    centre = (rate + _Z**2 / (2 * size)) / shrink
    reach = _Z * math.sqrt(rate * (1 - rate) / size + _Z**2 / (4 * size**2)) / shrink
    return 0.0 if rate == 0 else centre - reach, 1.0 if rate == 1 else centre + reach


def _effective_size(counts: Counts) -> float:
    """How many independent rollouts would vary as much: from one a scenario, to all."""
    scenarios, rollouts = len(counts), sum(scored for _, scored in counts)
    if scenarios == 1:
        return rollouts
    # A scenario that always fails and one that always passes stand for those not in the sample.
    # Without them, a few scenarios that happen to agree would give far too narrow an interval.
    rates = [0, 1, *(passed / scored for passed, scored in counts)]
    mean = fmean(rates)
    spread = fmean((each - mean) ** 2 for each in rates)
    return min(rollouts, scenarios * mean * (1 - mean) / spread)


def pass_at(counts: Counts, k: int) -> float | None:
    """The chance that any of k trials passes, without bias. None if a scenario has under k."""
    all_fail = pass_all([(scored - passed, scored) for passed, scored in counts], k)
    return None if all_fail is None else 1 - all_fail


def pass_all(counts: Counts, k: int) -> float | None:
    """The chance that all of k trials pass, likewise."""
    if not counts or any(scored < k for _, scored in counts):
        return None
    return fmean(math.comb(passed, k) / math.comb(scored, k) for passed, scored in counts)


def paired_p_value(differences: Sequence[float]) -> float:
    """The two-sided chance of so large a total if each difference were as likely to be negated."""
    changed = [Fraction(each).limit_denominator() for each in differences if each]
    scale = math.lcm(*(each.denominator for each in changed))
    steps = [int(each * scale) for each in changed]
    observed, work = abs(sum(steps)), 0
    chances: dict[int, float] = {0: 1.0}
    for step in sorted(map(abs, steps)):
        if (work := work + len(chances)) > _EXACT_BUDGET:
            # Totals lie twice the common divisor apart, hence the continuity correction.
            distance = max(0, observed - math.gcd(*steps))
            return 2 * NormalDist().cdf(-distance / math.hypot(*steps))
        earlier, chances = chances, defaultdict(float)
        for total, chance in earlier.items():
            chances[total + step] += chance / 2
            chances[total - step] += chance / 2
    return min(1, math.fsum(each for total, each in chances.items() if abs(total) >= observed))
