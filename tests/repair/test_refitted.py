"""The methods that fit a model, judged on fresh people from a known process."""

import json
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from applicants import FEATURES, applicants
from pytest import approx
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import evenhand
from evenhand.render.digest import Digest

RULES = Path(__file__).parents[1] / "surface" / "rules"
PAST, TABLE, FRESH = (applicants(np.random.default_rng(n), n) for n in (2000, 6000, 50_000))
LINEAR = LogisticRegression().fit(PAST[FEATURES], PAST.y)


def search(model=LINEAR, table=TABLE, **more):
    return evenhand.repair(
        table, method="alternatives", model=model, group="g", outcome="y", **more
    )


def ratio(decided, table=FRESH):
    rates = decided.groupby(table.g).mean()
    return rates.min() / rates.max()


def best_line(least):
    """The accuracy of the best linear rule with such a ratio, by brute force."""
    skill, proxy, y, is_b = (
        c.to_numpy() for c in (FRESH.skill, FRESH.proxy, FRESH.y, FRESH.g == "b")
    )
    rules = (
        skill + w * proxy > c for w in np.linspace(-0.1, 0.4, 21) for c in np.linspace(-0.6, 0.2, 9)
    )
    return max(
        (each == y).mean() for each in rules if each[is_b].mean() >= least * each[~is_b].mean()
    )


def reading_the_group(kind):
    x = PAST[["g", *FEATURES]].astype({"g": "category"})
    if kind == "pipeline":
        coding = make_column_transformer((OneHotEncoder(), ["g"]), remainder="passthrough")
        return make_pipeline(coding, LogisticRegression()).fit(x, PAST.y)
    if kind == "xgboost":
        settings = {"n_estimators": 12, "max_depth": 3, "enable_categorical": True, "n_jobs": 1}
        return xgboost.XGBClassifier(**settings).fit(x, PAST.y)
    model = lightgbm.LGBMClassifier(n_estimators=25, num_leaves=8, verbose=-1, n_jobs=1)
    return lightgbm.Booster(model_str=model.fit(x, PAST.y).booster_.model_to_string())


@pytest.mark.parametrize("kind", ["pipeline", "lightgbm", "xgboost"])
def test_a_saved_alternative_holds_on_fresh_people_and_never_reads_the_group(kind, tmp_path):
    result = search(
        reading_the_group(kind), rule=(rule := tmp_path / "r.json"), profile="us-lending"
    )
    decided = evenhand.apply(rule, FRESH[FEATURES]).repaired
    assert ratio(pd.Series(LINEAR.predict(FRESH[FEATURES]))) < 0.65
    assert ratio(decided) > 0.8
    assert (decided == FRESH.y).mean() > best_line(ratio(decided)) - 0.02
    assert evenhand.apply(rule, FRESH.assign(g="a")).repaired.equals(decided)
    assert (evenhand.RepairedClassifier.load(rule).predict(FRESH) == decided).all()
    assert result.gap("favourable_rate", "b", "ratio_change").joint_low > 1
    said = {each.question: each.detail for each in Digest([result]).first_page.answers}
    assert "Of the 1,800 people it was tested on" in said["Who gains most"]
    assert "one cut-off for everyone" in said["The rule"]
    assert result.estimate("accuracy", "a").n + result.estimate("accuracy", "b").n == 1800
    tried = {row["model"] for row in result.table("search_log").records()}
    assert {"as it is", "penalty 1", "rows reweighed", "without proxy"} <= tried

    (saved := tmp_path / json.loads(rule.read_text())["file"]).write_bytes(
        saved.read_bytes() + b" "
    )
    with pytest.raises(evenhand.InputError, match="has changed"):
        evenhand.apply(rule, FRESH)


def test_no_cluster_is_on_both_sides_so_copies_buy_no_confidence():
    few = TABLE[:500].assign(id=np.arange(500))
    copied = pd.concat([few] * 12)
    apart = copied.assign(id=np.arange(len(copied)))
    assert search(table=apart, min_ratio=0.85, cluster="id").verdict == "within"
    assert search(table=copied, min_ratio=0.85, cluster="id").setup["chosen_rule"] is None


@pytest.mark.newest
def test_the_held_out_people_are_a_random_draw_even_where_rows_repeat():
    coarse = TABLE.round()
    sizes = [
        search(table=coarse, seed=s, time_limit=1e-9).estimate("accuracy", "b").n for s in range(4)
    ]
    assert max(sizes) - min(sizes) > 5


def test_a_group_too_small_to_test_withholds_the_rule_unless_it_is_set_aside():
    table = TABLE.assign(g=TABLE.g.mask(TABLE.index < 1, "c"))
    assert search(table=table).verdict != "within"
    assert search(table=table, min_size=1000).verdict == "within"


def test_missing_outcomes_count_against_error_rates():
    options = {"criterion": "equal_opportunity", "tolerance": 0.12}
    assert search(**options).verdict == "within"
    holed = TABLE.assign(y=TABLE.y.astype(float).mask(TABLE.index % 3 == 0))
    assert search(table=holed, **options).setup["chosen_rule"] is None


def test_a_search_resumes_to_the_same_answer_and_refuses_another_checkpoint(tmp_path):
    path, model = tmp_path / "c.npz", GaussianNB().fit(PAST[FEATURES], PAST.y)
    for fits in ("1 fit", "2 fits"):
        stopped = search(model, checkpoint=path, time_limit=1e-9)
        assert any(f"after {fits}" in text for text in stopped.warnings)
    resumed, whole = search(model, checkpoint=path), search(model)
    assert (resumed.gaps, resumed.tables) == (whole.gaps, whole.tables)
    for other in ({"table": TABLE[1:]}, {"min_ratio": 0.7}, {"seed": 1}, {"model": LINEAR}):
        with pytest.raises(evenhand.InputError, match="other data, another model or other"):
            search(**{"model": model} | other, checkpoint=path)
    path.write_text("notes")
    with pytest.raises(evenhand.InputError, match="not a checkpoint"):
        search(model, checkpoint=path)
    assert path.read_text() == "notes"


def test_a_function_cannot_be_refitted():
    with pytest.raises(evenhand.InputError, match="cannot be fitted again"):
        search(lambda rows: rows.skill)


def students(size, is_b=None, scaled=False):
    """With `scaled`, the group multiplies the noise, which no straight line takes out."""
    random = np.random.default_rng(size)
    drawn, age, talent = (
        random.random(size) < 0.4,
        random.normal(size=size),
        random.normal(size=size),
    )
    is_b = drawn if is_b is None else np.full(size, is_b)
    grade = 0.5 * age - is_b + talent * (1 + 2 * scaled * is_b)
    y = random.random(size) < expit(grade + 0.5 * age)
    return pd.DataFrame({"g": np.where(is_b, "b", "a"), "age": age, "grade": grade, "y": y})


CAUSAL = {
    "method": "residuals",
    "group": "g",
    "outcome": "y",
    "graph": "g, age -> grade; grade -> y",
}


def test_a_predictor_on_residuals_treats_true_counterparts_alike(tmp_path):
    result = evenhand.repair(students(12_000), **CAUSAL, rule=(rule := tmp_path / "r.json"))
    assert result.finding("counterfactual_fairness").verdict == "within"
    assert Digest([result]).first_page.headline.endswith(
        "if the stated account of causes is right."
    )
    as_a, as_b = (evenhand.apply(rule, students(20_000, is_b)).repaired for is_b in (False, True))
    assert (as_a != as_b).mean() < 0.02
    fresh = students(20_000)
    assert (evenhand.apply(rule, fresh).repaired == fresh.y).mean() > 0.7


def test_its_audit_withholds_the_rule_where_noise_does_not_add():
    result = evenhand.repair(students(3000, scaled=True), **CAUSAL)
    assert result.verdict != "within"
    assert result.setup["chosen_rule"] is None


def test_the_first_formats_decide_as_they_did():
    table = pd.DataFrame({"g": ["A", "b", "c", "a"], "x": [0.9, 0.9, 0.6, np.nan]})
    with pytest.warns(UserWarning, match='"c" in "g"|missing|blank'):
        found = evenhand.apply(RULES / "residuals-format-1.json", table).repaired
    assert list(found.astype(float)) == approx([0, 1, 1, np.nan], nan_ok=True)
    found = evenhand.apply(RULES / "alternatives-format-1.json", {"x": [-1.0, 1.0]}).repaired
    assert list(found) == [0, 1]
