"""`explain`.

The verdict and the coverage are those of the doubly robust gap; for a model, which gets no verdict,
the coverage is that of one feature's part.
"""

from functools import partial

import numpy as np
import pandas as pd
from patsy import bs
from statsmodels.regression.linear_model import OLS

import evenhand
from worlds import World, holds
from worlds.standard import wald

LIMIT = 0.05
FEMALE_JOB = 0.1 * 0.96 / 0.5
"""The share of all women who hold the job that is 96% female."""
HC3 = "regression with job effects, a spline and HC3 errors"


def regression(rows, limit, *, has_spline=True):
    """The usual pay study: a term for each group, and a verdict on their difference."""
    rows = {name: np.asarray(rows[name]) for name in rows}
    groups, jobs = (rows[name][:, None] == np.unique(rows[name]) for name in ("g", "job"))
    x = np.hstack([groups, jobs[:, 1:], *([bs(rows["x"], df=4)] if has_spline else [])]) * 1.0
    if "id" in rows:
        fit = OLS(rows["y"], x).fit(cov_type="cluster", cov_kwds={"groups": rows["id"]})
        df = len(set(rows["id"])) - 1
    else:
        fit = OLS(rows["y"], x).fit(cov_type="HC3")
        df = fit.df_resid
    test = fit.t_test(np.r_[1, -1, np.zeros(x.shape[1] - 2)])
    return wald(test.effect.item(), test.sd.item(), (-limit, limit), df)


def table(random, gap, size, kind):
    """Group b is `gap` below a at equal features, and also has other features."""
    is_b = random.random(size) < 0.4
    job = random.binomial(3, np.where(is_b, 0.35, 0.6))
    x, noise, more = random.normal(-0.6 * is_b), random.normal(size=size), {}
    if kind == "jobs":
        x, noise = np.zeros(size), random.lognormal(0, 0.75, size) - np.exp(0.75**2 / 2)
    if kind == "offices":
        more["id"] = random.integers(0, 60, size)
        noise += random.normal(0, 0.4, (60, 2))[more["id"], is_b * 1]
    x = x * (kind != "offices")
    effect = np.where(x < 0, x * x, x) if kind == "curved" else x
    y = 0.5 * job + effect + noise - gap * is_b
    return {"g": np.where(is_b, "b", "a"), "job": job.astype(str), "x": x, "y": y} | more


def pay(random, gap, *, size, kind):
    rows = table(random, gap, size, kind)
    result = evenhand.explain(
        rows,
        group="g",
        amount="y",
        feature=["job", "x"] if kind == "curved" else "job",
        cluster="id" if "id" in rows else None,
        reference="g=a",
        tolerance=0.3,
    )
    held = holds(result.gap("doubly_robust_gap", "b"), -gap)
    return result.verdict, held, regression(rows, 0.3, has_spline=kind == "curved")


def staff(random, gap, size=300, women=0.5):
    """Log pay in eight jobs, of which women tend to hold the lower, with fewer years of service."""
    is_female = np.arange(size) < women * size
    odds = np.exp(np.where(is_female[:, None], -0.12, 0.12) * np.arange(8))
    job = (odds.cumsum(axis=1) < random.random((size, 1)) * odds.sum(axis=1)[:, None]).sum(axis=1)
    years = random.gamma(3, np.where(is_female, 2.7, 3.3))
    y = 10.4 + 0.12 * job + 0.15 * np.log1p(years) + random.normal(0, 0.08, size) - gap * is_female
    sex = np.where(is_female, "female", "male")
    return pd.DataFrame({"g": sex, "job": [f"job {each}" for each in job], "x": years, "y": y})


def female_job(random, gap, size=900):
    """A tenth of the staff hold a job that is 96% female, in which men earn more than women."""
    rows = staff(random, 0.0, size)
    is_female = rows.g == "female"
    holds_it = random.random(size) < np.where(is_female, FEMALE_JOB, 0.2 - FEMALE_JOB)
    y = 10.6 + 0.15 * np.log1p(rows.x) + random.normal(0, 0.08, size)
    y += gap / FEMALE_JOB * ~is_female
    return rows.assign(job=rows.job.mask(holds_it, "care"), y=rows.y.mask(holds_it, y))


def promotions(random, gap):
    """40 women and 360 men, of whom about a fifth are promoted."""
    rows = staff(random, 0.0, 400, women=0.1)
    chance = 0.18 + 0.01 * rows.job.str[-1].astype(int) - gap * (rows.g == "female")
    return rows.assign(y=(random.random(len(rows)) < chance) * 1)


def pay_study(random, gap, *, world, subject="amount"):
    """With no reference given, so that the pair is judged both ways."""
    rows = world(random, gap)
    result = evenhand.explain(
        rows, group="g", feature=["job", "x"], tolerance=LIMIT, **{subject: "y"}
    )
    shown = next(each for each in result.gaps if each.metric == "doubly_robust_gap")
    truth = -gap if shown.group["g"] == "female" else gap
    return result.verdict, holds(shown, truth), regression(rows, LIMIT)


def sampled_part(random, shift):
    """Both features lie `shift` higher in b. Each takes half of the gap in their product."""
    is_b = random.random(200) < 0.5
    x, z = random.normal(shift * is_b, size=(2, 200))
    result = evenhand.explain(
        {"g": np.where(is_b, "b", "a"), "x": x, "z": z},
        group="g",
        model=lambda rows: rows.x * (rows.z + 1),
        model_input=["x", "z"],
        reference="g=a",
    )
    return None, holds(result.gap("gap_contribution", "b", feature="x"), shift**2 / 2 + shift)


WORLDS = [
    World(name, partial(pay, size=size, kind=kind), 0.3, 0.8, 0.0, in_ci=3, standard=standard)
    for name, size, kind, standard in (
        ("400 in four jobs, skewed", 400, "jobs", "regression with job effects and HC3 errors"),
        ("500, a curved effect", 500, "curved", HC3),
        ("1,000 in 60 offices", 1000, "offices", "regression with clustered errors"),
    )
]
WORLDS += [
    World(name, partial(pay_study, world=world), LIMIT, far, 0.0, in_ci=2, standard=HC3)
    for name, world, far in (
        ("300 staff", staff, 0.1),
        ("300 staff, 25 of them women", partial(staff, women=1 / 12), 0.25),
        ("900, the gap all in a job that is 96% female", female_job, 0.077),
    )
]
WORLDS += [
    World(
        "a decision on 40 women and 360 men",
        partial(pay_study, world=promotions, subject="decision"),
        *(LIMIT, 0.17, 0.0),
        in_ci=2,
        standard=HC3,
    ),
    World(
        "200, sampled Shapley values", sampled_part, fair=1, in_ci=2, standard="none: no verdict"
    ),
]
