"""Everyone who was to be judged, and whether those who were left out are like the rest."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import SupportsFloat

import numpy as np

from evenhand.core.results import LeftOut, Unlike
from evenhand.core.wording import significant
from evenhand.data.tally import Counted, Labels
from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.design import SurveyDesign
from evenhand.stats.moments import LARGEST, Moments, Powers
from evenhand.stats.samples import Rates, Sample

# The chance of taking people for different who were left out at random, for each kind of sign.
_FALSE_ALARM = 0.005
# Very many people show even a trifling difference; it must be this part of the values' spread.
_TRIFLING = 0.05
MOST_CLASSES = 30


@dataclass(frozen=True, eq=False)
class Census:
    """Cells of people, whether or not an analysis could use them."""

    design: SurveyDesign
    groups: Mapping[str, Labels]
    values: Mapping[str, tuple[Mask, Powers]] = field(default_factory=dict)
    """What is known of how people fared, under its name in a sentence: the cells where it is known,
    and its sums."""

    @classmethod
    def of(cls, counted: Counted) -> Census:
        """Of entries in memory, with their flags. Every label is taken for a group."""
        return cls(counted.design, counted.labels).with_flags(counted.flags)

    def with_values(self, values: Mapping[str, Floats]) -> Census:
        """Values that everyone in a cell shares; NaN where one is not known."""
        more = {}
        for name, each in values.items():
            known = abs(each) < LARGEST
            constant = np.where(known, each, 0.0)
            more[name] = known, Powers.of_constant(constant, self.design.weight, self.design.square)
        return replace(self, values={**self.values, **more})

    def with_flags(self, flags: Mapping[str, Ints], optional: Container[str] = ()) -> Census:
        """A blank in an `optional` flag leaves nobody out, and may say something of a person."""
        values: dict[str, Floats] = {}
        for name, codes in flags.items():
            values[f"share with a positive {name}"] = np.where(codes < 0, np.nan, codes)
            if name in optional and (codes < 0).any():
                values[f"share with no {name}"] = (codes < 0) * 1.0
        return self.with_values(values)

    def left_out(
        self, reason: str, lost: Mask, counted: Mask, column: str | None = None
    ) -> LeftOut:
        """The `lost` cells beside the `counted`. `column` is the group that they lack, if any."""
        sides = self.design.grouped(np.where(lost, 1, np.where(counted, 0, -1)), 2)
        others, people = sides.people
        mean_weights = divide(sides.total(sides.weight), sides.people)
        by_group = {}
        for name, labels in self.groups.items():
            sizes = (_by_label(labels, self.design.count * each) for each in (lost, counted))
            by_group[name] = {
                label: [own, rest]
                for label, own, rest in zip(labels.values, *sizes, strict=True)
                if own or rest
            }
        return LeftOut(
            reason=reason,
            people=int(people),
            share=_rounded(people / (people + others)),
            column=column,
            weight=_rounded(np.nan_to_num(divide(*mean_weights[::-1]), nan=1.0)),
            by_group=by_group,
            unlike=(*self._unlike_in_values(sides), *self._unlike_in_groups(sides)),
        )

    def _unlike_in_groups(self, sides: SurveyDesign) -> Iterator[Unlike]:
        """Whether some groups lost more of their people than others."""
        for name, labels in self.groups.items():
            design = sides.grouped(np.where(sides.group < 0, -1, labels.codes), len(labels.values))
            rates = design.rates(sides.group == 1)
            if len(present := np.flatnonzero(rates.comparable)) < 2:
                continue
            largest = present[design.people[present].argmax()]
            others = present[present != largest]
            pair = _surest(rates, others, np.full_like(others, largest), len(self.groups))
            if pair and _is_material(rates, pair, _rate_spread(rates.values[[*pair]].mean())):
                most, least = sorted(pair, key=lambda at: -rates.values[at])
                shares = _rounded(rates.values[most]), _rounded(rates.values[least])
                yield Unlike(name, shares, True, (labels.values[most], labels.values[least]))

    def _unlike_in_values(self, sides: SurveyDesign) -> Iterator[Unlike]:
        """Whether they fared otherwise: on the whole, or else within some group."""
        whole = Labels(("",), np.zeros(len(sides.group), np.int64))
        parts = [whole, *(each for each in self.groups.values() if (each.codes >= 0).any())]
        for name, (known, powers) in self.values.items():
            for labels in parts:
                size = len(labels.values)
                is_used = known & (sides.group >= 0) & (labels.codes >= 0)
                slot = np.where(is_used, labels.codes + size * sides.group, -1)
                moments = Moments(sides.grouped(slot, 2 * size), powers)
                sample = moments.mean_or_rate()
                if not isinstance(sample, Rates):
                    # A few people who merely missed a long tail are not unlike the rest.
                    sample = sample.conservative
                both = np.flatnonzero(sample.comparable.reshape(2, size).all(axis=0))
                pair = _surest(sample, both + size, both, len(self.values) * len(parts))
                if pair is None:
                    continue
                is_share, (own, rest) = isinstance(sample, Rates), sample.values[[*pair]].tolist()
                spread = _rate_spread(rest) if is_share else float(moments.second[pair[1]]) ** 0.5
                if _is_material(sample, pair, spread):
                    yield Unlike(name, (_rounded(own), _rounded(rest)), is_share)
                    return


def _rounded(value: SupportsFloat) -> float:
    """Further digits depend on the order in which an engine adds."""
    return significant(value, 9)


def _by_label(labels: Labels, people: Floats) -> list[int]:
    return [round(n) for n in np.bincount(labels.codes + 1, people, len(labels.values) + 1)[1:]]


def _surest(sample: Sample, first: Ints, second: Ints, tests: int) -> tuple[int, int] | None:
    """The pair that is most surely apart, if any is shown to be, among so many sets of pairs."""
    if not len(first):
        return None
    pairs = sample.pairs(first, second)
    is_apart = pairs.side("difference", 0.0, _FALSE_ALARM / 2 / len(first) / tests, joint=True) != 0
    at = int((is_apart * abs(pairs.known_statistic("difference", 0.0, joint=True))).argmax())
    return (int(first[at]), int(second[at])) if is_apart.any() else None


def _rate_spread(rate: float) -> float:
    return min(rate, 1 - rate)


def _is_material(sample: Sample, pair: tuple[int, int], spread: float) -> bool:
    return bool(abs(sample.values[pair[0]] - sample.values[pair[1]]) >= _TRIFLING * spread)
