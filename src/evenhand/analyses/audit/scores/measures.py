"""Each group's mean score and AUC, ready to be compared."""

from collections.abc import Iterator, Sequence

import numpy as np

from evenhand.analyses.audit.scores.placing import Placer
from evenhand.core.results import Group
from evenhand.data import Tally
from evenhand.data.score_cells import ScoreCells
from evenhand.judge import Grouping, Measure
from evenhand.stats.auc import auc, placements_of
from evenhand.stats.moments import LARGEST, Moments, Powers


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
    placer: Placer, scores: ScoreCells, tally: Tally, whole: Grouping, strata: Sequence[str]
) -> Iterator[Measure]:
    for stratum, grouping in whole.parts(tally, strata):
        if scores.histogram.is_exact:
            outcome = scores.cells["outcome"]
            design = scores.cells.design(grouping).among(outcome >= 0)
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
            sample=auc(placements),
            n=design.total(design.count),
            method="delong",
            reasons=[_missing_class(*weights) for weights in classes],
            kinds=("difference",),
            stratum=stratum,
        )


def _missing_class(positives: float, negatives: float) -> str | None:
    if positives and negatives:
        return None
    return "no negatives" if positives else "no positives" if negatives else "no known outcomes"
