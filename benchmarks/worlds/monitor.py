"""`monitor`."""

import tempfile
from functools import partial

import numpy as np
from scipy import stats

import evenhand
from worlds import World, holds, standard

MONDAY = np.datetime64("2024-01-01")
WINDOW, LIMITS = 13, standard.log_limits(0.8)
COUNTED = {"time": "day", "group": "g", "decision": "d", "count": "n", "reference": "g=a"}


def log_of(events, totals, step=7):
    """A table of counts, from arrays by period and group. Groups are named a, b, ..."""
    period, group, decided = np.indices((*np.shape(events), 2)).reshape(3, -1)
    return {
        "day": (MONDAY + step * period).astype(str),
        "g": np.array(list("abcdefghijkl"))[group],
        "d": decided,
        "n": np.stack([totals - events, events], axis=-1).ravel(),
    }


def watch(log, weeks, **more):
    return evenhand.monitor(log, as_of=str(MONDAY + 7 * weeks), history=1, **COUNTED, **more)


def judged(result, ratio):
    """The verdict, and whether the interval of the window's gap held b's ratio to a."""
    (finding,) = result.findings
    return result.verdict, holds(None if finding.alarm else finding.worst, ratio)


def repeated_looks(estimate, weeks):
    """Each week, a test of the last 13, with Bonferroni's correction; the last one can pass.

    `estimate` takes a slice of weeks, and gives log ratios, their errors and degrees of freedom.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        looks = [estimate(slice(max(end - WINDOW, 0), end)) for end in range(1, weeks + 1)]
        value, error, df = (np.array(each) for each in zip(*looks, strict=True))
        near = stats.t.isf(standard.ALPHA / 2, df[-1]) * error[-1]
        far = stats.t.isf(standard.ALPHA / 2 / value.size, df) * error.T
        joint = value.T - far, value.T + far
        return standard.verdict(value[-1] - near, value[-1] + near, LIMITS, joint)


def mantel_haenszel(events, totals):
    """The log of b's ratio to a, with Greenland and Robins's (1985) standard error."""
    (x0, x1), (n0, n1) = np.moveaxis(events, -1, 0), np.moveaxis(totals, -1, 0)
    n = np.maximum(n0 + n1, 1)
    ours, theirs = (x1 * n0 / n).sum(axis=0), (x0 * n1 / n).sum(axis=0)
    variance = ((n0 * n1 * (x0 + x1) - x0 * x1 * n) / n**2).sum(axis=0) / (ours * theirs)
    return np.log(ours / theirs), np.sqrt(variance), np.inf


def by_week(events, totals):
    return repeated_looks(lambda weeks: mantel_haenszel(events[weeks], totals[weeks]), len(events))


def weekly(random, ratio, *, weeks, size, fair_weeks=0, drift=0.0):
    """Two groups of `size` a week, whose ratio is 1 at first. Their rates may drift together."""
    rates = np.repeat(0.5 + drift * np.sin(np.arange(weeks) / 4)[:, None], 2, axis=1)
    rates[fair_weeks:, 1] *= ratio
    totals = np.full(rates.shape, size)
    events = random.binomial(totals, rates)
    return *judged(watch(log_of(events, totals), weeks), ratio), by_week(events, totals)


def shrinking(random, ratio):
    """Both rates halve in week 7, just as b shrinks, so that pooled weeks flatter b."""
    is_late = np.arange(WINDOW)[:, None] >= 6
    totals = np.where(is_late, [300, 8], [300, 70])
    events = random.binomial(totals, np.where(is_late, 0.35, 0.7) * [1, ratio])
    return *judged(watch(log_of(events, totals), WINDOW), ratio), by_week(events, totals)


def blanks(random, ratio):
    """From week 4, 60% of b have no label. They bear all of the harm, so the rest look fair."""
    lost = random.binomial(200, (np.arange(WINDOW)[:, None] >= 3) * np.array([0, 0.6]))
    totals = np.hstack([200 - lost, lost])
    harm = 0.5 * (1 - ratio) * WINDOW / (WINDOW - 3) / 0.6
    events = random.binomial(totals, [0.5, 0.5, 0.5, 0.5 - harm])
    log = log_of(events, totals)
    log["g"] = np.where(np.isin(log["g"], ["a", "b"]), log["g"], "")
    return watch(log, WINDOW).verdict, None, by_week(events[:, :2], totals[:, :2])


def advised(random, ratio):
    """Two years of 20 people a week, judged again with any longer window that the finding names."""
    totals = random.multinomial(20, [0.5, 0.5], 104)
    events = random.binomial(totals, [0.5, 0.5 * ratio])
    result = watch(log := log_of(events, totals), 104)
    if window := result.findings[0].details.get("longer_window"):
        result = watch(log, 104, window=window)
    (x0, x1), (n0, n1) = events.sum(axis=0), totals.sum(axis=0)
    audited = standard.score_tests(x1, n1, x0, n0, 0.8)
    is_cleared = audited == "standard within"
    return result.verdict, None, audited if is_cleared else by_week(events, totals)


def customer_log(random, ratio, *, customers, weeks, size, likeness, uneven=0.0):
    """Counts by week, customer and decision, of `size` decisions a week; odd customers are in b.

    `likeness` is the correlation between two decisions on one customer. The logarithms of how often
    they come have a standard deviation of `uneven`.
    """
    visits = random.lognormal(-(uneven**2) / 2, uneven, customers) * size / customers
    totals = random.poisson(visits, (weeks, customers))
    rates, own = np.where(np.arange(customers) % 2, 0.5 * ratio, 0.5), np.sqrt(likeness)
    events = random.binomial(totals, own * (random.random(customers) < rates) + (1 - own) * rates)
    return np.stack([totals - events, events], axis=-1)


def rows_of(counts):
    week, customer, decided = np.nonzero(counts)
    return {
        "day": (MONDAY + 7 * week).astype(str),
        "customer_id": customer,
        "g": np.array(["a", "b"])[customer % 2],
        "d": decided,
        "n": counts[week, customer, decided],
    }


def by_customer(counts):
    def estimate(weeks):
        own = counts[weeks].sum(axis=0)
        is_b = (np.arange(len(own)) % 2 == 1)[:, None]
        sums = np.hstack([own * ~is_b, own * is_b])[own.any(axis=1)]
        return standard.jackknife(
            lambda s: np.log(s[3] / (s[2] + s[3]) * (s[0] + s[1]) / s[1]), sums
        )

    return repeated_looks(estimate, len(counts))


def returning(random, ratio, *, has_state=False, **world):
    counts = customer_log(random, ratio, **world)
    with tempfile.TemporaryDirectory() as folder:
        state = f"{folder}/state.json" if has_state else None
        result = watch(rows_of(counts), len(counts), cluster="customer_id", state=state)
    return *judged(result, ratio), by_customer(counts)


LOOKS = "Mantel–Haenszel over the last 13 weeks, each week, with Bonferroni's correction"
JACKKNIFE = "a cluster jackknife over the last 13 weeks, each week, with Bonferroni's correction"
MANY = {"customers": 500, "weeks": WINDOW, "size": 300, "likeness": 0.2}
FEW = {"customers": 60, "weeks": 52, "size": 40, "likeness": 0.5, "uneven": 1.0}
WORLDS = [
    World(name, run, 0.8, unfair, fair, 3, method)
    for name, run, unfair, fair, method in [
        ("a year of 5 a group a week", partial(weekly, weeks=52, size=5), 0.3, 1.0, LOOKS),
        (
            "a fair year, then half a year of 200 a group a week, with drifting rates",
            partial(weekly, weeks=78, size=200, fair_weeks=52, drift=0.3),
            0.65,
            1.0,
            LOOKS,
        ),
        ("13 weeks, in which one group shrinks as both rates halve", shrinking, 0.6, 1.0, LOOKS),
        ("the labels of those who are harmed go blank", blanks, None, None, LOOKS),
        (
            "two years of 20 a week, with the window that the finding names",
            advised,
            0.5,
            1.0,
            LOOKS + "; a score test of both years can pass",
        ),
        (
            "500 customers who come back for 13 weeks",
            partial(returning, **MANY),
            0.55,
            1.0,
            JACKKNIFE,
        ),
        (
            "60 customers, some far more often than others, for a year with a state",
            partial(returning, has_state=True, **FEW),
            None,
            None,
            JACKKNIFE,
        ),
    ]
]
