"""Seeded runs of every world of the error-rate study.

A world alone has too few runs to show much, so each analysis's worlds are also judged together.
At 80 runs, a method that errs a fifth of the time fails with a chance of 97%.
"""

import math
from collections import Counter

import pytest
from study import MODULES, WRONG, is_too_often, simulate, truths_of, worlds_of

VERDICTS = ("violation", "within", "inconclusive", "undefined")
FEWEST_RUNS = 80


@pytest.mark.long
@pytest.mark.parametrize("module", MODULES)
def test_an_analysis_keeps_the_promise_and_has_power(module):
    worlds = worlds_of(module)
    times = math.ceil(FEWEST_RUNS / sum(world.in_ci for world in worlds))
    errors, tried, right = Counter(), Counter(), Counter()
    for world in worlds:
        for truth in truths_of(world):
            is_for_errors = truth == "edge" or world.edge is None
            runs = times * world.in_ci if is_for_errors else 1
            seen = simulate(world, truth, runs)
            if not any(seen[each] for each in VERDICTS):
                # It judges nothing, so its intervals are what it promises.
                assert seen[True] + seen[False] == runs, (world.name, seen)
                assert not is_too_often(seen[False], runs), (world.name, seen)
                continue
            for verdict in WRONG[truth]:
                assert not is_too_often(seen[verdict], runs, 0.001), (world.name, truth, seen)
                errors[verdict] += seen[verdict]
                tried[verdict] += runs
            right[truth] += seen["violation" if truth == "unfair" else "within"] / runs
            tried[truth] += 1
    for verdict, count in errors.items():
        assert not is_too_often(count, tried[verdict]), (verdict, count, tried[verdict])
    # Many worlds are made to be hard, but a method that settles nothing must fail.
    assert right["unfair"] + right["fair"] >= (tried["unfair"] + tried["fair"]) / 3, (right, tried)
