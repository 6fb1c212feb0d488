"""Statistics over (passed, scored) counts, one pair for each scenario."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, variance
from typing import TypeAlias

Counts: TypeAlias = Sequence[tuple[int, int]]

_Z = NormalDist().inv_cdf(0.975)
_EXACT_UP_TO = 18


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
    changed = [each for each in differences if each]
    observed = abs(sum(changed))
    if len(changed) > _EXACT_UP_TO:
        return 2 * NormalDist().cdf(-observed / math.hypot(*changed))
    totals = [0.0]
    for each in changed:
        totals = [total + signed for total in totals for signed in (each, -each)]
    return fmean(abs(total) >= observed - 1e-9 for total in totals)
