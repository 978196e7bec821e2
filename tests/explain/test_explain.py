"""Parts of a gap: against statsmodels, the boosters, brute force and simulation."""

from itertools import permutations

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xgboost
from pytest import approx
from result_codes import warned
from scipy.sparse import csr_array
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from statsmodels.stats.oaxaca import OaxacaBlinder
from worlds.explain import table as world

import evenhand
from evenhand.stats.arrays import critical_value
from evenhand.stats.decomposition import oaxaca_blinder
from evenhand.stats.design import SurveyDesign
from evenhand.stats.moments import Moments, Powers

AGAINST_A = {"group": "g", "reference": "g=a"}


def people(size=1500):
    table = pd.DataFrame(world(np.random.default_rng(0), 0.4, size, "curved"))
    table["z"] = np.random.default_rng(1).normal(size=size)
    return table.assign(job="job " + table.job, d=table.y > 1, pay=np.exp(10 + table.y / 5))


def parts(result):
    return {gap.feature: gap.value for gap in result.gaps if gap.metric == "gap_contribution"}


def gap_in(values, table):
    return values[table.g == "b"].mean(axis=0) - values[table.g == "a"].mean(axis=0)


def jobs(*rows):
    cells = [(s, j, h, n) for s, j, yes, of in rows for h, n in ((1, yes), (0, of - yes))]
    table = pd.DataFrame(cells, columns=["sex", "job", "hired", "n"])
    return evenhand.explain(table, group="sex", decision="hired", feature="job", count="n")


@pytest.mark.parametrize("is_function", [True, False])
def test_a_linear_model_has_parts_of_1_0_and_0(is_function):
    x = np.random.default_rng(0).normal(size=(200, 3))
    table = pd.DataFrame(np.vstack([x, x + np.array([0.5, 3, 0])]), columns=["x1", "x2", "x3"])

    def function(rows):
        return 2 * rows.x1 + 0 * rows.x2 + rows.x3

    model = function if is_function else LinearRegression().fit(table, function(table))
    table["g"] = np.repeat(["a", "b"], 200)
    result = evenhand.explain(table, **AGAINST_A, model=model, feature=["x1", "x2", "x3"])
    assert parts(result) == approx({"x1": 1, "x2": 0, "x3": 0}, abs=1e-9)
    reveals = {r["feature"]: r["reveals_group"] for r in result.table("contributions").records()}
    assert reveals["x2"] > 0.95 > 0.6 > reveals["x3"]


def test_the_job_accounts_for_the_whole_gap():
    result = jobs(("f", 1, 12, 20), ("m", 1, 48, 80), ("f", 2, 16, 80), ("m", 2, 4, 20))
    assert result.gap("raw_gap", "f").value == approx(-0.24)
    assert parts(result) == approx({"job": -0.24})
    for metric in ("adjusted_gap", "doubly_robust_gap"):
        assert result.gap(metric, "f").value == approx(0, abs=1e-12)


@pytest.mark.parametrize("names", [("x", "y", "z"), (1, 2, 3)])
def test_with_no_shared_job_the_adjusted_gap_is_undefined(names):
    result = jobs(("f", names[0], 12, 50), ("m", names[1], 48, 80), ("m", names[2], 40, 80))
    assert result.gap("raw_gap", "f").value < 0
    for metric in ("adjusted_gap", "doubly_robust_gap", "gap_contribution"):
        gap = result.gap(metric, "f")
        assert (gap.value, gap.undefined) == (None, 'no value of "job" holds people of both groups')
    assert result.table("overlap").records()[0]["not_comparable"] == 50


def test_it_agrees_with_statsmodels_whatever_the_base_level():
    table = people()
    result = evenhand.explain(table, **AGAINST_A, amount="pay", log=True, feature=["job", "x"])
    for base in ("job 0", "job 2"):
        x = pd.get_dummies(table.job).drop(columns=base).assign(x=table.x, b=table.g == "b") * 1.0
        fit = sm.OLS(np.log(table.pay), sm.add_constant(x)).fit(cov_type="HC3", use_t=True)
        each = gap_in(x, table) * fit.params
        assert parts(result) == approx({"job": each.filter(like="job").sum(), "x": each.x})
    adjusted, raw = (result.gap(metric, "b") for metric in ("adjusted_gap", "raw_gap"))
    assert (adjusted.low, adjusted.high) == approx(tuple(fit.conf_int().loc["b"]), abs=1e-4)
    theirs = OaxacaBlinder(np.log(table.pay), x, "b", hasconst=False).two_fold().params
    ours = adjusted.value, result.gap("explained_gap", "b").value, raw.value
    assert np.array(ours) * np.sign(raw.value) == approx(np.array(theirs))

    own, other = table.pay[table.g == "b"], table.pay[table.g == "a"]
    (row,), (cost,) = (result.table(name).records() for name in ("amounts", "cost_of_closing"))
    assert row["median_gap"] == approx(own.median() / other.median() - 1)
    assert cost["cost"] == approx((own * np.exp(-fit.params.b) - own).sum())
    bands = pd.crosstab(table.g, pd.qcut(table.pay, 4), normalize="columns").loc["b"]
    assert list(result.table("quartile_bands").rows[1][1:]) == approx(list(bands))


def test_features_that_say_the_same_get_no_part_of_their_own():
    table = people().assign(floor=lambda t: t.job.isin(["job 0", "job 1"]))
    result = evenhand.explain(table, **AGAINST_A, amount="y", feature=["job", "floor", "x"])
    plain = evenhand.explain(table, **AGAINST_A, amount="y", feature=["job", "x"])
    assert parts(result) == {"job": None, "floor": None, "x": approx(parts(plain)["x"])}
    assert result.gap("adjusted_gap", "b").value == approx(plain.gap("adjusted_gap", "b").value)


def test_people_with_nobody_comparable_are_counted_and_stop_a_pass():
    table = people(3000)
    alone = (table.g == "b") & (table.z > 0)
    table = table.assign(job=table.job.mask(alone, "own"), y=table.y - 50 * alone)
    result = evenhand.explain(table, **AGAINST_A, amount="y", feature=["job", "x"], tolerance=2)
    assert result.table("overlap").records()[0]["not_comparable"] == approx(alone.sum(), abs=15)
    assert result.gap("doubly_robust_gap", "b").value == approx(-0.4, abs=0.15)
    assert result.verdict == "inconclusive"


def test_a_curved_effect_misleads_the_linear_gap_and_not_the_doubly_robust_one():
    random = np.random.default_rng(0)
    is_b = random.random(4000) < 0.4
    x = random.normal(0, np.where(is_b, 0.6, 1))
    table = {"g": np.where(is_b, "b", "a"), "x": x, "y": x * x + random.normal(size=4000)}
    result = evenhand.explain(table, **AGAINST_A, amount="y", feature="x", tolerance=0.2)
    assert result.gap("adjusted_gap", "b").high < -0.4
    assert result.verdict == "within"
    assert "linear_misfit" in warned(result)


@pytest.mark.parametrize("is_survey", [False, True])
def test_the_linear_intervals_cover(is_survey):
    random, held, found, runs = np.random.default_rng(0), np.zeros(3), 0, 300
    for _ in range(runs):
        unit = random.integers(0, 50, 300) if is_survey else np.arange(300)
        group = (random.random(300) < 0.3) * 1
        x = random.normal(0.5 * group) + 0.5 * random.normal(size=300)[unit] * group
        y = 2 * x - group + random.normal(0, 1 + group) + random.normal(size=300)[unit] * group / 2
        w = random.uniform(1, 4, 300) if is_survey else np.ones(300)
        design = SurveyDesign(group, 2, np.ones(300), w, w * w, unit if is_survey else None)
        value, variance, df = np.transpose(oaxaca_blinder(design, y, [csr_array(x[:, None])]))
        reach = critical_value(0.025, df) * np.sqrt(variance)
        held, found = held + (abs(value - [1, 1, -1]) <= reach), found + (value[2] < -reach[2])
    assert (held / runs > 0.925).all()
    assert found / runs > 0.85


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_booster_gives_its_own_contributions(library, tmp_path):
    table = people()
    x = table[["job", "x", "z"]].astype({"job": "category"})
    if library == "lightgbm":
        model = lightgbm.LGBMClassifier(n_estimators=15, verbose=-1, n_jobs=1).fit(x, table.d)
        theirs, booster = model.predict(x, pred_contrib=True), model.booster_
    else:
        model = xgboost.XGBClassifier(n_estimators=15, enable_categorical=True, n_jobs=1)
        booster = model.fit(x, table.d).get_booster()
        theirs = booster.predict(xgboost.DMatrix(x, enable_categorical=True), pred_contribs=True)
    booster.save_model(path := tmp_path / "model.json")
    expected = dict(zip(x, gap_in(theirs, table), strict=False))
    for given in (model, path):
        result = evenhand.explain(table, **AGAINST_A, model=given, outcome="d")
        assert (parts(result), result.setup["scale"]) == (approx(expected, abs=1e-5), "log-odds")
        assert sum(parts(result).values()) == approx(result.gap("raw_gap", "b").value)
    other = evenhand.explain(table, **AGAINST_A, model=model, target_class=model.classes_[0])
    assert parts(other)["job"] == approx(-expected["job"], abs=1e-5)
    rows = {row["feature"]: row for row in result.table("contributions").records()}
    assert rows["x"]["accuracy_without"] < rows["z"]["accuracy_without"]


def test_a_pipelines_parts_belong_to_the_users_columns():
    table = people()
    coding = make_column_transformer((OneHotEncoder(), ["job"]), (StandardScaler(), ["x", "z"]))
    model = make_pipeline(coding, LogisticRegression()).fit(table[["job", "x", "z"]], table.d)
    each = gap_in(model[0].transform(table), table) * model[1].coef_[0]
    result = evenhand.explain(table, **AGAINST_A, model=model)
    assert parts(result) == approx({"job": each[:4].sum(), "x": each[4], "z": each[5]})
    few = evenhand.explain(table, **AGAINST_A, model=model, max_people=600, feature="job")
    assert set(parts(few)) == {"job", "(other columns)"}
    gap = few.gap("gap_contribution", "b", feature="job")
    assert gap.low < parts(result)["job"] < gap.high
    assert "600 of the 1,500" in str(few)


def test_sampled_parts_add_up_and_their_intervals_hold_the_exact_values():
    table = people(300).assign(w=lambda t: t.job.str[-1].astype(float))
    x = table[["x", "z", "w"]]
    model = make_pipeline(PolynomialFeatures(3), LinearRegression()).fit(x, x.x * (x.z + 1) * x.w)
    own, background = np.repeat(x.to_numpy(), 300, axis=0), np.tile(x.to_numpy(), (300, 1))
    exact = np.zeros((300, 3))
    for order in permutations(range(3)):
        for step, at in enumerate(order):
            mixed = (
                np.where(np.isin(range(3), order[:n]), own, background) for n in (step, step + 1)
            )
            before, after = (m[:, 0] * (m[:, 1] + 1) * m[:, 2] for m in mixed)
            exact[:, at] += (after - before).reshape(300, 300).mean(axis=1) / 6
    result = evenhand.explain(table, **AGAINST_A, model=model)
    assert sum(parts(result).values()) == approx(result.gap("raw_gap", "b").value)
    for name, truth in zip(x, gap_in(exact, table), strict=True):
        gap = result.gap("gap_contribution", "b", feature=name)
        assert (gap.method, gap.low < truth < gap.high) == ("sampled shapley", True)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"amount": "y", "feature": "x", "log": True}, "no logarithm"),
        ({"amount": "y", "feature": "g"}, "cannot be held fixed"),
        ({"amount": "y", "decision": "d", "feature": "x"}, "exactly one"),
    ],
)
def test_bad_usage_is_named(options, said):
    with pytest.raises(evenhand.InputError, match=said):
        evenhand.explain(people(100), group="g", **options)


def test_it_is_a_plan_step_with_a_waterfall(tmp_path):
    people(300).to_csv(tmp_path / "t.csv", index=False)
    step = 'kind = "explain"\ngroup = "g"\ndecision = "d"\nfeature = ["job"]\n'
    (tmp_path / "p.toml").write_text(f'data = "t.csv"\n[[analysis]]\n{step}')
    evenhand.run(tmp_path / "p.toml", html=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert page.count('<rect class="whole"') == 1
    assert page.count("not to cause it or to justify it") == 1


@pytest.mark.parametrize("size", [4, 300])
def test_columns_that_are_summed_together_get_the_intervals_that_each_gets_alone(size):
    random = np.random.default_rng(0)
    weight, values = random.lognormal(size=size), random.lognormal(size=(size, 3)) + 1e6
    values[:, 2] = np.arange(size) % 2
    design = SurveyDesign(np.arange(size) % 2, 2, np.ones(size), weight, weight**2)
    for column, together in zip(values.T, Moments.of_columns(design, values), strict=True):
        alone = Moments(design, Powers.of_constant(column, weight, weight**2)).mean()
        for name in ("values", "variances", "df"):
            assert getattr(together.mean(), name) == approx(getattr(alone, name), rel=1e-7)
