"""Which groups a criterion compares."""

import numpy as np

from evenhand.judge import Grouping
from evenhand.stats.arrays import Ints


def judged_pairs(grouping: Grouping) -> tuple[Ints, Ints]:
    """Each pair that holds an anchor, once, with an anchor second."""
    members = np.flatnonzero(grouping.judged)
    members = members[np.argsort(grouping.anchors[members], kind="stable")]
    first, second = (members[side] for side in np.triu_indices(len(members), 1))
    return first[grouping.anchors[second]], second[grouping.anchors[second]]
