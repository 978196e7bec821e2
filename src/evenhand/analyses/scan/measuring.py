"""Searches one rate, and turns the subgroups found into estimates and gaps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.analyses.scan.conditions import SearchFeature
from evenhand.analyses.scan.margins import DenominatorCells
from evenhand.analyses.scan.options import ScanOptions
from evenhand.analyses.scan.search import SearchTarget, Subgroup, SubgroupSearch
from evenhand.core.results import Estimate, Gap, Group
from evenhand.core.wording import STANDARDISED
from evenhand.judge import Intervals
from evenhand.judge.decisions.rates import Share
from evenhand.judge.verdicts import ToleranceCheck
from evenhand.stats.arrays import Ints, Mask
from evenhand.stats.design import SurveyDesign
from evenhand.stats.pairs import RatePairs
from evenhand.stats.samples import Rates
from evenhand.stats.worst_case import BoundedPairs, BoundedRates

EVERYONE_ELSE = {"subgroup": "everyone else"}
_SEARCHED = ", allowing for the search"


@dataclass(frozen=True)
class SearchSpace:
    """The cells of a tally, as every rate's search sees them."""

    design: SurveyDesign
    features: Sequence[SearchFeature]
    strata: Sequence[Group]
    stratum: Ints
    reference: Group
    is_reference: Mask


@dataclass(frozen=True)
class SubgroupRate:
    """One subgroup, on one rate."""

    estimate: Estimate
    gap: Gap
    others_rate: float
    standing: ToleranceCheck

    @property
    def words(self) -> str:
        return " and ".join(f"{name} is {condition}" for name, condition in self.gap.group.items())

    @property
    def excess(self) -> float:
        """How many more it counts than it would at the others' rate."""
        return ((self.estimate.value or 0) - self.others_rate) * self.estimate.n

    @property
    def differs(self) -> bool:
        low, high = self.standing.bounds.ends_from(self.standing.tolerance.equality, joint=True)
        return bool(low[0] > 0 or high[0] < 0)


class RateScan:
    """One rate's searches: of everyone, or of each stratum and of the strata standardised."""

    def __init__(
        self,
        metric: str,
        sought: SearchTarget,
        space: SearchSpace,
        share: Share,
        options: ScanOptions,
        budget: float,
    ) -> None:
        self.metric, self.sought, self._space, self.share = metric, sought, space, share
        share = Share(share.hit, share.base & False) if share.obstacle else share
        hit, base = share.hit, share.base
        design, codes = space.design, [feature.codes for feature in space.features]
        rates, people = share.rates(design), design.total(design.count * base)[0]
        ends = rates.interval((1 - options.level) / 2)
        self.everyone = self._estimate(
            {}, people, float(design.count @ (hit & base)), rates, ends, "wilson"
        )
        self._cells = DenominatorCells(space.features, codes, design.additive(), hit)
        self._base = base & (design.weight > 0)
        self.searches: list[SubgroupSearch] = []
        self.found: list[SubgroupRate] = []
        for stratum, places, part in self._parts():
            masks = [self._base & (space.stratum == at) for at in places]
            search = SubgroupSearch(
                [self._cells.take(mask & ~space.is_reference) for mask in masks],
                [self._cells.take(mask & space.is_reference) for mask in masks if space.reference],
                depth=options.depth,
                smallest=options.min_size,
                level=options.level,
                budget=budget * part,
                independent=not design.is_clustered,
            )
            self.searches.append(search)
            worst = search.worst(sought, options.top)
            self.found += [self._found(each, search, stratum, places) for each in worst]

    def _parts(self) -> Iterator[tuple[Group | None, list[int], float]]:
        """Strata, however many, take only half of the chance of a false alarm."""
        strata = self._space.strata
        if is_several := len(strata) > 1:
            yield dict.fromkeys(strata[0], STANDARDISED), list(range(len(strata))), 0.5
        for at, stratum in enumerate(strata):
            yield stratum or None, [at], (0.5 if is_several else 1) / len(strata)

    def _estimate(
        self,
        group: Group,
        people: float,
        hits: float,
        rates: Rates,
        ends: Sequence[np.ndarray],
        method: str,
        stratum: Group | None = None,
    ) -> Estimate:
        return Estimate(
            metric=self.metric,
            group=group,
            stratum=stratum,
            n=round(people),
            count=round(hits) if people else None,
            value=rates.values[0],
            low=ends[0][0],
            high=ends[1][0],
            method=method if people else None,
            undefined=None if people else "nobody is in its denominator",
        )

    def _by_design(self, subgroup: Subgroup, places: list[int]) -> RatePairs:
        """The search knows nothing of clusters' variance or of missing outcomes; its picks do."""
        space, count = self._space, len(self._space.strata)
        inside = self._cells.meeting(subgroup.conditions) & ~space.is_reference
        counted = inside | space.is_reference | (not space.reference)
        design = space.design.grouped(space.stratum + count * ~inside, 2 * count).among(counted)
        people = design.total(design.count * self._base).reshape(2, count)
        both = np.array([at for at in places if people[:, at].all()])
        rates = self.share.rates(design)
        pairs, influence = rates.pairs(both, both + count), rates.influence
        if len(places) == 1:
            return pairs
        sides = influence and (influence.take(both), influence.take(both + count))
        return pairs.standardised(0 * both, people[0, both], people[1, both], True, sides)

    def _found(
        self, subgroup: Subgroup, search: SubgroupSearch, stratum: Group | None, places: list[int]
    ) -> SubgroupRate:
        space, kind = self._space, self.sought.kind
        is_plain = space.design.is_simple and not self.share.extremes
        pair = subgroup.pair if is_plain else self._by_design(subgroup, places)
        group = {
            space.features[at].name: space.features[at].wording[k] for at, k in subgroup.conditions
        }
        if len(space.reference) == 1:
            group |= {name: f"not {v}" for name, v in space.reference.items() if name not in group}
        tail = search.ordinary_tail * subgroup.share
        low, high = pair.bounds(kind, np.full(1, tail), joint=True)
        (p_value,), (test,) = pair.p_values(exact=True)
        is_defined = bool(np.isfinite(pair.gap(kind)[0]) and pair.df[0] > 0)
        bounds = Intervals(pair.gap(kind), low, high, low, high, **self.sought.ends)
        gap = Gap(
            metric=self.metric,
            kind=kind,
            group=group,
            reference=space.reference or EVERYONE_ELSE,
            stratum=stratum,
            **(bounds.figures(0) if is_defined else {}),
            p_value=p_value,
            p_adjusted=min(p_value / subgroup.share, 1.0),
            undefined=None
            if is_defined
            else "the others' rate is 0"
            if pair.df[0]
            else "too few independent people",
            method="likelihood ratio" + _SEARCHED,
            test=test,
        )
        rates = _first_rates(pair)
        method, ends = "clopper-pearson" + _SEARCHED, rates.exact_interval(tail)
        estimate = self._estimate(
            group, subgroup.people, subgroup.hits, rates, ends, method, stratum
        )
        standing = ToleranceCheck(
            bounds if is_defined else Intervals.unknown(), self.sought.tolerance
        )
        return SubgroupRate(estimate, gap, float(pair.second[0]), standing)


def _first_rates(pair: RatePairs) -> Rates:
    known = Rates(pair.first * pair.first_total, pair.first_total, pair.df)
    if isinstance(pair, BoundedPairs):
        return BoundedRates.around(known, _first_rates(pair.least), _first_rates(pair.most))
    return known
