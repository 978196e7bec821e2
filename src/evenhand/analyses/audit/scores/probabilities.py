"""How well a probability matches the outcomes, group by group."""

import numpy as np

from evenhand.analyses.audit.scores.curves import Bins
from evenhand.core.results import Estimate
from evenhand.data.score_cells import ScoreCells
from evenhand.data.sums import Cells
from evenhand.judge import Grouping
from evenhand.stats.arrays import Floats, divide
from evenhand.stats.calibration import calibration_error, logistic_calibration
from evenhand.stats.moments import Moments, Powers

_NO_OUTCOMES = "no known outcomes"
_NO_FIT = "needs 10 people with each outcome, whose scores overlap"


def probability_estimates(
    scores: ScoreCells, merged: Cells, bins: Bins, grouping: Grouping, tail: float
) -> list[Estimate]:
    cells = scores.cells
    design = cells.design(grouping).among(cells["outcome"] >= 0)
    people = design.total(design.count)
    errors = np.nan_to_num(divide(cells["squared_error"], cells["weight"]))
    brier = Moments(design, Powers.of_constant(errors, design.weight, design.square)).mean((0, 1))
    intercept, slope = logistic_calibration(design, cells["outcome"] == 1, scores.mean)
    binned = bins.crossed(merged.design(grouping).among(merged["outcome"] >= 0))
    error = calibration_error(binned, len(bins), merged["outcome"] == 1, merged["total"], tail)

    def estimates(metric: str, method: str, reason: str, *figures: Floats) -> list[Estimate]:
        return [
            Estimate(metric=metric, group=group, n=int(n), undefined=reason if n else _NO_OUTCOMES)
            if np.isnan(value)
            else Estimate(
                metric=metric, group=group, n=int(n), value=value, low=low, high=high, method=method
            )
            for group, n, value, low, high in zip(grouping.groups, people, *figures, strict=True)
        ]

    return [
        *estimates("calibration_error", "binned", _NO_OUTCOMES, *error),
        *estimates("brier_score", "student", _NO_OUTCOMES, brier.values, *brier.interval(tail)),
        *estimates(
            "calibration_intercept",
            "logistic",
            _NO_FIT,
            intercept.values,
            *intercept.interval(tail),
        ),
        *estimates("calibration_slope", "logistic", _NO_FIT, slope.values, *slope.interval(tail)),
    ]


def not_probabilities(cells: Cells, grouping: Grouping) -> list[Estimate]:
    design = cells.design(grouping).among(cells["outcome"] >= 0)
    reason = "the score is a scale, not a probability in [0, 1]"
    return [
        Estimate(metric="calibration_error", group=group, n=int(n), undefined=reason)
        for group, n in zip(grouping.groups, design.total(design.count), strict=True)
    ]
