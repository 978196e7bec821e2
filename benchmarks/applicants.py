"""Applicants with a proxy for their group, and a search for an alternative on them."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import evenhand

FEATURES = ["skill", "proxy"]


def applicants(random, size):
    """`proxy` tells a little of the outcome, and much of the group."""
    is_b = random.random(size) < 0.4
    skill, proxy = random.normal(-0.1 * is_b), random.normal(-1.5 * is_b)
    y = random.random(size) < expit(1.5 * skill + 0.6 * proxy + 0.3)
    return pd.DataFrame({"g": np.where(is_b, "b", "a"), "skill": skill, "proxy": proxy, "y": y})


@cache
def _given():
    random = np.random.default_rng(0)
    past = applicants(random, 3000)
    return LogisticRegression().fit(past[FEATURES], past.y), applicants(random, 200_000)


def searched_ratio(random, size):
    """The ratio of selection rates on fresh people; None where no rule is returned."""
    model, fresh = _given()
    table = applicants(random, size)
    with tempfile.TemporaryDirectory() as folder:
        options = {"rule": Path(folder, "r.json")}
        result = evenhand.repair(
            table, method="alternatives", model=model, group="g", outcome="y", **options
        )
        if result.verdict != "within":
            return None
        decided = evenhand.apply(result, fresh[FEATURES]).repaired
    rates = [decided[fresh.g == name].mean() for name in "ab"]
    return min(rates) / max(rates)
