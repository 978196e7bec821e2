"""The statutory pay figures and each person's raise, against pandas and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import evenhand
from evenhand.render.digest import Digest

EIGHT = pd.DataFrame(
    {
        "sex": ["F"] * 4 + ["M"] * 4,
        "pay": [10, 12, 14, 24, 12, 16, 20, 32],
        "bonus": [0, 0, 100, 300, 0, 200, 400, 900],
    }
)
UK, EU = "uk-pay-gap", "eu-pay-transparency"


def report(table, profile=UK, **options):
    return evenhand.explain(
        table, **{"group": "sex", "amount": "pay", "profile": profile} | options
    )


def gaps(result):
    return dict(result.table("pay_gaps").rows)


def staff(size=900, seed=0):
    random = np.random.default_rng(seed)
    job = random.choice(["clerk", "analyst", "manager"], size)
    is_woman = random.random(size) < np.where(job == "manager", 0.3, 0.6)
    years = random.integers(0, 30, size) + 0.5
    level = pd.Series(job).map({"clerk": 10.2, "analyst": 10.6, "manager": 11.1})
    penalty = 0.1 * is_woman * (job != "clerk")
    pay = np.exp(level + 0.01 * years - penalty + random.normal(0, 0.08, size)).round()
    columns = {"sex": np.where(is_woman, "Female", "Male"), "job": job, "years": years, "pay": pay}
    bonus = (pay * random.uniform(0, 0.1, size) * (random.random(size) < 0.7)).round()
    return pd.DataFrame({"id": [f"{n:05}" for n in range(size)], **columns, "bonus": bonus})


def test_the_uk_figures_of_eight_people():
    result = report(EIGHT, variable_pay="bonus")
    assert result.table("pay_gaps").columns == ("figure", "value")
    assert list(gaps(result))[:2] == ["mean_gap", "median_gap"]
    assert list(gaps(result).values()) == approx([0.25, 5 / 18, 0.6, 0.5, 0.5, 0.75])
    # A woman and a man at 12 share the place between the two lower bands.
    assert [row[2] for row in result.table("pay_quartiles").rows] == approx([0.75, 0.75, 0, 0.5])


def test_salaries(shared_data):
    found = gaps(report(shared_data / "salaries.csv", amount="salary"))
    assert [round(100 * each, 1) for each in found.values()] == [23.4, 21.8]


def test_gaps_are_of_mens_pay_whoever_earns_more_and_whatever_the_reference():
    turned = EIGHT.assign(sex=EIGHT.sex.map({"F": "M", "M": "F"}))
    assert gaps(report(turned, reference="sex=F"))["mean_gap"] == approx(-1 / 3)
    coded = EIGHT.assign(sex=EIGHT.sex.map({"F": "M", "M": "H"}))
    with pytest.raises(evenhand.InputError, match="name men's value"):
        report(coded)
    assert gaps(report(coded, reference="sex=H"))["mean_gap"] == approx(0.25)


def test_someone_on_leave_is_counted_in_the_bonus_figures_alone():
    more = pd.DataFrame({"sex": ["F", "X"], "pay": [None, 99], "bonus": [800, 5]})
    table = pd.concat([EIGHT.replace({"bonus": {0: None}}), more], ignore_index=True)
    found = gaps(report(table, variable_pay="bonus"))
    assert (found["mean_gap"], found["mean_variable_gap"]) == approx((0.25, 0.2))
    assert found["women_with_variable_pay"] == approx(0.6)


def test_counts_give_the_figures_of_the_people_they_stand_for():
    counted = EIGHT.assign(n=[3, 1, 2, 1, 1, 4, 1, 2])
    whole = counted.loc[counted.index.repeat(counted.n)].drop(columns="n")
    first, second = (
        report(counted, count="n", variable_pay="bonus"),
        report(whole, variable_pay="bonus"),
    )
    assert gaps(first) == approx(gaps(second))


def test_raw_gaps_cover_those_who_lack_a_feature():
    table = staff()
    table.loc[(table.sex == "Female") & (table.job == "clerk"), "years"] = None
    result = report(table, feature="years", strata="job")
    men, women = (table.pay[table.sex == sex].mean() for sex in ("Male", "Female"))
    assert result.gap("raw_gap", "Female").value == approx(women - men)
    assert result.estimate("mean_amount", "Female").n == (table.sex == "Female").sum()
    assert gaps(result)["mean_gap"] == approx(1 - women / men)
    split = (result.gap(name, "Female").value for name in ("explained_gap", "adjusted_gap"))
    assert sum(split) == approx(result.gap("complete_raw_gap", "Female").value)


def test_with_no_feature_the_raw_gap_is_judged():
    result = evenhand.explain(staff(), group="sex", amount="pay", tolerance="5%")
    assert result.verdict == "violation"
    assert {gap.metric for gap in result.gaps} == {"raw_gap"}
    assert "alike" not in Digest([result]).first_page.headline


def test_strata_are_held_fixed_and_each_has_its_gap():
    table = staff()
    result = evenhand.explain(table, group="sex", amount="pay", strata="job")
    fit = smf.ols("pay ~ C(sex, Treatment('Male')) + job", table).fit()
    assert result.gap("adjusted_gap", "Female").value == approx(fit.params.iloc[1])
    means = table.groupby(["job", "sex"]).pay.mean().unstack()
    found = {row["stratum"]: row["gap"] for row in result.table("strata_gaps").records()}
    assert found == approx((means.Female - means.Male).to_dict())


def test_the_eu_flags_categories_on_total_pay():
    table = staff()
    result = report(table, EU, variable_pay="bonus", strata="job")
    total = table.assign(total=table.pay + table.bonus, bonus=table.bonus.where(table.bonus > 0))
    overall = total.groupby("sex").total.mean()
    assert gaps(result)["mean_gap"] == approx(1 - overall.Female / overall.Male)
    rows = {row["category"]: row for row in result.table("category_gaps").records()}
    for name, column in (("gap", "total"), ("basic_gap", "pay"), ("variable_gap", "bonus")):
        means = total.groupby(["job", "sex"])[column].mean().unstack()
        assert {k: v[name] for k, v in rows.items()} == approx(
            (1 - means.Female / means.Male).to_dict()
        )
    assert {k for k, row in rows.items() if row["flagged"]} == {"analyst", "manager"}


@pytest.mark.parametrize(("women", "is_flagged"), [(95, True), (95.01, False), (105, True)])
def test_a_gap_of_exactly_five_percent_is_flagged_either_way(women, is_flagged):
    table = pd.DataFrame({"sex": ["F", "M"] * 3, "pay": [women, 100] * 3, "job": "clerk"})
    assert (
        report(table, EU, strata="job").table("category_gaps").records()[0]["flagged"] is is_flagged
    )


def test_a_small_category_is_withheld_everywhere():
    few = {"sex": ["Female", "Male", "Male"], "job": "chief", "pay": [431_987, 612_345, 612_345]}
    table = pd.concat([staff(), pd.DataFrame(few)], ignore_index=True)
    result = report(table, EU, strata="job", suppress_below=3)
    (row,) = (r for r in result.table("category_gaps").records() if r["category"] == "chief")
    assert set(row.values()) == {"chief", None, "withheld"}
    assert not any(str(each) in result.to_json() for each in (431987, 612345, 180358))
    assert "women_mean" not in result.table("category_gaps").columns


def test_a_sex_or_a_group_of_few_people_is_withheld_from_every_figure():
    pay = [*range(30_000, 34_000, 100), 23_104, 77_777]
    table = pd.DataFrame(
        {"sex": ["M"] * 40 + ["F", "X"], "pay": [f"£{each}" for each in pay], "job": "a"}
    )
    result = report(table, EU, strata="job", suppress_below=5)
    assert set(gaps(result).values()) == {None}
    text = (result.to_json() + str(result)).replace(",", "")
    assert "23104" not in text and "77777" not in text


def test_raises_are_measured_from_the_group_that_is_best_off_at_equal_features():
    random, sex = np.random.default_rng(0), np.repeat(["F", "M", "X"], [200, 200, 3])
    level = random.normal(3.0 * (sex == "F"))
    pay = 30_000 + 3000 * (level - (sex == "F")) + random.normal(0, 1000, 403)
    table = pd.DataFrame({"sex": sex, "level": level, "pay": pay})
    result = evenhand.explain(table, group="sex", amount="pay", feature="level", budget=1e9)
    row = result.table("remedy").records()[0]
    assert (row["group"], row["reference"], row["total"]) == (
        "sex F",
        "sex M",
        approx(6e5, rel=0.1),
    )


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("budget", [None, 100_000])
def test_raises_close_the_gap_within_the_budget_and_cut_nobodys_pay(log, budget, tmp_path):
    (table := staff()).to_csv(path := tmp_path / "staff.csv", index=False)
    options = {"strata": "job", "feature": "years", "id": "id", "log": log, "budget": budget}
    result = evenhand.explain(path, group="sex", amount="pay", **options)
    raises = result.to_frame("raises").set_index("id")["raise"]
    after = table.assign(pay=table.pay + table.id.map(raises).fillna(0))
    assert (raises > 0).all() and set(table.set_index("id").sex[raises.index]) == {"Female"}
    formula = f"{'np.log(pay)' if log else 'pay'} ~ C(sex, Treatment('Male')) + job + years"
    before, left = (smf.ols(formula, each).fit().params.iloc[1] for each in (table, after))
    (row,) = result.table("remedy").records()
    assert row["gap_after"] == approx(np.expm1(left) if log else left, abs=1e-6 * abs(before))
    assert row["total"] == approx(raises.sum())
    if budget:
        assert budget - 0.01 * len(raises) <= raises.sum() <= budget and before < left < 0
    else:
        assert abs(left) < 1e-4 * abs(before)
    assert result.table("raises").personal


def test_raises_go_to_whichever_of_two_groups_is_behind_among_people_who_are_alike():
    table = staff()
    table["pay"] *= np.where(table.sex == "Female", 1.12, 1)
    result = evenhand.explain(table, group="sex", amount="pay", strata="job", id="id")
    assert result.gap("raw_gap", "Female").value < 0
    assert set(result.to_frame("raises").group) == {"Male"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"profile": None, "variable_pay": "bonus"}, "uk-pay-gap or"),
        ({"amount": None, "decision": "bonus > 0"}, "reports on pay"),
        ({"budget": 10}, "people who are alike"),
        ({"weight": "pay"}, "counts people"),
    ],
)
def test_options_that_do_not_suit_are_refused(options, message):
    with pytest.raises(evenhand.InputError, match=message):
        report(EIGHT, **options)
