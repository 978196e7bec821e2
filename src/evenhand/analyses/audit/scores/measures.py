"""Each group's mean score and AUC, ready to be compared."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.scores.placing import PlacementQuery
from evenhand.core.results import Group
from evenhand.data import Tally
from evenhand.data.score_cells import ScoreCells
from evenhand.judge import Grouping, Measure
from evenhand.stats.auc import auc, binning_error, placements_of
from evenhand.stats.moments import LARGEST, Moments, Powers

BINNED_FROM, MOST_ERROR = 2_000_000, 0.002
"""With more rows the AUC comes from the histogram, unless that could put it further off."""


def mean_score(
    scores: ScoreCells, grouping: Grouping, stratum: Group | None, is_probability: bool
) -> Measure:
    design = scores.cells.design(grouping)
    people = design.total(design.count)
    is_vast = ~(abs(scores.mean) <= LARGEST)
    has_vast = design.total(is_vast.astype(float))
    design = design.among(design.spread(has_vast) == 0)
    powers = Powers.of_constant(np.where(is_vast, 0, scores.mean), design.weight, design.square)
    sample = Moments(design, powers).mean_or_rate((0, 1) if is_probability else (-np.inf, np.inf))
    reasons = [
        "some scores are infinite or too large to average"
        if vast
        else "no people"
        if np.isnan(value)
        else None
        for vast, value in zip(has_vast, sample.values, strict=True)
    ]
    return Measure(
        metric="mean_score",
        grouping=grouping,
        sample=sample,
        n=people,
        reasons=reasons,
        kinds=("difference",),
        stratum=stratum,
    )


def auc_measures(
    placer: PlacementQuery, scores: ScoreCells, tally: Tally, whole: Grouping, options: AuditOptions
) -> Iterator[Measure]:
    strata, histogram, outcome = options.strata, scores.histogram, scores.cells["outcome"]
    may_bin = tally.rows.used > BINNED_FROM and not (options.exact_auc or strata or tally.clustered)
    for stratum, grouping in whole.parts(tally, strata):
        design, error = scores.cells.design(grouping).among(outcome >= 0), None
        if may_bin and not histogram.is_exact:
            is_bin = (histogram.least < histogram.most)[scores.level]
            error = binning_error(design, outcome == 1, scores.level, is_bin)
            error = error if error.max(initial=0) <= MOST_ERROR else None
        if histogram.is_exact or error is not None:
            placements = placements_of(design, outcome == 1, scores.level)
        else:
            names = tuple(dict.fromkeys([*whole.attributes, *(strata if stratum else ())]))
            placements = placer.placements(names, grouping)
        design, positive = placements.design, placements.is_positive
        classes = zip(
            *(design.total(design.weight * side) for side in (positive, ~positive)), strict=True
        )
        yield Measure(
            metric="auc",
            grouping=grouping,
            sample=replace(auc(placements), error=error),
            n=design.total(design.count),
            method="delong" if error is None else "delong, binned",
            reasons=[_missing_class(*weights) for weights in classes],
            kinds=("difference",),
            stratum=stratum,
        )


def _missing_class(positives: float, negatives: float) -> str | None:
    if positives and negatives:
        return None
    return "no negatives" if positives else "no positives" if negatives else "no known outcomes"
