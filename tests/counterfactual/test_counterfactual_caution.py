import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import evenhand


@pytest.mark.parametrize(
    ("confounding", "effect", "graph", "verdict"),
    [(2, 0, "Z -> A; Z, A -> f", "inconclusive"), (0, 0.2, "Z, A -> f", "violation")],
)
def test_bands_withhold_a_verdict_only_on_a_confounder(confounding, effect, graph, verdict):
    random = np.random.default_rng(0)
    z = random.normal(size=8000)
    a = (random.random(8000) < expit(confounding * z)).astype(int)
    table = {"Z": z, "A": a, "f": expit(z) * 0.8 + effect * a}
    result = evenhand.counterfactual(table, graph=graph, protected="A", score="f", bins="Z=0")
    assert result.finding("counterfactual_effect").verdict == verdict


def test_a_small_group_of_low_probabilities_is_not_within():
    # A rare high score in the group of 20 could put the true effect beyond the tolerance.
    scores = np.random.default_rng(0).uniform(0.01, 0.05, 520)
    table = {"A": [0] * 500 + [1] * 20, "f": scores}
    result = evenhand.counterfactual(table, graph="A -> f", protected="A", score="f")
    assert result.finding("counterfactual_effect").verdict == "inconclusive"


def penalises_unseen_women(rows):
    coded = pd.get_dummies(rows.filter(["sex", "dept"]))
    coded = coded.reindex(columns=["sex_f", "dept_yard"], fill_value=0).astype(float)
    return 0.4 + 0.2 * coded.dept_yard - 0.5 * coded.sex_f * coded.dept_yard


def test_probing_never_certifies_a_function():
    table = pd.DataFrame({"sex": list("fmm") * 200, "dept": ["office", "office", "yard"] * 200})
    options = {"graph": "dept -> sex; dept, sex -> pay", "model": penalises_unseen_women}
    result = evenhand.counterfactual(table, protected="sex", **options)
    assert result.verdict == "undefined"
    assert not result.certificates

    declared = evenhand.counterfactual(table, protected="sex", model_input="dept", **options)
    [certificate] = declared.certificates
    [verified] = evenhand.verify(certificate, data=table, model=options["model"]).certificates
    assert 'when it is handed only "dept"' in verified.reason
    assert "confirmed" not in verified.reason

    # As a certificate from probing is written.
    del certificate["evidence"]["options"]["model_input"]
    assert evenhand.verify(certificate).valid
    [verified] = evenhand.verify(certificate, data=table, model=options["model"]).certificates
    assert not verified.valid
    assert "does not declare its inputs" in verified.reason


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"row": 3},
        {"cluster": "site"},
        {"estimator": "doubly-robust"},
        {"method": "structural"},
        {"method": "structural", "score": None},
    ],
)
def test_a_constant_added_to_every_score_changes_no_effect(options):
    random = np.random.default_rng(0)
    a, z = random.integers(2, size=(2, 1000))
    table = pd.DataFrame({"A": a, "Z": z, "M": random.normal(a + z), "site": np.arange(1000) // 2})

    def run(constant):
        def model(rows):
            return constant + 0.3 * rows.M

        source = {"model": model} if "score" in options else {"score": "f"}
        return evenhand.counterfactual(
            table.assign(f=model), graph="A, Z -> M -> f", protected="A", **source | options
        )

    plain, shifted = run(0), run(1e9)
    assert shifted.verdict == plain.verdict == "violation"
    for one, other in zip(plain.gaps, shifted.gaps, strict=True):
        assert other.value == pytest.approx(one.value, abs=1e-4)
        # Half-samples are drawn by a hash of each row, and so afresh for other scores.
        slack = 0.01 if one.method == "structural" else 1e-4
        assert [other.low, other.high] == pytest.approx([one.low, one.high], abs=slack)
    for one, other in zip(plain.estimates, shifted.estimates, strict=True):
        moved = 1e9 * (one.metric == "mean_prediction")
        assert other.value - moved == pytest.approx(one.value, abs=1e-4)
