"""Each column reaches a model as it was in training. The oracle is the model's own prediction."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)

import evenhand
from evenhand.core.errors import InputError
from evenhand.data import open_table
from evenhand.models import load_model

RANDOM = np.random.default_rng(0)
SEX = RANDOM.choice(["f", "m"], 400)
AREA = 2 * (SEX == "m") + RANDOM.integers(0, 2, 400)
INCOME = RANDOM.normal(size=400).round(2)
GOOD = (AREA + INCOME / 2 > 1.5).astype(int)
TEXT = pd.DataFrame({"income": INCOME, "zip": np.array(["1010", "2020", "3030", "4040"])[AREA]})
ZEROS = TEXT.assign(zip=TEXT.zip.replace("1010", "01010"))
NUMBERS = TEXT.astype({"zip": int})


def one_hot():
    return OneHotEncoder(handle_unknown="ignore", sparse_output=False)


def imputer():
    return SimpleImputer(strategy="most_frequent")


def on(columns, *steps):
    return make_column_transformer((make_pipeline(*steps), columns), remainder="passthrough")


def linear(*steps):
    return make_pipeline(*steps, LogisticRegression())


def usual():
    return linear(on(["zip"], imputer(), one_hot()))


def with_square(rows):
    return rows.assign(square=rows.income**2)


def in_two_stages():
    first = make_column_transformer((imputer(), ["zip"]), (StandardScaler(), ["income"]))
    return linear(first, on([0], one_hot()))


ESTIMATORS = {
    "imputer first": usual,
    "imputer over all": lambda: linear(imputer(), on([1], one_hot())),
    "two stages": in_two_stages,
    "named stages": lambda: in_two_stages().set_output(transform="pandas"),
    "nested": lambda: linear("passthrough", make_pipeline(on(["zip"], on([0], one_hot())))),
    "union": lambda: linear(make_union(on(["zip"], imputer(), one_hot()), on([1], one_hot()))),
    "slice": lambda: linear(on(slice("zip", "zip"), one_hot())),
    "mask": lambda: linear(on([False, True], one_hot())),
    "selector": lambda: linear(on(make_column_selector("zip"), one_hot())),
    "remainder": lambda: linear(
        make_column_transformer((StandardScaler(), ["income"]), remainder=one_hot())
    ),
    "ordinal": lambda: linear(
        on(["zip"], imputer(), OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=9))
    ),
    "target": lambda: linear(on(["zip"], imputer(), TargetEncoder())),
    "own step first": lambda: linear(FunctionTransformer(with_square), on(["zip"], one_hot())),
    "own step on arrays": lambda: linear(on(["zip"], FunctionTransformer(np.array), one_hot())),
    "search": lambda: GridSearchCV(usual(), {"logisticregression__C": [1]}, cv=2),
    "calibration": lambda: CalibratedClassifierCV(usual(), cv=2),
    "threshold": lambda: FixedThresholdClassifier(usual()),
    "vote": lambda: VotingClassifier([("a", usual())], voting="soft"),
    "stack": lambda: StackingClassifier([("a", usual())], cv=2),
    "histogram": lambda: HistGradientBoostingClassifier(max_iter=5, categorical_features=["zip"]),
}


def from_csv(frame, folder):
    frame.to_csv(folder / "t.csv", index=False)
    with open_table(folder / "t.csv") as table:
        return table.to_pandas()


def assert_same(model, frame, expected):
    np.testing.assert_allclose(model.score(frame), expected, atol=1e-6)
    assert not model.warnings


@pytest.mark.parametrize("name", ESTIMATORS)
def test_postcodes_learnt_as_text_reach_the_encoder_as_text(name):
    estimator = ESTIMATORS[name]().fit(ZEROS, GOOD)
    expected = estimator.predict_proba(ZEROS)[:, 1]
    for table in (ZEROS, NUMBERS, NUMBERS.astype({"zip": float})):
        assert_same(load_model(estimator), table[["zip", "income"]], expected)


def test_a_frozen_pipeline_and_one_fitted_on_an_array():
    frozen = CalibratedClassifierCV(FrozenEstimator(usual().fit(TEXT, GOOD))).fit(TEXT, GOOD)
    assert_same(load_model(frozen), NUMBERS, frozen.predict_proba(TEXT)[:, 1])
    unnamed = linear(on([1], imputer(), one_hot())).fit(TEXT.to_numpy(), GOOD)
    expected = unnamed.predict_proba(TEXT.to_numpy())[:, 1]
    assert_same(load_model(unnamed, inputs=list(TEXT)), NUMBERS, expected)


@pytest.mark.parametrize(
    ("trained", "written"),
    [
        (TEXT.assign(zip=TEXT.zip.mask(INCOME > 1)), None),
        (NUMBERS, ZEROS),
        (TEXT, ZEROS),
        (TEXT.assign(zip=np.where(AREA > 1, "TRUE", "FALSE")), None),
        (TEXT.assign(zip=np.where(AREA > 1, " North", " South")), None),
        (TEXT.assign(zip=np.where(AREA > 1, "1.50", "2.0")), None),
    ],
    ids=["blanks", "as numbers", "zeros dropped", "truth values", "spaces", "decimals"],
)
def test_what_reading_a_file_changes_is_undone(trained, written, tmp_path):
    estimator = usual().fit(trained, GOOD)
    table = from_csv(trained if written is None else written, tmp_path)
    assert_same(load_model(estimator), table, estimator.predict_proba(trained)[:, 1])


def test_a_step_that_makes_text_of_numbers_is_still_given_numbers():
    band = FunctionTransformer(lambda rows: rows.map({0: "0", 1: "1", 2: "2+", 3: "2+"}.get))
    trained = TEXT.assign(zip=AREA)
    estimator = linear(on(["zip"], band, one_hot())).fit(trained, GOOD)
    assert_same(load_model(estimator), trained, estimator.predict_proba(trained)[:, 1])


def test_a_number_that_could_be_either_of_two_codes_is_refused():
    estimator = usual().fit(TEXT.assign(zip=np.where(AREA > 1, "07", "007")), GOOD)
    with pytest.raises(InputError, match='"zip" holds 7, and the model learnt "007", "07"'):
        load_model(estimator).score(TEXT.assign(zip=7))


def test_the_violation_is_found_from_a_file(tmp_path):
    TEXT.assign(sex=SEX).to_csv(tmp_path / "t.csv", index=False)
    model = usual().fit(TEXT, GOOD)
    result = evenhand.audit(tmp_path / "t.csv", group="sex", model=model, threshold=0.5)
    assert result.findings[0].verdict == "violation"


@pytest.mark.parametrize(
    ("analysis", "options"),
    [
        ("audit", {"group": "sex", "threshold": 0.5}),
        ("scan", {"feature": "sex", "threshold": 0.5}),
        ("ranking", {"group": "sex"}),
        ("regression", {"group": "sex", "outcome": "income"}),
        ("compare", {"group": "sex"}),
        ("individual", {"feature": "income"}),
        ("counterfactual", {"protected": "sex", "graph": "sex -> zip -> Y; income -> Y"}),
    ],
)
def test_every_analysis_warns_of_values_that_the_model_does_not_know(analysis, options):
    model = load_model(usual().fit(TEXT, GOOD))
    for table, count in ((TEXT.assign(zip="N" + TEXT.zip), 1), (NUMBERS, 0)):
        result = getattr(evenhand, analysis)(table.assign(sex=SEX), model=model, **options)
        said = [warning for warning in result.warnings if "unknown to it" in warning]
        assert len(said) == count
        assert all('In "zip"' in warning and '"N1010"' in warning for warning in said)


def test_a_category_that_was_read_as_missing_is_pointed_out(tmp_path):
    trained = TEXT.assign(zip=TEXT.zip.replace("1010", "?"))
    model = load_model(usual().fit(trained, GOOD))
    model.score(from_csv(trained, tmp_path))
    assert '--not-missing "?"' in " ".join(model.warnings.values())


def light():
    return lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)


def extreme(**settings):
    return xgboost.XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1, **settings)


def saved_forms(fitted, folder):
    """The estimator, its Booster, and each file that it writes."""
    is_light = hasattr(fitted, "booster_")
    booster = fitted.booster_ if is_light else fitted.get_booster()
    paths = [folder / name for name in (["m.txt"] if is_light else ["m.json", "m.ubj"])]
    for path in paths:
        (booster if is_light else fitted).save_model(path)
    return [fitted, booster, *paths]


@pytest.mark.parametrize("make", [light, extreme])
@pytest.mark.parametrize(
    "postcodes",
    [
        pd.Categorical(NUMBERS.zip),
        pd.Categorical(ZEROS.zip),
        pd.Categorical(NUMBERS.zip.mask(INCOME > 1).astype("Int64"), [4040, 1010, 3030, 2020]),
        pd.Categorical(NUMBERS.zip, ordered=True),
    ],
    ids=["integers", "text", "own order and blanks", "ordered"],
)
def test_boosters_fitted_on_categories(make, postcodes, tmp_path):
    trained = TEXT.assign(zip=postcodes, **{"sex (stated)": pd.Categorical(SEX)})
    fitted = make().fit(trained, GOOD)
    expected = fitted.predict_proba(trained)[:, 1]
    table = from_csv(trained, tmp_path).iloc[:, ::-1]
    # In part of a table, the categories present would have other codes.
    some = AREA % 2 == 1
    for form in saved_forms(fitted, tmp_path):
        assert_same(load_model(form), table, expected)
        assert_same(load_model(form), table[some], expected[some])


@pytest.mark.parametrize("make", [light, extreme])
def test_boosters_inside_wrappers_and_on_arrays(make, tmp_path):
    trained = NUMBERS.astype({"zip": "category"})
    wrapped = CalibratedClassifierCV(make_pipeline(make()), cv=2).fit(trained, GOOD)
    assert_same(load_model(wrapped), NUMBERS, wrapped.predict_proba(trained)[:, 1])
    fitted = make().fit(NUMBERS.to_numpy(), GOOD)
    for form in saved_forms(fitted, tmp_path):
        with pytest.raises(InputError, match="2 unnamed columns"):
            load_model(form)
        expected = fitted.predict_proba(NUMBERS.to_numpy())[:, 1]
        assert_same(load_model(form, inputs=list(NUMBERS)), NUMBERS, expected)


def test_lightgbm_with_codes_declared_categorical(tmp_path):
    trained = NUMBERS.assign(sex=pd.Categorical(SEX))
    fitted = light().fit(trained, GOOD, categorical_feature=["zip", "sex"])
    for form in saved_forms(fitted, tmp_path):
        assert_same(load_model(form), NUMBERS.assign(sex=SEX), fitted.predict_proba(trained)[:, 1])


def test_xgboost_files_keep_class_probabilities_and_early_stopping(tmp_path):
    fitted = extreme(objective="multi:softmax", early_stopping_rounds=1)
    fitted.fit(NUMBERS, AREA, eval_set=[(NUMBERS, 3 - AREA)], verbose=False)
    assert fitted.best_iteration + 1 < fitted.get_booster().num_boosted_rounds()
    for path in saved_forms(fitted, tmp_path)[2:]:
        found = load_model(path).predict(NUMBERS).values
        np.testing.assert_allclose(found, fitted.predict_proba(NUMBERS), atol=1e-6)


def test_damaged_and_doubtful_booster_files(tmp_path):
    fitted = light().fit(NUMBERS, GOOD)
    path = saved_forms(fitted, tmp_path)[-1]
    whole = path.read_bytes()
    path.write_bytes(whole.replace(b"\n", b"\r\n"))
    assert_same(load_model(path), NUMBERS, fitted.predict_proba(NUMBERS)[:, 1])
    for content, message in ((whole[:900], "cut short"), (b"{}", "not a kind of model file")):
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            load_model(path)
    codes = xgboost.DMatrix(
        np.c_[AREA], GOOD, feature_names=["zip"], feature_types=["c"], enable_categorical=True
    )
    with pytest.raises(InputError, match='does not record the categories of "zip"'):
        load_model(xgboost.train({"nthread": 1}, codes, 1))
