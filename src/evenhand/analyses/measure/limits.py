"""The limit that each metric is held to."""

from typing import Literal, NamedTuple

import numpy as np

from evenhand.analyses.measure.asked import asked_in
from evenhand.analyses.measure.figures import MetricEstimator
from evenhand.analyses.measure.options import MeasureOptions
from evenhand.extend import (
    NEGLIGIBLE,
    BadOptionsError,
    BadValueError,
    Limit,
    Tolerance,
    wording,
)
from evenhand.extend.statistics import Floats

USUAL_DIFFERENCE, USUAL_RATIO = 0.05, 0.8


class MetricLimit(NamedTuple):
    """One metric's tolerance, and the kinds of gap that are reported for it."""

    tolerance: Tolerance
    limit: Limit
    """With what to tell the user about it."""
    kinds: tuple[Literal["difference", "ratio"], ...]
    """The gaps that are shown."""


def limit_for(figure: MetricEstimator, values: Floats, options: MeasureOptions) -> MetricLimit:
    """`values` are the figure's, in every group."""
    asked, given = figure.asked, (options.tolerance is not None, options.min_ratio is not None)
    words, has_negative = wording.spoken(figure.metric), bool((values < 0).any())
    has_ratio = not has_negative and (not figure.may_be_negative or given == (False, True))
    by_ratio = given[1] if given[0] != given[1] else not asked.is_bounded and has_ratio
    if by_ratio and not has_ratio:
        raise BadOptionsError(
            f"a group's {words} is negative, so a ratio has no meaning; use --tolerance in place "
            "of --min-ratio"
        )
    if by_ratio:
        least = USUAL_RATIO if options.min_ratio is None else options.min_ratio
        limit = Limit(least, (f"The {words} may have a ratio as low as {wording.in_full(least)}.",))
    else:
        limit = _difference(figure, words, options)
    tolerance = Tolerance("ratio" if by_ratio else "difference", limit.value)
    return MetricLimit(tolerance, limit, ("difference", "ratio") if has_ratio else ("difference",))


def _difference(figure: MetricEstimator, words: str, options: MeasureOptions) -> Limit:
    spread, given = figure.scale.spread, options.tolerance
    if figure.asked.is_bounded and given is not None and given >= 1:
        if all(each.is_bounded or each.name == figure.asked.name for each in asked_in(options)):
            raise BadValueError(
                f"--tolerance is {wording.in_full(given)}, and the {words} is at most 1, so "
                f"nothing could fail; for {wording.in_full(given)} points, give "
                f"{wording.in_full(given / 100)}"
            )
        said = f"The {words} is at most 1, so it keeps the tolerance of {USUAL_DIFFERENCE}."
        return Limit(USUAL_DIFFERENCE, (said,))
    if figure.asked.is_bounded:
        return Limit(USUAL_DIFFERENCE if given is None else float(given))
    if given is not None:
        return Limit.of(given, f"the {words}", figure.value, spread)
    if np.isnan(spread):
        raise BadOptionsError(
            f"{figure.metric} can be negative, so a ratio has no meaning; give the largest "
            "tolerated difference with --tolerance"
        )
    said = (
        f"The {words} can be negative, so it is judged by a difference of "
        f"{wording.figure(NEGLIGIBLE * spread)}, a tenth of the values' spread; set your own with "
        "--tolerance."
    )
    return Limit(NEGLIGIBLE * spread, (said,))
