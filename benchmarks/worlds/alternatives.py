"""`repair --method alternatives`.

A rule is measured on 200,000 fresh people. At the edge, `within` counts only the rules that then
miss the tolerance; a fair run counts those that keep it.
"""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import evenhand
from worlds import World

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


def search(random, truth, *, size):
    model, fresh = _given()
    table = applicants(random, size)
    with tempfile.TemporaryDirectory() as folder:
        options = {"rule": Path(folder, "r.json")}
        result = evenhand.repair(
            table, method="alternatives", model=model, group="g", outcome="y", **options
        )
        if result.verdict != "within":
            return "inconclusive", None
        decided = evenhand.apply(result, fresh[FEATURES]).repaired
    rates = [decided[fresh.g == name].mean() for name in "ab"]
    return "within" if (min(rates) / max(rates) < 0.8) == (
        truth == "edge"
    ) else "inconclusive", None


WORLDS = [World("3,000, a proxy", partial(search, size=3000), "edge", fair="fair", in_ci=3)]
