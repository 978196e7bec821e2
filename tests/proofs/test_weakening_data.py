"""How often the test of independence cries wolf, and how often it finds a real gap."""

import numpy as np
import pytest

from evenhand.analyses.prove.independence import contradicts_graph
from evenhand.analyses.prove.sources import JointDistribution
from evenhand.core.results import Rows
from evenhand.data import Labels
from evenhand.proofs.notation import parse

[GOAL] = parse("U -> A\nV -> Y\nweaken |~ Y: 1 by A: a").goals


def contradicted(rng, sizes, rates):
    hits = rng.binomial(sizes, rates)
    population = JointDistribution(
        labels={
            "A": Labels(tuple("abcd"), np.tile(np.arange(4), 2)),
            "Y": Labels(("0", "1"), np.repeat([1, 0], 4)),
        },
        count=np.concatenate([hits, sizes - hits]),
        output=None,
        codes={("A", "a"): 0, ("Y", "1"): 1},
        rows=Rows(),
        warnings=(),
        evidence={},
        description="",
    )
    return contradicts_graph(population, GOAL)


@pytest.mark.parametrize(
    ("rates", "runs", "low", "high"), [(0.3, 100, 0, 0.08), ([0.3, 0.15, 0.3, 0.3], 20, 0.9, 1)]
)
def test_share_of_runs_that_contradict_the_graph(rates, runs, low, high):
    # 0.08 is the 5% level plus the error of a simulation this small.
    rng, sizes = np.random.default_rng(12), np.array([2000, 300, 60, 15])
    assert low <= np.mean([contradicted(rng, sizes, rates) for _ in range(runs)]) <= high
