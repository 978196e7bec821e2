"""`explain`.

The verdict and the coverage are those of the doubly robust gap; for a model, which gets no verdict,
the coverage is that of one feature's part.
"""

from functools import partial

import numpy as np

import evenhand
from worlds import World, holds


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
    return result.verdict, holds(result.gap("doubly_robust_gap", "b"), -gap)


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
    World(name, partial(pay, size=size, kind=kind), 0.3, far, 0.0, in_ci=3)
    for name, size, kind, far in (
        ("400 in four jobs, skewed", 400, "jobs", 0.8),
        ("500, a curved effect", 500, "curved", 0.8),
        ("1,000 in 60 offices", 1000, "offices", 0.8),
    )
]
WORLDS.append(World("200, sampled Shapley values", sampled_part, fair=1, in_ci=2))
