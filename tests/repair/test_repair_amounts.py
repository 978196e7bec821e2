"""`--method residuals` for an amount, and what a stated mechanism does to a verdict."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import evenhand

GRAPH = "A -> M; M -> Y; A -> Y"
ROLES = {"group": "A", "outcome": "Y", "method": "residuals", "graph": GRAPH}


def world(spread=1.0, people=40_000, seed=0):
    random = np.random.default_rng(seed)
    a, noise = random.integers(2, size=people), random.normal(size=people)
    m = 3 * a + np.where(a, spread, 1) * noise
    y = 10 + 2 * noise + a + random.normal(size=people)
    return pd.DataFrame({"A": np.where(a, "b", "a"), "M": m, "Y": y})


def test_the_predictor_is_least_squares_on_the_residual(tmp_path):
    past, fresh = world(), world(seed=1)
    result = evenhand.repair(past, **ROLES, fit={"M": "linear"}, rule=tmp_path / "rule.json")
    assert result.verdict == "within"
    noise = (fresh.M - 3 * (fresh.A == "b")).to_frame()
    expected = LinearRegression().fit(noise, fresh.Y).predict(noise)
    fresh.to_csv(tmp_path / "fresh.csv", index=False)
    found = evenhand.apply(
        tmp_path / "rule.json", tmp_path / "fresh.csv", output=tmp_path / "o.csv"
    )
    assert found.repaired.to_numpy() == pytest.approx(expected, abs=0.2)
    assert pd.read_csv(tmp_path / "o.csv").repaired.to_numpy() == pytest.approx(found.repaired)
    with pytest.raises(evenhand.InputError, match="predicts an amount"):
        evenhand.RepairedClassifier.load(tmp_path / "rule.json")


def test_options_of_decisions_are_refused():
    with pytest.raises(evenhand.InputError, match="is about decisions"):
        evenhand.repair(world(), **ROLES, places=100)


@pytest.mark.parametrize("spread", [1.25, 1.5, 3])
def test_a_stated_mechanism_that_is_shown_to_matter_gives_no_rule(spread):
    """In truth, the counterparts of 60% or more of people get another prediction."""
    result = evenhand.repair(world(spread), **ROLES, fit={"M": "linear"})
    assert result.verdict != "within" and not result.setup["chosen_rule"]


@pytest.mark.parametrize("seed", range(5))
def test_a_stated_mechanism_that_is_slightly_wrong_gives_no_pass(seed):
    """In truth, 40% of one group would get a score more than 0.05 away."""
    result = evenhand.counterfactual(
        world(1.3, 2000, seed),
        graph="A -> M",
        protected="A",
        model=lambda t: 0.2 * (t.M - 3 * (t.A == "b")),
        fit={"M": "linear"},
    )
    assert result.verdict != "within"
