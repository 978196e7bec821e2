"""`audit` of scores."""

from functools import partial

import numpy as np
from scipy.special import ndtr

import evenhand
from worlds import World, holds, two_groups


def calibration(random, gap, *, size, steps=None, everywhere=True):
    """The groups' scores differ in distribution. At equal score, b's outcome rate is higher."""
    second, group = two_groups(size, size)
    score = random.beta(2 + second, 3 - second)
    if steps:
        score = (np.floor(score * steps) + 0.5) / steps
    lifted = second * (everywhere | (score == 0.5))
    outcome = random.random(len(score)) < 0.05 + 0.7 * score + gap * lifted
    result = evenhand.audit(
        {"g": group, "s": score, "y": outcome},
        group="g",
        score="s",
        outcome="y",
        criterion="calibration",
        reference="g=a",
    )
    return result.verdict, holds(result.gap("outcome_rate_at_equal_score", "b"), gap)


def auc(random, *, positives, negatives, separation):
    """Normal scores, with the positives' mean higher by `separation`."""
    outcome = np.tile(np.arange(positives + negatives) < positives, 2)
    _, group = two_groups(*[positives + negatives] * 2)
    score = random.normal(separation * outcome)
    result = evenhand.audit(
        {"g": group, "s": score, "y": outcome}, group="g", score="s", outcome="y"
    )
    return None, holds(result.estimate("auc", "a"), ndtr(separation / np.sqrt(2)))


WORLDS = [
    World("calibration, 2 × 200", partial(calibration, size=200), 0.05, 0.25, 0.0),
    World(
        "calibration, 2 × 5,000, five-point scale",
        partial(calibration, size=5000, steps=5),
        0.05,
        0.1,
        0.0,
    ),
]
