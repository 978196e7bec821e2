"""Small seeded models from the real libraries, and brute force over a grid that has every cell."""

import itertools
import warnings

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble, linear_model, preprocessing, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from evenhand.models import load_model
from evenhand.models.bounds import BoundingProblem
from evenhand.models.structure import ReadableModel, domain_of, plain_model

RANGES = {"sex": (0.0, 1.0), "age": (0.0, 9.0), "pay": (-3.0, 4.0)}
JOBS = ["clerk", "cook", "nurse", "smith"]
LIGHT = {"n_estimators": 6, "num_leaves": 6, "min_child_samples": 5, "verbose": -1, "n_jobs": 1}
LIGHT |= {"min_data_per_group": 5, "cat_smooth": 1, "learning_rate": 0.4}
EXTREME = {"n_estimators": 6, "max_depth": 3, "n_jobs": 1}
FOREST = {"n_estimators": 4, "max_depth": 4}


def encoded(last, scaler=preprocessing.StandardScaler, sparse=0.0, impute=False, **encoder):
    numbers = [SimpleImputer(add_indicator=True)] * impute + [scaler()]
    steps = make_column_transformer(
        (preprocessing.OneHotEncoder(**encoder), ["job"]),
        (make_pipeline(*numbers), ["age", "pay"]),
        remainder="passthrough",
        sparse_threshold=sparse,
    )
    return make_pipeline(steps, last)


# Each has a maker, and what its table holds: "text" or "category" jobs, "gaps", a "number" to fit.
KINDS = {
    "lightgbm": (lambda: lightgbm.LGBMClassifier(**LIGHT), "gaps category"),
    "lightgbm zeros": (
        lambda: lightgbm.LGBMRegressor(**LIGHT, zero_as_missing=True),
        "gaps number",
    ),
    "lightgbm forest": (
        lambda: lightgbm.LGBMClassifier(
            **LIGHT, boosting_type="rf", subsample=0.7, subsample_freq=1
        ),
        "",
    ),
    "lightgbm dart": (
        lambda: lightgbm.LGBMClassifier(**LIGHT, boosting_type="dart", sigmoid=2),
        "",
    ),
    "xgboost": (lambda: xgboost.XGBClassifier(**EXTREME, enable_categorical=True), "gaps category"),
    "xgboost counts": (
        lambda: xgboost.XGBRegressor(**EXTREME, objective="count:poisson"),
        "number",
    ),
    "xgboost marker": (lambda: xgboost.XGBRegressor(**EXTREME, missing=2), "number"),
    "xgboost sparse": (
        lambda: encoded(xgboost.XGBClassifier(**EXTREME), preprocessing.MaxAbsScaler, sparse=1.0),
        "text",
    ),
    "tree": (lambda: tree.DecisionTreeClassifier(max_depth=5), "gaps"),
    "forest": (lambda: ensemble.RandomForestClassifier(**FOREST), "gaps"),
    "extra trees": (lambda: ensemble.ExtraTreesRegressor(**FOREST), "number"),
    "boosting": (
        lambda: encoded(ensemble.GradientBoostingClassifier(n_estimators=6), drop="first"),
        "text",
    ),
    "exponential": (
        lambda: ensemble.GradientBoostingClassifier(n_estimators=5, loss="exponential"),
        "",
    ),
    "histograms": (
        lambda: ensemble.HistGradientBoostingClassifier(max_iter=5, max_leaf_nodes=6),
        "gaps category",
    ),
    "logistic": (lambda: encoded(linear_model.LogisticRegression(), impute=True), "gaps text"),
    "ridge": (lambda: encoded(linear_model.Ridge(), preprocessing.MinMaxScaler), "text number"),
    "margin": (lambda: make_pipeline(preprocessing.RobustScaler(), svm.LinearSVC()), ""),
}


def typed(table, holds):
    if "category" in holds:
        return table.assign(job=pd.Categorical(table.job, JOBS))
    return table if "text" in holds else table.drop(columns="job")


def fitted(kind, seed):
    """A model, its table, and every input of its domain."""
    make, holds = KINDS[kind]
    random, size = np.random.default_rng(seed), 300
    values = {name: np.arange(low, high + 1) for name, (low, high) in RANGES.items()}
    values["job"] = np.array(JOBS)
    table = pd.DataFrame({name: random.choice(own, size) for name, own in values.items()})
    a, b, c, d = random.normal(size=4)
    signal = table.sex * (a + b * (table.age > 4) + 2 * table.job.isin(JOBS[::2]))
    signal += c * table.pay / 2 + d * np.sin(table.age) + random.normal(0, 0.5, size)
    if "gaps" in holds:
        is_gap = random.random(size) < 0.15
        table.loc[is_gap, "pay"], values["pay"] = np.nan, np.append(values["pay"], np.nan)
        signal += 2 * is_gap * table.sex
    target = (
        signal - signal.min() if "number" in holds else (signal > signal.quantile(0.6)).astype(int)
    )
    model = make()
    last = model[-1] if hasattr(model, "steps") else model
    if "random_state" in last.get_params():
        last.set_params(random_state=seed)
    grid = pd.DataFrame(itertools.product(*values.values()), columns=list(values))
    with warnings.catch_warnings(action="ignore"):
        model.fit(typed(table, holds), target)
    return model, typed(table, holds), typed(grid, holds).drop_duplicates(ignore_index=True)


def scores(model, table):
    if hasattr(model, "predict_proba"):
        return model.predict_proba(table)[:, 1].astype(float)
    return model.predict(table).astype(float)


def raw_scores(kind, model, table):
    """From the library's public predictions, by undoing the link."""
    if kind == "margin":
        return model.decision_function(table)
    found = scores(model, table)
    if kind == "xgboost counts":
        return np.log(found)
    is_logistic = hasattr(model, "predict_proba") and kind not in ("tree", "forest")
    return np.log(found / (1 - found)) if is_logistic else found


def brute_change(grid, raw, free, vary=None):
    """The largest change, from every pair. `vary` is a column and its radius."""
    kept = ["all", *(name for name in grid if name not in free)]
    ends = (
        grid.assign(raw=raw, all=0)
        .groupby(kept, dropna=False, observed=True)
        .raw.agg(["min", "max"])
    )
    if not vary:
        return (ends["max"] - ends["min"]).max()
    (name, radius), ends = vary, ends.reset_index()
    pairs = ends.merge(ends, on=[each for each in kept if each != name])
    one, other = pairs[f"{name}_x"], pairs[f"{name}_y"]
    pairs = pairs[((one - other).abs() <= radius) | (one.isna() & other.isna())]
    return (pairs.max_y - pairs.min_x).max()


def question_of(model, table, effects=(), ranges=RANGES):
    reading = ReadableModel(load_model(model))
    plain = plain_model(reading, domain_of(reading, reading.respelt(table), ranges, {}))
    edges = [("sex", name) for name in effects] + [(name, "score") for name in table]
    return BoundingProblem(reading, plain, ["sex"], edges if effects else None)
