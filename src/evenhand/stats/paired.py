"""How rates change between two decisions on the same people."""

import numpy as np

from evenhand.stats.arrays import Floats, Mask, divide
from evenhand.stats.design import SurveyDesign, degrees, unbiased
from evenhand.stats.samples import Means

# One imagined person who changes each way, as in Bonett and Price (2012): that nobody in a sample
# changed does not show that nobody does.
_IMAGINED = 2.0


def rate_changes(
    design: SurveyDesign, before: tuple[Mask, Mask], after: tuple[Mask, Mask], *, log: bool
) -> tuple[Floats, Floats, Means]:
    """Each group's rate before and after, from the (hit, base) cells of each, and the change in
    it or in its logarithm. A person's two terms are subtracted first, which is the pairing."""
    rates, terms, scales = [], [], []
    for hit, base in (before, after):
        mass = design.total(design.weight * base)
        rate = divide(design.total(design.weight * hit), mass)
        scale = divide(1.0, rate) if log else np.ones(design.size)
        terms.append(base * (hit - design.spread(rate)) * design.spread(divide(scale, mass)))
        rates.append(rate)
        scales.append(scale)
    term = terms[1] - terms[0]
    units = np.minimum(design.units(before[1]), design.units(after[1]))
    variance = design.variance(design.weight * term, design.square * term**2) * unbiased(units)
    variance = variance + _IMAGINED * divide(np.maximum(*scales), units) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        change = np.log(rates[1]) - np.log(rates[0]) if log else rates[1] - rates[0]
    shared = design.covariance(design.weight * term)
    return rates[0], rates[1], Means(change, variance, degrees(units), shared)
