"""`audit` of decisions."""

from functools import partial

import numpy as np
from scipy.special import expit
from simulated_audits import UNEVEN

import evenhand
from worlds import World, holds, two_groups


def _counts(random, sizes, rates, **columns):
    chosen = random.binomial(sizes, rates)
    table = {name: np.tile(values, 2) for name, values in columns.items()}
    return table | {"d": np.repeat([1, 0], len(chosen)), "n": np.r_[chosen, sizes - chosen]}


def _parity(table, ratio, **options):
    result = evenhand.audit(table, group="g", decision="d", reference="g=a", **options)
    return result.verdict, holds(result.gap("favourable_rate", "b", "ratio"), ratio)


def selection(random, ratio, *, size, rate=0.5):
    table = _counts(random, np.full(2, size), [rate, rate * ratio], g=["a", "b"])
    return _parity(table, ratio, count="n")


def many_groups(random, ratio, *, sizes, rate, lower):
    """No reference is given. The interval is the joint one of whichever gap the finding cites."""
    names = [f"g{at}" for at in range(len(sizes))]
    rates = np.where(np.isin(range(len(sizes)), lower), rate * ratio, rate)
    table = _counts(random, np.array(sizes), rates, g=names)
    result = evenhand.audit(table, group="g", decision="d", count="n")
    worst, truth = result.findings[0].worst, dict(zip(names, rates, strict=True))
    true_ratio = truth[worst.group["g"]] / truth[worst.reference["g"]]
    return result.verdict, holds(worst, true_ratio, joint=True)


def among_other_columns(random, ratio, *, primary=None):
    """Only race matters, but sex, age and an outcome are audited too."""
    race, sex, age, outcome = np.indices((2, 2, 3, 2)).reshape(4, -1)
    sizes = np.concatenate([random.multinomial(n, np.full(12, 1 / 12)) for n in (2668, 908)])
    rates = 1499 / 2668 * np.where(race, ratio, 1)
    table = _counts(random, sizes, rates, race=race, sex=sex, age=age, y=outcome)
    options = {"decision": "d", "outcome": "y", "count": "n", "primary": primary}
    result = evenhand.audit(table, group=["race", "sex", "age"], **options)
    return result.findings[0].verdict, None


def strata(random, ratio, *, count, size):
    rates = np.outer(np.linspace(0.3, 0.7, count), [1, ratio]).ravel()
    columns = {"g": ["a", "b"] * count, "s": np.repeat(np.arange(count), 2)}
    table = _counts(random, np.full(2 * count, size // count // 2), rates, **columns)
    return evenhand.audit(table, group="g", decision="d", count="n", strata="s").verdict, None


def _clustered(random, sizes, rates):
    group = two_groups(*[len(sizes) // 2] * 2)[1]
    return _counts(random, sizes, rates, g=group, id=np.arange(len(sizes)))


def informative_sizes(random, ratio, *, clusters):
    """In b, larger clusters fare better. Weighted by size, z has a mean of 1.2."""
    z = random.standard_normal(2 * clusters)
    sizes = np.maximum(np.rint(20 * np.exp(1.2 * z)), 1).astype(int)
    rates = np.r_[np.full(clusters, 0.5), 0.5 * ratio + 0.5 * (expit(z[clusters:] - 1.2) - 0.5)]
    return _parity(_clustered(random, sizes, rates), ratio, count="n", cluster="id")


def bad_sites(random, ratio, *, sites):
    """One site in ten of b's selects nobody."""
    rates = np.r_[np.full(sites, 0.5), 0.5 * ratio / 0.9 * (random.random(sites) > 0.1)]
    return _parity(
        _clustered(random, np.full(2 * sites, 500), rates), ratio, count="n", cluster="id"
    )


def heavy_rows(random, ratio, *, size):
    """1% of b's rows weigh 33, a quarter of the group, and fare better. At least one is sampled."""
    second, group = two_groups(10 * size, size)
    while not (heavy := (random.random(len(group)) < 0.01) & (second == 1)).any():
        pass
    rates = np.where(second, np.where(heavy, 0.8, (0.5 * ratio - 0.2) / 0.75), 0.5)
    table = {"g": group, "d": random.random(len(group)) < rates, "w": 1 + 32 * heavy}
    return _parity(table, ratio, weight="w")


def selective_labels(random, gap, *, size, hidden):
    """Some of b's deserving people who were refused have no outcome."""
    rates = np.array([[0.8, 0.2, 0], [0.8 - gap, 0.2 + gap - hidden, hidden]])
    counts = np.c_[random.multinomial(size, rates), np.full((2, 2), size // 2)]
    table = {"g": two_groups(5, 5)[1], "d": [1, 0, 0, 1, 0] * 2, "y": [1, 1, None, 0, 0] * 2}
    result = evenhand.audit(
        table | {"n": counts.ravel()},
        **{"group": "g", "decision": "d", "outcome": "y", "count": "n", "reference": "g=a"},
        criterion="equal_opportunity",
    )
    return result.verdict, holds(result.gap("true_positive_rate", "b"), -gap)


def inferred_groups(random, ratio, *, size):
    """Members of b fare worst where they are least expected, which both estimates miss."""
    grid = expit(np.random.default_rng(0).normal(-2.5, 2.2, 100_000))
    slope = (1 - ratio) / (1 - np.average(grid, weights=grid))
    chance = random.choice(grid, size)
    member = random.random(size) < chance
    approved = random.random(size) < 0.7 * (1 - member * slope * (1 - chance))
    result = evenhand.audit(
        {"p": chance, "d": approved}, decision="d", profile="us-lending", group_probability="b=p"
    )
    return result.verdict, holds(result.findings[0].worst, ratio)


def nearly_known_groups(random, ratio, *, size):
    chance = random.choice([0.005, 0.99], size)
    approved = random.random(size) < 0.7 * np.where(random.random(size) < chance, ratio, 1)
    result = evenhand.audit(
        {"p": chance, "d": approved},
        **{"decision": "d", "profile": "us-lending", "group_probability": "b=p"},
        reference="group=everyone else",
    )
    return result.verdict, holds(result.findings[0].worst, ratio)


_OBSERVED = (359 / 908) / (1499 / 2668)
WORLDS = [
    World("2 × 2,000", partial(selection, size=2000), 0.8, 0.7, 1.0),
    World("2 × 500, rate 0.02", partial(selection, size=500, rate=0.02), 0.8, 0.2, 1.0),
    World(
        "twelve uneven groups, one of 300 lower",
        partial(many_groups, sizes=UNEVEN, rate=0.3, lower=[6]),
        *(0.8, 0.5),
    ),
    World(
        "30 × 200, half lower, no reference",
        partial(many_groups, sizes=[200] * 30, rate=0.4, lower=range(15)),
        *(0.8, 0.5, 1.0),
    ),
    World("908 and 2,668, among other columns", among_other_columns, 0.8, _OBSERVED, in_ci=3),
    World(
        "the same, with --primary",
        partial(among_other_columns, primary="race"),
        *(0.8, _OBSERVED),
        in_ci=3,
    ),
    World("1,000 people in 50 strata", partial(strata, count=50, size=1000), 0.8, 0.6, in_ci=3),
    World(
        "2 × 40 clusters, the large better", partial(informative_sizes, clusters=40), 0.8, 0.5, 1.0
    ),
    World("2 × 10 sites, one in ten very bad", partial(bad_sites, sites=10), 0.8, 0.4, 1.0),
    World("2 × 100 sites, one in ten very bad", partial(bad_sites, sites=100), 0.8, 0.6, 1.0),
    World("200 rows, a few weigh 33", partial(heavy_rows, size=200), 0.8, 0.4, 1.0),
    World(
        "2 × 5,000, 2% of outcomes hidden selectively",
        partial(selective_labels, size=5000, hidden=0.02),
        *(0.05, 0.12, 0.0),
    ),
    World("20,000, groups inferred", partial(inferred_groups, size=20_000), 0.8, 0.72, 1.0),
    World("5,000, groups nearly known", partial(nearly_known_groups, size=5000), 0.8, 0.7, 1.0),
]
