"""Each way in which reading a library's model can go wrong, against that library's predictions."""

from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, linear_model, neighbors, preprocessing, tree
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from small_models import (
    EXTREME,
    LIGHT,
    brute_change,
    fitted,
    question_of,
    raw_scores,
    scores,
)

import evenhand
from evenhand.models import load_model
from evenhand.models.structure import ReadableModel, domain_of, plain_model

_, TABLE, GRID = fitted("exponential", 0)
OUTCOME = (TABLE.pay + 3 * TABLE.sex * (TABLE.age > 4) > 1).astype(int)


def change(model, data=None, **options):
    return evenhand.certify(data, model=model, protected="sex", **options).estimate(
        "largest_change"
    )


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(
    "last",
    [
        lightgbm.LGBMRegressor(**LIGHT),
        xgboost.XGBRegressor(**EXTREME),
        tree.DecisionTreeRegressor(),
    ],
    ids=lambda last: type(last).__name__,
)
def test_a_cut_is_the_very_float_at_which_the_library_turns(last, scaled):
    """This covers < against <=, 32-bit thresholds and inputs, and a scaler before them."""
    table = pd.DataFrame({"x": np.repeat([0.1, 0.7, 16_777_300.3], 20)})
    model = make_pipeline(*[preprocessing.StandardScaler()] * scaled, last)
    model.fit(table[: 40 if scaled else 60], np.repeat([0, 1, 3], 20)[: 40 if scaled else 60])
    cuts = ReadableModel(load_model(model)).cuts["x"]
    assert len(cuts) == 2 - scaled
    before, at, after = (
        model.predict(pd.DataFrame({"x": x}))
        for x in (np.nextafter(cuts, -np.inf), cuts, np.nextafter(cuts, np.inf))
    )
    assert (before == at).all() and (at != after).all()


@pytest.mark.parametrize(
    "model",
    [
        lightgbm.LGBMRegressor(**LIGHT),
        xgboost.XGBRegressor(**EXTREME),
        tree.DecisionTreeRegressor(),
        ensemble.HistGradientBoostingRegressor(max_iter=5),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_change_only_where_a_value_is_missing_is_found_though_the_table_has_none(model):
    past = pd.concat([GRID, GRID.assign(pay=np.nan)])
    model.fit(past, past.pay.isna() * past.sex * 2)
    result = evenhand.certify(GRID, model=model, protected="sex")
    pair = pd.DataFrame({"sex": [0, 1], "age": 0, "pay": np.nan})
    assert result.verdict == "violation"
    assert result.estimates[0].low == pytest.approx(np.diff(model.predict(pair))[0])


def test_integer_codes_split_as_categories():
    table = pd.concat([GRID] * 3)
    target = table.sex * table.age.isin([1, 4, 8]) + table.age % 2
    model = lightgbm.LGBMRegressor(**LIGHT).fit(table, target, categorical_feature=["age"])
    wider = pd.concat([GRID, GRID.assign(age=77.0), GRID.assign(age=np.nan)])
    assert change(model).low == pytest.approx(brute_change(wider, model.predict(wider), ["sex"]))


@pytest.mark.parametrize("kind", ["xgboost", "xgboost counts", "boosting", "histograms", "forest"])
def test_the_base_score_the_average_and_the_rounding_of_the_sum(kind):
    model, table, grid = fitted(kind, 5)
    question = question_of(model, table)
    plain, reading = question.plain, question.reading
    ours = plain.scores(reading.matrix(plain.columns, reading.respelt(grid)))
    assert ours == pytest.approx(raw_scores(kind, model, grid), abs=1e-5)
    assert np.abs(ours - reading.raw(grid)).max() <= plain.rounding < 1e-5
    assert (plain.base != 0) == (kind != "forest")


def test_a_tolerance_inside_the_librarys_rounding_is_not_passed():
    model = xgboost.XGBClassifier(**EXTREME).fit(TABLE, OUTCOME)
    found = change(model)
    assert 1e-7 < found.high - found.low < 1e-4
    verdicts = [
        evenhand.certify(model=model, protected="sex", tolerance=limit).verdict
        for limit in (found.low - 1e-9, found.low + 1e-8, found.high)
    ]
    assert verdicts == ["violation", "inconclusive", "within"]


def test_early_stopping_is_followed_as_each_class_follows_it(tmp_path):
    noisy = OUTCOME ^ (np.random.default_rng(0).random(300) < 0.3)
    given = {"X": TABLE[:150], "y": noisy[:150]}
    held = [(TABLE[150:], noisy[150:])]
    extreme = xgboost.XGBClassifier(**EXTREME | {"n_estimators": 40}, early_stopping_rounds=4)
    extreme.fit(**given, eval_set=held, verbose=False).save_model(tmp_path / "m.json")
    assert extreme.best_iteration + 1 < extreme.get_booster().num_boosted_rounds()
    light = lightgbm.train(
        {"objective": "binary", "verbose": -1, "num_threads": 1, "learning_rate": 0.5},
        lightgbm.Dataset(*given.values()),
        valid_sets=[lightgbm.Dataset(*held[0])],
        callbacks=[lightgbm.early_stopping(4, verbose=False)],
        keep_training_booster=True,
    )
    assert light.best_iteration < light.num_trees()
    margins = extreme.predict(GRID, output_margin=True)
    for model, raw in [
        (extreme, margins),
        (tmp_path / "m.json", margins),
        (light, light.predict(GRID, raw_score=True)),
    ]:
        truth = brute_change(GRID, raw, ["sex"])
        assert change(model, GRID).low == pytest.approx(truth, abs=1e-6)


def test_the_first_of_two_classes_and_one_of_a_forests_many():
    model = lightgbm.LGBMClassifier(**LIGHT).fit(TABLE, OUTCOME)
    result = evenhand.certify(TABLE, model=model, protected="sex", target_class=0, row=1)
    both = 1 - scores(model, pd.concat([TABLE[:1]] * 2).assign(sex=[0.0, 1.0]))
    assert result.estimate("highest_score").value == pytest.approx(both.max())
    forest = ensemble.RandomForestClassifier(3, max_depth=4, random_state=0)
    forest.fit(TABLE, OUTCOME + (TABLE.age > 6))
    truth = brute_change(GRID, forest.predict_proba(GRID)[:, 1], ["sex"])
    assert change(forest, GRID, target_class=1).high == pytest.approx(truth)
    with pytest.raises(evenhand.InputError, match="target_class"):
        change(forest)


def on_jobs(*steps):
    return make_column_transformer((make_pipeline(*steps), ["job"]), remainder="passthrough")


@pytest.mark.parametrize(
    "steps",
    [
        (
            on_jobs(preprocessing.OrdinalEncoder()),
            ensemble.HistGradientBoostingClassifier(max_iter=4, categorical_features=[0]),
        ),
        (on_jobs(preprocessing.TargetEncoder()), xgboost.XGBClassifier(**EXTREME)),
        (
            on_jobs(preprocessing.OneHotEncoder(max_categories=3)),
            SelectKBest(k=4),
            LinearDiscriminantAnalysis(),
        ),
        (
            on_jobs(
                SimpleImputer(strategy="constant", fill_value="?"), preprocessing.OneHotEncoder()
            ),
            linear_model.SGDClassifier("log_loss", alpha=0.1, random_state=0),
        ),
        (
            on_jobs(preprocessing.OneHotEncoder()),
            GridSearchCV(linear_model.LogisticRegression(), {"C": [1]}, cv=2),
        ),
    ],
    ids=lambda steps: type(steps[-1]).__name__,
)
def test_encoders_selectors_and_searches_before_the_model(steps):
    _, table, grid = fitted("boosting", 2)
    outcome = (table.sex + table.job.isin(["cook"]) + table.age / 9 > 1.2).astype(int)
    if "constant" in str(steps):
        table.loc[:30, "job"], grid = np.nan, pd.concat([grid, grid.assign(job=np.nan)])
    model = make_pipeline(*steps).fit(table, outcome)
    result = evenhand.certify(table, model=model, protected=["job", "sex"])
    truth = brute_change(grid, raw_scores("", model, grid), ["job", "sex"])
    assert result.estimate("largest_change").high == pytest.approx(truth, abs=1e-4)
    assert evenhand.verify(result, model=model).valid


@pytest.mark.parametrize(
    "model",
    [
        lightgbm.LGBMRegressor(**LIGHT),
        xgboost.XGBRegressor(**EXTREME),
        linear_model.PoissonRegressor(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_booleans_narrow_floats_spaced_names_and_arrays(model):
    table = GRID.astype({"sex": bool, "pay": "float32"}).rename(columns={"age": "age now"})
    target = 1 + GRID.sex * (GRID.age > 4) + GRID.pay**2 / 9
    for given, more in ((table, {}), (table.to_numpy(float), {"model_input": list(table)})):
        own = model.fit(given, target).predict(given)
        options = {"protected": "sex", "threshold": 1.7, "vary": {"age now": 1}}
        result = evenhand.certify(table, model=model, **options, **more)
        sides = pd.Series(own >= 1.7).groupby([GRID.age, GRID.pay]).nunique()
        assert result.estimate("decision_fixed").value == pytest.approx((sides == 1).mean())
        assert evenhand.verify(result, model=model, data=table).valid


class Clipped(linear_model.Ridge):
    pass


def squared(truth, predicted):
    return predicted - truth, np.ones(len(truth))


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (
            make_pipeline(preprocessing.PolynomialFeatures(), linear_model.Ridge()),
            "PolynomialFeatures",
        ),
        (
            make_pipeline(preprocessing.FunctionTransformer(np.exp), linear_model.Ridge()),
            "FunctionT",
        ),
        (make_pipeline(preprocessing.MinMaxScaler(clip=True), linear_model.Ridge()), "clips"),
        (lightgbm.LGBMRegressor(**LIGHT, linear_tree=True), "linear_tree"),
        (lightgbm.LGBMRegressor(**LIGHT, objective=squared), "custom"),
        (lightgbm.LGBMRegressor(**LIGHT, reg_sqrt=True), "sqrt"),
        (lightgbm.LGBMClassifier(**LIGHT), "3 classes"),
        (xgboost.XGBClassifier(**EXTREME), "3 classes"),
        (xgboost.XGBRegressor(**EXTREME, booster="dart"), "dart"),
        (xgboost.XGBRegressor(**EXTREME, objective=squared), "custom"),
        (
            ensemble.GradientBoostingRegressor(n_estimators=2, init=linear_model.Ridge()),
            "init .* Ridge",
        ),
        (linear_model.LogisticRegression(), "3 classes"),
        (neighbors.KNeighborsRegressor(), "KNeighborsRegressor"),
        (Clipped(), "Clipped"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_read_exactly_is_refused_by_name(model, named):
    model.fit(TABLE, OUTCOME + (TABLE.age > 6))
    with pytest.raises(evenhand.InputError, match=f"{named}.*cannot be read exactly"):
        change(model, TABLE)


def test_a_misreading_on_a_threshold_is_caught_at_load():
    reading = ReadableModel(load_model(xgboost.XGBRegressor(**EXTREME).fit(TABLE, OUTCOME)))
    reading.learner = replace(reading.learner, cast=np.asarray)
    reading.cuts = {name: cuts + 1e-6 for name, cuts in reading.cuts.items()}
    with pytest.raises(evenhand.InputError, match="cannot be read exactly"):
        plain_model(reading, domain_of(reading, None, {}, {}))
    reading = ReadableModel(reading.model)
    reading.learner = replace(reading.learner, cast=np.asarray)
    with pytest.raises(evenhand.InputError, match="where its structure gives"):
        plain_model(reading, domain_of(reading, None, {}, {}))
