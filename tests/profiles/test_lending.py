"""A lender's regressions, matched pairs and inferred groups, against independent answers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit

import evenhand
from evenhand.render.digest import Digest

CONTROLS = ["score", "dti", "product"]
RACE = "C(race, Treatment('White'))"


def applications(size=3000, seed=0, races=("White", "Black", "Hispanic")):
    random = np.random.default_rng(seed)
    race = random.choice(races, size)
    is_black = race == "Black"
    score, dti = random.normal(700 - 20 * is_black, 40), random.normal(36, 7, size)
    merit = (score - 700) / 40 - (dti - 36) / 10
    columns = {
        "id": [f"A{n:05}" for n in range(size)],
        "race": race,
        "score": score,
        "dti": dti,
        "product": random.choice(["FHA", "VA", "other"], size),
        "approved": (random.random(size) < expit(1 + merit - 0.6 * is_black)) * 1,
        "apr": 6.5 - 0.2 * merit + 0.2 * is_black + random.normal(0, 0.3, size),
        "branch": random.integers(0, 80, size),
    }
    return pd.DataFrame(columns)


def explain(table, **options):
    usual = {
        "group": "race",
        "reference": "race=White",
        "decision": "approved",
        "feature": CONTROLS,
    }
    return evenhand.explain(table, profile="us-lending", **usual | options)


def test_odds_ratios_are_those_of_statsmodels_at_every_step():
    result = explain(table := applications())
    steps = [r for r in result.table("odds_ratios_by_step").records() if r["group"] == "Black"]
    assert [row["controls"] for row in steps] == ["none", "+ score", "+ dti", "+ product"]
    for size, row in enumerate(steps):
        fit = smf.logit(" + ".join([f"approved ~ {RACE}", *CONTROLS[:size]]), table).fit(disp=0)
        expected = np.exp([fit.params.iloc[1], *fit.conf_int().iloc[1]])
        assert [row["odds_ratio"], row["low"], row["high"]] == approx(expected, rel=1e-6)
        assert row["p_value"] == approx(fit.pvalues.iloc[1], rel=1e-4)
    assert result.gap("odds_ratio", "Black").value == steps[-1]["odds_ratio"]
    chances = (fit.predict(table.assign(race=race)).mean() for race in ("Black", "White"))
    assert result.gap("marginal_effect", "Black").value == approx(np.subtract(*chances))


def test_compas_odds_ratio_and_marginal_effect(shared_data):
    table = pd.read_csv(shared_data / "compas.csv").query(
        "race in ('Caucasian', 'African-American')"
    )
    table = table.assign(
        high=(table.score_text != "Low") * 1, black=(table.race != "Caucasian") * 1
    )
    controls = ["age", "priors_count", "sex"]
    options = {"decision": "high", "positive_is": "burden", "reference": "race=Caucasian"}
    result = explain(table, feature=controls, **options)
    fit = smf.logit("high ~ black + age + priors_count + sex", table).fit(disp=0)
    assert result.gap("odds_ratio", "African-American").value == approx(np.exp(fit.params.black))
    theirs = fit.get_margeff(dummy=True).summary_frame().loc["black"]
    ours = result.gap("marginal_effect", "African-American")
    assert [ours.value, ours.low, ours.high] == approx(theirs.iloc[[0, 4, 5]].tolist(), rel=1e-5)


def test_clustered_errors_are_close_to_the_sandwich():
    table = applications(1000)
    copied = pd.concat([table] * 3)
    ours, alone = (
        explain(each, **more).gap("odds_ratio", "Black")
        for each, more in ((copied, {"cluster": "id"}), (table, {}))
    )
    assert ours.value == approx(alone.value)
    assert np.log(ours.high / ours.low) == approx(np.log(alone.high / alone.low), rel=0.05)


def test_a_group_that_is_always_refused_gets_firths_fit():
    table = applications(400, races=("White", "Black")).assign(black=lambda t: t.race == "Black")
    table.loc[table.black, "approved"] = 0
    result = explain(table, feature="dti")
    x = np.column_stack([np.ones(400), table.black, table.dti - 36]).astype(float)

    def penalised(beta):
        p = expit(x @ beta)
        fit = np.log(np.where(table.approved, p, 1 - p)).sum()
        return -fit - np.linalg.slogdet((x.T * p * (1 - p)) @ x)[1] / 2

    beta = minimize(penalised, np.zeros(3), method="Nelder-Mead", tol=1e-10).x
    gap = result.gap("odds_ratio", "Black")
    assert (gap.method, np.log(gap.value)) == ("firth", approx(beta[1], abs=1e-3))
    assert gap.high < 1 and "separation" in {each.code for each in result.messages}


def test_a_control_that_tells_some_decisions_leaves_the_ordinary_fit():
    table = applications()
    table.loc[table["product"] == "VA", "approved"] = 1
    rest = smf.logit(f"approved ~ {RACE} + score + dti + product", table.query("product != 'VA'"))
    gap = explain(table).gap("odds_ratio", "Black")
    assert (gap.method, gap.value) == ("logistic", approx(np.exp(rest.fit(disp=0).params.iloc[1])))


def test_controls_that_tell_every_decision_give_no_odds_ratio():
    table = applications().assign(approved=lambda t: t.score > 690)
    assert "every decision" in explain(table).gap("odds_ratio", "Black").undefined


def test_pricing_leads_with_the_unexplained_gap_and_refunds_close_it():
    table = applications(races=("White", "Black"))
    result = explain(table, decision=None, amount="apr", id="id")
    formula = f"apr ~ {RACE} + score + dti + product"
    fit = smf.ols(formula, table).fit(cov_type="HC3")
    (row,) = result.table("price_gaps").records()
    assert [row["unexplained_gap"], row["low"]] == approx(
        [fit.params.iloc[1], fit.conf_int().iloc[1, 0]], rel=1e-3
    )
    assert row["unexplained_gap"] == approx(result.gap("adjusted_gap", "Black").value)
    page = Digest([result]).first_page
    assert page.headline.startswith("Among people who are alike")
    assert f"{row['unexplained_gap']:.3g} higher in the group Black" in page.headline
    refunds = result.to_frame("refunds").set_index("id")
    assert (refunds.refund > 0).all() and (refunds.amount_after >= refunds.predicted - 1e-4).all()
    after = table.assign(apr=table.apr - table.id.map(refunds.refund).fillna(0))
    assert abs(smf.ols(formula, after).fit().params.iloc[1]) < 1e-3


@pytest.mark.parametrize("options", [{}, {"decision": "approved=0", "positive_is": "burden"}])
def test_matched_pairs_are_the_nearest_approved_people_of_the_reference(options):
    table = applications(900)
    pairs = explain(table, id="id", matches=2, **options).to_frame("matched_pairs")
    people = table.set_index("id")
    scaled = people[["score", "dti"]] / people[["score", "dti"]].std()
    refused = people.query("race != 'White' and approved == 0")
    assert sorted(set(pairs["id, refused"])) == sorted(refused.index)
    for name, own in list(pairs.groupby("id, refused"))[:40]:
        pool = people.query("race == 'White' and approved == 1")
        pool = pool[pool["product"] == people.loc[name, "product"]].index
        distances = ((scaled.loc[pool] - scaled.loc[name]) ** 2).sum(axis=1).nsmallest(2) ** 0.5
        assert own["id, comparator"].tolist() == distances.index.tolist()
        assert own.distance.tolist() == approx(distances.tolist(), rel=0.01)
        assert own["dti, comparator"].tolist() == people.dti[distances.index].tolist()


def test_someone_with_no_comparator_in_their_category_is_counted_and_not_matched():
    table = applications(600, races=("White", "Black"))
    table.loc[(table.race == "White") & (table["product"] == "VA"), "approved"] = 0
    (row,) = explain(table).table("matched_pair_counts").records()
    refused = table.query("race == 'Black' and approved == 0")
    assert (row["refused"], row["matched"]) == (len(refused), (refused["product"] != "VA").sum())


def test_the_profile_judges_one_ratio_for_each_attribute_unless_asked(examples):
    options = {"group": ["sex", "region"], "decision": "approved", "outcome": "repaid"}
    result = evenhand.audit(examples / "loans.csv", profile="us-lending", **options)
    assert [(f.criterion, f.attributes) for f in result.findings] == [
        ("demographic_parity", ("sex",)),
        ("demographic_parity", ("region",)),
    ]
    assert "four-fifths rule, on point" not in str(result)
    more = evenhand.audit(examples / "loans.csv", profile="us-lending", depth=2, **options)
    assert len(more.findings) == 3


def inferred(gap, *, sharpness=0.15, by_area=0.0, hidden=0.0, seed=0, size=6000, tolerance=0.1):
    """`hidden` harms members who are unlikely to be ones, and favours the likely ones."""
    random = np.random.default_rng(seed)
    p = random.beta(sharpness, 2 * sharpness, size)
    is_member = random.random(size) < p
    score = random.normal(700 - 20 * p, 40)
    harm = gap * is_member + by_area * p + hidden * (is_member - p)
    apr = 6.5 - (score - 700) / 200 + harm + random.normal(0, 0.2, size)
    table = pd.DataFrame({"p": p, "score": score, "apr": apr})
    options = {"amount": "apr", "feature": "score", "group_probability": "Black=p"}
    return table, evenhand.explain(table, profile="us-lending", tolerance=tolerance, **options)


def test_inferred_groups_give_the_regression_on_the_probabilities():
    table, result = inferred(0.3)
    fit, gap = (
        smf.ols("apr ~ p + score", table).fit(cov_type="HC3"),
        result.gap("adjusted_gap", "Black"),
    )
    assert [gap.value, gap.high] == approx([fit.params.p, fit.conf_int().loc["p", 1]], rel=1e-4)
    part = result.gap("gap_contribution", "Black", feature="score")
    assert part.value + gap.value == approx(result.gap("raw_gap", "Black").value)
    assert result.verdict == "violation"
    assert "rests on an assumption" in result.findings[0].summary
    assert "rests on an assumption" in str(Digest([result]).first_page.answers)


def test_with_inferred_groups_a_pass_rests_on_bounds():
    result = inferred(0, sharpness=0.01)[1]
    assert result.verdict == "within" and "rests on bounds" in result.findings[0].summary
    assert inferred(0, sharpness=1)[1].verdict == "inconclusive"


@pytest.mark.parametrize(("gap", "sign", "verdict"), [(0, 1, "within"), (0.13, -1, "violation")])
def test_with_inferred_groups_tiered_prices_neither_feign_a_gap_nor_hide_one(gap, sign, verdict):
    random = np.random.default_rng(0)
    is_member = random.random(20_000) < 0.3
    x = random.normal(-1.2 * is_member)
    apr = (
        5 + sign * (1.5 * (x < -1.5) + (x < -2.2)) + gap * is_member + random.normal(0, 0.2, 20_000)
    )
    table = pd.DataFrame({"p": is_member * 1.0, "x": x, "apr": apr})
    options = {"amount": "apr", "feature": "x", "group_probability": "Black=p", "tolerance": 0.05}
    assert evenhand.explain(table, profile="us-lending", **options).verdict == verdict
    apart = table.assign(x=x + 20 * is_member)
    assert evenhand.explain(apart, profile="us-lending", **options).verdict == "undefined"


def test_a_small_group_that_is_always_approved_is_not_said_to_be_at_a_disadvantage():
    table = pd.DataFrame({"race": ["White"] * 5000 + ["Black"] * 30, "approved": [0] + [1] * 5029})
    assert "same decision" in explain(table, feature=None).gap("odds_ratio", "Black").undefined


def test_a_higher_cut_off_for_one_group_is_flagged_though_it_has_no_odds_ratio():
    table = applications(races=("White", "Black"))
    result = explain(table.assign(approved=table.score > 690 + 20 * (table.race == "Black")))
    (row,) = result.table("customary_tests").records()
    assert row["flags"] and "do not without the group" in row["detail"]


@pytest.mark.parametrize("seed", range(5))
def test_a_rate_card_has_no_gap_and_no_refunds(seed):
    table = applications(600, seed)
    table["apr"] = table["product"].map({"FHA": 5.0, "VA": 5.25, "other": 6.1})
    result = explain(table, decision=None, amount="apr", feature="product")
    assert {
        gap.value for gap in result.gaps if gap.metric in ("adjusted_gap", "doubly_robust_gap")
    } == {0}
    assert not result.table("customary_tests").records()[0]["flags"]
    assert "refunds" not in [each.name for each in result.tables]


def test_no_refund_is_more_than_was_paid_and_none_goes_to_a_gap_that_may_be_chance():
    table, random = applications(), np.random.default_rng(0)
    is_charged = random.random(3000) < np.where(table.race == "Black", 0.6, 0.3)
    table["fee"] = 100 * (table.dti > 36) * is_charged
    refunds = explain(table, decision=None, amount="fee").to_frame("refunds")
    assert refunds.amount_after.min() >= 0 and set(refunds.group) == {"Black"}


@pytest.mark.parametrize("seed", range(4))
def test_harm_that_the_regression_cannot_see_is_never_passed(seed):
    result = inferred(0, sharpness=0.5, hidden=0.4, seed=seed)[1]
    assert abs(result.gap("adjusted_gap", "Black").value) < 0.05
    assert result.verdict == "inconclusive"
    assert result.findings[0].worst.high > 0.4 * 0.6
