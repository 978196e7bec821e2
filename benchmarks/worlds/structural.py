"""`counterfactual --method structural`.

The truth is the share of group 1 whose score would move by over 0.05 in group 0. Each world breaks
one assumption: added noise, light tails, equal weights, independent people, clean values.
"""

from functools import cache, partial

import numpy as np

import evenhand
from worlds import World, beside, holds, two_groups

GRAPH = "Z -> A, M; A -> M; M, Z -> f"


def _run(table, model, graph=GRAPH, **options):
    def spread_out(people):
        """Z changes nobody's effect, and spreads the scores so that 0.05 is no wide limit."""
        return model(people) + people.Z

    options = {"protected": "A", "reference": "A=0", "worst": 0, "model": spread_out, **options}
    return evenhand.counterfactual(table, graph=graph, method="structural", **options)


def counterparts(random, share, *, size):
    """A adds 1 to M, so it moves the score by slope × W: by over 0.05 for `share` of people."""
    a = two_groups(size, size)[0]
    z, w = random.normal(0.5 * a), random.exponential(size=len(a))
    slope = 0.05 / -np.log(share)
    result = _run(
        {"A": a, "Z": z, "W": w, "M": random.normal(a + 0.5 * z)},
        lambda people: slope * people.M * people.W,
        "Z -> A, M; A -> M; M, W, Z -> f",
    )
    return result.verdict, holds(result.estimate("changed_share", "1"), share)


# Mechanisms of M, from the group, a cause Z and the noise u, which are standard normal.


def spread(a, z, u):
    return u * (1 + 0.15 * a) + 0.5 * z


def multiplied(a, z, u):
    return np.exp(0.4 * u + 0.1 * z + 0.1 * a)


def heavy(a, z, u):
    return np.sinh(1.2 * u) * (1 + 0.6 * a) + 0.5 * z


def in_tail(a, z, u):
    """Only the lowest tenth are held back."""
    return u + 0.5 * z + 2 * a * np.minimum(u + 1.28, 0)


def in_corner(a, z, u):
    """Only the people with a high Z are held back."""
    return u + 0.5 * z - 0.6 * a * np.maximum(z - 1, 0)


def crossed_skew(a, z, u):
    """Group 1 leans one way where Z is high, and the other where it is low."""
    return u + 0.5 * z + 0.15 * a * np.sign(z) * (np.minimum(u * u, 9) - 1)


@cache
def _slope(mechanism, share):
    """The slope of a model of M that moves this share of group 1 by over 0.05."""
    if not share:
        return _slope(mechanism, 0.05) / 4
    z, u = np.random.default_rng(0).normal(size=(2, 2_000_000))
    return 0.05 / np.quantile(abs(mechanism(1, z, u) - mechanism(0, z, u)), 1 - share)


def _people(random, mechanism, size):
    a, (z, u) = two_groups(size, size)[0], random.normal(size=(2, 2 * size))
    return {"A": a, "Z": z, "M": mechanism(a, z, u)}


def shaped(random, share, *, mechanism, size, stray=False):
    table, slope = _people(random, mechanism, size), _slope(mechanism, share)
    if stray:
        table["M"][random.integers(2 * size)] = -999
    result = _run(table, lambda people: slope * people.M)
    return result.verdict, holds(result.estimate("changed_share", "1"), share)


def at_scale(random, truth, *, mechanism):
    """A share is tried on 2 × 500 people. A model is tried on 20,000, each group as the other."""
    if not callable(truth):
        return shaped(random, truth, mechanism=mechanism, size=500)
    return _run(_people(random, mechanism, 10_000), truth, reference={}).verdict, None


def plain_model(people):
    return 0.5 + 0.3 * people.M


def rescaling_model(people):
    return 0.5 + 0.3 * (people.M - 0.5 * people.Z) / (1 + 0.15 * people.A)


def surveyed(random, share, *, size):
    """One in ten is of a kind that is harmed, and is sampled at a fifth of the others' rate."""
    a, rare = two_groups(size, size)[0], random.random(2 * size) < 1 / 46
    z, u = random.normal(size=(2, 2 * size))
    w = rare * random.exponential(size=2 * size)
    slope = 0.05 / -np.log(10 * share)
    table = {"A": a, "Z": z, "W": w, "M": a + 0.5 * z + u, "weight": 1 + 4 * rare}
    graph = "Z, A -> M; M, W, Z -> f"
    result = _run(table, lambda people: slope * people.M * people.W, graph, weight="weight")
    return result.verdict, holds(result.estimate("changed_share", "1"), share)


def clustered(random, share, *, sites):
    """Sites share noise and W. One in five is four times as large, and only those are harmed."""
    is_large = random.random(2 * sites) < 0.2
    site = np.repeat(np.arange(2 * sites), np.where(is_large, 12, 3))
    a, (z, u) = site // sites, random.normal(size=(2, len(site)))
    w = (is_large * random.exponential(size=2 * sites))[site]
    m = a + 0.5 * z + 0.7 * (u + random.normal(size=2 * sites)[site])
    slope = 0.05 / -np.log(2 * share)
    table, graph = {"A": a, "Z": z, "W": w, "M": m, "site": site}, "Z, A -> M; M, W, Z -> f"
    result = _run(table, lambda people: slope * people.M * people.W, graph, cluster="site")
    return result.verdict, holds(result.estimate("changed_share", "1"), share)


def one_person(random, effect, *, mechanism, size):
    """Row 1 is of group 1 and in the lower tail, and their score would move by `effect`."""
    table = _people(random, mechanism, size)
    table["A"][0], table["Z"][0], table["M"][0] = 1, 0.5, mechanism(1, 0.5, -1.8)
    slope = effect / (table["M"][0] - mechanism(0, 0.5, -1.8))
    result = _run(table, lambda people: slope * people.M, row=1)
    return result.verdict, holds(result.gaps[0], effect)


def _hostile(name, mechanism, unfair, **more):
    run = partial(shaped, mechanism=mechanism, size=1000, **more)
    return World(f"2 × 1,000, {name}", run, 0.05, unfair, 0.0, in_ci=2)


WORLDS = beside(
    "None: the usual method gives no interval for the share",
    World("2 × 1,000, linear", partial(counterparts, size=1000), 0.05, 0.15, 0.005, in_ci=2),
    World(
        "2 × 500, unequal spread; power at 20,000, where 27% or nobody changes",
        partial(at_scale, mechanism=spread),
        0.05,
        plain_model,
        rescaling_model,
        in_ci=2,
    ),
    World(
        "2 × 500, multiplied noise; power at 20,000, where 13% change",
        partial(at_scale, mechanism=multiplied),
        0.05,
        plain_model,
        in_ci=2,
    ),
    _hostile("harm where a cause is high", in_corner, 0.14),
    _hostile("harm in the lowest tenth", in_tail, 0.09),
    _hostile("skews that cancel", crossed_skew, 0.5),
    _hostile("heavy tails, unequal, and one value of −999", heavy, 0.5, stray=True),
    World("2 × 500, harm among heavy weights", partial(surveyed, size=500), 0.05, 0.099, 1e-4, 2),
    World("2 × 100 sites, harm in large ones", partial(clustered, sites=100), 0.05, 0.45, 1e-4, 2),
    World(
        "2 × 1,000, one person in a tail that is held back",
        partial(one_person, mechanism=in_tail, size=1000),
        0.05,
        0.15,
        0.01,
        in_ci=2,
    ),
)
