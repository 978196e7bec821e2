"""The promise, by seeded simulation. benchmarks/study.py is the full study."""

import numpy as np
import pytest
from scipy.stats import binom
from simulated_audits import UNEVEN, study

from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.stats.arrays import critical_value
from evenhand.stats.two_rates import likelihood_statistic, score_statistic

ALL = tuple(DECISION_CRITERIA)


@pytest.mark.parametrize(
    ("sizes", "rates", "criteria", "more"),
    [
        (UNEVEN, [0.3] * 12, ALL[:1], {}),
        (UNEVEN, [0.3, 0.24] * 6, ALL[:1], {}),
        ([4000] * 4, [0.25, 0.2] * 2, ALL[:4], {}),
        ([5000, 5, 5, 15, 15], [0.02] * 5, ALL[:1], {}),
        ([300, 300], [0.5, 0.4], ALL[:1], {"design": {"spread": 1.0}}),
        ([40, 40], [0.5, 0.4], ALL[:1], {"design": {"repeats": 10, "correlation": 0.7}}),
    ],
    ids=["fair", "at the ratio", "at both tolerances", "rare and tiny", "weights", "clusters"],
)
@pytest.mark.long
def test_false_violations_are_rare(sizes, rates, criteria, more):
    assert study(sizes, rates, criteria, runs=300, **more)["violation"] <= 0.05


@pytest.mark.parametrize("design", [None, {"spread": 1.0}, {"repeats": 5, "correlation": 0.7}])
def test_a_gap_just_beyond_the_tolerance_rarely_reads_within(design):
    assert study([600, 600], [0.5, 0.3999], runs=300, design=design)["within"] <= 0.05


def test_a_halved_rate_is_found_more_often_than_by_bonferroni():
    found = study(UNEVEN, [0.3] * 6 + [0.15] + [0.3] * 5, runs=400)
    assert found["violation"] > max(found["baseline"], 0.75)


@pytest.mark.parametrize("sizes", [(5, 5), (5, 400), (20, 20), (30, 400), (150, 150)])
def test_two_groups_exactly_at_the_tolerance_by_enumeration(sizes):
    n1, n2 = sizes
    x1, x2 = np.meshgrid(np.arange(n1 + 1.0), np.arange(n2 + 1.0), indexing="ij")
    z = critical_value(0.025)

    def beyond(null, side):
        tests = (score_statistic, likelihood_statistic)
        return np.all(
            [side * test(x1, n1, x2, n2, "ratio", np.array(null)) > z for test in tests], axis=0
        )

    violation = beyond(0.8, -1) | beyond(1.25, 1)
    for top in np.linspace(0.005, 1, 60):
        for p1, p2 in ((0.8 * top, top), (top, 0.8 * top)):
            chance = np.outer(binom.pmf(x1[:, 0], n1, p1), binom.pmf(x2[0], n2, p2))
            assert chance[violation].sum() <= 0.05
