"""From a scored experiment to its estimates, gaps and finding."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import combinations

from evenhand.analyses.swap.crossed import Figure
from evenhand.analyses.swap.experiment import Experiment
from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.trial import Trial
from evenhand.errors import InputError, suggest
from evenhand.results import Estimate, Finding, Gap, Verdict
from evenhand.wording import attributes_name, figure, group_name, percent

_METHOD = "crossed_texts_and_names"


@dataclass(frozen=True)
class _Judged:
    gap: Gap
    figure: Figure
    verdict: Verdict
    failures_differ: bool

    @property
    def gravity(self) -> tuple[int, bool, float]:
        rank = ("within", "inconclusive", "violation").index(self.verdict)
        return rank, self.gap.metric == "swap_effect", abs(self.figure.value)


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
    raise InputError(f'--reference: no group of names is "{value}"; {suggest(value, labels)}')


def count_gaps(design: Experiment, options: SwapOptions) -> int:
    """How many gaps are judged: an effect and an excess for each pair."""
    arms = len(design.arms)
    return 2 * (math.comb(arms, 2) if named_reference(design, options) is None else arms - 1)


def estimates_of(trial: Trial, options: SwapOptions) -> list[Estimate]:
    estimates = []
    probabilities = not any(((s.values < 0) | (s.values > 1)).any() for s in trial.scores)
    for arm, scores in zip(trial.design.arms, trial.scores, strict=True):
        figures = {"mean_prediction": trial.crossed.mean(scores)}
        if len(arm.draws) > 1:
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
                    method=_METHOD,
                )
            )
    return estimates


def judge(trial: Trial, texts: int, family: int, options: SwapOptions) -> tuple[list[Gap], Finding]:
    """The gaps to show and the finding. `family` is the number of gaps judged in the whole run."""
    attributes = trial.design.attributes
    if not trial.cases:
        return [], _undefined(trial, options)
    order = sorted(
        range(len(trial.scores)), key=lambda a: -round(trial.scores[a].per_text.mean(), 12)
    )
    reference = named_reference(trial.design, options)
    if reference is None:
        reference, pairs = order[0], [(worse, better) for better, worse in combinations(order, 2)]
    else:
        pairs = [(arm, reference) for arm in range(len(order)) if arm != reference]
    judged = [
        _judge_gap(trial, metric, pair, family, options)
        for metric in ("swap_effect", "swap_excess")
        for pair in pairs
    ]
    worst = max(judged, key=lambda item: item.gravity)
    summary = _summary(worst, len(trial.cases), options.tolerance)
    if len(trial.cases) < texts:
        summary += f" This covers {len(trial.cases):,} of {texts:,} texts."
    finding = Finding(
        criterion="swap_invariance",
        attributes=attributes,
        verdict=worst.verdict,
        summary=summary,
        tolerance=options.tolerance,
        worst=worst.gap,
        next_step=_next_step(worst, options, family) if worst.verdict == "inconclusive" else None,
        coverage=len(trial.cases) / texts,
    )
    shown = trial.design.arms[reference].group
    return [item.gap for item in judged if item.gap.reference == shown or item is worst], finding


def _judge_gap(
    trial: Trial, metric: str, pair: tuple[int, int], family: int, options: SwapOptions
) -> _Judged:
    signed = metric == "swap_effect"
    group, reference = pair
    measure = trial.crossed.effect if signed else trial.crossed.excess
    found = measure(trial.scores[group], trial.scores[reference])
    alpha = 1 - options.level
    (low, high), (joint_low, joint_high) = found.interval(alpha), found.interval(alpha / family)
    # Calls that fail for one group more than another could hide, or feign, this much of an effect.
    hidden = trial.crossed.reach * abs(trial.failed_share(group) - trial.failed_share(reference))
    verdict = _verdict(found, signed, hidden, family, options)
    gap = Gap(
        metric=metric,
        kind="difference",
        group=trial.design.arms[group].group,
        reference=trial.design.arms[reference].group,
        value=found.value,
        low=low,
        high=high,
        joint_low=joint_low,
        joint_high=joint_high,
        p_value=found.p_value if signed else None,
        method=_METHOD,
        test="paired_t" if signed else None,
    )
    return _Judged(gap, found, verdict, verdict != _verdict(found, signed, 0, family, options))


def _verdict(
    found: Figure, signed: bool, hidden: float, family: int, options: SwapOptions
) -> Verdict:
    low, high = found.interval(1 - options.level)
    joint_low, joint_high = found.interval((1 - options.level) / family)
    if (max(joint_low, -joint_high) if signed else joint_low) - hidden > options.tolerance:
        return "violation"
    largest = max(high, -low) if signed else high
    return "within" if largest + hidden <= options.tolerance else "inconclusive"


def _undefined(trial: Trial, options: SwapOptions) -> Finding:
    if trial.swappable:
        why, step = "no text was scored for every group", "See the table of failed calls."
    else:
        what = "name, pronoun or title" if trial.design.gender_only else "name"
        why = f"no text has a {what} that could be swapped"
        step = "Give each text's name with --name-column, or write {name} in the texts."
    return Finding(
        criterion="swap_invariance",
        attributes=trial.design.attributes,
        verdict="undefined",
        summary=f"Swaps of {attributes_name(trial.design.attributes)} cannot be judged: {why}.",
        tolerance=options.tolerance,
        next_step=step,
        coverage=0.0,
    )


def _summary(worst: _Judged, texts: int, tolerance: float) -> str:
    gap, value = worst.gap, worst.figure.value
    group, reference = group_name(gap.group), group_name(gap.reference)
    bounds = (
        "" if gap.low is None or gap.high is None else f" ({figure(gap.low)} to {figure(gap.high)})"
    )
    if gap.metric == "swap_effect":
        counted = f"{texts:,} text{'s' * (texts > 1)}"
        change = f"the mean score of {counted} changes by {figure(value)}{bounds}"
    else:
        change = (
            f"a text's score moves, up or down, by {figure(value)}{bounds} more than it does "
            "between names of one group"
        )
    limit = f"the tolerance of {figure(tolerance)}"
    if worst.verdict == "violation":
        conclusion = f"That is beyond {limit}."
    elif worst.verdict == "within":
        conclusion = f"Every swap's effect is within {limit}, and none hides in opposite changes."
    elif worst.failures_differ:
        conclusion = f"Calls failed more for one group, so this cannot be set against {limit}."
    elif gap.low is not None and gap.high is not None and (gap.low > 0 or gap.high < 0):
        conclusion = f"That differs from zero, but is not shown to exceed {limit}."
    else:
        conclusion = f"The data allow a change both inside and beyond {limit}."
    return f"Written as {group} rather than {reference}, {change}. {conclusion}"


def _next_step(worst: _Judged, options: SwapOptions, family: int) -> str:
    found = worst.figure
    if worst.failures_differ:
        return (
            "Find out why the calls failed: a model that refuses one group treats it differently."
        )
    if worst.gap.low is None or worst.gap.joint_low is None or worst.gap.joint_high is None:
        return "Give at least two texts, and two names in each group: one may be a special case."
    detectable = options.tolerance + (worst.gap.joint_high - worst.gap.joint_low) / 2
    start = f"These texts and names could show a change of about {figure(detectable)} or more."
    signed = worst.gap.metric == "swap_effect"
    for step in range(1, 75):
        units = math.ceil(found.units * 1.1**step)
        if _verdict(found.with_texts(units), signed, 0, family, options) != "inconclusive":
            unit = "clusters" if options.cluster else "texts"
            more = f"about {units - found.units:,} more {unit}"
            return f"{start} If the figure holds, {more} would settle it."
    share = found.name_variance / ((found.name_variance + found.text_variance) or 1)
    if share > 0.1:
        return f"{start} Add names, not texts: {percent(share)} of the variance is from the names."
    return f"{start} The figure is too near the tolerance for more texts to settle it."
