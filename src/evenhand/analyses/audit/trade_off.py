"""Why the criteria conflict, in the user's own numbers, and how the unchosen ones stand."""

from collections.abc import Iterator, Sequence

import numpy as np

from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.core.results import Cell, Gap, Table
from evenhand.core.tables import OTHER_CRITERIA, TRADE_OFF
from evenhand.core.wording import attributes_name, group_name
from evenhand.judge.decisions.rates import Measured
from evenhand.stats.arrays import divide

_PARTS = ("base_rate", "true_positive_rate", "positive_predictive_value", "false_positive_rate")


def trade_off(measured: Sequence[Measured], level: float) -> Table:
    singles = [each for each in measured if len(each.grouping.attributes) == 1]
    shares = ("base_rate", "reference_base_rate", "reference_fpr", "forced_fpr")
    return TRADE_OFF.table(
        title="Not every criterion can hold at once",
        columns=("target", "group", "reference", *shares),
        rows=[row for each in singles for row in _conflicts(each, level)],
        percent=shares,
        note="These groups' base rates differ from the reference's. Given the reference's true "
        "positive rate and predictive value, a group's false positive rate (fpr) would be forced "
        "to the value shown, since FPR = b/(1−b) × (1−PPV)/PPV × TPR for base rate b. So "
        "equalized odds and predictive parity cannot both hold exactly. This is arithmetic on the "
        "observed rates; above 100% means that not even those two can match.",
    )


def _conflicts(each: Measured, level: float) -> Iterator[list[Cell]]:
    grouping, reference = each.grouping, each.grouping.reference
    if not grouping.groups or not all(each.pooled[m].comparable[reference] for m in _PARTS):
        return
    base, tpr, ppv, fpr = (each.pooled[metric].sample.values for metric in _PARTS)
    if not 0 < ppv[reference] < 1:
        return
    measure = each.pooled["base_rate"]
    others = np.flatnonzero(measure.comparable & grouping.judged & (base < 1))
    pairs = measure.sample.pairs(others, np.full_like(others, reference))
    differs = pairs.side("ratio", 1.0, (1 - level) / 2 / max(len(others) - 1, 1), joint=True) != 0
    forced = divide(base, 1 - base) * (1 - ppv[reference]) / ppv[reference] * tpr[reference]
    for place in sorted(others[differs], key=lambda at: -grouping.people[at]):
        names = (group_name(grouping.groups[at]) for at in (place, reference))
        yield [
            each.decision.target,
            *names,
            base[place],
            base[reference],
            fpr[reference],
            forced[place],
        ]


def other_criteria(
    measured: Sequence[Measured], gaps: Sequence[Gap], chosen: Sequence[str]
) -> Table:
    rows: list[list[Cell]] = []
    for name, metrics in DECISION_CRITERIA.items():
        if name in chosen:
            continue
        kind = "ratio" if name == "demographic_parity" else "difference"
        fitting = [g for g in gaps if g.metric in metrics and g.kind == kind and not g.stratum]
        for each in measured:
            key = each.grouping.attributes, each.decision.target
            own = [g for g in fitting if (tuple(g.group), g.target) == key and g.value is not None]
            if own:
                gap = max(own, key=_surely_apart)
                rows.append(
                    [
                        *(gap.target, name, attributes_name(key[0]), gap.metric),
                        *(group_name(gap.group), group_name(gap.reference), kind),
                        *(gap.value, gap.joint_low, gap.joint_high),
                    ]
                )
    return OTHER_CRITERIA.table(
        title="The criteria that were not chosen",
        columns=(
            *("target", "criterion", "attributes", "metric", "group", "reference", "kind"),
            *("gap", "gap_low", "gap_high"),
        ),
        rows=rows,
        note="The clearest gap from the reference, with its joint interval. These have no "
        "verdict, since the run's chance of error was spent on the chosen criteria.",
    )


def _surely_apart(gap: Gap) -> float:
    """How far the joint interval lies from equality; negative where it holds equality."""
    equal = 1.0 if gap.kind == "ratio" else 0.0
    below = -np.inf if gap.joint_high is None else equal - gap.joint_high
    return max(below, -np.inf if gap.joint_low is None else gap.joint_low - equal)
