"""Counts the scores once, and derives every figure about them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.scores.calibration import (
    Calibration,
    calibration_draft,
    needs_outcomes,
)
from evenhand.analyses.audit.scores.curves import Bins, calibration_table, distribution_table
from evenhand.analyses.audit.scores.edges import Edges
from evenhand.analyses.audit.scores.measures import auc_measures, mean_score
from evenhand.analyses.audit.scores.placing import PlacementQuery
from evenhand.analyses.audit.scores.probabilities import not_probabilities, probability_estimates
from evenhand.analyses.audit.scores.sweep import sweep_tables
from evenhand.core.errors import BadDataError
from evenhand.core.messages import coded
from evenhand.core.metrics import AT_EQUAL_SCORE
from evenhand.core.results import Caveat, Estimate
from evenhand.core.wording import data_value
from evenhand.data import Query, Tally
from evenhand.data.score_cells import count_by_cluster, count_scores
from evenhand.data.sums import CellSums
from evenhand.judge import Claim, Draft, Grouping, Measure, assess, caveats
from evenhand.judge.decisions.question import Question
from evenhand.stats.histogram import Histogram

_NEAR_PERFECT = 0.996  # Somers' D; an AUC of 0.998 goes with about 2% of errors.


def score_draft(
    query: Query,
    tally: Tally,
    groupings: Sequence[Grouping],
    options: AuditOptions,
    question: Question,
    share: Mapping[Claim, float],
) -> Draft:
    """`share` is the run's budget; where calibration has no part in it, it is not judged."""
    is_judged = any(claim.metric == AT_EQUAL_SCORE for claim in share)
    groupings = [grouping for grouping in groupings if grouping.groups]
    source, tail = CellSums(query, tally), (1 - options.level) / 2
    scores = count_scores(source, options.threshold)
    histogram = scores.histogram
    is_probability = _is_probability(histogram, options)
    edges = Edges.of(histogram, options.threshold, options.score_bands)
    if tally.clustered and "unit" not in scores.cells.columns:
        scores = count_by_cluster(source, edges.every)
    cells = scores.merged(edges.every)

    measures = [
        mean_score(scores, grouping, stratum, is_probability)
        for whole in groupings
        for stratum, grouping in whole.parts(tally, options.strata)
    ]
    tables = [
        distribution_table(cells, Bins.at(edges.distribution, cells, histogram), groupings, tail),
        *sweep_tables(cells, edges.thresholds, groupings, question, options.level),
    ]
    estimates: list[Estimate] = []
    if "outcome" in tally.flags:
        calibrations, doubts = [], {}
        limits = [limit for _, limit in question.limits("calibration")]
        placer = PlacementQuery(source, histogram)
        curve, bands = (Bins.at(each, cells, histogram) for each in (edges.curve, edges.bands))
        for grouping in groupings:
            areas = list(auc_measures(placer, scores, tally, grouping, options))
            measures += areas
            doubts[grouping.attributes] = list(_too_accurate(areas[0]))
            if is_probability:
                estimates += probability_estimates(scores, cells, curve, grouping, tail)
            else:
                estimates += not_probabilities(cells, grouping)
            budget = share.get(Claim(grouping.attributes, AT_EQUAL_SCORE), 1 / len(groupings))
            calibration = Calibration(cells, edges, bands, tally, grouping, options)
            families = [calibration.family(each, budget / len(limits)) for each in limits]
            calibrations.append((calibration, families))
        judged = calibration_draft(calibrations, options)
        figures = [each.with_caveats(*doubts[each.attributes]) for each in judged.figures]
        judged = replace(judged, figures=figures)
        tables.append(calibration_table(cells, curve, groupings, tail))
    else:
        judged = Draft(figures=[needs_outcomes(grouping, options) for grouping in groupings])
    found = assess(measures, [], options.level)
    own = Draft(
        setup={"score_kind": "probability" if is_probability else "scale"},
        assumptions=list(_assumptions(options)),
        warnings=list(_warnings(histogram, found.estimates, options)),
        estimates=estimates,
        tables=tables,
    )
    return found + own + (judged if is_judged else replace(judged, figures=()))


def _too_accurate(areas: Measure) -> Iterator[Caveat]:
    """A score that tells every outcome is calibrated in every group, whatever it does elsewhere."""
    known = areas.sample.values[areas.defined]
    if len(known) and (abs(2 * known - 1) >= _NEAR_PERFECT).all():
        yield caveats.too_accurate("the score tells the outcomes apart almost without error")


def _is_probability(histogram: Histogram, options: AuditOptions) -> bool:
    least, most = histogram.least[0], histogram.most[-1]
    fits = bool(least >= 0 and most <= 1)
    if options.score_kind == "probability" and not fits:
        raise BadDataError(
            f'"{options.score}" has the value {float(least if least < 0 else most)!r}, but a '
            "probability lies in [0, 1]; correct it, or use --score-kind scale"
        )
    return fits and options.score_kind != "scale"


def _assumptions(options: AuditOptions) -> Iterator[str]:
    if options.outcome:
        yield "A higher score means that the positive outcome is more likely."
    if options.strata:
        yield (
            "Score curves, the threshold sweep and figures against the diagonal pool the strata; "
            "the AUC, the mean score and the calibration criterion are also computed within them."
        )


def _warnings(
    histogram: Histogram, estimates: Sequence[Estimate], options: AuditOptions
) -> Iterator[str]:
    name, least, most = options.score, histogram.least[0], histogram.most[-1]
    inside = histogram.share[(histogram.least >= 0) & (histogram.most <= 1)].sum()
    if np.isinf([least, most]).any():
        yield coded(
            "infinite_scores",
            f'"{name}" has infinite values, which were ranked beyond every other score.',
        )
    elif (
        (least < 0 or most > 1) and inside >= 0.9 and len(histogram) > 20 and not options.score_kind
    ):
        yield coded(
            "not_a_probability",
            f'"{name}" looks like a probability, but runs from {data_value(least)} to '
            f"{data_value(most)}, outside [0, 1]. It was read as a scale, and not compared with "
            "the diagonal.",
        )
    if histogram.crowded_ranges():
        yield coded(
            "coarse_scores",
            f'"{name}" spans too many orders of magnitude to be cut finely, so its curves and '
            "calibration are coarse; audit its logarithm instead.",
        )
    areas = [each for each in estimates if each.metric == "auc" and each.high is not None]
    largest = max(areas, key=lambda each: each.n, default=None)
    if largest and largest.high is not None and largest.high < 0.5:
        yield coded(
            "score_reversed",
            f'The AUC is below 0.5: a higher "{name}" goes with fewer positive outcomes. '
            "Check which value of --outcome is the positive one.",
        )
