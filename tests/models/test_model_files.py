"""A saved model scores as its original does, or is refused by name."""

import pickle

import numpy as np
import onnx
import pandas as pd
import pytest
import skops.io
from skl2onnx import supported_converters, to_onnx
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    IsolationForest,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.svm import SVC, LinearSVC
from sklearn.utils import all_estimators

import evenhand
from evenhand.core.errors import InputError
from evenhand.models import load_model

pytestmark = pytest.mark.filterwarnings("ignore")

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0, 4, (90, 3)).astype("float32")
TABLE = pd.DataFrame(X, columns=list("abc"))
MERIT = X[:, 0] - X[:, 1] + RANDOM.normal(size=90)
# The positive class sorts first, so that taking the last would be wrong.
TWO = np.where(MERIT > 0, "Y", "no")
THREE = np.array([30, 10, 20])[np.digitize(MERIT, [-1, 1])]
PAIR = [("a", LogisticRegression()), ("b", GaussianNB())]
SMALL = {"n_estimators": 3, "max_iter": 20, "random_state": 0, "radius": 9.0}
# These take other estimators, and have tests below. A Gaussian process's export does not run.
WRAPPERS = ("MultiOutput", "OneVs", "Stacking", "Tuned", "Voting")
PLAIN = {
    name: kind()
    for name, kind in all_estimators("classifier")
    if name in supported_converters(from_sklearn=True)
    and not name.startswith((*WRAPPERS, "GaussianProcess"))
}
COMPOSED = {
    "SVC with probabilities": SVC(probability=True),
    "log loss": SGDClassifier(loss="log_loss"),
    "Huber loss": SGDClassifier(loss="modified_huber"),
    "calibrated hinge": CalibratedClassifierCV(SGDClassifier(random_state=0), cv=2),
    "one against the rest": OneVsRestClassifier(LogisticRegression()),
    "hard vote": VotingClassifier(PAIR, flatten_transform=False),
    "soft vote": VotingClassifier(PAIR, voting="soft", flatten_transform=False),
    "stack": StackingClassifier(PAIR, cv=2),
    "search": GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2),
}


def exported(fitted, folder, example=X[:1], **options):
    path = folder / "m.onnx"
    try:
        model = to_onnx(fitted, example, options=options)
    except NameError:
        # LinearSVC has no zipmap to turn on or off.
        model = to_onnx(fitted, example)
    path.write_bytes(model.SerializeToString())
    return path


def assert_as_original(path, fitted):
    found = load_model(path, inputs=list(TABLE)).predict(TABLE)
    if hasattr(fitted, "predict_proba"):
        expected = fitted.predict_proba(X)
    else:
        expected = fitted.predict(X)[:, None] == fitted.classes_
    assert found.classes == tuple(map(str, fitted.classes_))
    np.testing.assert_allclose(found.values, expected, atol=2e-4)


@pytest.mark.parametrize("name", PLAIN | COMPOSED)
@pytest.mark.newest
def test_onnx_classifiers_score_as_their_originals(name, tmp_path):
    estimator = (PLAIN | COMPOSED)[name]
    settings = {key: value for key, value in SMALL.items() if key in estimator.get_params()}
    for labels in (TWO, THREE):
        fitted = clone(estimator).set_params(**settings).fit(X, labels)
        for zipmap in (True, False):
            path = exported(fitted, tmp_path, zipmap=zipmap)
            if name == "LinearDiscriminantAnalysis" and labels is TWO:
                with pytest.raises(InputError, match=name):
                    load_model(path, inputs=list(TABLE))
            else:
                assert_as_original(path, fitted)


def test_onnx_in_double_precision_and_with_class_labels(tmp_path):
    doubles = X[:1].astype(float)
    for estimator in (TunedThresholdClassifierCV(GaussianNB(), cv=2), SGDClassifier()):
        fitted = estimator.fit(X, TWO)
        assert_as_original(exported(fitted, tmp_path, doubles, zipmap=False), fitted)
    fitted = LogisticRegression().fit(X, TWO)
    assert_as_original(exported(fitted, tmp_path, doubles, zipmap=False), fitted)
    assert_as_original(exported(fitted, tmp_path, zipmap=False, output_class_labels=True), fitted)


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (OneVsRestClassifier(SVC()), {}, "combines margins"),
        (OneVsRestClassifier(SGDClassifier()), {}, "combines margins"),
        (BaggingClassifier(LinearSVC(), 2), {}, "not probabilities"),
        (AdaBoostClassifier(SVC(), n_estimators=2), {}, "boosts or takes a vote"),
        (CalibratedClassifierCV(SVC(probability=True), cv=2), {}, "calibrates an SVC"),
        (CalibratedClassifierCV(method="isotonic", cv=2), {}, "isotonic"),
        (KNeighborsClassifier(weights="distance"), {}, "weighs neighbours"),
        (StackingClassifier(PAIR, LinearSVC(), cv=2), {}, "combines margins"),
        (GradientBoostingClassifier(n_estimators=3), {"raw_scores": True}, "not probabilities"),
        (LogisticRegression(), {"zipmap": "columns"}, "any could be the score"),
    ],
)
def test_onnx_outputs_of_unknown_meaning_are_refused(estimator, options, message, tmp_path):
    path = exported(estimator.fit(X, TWO), tmp_path, **options)
    with pytest.raises(InputError, match=message):
        load_model(path, inputs=list(TABLE)).score(TABLE)


def test_onnx_regressors_outlier_detectors_and_logits(tmp_path):
    fitted = LinearRegression().fit(X, MERIT)
    found = load_model(exported(fitted, tmp_path), inputs=list(TABLE)).score(TABLE)
    np.testing.assert_allclose(found, fitted.predict(X), atol=1e-5)
    path = tmp_path / "m.onnx"
    forest = IsolationForest(n_estimators=1, max_samples=4).fit(X)
    onnx.save(to_onnx(forest, X[:1], target_opset={"": 18, "ai.onnx.ml": 3}), path)
    with pytest.raises(InputError, match="label, scores, and any could be the score"):
        load_model(path, inputs=list(TABLE))
    header = '<ir_version: 8, opset_import: ["": 18]> net (float[N, 3] x) => (float[N, 3] y)'
    onnx.save(onnx.parser.parse_model(header + "{ y = Relu(x) }"), path)
    with pytest.raises(InputError, match="not probabilities"):
        load_model(path, inputs=list(TABLE)).predict(TABLE)


def test_the_result_says_that_a_label_is_no_probability(tmp_path):
    path = exported(SVC().fit(X, TWO), tmp_path)
    table = TABLE.assign(group=X[:, 2] > 2)
    result = evenhand.audit(table, group="group", model=path, model_input=[*"abc"], threshold=0.5)
    assert 'The score is 1 where the model m.onnx predicts "Y"' in result.setup["reading"][0]


@pytest.mark.parametrize("encoder", [OneHotEncoder(handle_unknown="ignore"), OrdinalEncoder()])
def test_onnx_pipelines_get_postcodes_as_text(encoder, tmp_path):
    trained = TABLE.assign(city=TWO[::-1], zip=np.where(MERIT > 0, "01010", "2020"))
    steps = make_pipeline(SimpleImputer(missing_values="", strategy="most_frequent"), encoder)
    encode = make_column_transformer((steps, ["city", "zip"]), remainder="passthrough")
    fitted = make_pipeline(encode, LogisticRegression()).fit(trained, TWO)
    model = load_model(exported(fitted, tmp_path, trained.head(1)))
    found = model.score(trained.astype({"zip": float}))
    np.testing.assert_allclose(found, fitted.predict_proba(trained)[:, 0], atol=1e-5)
    assert not model.warnings
    model.score(trained.assign(zip=5))
    assert 'In "zip", 90 of the 90 values' in " ".join(model.warnings.values())


@pytest.mark.parametrize("kind", [RandomForestClassifier, HistGradientBoostingClassifier])
@pytest.mark.newest
def test_the_advice_on_an_untrusted_forest_works(kind, tmp_path):
    fitted = kind(**{k: v for k, v in SMALL.items() if k in kind().get_params()}).fit(X, TWO)
    skops.io.dump(fitted, tmp_path / "m.skops")
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(fitted))
    for name in ("m.skops", "m.pkl"):
        with pytest.raises(InputError, match="Otherwise save a scikit-learn model as ONNX"):
            load_model(tmp_path / name)
    assert_as_original(exported(fitted, tmp_path), fitted)
