"""From a scored experiment to its estimates, gaps and finding."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from evenhand.analyses.swap.crossed import CrossedMean
from evenhand.analyses.swap.doubts import doubts_of
from evenhand.analyses.swap.experiment import Experiment
from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.text import Template
from evenhand.analyses.swap.trial import ScoredTexts
from evenhand.core.errors import NotFoundError, suggest
from evenhand.core.messages import coded
from evenhand.core.results import Estimate, Gap
from evenhand.core.wording import counted, group_name, listed, percent
from evenhand.judge import (
    Comparisons,
    Draft,
    Intervals,
    Limit,
    Narrative,
    Ruling,
    Tolerance,
    caveats,
    quote,
    rule,
)
from evenhand.judge.next_steps import IMPRACTICAL, advice
from evenhand.stats.arrays import Floats

_CRITERION = "swap_invariance"
METHOD = "crossed_texts_and_names"


def named_reference(design: Experiment, options: SwapOptions) -> int | None:
    """The arm that --reference names, where it names all of the design's attributes."""
    wanted = {key.casefold(): value for key, value in options.reference.items()}
    if any(attribute.casefold() not in wanted for attribute in design.attributes):
        return None
    value = " × ".join(wanted[attribute.casefold()] for attribute in design.attributes)
    labels = [" × ".join(arm.group.values()) for arm in design.arms]
    for place, label in enumerate(labels):
        if label.casefold() == value.casefold():
            return place
    raise NotFoundError(f'--reference: no group is "{value}"; {suggest(value, labels)}')


def count_pairs(design: Experiment, options: SwapOptions) -> int:
    arms = len(design.arms)
    return math.comb(arms, 2) if named_reference(design, options) is None else arms - 1


def pairs_of(design: Experiment, order: list[int], options: SwapOptions) -> list[tuple[int, int]]:
    """The arms to compare, each before its reference. `order` has the best-off first."""
    if (reference := named_reference(design, options)) is None:
        return [(worse, better) for better, worse in combinations(order, 2)]
    return [(arm, reference) for arm in range(len(order)) if arm != reference]


def _estimates(trial: ScoredTexts, options: SwapOptions) -> list[Estimate]:
    estimates = []
    probabilities = not any(((s.values < 0) | (s.values > 1)).any() for s in trial.scores)
    for arm, scores in zip(trial.design.arms, trial.scores, strict=True):
        figures = {"mean_prediction": trial.crossed.mean(scores)}
        if arm.width > 1:
            figures["noise_floor"] = trial.crossed.noise_floor(scores)
        for metric, found in figures.items():
            low, high = found.interval(1 - options.level)
            if probabilities:
                low, high = max(low, 0.0), min(high, 1.0)
            estimates.append(
                Estimate(
                    metric=metric,
                    group=arm.group,
                    n=len(trial.cases),
                    value=found.value,
                    low=low,
                    high=high,
                    method=METHOD,
                )
            )
    return estimates


def assessed(
    trial: ScoredTexts, texts: Sequence[Template], errors: Mapping[str, float], options: SwapOptions
) -> Draft:
    """`errors` has, for each metric, the chance that one of its joint intervals may miss."""
    arms = trial.design.arms
    if not trial.cases:
        return Draft()
    spread = trial.scale.deviation
    usual = float(np.mean([scores.per_text.mean() for scores in trial.scores]))
    limit = Limit.of(options.tolerance, "score", usual, spread)
    tolerance = Tolerance("difference", limit.value)
    order = sorted(range(len(arms)), key=lambda a: -round(trial.scores[a].per_text.mean(), 12))
    pairs = pairs_of(trial.design, order, options)
    row = partial(figures_of, level=options.level)
    cautious_row = partial(row, conservative=True)
    measures = {"swap_effect": trial.crossed.effect, "swap_excess": trial.crossed.excess}
    asked = [(metric, a, b) for metric in measures for a, b in pairs]
    means = [measures[metric](trial.scores[a], trial.scores[b]) for metric, a, b in asked]
    signed = np.arange(len(asked)) < len(pairs)
    chances = [errors[metric] for metric, _, _ in asked]
    cautious = Intervals.of(map(cautious_row, means, chances), floor=signed)
    bounds = Intervals.of(
        map(row, means, chances),
        floor=signed,
        spread=spread,
        conservative=lambda: cautious,
        unseen="texts or names" if trial.crossed.named else "texts",
    )
    gaps = [
        Gap(
            metric=metric,
            kind="difference",
            group=arms[a].group,
            reference=arms[b].group,
            **bounds.figures(at),
            p_value=means[at].p_value if signed[at] else None,
            method=METHOD,
            test="paired_t" if signed[at] else None,
        )
        for at, (metric, a, b) in enumerate(asked)
    ]
    check, strict = (rule(each, tolerance).standing for each in (bounds, cautious))
    deciding = bounds if check.beyond.any() else cautious
    doubts = list(doubts_of(trial, texts, pairs * 2, deciding, tolerance))
    at = int(np.lexsort((-abs(bounds.value), ~signed, strict.inside, ~check.beyond))[0])
    gap, mean = gaps[at], means[at]

    def account(ruling: Ruling) -> Narrative:
        size = quote(gap, ruling, options.level)
        change = f"the mean score of {counted(len(trial.cases), 'text')} changes by {size}"
        if not signed[at]:
            change = (
                f"a text's score moves, up or down, by {size} more than it does between two "
                "versions for one group"
            )
        narrative = Narrative(
            worst=gap,
            facts=f"written as {group_name(gap.group)} rather than {group_name(gap.reference)}, "
            f"{change}",
            differs=bool(ruling.standing.differs[at]),
        )
        if check.beyond.any() or strict.all_inside:
            return narrative
        if gap.low is None:
            step = (
                "Give at least two texts, and two names in each group: one may be a special case."
            )
            return replace(narrative, next_step=step)

        def grown(growth: Floats) -> list[Floats]:
            larger = [mean.with_texts(mean.units * each) for each in growth]
            # More texts settle it by showing a violation, or by a pass that allows for the unseen.
            rows = [cautious_row(e, chances[at])[:3] + row(e, chances[at])[3:] for e in larger]
            return list(np.array(rows).T)

        unit = {"unit": "clusters" if options.cluster else "texts"}
        step, details = advice(check, at, gap, [(unit, mean.units)], options.level, grown)
        if details["more_people"][0]["people"] > IMPRACTICAL:
            step = _more_names(mean, tolerance, options) or step
        return replace(narrative, next_step=step, details=details)

    figures = Comparisons(
        criterion=_CRITERION,
        attributes=trial.design.attributes,
        bounds=bounds,
        tolerance=tolerance,
        coverage=len(trial.cases) / len(texts),
        caveats=doubts,
        account=account,
        noun="change",
        counted="texts",
    )
    shown = [each for each in gaps if each.reference == arms[pairs[0][1]].group or each is gap]
    return Draft(
        reading=limit.reading,
        warnings=limit.warnings if "tolerance" in options.stated() else (),
        estimates=_estimates(trial, options),
        gaps=shown,
        figures=[figures],
    )


def figures_of(
    mean: CrossedMean, error: float, level: float, *, conservative: bool = False
) -> list[float]:
    """A mean's value, its interval, and its joint interval, which misses with chance `error`."""
    interval = mean.conservative_interval if conservative else mean.interval
    return [mean.value, *interval(1 - level), *interval(error)]


def _more_names(mean: CrossedMean, tolerance: Tolerance, options: SwapOptions) -> str | None:
    """The next step, where no number of texts would make up for too few names."""
    if math.isinf(mean.listed):
        return None
    room = min(tolerance.limit / mean.reach, 1)
    share = mean.name_variance / ((mean.name_variance + mean.text_variance) or 1)
    if (1 - room) ** mean.listed > (1 - options.level) / 2:
        why = f"{mean.listed:,} in a group leave too much room for names that fare otherwise"
    elif share > 0.1:
        why = f"{percent(share)} of the variance is from the names"
    else:
        return None
    return coded(
        "more_names",
        f"Add names, not texts: {why}. Or speak only of these, with --only-these-names.",
    )


def nothing_scored(trial: ScoredTexts, criterion: str, options: SwapOptions) -> Comparisons:
    design = trial.design
    places = [
        f"{{{a}}}"
        for a in design.attributes
        if a in design.terms and not design.terms[a].is_built_in
    ]
    if trial.swappable:
        text, step = "no text was scored for every group", "See the table of failed calls."
    elif places:
        text = f"no text has {listed(places)} for the phrases to fill" + (
            " and a name" if design.has_names else ""
        )
        step = f"Write {listed(places)} in each text, where the phrase should go."
    else:
        what = "name, pronoun or title" if trial.design.gender_only else "name"
        text = f"no text has a {what} that could be swapped"
        step = "Give each text's name with --name-column, or write {name} in the texts."
    why = caveats.not_judged("nothing_swapped", text, step)
    return Comparisons.not_judged(criterion, design.attributes, options.tolerance, why)
