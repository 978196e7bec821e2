"""With a tolerance, the adjusted gap is judged: the doubly robust one, which assumes less."""

from collections.abc import Mapping, Sequence

import numpy as np

from evenhand.analyses.explain.options import ExplainOptions
from evenhand.analyses.explain.overlap import Overlap
from evenhand.analyses.explain.pairs import Pair
from evenhand.judge import Account, Figures, Grouping, Intervals, Ruling, Tolerance, caveats, quote
from evenhand.results import Gap
from evenhand.wording import group_name, percent

ROBUST = "doubly_robust_gap"
_ENOUGH = 0.8


def adjusted_parity(
    grouping: Grouping,
    found: Mapping[Pair, Sequence[Gap]],
    overlaps: Mapping[Pair, Overlap],
    options: ExplainOptions,
) -> Figures:
    own = {pair: gaps[-1] for pair, gaps in found.items() if pair.grouping is grouping}
    gaps, doubts, covered = list(own.values()), grouping.caveats(), 0.0
    for pair, gap in own.items():
        comparable = overlaps[pair].comparable[pair.design.group == 1]
        if gap.undefined:
            doubts.append(caveats.incomparable(f"for {pair.names[0]}, {gap.undefined}"))
            continue
        covered += comparable.sum()
        if comparable.mean() < _ENOUGH:
            text = f"only {percent(comparable.mean())} of {pair.names[0]} have comparable people"
            doubts.append(caveats.no_pass("little_overlap", text, "Use fewer or coarser features."))
    covered += grouping.people[grouping.reference] if covered else 0

    def account(ruling: Ruling) -> Account:
        standing = ruling.standing
        among = standing.beyond, standing.unsettled, standing.bounds.defined
        if (chosen := next((each for each in among if each.any()), None)) is None:
            return Account()
        at = max(np.flatnonzero(chosen).tolist(), key=lambda at: abs(gaps[at].value or 0))
        gap = gaps[at]
        return Account(
            worst=gap,
            facts=f"at equal features, {group_name(gap.group)} differs from "
            f"{group_name(gap.reference)} by {quote(gap, ruling, options.level)}",
            differs=bool(standing.differs[at]),
            more=["Each group is judged against the reference alone."] * (len(gaps) > 1),
        )

    return Figures(
        criterion="adjusted_parity",
        attributes=grouping.attributes,
        bounds=Intervals.of_gaps(gaps),
        tolerance=Tolerance("difference", options.tolerance or 0.0),
        coverage=float(covered / grouping.everyone),
        caveats=doubts,
        account=account,
        noun="adjusted gap",
        metric=ROBUST,
    )
