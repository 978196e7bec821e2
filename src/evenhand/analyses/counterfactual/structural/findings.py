"""From the outcomes of a set of attributes to its finding and its gaps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evenhand.analyses.counterfactual.structural.averages import Figure
from evenhand.analyses.counterfactual.structural.contrasts import Contrast, Obstacle
from evenhand.analyses.counterfactual.structural.options import StructuralOptions
from evenhand.analyses.counterfactual.structural.outcomes import Outcome, Share
from evenhand.results import Estimate, Finding, Gap, Verdict
from evenhand.wording import attributes_name, figure, group_name, listed, percent

CRITERION = "counterfactual_fairness"
NO_MATCH = "nobody who has the imposed value resembles them"


@dataclass(frozen=True)
class Judged:
    outcome: Outcome
    share: Share
    shown_low: float
    """The share's lower limit that holds jointly over the run."""
    gap: Gap


def blank_gap(contrast: Contrast, target: str | None, row: int | None, **figures: Any) -> Gap:
    return Gap(
        metric="counterfactual_effect",
        kind="difference",
        group=contrast.group,
        reference=contrast.reference,
        stratum=None if row is None else {"row": str(row)},
        target=target,
        **figures,
    )


def judge(outcome: Outcome, adjusted: Figure | None, target: str | None) -> Judged:
    """`adjusted` replaces the mean effect where the mechanisms fit poorly."""
    figures: dict[str, Any] = {"method": "structural"}
    if not len(outcome.people):
        figures["undefined"] = NO_MATCH
    elif outcome.options.row is not None:
        own, fitted = outcome.own[0], outcome.fitted
        if fitted["highest"][0] - fitted["lowest"][0] < 1e-9:
            figures["value"] = own - fitted["lowest"][0]
        else:
            figures["undefined"] = "discrete effects give only bounds"
        for prefix, level in (("", "usual"), ("joint_", "joint")):
            figures[f"{prefix}low"] = own - outcome.doubted[f"{level} highest"][0]
            figures[f"{prefix}high"] = own - outcome.doubted[f"{level} lowest"][0]
    else:
        effect = adjusted or outcome.effect
        figures.update(value=effect.value, p_value=effect.p_value, test="half-sample t")
        figures["low"], figures["high"] = effect.interval(outcome.tail)
        figures["joint_low"], figures["joint_high"] = effect.interval(outcome.joint_tail)
        if adjusted:
            figures["method"] = "regression"
    gap = blank_gap(outcome.contrast, target, outcome.options.row, **figures)
    return Judged(outcome, outcome.share(), outcome.share(level="joint").low, gap)


def estimates_of(judged: Judged) -> list[Estimate]:
    outcome = judged.outcome
    if outcome.options.row is not None and outcome.intervention.width == 1:
        return []
    events = {"changed_share": "affected"}
    if outcome.options.threshold is not None:
        events = {"changed_share": "changed", "flipped_share": "flipped"}
    estimates = []
    for metric, event in events.items():
        share = outcome.share(event)
        estimates.append(
            Estimate(
                metric=metric,
                group=outcome.contrast.group,
                n=len(outcome.contrast.people),
                value=share.value,
                low=share.low,
                high=share.high,
                method="structural",
                undefined=_why_no_value(outcome, share),
                stratum=judged.gap.stratum,
                target=judged.gap.target,
            )
        )
    return estimates


def refusal(names: tuple[str, ...], obstacle: Obstacle, target: str | None) -> Finding:
    return Finding(
        criterion=CRITERION,
        attributes=names,
        verdict="undefined",
        summary=f"Counterfactual fairness by {attributes_name(names)} cannot be judged: "
        f"{obstacle.reason}.",
        next_step=obstacle.next_step,
        target=target,
    )


def finding_of(
    names: tuple[str, ...],
    judged: Sequence[Judged],
    problems: Sequence[str],
    outside: Sequence[str],
    kept: float,
    options: StructuralOptions,
) -> Finding:
    """`problems` are poor fits; `outside` are columns that the model reads and the graph lacks."""
    limit = options.max_share
    beyond = [entry for entry in judged if entry.shown_low > limit]
    confirmed = [entry for entry in beyond if not problems or _is_confirmed(entry, options)]
    open_ones = [entry for entry in judged if entry.share.high > limit + 1e-12]
    verdict: Verdict = "inconclusive"
    step = None
    worst = max(confirmed or beyond or open_ones or judged, key=_gravity)
    text = _describe(worst, options)
    is_certain = options.row is not None and worst.outcome.intervention.width == 1
    tolerated = "is tolerated" if is_certain else f"the {percent(limit)} tolerated"
    if confirmed:
        verdict = "violation"
        subject = "The change" if is_certain else "That"
        text += f" {subject} is shown to be more than {tolerated}."
        if problems:
            text += " The mechanisms fit poorly, but the average change does not rest on them."
    elif problems:
        text = f"No verdict, since the mechanisms fit poorly: {listed(problems)}. {text}"
        step = "Check the graph for a missing cause, or declare the mechanism with --mechanisms."
    elif outside and not open_ones:
        text = (
            f"The model reads {listed(outside)}, which the graph lacks and may change too. "
            f"With that held fixed: {text}"
        )
        step = f"Add {listed(outside)} to the graph."
    elif not open_ones:
        verdict = "within"
        whom = "this person" if options.row else "each group compared"
        text = (
            f"Under the stated mechanisms, changing {attributes_name(names)} is shown to affect "
            f"{whom} no more than tolerated. {text}"
        )
    elif lost := [entry for entry in open_ones if 1 - entry.outcome.coverage > limit]:
        verdict, worst = "undefined", min(lost, key=lambda entry: entry.outcome.coverage)
        contrast = worst.outcome.contrast
        who = f"{percent(1 - worst.outcome.coverage)} of {group_name(contrast.group)}"
        text = (
            f"For {f'row {options.row}' if options.row else who} there is no counterpart in "
            f"{group_name(contrast.reference)}: too few people there resemble them."
        )
        step = "Add such people, set them aside with --min-size or --where, or declare mechanisms."
    else:
        text += (
            " Allowing for every person and group compared, that is not shown to be more than "
            f"{tolerated}."
            if worst.share.low > limit
            else f" The data allow both more and less than {tolerated}."
        )
        step = _next_step(worst, options)
    if (
        verdict == "inconclusive"
        and options.row is None
        and _least_mean(worst.gap) > options.tolerance
    ):
        is_reliable = not problems or worst.gap.method == "regression"
        text += " The average alone shows that some people are affected." if is_reliable else ""
    if worst.outcome.scm.allowed and verdict != "undefined":
        text += f" Influence through {listed(worst.outcome.scm.allowed)} is allowed, and left out."
    if kept < 1:
        text += f" Small groups were set aside; this covers {percent(kept)} of people."
    sizes = [len(entry.outcome.contrast.people) for entry in judged]
    known = sum(n * entry.outcome.coverage for n, entry in zip(sizes, judged, strict=True))
    return Finding(
        criterion=CRITERION,
        attributes=names,
        verdict=verdict,
        summary=text,
        tolerance=options.tolerance if is_certain else limit,
        worst=worst.gap if is_certain else _share_as_gap(worst),
        next_step=step,
        coverage=kept * known / sum(sizes),
        details={
            "score_tolerance": options.tolerance,
            "max_share": limit,
            "share": worst.share.value,
            "share_bounds": [worst.share.least, worst.share.most],
            "share_low": worst.share.low,
            "share_high": worst.share.high,
            "share_joint_low": worst.shown_low,
        },
        target=worst.gap.target,
    )


def _share_as_gap(entry: Judged) -> Gap:
    """The figure that the verdict rests on, which the mean effect is not."""
    share, gap = entry.share, entry.gap
    return Gap(
        metric="affected_share",
        kind="distance",
        group=gap.group,
        reference=gap.reference,
        value=share.value,
        low=share.low,
        high=share.high,
        joint_low=entry.shown_low,
        joint_high=entry.outcome.share(level="joint").high,
        undefined=_why_no_value(entry.outcome, share),
        method="structural",
        stratum=gap.stratum,
        target=gap.target,
    )


def _why_no_value(outcome: Outcome, share: Share) -> str | None:
    if share.value is not None:
        return None
    return "discrete effects give only bounds" if len(outcome.people) else NO_MATCH


def _gravity(entry: Judged) -> tuple[float, ...]:
    """Among shares that are about as surely large, the one with the largest mean effect."""
    if entry.shown_low < 0.9:
        return entry.shown_low, entry.share.high
    return 1.0, entry.outcome.contrast.is_shown, _least_mean(entry.gap)


def _least_mean(gap: Gap) -> float:
    """The size that the mean effect is shown to have."""
    return max(gap.joint_low or 0.0, -(gap.joint_high or 0.0), 0.0)


def _is_confirmed(entry: Judged, options: StructuralOptions) -> bool:
    return entry.gap.method == "regression" and _least_mean(entry.gap) > options.tolerance


def _describe(entry: Judged, options: StructuralOptions) -> str:
    share, gap, contrast = entry.share, entry.gap, entry.outcome.contrast
    if not len(entry.outcome.people):
        return f"{group_name(contrast.group)} have no counterparts."
    amount = f"between {percent(share.least)} and {percent(share.most)}"
    if share.value is not None:
        amount = percent(share.value)
    amount += f" ({options.level:.0%} interval {percent(share.low)} to {percent(share.high)})"
    event = f"a score more than {options.tolerance:g} away"
    if options.threshold is not None:
        event += " or another decision"
    other = group_name(contrast.reference)
    span = "" if gap.low is None else f"{figure(gap.low)} to {figure(gap.high or 0.0)}"
    if options.row is not None:
        own = entry.outcome.own[0]
        span = f"{figure(own - (gap.high or 0))} to {figure(own - (gap.low or 0))}"
        score = f"from {span}" if gap.value is None else f"{figure(own - gap.value)} ({span})"
        has_chance = entry.outcome.intervention.width > 1
        would = "could expect" if has_chance else "would score"
        text = f"Row {options.row} scores {figure(own)}, and as {other} {would} {score}."
        return f"{text} The chance of {event} is {amount}." if has_chance else text
    text = f"Had they been {other}, {amount} of {group_name(contrast.group)} would get {event}."
    if gap.value is None or not span or max(abs(gap.low or 0), abs(gap.high or 0)) < 1e-9:
        return text
    mean = f"{figure(gap.value)} ({span})"
    return f"{text} On average their own score less their counterpart's is {mean}."


def _next_step(entry: Judged, options: StructuralOptions) -> str:
    share, outcome = entry.share, entry.outcome
    if outcome.is_bounded and share.least <= options.max_share < share.most:
        return (
            "More data will not close these bounds: they come from discrete effects. State an "
            "assumption with --discrete monotone, or test averages with --method strata."
        )
    contrast = outcome.contrast
    is_fewer = options.row is not None or len(contrast.donors) < len(contrast.people)
    scarce = contrast.reference if is_fewer and outcome.intervention.mechanisms else contrast.group
    return f"More people of {group_name(scarce)} would narrow the interval most."
