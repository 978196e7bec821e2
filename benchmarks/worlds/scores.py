"""`audit` of scores."""

from functools import partial

import numpy as np
from scipy.special import expit

import evenhand
from worlds import World, beside, holds, standard, two_groups


def _by_band(second, score, outcome, cuts=None):
    """In each fifth of the scores and over all, the group's term in a regression on the score."""
    known = ~np.isnan(outcome * 1.0)
    second, score, outcome = second[known], score[known], outcome[known] * 1.0
    cuts = np.unique(np.quantile(score, [0.2, 0.4, 0.6, 0.8])) if cuts is None else cuts
    bands = np.searchsorted(np.unique(score)[1:] if len(set(score)) < 6 else cuts, score, "right")
    found = []
    for rows in (bands >= 0, *(bands == each for each in np.unique(bands))):
        if len(set(second[rows])) == 2:
            x = np.column_stack([second[rows], np.ones(rows.sum()), score[rows]])
            weights = np.linalg.pinv(x, rcond=1e-9)
            residual = outcome[rows] - x @ (weights @ outcome[rows])
            residual /= np.maximum(1 - (x * weights.T).sum(axis=1), 1e-6)  # HC3
            found.append((weights[0] @ outcome[rows], np.linalg.norm(weights[0] * residual)))
    return standard.wald(*np.transpose(found), (-0.05, 0.05))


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
    held = holds(result.gap("outcome_rate_at_equal_score", "b"), gap)
    return result.verdict, held, _by_band(second, score, outcome)


def harm_in_a_tail(random, loss, *, size, threshold=None):
    """The score is calibrated, but above 0.25, where 3% are, b's outcome rate is `loss` lower."""
    second, group = two_groups(size, size)
    score = expit(random.normal(-4, 1.5, len(group)))
    outcome = random.random(len(score)) < score - loss * second * (score >= 0.25)
    options = {"score": "s", "outcome": "y", "threshold": threshold, "criterion": "calibration"}
    result = evenhand.audit({"g": group, "s": score, "y": outcome}, group="g", **options)
    cuts = [*np.quantile(score, [0.2, 0.4, 0.6, 0.8]), threshold] if threshold else None
    return result.verdict, None, _by_band(second, score, outcome, cuts)


def hidden_outcomes(random, gap, *, size):
    """Just enough of b's positive outcomes are missing to make the score look calibrated."""
    second, group = two_groups(size, size)
    score, draw = random.choice([0.2, 0.4, 0.6], len(group)), random.random(len(group))
    outcome = np.where(second & (draw < gap / (1 - score)), np.nan, draw < score + gap * second)
    table = {"g": group, "s": score, "y": outcome}
    result = evenhand.audit(table, group="g", score="s", outcome="y", reference="g=a")
    held = holds(result.gap("outcome_rate_at_equal_score", "b"), gap)
    return result.verdict, held, _by_band(second, score, outcome)


WORLDS = beside(
    "regression in each band of score, HC3",
    World("calibration, 2 × 200", partial(calibration, size=200), 0.05, 0.25, 0.0),
    World(
        "calibration, 2 × 5,000, five-point scale",
        partial(calibration, size=5000, steps=5),
        0.05,
        0.1,
        0.0,
    ),
    World("calibration, 2 × 10,000", partial(calibration, size=10_000), None, 0.1, 0.0, in_ci=2),
    World(
        "calibration, 2 × 15,000, harm above the threshold",
        partial(harm_in_a_tail, size=15_000, threshold=0.25),
        *(0.05, 0.2, 0.0),
        in_ci=2,
    ),
    World(
        "the same, with no threshold given",
        partial(harm_in_a_tail, size=15_000),
        *(None, 0.2, 0.0),
        in_ci=2,
    ),
    World(
        "calibration, 2 × 5,000, outcomes hidden selectively",
        partial(hidden_outcomes, size=5000),
        *(0.05, None, 0.0),
        in_ci=3,
    ),
)
