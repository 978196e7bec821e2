"""Every comparison of one set of attributes, with its distance and bounds."""

from dataclasses import dataclass

import numpy as np

from evenhand.analyses.compare.options import CompareOptions
from evenhand.analyses.compare.slices import Slices
from evenhand.core.errors import TooLargeError
from evenhand.core.results import Gap, Group
from evenhand.core.wording import attributes_name, group_name
from evenhand.judge import Intervals
from evenhand.stats.arrays import Floats, Ints, Mask
from evenhand.stats.distances import DISTANCES, Shares, equality_p_values

EXPECTED = {"distribution": "expected"}
_MOST_SHARES = 2_000_000
_RARE = 0.5


@dataclass(frozen=True)
class SlicePairs:
    """Slices to compare. A second of `slices.count` is the expected distribution, the last row."""

    slices: Slices
    shares: Shares
    people: Floats
    first: Ints
    second: Ints
    judged: Mask
    """Both have people, and --min-size sets neither aside."""

    @property
    def subgroup(self) -> Ints:
        return self.first // len(self.slices.groups)

    def name(self, at: int) -> Group:
        return EXPECTED if at == self.slices.count else self.slices.group(at)


@dataclass(frozen=True)
class PairDistances:
    """The distance of each pair of slices, with its intervals."""

    pairs: SlicePairs
    bounds: Intervals
    """Only of the judged pairs, whose places among all are `places`."""
    places: Ints
    joint_tail: Floats
    gaps: list[Gap]
    """Of all pairs."""

    @property
    def subgroup(self) -> Ints:
        return self.pairs.subgroup[self.places]


def pairs_of(
    slices: Slices, shares: Shares, expected: Floats | None, options: CompareOptions
) -> SlicePairs:
    people, groups = slices.total(slices.tally.count), len(slices.groups)
    starts = np.arange(len(slices.subgroups))[:, None] * groups
    if expected is not None:
        first, second = np.arange(slices.count), np.full(slices.count, slices.count)
        shares = Shares(np.vstack([shares.values, expected]), np.append(shares.sizes, np.inf))
        people = np.append(people, np.inf)
    else:
        each = int(slices.grouping.anchors.sum()) * (groups - 1)
        if each * len(starts) * shares.values.shape[1] > _MOST_SHARES:
            raise TooLargeError(
                f"{attributes_name(slices.grouping.attributes)} has {groups:,} groups, too many to "
                f"compare in {len(starts):,} subgroups; give a --reference, a lower --depth, "
                "or --bins"
            )
        # The references come first, the largest leading; a symmetric distance needs a pair once.
        order = np.lexsort((-people[:groups], ~slices.grouping.anchors)).tolist()
        symmetric = DISTANCES[options.distance].symmetric
        within = [
            (group, reference)
            for place, reference in enumerate(order[: slices.grouping.anchors.sum()])
            for group in order[place * symmetric :]
            if group != reference
        ]
        first, second = ((starts + side).ravel() for side in np.array(within, int).reshape(-1, 2).T)
    present = shares.sizes > 0
    somebody = present[first] | (present[second] & (expected is None))
    first, second = first[somebody], second[somebody]
    large = present & (people >= options.min_size)
    return SlicePairs(slices, shares, people, first, second, large[first] & large[second])


def measure(
    pairs: SlicePairs, tails: tuple[float, float], options: CompareOptions
) -> PairDistances:
    distance = DISTANCES[options.distance]
    value, low, high, joint_low, joint_high, p_value = np.full((6, len(pairs.first)), np.nan)
    for conditional, tail in enumerate(tails):
        chosen = pairs.judged & ((pairs.subgroup > 0) == conditional)
        p, q = pairs.shares[pairs.first[chosen]], pairs.shares[pairs.second[chosen]]
        value[chosen] = distance.value(p.values, q.values)
        low[chosen], high[chosen] = distance.bounds(p, q, 1 - options.level)
        joint_low[chosen], joint_high[chosen] = distance.bounds(p, q, 2 * tail)
        p_value[chosen] = equality_p_values(p, q)
    joint_low, joint_high = np.minimum(joint_low, low), np.maximum(joint_high, high)
    figures = np.stack([value, low, high, joint_low, joint_high, p_value], axis=1).tolist()
    gaps = [_gap(pairs, at, row, options) for at, row in enumerate(figures)]
    places = np.flatnonzero(pairs.judged)
    bounds = Intervals(
        *(each[places] for each in (value, low, high, joint_low, joint_high)),
        spread=_spread(pairs, places, options),
        span=1.0 if options.distance == "total_variation" else np.inf,
    )
    return PairDistances(
        pairs, bounds, places, np.where(pairs.subgroup > 0, tails[1], tails[0]), gaps
    )


def _spread(pairs: SlicePairs, places: Ints, options: CompareOptions) -> float:
    """Where one class holds nearly everyone, the distance that the others' absence would make."""
    sides = np.union1d(pairs.first[places], pairs.second[places])
    sides = sides[sides < len(pairs.slices.groups)]
    if not len(sides):
        return np.nan
    pooled = np.average(pairs.shares.values[sides], axis=0, weights=pairs.people[sides])
    if not _RARE > 1 - pooled.max() > 0:
        return np.nan
    commonest = np.eye(len(pooled))[pooled.argmax()]
    return float(DISTANCES[options.distance].value(commonest, pooled))


def _gap(pairs: SlicePairs, at: int, figures: list[float], options: CompareOptions) -> Gap:
    value, low, high, joint_low, joint_high, p_value = figures
    first, second = int(pairs.first[at]), int(pairs.second[at])
    undefined = None
    if not pairs.judged[at]:
        short = min(
            first, second, key=lambda side: (pairs.shares.sizes[side] > 0, pairs.people[side])
        )
        why = "is under --min-size" if pairs.shares.sizes[short] else "has nobody here"
        undefined = f"{group_name(pairs.name(short))} {why}"
    elif value == np.inf:
        undefined = f"infinite in the sample: {group_name(pairs.name(second))} lacks a class"
    return Gap(
        metric=options.distance,
        kind="distance",
        group=pairs.name(first),
        reference=pairs.name(second),
        stratum=pairs.slices.stratum(first),
        value=value,
        low=low,
        high=high,
        joint_low=joint_low,
        joint_high=joint_high,
        p_value=p_value,
        undefined=undefined,
        method=DISTANCES[options.distance].method,
        test=None if np.isnan(p_value) else "pearson",
    )
