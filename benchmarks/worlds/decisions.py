"""`audit` of decisions."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit
from simulated_audits import UNEVEN

import evenhand
from worlds import World, beside, holds, standard, two_groups


def _counts(random, sizes, rates, **columns):
    chosen = random.binomial(sizes, rates)
    table = {name: np.tile(values, 2) for name, values in columns.items()}
    return table | {"d": np.repeat([1, 0], len(chosen)), "n": np.r_[chosen, sizes - chosen]}


def _parity(table, ratio, **options):
    result = evenhand.audit(table, group="g", decision="d", reference="g=a", **options)
    return result.verdict, holds(result.gap("favourable_rate", "b", "ratio"), ratio)


def _by_group(table, *columns):
    """The people chosen, and all the people, in each combination of some columns."""
    frame = pd.DataFrame(table).assign(chosen=lambda t: t.n * (t.d == 1))
    return frame.groupby(list(columns))[["chosen", "n"]].sum().to_numpy().T


def _all_pairs(chosen, people, tests=None):
    first, second = np.triu_indices(len(people), 1)
    counts = chosen[first], people[first], chosen[second], people[second]
    return standard.score_tests(*counts, 0.8, tests)


def _jackknife(is_second, chosen, people, unit=None):
    """Of the log ratio. By default, each entry is a cluster."""
    sums = np.column_stack(
        [each * (is_second == side) for side in (1, 0) for each in (chosen, people)]
    )
    if unit is not None:
        sums = pd.DataFrame(sums).groupby(unit).sum().to_numpy()
    value, error, df = standard.jackknife(lambda s: np.log(s[0] / s[1] * s[3] / s[2]), sums * 1.0)
    return standard.wald(value, error, standard.log_limits(0.8), df)


def selection(random, ratio, *, size, rate=0.5):
    table = _counts(random, np.full(2, size), [rate, rate * ratio], g=["a", "b"])
    return *_parity(table, ratio, count="n"), _all_pairs(*_by_group(table, "g"))


def layoffs(random, ratio, *, size):
    """The burden befalls 8% of a, and b more often."""
    table = _counts(random, np.full(2, size), [0.08, 0.08 / ratio], g=["a", "b"])
    options = {"decision": "d", "count": "n", "positive_is": "burden", "reference": "g=b"}
    result = evenhand.audit(table, group="g", **options)
    held = holds(result.gap("selection_rate", "a", "ratio"), ratio)
    return result.verdict, held, _all_pairs(*_by_group(table, "g"))


def undisclosed(random, ratio, *, size, hidden):
    """`hidden` are the shares of the refused, and of the chosen, who give no group."""
    table = _counts(random, np.full(2, size), [0.85, 0.85 * ratio], g=["a", "b"])
    lost = random.binomial(table["n"], np.array(hidden)[table["d"]])
    known = table | {"n": table["n"] - lost}
    whole = {"g": [*table["g"], *[None] * 4], "d": [*table["d"]] * 2, "n": [*known["n"], *lost]}
    return *_parity(whole, ratio, count="n"), _all_pairs(*_by_group(known, "g"))


def many_groups(random, ratio, *, sizes, rate, lower):
    """No reference is given. The interval is the joint one of whichever gap the finding cites."""
    names = [f"g{at}" for at in range(len(sizes))]
    rates = np.where(np.isin(range(len(sizes)), lower), rate * ratio, rate)
    table = _counts(random, np.array(sizes), rates, g=names)
    result = evenhand.audit(table, group="g", decision="d", count="n")
    worst, truth = result.findings[0].worst, dict(zip(names, rates, strict=True))
    true_ratio = truth[worst.group["g"]] / truth[worst.reference["g"]]
    return result.verdict, holds(worst, true_ratio, joint=True), _all_pairs(*_by_group(table, "g"))


def among_other_columns(random, ratio, *, primary=None):
    """Only race matters, but sex, age and an outcome are audited too."""
    race, sex, age, outcome = np.indices((2, 2, 3, 2)).reshape(4, -1)
    sizes = np.concatenate([random.multinomial(n, np.full(12, 1 / 12)) for n in (2668, 908)])
    rates = 1499 / 2668 * np.where(race, ratio, 1)
    table = _counts(random, sizes, rates, race=race, sex=sex, age=age, y=outcome)
    options = {"decision": "d", "outcome": "y", "count": "n", "primary": primary}
    result = evenhand.audit(table, group=["race", "sex", "age"], **options)
    # Without --primary, the 5 pairs of single columns and the 2 × 15 + 6 + 66 of intersections are
    # tested on parity and on three error rates.
    tests = 1 if primary else 4 * 107
    return result.findings[0].verdict, None, _all_pairs(*_by_group(table, "race"), tests)


def strata(random, ratio, *, count, size):
    rates = np.outer(np.linspace(0.3, 0.7, count), [1, ratio]).ravel()
    columns = {"g": ["a", "b"] * count, "s": np.repeat(np.arange(count), 2)}
    table = _counts(random, np.full(2 * count, size // count // 2), rates, **columns)
    (x2, x1), (n2, n1) = _by_group(table, "g", "s").reshape(2, 2, -1)
    # Mantel and Haenszel's ratio, with the variance of Greenland and Robins (1985).
    total = n1 + n2
    top, bottom = (x1 * n2 / total).sum(), (x2 * n1 / total).sum()
    variance = ((n1 * n2 * (x1 + x2) - x1 * x2 * total) / total**2).sum() / top / bottom
    usual = standard.wald(np.log(top / bottom), variance**0.5, standard.log_limits(0.8))
    result = evenhand.audit(table, group="g", decision="d", count="n", strata="s")
    return result.verdict, None, usual


def _clustered(random, ratio, sizes, rates, ids=None, **strata):
    """The first half of the entries are of a. By default, each entry is a cluster."""
    second, group = two_groups(*[len(sizes) // 2] * 2)
    ids = np.arange(len(sizes)) if ids is None else ids
    table = _counts(random, sizes, rates, g=group, id=ids, **strata)
    ours = _parity(table, ratio, count="n", cluster="id", strata=list(strata))
    return *ours, _jackknife(second, table["n"][: len(sizes)], sizes, ids)


def sites(random, ratio, *, count):
    sizes = np.maximum(np.rint(20 * np.exp(0.4 * random.standard_normal(2 * count))), 1)
    rates = np.repeat([0.5, 0.5 * ratio], count) + random.normal(0, 0.05, 2 * count)
    return _clustered(random, ratio, sizes.astype(int), rates.clip(0, 1))


def shared_sites(random, ratio, *, count, jobs=1):
    """Every site has both groups in every job, and some sites select far more than others."""
    ids = np.tile(np.arange(count), 2 * jobs)
    rates = random.uniform(0.2, 0.8, count)[ids] * np.repeat([1, ratio], count * jobs)
    strata = {"job": np.tile(np.repeat(np.arange(jobs), count), 2)} if jobs > 1 else {}
    return _clustered(random, ratio, np.full(len(ids), 40 // jobs), rates, ids, **strata)


def prompts(random, ratio, *, count):
    """Each prompt is answered once for each group, and nearly always alike."""
    yes, change = random.random((2, count))
    first = yes < 0.6
    second = np.where(first, change >= 1 - ratio + 0.02, change < 0.03)
    is_second, group = two_groups(count, count)
    table = {"g": group, "d": np.r_[first, second], "id": np.tile(np.arange(count), 2)}
    usual = _jackknife(is_second, table["d"], 1, table["id"])
    return *_parity(table, ratio, cluster="id"), usual


def informative_sizes(random, ratio, *, clusters):
    """In b, larger clusters fare better. Weighted by size, z has a mean of 1.2."""
    z = random.standard_normal(2 * clusters)
    sizes = np.maximum(np.rint(20 * np.exp(1.2 * z)), 1).astype(int)
    rates = np.r_[np.full(clusters, 0.5), 0.5 * ratio + 0.5 * (expit(z[clusters:] - 1.2) - 0.5)]
    return _clustered(random, ratio, sizes, rates)


def bad_sites(random, ratio, *, sites):
    """One site in ten of b's selects nobody."""
    rates = np.r_[np.full(sites, 0.5), 0.5 * ratio / 0.9 * (random.random(sites) > 0.1)]
    return _clustered(random, ratio, np.full(2 * sites, 500), rates)


def heavy_rows(random, ratio, *, size):
    """1% of b's rows weigh 33, a quarter of the group, and fare better. At least one is sampled."""
    second, group = two_groups(10 * size, size)
    while not (heavy := (random.random(len(group)) < 0.01) & (second == 1)).any():
        pass
    rates = np.where(second, np.where(heavy, 0.8, (0.5 * ratio - 0.2) / 0.75), 0.5)
    table = {"g": group, "d": random.random(len(group)) < rates, "w": 1 + 32 * heavy}
    return *_parity(table, ratio, weight="w"), _jackknife(
        second, table["d"] * table["w"], table["w"]
    )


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
    known = counts[:, :2].sum(axis=1)
    seen = counts[:, 0] / known
    usual = standard.wald(np.diff(seen), (seen * (1 - seen) / known).sum() ** 0.5, (-0.05, 0.05))
    return result.verdict, holds(result.gap("true_positive_rate", "b"), -gap), usual


def _weighted_by_chance(chance, approved):
    """The usual estimate from BISG: each person counts in each group by their probability."""
    sums = np.column_stack([w * each for w in (chance, 1 - chance) for each in (approved, 1)])
    value, error, _ = standard.jackknife(lambda s: np.log(s[0] / s[1] * s[3] / s[2]), sums)
    return standard.wald(value, error, standard.log_limits(0.8))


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
    held = holds(result.findings[0].worst, ratio)
    return result.verdict, held, _weighted_by_chance(chance, approved)


def nearly_known_groups(random, ratio, *, size):
    chance = random.choice([0.005, 0.99], size)
    approved = random.random(size) < 0.7 * np.where(random.random(size) < chance, ratio, 1)
    result = evenhand.audit(
        {"p": chance, "d": approved},
        **{"decision": "d", "profile": "us-lending", "group_probability": "b=p"},
        reference="group=everyone else",
    )
    held = holds(result.findings[0].worst, ratio)
    return result.verdict, held, _weighted_by_chance(chance, approved)


_OBSERVED = (359 / 908) / (1499 / 2668)
WORLDS = [
    *beside(
        "Bonferroni score tests",
        World("2 × 2,000", partial(selection, size=2000), 0.8, 0.7, 1.0),
        World("2 × 500, rate 0.02", partial(selection, size=500, rate=0.02), 0.8, 0.2, 1.0),
        World("2 × 6,000, a burden of 8%", partial(layoffs, size=6000), 0.8, 0.68, 1.0),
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
    ),
    *beside(
        "score test of the people who are known",
        World(
            "2 × 2,000, a fifth give no group, at random",
            partial(undisclosed, size=2000, hidden=(0.2, 0.2)),
            *(0.8, 0.74, 1.0),
        ),
        World(
            "2 × 2,000, the refused seldom give their group",
            partial(undisclosed, size=2000, hidden=(0.7, 0.1)),
            *(0.8, 0.5, 1.0),
        ),
        World(
            "2 × 5,000, 2% of outcomes hidden selectively",
            partial(selective_labels, size=5000, hidden=0.02),
            *(0.05, 0.12, 0.0),
        ),
    ),
    World(
        "1,000 people in 50 strata",
        partial(strata, count=50, size=1000),
        *(0.8, 0.6),
        in_ci=3,
        standard="Mantel–Haenszel ratio",
    ),
    *beside(
        "cluster jackknife",
        World("2 × 18 sites of about 20", partial(sites, count=18), 0.8, 0.6, 1.0),
        World("2 × 10 sites of about 20", partial(sites, count=10), 0.8, 0.6, 1.0),
        World("30 sites that hold both groups", partial(shared_sites, count=30), 0.8, 0.7, 1.0),
        World("the same, in four jobs", partial(shared_sites, count=30, jobs=4), 0.8, 0.7, in_ci=3),
        World("100 prompts under both groups", partial(prompts, count=100), 0.8, 0.6, 1.0),
        World(
            "2 × 40 clusters, the large better",
            partial(informative_sizes, clusters=40),
            *(0.8, 0.5, 1.0),
        ),
        World("2 × 10 sites, one in ten very bad", partial(bad_sites, sites=10), 0.8, 0.4, 1.0),
        World("2 × 100 sites, one in ten very bad", partial(bad_sites, sites=100), 0.8, 0.6, 1.0),
        World("200 rows, a few weigh 33", partial(heavy_rows, size=200), 0.8, 0.4, 1.0),
    ),
    *beside(
        "rates weighted by probability",
        World("20,000, groups inferred", partial(inferred_groups, size=20_000), 0.8, 0.72, 1.0),
        World("5,000, groups nearly known", partial(nearly_known_groups, size=5000), 0.8, 0.7, 1.0),
    ),
]
