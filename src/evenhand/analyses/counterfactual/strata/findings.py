"""From an intervention's gaps to its finding, in words."""

from __future__ import annotations

import math
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from evenhand.analyses.counterfactual.strata.comparisons import METRIC, Comparisons
from evenhand.analyses.counterfactual.strata.intervention import Intervention
from evenhand.causal.contrasts import critical
from evenhand.causal.sample import Floats, Mask
from evenhand.results import Finding, Gap, Group
from evenhand.stats.planning import detectable_margin, required_size
from evenhand.wording import attributes_name, figure, group_name, listed, people, percent

_MOST_TRIMMED = 0.01
"""A fitted overlap check always trims a few people; their worst case widens the overall gaps."""


def stratum_name(stratum: Group | None) -> str:
    return ", ".join(f"{name}: {value}" for name, value in (stratum or {}).items()) or "everyone"


def unanswerable(intervention: Intervention) -> Finding | None:
    """Say why there is nothing to estimate, if that is so."""
    name, path = attributes_name(intervention.attributes), intervention.plan.open_path
    finding = partial(_finding, intervention, verdict="undefined")
    if path is not None:
        return finding(
            summary=f"The effect of {name} on the score cannot be identified: the back-door path "
            f"{path} is open, so a difference between groups may come from a common cause.",
            next_step="Measure a variable that blocks this path, and add it to table and graph.",
            details={"open_path": path},
        )
    if not intervention.pairs:
        return finding(
            summary=f"There is no other value of {name} to impose, so nothing would change.",
            next_step="Check --set, --where and --min-size: at least two groups are needed.",
        )
    return None


def finding_of(comparisons: Comparisons) -> Finding:
    """Judge every gap against the tolerance, so that opposite effects cannot cancel."""
    intervention, defined = comparisons.intervention, comparisons.defined
    tolerance, name = intervention.options.tolerance, attributes_name(intervention.attributes)
    lacking, covered, lack = _lack_of_counterparts(intervention)
    details: dict[str, Any] = {"estimator": intervention.method, "without_counterparts": lacking}
    finding = partial(_finding, intervention, coverage=covered, details=details)
    shown = np.maximum(comparisons.joint_low, -comparisons.joint_high)
    allowed = np.maximum(-comparisons.low, comparisons.high)
    aside = _set_aside(intervention)

    if (beyond := defined & (shown > tolerance)).any():
        overall = beyond & comparisons.is_overall
        worst = comparisons.gap(_largest(shown, overall if overall.any() else beyond))
        summary = (
            f"{_change(worst)} That is beyond the tolerance of {tolerance:g}: given the graph, "
            f"the score is not counterfactually fair for {name}."
        )
        return finding(verdict="violation", worst=worst, summary=_joined(summary, lack, aside))
    if not defined.all() or lacking > (0 if intervention.exact else _MOST_TRIMMED):
        rest = "Among the others, no effect is shown to exceed the tolerance." * bool(defined.any())
        return finding(
            verdict="undefined",
            summary=_joined(
                f"The effect of {name} cannot be told for everyone.", lack, rest, aside
            ),
            next_step="Merge rare values with --bins, leave rare groups aside with --min-size, or "
            "name the value to impose with --set.",
        )
    if (allowed <= tolerance).all():
        worst = comparisons.gap(_largest(allowed, defined))
        summary = (
            f"Changing {name} moves the average score by at most {tolerance:g}, "
            f"{_scope(comparisons)}. This is about averages only: single people's scores could "
            "still change, in ways that cancel."
        )
        return finding(verdict="within", worst=worst, summary=_joined(summary, lack, aside))
    open_overall = comparisons.is_overall & (allowed > tolerance)
    at = _largest(allowed, open_overall if open_overall.any() else defined)
    worst = comparisons.gap(at)
    detectable, next_step = _what_would_settle(comparisons, at)
    details["detectable_gap"] = detectable
    differs = "It differs from zero, but is not shown to exceed" if shown[at] > 0 else None
    summary = (
        f"{_change(worst)} {differs or 'The data allow an effect on either side of'} the tolerance "
        f"of {tolerance:g}. An effect of {figure(detectable)} would probably have been detected."
    )
    if comparisons.is_overall.any() and not open_overall.any():
        summary = f"The overall effect is within the tolerance, but a stratum is open. {summary}"
    return finding(
        verdict="inconclusive",
        worst=worst,
        summary=_joined(summary, lack, aside),
        next_step=next_step,
    )


def _finding(intervention: Intervention, *, summary: str, **rest: Any) -> Finding:
    target = intervention.marked_target
    return Finding(
        criterion=METRIC,
        attributes=intervention.attributes,
        tolerance=intervention.options.tolerance,
        target=target,
        summary=summary if target is None else f'Class "{target}": {summary}',
        **rest,
    )


def _joined(*sentences: str) -> str:
    return " ".join(sentence for sentence in sentences if sentence)


def _largest(values: Floats, among: Mask) -> int:
    """Of mirrored gaps, take the first."""
    return int(np.argmax(np.where(among, values.round(9), -np.inf)))


def _change(gap: Gap) -> str:
    assert gap.value is not None and gap.low is not None and gap.high is not None
    sign = -1 if gap.value > 0 else 1
    low, high = sorted((-sign * gap.low + 0.0, -sign * gap.high + 0.0))
    where = f" ({stratum_name(gap.stratum)})" if gap.stratum else ""
    return (
        f"Had people in the group {group_name(gap.group)}{where} been {group_name(gap.reference)}, "
        f"their average score would have been {figure(abs(gap.value))} "
        f"{'lower' if sign < 0 else 'higher'} (interval {figure(low)} to {figure(high)})."
    )


def _scope(comparisons: Comparisons) -> str:
    intervention = comparisons.intervention
    names = intervention.plan.non_effects
    if not names:
        return "in every group"
    if not intervention.exact:
        return f"overall and in each subgroup examined by {listed(names)}"
    if intervention.person is not None:
        return f"among people who share row {intervention.options.row:,}'s {listed(names)}"
    return f"overall and in every stratum of {listed(names)}"


def _lack_of_counterparts(intervention: Intervention) -> tuple[float, float, str]:
    """The share of people who lack some counterpart, the share covered, and a sentence on them."""
    effects = intervention.effects
    count = effects.scores.count * intervention.concerned
    lacking, examined = np.zeros((2, len(count)), dtype=bool)
    unanswered: Counter[str] = Counter()
    asked = 0.0
    for group, reference in intervention.pairs:
        member = effects.members(group)
        alone = member & ~effects.comparable(group, reference)
        lacking |= alone
        examined |= (
            member if intervention.person is not None else member | effects.members(reference)
        )
        unanswered[group_name(intervention.label(reference))] += round(count[alone].sum())
        asked += count[member].sum()
    concerned = count[examined].sum()
    everyone = intervention.population.scores[intervention.target].count.sum()
    covered = float(concerned / everyone * (1 - unanswered.total() / asked))
    shares = [f"{percent(n / concerned)} as {name}" for name, n in (+unanswered).most_common()]
    sentence = ""
    if shares and intervention.person is not None and intervention.exact:
        names = listed(list(+unanswered))
        sentence = f"Nobody in {names} shares this person's non-effects, so that case is unknown."
    elif shares:
        sentence = (
            "Some people have no counterparts with the same non-effects, so their counterfactual "
            f"is unknown: {listed(shares, 3)}."
        )
    return float(count[lacking].sum() / concerned), covered, sentence


def _set_aside(intervention: Intervention) -> str:
    everyone = intervention.population.scores[intervention.target].count.sum()
    sentences = []
    if unknown := everyone - intervention.scores.count.sum():
        sentences.append(f"Not covered: {people(unknown)} with an unknown value.")
    used = {*intervention.groups, *intervention.alternatives}
    small = [values for values in intervention.sizes if values not in used]
    if small and intervention.person is None:
        share = sum(intervention.sizes[values] for values in small) / everyone
        names = [group_name(intervention.label(values)) for values in small]
        sentences.append(f"Set aside by --min-size: {listed(names)} ({percent(share)} of people).")
    return " ".join(sentences)


def _what_would_settle(comparisons: Comparisons, at: int) -> tuple[float, str]:
    """The effect that had an 80% chance of being found, and the people needed to settle it."""
    intervention, contrasts = comparisons.intervention, comparisons.contrasts
    tolerance, error = intervention.options.tolerance, 1 - intervention.options.level
    variance = ((comparisons.high[at] - comparisons.low[at]) / 2 / critical(error)) ** 2
    joint_reach = (comparisons.joint_high[at] - comparisons.joint_low[at]) / 2
    detectable = tolerance + joint_reach + float(detectable_margin(variance, 0.5))
    margin = abs(abs(contrasts.value[at]) - tolerance)
    is_beyond = abs(contrasts.value[at]) > tolerance
    null_variance = (joint_reach / critical(error)) ** 2 if is_beyond else variance
    factor = float(required_size(margin, variance, error / 2, null_unit_variance=null_variance))
    if not factor < 1000:
        return detectable, "The effect lies so near the tolerance that more data may not settle it."
    needs = []
    sizes = (contrasts.own_size[at], contrasts.other_size[at])
    for values, size in zip(comparisons.pair(at), sizes, strict=True):
        wanted = factor * 2 / sum(1 / max(each, 1) for each in sizes)
        if wanted > size:
            name = group_name(intervention.label(values))
            needs.append(f"{math.ceil(wanted - size):,} more in {name}")
    stratum = comparisons.stratum(at)
    where = f" ({stratum_name(stratum)})" if stratum else ""
    return (
        detectable,
        f"About {listed(needs or ['a few more people'])}{where} would settle this gap.",
    )
