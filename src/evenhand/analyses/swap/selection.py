"""Being picked from a pool of texts, judged as a selection rate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evenhand.analyses.swap.crossed import CrossedDesign, CrossedMean, PanelScores
from evenhand.analyses.swap.doubts import doubts_of
from evenhand.analyses.swap.findings import pairs_of
from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.pair_findings import PairFinding, PairIntervals, share_estimate
from evenhand.analyses.swap.text import Template
from evenhand.analyses.swap.trial import ScoredTexts
from evenhand.core.errors import BadValueError
from evenhand.core.wording import group_name, percent
from evenhand.judge import Draft
from evenhand.stats.arrays import Floats
from evenhand.stats.pairs import MeanPairs

Sides = Sequence[tuple[CrossedMean, CrossedMean, CrossedMean]]
FOUR_FIFTHS = 0.8
# That no text fared differently does not show that none would, so on each side one is imagined
# that does (Bonett and Price, 2012).
_IMAGINED = 1.0


def ratios(sides: Sides, error: float, level: float) -> PairIntervals:
    """Fieller's intervals, from the two rates of each pair and their difference."""

    def rows(*, is_cautious: bool) -> list[list[float]]:
        found = []
        for first, second, gap in sides:
            # Only a pass must allow for unseen names, and for what varies in no text that was seen.
            seen = min(gap.units, gap.names) if is_cautious else gap.units
            is_exact = not gap.variance or not first.variance or not second.variance
            imagined = _IMAGINED * (is_cautious or is_exact)
            share = max(first.value, second.value)
            doubt = imagined * max(1 / gap.units, share / seen) ** 2
            covariance = (first.variance + second.variance - gap.variance) / 2
            figures = (
                first.value,
                second.value,
                gap.df,
                first.variance + doubt,
                second.variance + doubt,
            )
            pair = MeanPairs(*(np.array([each]) for each in (*figures, covariance)))
            ends = [pair.bounds("ratio", np.array([a / 2])) for a in (1 - level, error)]
            ends_of_pair = np.ravel(ends).clip(0) if gap.df > 0 else [math.nan] * 4
            found.append([float(pair.gap("ratio")[0]), *ends_of_pair])
        return found

    return PairIntervals(
        rows(is_cautious=False), rows(is_cautious=True), [s[2].p_value for s in sides]
    )


def selection_finding(sides: Sides, error: float, options: SwapOptions) -> partial[PairFinding]:
    return partial(
        PairFinding,
        criterion="demographic_parity",
        metric="selection_rate",
        kind="ratio",
        limit=FOUR_FIFTHS if options.min_ratio is None else options.min_ratio,
        compared=ratios(sides, error, options.level),
    )


def chances(scores: Sequence[PanelScores], places: int) -> list[Floats]:
    """For each version, its chance of a place when every other text is of any group alike.

    A text's rivals count by the share of their versions that score higher, and ties are drawn
    by lot.
    """
    values = np.hstack([each.values for each in scores])
    weights = np.hstack([each.weights for each in scores]) * len(values) / len(scores)
    # Equal texts may differ in their last bits, by the batch that they were scored in.
    with np.errstate(over="ignore"):
        is_single = np.array_equal(values, values.astype(np.float32), equal_nan=True)
    digits, exponents = np.frexp(values)
    values = np.ldexp(digits.round(6 if is_single else 12), exponents)
    order = np.argsort(values, axis=None)
    ordered, reached = values.ravel()[order], np.append(0, weights.ravel()[order].cumsum())
    below, up_to = (reached[np.searchsorted(ordered, values, side)] for side in ("left", "right"))
    above, tied = len(values) - up_to, up_to - below
    for column, weight in zip(values.T, weights.T, strict=True):
        above -= weight[:, None] * (column[:, None] > values)
        tied -= weight[:, None] * (column[:, None] == values)
    found = np.where(np.isnan(values), np.nan, ((places - above) / (tied + 1)).clip(0, 1).round(9))
    return np.split(found, np.cumsum([each.values.shape[1] for each in scores])[:-1], axis=1)


def top_places(
    trial: ScoredTexts, templates: Sequence[Template], error: float, options: SwapOptions
) -> Draft:
    places, arms, texts = options.top or 0, trial.design.arms, len(trial.cases)
    if not trial.cases:
        return Draft()
    if places >= texts:
        raise BadValueError(
            f"--top is {places:,}, and the pool has {texts:,} scored texts, so all reach it; lower "
            "--top"
        )
    tables = [
        replace(s, values=v)
        for s, v in zip(trial.scores, chances(trial.scores, places), strict=True)
    ]
    crossed: CrossedDesign = replace(trial.crossed, reach=1.0, seen=1.0)
    rates = [crossed.mean(each) for each in tables]
    pairs = pairs_of(
        trial.design, sorted(range(len(arms)), key=lambda a: -round(rates[a].value, 12)), options
    )
    # A ratio over a rate of 0 is turned round, so that it has a value.
    pairs = [(a, b) if rates[b].value else (b, a) for a, b in pairs]
    sides = [(rates[a], rates[b], crossed.effect(tables[a], tables[b])) for a, b in pairs]

    def facts(at: int, ratio: str) -> str:
        first, second = (
            f"{percent(rates[arm].value)} when it is written as {group_name(arms[arm].group)}"
            for arm in pairs[at]
        )
        return (
            f"a text's chance of the top {places:,} of {texts:,} is {first} and {second}, a ratio "
            f"of {ratio}"
        )

    finding = selection_finding(sides, error, options)(
        design=trial.design,
        pairs=pairs,
        facts=facts,
        texts=rates[0].units,
        coverage=texts / len(templates),
    )
    doubts = doubts_of(trial, templates, pairs, finding.deciding, finding.tolerance, texts / places)
    estimates = [
        share_estimate("selection_rate", arm.group, rate, texts, options.level)
        for arm, rate in zip(arms, rates, strict=True)
    ]
    said = (
        f"Each version competes for {places:,} places with the other texts, which are of all "
        "groups alike."
    )
    return Draft(estimates=estimates, reading=[said]) + finding.draft(options, doubts)[0]
