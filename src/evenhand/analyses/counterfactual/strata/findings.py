"""An intervention's gaps as the figures that are judged, and what is said of them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np

from evenhand.analyses.counterfactual.strata.comparisons import METRIC, EffectContrasts
from evenhand.analyses.counterfactual.strata.intervention import Intervention
from evenhand.core.results import Caveat, Group
from evenhand.core.wording import attributes_name, group_name, listed, people, percent
from evenhand.judge import Comparisons, Intervals, Narrative, Ruling, Tolerance, caveats, quote
from evenhand.judge.next_steps import advice

_MOST_TRIMMED = 0.01
"""A fitted overlap check always trims a few people; their worst case widens the overall gaps."""


def stratum_name(stratum: Group | None) -> str:
    return ", ".join(f"{name}: {value}" for name, value in (stratum or {}).items()) or "everyone"


def unanswerable(intervention: Intervention) -> Comparisons | None:
    """Say why there is nothing to estimate, if that is so."""
    name, path = attributes_name(intervention.attributes), intervention.plan.open_path
    if path is not None:
        why = caveats.not_judged(
            "not_identified",
            f"the effect of {name} on the score cannot be identified, since the back-door path "
            f"{path} is open, so a difference between groups may come from a common cause",
            "Measure a variable that blocks this path, and add it to table and graph.",
        )
    elif not intervention.pairs:
        why = caveats.not_judged(
            "one_group",
            f"there is no other value of {name} to impose, so nothing would change",
            "Check --set, --where and --min-size: at least two groups are needed.",
        )
    else:
        return None
    narrative = Narrative(details={"open_path": path} if path else {})
    about = METRIC, intervention.attributes, intervention.options.tolerance, why
    return Comparisons.not_judged(
        *about, account=narrative.whatever_the_ruling, target=intervention.marked_target
    )


def figures_of(comparisons: EffectContrasts) -> Comparisons:
    """Every gap is held to the tolerance, so that opposite effects cannot cancel."""
    intervention, places = comparisons.intervention, np.flatnonzero(comparisons.defined)
    name, level = attributes_name(intervention.attributes), intervention.options.level
    ends = comparisons.low, comparisons.high, comparisons.joint_low, comparisons.joint_high
    value, scores = comparisons.contrasts.value, intervention.scores
    wider = (
        end
        for z in (comparisons.z, comparisons.joint_z)
        for end in comparisons.interval(z, conservative=True)
    )
    cautious = Intervals(*(each[places] for each in (value, *wider)))
    bounds = Intervals(
        *(each[places] for each in (value, *ends)),
        conservative=lambda: cautious,
        unseen="people" if scores.cluster is None else "clusters",
        spread=scores.spread or np.nan,
        span=1.0 if scores.is_binary else None,
    )
    is_overall = comparisons.is_overall[places]
    lacking, covered, lack = _lack_of_counterparts(intervention)
    doubts = [caveats.note("no_counterparts", lack)] if lack else []
    if not comparisons.defined.all() or lacking > (0 if intervention.exact else _MOST_TRIMMED):
        step = (
            "Merge rare values with --bins, leave rare groups aside with --min-size, or name the "
            "value to impose with --set."
        )
        text = f"the effect of {name} cannot be told for everyone"
        doubts.append(caveats.only_violation("not_everyone", text, step))

    def narrative(ruling: Ruling) -> Narrative:
        details: dict[str, Any] = {
            "estimator": intervention.method,
            "without_counterparts": lacking,
        }
        if ruling.verdict == "undefined":
            rest = "Among the others, no effect is shown to exceed the tolerance."
            return Narrative(more=[rest] if len(places) else [], details=details)
        check, more, step = ruling.standing, [], None
        among, sizes = check.unsettled, np.maximum(-bounds.low, bounds.high)
        if ruling.by_bounds == "violation":
            among, sizes = check.beyond, np.maximum(bounds.joint_low, -bounds.joint_high)
        # An overall gap before a stratum's, and of mirrored gaps the first.
        at = int(np.lexsort((-sizes.round(9), ~(among & is_overall), ~among))[0])
        gap = comparisons.gap(places[at])
        if ruling.verdict == "violation":
            more.append(f"Given the graph, the score is not counterfactually fair for {name}.")
        elif ruling.verdict == "within":
            more.append(
                f"That holds {_scope(comparisons)}. This is about averages only: single people's "
                "scores could still change, in ways that cancel."
            )
        elif ruling.by_bounds == "inconclusive":
            both = comparisons.contrasts.own_size, comparisons.contrasts.other_size
            groups = [
                (g, n[places[at]]) for g, n in zip((gap.group, gap.reference), both, strict=True)
            ]
            step, planned = advice(check, at, gap, groups, level)
            details |= planned
            if is_overall.any() and not (among & is_overall).any():
                more.append("The overall effect is within the tolerance, but a stratum is open.")
        where = f" ({stratum_name(gap.stratum)})" if gap.stratum else ""
        of_class = f' for the class "{gap.target}"' if gap.target else ""
        return Narrative(
            worst=gap,
            facts=f"had people in the group {group_name(gap.group)}{where} been "
            f"{group_name(gap.reference)}, their average score{of_class} would have been "
            f"{'lower' if (gap.value or 0) > 0 else 'higher'} by "
            f"{quote(gap, ruling, level, unsigned=True)}",
            differs=bool(check.differs[at]),
            more=more,
            next_step=step,
            details=details,
        )

    return Comparisons(
        criterion=METRIC,
        attributes=intervention.attributes,
        bounds=bounds,
        tolerance=Tolerance("difference", intervention.options.tolerance),
        coverage=covered,
        caveats=[*doubts, *_set_aside(intervention), *_banded_confounders(intervention)],
        account=narrative,
        noun="effect",
        target=intervention.marked_target,
    )


def _banded_confounders(intervention: Intervention) -> Iterator[Caveat]:
    """A band is not a value: holding a confounder's band fixed leaves its path part open."""
    study = intervention.study

    def causes(node: str) -> set[str]:
        return {node, *nx.ancestors(study.bound.graph.expanded, node)}

    of_attributes = set().union(*map(causes, intervention.attributes))
    binned = {study.table.column(name) for name in intervention.options.bins}
    adjusted = binned.intersection(intervention.plan.adjusted)
    if names := sorted(name for name in adjusted if causes(name) & of_attributes):
        yield caveats.no_verdict(
            "banded_confounder",
            f"the effect cannot be told from confounding: {listed(names)} is tied to "
            f"{listed(intervention.attributes)} and was cut into bands, inside which the groups "
            "may still differ",
            f"Leave out --bins for {listed(names)}, so that its values are used.",
        )


def _scope(comparisons: EffectContrasts) -> str:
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
    """The share of people who lack some counterpart, the share covered, and a clause on them."""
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
    everyone = intervention.population.everyone
    covered = float(concerned / everyone * (1 - unanswered.total() / asked))
    shares = [f"{percent(n / concerned)} as {name}" for name, n in (+unanswered).most_common()]
    sentence = ""
    if shares and intervention.person is not None and intervention.exact:
        names = listed(list(+unanswered))
        sentence = f"nobody in {names} shares this person's non-effects, so that case is unknown"
    elif shares:
        sentence = (
            "some people have no counterparts with the same non-effects, so their counterfactual "
            f"is unknown: {listed(shares, 3)}"
        )
    return float(count[lacking].sum() / concerned), covered, sentence


def _set_aside(intervention: Intervention) -> Iterator[Caveat]:
    everyone = intervention.population.scores[intervention.target].count.sum()
    if unknown := everyone - intervention.scores.count.sum():
        yield caveats.note("unknown", f"not covered: {people(unknown)} with an unknown value")
    used = {*intervention.groups, *intervention.alternatives}
    small = [group_name(intervention.label(v)) for v in intervention.sizes if v not in used]
    if small and intervention.person is None:
        yield caveats.note("set_aside", f"set aside by --min-size: {listed(small)}")
