"""`counterfactual`, by strata.

The later worlds each break one assumption: like spreads, bounded scores, clean values, equal
weights, independent people.
"""

import itertools
from functools import partial

import numpy as np
from scipy.special import expit
from sklearn.preprocessing import SplineTransformer
from statsmodels.regression.linear_model import WLS

import evenhand
from worlds import World, beside, holds, standard, two_groups

LIMITS = (-0.05, 0.05)


def by_regression(table):
    """The group's coefficient beside a cubic spline of any confounder, with robust errors."""
    a, score, weight = table["A"], table["f"], table.get("w", np.ones(len(table["A"])))
    terms = np.ones((len(a), 1))
    if "Z" in table:
        terms = SplineTransformer(n_knots=8, knots="quantile").fit_transform(table["Z"][:, None])
    model = WLS(score, np.c_[a, terms], weight)
    fit, df = model.fit(cov_type="HC3"), model.df_resid
    if "site" in table:
        fit, df = (
            model.fit(cov_type="cluster", cov_kwds={"groups": table["site"]}),
            table["site"].max(),
        )
    return standard.wald(fit.params[0], fit.bse[0], LIMITS, df)


def by_strata(table):
    """Wald's intervals for the gap in each stratum, and for their average."""
    counts = table["n"].reshape(3, 2, 2)
    sizes = counts.sum(axis=2)
    rates, shares = counts[..., 1] / sizes, sizes[:, 1] / sizes[:, 1].sum()
    gaps, variances = rates[:, 1] - rates[:, 0], (rates * (1 - rates) / sizes).sum(axis=1)
    errors = np.sqrt(np.append(variances, shares**2 @ variances))
    return standard.wald(np.append(gaps, shares @ gaps), errors, LIMITS)


def _effect(table, effect, graph="Z -> A; A, Z -> f", **options):
    result = evenhand.counterfactual(
        table, graph=graph, protected="A", score="f", reference="A=0", **options
    )
    theirs = by_strata(table) if "n" in table else by_regression(table)
    return result.verdict, holds(result.gap("counterfactual_effect", "1"), effect), theirs


def discrete_effect(random, effect, *, size, everywhere=True):
    """Three strata confound the group and a yes/no decision."""
    z, a, f = np.array(list(itertools.product(range(3), range(2), range(2)))).T
    member = np.array([0.3, 0.5, 0.7])[z]
    rate = np.array([0.2, 0.5, 0.6])[z] + effect * a * (everywhere | (z == 1))
    chance = np.where(a, member, 1 - member) * np.where(f, rate, 1 - rate) / 3
    table = {"Z": np.array(list("xyz"))[z], "A": a, "f": f}
    overall = effect if everywhere else effect / 3
    return _effect(table | {"n": random.multinomial(2 * size, chance)}, overall, count="n")


def rare_effect(random, effect, *, sizes):
    """A model scores everyone low, but a few with A = 1 leap by 0.9."""
    a = two_groups(*sizes)[0]
    leaps = a * (random.random(len(a)) < effect / 0.9)
    table = {"A": a, "f": random.uniform(0.01, 0.05, len(a)) + 0.9 * leaps}
    return _effect(table, effect, graph="A -> f")


def continuous_effect(random, effect, *, size):
    """The group and the score both curve with a continuous confounder."""
    z = random.uniform(-2, 2, 2 * size)
    a = (random.random(len(z)) < expit(z**2 - 1.3)).astype(int)
    score = 0.2 + 0.1 * z**2 + effect * a + random.uniform(-0.2, 0.2, len(z))
    return _effect({"Z": z, "A": a, "f": score}, effect, estimator="doubly-robust")


def stepped_effect(random, effect, *, size):
    """The group and the score both jump with a continuous confounder, as at a cut-off."""
    z = random.uniform(-2, 2, 2 * size)
    inside = abs(z - 0.3) < 0.5
    a = (random.random(len(z)) < np.where(inside, 0.8, 0.3)).astype(int)
    score = 0.2 + 0.4 * inside + effect * a + random.uniform(-0.1, 0.1, len(z))
    return _effect({"Z": z, "A": a, "f": score}, effect, estimator="doubly-robust")


def unequal_spread(random, effect, *, sizes):
    """The small group's scores are ten times as spread."""
    a = two_groups(*sizes)[0]
    score = 0.4 + effect * a + (0.03 + 0.27 * a) * random.uniform(-1, 1, len(a))
    return _effect({"A": a, "f": score}, effect, graph="A -> f")


def heavy_tails(random, effect, *, size, stray=False):
    """Scores have no limit, and the effect lies in the long tail of group 1."""
    a = two_groups(size, size)[0]
    score = 2 + random.normal(0, 0.1, len(a)) + a * effect * random.lognormal(-2, 2, len(a))
    if stray:
        score[random.integers(len(a))] = -999
    return _effect({"A": a, "f": score}, effect, graph="A -> f")


def heavy_weights(random, effect, *, size):
    """One row in fifty weighs 12, and in group 1 those alone are affected."""
    a, heavy = two_groups(size, size)[0], random.random(2 * size) < 0.02
    lift = effect * (0.98 + 0.24) / 0.24
    table = {"A": a, "f": random.uniform(0.1, 0.2, len(a)) + lift * a * heavy, "w": 1 + 11 * heavy}
    return _effect(table, effect, graph="A -> f", weight="w")


def large_sites(random, effect, *, sites):
    """One site in ten is five times as large, and in group 1 those alone are affected."""
    is_large = random.random(2 * sites) < 0.1
    site = np.repeat(np.arange(2 * sites), np.where(is_large, 20, 4))
    a, lift = site // sites, effect * (3.6 + 2) / 2
    score = random.uniform(0.1, 0.2, 2 * sites)[site] + lift * a * is_large[site]
    return _effect({"A": a, "f": score, "site": site}, effect, graph="A -> f", cluster="site")


WORLDS = beside(
    "Wald intervals by stratum and overall",
    World("2 × 100, three strata", partial(discrete_effect, size=100), 0.05, 0.3, 0.0),
    World("2 × 20,000, three strata", partial(discrete_effect, size=20_000), 0.05, 0.075, 0.0),
    World(
        "2 × 20,000, harm in one stratum of three",
        partial(discrete_effect, size=20_000, everywhere=False),
        0.05,
        0.1,
    ),
) + beside(
    "Regression with robust errors",
    World("500 and 20, rare leaps", partial(rare_effect, sizes=(500, 20)), 0.05, 0.5, 0.0),
    World(
        "2 × 150, curved confounder", partial(continuous_effect, size=150), 0.05, 0.15, 0.0, in_ci=3
    ),
    World(
        "2 × 500, stepped confounder", partial(stepped_effect, size=500), 0.05, 0.1, 0.0, in_ci=3
    ),
    World(
        "1,000 and 200, unequal spread",
        partial(unequal_spread, sizes=(1000, 200)),
        0.05,
        0.12,
        0.0,
        3,
    ),
    World("2 × 300, harm in a long tail", partial(heavy_tails, size=300), 0.05, 0.3, 0.0, 3),
    World(
        "2 × 300, and one score of −999",
        partial(heavy_tails, size=300, stray=True),
        0.05,
        0.3,
        0.0,
        3,
    ),
    World(
        "2 × 400, harm among heavy weights", partial(heavy_weights, size=400), 0.05, 0.15, 0.0, 3
    ),
    World("2 × 100 sites, harm in large ones", partial(large_sites, sites=100), 0.05, 0.25, 0.0, 3),
)
