"""The search for an alternative as a lender runs it, judged on fresh people."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from result_codes import warned
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import evenhand
from evenhand.analyses.registry import presenter_of
from evenhand.render.digest import Digest
from evenhand.stats.auc import auc_change
from evenhand.stats.design import SurveyDesign

INPUTS = ["skill", "area", "tenure"]


def borrowers(size, seed, lead=0.0):
    """Area reveals race, tenure reveals sex, and Asian applicants have a `lead` in skill."""
    random = np.random.default_rng(seed)
    race = random.choice(["White", "Black", "Asian"], size, p=[0.5, 0.3, 0.2])
    sex = random.choice(["F", "M"], size)
    skill = random.normal(lead * (race == "Asian"), 1)
    area, tenure = random.normal(-1.8 * (race == "Black")), random.normal(-1.5 * (sex == "F"))
    y = random.random(size) < expit(0.7 + 1.5 * skill + 0.3 * area + 0.3 * tenure)
    return pd.DataFrame(
        {"race": race, "sex": sex, "skill": skill, "area": area, "tenure": tenure, "y": y}
    )


PAST, TABLE, FRESH = borrowers(5000, 1), borrowers(12_000, 2), borrowers(60_000, 3)
MODEL = LogisticRegression().fit(PAST[INPUTS], PAST.y)
BEFORE = pd.Series(MODEL.predict_proba(FRESH[INPUTS])[:, 1])


def search(table=TABLE, **more):
    usual = {"method": "alternatives", "model": MODEL, "group": "race", "outcome": "y"}
    return evenhand.repair(table, **usual | {"threshold": 0.6} | more)


def lowest_ratio(decided, column="race"):
    rates = decided.groupby(FRESH[column]).mean()
    return rates.min() / rates.max()


def test_the_volume_is_kept(tmp_path):
    result = search(keep_volume=True, rule=(rule := tmp_path / "r.json"))
    decided = evenhand.apply(rule, FRESH[INPUTS]).repaired
    assert result.verdict == "within" and lowest_ratio(decided) > 0.8 > lowest_ratio(BEFORE >= 0.6)
    assert decided.mean() == approx((BEFORE >= 0.6).mean(), abs=0.015)


def test_a_larger_loss_of_auc_buys_a_fairer_rule_and_each_keeps_to_its_own(tmp_path):
    ratios = []
    for budget in (0.003, 0.03):
        result = search(max_loss=budget, min_ratio=0.85, rule=(rule := tmp_path / "r.json"))
        decided = evenhand.apply(rule, FRESH[INPUTS]).repaired
        ratios.append(lowest_ratio(decided))
        auc = result.table("alternative").records()[0]
        assert auc["original"] == approx(roc_auc_score(FRESH.y, BEFORE), abs=0.02)
        assert auc["original"] - auc["alternative"] < budget
        assert decided.mean() == approx((BEFORE >= 0.6).mean(), abs=0.015)
    assert lowest_ratio(BEFORE >= 0.6) < ratios[0] < ratios[1]


def test_a_rule_that_is_fairer_but_short_of_the_limit_says_so():
    result = search(max_loss=0.003, min_ratio=0.95, profile="us-lending")
    assert result.verdict != "within" and result.setup["chosen_rule"]
    assert "not shown to meet" in result.setup["chosen_rule"]["promise"]
    assert "but not to meet the limits" in Digest([result]).first_page.headline
    filed = [table.name for table in result.tables if table.kind == "required"]
    assert filed == ["alternative", "search_log"]


def test_no_rule_is_returned_where_none_is_fairer_within_the_loss():
    result = search(max_loss=1e-5, profile="us-lending")
    assert result.setup["chosen_rule"] is None and result.verdict != "within"
    assert result.table("customary_tests").records()[0]["result"] == "None found"


def test_a_loss_is_measured_from_the_refit_only_when_that_is_asked_for():
    table = TABLE[:3000]
    forest = RandomForestClassifier(5, max_depth=9, random_state=0).fit(table[INPUTS], table.y)
    result = search(table, model=forest, max_loss=0.02, time_limit=1e-9)
    assert result.setup["chosen_rule"] is None
    assert "merely refitting" in str(presenter_of(result).first_page().answers)
    assert "decision" in result.findings[0].advice.options
    decided = TABLE.assign(made=MODEL.predict(TABLE[INPUTS]))
    result = search(decided, decision="made", threshold=None, max_loss=0.02)
    assert "against the original as refitted" in result.setup["reading"][0]


def test_outcomes_that_only_the_approved_have_are_warned_of():
    booked = TABLE.assign(y=TABLE.y.where(MODEL.predict(TABLE[INPUTS])))
    result = search(booked, keep_volume=True, time_limit=1e-9)
    assert "outcomes_missing" in warned(result)


def test_race_and_sex_are_each_protected_without_their_intersection(tmp_path):
    result = search(
        group=["race", "sex"], depth=1, keep_volume=True, rule=(rule := tmp_path / "r.json")
    )
    assert [(f.attributes, f.verdict) for f in result.findings] == [
        (("race",), "within"),
        (("sex",), "within"),
    ]
    decided = evenhand.apply(rule, FRESH[INPUTS]).repaired
    assert min(lowest_ratio(decided, "race"), lowest_ratio(decided, "sex")) > 0.8
    assert "by race and sex" in result.setup["headline"]


def test_a_group_that_fares_better_need_not_be_pulled_back():
    table, options = (
        borrowers(12_000, 4, lead=1.5),
        {"reference": "race=White", "keep_volume": True},
    )
    held, free = search(table, **options), search(table, adverse_only=True, **options)
    assert held.verdict == free.verdict == "within"
    ratios = [each.gap("favourable_rate", "Asian", "ratio") for each in (held, free)]
    assert ratios[0].high < 1.25 < ratios[1].low
    assert free.gap("favourable_rate", "Black", "ratio").low > 0.8
    aucs = [each.table("alternative").records()[0]["alternative"] for each in (held, free)]
    assert aucs[1] > aucs[0] + 0.02
    # From the best group's side the others fare worse, and that is still held to the limit.
    turned = search(table, adverse_only=True, **options | {"reference": "race=Asian"})
    assert turned.verdict != "within" or turned.gap("favourable_rate", "White", "ratio").low > 0.8


def test_what_equals_the_original_is_no_candidate():
    log = {row["model"]: row for row in search().table("search_log").records()}
    assert log["another seed, 1"]["held_out_test"] == "same as the original"
    assert log["as it is"]["auc"] == approx(roc_auc_score(FRESH.y, BEFORE), abs=0.02)


def test_the_paired_error_of_two_aucs_is_that_of_repeated_samples():
    found = []
    for seed in range(300):
        rows = borrowers(400, seed)
        design = SurveyDesign(np.zeros(400, int), 1, *np.ones((3, 400)))
        found.append(auc_change(design, rows.y.to_numpy(), rows.skill + rows.area / 5, rows.skill))
    before, after, errors = np.transpose(found)
    assert after[-1] == approx(roc_auc_score(rows.y, rows.skill))
    assert errors.mean() == approx((after - before).std(), rel=0.12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adverse_only": True}, "needs `reference`|needs reference"),
        ({"keep_volume": True, "threshold": 1e-9}, "no volume to keep"),
        ({"keep_volume": True, "places": 10}, "keep one"),
        ({"method": "thresholds", "max_loss": 0.01}, "alternatives"),
        ({"method": "thresholds", "depth": 1}, "finest intersection"),
    ],
)
def test_options_that_do_not_suit_are_refused(options, message):
    with pytest.raises(evenhand.InputError, match=message):
        search(**options)
