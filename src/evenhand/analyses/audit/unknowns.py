"""How far the people of unknown group could move the headline ratio."""

from collections.abc import Sequence

import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.core import numbers
from evenhand.core.messages import coded
from evenhand.core.results import Cell, Table
from evenhand.core.wording import group_name, in_full, people
from evenhand.data import Tally
from evenhand.judge.decisions.rates import Measured
from evenhand.stats.arrays import divide


def unknown_groups(
    tally: Tally, measured: Sequence[Measured], options: AuditOptions
) -> tuple[Table, list[str]]:
    singles = [each for each in measured if len(each.grouping.attributes) == 1]
    found = [row for each in singles if (row := _row(tally, each, options.min_ratio))]
    table = Table(
        name="unknown_groups",
        title="What people of unknown group could change",
        columns=(
            *("target", "attribute", "unknown", "group", "reference", "ratio"),
            *("if_all_in_group", "if_all_in_reference", "lowest", "highest"),
        ),
        rows=[row for row, _ in found],
        note="The ratio of the lowest favourable rate to the reference's, under any assignment of "
        "the unknown to groups. These are bounds on the point value, not intervals.",
    )
    return table, [warning for _, warning in found]


def _row(tally: Tally, each: Measured, min_ratio: float) -> tuple[list[Cell], str] | None:
    grouping, decision = each.grouping, each.decision
    partly = grouping.index < 0
    decided, weight, count = decision.decided[partly], tally.weight[partly], tally.count[partly]
    if tally.unknown is not None:
        decided = np.append(decided, decision.unknown_decided)
        weight, count = (
            np.append(weight, tally.unknown.weight),
            np.append(count, tally.unknown.count),
        )
    unknown = int(count[decided >= 0].sum())
    measure, reference = each.pooled["favourable_rate"], grouping.reference
    others = [
        m for m in np.flatnonzero(grouping.judged & measure.defined).tolist() if m != reference
    ]
    if not unknown or not others or not measure.sample.values[reference] > 0:
        return None
    lowest = min(others, key=lambda place: measure.sample.values[place])
    favoured = grouping.total(tally.weight * decision.favourable())[[lowest, reference]]
    total = grouping.total(tally.weight * (decision.decided >= 0))[[lowest, reference]]
    yes = weight[decision.favourable(decided)].sum()
    no = weight[decided >= 0].sum() - yes

    def ratio(yes_to: tuple[int, int], no_to: tuple[int, int]) -> float:
        """With the unknown who were favoured, and who were not, given to (group, reference)."""
        added = yes * np.array(yes_to)
        return float(divide(*((favoured + added) / (total + added + no * np.array(no_to)))))

    nobody, group, other = (0, 0), (1, 0), (0, 1)
    now, least, most = ratio(nobody, nobody), ratio(other, group), ratio(group, other)
    names = group_name(grouping.groups[lowest]), group_name(grouping.groups[reference])
    attribute = grouping.attributes[0]
    warning = coded(
        "unknown_groups",
        f"The {attribute} of {people(unknown)} is unknown. They could move the favourable-rate "
        f"ratio of {names[0]} to {names[1]}{f' ({decision.target})' if decision.target else ''} "
        f"from {numbers.ratio(now)} to anywhere between {numbers.ratio(least)} and "
        f"{numbers.ratio(most)}"
        + (f", on either side of {in_full(min_ratio)}." if least < min_ratio <= most else "."),
        column=attribute,
        people=unknown,
    )
    whole = ratio(group, group), ratio(other, other)
    return [decision.target, attribute, unknown, *names, now, *whole, least, most], warning
