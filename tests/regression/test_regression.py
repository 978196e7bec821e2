import numpy as np
import pandas as pd
import pytest
from result_codes import codes
from scipy import stats

import evenhand


def regress(data, **options):
    return evenhand.regression(data, **{"group": "g", "prediction": "p", "outcome": "y", **options})


def people(size=600, seed=0):
    random = np.random.default_rng(seed)
    g, y = random.choice(["A", "B"], size), random.normal(50, 10, size)
    p = y + random.normal(0, np.where(g == "A", 2, 3))
    extra = {
        "w": random.uniform(1, 4, size),
        "k": random.integers(1, 4, size),
        "id": np.arange(size) // 6,
    }
    return pd.DataFrame({"g": g, "y": y, "p": p, **extra})


def figures(result, metrics=("mean_error", "mean_absolute_error", "error_variance")):
    return np.array([[e.value, e.low, e.high] for e in result.estimates if e.metric in metrics])


def test_equal_absolute_error_with_opposite_bias():
    y = np.arange(40.0)
    result = regress({"g": ["A", "B"] * 20, "y": y, "p": y + [5, -5] * 20}, reference="g=B")
    assert result.gap("mean_absolute_error", "A").value == 0
    assert result.gap("mean_error", "A").value == 10
    finding = result.finding("error_parity")
    assert (finding.verdict, finding.worst.metric) == ("violation", "mean_error")


def test_against_pandas_and_welch():
    data = people()
    result = regress(data, reference="g=B")
    a, b = ((data.p - data.y)[data.g == name] for name in "AB")
    expected = {
        "mean_prediction": data.p[data.g == "A"].mean(),
        "mean_error": a.mean(),
        "mean_absolute_error": a.abs().mean(),
        "error_variance": a.var(),
    }
    assert {metric: result.estimate(metric, "A").value for metric in expected} == pytest.approx(
        expected
    )
    welch, gap = stats.ttest_ind(a, b, equal_var=False), result.gap("mean_error", "A")
    assert [gap.low, gap.high, gap.p_value] == pytest.approx(
        [*welch.confidence_interval(), welch.pvalue]
    )
    ratio = result.gap("error_variance", "A", "ratio")
    assert ratio.low < 4 / 9 < ratio.high < 1


def test_large_values_lose_no_digits():
    data = people().assign(y=lambda f: (f.y * 64).round() / 64, p=lambda f: (f.p * 64).round() / 64)
    expected = regress(data)
    shifted = regress(data.assign(y=data.y + 1e12, p=data.p + 1e12))
    assert figures(shifted) == pytest.approx(figures(expected), rel=1e-9)
    assert shifted.setup["tolerance"] == pytest.approx(expected.setup["tolerance"], rel=1e-9)
    biased = regress(data.assign(p=data.p + 1e12 * (data.g == "A")))
    assert figures(biased, ["error_variance"]) == pytest.approx(
        figures(expected, ["error_variance"]), rel=1e-9
    )


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_default_tolerance_is_free_of_scale(unit):
    data = people(6000).assign(y=lambda f: f.y * unit, p=lambda f: f.p * unit)
    result = regress(data)
    assert result.finding("error_parity").tolerance == pytest.approx(data.y.std() / 10)
    assert result.verdict == "within"
    assert regress(data, tolerance=0.5 * unit).verdict == "violation"


def test_counts_read_as_their_rows():
    data = people()
    assert figures(regress(data, count="k")) == pytest.approx(
        figures(regress(data.loc[data.index.repeat(data.k)]))
    )


def test_weights_and_clusters_against_statsmodels():
    import statsmodels.api as sm

    data = people()
    data["p"] += np.random.default_rng(1).normal(0, 2, 100)[data.id]
    fit = sm.WLS(data.p - data.y, sm.add_constant((data.g == "A") * 1.0), data.w)
    fit = fit.fit(cov_type="cluster", cov_kwds={"groups": data.id}, use_t=True)
    gap = regress(data, weight="w", cluster="id", reference="g=B").gap("mean_error", "A")
    assert gap.value == pytest.approx(fit.params.g)
    assert gap.high - gap.low == pytest.approx(np.ptp(fit.conf_int().loc["g"]), rel=0.03)


def test_merged_clusters_give_nearly_the_same_interval(monkeypatch):
    from evenhand.data import sums as cell_sums

    data = people(6000)
    data["p"] += np.random.default_rng(1).normal(0, 4, 1000)[data.id]
    exact = regress(data, cluster="id").estimate("mean_error", "A")
    monkeypatch.setattr(cell_sums, "_MOST_CELLS", 100)
    merged = regress(data, cluster="id").estimate("mean_error", "A")
    assert merged.low != exact.low
    assert merged.high - merged.low == pytest.approx(exact.high - exact.low, rel=0.15)


def test_strata_explain_a_gap():
    data = people(8000)
    data["job"] = np.random.default_rng(2).random(8000) < np.where(data.g == "A", 0.8, 0.2)
    data["p"] = data.y + 5 * data.job + np.random.default_rng(3).normal(size=8000)
    assert (regress(data).verdict, regress(data, strata="job").verdict) == ("violation", "within")


def test_a_group_of_one_is_never_within():
    result = regress(pd.concat([people(6000), people(1).assign(g="C")]))
    assert result.estimate("error_variance", "C").undefined == "only one person"
    assert result.verdict in ("inconclusive", "undefined")


def test_without_an_outcome_predictions_are_compared():
    data = people(3000).assign(p=lambda f: f.p - 20 * (f.g == "A"))
    assert regress(data, outcome=None).finding("demographic_parity").verdict == "violation"
    assert regress(data, outcome=None, min_ratio=0.5).verdict == "within"


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"p": np.inf}, {}, "finite"),
        ({}, {"prediction": None}, "`prediction`"),
        ({}, {"outcome": None, "criterion": "error_parity"}, "`outcome`"),
        ({}, {"min_ratio": 0.8}, "`tolerance`"),
        ({"p": -1.0}, {"outcome": None, "min_ratio": 0.8}, "negative"),
    ],
)
def test_bad_input(change, options, message):
    with pytest.raises(evenhand.InputError, match=message):
        regress(people().assign(**change), **options)


def test_a_salary_model_that_ignores_sex_overpredicts_for_women(shared_data):
    data = pd.read_csv(shared_data / "salaries.csv")
    features = np.c_[np.ones(len(data)), data[["age", "education_level", "hours_worked"]]]
    data["predicted"] = features @ np.linalg.lstsq(features[:10_000], data.salary[:10_000])[0]
    held_out = data[10_000:]
    result = evenhand.regression(
        held_out, group="sex", prediction="predicted", outcome="salary", reference="sex=male"
    )
    bias = (held_out.predicted - held_out.salary).groupby(held_out.sex).mean()
    assert result.gap("mean_error", "female").value == pytest.approx(bias.female - bias.male)
    assert result.finding("error_parity").verdict == "violation"


@pytest.mark.parametrize("errors", [[0, 0], [0, 1]])
def test_a_few_identical_errors_prove_nothing(errors):
    def verdict(each):
        y = np.arange(2.0 * each) % 5
        return regress({"g": ["A", "B"] * each, "y": y, "p": y + errors * each}).verdict

    assert verdict(3) == "inconclusive"
    # A model without any error has probably seen these rows.
    assert verdict(100) == ("violation" if errors[1] else "inconclusive")


def test_a_small_group_may_hide_rare_large_errors():
    def finding(small, **options):
        random = np.random.default_rng(0)
        y = random.normal(10, 3, 500 + small)
        data = {"g": ["A"] * 500 + ["B"] * small, "y": y, "p": random.normal(y, 0.2)}
        return regress(data, tolerance=0.3, **options).finding("error_parity")

    assert finding(20).verdict == "inconclusive" and "unseen_tail" in codes(finding(20))
    assert finding(100).verdict == "within"
