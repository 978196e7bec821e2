"""`explain`.

The verdict and the coverage are those of the doubly robust gap; for a model, which gets no verdict,
the coverage is that of one feature's part.
"""

from functools import partial
from itertools import combinations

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
    """The usual pay study: a term for each group, and a verdict on all their differences."""
    rows = {name: np.asarray(rows[name]) for name in rows}
    groups, jobs = (rows[name][:, None] == np.unique(rows[name]) for name in ("g", "job"))
    x = np.hstack([groups, jobs[:, 1:], *([bs(rows["x"], df=4)] if has_spline else [])]) * 1.0
    if "id" in rows:
        fit = OLS(rows["y"], x).fit(cov_type="cluster", cov_kwds={"groups": rows["id"]})
        df = len(set(rows["id"])) - 1
    else:
        fit = OLS(rows["y"], x).fit(cov_type="HC3")
        df = fit.df_resid
    terms = np.eye(x.shape[1])[: groups.shape[1]]
    test = fit.t_test(np.array([first - second for first, second in combinations(terms, 2)]))
    return wald(np.ravel(test.effect), np.ravel(test.sd), (-limit, limit), df)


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


def three_groups(random, gap):
    """A is best off by its jobs. At equal features, it lies midway between B and C."""
    rows = staff(random, 0.0, 1500, women=2 / 3)
    is_b = np.arange(len(rows)) % 2 == 0
    g = np.where(rows.g == "male", "A", np.where(is_b, "B", "C"))
    return rows.assign(g=g, y=rows.y + gap / 2 * ((g == "B") * 1 - (g == "C")))


def female_job(random, gap, size=2000, level=0.0):
    """A tenth of the staff hold a job that is 96% female, in which men earn more than women."""
    rows = staff(random, 0.0, size)
    is_female = rows.g == "female"
    holds_it = random.random(size) < np.where(is_female, FEMALE_JOB, 0.2 - FEMALE_JOB)
    y = 10.6 + level + 0.15 * np.log1p(rows.x) + random.normal(0, 0.08, size)
    y += gap / FEMALE_JOB * ~is_female
    return rows.assign(job=rows.job.mask(holds_it, "care"), y=rows.y.mask(holds_it, y))


def varying_gap(random, gap):
    """Pay curves upwards in x, and women are furthest behind at low x, where men are few."""
    rows = staff(random, 0.0, 600)
    is_female = rows.g == "female"
    x = random.normal(np.where(is_female, -0.5, 0.5))
    y = rows.y - 0.15 * np.log1p(rows.x) + 0.15 * np.logaddexp(0, 2 * x)
    return rows.assign(x=x, y=y - gap * is_female * (0.5 - x))


def steeper_jobs(random, gap):
    """Years of service pay more in the higher jobs."""
    rows = staff(random, gap, 600)
    return rows.assign(y=rows.y + 0.005 * rows.job.str[-1].astype(int) * rows.x)


def lacking(random, gap):
    """With a gap, it falls on the women whose years are blank. Without, a fifth are at random."""
    rows = staff(random, 0.0, 1000)
    is_female = rows.g == "female"
    is_blank = random.random(len(rows)) < (np.where(is_female, 0.25, 0.05) if gap else 0.2)
    return rows.assign(x=rows.x.mask(is_blank), y=rows.y - 4 * gap * (is_blank & is_female))


def coded_jobs(random, gap, size=3000):
    """200 jobs coded 1000 to 1199, in no order. Women tend to hold those that pay less."""
    level, job = random.normal(0, 0.25, 200), random.integers(0, 200, size)
    is_female = random.random(size) < (0.5 - 0.7 * level).clip(0.2, 0.8)[job]
    years = random.gamma(3, 3, size)
    y = 10.8 + level[job] + 0.15 * np.log1p(years) + random.normal(0, 0.08, size) - gap * is_female
    sex = np.where(is_female, "female", "male")
    return pd.DataFrame({"g": sex, "job": 1000 + job, "x": years, "y": y})


def promotions(random, gap):
    """40 women and 360 men, of whom about a fifth are promoted."""
    rows = staff(random, 0.0, 400, women=0.1)
    chance = 0.18 + 0.01 * rows.job.str[-1].astype(int) - gap * (rows.g == "female")
    return rows.assign(y=(random.random(len(rows)) < chance) * 1)


def pay_study(random, gap, *, world, subject="amount"):
    """With no reference given. Where it is asked whether the jobs are codes, it says so."""
    rows = world(random, gap)
    options = {"group": "g", subject: "y", "feature": ["job", "x"], "tolerance": LIMIT}
    result = evenhand.explain(rows, **options)
    if any(each.code == "may_be_codes" for each in result.findings[0].caveats):
        result = evenhand.explain(rows, **options, categorical="job")
    shown = [each for each in result.gaps if each.metric == "doubly_robust_gap"]
    truth = {"female": -gap, "C": -gap / 2, "B": gap / 2}.get(shown[0].group["g"])
    held = None if truth is None or world is lacking else holds(shown[0], truth)
    return result.verdict, held, regression(rows, LIMIT)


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
    World(name, partial(pay_study, world=world), LIMIT, far, 0.0, in_ci=1, standard=HC3)
    for name, world, far in (
        ("300 staff", staff, 0.1),
        ("300 staff, 60 of them women", partial(staff, women=0.2), 0.1),
        ("300 staff, 25 of them women", partial(staff, women=1 / 12), 0.25),
        ("1,500 in three groups, the best off in the middle", three_groups, 0.076),
        ("2,000, the gap all in a job that is 96% female", female_job, 0.077),
        ("the same, where women are best off by that job", partial(female_job, level=1.5), 0.077),
        ("the same job among 300", partial(female_job, size=300), 0.077),
        ("600, a gap that varies along a curve", varying_gap, 0.1),
        ("600, years that pay more in higher jobs", steeper_jobs, 0.1),
        ("1,000, the gap all among those who lack a feature", lacking, 0.088),
        ("3,000 in 200 jobs with numeric codes", coded_jobs, 0.1),
    )
]
WORLDS += [
    World(
        "a decision on 40 women and 360 men",
        partial(pay_study, world=promotions, subject="decision"),
        *(LIMIT, 0.17, 0.0),
        in_ci=1,
        standard=HC3,
    ),
    World(
        "200, sampled Shapley values", sampled_part, fair=1, in_ci=2, standard="none: no verdict"
    ),
]
