"""Scores, rankings and regressions give the same figures wherever the rows are."""

import numpy as np
import pandas as pd
import pytest

import evenhand
from evenhand.analyses.audit.scores import measures
from evenhand.data import score_cells, sums

RUNS = {
    "ranks": ("audit", {"score": "s", "outcome": "y", "threshold": 0.3}),
    "running totals": ("audit", {"score": "s", "outcome": "y", "weight": "w"}),
    "ranking": ("ranking", {"score": "s", "query": "q", "relevance": "w"}),
    "regression": ("regression", {"prediction": "s", "outcome": "w", "cluster": "q"}),
}


@pytest.mark.parametrize("name", RUNS)
def test_figures_match_those_from_pandas(name, on_engine, monkeypatch):
    random, size = np.random.default_rng(0), 400
    data = pd.DataFrame(
        {
            "g": random.choice(["a", "b"], size),
            "y": random.integers(0, 2, size),
            "s": random.random(size),
            "w": random.uniform(1, 2, size),
            "q": np.arange(size) // 10,
        }
    )
    analysis, options = RUNS[name]
    expected = getattr(evenhand, analysis)(data, group="g", **options)
    monkeypatch.setattr(score_cells, "EVERY_VALUE_UP_TO", 0)
    found = getattr(evenhand, analysis)(on_engine(data), group="g", **options)

    def figures(result):
        frame = result.to_frame()
        # These are fitted to the steps of a large table, not to each value.
        stepped = ["calibration_error", "calibration_slope", "calibration_intercept"]
        return frame[~frame.metric.isin(stepped)][["value", "low", "high"]].to_numpy(float)

    assert figures(found) == pytest.approx(figures(expected), abs=1e-5, nan_ok=True)
    if name == "ranking":
        assert found.table("ndkl").rows[0][1:] == pytest.approx(expected.table("ndkl").rows[0][1:])


def people(size=2000):
    random = np.random.default_rng(0)
    score = random.random(size)
    group = random.choice(["a", "b"], size)
    return pd.DataFrame({"g": group, "s": score, "y": (random.random(size) < score).astype(int)})


def test_the_binned_auc_is_the_same_everywhere(on_engine, monkeypatch):
    monkeypatch.setattr(score_cells, "EVERY_VALUE_UP_TO", 0)
    monkeypatch.setattr(measures, "BINNED_FROM", 0)
    data = people()
    expected, found = (
        evenhand.audit(each, group="g", score="s", outcome="y").estimate("auc", "a")
        for each in (data, on_engine(data))
    )
    assert found.method == "delong, binned"
    assert (found.value, found.low) == pytest.approx((expected.value, expected.low), abs=1e-12)


@pytest.mark.parametrize("apart", [0, 1e9])
def test_the_moments_of_a_large_table_keep_their_digits(on_engine, monkeypatch, apart):
    """Near groups are summed in one pass. Groups far apart need a centre each."""
    data = people().assign(s=lambda t: t.s + 1e6 + apart * (t.g == "b"), y=lambda t: t.y + 1e6)
    asked = {"group": "g", "prediction": "s", "outcome": "y"}
    expected = evenhand.regression(data, **asked).to_frame()
    monkeypatch.setattr(sums, "_MOST_CELLS", 0)
    found = evenhand.regression(on_engine(data), **asked).to_frame()
    assert found.value.to_numpy() == pytest.approx(expected.value.to_numpy(), rel=1e-6)
    widths = [(each.high - each.low).to_numpy(float) for each in (found, expected)]
    assert widths[0] == pytest.approx(widths[1], rel=1e-4)
