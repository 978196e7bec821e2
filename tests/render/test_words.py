"""Runs whose figures were right and whose words misled, each with what its reader must be told."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import evenhand
from evenhand.core import numbers
from evenhand.core.messages import in_labels
from evenhand.render.digest import Digest
from evenhand.render.html import chapters_of, page
from evenhand.render.paper import charts_of


def answers_of(*results):
    return {each.question: in_labels(str(each)) for each in Digest(results).first_page.answers}


def headline(*results):
    return Digest(results).first_page.headline


def test_a_condition_is_told_by_the_labels_that_meet_it(shared_data):
    options = {"group": "race", "decision": "score_text != Low", "positive_is": "burden"}
    result = evenhand.audit(shared_data / "compas.csv", **options)
    assert re.search(
        "were rated Medium or High more often.*: 59 in 100 against 35", headline(result)
    )
    facts = result.findings[0].facts
    assert (facts.first.group, facts.first.count) == ({"race": "African-American"}, 2174)
    assert (facts.metric, facts.is_worse, facts.low > 1.25) == ("selection_rate", True, True)


def test_the_page_gives_the_findings_advice_in_its_own_readers_terms(examples):
    table = pd.read_csv(examples / "loans.csv")
    blank = table.assign(approved=table.approved.mask(table.sex == "female"))
    result = evenhand.audit(blank, group="sex", decision="approved")
    assert result.findings[0].advice.code == "vanished_group"
    assert answers_of(result)["What to do next"] == result.findings[0].next_step

    counts = table.groupby(["sex", "approved"]).size().rename("count").reset_index()
    result = evenhand.audit(counts, group="sex", decision="approved")
    assert result.findings[0].advice.options == ("count",)
    assert "--count" in str(result) and "`count`" in result._repr_html_()
    assert "the setting “count”" in answers_of(result)["What to do next"]


@pytest.mark.parametrize("log", [True, False])
def test_an_explanation_leads_with_who_gets_less_and_its_parts_add_up(shared_data, log):
    features = ["age", "education_level", "children", "economic_region", "race"]
    options = {"group": "sex", "amount": "salary", "feature": features, "log": log}
    shown = Digest([evenhand.explain(shared_data / "salaries.csv", **options)]).first_page
    size = "26%" if log else "14,791"
    assert f"{size} lower in the group female" in shown.headline
    assert "account for none of it" in shown.headline
    assert not set(features) & set(shown.headline.split())
    *parts, whole = (
        float(re.sub("[,]", "", bar.text).replace("−", "-")) for bar in shown.chart.bars
    )
    assert sum(parts) == whole == float(re.sub("[,%]", "", size))


@pytest.mark.parametrize("reference", [None, "district=centre", "district=suburbs"])
def test_a_regression_says_whose_values_are_predicted_too_high_and_too_low(examples, reference):
    options = {"group": "district", "prediction": "predicted", "outcome": "rent"}
    said = headline(evenhand.regression(examples / "rents.csv", **options, reference=reference))
    assert "“rent” is predicted 65 too high for the group suburbs and 57 too low" in said


def test_a_proof_is_told_by_its_two_people(examples):
    model = f"{examples / 'lender.py'}:model"
    result = evenhand.certify(examples / "loans.csv", model=model, protected="sex")
    assert re.search(r" 0% to .*female, age 75.* 100% to the same .* male", headline(result))
    assert "Refit the model" in answers_of(result)["What to do next"]


def test_a_swap_says_whose_texts_score_lower(examples):
    model = f"{examples / 'screener.py'}:score"
    result = evenhand.swap(examples / "letters.csv", text="letter", model=model)
    assert "0.15 lower when it is written as female" in headline(result)
    assert "Change the model or its prompt" in answers_of(result)["What to do next"]


def test_one_document_draws_on_an_audit_a_models_explanation_and_a_repair(examples):
    table = pd.read_csv(examples / "loans.csv")
    model = LogisticRegression().fit(table[["income", "debt"]], table.repaid == "no")
    shared = {"group": "sex", "model": model, "positive_is": "burden"}
    audit = evenhand.audit(table, **shared, threshold=0.4)
    repair = evenhand.repair(table, **shared, threshold=0.4, outcome="repaid=no")
    results = [audit, evenhand.explain(table, **shared), repair]
    said = answers_of(*results)
    assert "income accounts for" in said["Why"]
    for row in repair.table("cut_offs").records():
        assert f"{row['group']}: {row['cut_off']}" in said["A fairer rule"]
    first_chart = charts_of(chapters_of(Digest(results), False)[0].sections)[0]
    assert audit.findings[0].facts.metric == "selection_rate"
    assert first_chart.title.startswith("Selection rate")


def weekly(rates):
    days = np.datetime64("2025-01-06") + 7 * np.arange(len(rates))
    rows = [
        (str(day), group, decision, count)
        for day, rate in zip(days, rates, strict=True)
        for group, own in (("f", rate), ("m", 0.5))
        for decision, count in ((1, 1000 * own), (0, 1000 - 1000 * own))
    ]
    return pd.DataFrame(rows, columns=["day", "g", "d", "n"])


WATCH = {"time": "day", "group": "g", "decision": "d", "count": "n"}


def test_a_monitor_names_the_period_of_each_figure_and_says_whether_the_gap_goes_on():
    lasting = evenhand.monitor(weekly([0.5] * 10 + [0.3] * 20), **WATCH)
    assert headline(lasting).startswith("Since about 17 March 2025")
    assert "until" not in headline(lasting)
    ended = evenhand.monitor(weekly([0.5] * 4 + [0.3] * 6 + [0.5] * 20), **WATCH)
    assert "16 March 2025" in headline(ended) and "since narrowed" in headline(ended)
    assert "By g, from 28 April 2025 to 28 July 2025" in str(ended)
    assert "from 3 February 2025 to 16 March 2025" in Digest([ended]).first_page.chart.caption


def test_an_alarm_is_acknowledged_with_the_state_alone(cli, tmp_path):
    state, log = tmp_path / "state.json", weekly([0.5] * 4 + [0.3] * 6 + [0.5] * 20)
    assert evenhand.monitor(log[:48], **WATCH, state=state).verdict == "violation"
    ran = cli("monitor", "--state", state, "--acknowledge", "Rolled back.", "--gate")
    assert ran.code == 0 and "1 alarm is acknowledged" in ran.out
    later = evenhand.monitor(log[48:], **WATCH, state=state)
    (alarm,) = later.table("alarms").records()
    assert (later.verdict, alarm["status"], alarm["note"]) == (
        "within",
        "acknowledged",
        "Rolled back.",
    )
    assert cli("monitor", "--state", state, "--acknowledge", "Again.").code == 2
    assert cli("monitor", "--state", tmp_path / "none.json", "--acknowledge", "x").code == 2
    assert cli("monitor", "--state", state).code == 2


def test_an_adjusted_p_value_stands_beside_the_raw_one_and_what_each_allows_for(compas):
    html = page([compas])
    assert re.search(r">p</th>\s*<th[^>]*>adjusted p<", html, re.I)
    assert "Adjusted p allows for every test in the run" in html


@pytest.mark.parametrize(("rates", "status"), [((0.4, 0.4), "wider"), ((0.5, 0.4), "reversed")])
def test_a_gap_reverses_only_if_it_was_there(rates, status):
    for seed in range(8):
        random = np.random.default_rng(seed)
        is_first, luck = np.arange(8000) % 2 == 0, random.random(8000)
        table = {"g": np.where(is_first, "a", "b"), "old": luck < np.where(is_first, *rates)}
        table["new"] = luck < np.where(is_first, 0.3, 0.4)
        old, new = (evenhand.audit(table, group="g", decision=name) for name in ("old", "new"))
        paired = evenhand.audit(table, group="g", decision="old", challenger="new")
        for result in (paired, evenhand.changes(old, new)):
            statuses = {row["status"] for row in result.table("gap_changes").records()}
            assert statuses - {"not tested"} == {status}


def test_a_violation_says_which_figure_it_rests_on_where_no_stratum_holds_both_groups():
    table = {"g": [*"aabb"], "job": [*"xxyy"], "d": [1, 0, 1, 0], "n": [800, 200, 200, 800]}
    (finding,) = evenhand.compare(table, group="g", decision="d", strata="job", count="n").findings
    assert (finding.verdict, finding.coverage, finding.worst.stratum) == ("violation", 1, None)
    assert "rests on this overall distance" in finding.summary


def test_a_finished_layoff_is_not_told_to_find_more_people():
    table = {"age": ["older"] * 2 + ["younger"] * 2, "laid_off": [1, 0] * 2, "n": [9, 91, 8, 142]}
    result = evenhand.audit(
        table, group="age", decision="laid_off", count="n", positive_is="burden"
    )
    assert (result.verdict, result.findings[0].advice.code) == ("inconclusive", "no_more_people")
    assert not re.search(r"\d more (people|in older)", str(result))


def test_an_exact_whole_is_a_hundred_percent():
    assert numbers.share(sum([0.1] * 10)) == "100%" and numbers.share(0.9999) == ">99.9%"


def test_a_gap_that_reversed_is_not_said_to_go_on():
    said = headline(evenhand.monitor(weekly([0.3] * 8 + [0.8] * 12), **WATCH))
    assert "until at least 2 March 2025" in said and "reversed" in said


def test_a_small_gap_is_not_rounded_away():
    rare = {"g": [*"aabb"], "d": [1, 0] * 2, "n": [100, 999_900, 400, 999_600]}
    assert "0.01 in 100 against 0.04" in headline(
        evenhand.audit(rare, group="g", decision="d", count="n")
    )
    close = {"g": ["a", "b"] * 500, "p": np.tile([45.1, 45.4, 45.11, 45.41], 250)}
    result = evenhand.regression(close, group="g", prediction="p", tolerance=0.1)
    assert "45.1 against 45.4" in headline(result)
    table = pd.DataFrame({"g": [0, 1] * 50, "x": np.arange(100.0)})
    model = LinearRegression().fit(table, 0.4 * table.g - 1000)
    said = headline(evenhand.certify(table, model=model, protected="g"))
    assert "−1,000.0" in said and "−999.6" in said


def test_an_explanation_with_a_verdict_names_those_whom_the_verdict_is_about():
    random, is_a = np.random.default_rng(0), np.arange(2000) % 2
    x = random.normal(size=2000) + is_a
    table = {"g": np.where(is_a, "Ash", "Elm"), "x": x}
    table["pay"] = np.exp(0.8 * x - 0.36 * is_a + random.normal(0, 0.05, 2000))
    result = evenhand.explain(table, group="g", amount="pay", log=True, feature="x", tolerance=0.2)
    assert result.verdict == "violation"
    assert answers_of(result)["Who is affected"].startswith("Ash.")
    assert headline(result).startswith("Among people who are alike in x")


def test_a_one_sided_pass_is_not_told_as_a_match():
    table = {"new": [1, 1, 0], "old": [1, 0, 0], "n": [2000, 4000, 4000]}
    options = {"decision": "new", "original": "old", "count": "n", "criterion": "almost_trust"}
    result = evenhand.compare(table, **options)
    assert result.verdict == "within" and "match" not in headline(result)
    assert answers_of(result)["By how much"].startswith("40 more in every 100")


def test_too_little_attention_for_ones_merit_is_not_told_as_a_low_place():
    table = {"q": np.repeat(np.arange(200), 2), "rank": [1, 2] * 200, "g": ["Ash", "Elm"] * 200}
    options = {
        "query": "q",
        "rank": "rank",
        "relevance": "fit",
        "criterion": "proportional_exposure",
    }
    said = headline(evenhand.ranking(table | {"fit": [10, 1] * 200}, group="g", **options))
    assert said.startswith("For each unit of merit, those in the group Ash get 84% less")
