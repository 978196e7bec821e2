"""Who has comparable people in the other group, and the doubly robust gap among them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evenhand.analyses.explain.pairs import Pair
from evenhand.causal.learners import FEWEST_TO_FIT, CrossFitting, Matching
from evenhand.causal.sample import Sample, Variable
from evenhand.stats.arrays import Floats, Mask, divide
from evenhand.stats.decomposition import UNKNOWN, Figure, doubly_robust

_MOST_ODDS = 19
_MATCH_FROM = 20
"""People to a combination of values, on average, from which they are matched exactly."""


@dataclass(frozen=True)
class Overlap:
    comparable: Mask
    """For each of the pair's people."""
    gap: Figure = UNKNOWN
    method: str = ""
    cause: str = "the features, taken together, tell the two groups apart"
    """Why nobody is comparable, if so."""


def overlap_of(pair: Pair, y: Floats, variables: Mapping[str, Variable]) -> Overlap:
    design, names = pair.design, list(variables)
    sample = Sample(variables, np.ones(len(y))).take(pair.rows)
    y, is_group, shared = y[pair.rows], design.group == 1, np.ones(len(pair.rows), bool)
    for name, variable in sample.variables.items():
        if not (own := _in_both(variable, is_group))[is_group].any():
            return Overlap(own, cause=f'no value of "{name}" holds people of both groups')
        shared &= own
    stratum, inflation = sample.strata(names), np.ones(len(y))
    learner: Matching | CrossFitting
    if (stratum.max() + 1) * _MATCH_FROM <= len(y):
        learner, method = Matching(sample, design.weight), "exact matching"
        sizes = design.grouped(np.where(is_group, -1, stratum), stratum.max() + 1).units()[stratum]
        # A mean of one person leaves no residual to measure its error by.
        shared &= (sizes > 1.2) & (np.bincount(stratum, is_group)[stratum] > 0)
        inflation = np.where(is_group | ~shared, 1, np.sqrt(abs(divide(sizes, sizes - 1))))
        if not shared.any() and sizes[is_group].any():
            return Overlap((sizes > 0) & (np.bincount(stratum, is_group)[stratum] > 0))
    elif design.people.min() >= FEWEST_TO_FIT:
        # Not the seed that put the people in order, whose folds would undo that.
        learner = CrossFitting(sample, design.weight, pair.options.seed + 1, design.unit)
        method = "doubly robust"
    else:
        return Overlap(shared)
    chance = learner.propensity(is_group, np.ones(len(y), bool), names)
    expected, odds = learner.mean(y, ~is_group, names), divide(chance, 1 - chance)
    comparable = kept = shared
    if isinstance(learner, CrossFitting):
        usual = float(divide(*design.total(design.weight)[::-1]))
        kept = shared & (odds <= _MOST_ODDS * max(usual, 1))
        comparable = np.where(is_group, kept, shared & (odds >= min(usual, 1) / _MOST_ODDS))
        kept &= np.isfinite(expected)
    if not (kept[is_group].any() and kept[~is_group].any()):
        return Overlap(comparable)
    at = np.flatnonzero(kept)
    gap = doubly_robust(design.take(at), y[at], expected[at], odds[at], inflation[at])
    return Overlap(np.where(is_group, kept, comparable), gap, method)


def _in_both(variable: Variable, is_group: Mask) -> Mask:
    """A category that both groups have, or a number inside both groups' ranges."""
    values = variable.quantity
    sides = values[is_group], values[~is_group]
    if variable.numbers is None:
        return np.isin(values, np.intersect1d(*sides))
    return np.asarray((values >= max(map(np.min, sides))) & (values <= min(map(np.max, sides))))
