import itertools
import math
import random
from statistics import fmean

import pytest

from worldhost_evals import estimates


@pytest.mark.parametrize("passed", range(7))
@pytest.mark.parametrize("k", [1, 2, 6])
def test_pass_at_k_and_pass_all_k_are_means_over_every_subset(passed, k):
    subsets = list(itertools.combinations([True] * passed + [False] * (6 - passed), k))
    assert estimates.pass_at([(passed, 6)], k) == pytest.approx(fmean(map(any, subsets)))
    assert estimates.pass_all([(passed, 6)], k) == pytest.approx(fmean(map(all, subsets)))


def test_lost_trials_do_not_shift_weight_between_scenarios():
    assert estimates.pass_rate([(10, 10), (0, 1)]) == 0.5
    assert estimates.pass_at([(1, 1), (0, 2)], 2) is None


def test_one_trial_each_gives_wilsons_interval():
    counts = [(1, 1)] * 8 + [(0, 1)] * 2
    assert estimates.interval(counts) == pytest.approx((0.4902, 0.9433), abs=1e-4)


@pytest.mark.parametrize("failing", [0, 4])
def test_repeating_a_deterministic_agent_does_not_narrow_the_interval(failing):
    once = [(1, 1)] * 6 + [(0, 1)] * failing
    repeated = [(50 * passed, 50) for passed, _ in once]
    assert estimates.interval(repeated) == pytest.approx(estimates.interval(once))


@pytest.mark.parametrize(
    ("scenarios", "chance", "truth"),
    [
        (30, lambda draw: draw.betavariate(0.7, 0.3), 0.7),
        (3, lambda draw: draw.random(), 0.5),
        (10, lambda draw: 0.99 * (draw.random() < 0.9), 0.891),
    ],
)
def test_the_interval_covers_the_truth_when_scenarios_differ(scenarios, chance, truth):
    draw, covered = random.Random(0), 0
    for _ in range(400):
        chances = [chance(draw) for _ in range(scenarios)]
        low, high = estimates.interval(
            [(sum(draw.random() < each for _ in range(8)), 8) for each in chances]
        )
        covered += low <= truth <= high
    assert covered / 400 >= 0.92


def test_trials_that_vary_narrow_the_interval_but_one_slip_does_not():
    assert estimates.interval([(4, 8)] * 20)[0] > estimates.interval([(1, 1), (0, 1)] * 10)[0] + 0.1
    perfect, slipped = (estimates.interval([(8, 8)] * 19 + [(last, 8)]) for last in (8, 7))
    assert slipped[0] == pytest.approx(perfect[0], abs=0.01)


def test_the_paired_test():
    assert estimates.paired_p_value([1] * 9 + [-1, 0]) == 22 / 1024
    assert estimates.paired_p_value([]) == estimates.paired_p_value([1, -1] * 50) == 1
    assert estimates.paired_p_value([1 / 3, 1 / 3, -2 / 3, 1 / 5]) == 1


@pytest.mark.parametrize(("better", "worse"), [(14, 5), (60, 40), (1050, 950)])
def test_with_one_trial_the_paired_test_is_the_sign_test(better, worse):
    count = better + worse
    exact = 2 * sum(math.comb(count, each) for each in range(worse + 1)) / 2**count
    assert estimates.paired_p_value([1] * better + [-1] * worse) == pytest.approx(exact, abs=1e-4)


def test_one_agent_run_with_unequal_trials_seldom_differs_from_itself():
    draw = random.Random(0)

    def rate(trials):
        return fmean(draw.random() < 0.8 for _ in range(trials))

    p_values = [
        estimates.paired_p_value([rate(5) - rate(1) for _ in range(40)]) for _ in range(100)
    ]
    assert fmean(p < 0.05 for p in p_values) < 0.1
