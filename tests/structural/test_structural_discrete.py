"""Discrete effects give bounds, and a point only under a named assumption."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from structural_worlds import counted, structural, verdict

from evenhand.causal.mechanisms.counterparts import Fork
from evenhand.causal.mechanisms.logit import Logit

SEVEN_SIX = counted({(0, 1): 700, (0, 0): 300, (1, 1): 600, (1, 0): 400}, "AM")


def by_m(t):
    return 0.2 + 0.6 * t.M


def chance_of_one(**options):
    result = structural(SEVEN_SIX, by_m, "A -> M", row=1, **options)
    (row,) = (r for r in result.table("counterpart_values").records() if r["counterpart"] == 1)
    return row["at_least"], row["at_most"]


def test_the_chance_that_a_value_stays_is_bounded():
    assert chance_of_one() == pytest.approx((3 / 7, 6 / 7))
    assert chance_of_one(discrete="monotone") == pytest.approx((6 / 7, 6 / 7))
    assert chance_of_one(discrete="independent") == pytest.approx((0.6, 0.6))


def test_a_share_is_a_point_only_under_an_assumption():
    bounded = structural(SEVEN_SIX, by_m, "A -> M", set={"A": 1})
    assert bounded.estimate("changed_share", "0").value is None
    assert bounded.findings[0].details["share_bounds"] == pytest.approx([0.1, 0.7])
    assert bounded.gaps[0].value == pytest.approx(0.06)
    assumed = structural(SEVEN_SIX, by_m, "A -> M", set={"A": 1}, discrete="monotone")
    assert assumed.estimate("changed_share", "0").value == pytest.approx(0.1)
    assert any("Monotonicity" in text for text in assumed.assumptions)


def test_trap_2_a_fair_model_of_a_shifted_count():
    data = counted({(0, 0): 300, (0, 2): 300, (1, 1): 300, (1, 3): 300}, "AM")

    def model(t):
        return np.where(t.M >= 2, 0.8, 0.2)

    assert verdict(structural(data, model, "A -> M")) == "inconclusive"
    assert verdict(structural(data, model, "A -> M", mechanisms={"M": lambda p: p.A})) == "within"


def test_trap_3_equal_p_and_q_hide_a_direct_effect():
    data = counted({(0, 1): 250, (0, 0): 750, (1, 1): 500, (1, 0): 500}, "AM")

    def model(t):
        return 0.2 + 0.2 * t.A + 0.4 * t.M

    assert verdict(structural(data, model, "A -> M")) == "violation"
    person = structural(data, model, "A -> M", row=1)
    assert verdict(person) == "violation"
    assert person.gaps[0].value is None
    assert (0.6 - person.gaps[0].high, 0.6 - person.gaps[0].low) == pytest.approx((0.4, 0.8))


@pytest.mark.parametrize("from_column", [False, True])
def test_trap_4_the_same_data_allow_nobody_or_everybody(from_column):
    data = counted({(a, m): 2000 for a in (0, 1) for m in (0, 1)}, "AM")
    if from_column:
        result = structural(data.assign(f=by_m(data)), None, "A -> M\nM -> f", score="f")
    else:
        result = structural(data, by_m, "A -> M")
    assert verdict(result) == "inconclusive"
    assert result.findings[0].details["share_bounds"] == pytest.approx([0, 1])
    assert result.findings[0].advice.code == "bounds_stay_open"


def test_declared_chances_are_bounded_without_fitting_error():
    def chances(p):
        return pd.DataFrame({1: 0.7 - 0.1 * p.A, 0: 0.3 + 0.1 * p.A})

    result = structural(SEVEN_SIX, by_m, "A -> M", row=1, mechanisms={"M": chances})
    details = result.findings[0].details
    assert (details["share_low"], details["share_high"]) == pytest.approx((1 / 7, 4 / 7))


def test_the_model_sees_only_possible_values_in_their_own_types():
    random = np.random.default_rng(0)
    a, z = random.integers(2, size=1500), random.normal(size=1500)
    data = pd.DataFrame({"A": np.where(a, "m", "f"), "Z": z, "N": random.poisson(1 + 2 * a)})
    data["J"] = np.where(random.random(1500) < expit(z + a), "clerk", "cook")

    def model(t):
        assert t.N.dtype.kind == "i" and t.N.isin(data.N).all() and t.J.isin(data.J).all()
        return 0.1 * t.N + 0.01 * (t.J == "cook")

    result = structural(data, model, "A -> N\nA -> J\nZ -> J", set={"A": "m"})
    assert result.gaps[0].low < -0.2 < result.gaps[0].high
    # The two Poisson laws are 0.54 apart, so at least that share must change.
    assert result.findings[0].details["share_bounds"][0] == pytest.approx(0.54, abs=0.06)
    assert verdict(result) == "violation"


@pytest.mark.parametrize("family", ["linear", "boosted"])
def test_bounds_hold_the_truth_down_a_chain(family):
    random = np.random.default_rng(1)
    z, u, v = random.normal(size=280), random.random(280), random.normal(size=280)
    a = random.integers(2, size=280)

    def table(a):
        m = (u < expit(z + 1.5 * a - 1)).astype(int)
        return pd.DataFrame({"A": a, "Z": z, "M": m, "W": 2 * m + v})

    def model(t):
        return expit(t.W - 1)

    truth = (model(table(a)) - model(table(0 * a)))[a == 1]
    options = {"set": {"A": 0}, "fit": {"M": family}, "worst": 1}
    result = structural(
        table(a), model, "A -> M\nZ -> M\nM -> W\nA -> W\nZ -> W\nZ -> A", **options
    )
    share = result.estimates[0]
    assert share.low < (truth.abs() > 0.05).mean() < share.high
    assert result.gaps[0].low < truth.mean() < result.gaps[0].high


def test_the_bound_is_the_optimum_over_all_couplings():
    random = np.random.default_rng(2)
    for _ in range(20):
        before, after = random.dirichlet(np.ones(4), size=2)
        outcomes, is_own = random.random(4), np.arange(4) == random.integers(4)
        margins = np.vstack([np.kron(np.eye(4), np.ones(4)), np.kron(np.ones(4), np.eye(4))])
        gains = np.outer(is_own / before, outcomes).ravel()
        best = -linprog(-gains, A_eq=margins, b_eq=np.concatenate([before, after])).fun
        fork = Fork(*(x[None, None] for x in (is_own, before, after)), np.ones((1, 1), bool))
        assert fork.highest(outcomes[None, None])[0, 0] == pytest.approx(best)


def test_the_logit_agrees_with_scikit_learn():
    random = np.random.default_rng(3)
    x, weights = random.normal(size=(2000, 2)), random.uniform(0.5, 1.5, 2000)
    codes = (x @ [[1, 0, -1], [0, 1, 0.5]] + random.gumbel(size=(2000, 3))).argmax(axis=1)
    logit, terms = Logit(np.eye(3)[:, 1:]), np.column_stack([np.ones(2000), x])
    ours = logit.chances(terms, logit.fit(terms, codes, weights)[None])[0]
    theirs = LogisticRegression(C=1e6, tol=1e-8).fit(x, codes, weights).predict_proba(x)
    assert ours == pytest.approx(theirs, abs=0.002)


def test_a_persons_figure_is_said_to_be_an_expectation():
    result = structural(SEVEN_SIX, by_m, "A -> M", row=1, discrete="monotone")
    assert result.gaps[0].value == pytest.approx(0.6 / 7)
    assert "could expect" in result.findings[0].summary
    assert "expected score" in result.table("counterparts").note
