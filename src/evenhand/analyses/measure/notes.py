"""What one figure for a yes-or-no outcome can feign, and what it can hide."""

from typing import NamedTuple

import numpy as np

from evenhand.analyses.measure.figures import MetricEstimator
from evenhand.extend import Caveat, Grouping, caveats, wording
from evenhand.extend.statistics import Mask

BASE_RATES, OTHER_SIDE = "base_rates_differ", "other_side"
_FOLLOW_BASE_RATES = (
    *("f1", "precision", "jaccard", "average_precision"),
    *("positive_predictive_value", "negative_predictive_value"),
    *("false_discovery_rate", "false_omission_rate"),
)
# Two groups' intervals, which each miss with this chance on one side, must lie apart.
_SURELY = 0.01
_BASE_RATE_RATIO, _ERROR_RATE_GAP = 1.05, 0.05


class _Extremes(NamedTuple):
    higher: float
    """The least that the highest group's rate is likely to be."""
    lower: float
    """The most that the lowest group's is."""
    text: str


def _extremes(
    figure: MetricEstimator, grouping: Grouping, hit: Mask, base: Mask | None = None
) -> _Extremes:
    rates = figure.design_of(grouping).rates(hit, base)
    low, high = (np.where(grouping.compared, end, np.nan) for end in rates.interval(_SURELY))
    most, least = int(np.nan_to_num(low).argmax()), int(np.nan_to_num(high, nan=1).argmin())
    sides = (
        f"{wording.percent(rates.values[at])} for {wording.group_name(grouping.groups[at])}"
        for at in (most, least)
    )
    return _Extremes(low[most], high[least], " and ".join(sides))


def on_base_rates(figure: MetricEstimator, grouping: Grouping, is_positive: Mask) -> list[Caveat]:
    if figure.asked.key not in _FOLLOW_BASE_RATES or grouping.cells is not None:
        return []
    found = _extremes(figure, grouping, is_positive)
    text = (
        f"the {wording.spoken(figure.metric)} moves with the share of positive outcomes, even "
        f"where each kind of error is equally common, and that share is {found.text}"
    )
    is_shown = found.higher > _BASE_RATE_RATIO * found.lower
    return [caveats.note(BASE_RATES, text)] if is_shown else []


def on_error_rates(
    figure: MetricEstimator, grouping: Grouping, is_positive: Mask, is_wrong: Mask
) -> list[Caveat]:
    """A figure that adds up both kinds of error can be equal where groups suffer different ones."""
    for name, base in (("negative", is_positive), ("positive", ~is_positive)):
        found = _extremes(figure, grouping, is_wrong & base, base)
        if found.higher > found.lower + _ERROR_RATE_GAP and grouping.cells is None:
            text = f"the groups meet different errors: the false {name} rate is {found.text}"
            return [caveats.note(OTHER_SIDE, text)]
    return []
