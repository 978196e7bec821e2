"""One table, and how each analysis is run on it. A registered analysis must have an entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from worlds import (
    certify,
    compare,
    counterfactual,
    decisions,
    explain,
    individual,
    measure,
    monitor,
    ranking,
    regression,
    scan,
    scores,
    structural,
    swap,
)

from evenhand.extend import contract
from evenhand.extend.contract import people


def model(rows):
    return expit(0.8 * rows.m - 0.6 + 0.5 * rows.x)


def forest(columns=("g", "m", "x", "d"), named=True):
    rows = people()[list(columns)]
    trees = RandomForestClassifier(4, max_depth=3, random_state=0)
    if not named:
        return trees.fit(rows.to_numpy(), people().y)
    groups = (OneHotEncoder(handle_unknown="ignore"), ["g"])
    steps = make_column_transformer(groups, remainder="passthrough")
    return make_pipeline(steps, trees).fit(rows, people().y)


def screener(texts):
    return [0.3 + 0.002 * (sum(map(ord, text)) % 50) + 0.1 * (" his " in text) for text in texts]


def referee(texts):
    return ["A warm person." if score < 0.38 else "A bright person." for score in screener(texts)]


def largest_half(y_true, y_pred, sample_weight=None):
    return np.average(np.maximum(y_true, y_pred), weights=sample_weight)


@dataclass(frozen=True)
class Example(contract.Example):
    world: Callable | None = None
    """Takes a generator and a true gap; gives the verdict, and whether the interval held."""
    gaps: tuple = ()
    """For `world`: the tolerance, and a gap far beyond it."""


CAUSAL = {"graph": "g, z -> m; m, x, z -> f", "protected": "g"}
DAYS = {"office": {n or "*": str(np.datetime64("2026-01-05") + n) for n in range(45)}}
EXAMPLES = {
    "audit": Example(
        "audit",
        {"group": "g", "decision": "d", "outcome": "y"},
        partial(decisions.selection, size=2000),
        (0.8, 0.6),
    ),
    "audit of scores": Example(
        "audit",
        {"group": "g", "score": "s", "threshold": 0.5, "outcome": "y"},
        partial(scores.calibration, size=400),
        (0.05, 0.25),
    ),
    "measure": Example(
        "measure",
        {"group": "g", "metric": ["f1", "recall"], "prediction": "d", "outcome": "y"},
        partial(measure.f1, size=500),
        (0.05, 0.25),
        other_limit="min_ratio",
    ),
    "measure of columns": Example(
        "measure",
        {"group": "g", "mean": "s", "ratio": "s/w", "quantile": "s=0.5"},
        partial(measure.word_errors, size=300),
        (0.8, 0.5),
        other_limit="tolerance",
    ),
    "measure of scores": Example(
        "measure",
        {"group": "g", "metric": ["roc_auc", "average_precision", "log_loss", "r2"]}
        | {"prediction": "s", "outcome": "y"},
        other_limit="min_ratio",
        exempt={"world": "worlds/measure.py has these metrics' worlds, which the study runs"},
    ),
    "measure by a function": Example(
        "measure",
        {"group": "g", "metric": largest_half, "prediction": "s", "outcome": "t", "resamples": 400},
        other_limit="tolerance",
        exempt={"world": "worlds/measure.py has a function's world, which the study runs"},
    ),
    "monitor": Example(
        "monitor",
        {"group": "g", "decision": "d", "outcome": "y", "time": "office", "recode": DAYS},
        partial(monitor.weekly, weeks=20, size=400),
        (0.8, 0.6),
    ),
    "scan": Example(
        "scan",
        {"feature": ["g", "z"], "decision": "d", "outcome": "y"},
        partial(scan.subgroups, size=2000),
        (0.8, 0.4),
        groups="feature",
    ),
    "ranking": Example(
        "ranking",
        {"group": "g", "query": "q", "score": "s", "relevance": "z"},
        partial(ranking.exposure, lists=100),
        (0.8, 0.6),
        other_limit="tolerance",
        exempt={"copies": "a copied item takes a position of its own"},
    ),
    "regression": Example(
        "regression",
        {"group": "g", "prediction": "s", "outcome": "t"},
        partial(regression.errors, sizes=(500, 500)),
        (0.3, 0.8),
        other_limit="min_ratio",
    ),
    "compare": Example(
        "compare",
        {"group": "g", "decision": "d"},
        partial(compare.distribution, size=500),
        (0.05, 0.3),
    ),
    "counterfactual": Example(
        "counterfactual",
        {"graph": "z -> g; g, z -> f", "protected": "g", "score": "s"},
        partial(counterfactual.discrete_effect, size=500),
        (0.05, 0.3),
        groups="protected",
        other_limit="max_share",
    ),
    "structural": Example(
        "counterfactual",
        {**CAUSAL, "model": model, "method": "structural", "worst": 0},
        partial(structural.counterparts, size=200),
        (0.05, 0.4),
        groups="protected",
    ),
    "individual": Example(
        "individual",
        {"group": "g", "score": "s", "feature": ["x", "m"], "worst": 0},
        partial(individual.similar_people, size=300),
        (0.05, 0.3),
        exempt={"nobody": "neighbours are compared whatever their groups"},
    ),
    "explain": Example(
        "explain",
        {"group": "g", "amount": "s", "feature": ["z", "h"], "tolerance": 0.05},
        partial(explain.pay, size=400, kind="jobs"),
        (0.3, 1.0),
    ),
    "repair": Example(
        "repair",
        {"group": "g", "score": "s", "threshold": 0.5, "outcome": "y", "min_ratio": 0.6},
        exempt={"world": "it chooses the decisions that it judges; worlds/repair.py tests that"},
    ),
    "swap": Example(
        "swap",
        {"text": "letter", "model": screener},
        partial(swap.swaps, texts=20, names=12),
        (0.05, 0.3),
        rows=30,
        other_limit="min_ratio",
        groups=None,
    ),
    "swap of replies": Example(
        "swap",
        {"text": "letter", "model": referee, "names_per_group": 4},
        rows=40,
        other_limit="min_ratio",
        groups=None,
        exempt={"world": "worlds/replies.py has its worlds, which the study runs"},
    ),
    "certify": Example(
        "certify",
        {"model": forest(), "protected": "g", "threshold": 0.5},
        certify.hidden_corner,
        (0.25, 0.5),
        groups="protected",
    ),
    "power": Example(
        "power",
        {"group": "g", "decision": "d"},
        exempt=dict.fromkeys(["world", "copies"], "it plans a sample, and judges nothing"),
    ),
}
