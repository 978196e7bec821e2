"""The risk summary: what share of people are in a subgroup whose distance exceeds the tolerance."""

from collections.abc import Sequence

import numpy as np

from evenhand.analyses.compare.distances import PairDistances
from evenhand.core.results import Table
from evenhand.core.wording import attributes_name

_MULTIPLES = (0.25, 0.5, 1, 2, 4)


def risk_of(measured: PairDistances, tolerance: float) -> tuple[float, float]:
    """The share of people for whom a breach is shown, and for whom it is not ruled out.

    A subgroup weighs its share of people, and the sets of conditioning columns weigh the same. The
    bounds do not depend on the tolerance, so a tighter one can only raise the risk.
    """
    pairs, slices, bounds = measured.pairs, measured.pairs.slices, measured.bounds
    sizes = slices.total(slices.tally.weight).reshape(len(slices.subgroups), -1).sum(axis=1)
    present = (pairs.shares.sizes[pairs.first] > 0) & (pairs.shares.sizes[pairs.second] > 0)
    shown = measured.subgroup[bounds.joint_low > tolerance]
    possible = [
        *measured.subgroup[bounds.joint_high > tolerance],
        *pairs.subgroup[present & ~pairs.judged],
    ]
    least, most = (
        sizes[np.unique(each).astype(int)].sum() / (sizes.sum() or 1) for each in (shown, possible)
    )
    return round(float(least), 12), round(float(most), 12)


def risk_table(all_measured: Sequence[PairDistances], tolerance: float) -> Table:
    return Table(
        name="risk",
        title="Risk: the share of people in a subgroup beyond the tolerance",
        columns=("attributes", "tolerance", "shown", "not ruled out"),
        rows=[
            (
                attributes_name(measured.pairs.slices.grouping.attributes) or "everyone",
                limit,
                *risk_of(measured, limit),
            )
            for measured in all_measured
            if len(measured.places)
            for limit in sorted({tolerance * step for step in _MULTIPLES})
        ],
        percent=("shown", "not ruled out"),
        note="Averaged over the sets of conditioning columns, the empty set included.",
    )
