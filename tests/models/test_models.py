import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from evenhand.core.errors import InputError
from evenhand.models import load_model, load_reference

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "credit score": RANDOM.normal(size=200),
        "debt": RANDOM.normal(size=200),
        "city": RANDOM.choice(["Oslo", "Lima"], 200),
    }
)
NUMBERS = FRAME[["credit score", "debt"]]
LABELS = np.where(
    FRAME["credit score"] - FRAME.debt / 2 + (FRAME.city == "Oslo") > 0, "yes", "zero"
)
SHUFFLED = FRAME[["city", "debt", "credit score"]].assign(extra=1)


@pytest.fixture(scope="module")
def pipeline():
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["city"]), remainder="passthrough"
    )
    return make_pipeline(encode, LogisticRegression()).fit(FRAME, LABELS)


def test_column_order_and_class_order_are_respected(pipeline):
    model = load_model(pipeline)
    expected = pipeline.predict_proba(FRAME)
    np.testing.assert_array_equal(model.score(SHUFFLED), expected[:, 0])
    np.testing.assert_array_equal(model.score(SHUFFLED, "zero"), expected[:, 1])
    with pytest.raises(InputError, match="it has yes, zero"):
        model.score(FRAME, "no")
    with pytest.raises(InputError, match=r'"debt" that the table lacks; is it "debts"'):
        model.score(FRAME.rename(columns={"debt": "debts"}))


def test_codes_learnt_as_text_are_passed_as_text():
    codes = pd.DataFrame({"zip": np.where(LABELS == "yes", 1010, 2020)})
    steps = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    steps.fit(codes.astype(str), LABELS)
    expected = steps.predict_proba(codes.astype(str))[:, 0]
    np.testing.assert_array_equal(load_model(steps).score(codes), expected)


def test_estimators_without_names_or_probabilities():
    regression = LinearRegression().fit(NUMBERS.to_numpy(), FRAME.debt)
    with pytest.raises(InputError, match="2 unnamed columns"):
        load_model(regression)
    found = load_model(regression, inputs=list(NUMBERS)).score(SHUFFLED)
    np.testing.assert_allclose(found, FRAME.debt)
    classifier = RidgeClassifier().fit(NUMBERS, LABELS)
    assert (load_model(classifier).score(FRAME) == (classifier.predict(NUMBERS) == "yes")).all()


def test_lightgbm_with_categories():
    import lightgbm

    typed = FRAME.astype({"city": "category"})
    booster = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1).fit(typed, LABELS)
    expected = booster.predict_proba(typed)
    np.testing.assert_array_equal(load_model(booster).predict(SHUFFLED, 1000).values, expected)
    np.testing.assert_array_equal(load_model(booster.booster_).score(SHUFFLED), expected[:, 1])


def test_skops_and_pickle_files(pipeline, tmp_path):
    import skops.io

    simple = LogisticRegression().fit(NUMBERS, LABELS)
    skops.io.dump(simple, tmp_path / "m.skops")
    model = load_model(tmp_path / "m.skops")
    np.testing.assert_array_equal(model.predict(SHUFFLED).values, simple.predict_proba(NUMBERS))
    skops.io.dump([simple, load_model], tmp_path / "odd.skops")
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(pipeline))
    for name in ("m.pkl", "odd.skops"):
        with pytest.raises(InputError, match="--allow-pickle"):
            load_model(tmp_path / name)
    pickled = load_model(tmp_path / "m.pkl", allow_pickle=True)
    np.testing.assert_array_equal(pickled.predict(FRAME).values, pipeline.predict_proba(FRAME))
    assert pickled.fingerprint != model.fingerprint


@pytest.mark.parametrize("zipmap", [True, False])
def test_onnx_files(pipeline, tmp_path, zipmap):
    from skl2onnx import to_onnx

    path = tmp_path / "m.onnx"
    single = FRAME.head(1).astype(dict.fromkeys(NUMBERS, "float32"))
    path.write_bytes(to_onnx(pipeline, single, options={"zipmap": zipmap}).SerializeToString())
    expected = pipeline.predict_proba(FRAME)[:, 0]
    np.testing.assert_allclose(load_model(path).score(SHUFFLED), expected, atol=1e-5)

    matrix = NUMBERS.to_numpy(np.float32)
    simple = LogisticRegression().fit(matrix, LABELS)
    path.write_bytes(to_onnx(simple, matrix[:1], options={"zipmap": zipmap}).SerializeToString())
    with pytest.raises(InputError, match="--model-input"):
        load_model(path)
    found = load_model(path, inputs=list(NUMBERS)).score(SHUFFLED)
    np.testing.assert_allclose(found, simple.predict_proba(matrix)[:, 0], atol=1e-5)


def test_functions_are_called_in_batches_and_cannot_disturb_the_table(capsys):
    sizes, before = [], FRAME.copy()

    def careless(rows):
        sizes.append(len(rows))
        print("scoring")
        rows["debt"] *= 2
        return rows.debt.sort_values()

    found = load_model(careless).predict(FRAME, batch_size=80).score()
    np.testing.assert_array_equal(found, 2 * FRAME.debt)
    assert sizes == [80, 80, 40]
    assert FRAME.equals(before)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda rows: rows["absent"], "raised KeyError: 'absent'"),
        (lambda rows: np.zeros(3), r"shape \(3,\)"),
        (lambda rows: 0.5, r"shape \(\)"),
        (lambda rows: None, "returned None"),
        (lambda rows: rows.city, "other than numbers"),
        (lambda rows: rows.debt.mask(rows.index == 6), "NaN for row 7"),
        (lambda rows: np.ones((len(rows), 3)), "choose one with --target-class"),
        (LogisticRegression(), "NotFittedError"),
        (LogisticRegression, "is a class"),
        (7, "of type int"),
    ],
)
def test_faulty_models(function, message):
    with pytest.raises(InputError, match=message):
        load_model(function).score(FRAME)


def test_references(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("neighbouring_rates.py").write_text("RATE = 3")
    Path("m.py").write_text("from neighbouring_rates import RATE\ndef predict(x): return RATE * x")
    Path("broken.py").write_text("import sys; sys.exit(4)")
    assert load_reference("m.py:predict")(2) == 6
    assert load_reference("os.path:basename")("a/b") == "b"
    for reference, message in [
        ("m.py:predikt", 'did you mean "predict"'),
        ("m.py", "such as m.py:predict"),
        ("absent.py:f", "no file absent.py"),
        ("absent_module:f", 'no module "absent_module"'),
        ("broken.py:f", "raised SystemExit"),
    ]:
        with pytest.raises(InputError, match=message):
            load_reference(reference)
