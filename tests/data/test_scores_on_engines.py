"""Scores, rankings and regressions give the same figures wherever the rows are."""

import numpy as np
import pandas as pd
import pytest

import evenhand
from evenhand.data import score_cells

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
