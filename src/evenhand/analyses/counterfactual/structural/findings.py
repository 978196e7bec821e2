"""From the outcomes of a set of attributes to its finding and its gaps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from evenhand.analyses.counterfactual.structural.averages import Average
from evenhand.analyses.counterfactual.structural.contrasts import Contrast
from evenhand.analyses.counterfactual.structural.options import StructuralOptions
from evenhand.analyses.counterfactual.structural.outcomes import BoundedShare, GroupOutcome
from evenhand.core.messages import coded
from evenhand.core.results import Caveat, Estimate, Gap
from evenhand.core.wording import bound, capitalised, figure, group_name, in_full, listed, percent
from evenhand.judge import (
    Comparisons,
    Intervals,
    Narrative,
    Ruling,
    Tolerance,
    caveats,
    quote,
    rule,
)
from evenhand.judge.safeguards import wide_limit
from evenhand.judge.tolerance import WIDEST
from evenhand.judge.verdicts import ToleranceCheck

CRITERION = "counterfactual_fairness"
NO_MATCH = "nobody who has the imposed value resembles them"


@dataclass(frozen=True)
class OutcomeSummary:
    """A group's mean effect and its share of affected people, with their intervals."""

    outcome: GroupOutcome
    share: BoundedShare
    joint: BoundedShare
    """With limits that hold jointly over the run."""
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


def summarised(
    outcome: GroupOutcome, adjusted: Average | None, target: str | None
) -> OutcomeSummary:
    """`adjusted` replaces the mean effect where the mechanisms fit poorly."""
    figures: dict[str, Any] = {"method": "structural"}
    if not len(outcome.people):
        figures["undefined"] = NO_MATCH
    elif outcome.options.row is not None and outcome.intervention.draws:
        figures["undefined"] = "discrete effects give too many possible counterparts"
    elif outcome.options.row is not None:
        own, fitted = outcome.own[0], outcome.fitted
        if fitted["highest"][0] - fitted["lowest"][0] <= outcome.scorer.rounding:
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
    return OutcomeSummary(outcome, outcome.share(), outcome.share(level="joint"), gap)


def estimates_of(judged: OutcomeSummary) -> list[Estimate]:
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


def figures_of(
    names: tuple[str, ...],
    judged: Sequence[OutcomeSummary],
    problems: Sequence[str],
    outside: Sequence[str],
    kept: float,
    options: StructuralOptions,
) -> Comparisons:
    """`problems` are poor fits; `outside` are columns that the model reads and the graph lacks."""
    limit, outcomes = options.max_share, [entry.outcome for entry in judged]
    tolerance = Tolerance("distance", limit)
    bounds = bounds_of((entry.share, entry.joint) for entry in judged)
    check = ToleranceCheck(bounds, tolerance)
    confirmed = check.beyond & [not problems or _is_confirmed(entry, options) for entry in judged]
    order = zip(confirmed, check.beyond, check.unsettled, map(_severity, judged), strict=True)
    worst = max(zip(order, judged, strict=True), key=lambda pair: pair[0])[1]
    doubts = []
    if problems and confirmed.any():
        text = "the mechanisms fit poorly, but the average change does not rest on them"
        doubts.append(caveats.note("poor_fit", text))
    elif problems:
        doubts.append(poor_fit(problems))
    elif 1 - (alone := min(outcomes, key=lambda each: each.coverage)).coverage > limit:
        who = f"{percent(1 - alone.coverage)} of {group_name(alone.contrast.group)}"
        text = (
            f"for {f'row {options.row}' if options.row else who} there is no counterpart in "
            f"{group_name(alone.contrast.reference)}, where too few people resemble them"
        )
        step = "Add such people, set them aside with --min-size or --where, or declare mechanisms."
        doubts.append(caveats.only_violation("no_counterparts", text, step))
        worst = worst if confirmed.any() else judged[outcomes.index(alone)]
    simpler = bounds_of(
        (each.chosen_share("affected", "usual"), each.chosen_share("affected", "joint"))
        for each in outcomes
    )
    if not doubts and rule(simpler, tolerance).verdict != rule(bounds, tolerance).verdict:
        doubts.append(_disagreement(outcomes, options))
    if outside:
        text = (
            f"the model reads {listed(outside)}, which the graph lacks and may change too; it was "
            "held fixed"
        )
        doubts.append(
            caveats.no_pass("outside_graph", text, f"Add {listed(outside)} to the graph.")
        )
    if allowed := worst.outcome.scm.allowed:
        doubts.append(
            caveats.note("allowed", f"influence through {listed(allowed)} is allowed, and left out")
        )
    if options.threshold is None:
        doubts += _wide_limit(outcomes, options)
    sizes = [len(outcome.contrast.people) for outcome in outcomes]
    return Comparisons(
        criterion=CRITERION,
        attributes=names,
        bounds=bounds,
        tolerance=tolerance,
        coverage=kept * np.average([outcome.coverage for outcome in outcomes], weights=sizes),
        caveats=doubts,
        account=partial(_narrative, worst, bool(problems), options),
        noun="share",
        target=worst.gap.target,
    )


def _wide_limit(outcomes: Sequence[GroupOutcome], options: StructuralOptions) -> Iterator[Caveat]:
    """Changes that the tolerance lets through, though they are large beside the scores' spread."""
    spread = float(outcomes[0].scorer.own.std())
    if not Tolerance("difference", options.tolerance).is_wide(spread):
        return
    for each in (each for each in outcomes if len(each.people)):
        least = np.maximum(each.fitted["lowest"] - each.own, each.own - each.fitted["highest"])
        large = WIDEST * spread + each.scorer.rounding
        if (share := each.scm.persons.mean(1.0 * (least > large), each.people)) > options.max_share:
            whom = f"{percent(share)} of {group_name(each.contrast.group)}"
            sign = f"{whom} would move by more than {figure(large)}, which is large for them"
            yield wide_limit(options.tolerance, spread, sign)
            return


def poor_fit(problems: Sequence[str]) -> Caveat:
    step = "Check the graph for a missing cause, or declare the mechanism with --mechanisms."
    return caveats.no_verdict("poor_fit", f"the mechanisms fit poorly: {listed(problems)}", step)


def bounds_of(shares: Iterable[tuple[BoundedShare, BoundedShare]]) -> Intervals:
    return Intervals.of(
        (
            (usual.least, usual.low, round(usual.high, 12), joint.low, joint.high)
            for usual, joint in shares
        ),
        span=1.0,
    )


def _disagreement(outcomes: Sequence[GroupOutcome], options: StructuralOptions) -> Caveat:
    effects = outcomes[0].scm.effects
    used = [effects[each.variable.name] for each in outcomes[0].intervention.mechanisms]
    names = [effect.mechanism.variable.name for effect in used if effect.rival]
    step = "More people would tell the mechanisms apart. Or state one, with --fit or --mechanisms."
    if all(effect.is_stated for effect in used if effect.rival):
        step = "The data speak against the stated mechanisms. Try --fit COL=location-scale."
    is_of_scores = options.threshold is None and options.row is None
    wider = max(each.passing_tolerance() for each in outcomes) if is_of_scores else np.inf
    if options.tolerance < wider < np.inf:
        shown = bound(wider, upper=True, digits=2).replace(",", "")
        step += (
            f" Under either mechanism, few scores would move by more than {shown}. If that much "
            f"is acceptable, give --tolerance {shown}."
        )
    return caveats.no_verdict(
        "rival_mechanisms",
        f"the verdict depends on the mechanism of {listed(names)}: the simplest would settle it, "
        "but the data also allow one in which the groups differ in more ways",
        step,
    )


def _narrative(
    worst: OutcomeSummary, fits_poorly: bool, options: StructuralOptions, ruling: Ruling
) -> Narrative:
    share, gap, contrast = (
        worst.share,
        share_as_gap(worst, "affected_share"),
        worst.outcome.contrast,
    )
    narrative = Narrative(
        worst=gap,
        next_step=next_step(worst, share) if ruling.verdict == "inconclusive" else None,
        details={
            "score_tolerance": options.tolerance,
            "max_share": options.max_share,
            "share": share.value,
            "share_bounds": [share.least, share.most],
            "share_low": share.low,
            "share_high": share.high,
            "share_joint_low": worst.joint.low,
        },
    )
    is_certain = options.row is not None and worst.outcome.intervention.width == 1
    if is_certain:
        narrative = replace(
            narrative, worst=worst.gap, tolerance=Tolerance("difference", options.tolerance)
        )
    if not len(worst.outcome.people):
        return narrative
    amount = quote(gap, ruling, options.level)
    if share.value is None:
        amount = f"between {percent(share.least)} and {percent(share.most)} {amount}"
    event = f"a score more than {in_full(options.tolerance)} away"
    if options.threshold is not None:
        event += " or another decision"
    other, mean = group_name(contrast.reference), worst.gap
    more = ["That is under the stated mechanisms."] if ruling.verdict == "within" else []
    if options.row is not None:
        own = worst.outcome.own[0]
        span = f"{figure(own - (mean.high or 0))} to {figure(own - (mean.low or 0))}"
        score = f"from {span}" if mean.value is None else f"{figure(own - mean.value)} ({span})"
        facts = (
            f"row {options.row} scores {figure(own)}, and as {other} "
            f"{'would score' if is_certain else 'could expect'} {score}"
        )
        if mean.low is None:
            facts = f"row {options.row} scores {figure(own)}, and is compared as {other}"
        if not is_certain:
            return replace(
                narrative, facts=f"{facts}; the chance of {event} is {amount}", more=more
            )
        # The tolerance is on the score, but another decision counts too.
        shown = {"violation": "They are shown", "within": "They are shown not"}
        settled = (
            f"{shown.get(ruling.verdict, 'It is not settled whether they are')} to get {event}."
        )
        return replace(narrative, more=[f"{capitalised(facts)}.", settled, *more])
    if (
        mean.value is not None
        and mean.low is not None
        and max(abs(mean.low), abs(mean.high or 0)) > worst.outcome.scorer.rounding
    ):
        size = f"{figure(mean.value)} ({figure(mean.low)} to {figure(mean.high or 0.0)})"
        more.append(f"On average their own score less their counterpart's is {size}.")
    is_reliable = not fits_poorly or mean.method == "regression"
    if ruling.verdict == "inconclusive" and is_reliable and _least_mean(mean) > options.tolerance:
        more.append("The average alone shows that some people are affected.")
    facts = f"had they been {other}, {amount} of {group_name(contrast.group)} would get {event}"
    return replace(narrative, facts=facts, more=more)


def share_as_gap(entry: OutcomeSummary, metric: str) -> Gap:
    """The figure that the verdict rests on, which the mean effect is not."""
    share, gap = entry.share, entry.gap
    return Gap(
        metric=metric,
        kind="distance",
        group=gap.group,
        reference=gap.reference,
        value=share.value,
        low=share.low,
        high=share.high,
        joint_low=entry.joint.low,
        joint_high=entry.joint.high,
        undefined=_why_no_value(entry.outcome, share),
        method="structural",
        stratum=gap.stratum,
        target=gap.target,
    )


def _why_no_value(outcome: GroupOutcome, share: BoundedShare) -> str | None:
    if share.value is not None:
        return None
    return "discrete effects give only bounds" if len(outcome.people) else NO_MATCH


def _severity(entry: OutcomeSummary) -> tuple[float, ...]:
    """Among shares that are about as surely large, the one with the largest mean effect."""
    if entry.joint.low < 0.9:
        return entry.joint.low, entry.share.high
    return 1.0, entry.outcome.contrast.is_shown, _least_mean(entry.gap)


def _least_mean(gap: Gap) -> float:
    """The size that the mean effect is shown to have."""
    return max(gap.joint_low or 0.0, -(gap.joint_high or 0.0), 0.0)


def _is_confirmed(entry: OutcomeSummary, options: StructuralOptions) -> bool:
    return entry.gap.method == "regression" and _least_mean(entry.gap) > options.tolerance


def next_step(entry: OutcomeSummary, share: BoundedShare) -> str:
    outcome, options = entry.outcome, entry.outcome.options
    if outcome.is_bounded and share.least <= options.max_share < share.most:
        return coded(
            "bounds_stay_open",
            "More data will not close these bounds: they come from discrete effects. State an "
            "assumption with --discrete, or test averages with --method strata.",
        )
    contrast = outcome.contrast
    is_fewer = options.row is not None or len(contrast.donors) < len(contrast.people)
    scarce = contrast.reference if is_fewer and outcome.intervention.mechanisms else contrast.group
    return f"Collect more data: more people in the group {group_name(scarce)} would help most."
