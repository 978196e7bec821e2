import numpy as np
import pandas as pd
import pytest

import evenhand
from evenhand.data import score_cells

SCORES = {
    "hundredths": lambda random, n: random.integers(0, 101, n) / 100,
    "continuous": lambda random, n: random.normal(size=n),
    "heavy-tailed": lambda random, n: random.lognormal(0, 5, n),
    "near one": lambda random, n: 1 - random.lognormal(-14, 2, n),
    "half zeros": lambda random, n: random.random(n) * random.integers(0, 2, n),
    "large": lambda random, n: 1e12 + random.random(n),
    "sentinels": lambda random, n: np.r_[-1e300, 1e300, np.inf, random.random(n - 3)],
}


def people(scores="continuous", size=3000):
    random = np.random.default_rng(0)
    g, y = random.choice(["a", "b"], size), random.integers(0, 2, size)
    return pd.DataFrame(
        {"g": g, "y": y, "s": SCORES[scores](random, size), "id": np.arange(size) // 30}
    )


def audit(data, **options):
    return evenhand.audit(data, **{"group": "g", "score": "s", "outcome": "y", **options})


@pytest.mark.parametrize(
    ("scores", "cluster"), [*((name, None) for name in SCORES), ("continuous", "id")]
)
def test_rates_are_exact_at_every_threshold(scores, cluster, monkeypatch):
    monkeypatch.setattr(score_cells, "EVERY_VALUE_UP_TO", 0)
    data = people(scores)
    own = float(data.s[10])
    result = audit(data, threshold=own, cluster=cluster)
    rows = [row for row in result.table("threshold_rates").records() if row["group"] == "g a"]
    assert own in [row["threshold"] for row in rows]
    assert 12 <= len(rows) <= 52
    a = data[data.g == "a"]
    for row in rows:
        chosen = a.s >= row["threshold"]
        assert row["selection_rate"] == pytest.approx(chosen.mean())
        assert row["false_positive_rate"] == pytest.approx(chosen[a.y == 0].mean())
    assert result.to_frame("score_distribution").people.sum() == len(data)
    assert result.to_frame("calibration").people.sum() == len(data)


@pytest.mark.parametrize("limit", [0, 50_000])
def test_row_order_changes_nothing(limit, monkeypatch):
    monkeypatch.setattr(score_cells, "EVERY_VALUE_UP_TO", limit)
    data = people()
    one, other = audit(data), audit(data.sample(frac=1, random_state=1))
    for part in ("estimates", "gaps", "threshold_sweep", "calibration", "roc"):
        pd.testing.assert_frame_equal(one.to_frame(part), other.to_frame(part), rtol=1e-9)


def test_a_constant_score():
    result = audit(people().assign(s=0.5))
    assert result.estimate("auc", "a").value == pytest.approx(0.5)
    assert result.to_frame("score_distribution").share.tolist() == [1, 1]


def test_without_outcomes_there_are_distributions_and_parity():
    result = audit(people(), outcome=None)
    assert set(result.to_frame("threshold_sweep").criterion) == {"demographic_parity"}
    assert "auc" not in {estimate.metric for estimate in result.estimates}


def test_compas_shows_the_known_conflict(shared_data):
    result = evenhand.audit(
        shared_data / "compas.csv",
        group="race",
        score="decile_score",
        outcome="two_year_recid",
        positive_is="burden",
        reference="race=Caucasian",
        where="race in ('African-American', 'Caucasian')",
    )
    assert result.estimate("auc", "African-American").value == pytest.approx(0.6918, abs=5e-5)
    assert result.estimate("auc", "Caucasian").value == pytest.approx(0.6931, abs=5e-5)
    gap = result.gap("auc", "African-American")
    assert gap.low < 0 < gap.high
    assert abs(result.gap("outcome_rate_at_equal_score", "African-American").value) < 0.04
    assert result.finding("calibration").verdict != "violation"
    deciles = result.to_frame("calibration_gaps")
    rates = (
        pd.read_csv(shared_data / "compas.csv")
        .groupby(["race", "decile_score"])
        .two_year_recid.mean()
    )
    assert deciles.gap.tolist() == pytest.approx(
        (rates["African-American"] - rates["Caucasian"]).tolist()
    )
    assert deciles.gap.abs().max() < 0.1
    sweep = result.to_frame("threshold_sweep").set_index(["threshold", "criterion"]).loc[5]
    assert sweep.loc["predictive_equality", ["value", "low", "high"]].tolist() == pytest.approx(
        [0.2139, 0.1822, 0.2452], abs=1e-4
    )
    # The ratio of the burden is further from 1 than that of the favourable rates, 0.632.
    assert sweep.loc["demographic_parity", "value"] == pytest.approx((854 / 2454) / (2174 / 3696))


def test_equal_error_rates_with_unequal_base_rates_break_calibration(shared_data):
    result = evenhand.audit(
        shared_data / "two-groups.csv", group="group", score="score", outcome="outcome"
    )
    gap = result.gap(
        "outcome_rate_at_equal_score", *{"A", "B"} - {result.gaps[0].reference["group"]}
    )
    assert gap.p_value < 0.01
    assert result.finding("calibration").verdict != "within"
