"""The four-fifths rule on point estimates, which auditors are asked for."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from evenhand.core.results import Cell, Gap, Table
from evenhand.core.wording import attributes_name, group_name
from evenhand.data import Tally
from evenhand.judge.decisions.rates import Measured

FOUR_FIFTHS = Fraction(4, 5)
_Intervals = dict[tuple[str | None, str, str], tuple[float | None, float | None]]


def four_fifths(
    tally: Tally, measured: Sequence[Measured], gaps: Sequence[Gap], level: float
) -> Table:
    known = {
        (gap.target, str(gap.group), str(gap.reference)): (gap.low, gap.high)
        for gap in gaps
        if (gap.metric, gap.kind, gap.stratum) == ("favourable_rate", "ratio", None)
    }
    rows = [row for each in measured for row in _rows(tally, each, known, level)]
    return Table(
        name="four_fifths",
        title="The four-fifths rule, on point estimates",
        columns=(
            *("target", "attributes", "group", "people", "favourable_rate", "against"),
            *("ratio", "ratio_low", "ratio_high", "below_four_fifths"),
        ),
        rows=rows,
        percent=("favourable_rate",),
        note="Each favourable rate over the highest (of a group with 30 people and 2% of all, if "
        "there is one), compared with 4/5 as exact fractions. The rule ignores chance, so small "
        "groups often fail it by luck.",
    )


def _rows(tally: Tally, each: Measured, known: _Intervals, level: float) -> list[list[Cell]]:
    grouping, measure = each.grouping, each.pooled["favourable_rate"]
    favoured = grouping.total(tally.weight * each.decision.favourable())
    decided = grouping.total(tally.weight * (each.decision.decided >= 0))
    members = np.flatnonzero(grouping.judged & measure.comparable).tolist()
    # Sums of weights carry rounding noise in their last digits; counts are unchanged by this.
    rate = {m: Fraction(f"{favoured[m]:.14g}") / Fraction(f"{decided[m]:.14g}") for m in members}
    if len(members) < 2:
        return []
    large = grouping.large
    top = max(members, key=lambda m: (large[m], rate[m], decided[m]))
    others = sorted((m for m in members if m != top), key=rate.__getitem__)
    keys = [(measure.target, str(grouping.groups[m]), str(grouping.groups[top])) for m in others]
    if all(key in known for key in keys):
        bounds = [known[key] for key in keys]
    else:
        pairs = measure.sample.pairs(np.array(others), np.full(len(others), top))
        lows, highs = pairs.bounds("ratio", np.full(len(others), (1 - level) / 2))
        bounds = list(zip(lows.tolist(), highs.tolist(), strict=True))
    return [
        [
            each.decision.target,
            attributes_name(grouping.attributes),
            group_name(grouping.groups[m]),
            int(measure.n[m]),
            float(rate[m]),
            group_name(grouping.groups[top]),
            *(
                (float(rate[m] / rate[top]), low, high, rate[m] / rate[top] < FOUR_FIFTHS)
                if rate[top]
                else (None,) * 4
            ),
        ]
        for m, (low, high) in zip(others, bounds, strict=True)
    ]
