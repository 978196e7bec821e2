"""One intervention on one score: who is compared with what, and by which estimator."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from evenhand.analyses.counterfactual.options import CounterfactualOptions
from evenhand.analyses.counterfactual.population import Population, Target
from evenhand.analyses.counterfactual.study import Study
from evenhand.causal import Identification, identify
from evenhand.causal.effects import Effects, Values
from evenhand.causal.sample import first_of_each, total
from evenhand.core.errors import BadDataError, TooLargeError
from evenhand.core.results import Group
from evenhand.core.wording import attributes_name, listed, people
from evenhand.data import Labels
from evenhand.stats.arrays import Mask

_FEW_STRATA = 24
_THIN_STRATUM = 100
_FEWEST_FOR_REGRESSION = 200
_MOST_FOR_REGRESSION = 20_000_000
_MOST_GROUPS = 60


def matches_exactly(population: Population, plan: Identification, estimator: str) -> bool:
    """Choose exact matching where the strata are few or full, and regression otherwise."""
    sample = population.sample
    if estimator != "auto":
        return estimator == "exact"
    count = next(iter(population.scores.values())).count
    if count.sum() < _FEWEST_FOR_REGRESSION:
        return True
    if not sample.is_discrete(plan.adjusted):
        return False
    sizes = total(sample.strata(plan.adjusted), count)
    return len(sizes) <= _FEW_STRATA or bool(
        sizes[sizes < _THIN_STRATUM].sum() <= 0.05 * sizes.sum()
    )


class Intervention:
    """The imposing of other values of some attributes, and its effect on one score.

    `sample` and `scores` hold the people whose values are known; `kept` locates them.
    """

    def __init__(
        self,
        study: Study,
        options: CounterfactualOptions,
        population: Population,
        attributes: tuple[str, ...],
        target: Target,
    ) -> None:
        self.study, self.options, self.population = study, options, population
        self.attributes, self.target = attributes, target
        self.plan = identify(study.bound, attributes)
        self.exact = matches_exactly(population, self.plan, options.estimator)
        self.limits = population.limits(target)
        self.kept = np.flatnonzero(population.sample.known(self.plan.variables))
        self.sample = population.sample.take(self.kept)
        self.scores = population.scores[target].take(self.kept)
        self.person = self._person()
        group_of = self.sample.strata(self.plan.imposed)
        self.sizes = dict(
            zip(
                map(self.values_at, first_of_each(group_of)),
                total(group_of, self.scores.count).tolist(),
                strict=True,
            )
        )
        large = [values for values, size in self.sizes.items() if size >= options.min_size]
        self.groups = large if self.person is None else [self.values_at(self.person)]
        self.alternatives = self._alternatives(large)
        if len(self.groups) * len(self.alternatives) > _MOST_GROUPS**2:
            raise TooLargeError(
                f"{attributes_name(attributes)} has {len(large):,} values, too many to impose each "
                "on each; cut a quantity with --bins, or name one value with --set"
            )

    @property
    def pairs(self) -> list[tuple[Values, Values]]:
        """Each group, with each set of values that it might have had instead."""
        return [(g, r) for g, r in itertools.product(self.groups, self.alternatives) if g != r]

    @property
    def marked_target(self) -> Target:
        """The class, where the run has several to tell apart."""
        return self.target if len(self.population.scores) > 1 else None

    @property
    def subject(self) -> str:
        name, target = attributes_name(self.attributes), self.marked_target
        return name if target is None else f"{name} (class {target})"

    @property
    def method(self) -> str:
        estimator = "exact matching" if self.exact else "cross-fitted doubly robust"
        return f"g-formula, {estimator}" if self.plan.sequential else estimator

    @cached_property
    def effects(self) -> Effects:
        if not self.exact and self.scores.count.sum() > max(_MOST_FOR_REGRESSION, len(self.sample)):
            raise TooLargeError(
                f"the counts stand for {people(self.scores.count.sum())}, too many to fit a "
                f"regression to; cut {listed(self.plan.adjusted)} with --bins, or use "
                "--estimator exact"
            )
        return Effects(
            self.sample, self.scores, self.plan, exact=self.exact, seed=self.options.seed
        )

    @cached_property
    def concerned(self) -> Mask:
        """The units that the verdict is about: everybody, or those matched with one person."""
        units = self.effects.sample
        if self.person is None or not self.exact:
            return np.ones(len(units), dtype=bool)
        stratum = units.strata(self.plan.non_effects)
        return np.asarray(stratum == stratum[self.effects.unit_of[self.person]])

    def values_at(self, at: int) -> Values:
        return tuple(int(self._labels(name).codes[at]) for name in self.plan.imposed)

    def label(self, values: Values) -> Group:
        codes = dict(zip(self.plan.imposed, values, strict=True))
        return {name: self.sample.variables[name].values[codes[name]] for name in self.attributes}

    def _labels(self, name: str) -> Labels:
        variable = self.sample.variables[name]
        assert variable.codes is not None
        return Labels(variable.values, variable.codes, name)

    def _person(self) -> int | None:
        if self.options.row is None:
            return None
        assert self.population.people is not None
        at = self.population.people.position(self.options.row)
        known = self.population.sample.describe(at, self.plan.variables)
        if unknown := [name for name in self.plan.variables if name not in known]:
            raise BadDataError(
                f"--row is {self.options.row:,}, but {listed(unknown)} is missing on that row; "
                "pick another"
            )
        return int(np.searchsorted(self.kept, at))

    def _alternatives(self, large: Sequence[Values]) -> list[Values]:
        labels = [self._labels(name) for name in self.plan.imposed]
        if self.study.imposed:
            choices = (
                [label.values.index(atom) for atom in self.study.values(label.column, label.values)]
                for label in labels
            )
            return list(itertools.product(*choices))
        reference = {self.study.table.column(k): v for k, v in self.options.reference.items()}
        fixed = {
            at: label.find(reference[label.column])
            for at, label in enumerate(labels)
            if label.column in reference
        }
        if len(fixed) == len(labels):
            return [tuple(fixed.values())]
        return [values for values in large if all(values[at] == fixed[at] for at in fixed)]
