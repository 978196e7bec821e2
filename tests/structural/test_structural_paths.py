"""Path parts, allowed influence, the proxy screen, and what cannot be identified."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from structural_worlds import LINEAR, counted, structural, unfair, verdict

GRAPH = "Z -> A\nZ -> Q\nA -> Q\nA -> P\nQ -> P\nZ -> P"


def world(people=5000, bend=lambda q: 0.5 * q):
    """Q is a qualification and P a proxy. `table` takes the value of A that each path sees."""
    random = np.random.default_rng(0)
    z, u, v = random.normal(size=(3, people))
    a = (random.random(people) < expit(z)).astype(int)

    def table(direct=a, proxy=a, allowed=a):
        q = allowed + 0.5 * z + u
        return pd.DataFrame({"Z": z, "A": direct, "Q": q, "P": 2 * proxy + bend(q) + v})

    return table


def parts_of(result):
    return {row["part"]: row for row in result.table("counterfactual_paths").records()}


@pytest.mark.parametrize(("link", "bend"), [(lambda x: x, lambda q: 0.5 * q), (expit, np.abs)])
def test_parts_match_the_truth_and_add_up(link, bend):
    table = world(bend=bend)
    data, zero = table(), np.zeros(5000, int)

    def model(t):
        return link(0.3 * t.A + 0.4 * t.Q + 0.2 * t.P + 0.3 * t.Z - 1)

    steps = [model(table(*[zero] * count))[data.A == 1].mean() for count in range(4)]
    truth = -np.diff([*steps, model(data)[data.A == 0].mean()])
    result = structural(data, model, GRAPH, allow="Q", reference={"A": 0})
    parts = parts_of(result)
    names = ("direct", "proxy", "allowed", "confounded")
    for name, true in zip(names, truth, strict=True):
        assert parts[name]["low"] - 1e-9 <= true <= parts[name]["high"] + 1e-9
        assert parts[name]["high"] - parts[name]["low"] < 0.1 * truth.sum()
    assert sum(parts[name]["value"] for name in names) == pytest.approx(truth.sum())
    assert parts["total"]["value"] == pytest.approx(truth.sum())
    assert result.gaps[0].value == pytest.approx(parts["direct"]["value"] + parts["proxy"]["value"])


def test_allowed_influence_is_not_a_violation_but_a_proxy_is():
    data = world(280)()
    assert verdict(structural(data, lambda t: expit(t.Q), GRAPH)) == "violation"
    assert verdict(structural(data, lambda t: expit(t.Q), GRAPH, allow="Q")) == "within"
    assert verdict(structural(data, lambda t: expit(t.P), GRAPH, allow="Q")) == "violation"


def test_a_recanting_witness_is_refused_until_its_mechanism_is_stated():
    data = LINEAR.sample(280, seed=0)[0]
    result = structural(data, unfair, allow="W")
    parts = parts_of(result)
    assert verdict(result) == "undefined"
    assert "M reaches the model both through W and around it" in parts["allowed"]["undefined"]
    assert parts["proxy"]["value"] is None and parts["confounded"]["value"] is not None
    assert (
        verdict(structural(data, unfair, allow="W", fit={"M": "linear"}, tolerance=0.01))
        == "violation"
    )
    assert verdict(structural(data, lambda t: expit(t.W), allow="W")) == "within"


@pytest.mark.parametrize(
    ("graph", "path"),
    [("A -> M\nA <-> M", "A <-> M"), ("A -> M\nM -> W\nA -> W\nU -> M\nU -> W", "M <- U -> W")],
)
def test_a_hidden_cause_of_an_effect_is_named(graph, path):
    result = structural(LINEAR.sample(300, seed=0)[0], lambda t: t.M + t.W * ("W" in graph), graph)
    assert verdict(result) == "undefined"
    assert path in result.findings[0].summary
    assert result.gaps[0].value is None


def test_a_hidden_cause_of_two_effects_matters_only_if_one_is_discrete():
    data, graph = LINEAR.sample(500, seed=0)[0], "A -> M\nA -> W\nM <-> W"
    assert verdict(structural(data, lambda t: t.M + t.W, graph)) == "violation"
    assert verdict(structural(data.assign(M=data.M > 0), lambda t: t.M + t.W, graph)) == "undefined"


def test_trap_5_a_score_column_with_a_hidden_confounder():
    data = counted({(0, 0.2): 400, (0, 0.8): 100, (1, 0.2): 100, (1, 0.8): 400}, "Af")
    result = structural(data, None, "Z -> A\nZ -> f", score="f")
    assert verdict(result) == "undefined"
    assert "A <- Z -> f" in result.findings[0].summary


def test_trap_10_people_whom_nobody_resembles():
    data = LINEAR.sample(2000, seed=0)[0].assign(Z=lambda t: np.where(t.Z > 0, "town", "farm"))
    data = data[(data.Z == "town") | (data.A == 0)]
    result = structural(data, lambda t: 0.001 * t.M, set={"A": 1})
    assert verdict(result) == "undefined"
    assert result.findings[0].coverage == pytest.approx((data.Z[data.A == 0] == "town").mean())


@pytest.mark.newest
def test_the_proxy_screen_ranks_features_and_sees_combinations():
    data = world(6000)()
    data["X"] = np.random.default_rng(1).integers(2, size=6000)
    data["Y"] = data.X ^ data.A
    graph = f"{GRAPH}\nA -> Y\nX -> Y"
    result = structural(data, lambda t: t.P + t.Q + t.Y, graph, allow="Q")
    rows = {row["feature"]: row for row in result.table("proxies").records()}
    assert list(rows)[:3] == ["P", "Q", "Z"]
    assert rows["P"]["auc"] == pytest.approx(roc_auc_score(data.A, data.P), abs=0.01)
    assert rows["Y"]["low"] < 0.5 < rows["Y"]["high"]
    assert rows["(all together)"]["low"] > rows["P"]["high"]
    assert [rows[name]["role"] for name in "PQZ"] == ["effect", "allowed", "not an effect"]


def test_a_declared_mechanism_settles_a_hidden_cause():
    data = LINEAR.sample(280, seed=0)[0].assign(M=lambda t: t.M + 3 * t.A)
    result = structural(
        data, lambda t: t.M - t.A, "A -> M\nA <-> M", mechanisms={"M": lambda p: p.A}
    )
    assert verdict(result) == "within"


def test_trap_9_a_proxy_that_the_graph_hides_is_not_within():
    data = counted({(0, 0): 200, (1, 1): 200}, "AM")
    assert verdict(structural(data, lambda t: 0.2 + 0.6 * t.M, "A -> f\nM -> f")) != "within"
