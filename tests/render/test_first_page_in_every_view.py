"""A result has one first page. Every view shows it, and the saved headline is taken from it."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from result_codes import codes, warned

import evenhand
from evenhand.analyses.registry import presenter_of
from evenhand.presenting.page import HOW_SURE, WHO


def page_of(result):
    return presenter_of(result).first_page()


def affected(result):
    return [each.short for each in page_of(result).answers if each.question == WHO]


def letters(text):
    return "".join(filter(str.isalnum, text))


@pytest.fixture(scope="module")
def repaired(examples):
    roles = {"group": "sex", "score": "score", "threshold": 0.6, "outcome": "repaid"}
    return evenhand.repair(examples / "loans.csv", **roles)


def test_a_repair_says_on_its_first_page_that_the_other_side_fails(repaired):
    rates = repaired.findings[0].details["other_side"]["rates"]
    assert any(all(f"{rate:.1%}" in line for rate in rates) for line in page_of(repaired).further)
    assert repaired.setup["headline"] == page_of(repaired).headline


@pytest.mark.parametrize("view", ["terminal", "notebook", "html", "md", "xlsx"])
def test_every_view_shows_the_headline_and_the_further_findings(repaired, view, tmp_path):
    path = tmp_path / f"report.{view}"
    if view == "terminal":
        shown = str(repaired)
    elif view == "notebook":
        shown = BeautifulSoup(repaired._repr_html_(), "html.parser").text
    else:
        repaired.save(path)
        if view == "xlsx":
            sheet = openpyxl.load_workbook(io.BytesIO(path.read_bytes())).worksheets[0]
            shown = " ".join(str(cell) for row in sheet.values for cell in row)
        else:
            shown = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser").text
    page = page_of(repaired)
    assert len(page.further) > 1
    assert not [s for s in (page.headline, *page.further) if letters(s) not in letters(shown)]


def test_an_explanation_saves_no_headline_about_a_column_that_carries_little():
    random = np.random.default_rng(0)
    sex, age = random.choice(["female", "male"], 4000), random.normal(40, 10, 4000)
    pay = 50 + 0.1 * age + 15 * (sex == "male") + random.normal(0, 5, 4000)
    table = pd.DataFrame({"sex": sex, "seniority": age, "pay": pay})
    result = evenhand.explain(table, group="sex", amount="pay", feature="seniority")
    assert result.setup["headline"] == page_of(result).headline
    assert "seniority" not in result.setup["headline"]


def test_the_headline_on_one_person_follows_the_verdict_after_the_checks_on_rows():
    sex, noise = np.tile(["female", "male"], 20), np.repeat(np.linspace(-0.3, 0.3, 20), 2)
    people = pd.DataFrame({"sex": sex, "f": 0.4 + 0.12 * (sex == "male") + noise})
    table = pd.concat([people.assign(person_id=[f"p{at}" for at in range(40)])] * 30)
    asked = {"graph": "sex -> f", "protected": "sex", "score": "f", "threshold": 0.5}
    result = evenhand.counterfactual(table, **asked, row=1)
    (of_group,) = (each for each in result.findings if each.is_aside)
    assert of_group.verdict == "inconclusive" and "repeated_people" in codes(of_group)
    assert result.setup["headline"].endswith('"inconclusive".')


@pytest.fixture(scope="module")
def scored():
    """Groups aa, bb and "Other" score ever higher. Group cc is as aa, but more spread out."""
    random = np.random.default_rng(0)
    shapes = {"aa": (0, 1), "bb": (1, 1), "cc": (0, 4), "Other": (2, 1)}
    parts = (pd.DataFrame({"g": g, "s": random.normal(*at, 2000)}) for g, at in shapes.items())
    return pd.concat(parts).assign(d=lambda t: np.where(t.s > 0.5, "yes", "no"))


@pytest.mark.parametrize("role", [{"score": "s"}, {"decision": "d"}, {"decision": "d=yes"}])
@pytest.mark.parametrize(("side", "worse"), [("benefit", "aa"), ("burden", "bb")])
def test_compare_names_who_fares_worse_and_prefers_a_named_group(scored, role, side, worse):
    result = evenhand.compare(scored[scored.g != "cc"], group="g", positive_is=side, **role)
    assert affected(result) == [worse]
    assert page_of(result).headline.index(worse) < page_of(result).headline.index("against")


def test_compare_names_nobody_where_the_classes_have_no_order(scored):
    table = scored.assign(d=np.select([scored.s < 0, scored.s < 1], ["red", "green"], "blue"))
    result = evenhand.compare(table, group="g", decision="d", positive_is="benefit")
    assert result.verdict == "violation"
    assert affected(result) == [] and "no_effect" in warned(result)


def test_compare_names_nobody_where_one_group_is_only_more_spread_out(scored):
    table = scored[scored.g.isin(["aa", "cc"])]
    result = evenhand.compare(table, group="g", score="s", bins="s=-2,2", positive_is="benefit")
    assert result.verdict == "violation" and affected(result) == []


@pytest.mark.parametrize(("side", "worse"), [("benefit", "Sex female"), ("burden", "Sex male")])
def test_certify_names_who_fares_worse(examples, side, worse):
    model = f"{examples / 'lender.py'}:model"
    result = evenhand.certify(
        examples / "loans.csv", model=model, protected="sex", positive_is=side
    )
    assert affected(result) == [worse]


@pytest.mark.parametrize(("side", "worse"), [("benefit", "female"), ("burden", "male")])
def test_swap_names_who_fares_worse(examples, side, worse):
    asked = {"text": "letter", "attribute": "gender", "model": f"{examples / 'screener.py'}:score"}
    result = evenhand.swap(examples / "letters.csv", **asked, positive_is=side)
    assert affected(result) == [worse]


def test_a_causal_violation_is_not_called_confident_on_a_graph_that_the_data_contradict(examples):
    def sureness(graph):
        asked = {"graph": graph, "protected": "sex", "score": "score"}
        result = evenhand.counterfactual(examples / "loans.csv", **asked)
        assert result.verdict == "violation"
        return next(each.short for each in page_of(result).answers if each.question == HOW_SURE)

    assert sureness(examples / "loans.graph") == "Confident"
    assert sureness("sex -> income, debt, f; degree -> f; income, debt -> f") != "Confident"


def test_a_report_on_amounts_asks_about_predictions_and_not_decisions(examples, tmp_path):
    result = evenhand.regression(examples / "rents.csv", group="district", prediction="predicted")
    result.save(tmp_path / "report.html")
    page = BeautifulSoup((tmp_path / "report.html").read_text(encoding="utf-8"), "html.parser")
    asked = page.select_one(".finding .question").text
    assert "prediction" in asked and "decision" not in asked
