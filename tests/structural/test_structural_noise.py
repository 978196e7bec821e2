"""Noise that is not simply added, codes that are not amounts, and models that mislead a probe."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from structural_worlds import structural, verdict

from evenhand.core.errors import InputError

GRAPH = "A, Z -> M"


def people(mechanism, size=20_000, seed=0):
    """The table, and the same people with A set to 0."""
    random = np.random.default_rng(seed)
    a, (z, u) = random.integers(2, size=size), random.normal(size=(2, size))
    tables = (pd.DataFrame({"A": each, "Z": z, "M": mechanism(each, z, u)}) for each in (a, 0 * a))
    # Half-samples are dealt by the values, and the last digits of exp() depend on the processor.
    return [table.round(8) for table in tables]


def spread(a, z, u):
    return u * (1 + 0.15 * a) + 0.5 * z


@pytest.mark.long
@pytest.mark.parametrize(
    ("mechanism", "form"),
    [
        (spread, "location-scale"),
        (lambda a, z, u: np.exp(0.4 * u + 0.1 * z + 0.1 * a), "additive, on the log scale"),
        (lambda a, z, u: u + 0.5 * z + 0.8 * a * np.minimum(u + 0.8, 0), "quantile"),
    ],
)
def test_the_form_of_the_noise_is_found_and_the_harm_with_it(mechanism, form):
    data, other = people(mechanism)
    truth, found = (0.3 * (data.M - other.M).abs() > 0.05)[data.A == 1].mean(), 0
    for seed in range(7):
        result = structural(data, lambda t: 0.5 + 0.3 * t.M, GRAPH, reference={"A": 0}, seed=seed)
        share, noise = result.estimate("changed_share", "1"), result.table("mechanisms").records()
        assert verdict(result) != "within" and share.low < truth < share.high
        assert share.value == pytest.approx(truth, abs=0.07)
        found += (verdict(result), noise[0]["noise"]) == ("violation", form)
    # Now and then a freer form is fitted, whose wider interval settles nothing.
    assert found >= 5


def test_a_model_that_undoes_the_spread_is_within():
    def model(t):
        return 0.5 + 0.3 * (t.M - 0.5 * t.Z) / (1 + 0.15 * t.A)

    assert verdict(structural(people(spread)[0], model, GRAPH)) == "within"


def test_no_verdict_where_plausible_mechanisms_disagree():
    data = people(lambda a, z, u: u + 0.5 * z, 2000)[0]
    result = structural(data, lambda t: 0.3 * t.M, GRAPH)
    assert verdict(result) == "inconclusive"
    assert [each.code for each in result.findings[0].caveats] == ["rival_mechanisms"]
    assert verdict(structural(data, lambda t: 0.3 * t.M, GRAPH, fit={"M": "linear"})) == "within"


@pytest.mark.parametrize("seed", range(3))
def test_the_wider_tolerance_that_is_advised_passes_and_is_true(seed):
    data, other = people(spread, 3000, seed)
    asked = {"fit": {"M": "linear"}, "reference": {"A": 0}}
    (finding,) = structural(data, lambda t: 0.1 * t.M, GRAPH, **asked, tolerance=0.02).findings
    assert finding.verdict == "inconclusive"
    wider = float(finding.next_step.removesuffix(".").rpartition("--tolerance ")[2])
    assert (
        verdict(structural(data, lambda t: 0.1 * t.M, GRAPH, **asked, tolerance=wider)) == "within"
    )
    assert (0.1 * (data.M - other.M).abs() > wider)[data.A == 1].mean() < 0.05


def test_shapes_that_cancel_over_a_cause_do_not_pass():
    def crossed(a, z, u):
        return u + 0.5 * z + 0.15 * a * np.sign(z) * (np.minimum(u * u, 9) - 1)

    data, other = people(crossed, 6000)
    assert (0.15 * (data.M - other.M).abs() > 0.05)[data.A == 1].mean() > 0.06
    assert verdict(structural(data, lambda t: 0.15 * t.M, GRAPH, reference={"A": 0})) != "within"


def occupations(size=3000):
    random = np.random.default_rng(1)
    a = random.integers(2, size=size)
    return pd.DataFrame({"A": a, "job": 1010 + 70 * (random.integers(30, size=size) + 10 * a)})


@pytest.mark.parametrize("row", [None, 1])
@pytest.mark.parametrize("declared", [(), ("job",)])
def test_counterparts_have_only_codes_that_exist(declared, row):
    data, seen = occupations(), set()
    pay = {code: at / 40 for at, code in enumerate(sorted(set(data.job)))}

    def model(t):
        if t.A.nunique() == 1:  # Not a probe, which mixes the groups.
            seen.update(t.job)
        return t.job / 4000 if declared else t.job.map(pay).fillna(0)

    result = structural(data, model, "A -> job", categorical=declared, row=row)
    assert result.table("mechanisms").records()[0]["kind"] == "discrete"
    assert seen == set(pay)


def test_seven_census_features(shared_data):
    data = pd.read_csv(shared_data / "salaries.csv").head(2000)
    effects = ["marital", "children", "education_level", "hours_worked", "economic_region"]
    features = [*effects, "age", "race"]
    coded = (OneHotEncoder(), ["marital", "economic_region", "race"])
    encoder = make_column_transformer(coded, remainder=StandardScaler())
    model = make_pipeline(encoder, LogisticRegression()).fit(data[features], data.salary > 50_000)
    graph = f"sex, age, race -> {', '.join(effects)}"
    result = structural(data, model, graph, protected="sex", reference="sex=male")
    assert len(result.table("mechanisms").rows) == len(effects)
    gap = result.gap("counterfactual_effect", "female")
    means = pd.Series(model.predict_proba(data[features])[:, 1]).groupby(data.sex).mean()
    assert gap.low < means["female"] - means["male"] < gap.high
    assert verdict(result) != "within"


def test_a_model_whose_scores_depend_on_the_batch_is_refused():
    data = people(spread, 500)[0].assign(A=lambda t: t.A.map({0: "f", 1: "m"}))

    def model(t):
        return pd.get_dummies(t.A, drop_first=True).reindex(columns=["m"], fill_value=0).m * 0.5

    with pytest.raises(InputError, match="given only their group"):
        structural(data, model, GRAPH)


def test_a_stray_code_is_named_and_gives_no_pass():
    data = people(spread, 2000)[0]
    data.loc[6, "M"] = -999
    result = structural(data, lambda t: 0.3 * t.M, GRAPH)
    assert verdict(result) != "within"
    assert any('"M" is -999 in row 7' in warning for warning in result.warnings)
