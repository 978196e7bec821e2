"""The verdict of `explain` answers the question that was asked, about everyone."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.proportion import confint_proportions_2indep
from worlds import explain as worlds

import evenhand

PAY = {"group": "g", "amount": "y", "feature": ["job", "x"], "tolerance": 0.05}


def drawn(world, *truth, seed=0, **more):
    return world(np.random.default_rng(seed), *truth, **more)


def verdicts(world, *truth, runs=6, **more):
    tables = (drawn(world, *truth, seed=seed, **more) for seed in range(runs))
    return [evenhand.explain(table, **PAY).verdict for table in tables]


def codes(result):
    return {caveat.code for caveat in result.findings[0].caveats}


def robust(result):
    return next(gap for gap in result.gaps if gap.metric == "doubly_robust_gap")


def three_groups(random, gap):
    """A is best off by its jobs. At equal features, it lies midway between B and C."""
    rows = worlds.staff(random, 0.0, 1440, women=2 / 3)
    is_b = np.arange(len(rows)) % 2 == 0
    g = np.where(rows.g == "male", "A", np.where(is_b, "B", "C"))
    return rows.assign(g=g, y=rows.y + gap / 2 * ((g == "B") * 1 - (g == "C")))


def lacking(random, gap):
    """With a gap, it falls on the women whose years are blank. Without, a fifth are at random."""
    rows = worlds.staff(random, 0.0, 1000)
    is_female = rows.g == "female"
    is_blank = random.random(len(rows)) < (np.where(is_female, 0.25, 0.05) if gap else 0.2)
    return rows.assign(x=rows.x.mask(is_blank), y=rows.y - 4 * gap * (is_blank & is_female))


def coded_jobs(random, gap, size=900):
    """60 jobs coded 1000 to 1059, in no order. Women tend to hold those that pay less."""
    level, job = random.normal(0, 0.25, 60), random.integers(0, 60, size)
    is_female = random.random(size) < (0.5 - 0.7 * level).clip(0.2, 0.8)[job]
    years = random.gamma(3, 3, size)
    y = 10.8 + level[job] + 0.15 * np.log1p(years) + random.normal(0, 0.08, size) - gap * is_female
    sex = np.where(is_female, "female", "male")
    return pd.DataFrame({"g": sex, "job": 1000 + job, "x": years, "y": y})


def salaries(gap):
    table = drawn(worlds.staff, gap, 900)
    return table.assign(y=np.exp(table.y))


def test_a_tolerance_of_five_cents_is_questioned():
    result = evenhand.explain(salaries(0.015), **PAY)
    assert robust(result).high < 0
    assert (result.verdict, "limit_off_scale" in codes(result)) == ("inconclusive", True)
    assert any("5%" in text for text in result.warnings)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize(("gap", "verdict"), [(0.01, "within"), (0.1, "violation")])
def test_a_tolerance_may_be_relative(gap, verdict, log):
    table = salaries(gap)
    result = evenhand.explain(table, **PAY | {"tolerance": "5%"}, log=log)
    assert result.verdict == verdict
    assert result.setup["tolerance"] == approx(0.05 if log else 0.05 * table.y.mean())


def test_a_limit_that_is_wide_against_the_spread_passes_no_large_gap():
    table = drawn(worlds.staff, 0.4, 600)
    result = evenhand.explain(table.assign(y=table.y / 20), **PAY)
    assert (result.verdict, "wide_limit" in codes(result)) == ("inconclusive", True)


def test_with_no_reference_all_pairs_are_judged():
    table = drawn(three_groups, 0.076)
    result = evenhand.explain(table, **PAY)
    assert {gap.reference["g"] for gap in result.gaps} == {"A"}
    worst = result.findings[0].worst
    assert (result.verdict, {worst.group["g"], worst.reference["g"]}) == ("violation", {"B", "C"})
    assert abs(worst.value) == approx(0.076, abs=0.012)
    table = drawn(three_groups, 0.06)
    assert evenhand.explain(table, **PAY).verdict != "within"
    assert evenhand.explain(table, **PAY, reference="g=A").verdict == "within"


def test_closing_the_gap_in_a_burden_is_a_refund():
    x = np.tile(np.arange(50.0), 2)
    table = {"g": np.repeat(["A", "B"], 50), "x": x, "fee": 100 + x + np.repeat([0, 10], 50)}
    options = {"group": "g", "amount": "fee", "feature": "x"}
    result = evenhand.explain(table, **options, positive_is="burden")
    (row,) = result.table("cost_of_closing").records()
    assert (row["group"], row["cost"]) == ("g B", approx(500))
    assert result.setup["reading"][0] == 'A higher "fee" is counted as bad for the person.'
    assert "counted as good" in evenhand.explain(table, **options).setup["reading"][0]


def test_people_who_lack_a_feature_stop_a_pass_only_if_they_differ():
    harmed, alike = (evenhand.explain(drawn(lacking, gap), **PAY) for gap in (0.088, 0))
    assert (harmed.verdict, "uneven_loss" in codes(harmed)) == ("inconclusive", True)
    assert (alike.verdict, "assumed_alike" in codes(alike)) == ("within", True)


def test_a_job_that_is_nearly_all_female_stays_in_the_gap():
    result = evenhand.explain(drawn(worlds.female_job, 0.077, 2000), **PAY)
    assert (result.verdict, robust(result).value) == ("violation", approx(-0.077, abs=0.012))
    assert "within" not in verdicts(worlds.female_job, 0.077, size=300)


def test_people_with_nobody_comparable_are_in_the_account_of_the_left_out():
    table = drawn(worlds.female_job, 0.077)
    table = table[(table.job != "care") | (table.g == "female")]
    result = evenhand.explain(table, **PAY)
    assert abs(robust(result).value) < 0.02
    assert (result.verdict, "uneven_loss" in codes(result)) == ("inconclusive", True)
    assert "nobody comparable" in str(result)


def test_the_advice_on_a_bonus_of_zero_keeps_the_harm_in_view():
    table = drawn(worlds.staff, 0.0, 1000)
    gets = np.random.default_rng(1).random(1000) < np.where(table.g == "female", 0.5, 0.9)
    table = table.assign(bonus=np.exp(table.y - 3) * gets)
    options = PAY | {"amount": "bonus", "tolerance": "5%"}
    with pytest.raises(evenhand.InputError, match="bonus > 0") as refusal:
        evenhand.explain(table, **options, log=True)
    assert "where" not in str(refusal.value)
    for advised in (options, options | {"amount": None, "decision": "bonus > 0"}):
        assert evenhand.explain(table, **advised).verdict == "violation"
    filtered = evenhand.explain(table, **options, log=True, where="bonus > 0")
    assert (filtered.verdict, "uneven_loss" in codes(filtered)) == ("inconclusive", True)


@pytest.mark.parametrize("is_file", [False, True])
def test_a_word_among_numbers_is_named(is_file, tmp_path):
    whole = drawn(worlds.staff, 0.038, 900).round({"x": 2})
    table = whole.assign(x=whole.x.astype(str).mask(whole.index < 5, "Exempt"))
    if is_file:
        table.to_csv(tmp_path / "t.csv", index=False)
        table = tmp_path / "t.csv"
    with pytest.raises(evenhand.InputError, match='"x" holds numbers, but also "Exempt"'):
        evenhand.explain(table, **PAY)
    for remedy in ({"missing": "x=Exempt"}, {"recode": "x:Exempt=8"}):
        assert robust(evenhand.explain(table, **PAY, **remedy)).value == approx(-0.038, abs=0.01)
    with pytest.raises(evenhand.InputError, match='"x" holds numbers, but also "Exempt"'):
        evenhand.scan(table, decision="y > 11", feature=["g", "x"])


def test_a_few_numbers_beside_a_label_are_categories():
    table = drawn(worlds.staff, 0.0, 800).assign(x=np.resize(["0", "1", "2", "3+"], 800))
    result = evenhand.explain(table, **PAY)
    assert (result.verdict, list(result.warnings)) == ("within", [])


def test_whole_numbers_that_may_be_codes_are_asked_about():
    table = drawn(coded_jobs, 0.0)
    result = evenhand.explain(table, **PAY)
    assert (result.verdict, "may_be_codes" in codes(result)) == ("inconclusive", True)
    assert evenhand.explain(table, **PAY, categorical="job").verdict == "within"
    assert evenhand.explain(table, **PAY, numeric="job").verdict == "violation"


def test_whole_years_are_not_asked_about():
    result = evenhand.explain(drawn(worlds.staff, 0.1, 600).round({"x": 0}), **PAY)
    assert (result.verdict, list(result.warnings)) == ("violation", [])


def test_small_pay_studies_get_an_answer():
    assert verdicts(worlds.staff, 0.0, runs=10).count("within") >= 9
    assert verdicts(worlds.staff, 0.25, women=1 / 12) == ["violation"] * 6


def test_an_allowance_for_unseen_people_stands_only_in_the_way_of_a_pass():
    def judged(gap):
        table = drawn(worlds.staff, 0.0, 200, women=0.04)
        exact = table.job.str[-1].astype(int) / 8 - gap * (table.g == "female")
        y = exact + np.random.default_rng(1).normal(0, 0.01, 200)
        return evenhand.explain(table.assign(y=y), **PAY | {"feature": "job"})

    fair, unfair = judged(0.0), judged(0.1)
    assert -0.02 < robust(fair).low < robust(fair).high < 0.02
    assert (fair.verdict, "unseen" in codes(fair)) == ("inconclusive", True)
    assert (unfair.verdict, "assumed_typical" in codes(unfair)) == ("violation", True)


def test_a_rare_harm_that_25_women_may_miss_is_not_passed():
    """Were one woman in twenty far behind, 28% of samples would hold none, and look like this."""
    table = drawn(worlds.staff, 0.0, women=1 / 12)
    result = evenhand.explain(table, **PAY)
    assert worlds.regression(table, 0.05) == "standard within"
    assert (result.verdict, "unseen" in codes(result)) == ("inconclusive", True)


def test_clustered_errors_are_cr2_with_satterthwaites_degrees_of_freedom():
    table = drawn(worlds.staff, 0.05, 150)
    table["office"] = np.random.default_rng(1).binomial(11, 0.4, 150)
    result = evenhand.explain(table, **PAY, cluster="office", reference="g=male")
    fit = ols("y ~ C(g, Treatment('male')) + job + x", table).fit()
    x = fit.model.exog
    weights = np.linalg.pinv(x)
    rest, columns = np.eye(150) - x @ weights, []
    for own in table.groupby("office").indices.values():
        roots, vectors = np.linalg.eigh(rest[np.ix_(own, own)])
        columns.append(rest[:, own] @ (vectors / np.sqrt(roots)) @ vectors.T @ weights[1, own])
    gram = np.array(columns) @ np.transpose(columns)
    error, df = np.linalg.norm(columns @ table.y.to_numpy()), gram.trace() ** 2 / (gram**2).sum()
    gap = result.gap("adjusted_gap", "female")
    assert (gap.low, gap.high) == approx(stats.t.interval(0.95, df, fit.params.iloc[1], error))


def test_a_float32_score_reaches_the_threshold_that_it_was_written_as():
    table = drawn(worlds.staff, 0.0)
    table["s"] = np.where((table.g == "male") | (table.index % 2 == 0), 0.7, 0.1).astype("f4")
    result = evenhand.explain(table, **PAY | {"amount": None}, score="s", threshold=0.7)
    assert (result.gap("raw_gap", "female").value, result.verdict) == (approx(-0.5), "violation")


def test_options_with_no_effect_are_reported():
    table = drawn(worlds.staff, 0.0).assign(hired=lambda t: t.y > 11)
    result = evenhand.explain(table, **PAY, outcome="hired", depth=2)
    for name in ("outcome", "depth"):
        assert pd.Series(result.warnings).str.contains(f"{name}.*no effect").any()


def test_promoting_no_women_is_no_weaker_evidence_than_promoting_one():
    table = drawn(worlds.promotions, 0.0)
    is_woman = (table.g == "female").to_numpy()
    gaps = []
    for promoted in (0, 1):
        rows = table.assign(y=np.where(is_woman, np.arange(len(table)) < promoted, table.y))
        result = evenhand.explain(rows, group="g", decision="y", feature="job", tolerance=0.05)
        assert result.verdict == "violation"
        gaps.append(robust(result))
    # Newcombe's interval for the plain difference is an independent answer.
    men = table.y[~is_woman]
    _, high = confint_proportions_2indep(0, 40, men.sum(), len(men), method="newcomb")
    assert gaps[0].high - gaps[0].value == approx(high + men.mean(), rel=0.15)
