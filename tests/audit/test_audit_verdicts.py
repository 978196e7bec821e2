"""The verdict answers the question asked, about everyone, as keenly as standard methods do."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from result_codes import codes, warned
from scipy import optimize, stats
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier

import evenhand
from evenhand.render.digest import Digest
from evenhand.scorers import fairness_score
from evenhand.stats.strata import mantel_haenszel


def counted(chosen, of=1000, decision="laid_off", **options):
    table = {"age": ["older", "younger"], "staff": [of, of], decision: chosen}
    return evenhand.audit(table, group="age", count="staff", selected=decision, **options)


def lenders(seed, size=4000, women=0.6, men=0.85):
    random = np.random.default_rng(seed)
    female = random.random(size) < 0.5
    approved = random.random(size) < np.where(female, women, men)
    return pd.DataFrame({"sex": np.where(female, "f", "m"), "ok": approved}), random


# The question


@pytest.mark.parametrize(
    ("chosen", "ratio"), [((120, 30), 4), ((167, 84), 1.988), ((337, 200), 1.685)]
)
def test_a_burden_is_judged_by_its_own_ratio_too(chosen, ratio):
    (finding,) = counted(chosen, positive_is="burden").findings
    assert (finding.verdict, finding.worst.metric) == ("violation", "selection_rate")
    assert (finding.worst.group, finding.worst.value) == ({"age": "older"}, approx(ratio, abs=1e-3))


def test_the_first_page_of_a_layoff_says_four_times_as_often():
    opening = Digest([counted((120, 30), positive_is="burden")]).first_page
    assert "older were laid off four times as often" in opening.headline
    assert "worse off" in opening.better_side


def test_a_common_burden_is_still_judged_by_who_escapes_it():
    (finding,) = counted((970, 880), positive_is="burden").findings
    assert (finding.verdict, finding.worst.metric) == ("violation", "favourable_rate")


def test_the_side_that_is_not_judged_stands_beside_a_pass():
    for result in (
        counted((880, 970), decision="hired"),
        counted((120, 30), positive_is="burden", ratio_of="favourable"),
    ):
        assert result.verdict == "within"
        assert result.findings[0].details["other_side"]["rates"] == approx([0.12, 0.03])
        assert "four times as often" in Digest([result]).first_page.headline
        assert "four times as often" in " ".join(str(result).split()[:60])
    assert counted((880, 970), decision="hired", ratio_of="both").verdict == "violation"
    assert not codes(counted((900, 910), decision="hired"))


def test_certificates_scorers_plans_and_inferred_groups_ask_the_same_question(tmp_path):
    result = counted((120, 30), positive_is="burden", certificate=tmp_path / "c.json")
    shown = {c["metric"]: c["holds"] for c in result.certificates[0]["comparisons"]}
    assert shown == {"selection_rate": False, "favourable_rate": True}

    laid_off, age = np.r_[np.arange(1000) < 120, np.arange(1000) < 30], np.repeat([1, 0], 1000)
    asked = {"sensitive_features": age, "pos_label": True, "positive_is": "burden"}
    assert fairness_score(None, laid_off, **asked) == approx(0.25)
    assert fairness_score(None, laid_off, **asked, ratio_of="favourable") == approx(88 / 97)
    assert fairness_score(None, laid_off, **asked, judge_by="difference") == approx(-0.09)

    plan = {"rate": 0.03, "gap": 0.09, "min_ratio": 0.8, "positive_is": "burden"}
    assert evenhand.power(**plan).setup["goal"] == "violation"
    assert evenhand.power(**plan, ratio_of="favourable").setup["goal"] == "within"

    table = {"p": np.where(age, 0.999, 0.001), "d": laid_off}
    options = {"decision": "d", "profile": "us-lending", "group_probability": "older=p"}
    assert evenhand.audit(table, **options, positive_is="burden").verdict == "violation"


def recognised(hits, **options):
    table = {"g": list("aaabbb"), "d": [1, 0, 0] * 2, "y": [1, 1, 0] * 2}
    table["n"] = [n for each in hits for n in (each, 10_000 - each, 10_000)]
    asked = {"decision": "d", "outcome": "y", "count": "n", "criterion": "equal_opportunity"}
    return evenhand.audit(table, group="g", **asked, **options)


def test_a_ratio_given_with_only_error_rates_is_judged_and_survives_a_plan(tmp_path):
    result = recognised((800, 400), min_ratio=0.8, save_plan=tmp_path / "plan.toml")
    assert (result.verdict, result.findings[0].worst.value) == ("violation", approx(0.5))
    assert "min_ratio = 0.8" in (tmp_path / "plan.toml").read_text()
    assert "--min-ratio 0.8" in result.setup["command"]
    # By difference alone, half of so small a rate is no pass either.
    assert codes(recognised((800, 400))) == {"wide_limit"}


@pytest.mark.parametrize(
    ("hits", "verdicts"),
    [((9000, 8000), "violation within violation"), ((1300, 900), "within violation violation")],
)
def test_either_scale_or_both_can_be_asked_for(hits, verdicts):
    found = [recognised(hits, judge_by=scale) for scale in ("difference", "ratio", "both")]
    assert [result.verdict for result in found] == verdicts.split()
    (both,) = found[-1].findings
    assert both.tolerance == {"ratio": 0.8, "difference": 0.05}[both.worst.kind]


def test_limits_may_be_percentages(examples):
    assert recognised((9000, 8000), tolerance="12%").findings[0].tolerance == 0.12
    assert counted((500, 500), min_ratio="90%").findings[0].tolerance == 0.9
    rents = {"group": "district", "prediction": "predicted", "outcome": "rent"}
    result = evenhand.regression(examples / "rents.csv", **rents, tolerance="5%")
    assert result.findings[0].tolerance == approx(
        pd.read_csv(examples / "rents.csv").rent.mean() / 20
    )
    assert "--tolerance 5%" in result.setup["command"]


def test_a_limit_of_five_cents_makes_no_violation_of_a_small_gap():
    random = np.random.default_rng(0)
    female = np.arange(40_000) % 2
    table = {"female": female, "pay": random.normal(50_000 - 500 * female, 10_000)}
    result = evenhand.regression(table, group="female", prediction="pay", tolerance=0.05)
    assert (result.verdict, "limit_off_scale" in codes(result)) == ("inconclusive", True)
    assert (
        evenhand.regression(table, group="female", prediction="pay", tolerance="5%").verdict
        == "within"
    )


@pytest.mark.parametrize(
    "option", [{"tolerance": 0.05}, {"resamples": 500}, {"seed": 1}, {"missing": "debt=0"}]
)
def test_an_option_without_effect_is_reported(option, examples):
    def warnings(**more):
        asked = {"group": "sex", "decision": "approved"}
        return evenhand.audit(examples / "loans.csv", **asked, **more).warnings

    (warning,) = set(warnings(**option)) - set(warnings())
    assert warning.startswith(f"--{next(iter(option))} had no effect")


def test_a_shared_key_is_reported_only_if_no_step_uses_it(examples, tmp_path):
    steps = ['[[analysis]]\nkind = "audit"', '[[analysis]]\nkind = "audit"\noutcome = "repaid"']
    shared = 'group = "sex"\ndecision = "approved"\ntolerance = 0.1\nresamples = 50'
    (tmp_path / "plan.toml").write_text("\n".join(["[shared]", shared, *steps]))
    results = evenhand.run(tmp_path / "plan.toml", examples / "loans.csv")
    assert [
        m.arguments["option"] for r in results for m in r.messages if m.code == "no_effect"
    ] == ["resamples"]


@pytest.mark.parametrize(
    ("name", "is_harm"),
    [
        ("laid_off", True),
        ("denial", True),
        ("wasArrested", True),
        ("hired", False),
        ("not_denied", False),
    ],
)
def test_a_harm_that_is_counted_as_a_benefit_is_questioned(name, is_harm):
    assert ("sounds_like_harm" in warned(counted((5, 6), decision=name))) == is_harm
    assert not counted((5, 6), decision=name, positive_is="benefit").warnings


# Everyone


def test_no_pass_where_the_refused_seldom_give_their_group():
    table, random = lenders(0)
    table["sex"] = table.sex.where(random.random(len(table)) < np.where(table.ok, 0.9, 0.3))
    result = evenhand.audit(table, group="sex", decision="ok")
    assert (result.verdict, codes(result)) == ("inconclusive", {"uneven_loss", "other_side"})
    (absent,), is_unknown = result.rows.absent, table.sex.isna()
    assert (absent.column, absent.people) == ("sex", is_unknown.sum())
    assert absent.unlike[0].values == approx(
        [table.ok[is_unknown].mean(), table.ok[~is_unknown].mean()]
    )


@pytest.mark.parametrize("rows_each", [1, 8])
def test_a_fifth_who_decline_at_random_leave_a_pass_that_says_what_it_assumes(rows_each):
    results = []
    for seed in range(10):
        table, random = lenders(seed, 2000, 0.7, 0.7)
        table["sex"] = table.sex.mask(random.random(len(table)) < 0.2, "Decline to state")
        rows = pd.concat([table.assign(person=table.index)] * rows_each)
        cluster = "person" if rows_each > 1 else None
        results.append(evenhand.audit(rows, group="sex", decision="ok", cluster=cluster))
    assert {(each.verdict, *codes(each)) for each in results} == {("within", "assumed_alike")}


def test_too_few_to_matter_may_differ_as_they_like():
    table, _ = lenders(1, 8000, 0.7, 0.7)
    table.loc[table.index[~table.ok][:60], "sex"] = None
    result = evenhand.audit(table, group="sex", decision="ok")
    assert result.rows.absent[0].unlike
    assert (result.verdict, codes(result)) == ("within", set())


def test_blank_stages_and_blank_decisions_get_the_same_verdict():
    table, random = lenders(2, 4000, 0.7, 0.7)
    is_blank = random.random(len(table)) < np.where(table.sex == "f", 0.45, 0.05)
    table["seen"] = table.ok | (random.random(len(table)) < 0.5)
    table[["seen", "ok"]] = table[["seen", "ok"]].astype(float).mask(pd.Series(is_blank), axis=0)
    for route in ({"decision": "ok"}, {"stages": ["seen", "ok"]}, {"decision": ["ok", "seen"]}):
        result = evenhand.audit(table, group="sex", **route)
        assert (result.verdict, codes(result)) == ("inconclusive", {"uneven_loss"})


def test_a_condition_on_the_result_itself_cannot_remove_the_harm():
    table, random = lenders(3, 4000, 0.5, 0.9)
    table["bonus"], table["age"] = table.ok * random.normal(1000, 50, 4000), table.ok * 30
    asked = {"group": "sex", "prediction": "bonus", "tolerance": 20}
    assert codes(evenhand.regression(table, **asked, where="bonus > 0")) == {"uneven_loss"}
    assert evenhand.regression(table, **asked, where="age > 0").verdict == "within"


def test_outcomes_that_were_filled_in_for_the_refused_are_not_judged():
    random = np.random.default_rng(0)
    b, repays = random.random((2, 4000)) < 0.5
    approved = random.random(4000) < np.where(repays, np.where(b, 0.5, 0.9), 0.2)
    table = {"b": b, "d": approved, "y": repays & approved}
    result = evenhand.audit(table, group="b", decision="d", outcome="y")
    for criterion in ("equal_opportunity", "predictive_equality", "equalized_odds"):
        assert result.finding(criterion).verdict == "undefined"
    # Those who were approved did have the chance to repay.
    assert not result.finding("predictive_parity").caveats


# The rows


def test_a_forest_on_its_training_rows_gets_no_pass_and_an_accurate_model_does():
    random = np.random.default_rng(0)
    b, x = random.random(3000) < 0.5, random.normal(size=(3000, 3))
    y = random.random(3000) < expit(np.where(b, 0.5, 4) * x[:, 0])
    forest = RandomForestClassifier(30, random_state=0).fit(x, y)
    table = {"b": b, "y": y, "s": forest.predict_proba(x)[:, 1], "fresh": y ^ (x[:, 1] > 1.75)}
    result = evenhand.audit(table, group="b", outcome="y", score="s", threshold=0.5)
    assert {f.verdict for f in result.findings[1:]} == {"inconclusive"}
    assert "too_accurate" in codes(result)
    fresh = {"decision": "fresh", "criterion": "equalized_odds"}
    assert np.mean(table["fresh"] == y) == approx(0.96, abs=0.005)
    assert evenhand.audit(table, group="b", outcome="y", **fresh).verdict == "within"


def test_a_table_of_counts_without_count_is_questioned(examples, shared_data):
    for path, group, decision, count in (
        (examples / "approvals.csv", "sex", "approved", "people"),
        (shared_data / "berkeley.csv", "Gender", "Admit=Admitted", "Freq"),
    ):
        table = pd.read_csv(path).rename(columns={count: "k"})
        result = evenhand.audit(table, group=group, decision=decision)
        assert (result.verdict, codes(result)) == ("inconclusive", {"counts_as_people"})
        assert '--count "k"' in result.findings[0].next_step
    people = evenhand.audit(examples / "loans.csv", group="sex", decision="approved")
    assert "counts_as_people" not in codes(people)


def test_sexes_and_races_stacked_in_one_column_are_refused():
    table = {"category": ["Male", "Female", "White", "Black", "Hispanic"]}
    table |= {"n": [600, 400, 700, 200, 100], "hired": [300, 200, 350, 100, 50]}
    asked = {"group": "category", "count": "n", "selected": "hired"}
    with pytest.raises(evenhand.InputError, match="count twice"):
        evenhand.audit(table, **asked)
    assert (
        evenhand.audit(table, **asked, where="category in ('Female', 'Male')").rows.people == 1000
    )


def dated_funnel(day, wait):
    random, start = np.random.default_rng(0), pd.Timestamp("2026-01-01")
    female = random.random(len(day)) < np.where(day > 100, 0.7, 0.25)
    seen, offered = random.random(len(day)) < np.array([[0.8], [0.6]])
    table = pd.DataFrame({"female": female, "applied": start + pd.to_timedelta(day, "D")})
    table["seen"] = table.applied.where(seen)
    table["offered"] = (table.applied + pd.to_timedelta(wait, "D")).where(seen & offered)
    return table, {"group": "female", "stages": ["applied", "seen", "offered"]}


def test_people_too_recent_to_have_been_decided_are_pending():
    table, asked = dated_funnel(np.arange(6000) % 146, np.full(6000, 45))
    table["offered"] = table.offered.where(table.offered <= table.applied.max())
    result = evenhand.audit(table, **asked)
    assert result.verdict == "within"
    counted = [e.n for e in result.estimates if e.target == "applied to offered"][:2]
    assert sum(counted) == (np.arange(6000) % 146 <= 100).sum()
    assert evenhand.audit(table, **asked, as_of="2027-01-01").verdict == "violation"


def test_nobody_is_pending_where_all_were_decided_on_one_day():
    day = np.arange(3000) % 146
    table, asked = dated_funnel(day, 160 - day)
    estimates = evenhand.audit(table, **asked).estimates
    assert sum([e.n for e in estimates if e.target == "applied to offered"][:2]) == 3000


# Standard figures


def test_the_resume_experiment_by_first_name(shared_data):
    asked = {"group": "race", "count": "sent", "selected": "called", "cluster": "firstname"}
    result = evenhand.audit(shared_data / "callbacks.csv", **asked)
    gap = result.gap("favourable_rate", "black", "ratio")
    assert (gap.low, gap.high) == approx((0.52, 0.85), abs=0.01)
    assert gap.p_value == approx(0.003, abs=0.0015)


def paired(both, only_a, only_b, neither):
    a, b = (
        np.repeat(each, [both, only_a, only_b, neither]) for each in ([1, 1, 0, 0], [1, 0, 1, 0])
    )
    table = {"g": np.repeat(["a", "b"], len(a)), "d": np.r_[a, b], "prompt": [*range(len(a))] * 2}
    return evenhand.audit(table, group="g", decision="d", cluster="prompt", reference="g=a")


@pytest.mark.parametrize("cells", [(37, 13, 0, 50), (20, 9, 4, 7), (60, 0, 0, 40)])
@pytest.mark.parametrize("kind", ["difference", "ratio"])
def test_paired_answers_get_mcnemars_test_and_a_paired_score_interval(cells, kind):
    gap, counts = paired(*cells).gap("favourable_rate", "b", kind), np.array(cells)
    assert gap.p_value == approx(stats.binomtest(cells[1], cells[1] + cells[2] or 1).pvalue)
    for end in (gap.low, gap.high):
        # At each end, Pearson's statistic against the likeliest table with that gap is 1.96².
        contrast = np.array([0, -1, 1, 0]) if kind == "difference" else [1 - end, -end, 1, 0]
        wanted = [1, end if kind == "difference" else 0]
        fit = optimize.minimize(
            lambda p: -counts @ np.log(p) / counts.sum(),
            (counts + 1) / (counts + 1).sum(),
            method="SLSQP",
            bounds=[(1e-12, 1)] * 4,
            constraints=optimize.LinearConstraint([[1] * 4, contrast], wanted, wanted),
            tol=1e-13,
        )
        expected = counts.sum() * fit.x
        assert ((counts - expected) ** 2 / expected).sum() == approx(1.96**2, rel=2e-3)


def sites(rates, count=10):
    chosen = np.random.default_rng(0).binomial(500, np.repeat(rates, count))
    table = {"g": np.repeat(["a", "b"], count), "site": range(2 * count), "chosen": chosen}
    asked = {"count": "n", "selected": "chosen", "cluster": "site"}
    return evenhand.audit(table | {"n": [500] * 2 * count}, group="g", **asked)


def test_the_allowance_for_unseen_clusters_stands_only_in_the_way_of_a_pass():
    fair, unfair = sites([0.5, 0.5]), sites([0.5, 0.36])
    assert fair.findings[0].worst.low > 0.9
    assert (fair.verdict, codes(fair)) == ("inconclusive", {"unseen", "few_units"})
    assert (unfair.verdict, codes(unfair)) == ("violation", {"assumed_typical", "few_units"})
    assert sites([0.5, 0.5], 60).verdict == "within"


def test_small_strata_with_one_odds_ratio_are_seldom_said_to_disagree():
    def rejections(spread, runs):
        random, found = np.random.default_rng(0), []
        for _ in range(runs):
            (n1, n2), level = 1.0 + random.poisson(2, (2, 120)), random.normal(0, 0.7, 120)
            logits = level + random.normal(-0.8, spread, 120), level
            x1, x2 = 1.0 * random.binomial(np.array([n1, n2], int), expit(logits))
            found.append(mantel_haenszel(x1, n1, x2, n2, 0.025).agreement_p_value < 0.05)
        return sum(found)

    assert rejections(0, 100) <= 8
    assert rejections(2.5, 10) >= 9
