"""The AUC of a large table comes from bins, and its interval allows for all that they hide."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import evenhand
from evenhand.analyses.audit.scores import measures

ROLES = {"group": "g", "score": "s", "outcome": "y"}
SIZE = 60_000


@pytest.fixture(autouse=True)
def large_from_here(monkeypatch):
    monkeypatch.setattr(measures, "BINNED_FROM", SIZE - 1)


def people(is_hidden):
    """With `is_hidden`, the worst case: inside each bin, every positive of one group is on top."""
    random = np.random.default_rng(0)
    group, score = random.choice(["a", "b"], SIZE), random.random(SIZE)
    outcome = random.random(SIZE) < 0.2 + 0.6 * score
    if is_hidden:
        is_on_top = outcome == (group == "a")
        score = (np.floor(score * 1000) + 0.1 + 0.5 * is_on_top + random.random(SIZE) / 4) / 1000
    return pd.DataFrame({"g": group, "s": score, "y": outcome, "w": random.uniform(1, 2, SIZE)})


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("is_hidden", [False, True])
def test_the_binned_interval_holds_the_exact_one(is_hidden, weight):
    table = people(is_hidden)
    binned = evenhand.audit(table, **ROLES, weight=weight)
    exact = evenhand.audit(table, **ROLES, weight=weight, exact_auc=True)
    for name, own in table.groupby("g"):
        near, true = binned.estimate("auc", name), exact.estimate("auc", name)
        expected = roc_auc_score(own.y, own.s, sample_weight=weight and own.w)
        assert (near.method, true.method) == ("delong, binned", "delong")
        assert true.value == pytest.approx(expected, abs=1e-9)
        assert (abs(near.value - expected) > 3e-4) == is_hidden
        # The two variances differ in their sixth digit.
        assert true.low - 1e-3 < near.low < true.low + 1e-5
        assert true.high - 1e-5 < near.high < true.high + 1e-3
    near, true = (next(g for g in each.gaps if g.metric == "auc") for each in (binned, exact))
    assert near.low < true.low + 1e-5 and near.high > true.high - 1e-5


def test_a_group_that_crowds_into_a_few_bins_gets_the_exact_auc():
    table = people(False)
    table.loc[:499, "g"], table.loc[:499, "s"] = "c", 0.5 + table.s[:500] / 1000
    found = evenhand.audit(table, **ROLES).estimate("auc", "c")
    assert found.method == "delong"
    assert found.value == pytest.approx(roc_auc_score(table.y[:500], table.s[:500]))
