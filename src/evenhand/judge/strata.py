"""One metric in many strata at once, since a loop over thousands of them is slow."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from evenhand.judge.measures import Measure
from evenhand.stats.arrays import Floats, Ints, Mask
from evenhand.stats.clusters import Influence
from evenhand.stats.pairs import Pairs
from evenhand.stats.samples import Rates
from evenhand.stats.two_rates import Contrast

# With more groups, only the extremes are searched for a violation, so that time stays linear.
SEARCH_ALL_UP_TO = 80
_EXTREMES = 20


class Strata:
    """One metric in every stratum of one grouping.

    Arrays have a row for each measure, and a column for each group.
    """

    def __init__(self, measures: Sequence[Measure]) -> None:
        self.measures, self.grouping = measures, measures[0].grouping
        self.n: Floats = np.array([each.n for each in measures])
        self.values: Floats = np.array([each.sample.values for each in measures])
        self.people: Floats = np.array([each.grouping.people for each in measures])
        self.comparable: Mask = np.array([each.comparable for each in measures])
        self.members: Mask = self.comparable & self.grouping.judged
        self.are_plain_counts = all(
            type(each.sample) is Rates and each.sample.df is None for each in measures
        )

    @property
    def compared(self) -> Mask:
        """As `Grouping.compared`."""
        present: Mask = self.grouping.judged & (self.people > 0)
        has_pair = (present.sum(axis=1) > 1) & (present & self.grouping.anchors).any(axis=1)
        return np.asarray(present & has_pair[:, None])

    @property
    def pair_count(self) -> int:
        anchors = (self.members & self.grouping.anchors).sum(axis=1)
        others = self.members.sum(axis=1) - anchors
        return int((anchors * (anchors - 1) // 2 + anchors * others).sum())

    @cached_property
    def _counts(self) -> Rates | None:
        """Every stratum's groups as one sample, where they are independent counts."""
        samples = [each.sample for each in self.measures if isinstance(each.sample, Rates)]
        if not self.are_plain_counts or any(each.covariance is not None for each in samples):
            return None
        return Rates(*np.hstack([(each.events, each.totals) for each in samples]))

    def _each(self, part: Ints, first: Ints, second: Ints) -> list[tuple[Measure, Ints, Ints]]:
        cuts = np.searchsorted(part, np.arange(1, len(self.measures)))
        return list(zip(self.measures, np.split(first, cuts), np.split(second, cuts), strict=True))

    def pairs(self, part: Ints, first: Ints, second: Ints) -> Pairs:
        """Of two groups in the stratum `part`, which is in rising order."""
        if self._counts is not None:
            start = part * self.n.shape[1]
            return self._counts.pairs(start + first, start + second)
        each: list[Pairs] = [m.sample.pairs(a, b) for m, a, b in self._each(part, first, second)]
        return type(each[0]).joined(each)

    def totals(self, part: Ints | slice, first: Ints, second: Ints) -> Floats:
        """Each side's people, and how many more of the first are counted than at the second's rate.
        They are 0 where a stratum lacks either side."""
        n, values = self.n, self.values
        excess = (values[part, first] - values[part, second]) * n[part, first]
        holds_both = self.comparable[part, first] & self.comparable[part, second]
        return np.where(holds_both, [n[part, first], n[part, second], excess], 0)

    def to_search(self, kind: Contrast) -> tuple[Ints, Ints, Ints]:
        """Each judged pair's stratum and groups, with the worse-off group first."""
        grouping, known, chosen = self.grouping, {}, []
        # Where neither is worse off, a ratio is the lower over the higher.
        favours = self.measures[0].favours or int(kind == "ratio")
        order = favours * self.values if favours else np.broadcast_to(grouping.merit, self.n.shape)
        # Strata whose groups stand in the same order have the same pairs.
        ranks = np.where(self.members, order.argsort(kind="stable").argsort(), -1)
        for at, measure in enumerate(self.measures):
            key = ranks[at].tobytes() if ranks.shape[1] <= SEARCH_ALL_UP_TO else at
            if key not in known:
                members = _worth_searching(measure, np.flatnonzero(self.members[at]))
                known[key] = np.array(grouping.pairs_among(members, order[at]))
            chosen.append(known[key])
        part = np.repeat(np.arange(len(chosen)), [each.shape[1] for each in chosen])
        first, second = np.hstack(chosen)
        return part, *turned(first, second, (kind == "ratio") & (self.values[part, second] == 0))

    def standardised(self, wanted: tuple[Ints, Ints] | None = None) -> tuple[Ints, Ints, Pairs]:
        """Pairs of groups averaged over the strata that hold both, with Mantel–Haenszel weights."""
        grouping = self.grouping
        if wanted is None:
            largest = np.lexsort((-self.people.sum(axis=0), ~grouping.anchors))[:SEARCH_ALL_UP_TO]
            wanted = grouping.pairs_among(largest[grouping.judged[largest]], grouping.merit)
        part, pair = np.nonzero(self.comparable[:, wanted[0]] & self.comparable[:, wanted[1]])
        first, second = wanted[0][pair], wanted[1][pair]
        kept, into = np.unique(pair, return_inverse=True)
        influence = None
        if any(each.sample.influence for each in self.measures):
            known = [(m.sample.influence, a, b) for m, a, b in self._each(part, first, second)]
            influence = (
                Influence.joined([own.take(a) for own, a, _ in known if own]),
                Influence.joined([own.take(b) for own, _, b in known if own]),
            )
        pairs = self.pairs(part, first, second).standardised(
            into, self.n[part, first], self.n[part, second], not grouping.clustered, influence
        )
        return wanted[0][kept], wanted[1][kept], pairs


def _worth_searching(measure: Measure, members: Ints) -> Ints:
    anchors = measure.grouping.anchors
    if len(members) <= SEARCH_ALL_UP_TO or anchors.sum() <= 1:
        return members
    extremes = [
        among[np.argsort(sign * end[among], kind="stable")[:_EXTREMES]]
        for among in (members, members[anchors[members]])
        for end in measure.sample.interval(1e-5)
        for sign in (1, -1)
    ]
    return np.unique(np.concatenate(extremes))


def turned(first: Ints, second: Ints, turn: Mask) -> tuple[Ints, Ints]:
    """A ratio over a rate of 0 is turned round, so that it has a value."""
    return np.where(turn, second, first), np.where(turn, first, second)
