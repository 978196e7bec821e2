"""A second model on the same rows: the change in each figure and in each gap."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from evenhand.analyses.measure.figures import GroupEstimates, MetricBatch, MetricEstimator
from evenhand.analyses.measure.options import MeasureOptions
from evenhand.extend import (
    Change,
    Draft,
    Paired,
    Tolerance,
    assess_changes,
    gap_changes,
    groupings_of,
    own_changes,
)
from evenhand.extend.statistics import Means, SurveyDesign, divide

# One imagined person who changes each way, as in Bonett and Price (2012).
_IMAGINED = 2


def challenge(
    readings: Sequence[MetricBatch], limits: Mapping[str, Tolerance], options: MeasureOptions
) -> Draft:
    changes: list[Change] = []
    for reading in readings:
        for figures in zip(*reading.models, strict=True):
            if limit := limits.get(figures[0].asked.name):
                changes += _changes(reading, figures, limit, options)
    said = f'The challenger is "{options.challenger}". The verdicts are not about it.'
    said += " Its changes are pooled over the strata." if options.strata else ""
    return Draft(reading=[said]) + assess_changes(changes, [], options.level)


def _changes(
    reading: MetricBatch,
    figures: Sequence[MetricEstimator],
    limit: Tolerance,
    options: MeasureOptions,
) -> Iterator[Change]:
    first, metric = figures[0], figures[0].metric
    yield from own_changes(
        metric, [{}], _paired(figures, first.everyone, [f.overall for f in figures])
    )
    for grouping in groupings_of(reading.counted, options):
        design = first.design_of(grouping)
        both = [figure.estimate(design) for figure in figures]
        yield from own_changes(metric, grouping.groups, _paired(figures, design, both))
        paired = _paired(figures, design, both, log=limit.kind == "ratio")
        samples = [each.sample for each in both]
        yield from gap_changes(metric, limit.kind, grouping, paired, samples, options.level)


def _paired(
    figures: Sequence[MetricEstimator],
    design: SurveyDesign,
    both: Sequence[GroupEstimates],
    *,
    log: bool = False,
) -> Paired:
    """A person's two influences are subtracted first, which is the pairing."""
    before, after = (each.sample.values for each in both)
    was, now = (divide(1.0, each) if log else np.ones(design.size) for each in (before, after))
    with np.errstate(divide="ignore", invalid="ignore"):
        change = np.log(after / before) if log else after - before
        was, now = (np.where(np.isfinite(change), each, 0) for each in (was, now))
        error = figures[0].error_of(design, (both[0].influence, -was), (both[1].influence, now))
        step = np.maximum(
            figures[0].one_person(design, both[0]), figures[1].one_person(design, both[1])
        )
        imagined = _IMAGINED * (step * np.maximum(was, now)) ** 2
    return Paired(before, after, Means(change, error.variance + imagined, *error[1:3]))
