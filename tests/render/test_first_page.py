"""The first page is for a manager."""

import re

import numpy as np
import pytest

import evenhand
from evenhand.core.messages import in_labels
from evenhand.render.digest import Digest
from evenhand.render.paper import stretched


def words_of(*results):
    opening = Digest(results).first_page
    parts = [f"{each.short} {each.detail}" for each in opening.answers]
    parts += [opening.chart.caption if opening.chart else "", *opening.further]
    return in_labels(" ".join([opening.headline, *parts, opening.basis, opening.caution]))


def counts(first, second, **options):
    table = {"sex": ["Women"] * 2 + ["Men"] * 2, "n": [first, 1000 - first, second, 1000 - second]}
    table |= {"is_hired": [1, 0] * 2, "status": ["Approved", "No"] * 2, "d": [1, 0] * 2}
    table |= {"fate": ["Kept", "Rejected"] * 2, "high_risk": [0, 1] * 2, "w": [1, 3] * 2}
    return evenhand.audit(table, group="sex", count="n", **{"decision": "d"} | options)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"decision": "is_hired"}, "Women were hired less often than those in the group Men"),
        ({"decision": "status=Approved"}, "Women were approved less often"),
        ({"call": "given a loan", "reference": "sex=Women"}, "Women were given a loan less often"),
        ({"decision": "fate!=Rejected"}, "Women were not rejected less often"),
        (
            {"decision": "fate=Rejected", "positive_is": "burden"},
            "Women were rejected twice as often",
        ),
        (
            {"decision": "is_hired=0", "positive_is": "burden"},
            "Women were not hired twice as often",
        ),
        ({"decision": "high_risk=0"}, "Women got a no for “high risk” less often"),
        ({"decision": "high_risk < 1"}, "Women met the condition “high_risk < 1” less often"),
        ({"decision": "not fate = Rejected"}, "Women met the condition “not fate = Rejected” less"),
        (
            {"positive_is": "burden"},
            "Men were flagged three times as often as those in the group Women",
        ),
        (
            {"positive_is": "burden", "reference": "sex=Men"},
            "Men were flagged three times as often",
        ),
    ],
)
def test_the_headline_names_who_fares_worse_in_the_users_words(options, said):
    assert said in words_of(counts(200, 600, **options))
    assert re.search("40 (fewer|more) in every 100", words_of(counts(200, 600, **options)))


def test_compas_is_one_fact_against_a_group_that_a_reader_would_choose(compas):
    opening = Digest([compas]).first_page
    assert [each.short for each in opening.answers[:2]] == [
        "African-American",
        "24 more in every 100",
    ]
    assert "Caucasian" in opening.headline and len(opening.further) == 1
    assert [bar.note for bar in opening.chart.bars] == [
        "2,174 of 3,696 people",
        "854 of 2,454 people",
    ]


def test_no_first_page_has_flags_symbols_or_terms_of_art(compas):
    for result in (compas, counts(500, 500), counts(41, 50), counts(0, 0)):
        said = words_of(result)
        assert not re.search(
            r"--|×|_|parity|odds|interval|ratio\b|\b0\.\d{3}", said.replace("no ratio", "")
        ), said


def test_the_first_page_fits_one_sheet_of_a_tagged_pdf(compas, examples, pages_of):
    stages = "Status=Applied,Screened,Interviewed,Offered"
    joined = {"join": examples / "self-identification.csv", "on": "Applicant ID", "group": "Gender"}
    funnel = evenhand.audit(
        examples / "applicants.csv",
        **joined,
        stages=stages,
        recode="Gender:F,Woman=Female;M,Man=Male",
    )
    for result in (compas, funnel):
        first, second, *_ = pages_of(result)
        assert "not a legal finding" in first and second.startswith("Findings")
    assert "loses most on the way from Screened to Interviewed" in first
    assert (
        "Of 3,200 rows, 265 were left out" in first
        and "by Gender (Screened to Interviewed)" in second
    )


def test_a_monitors_first_page_says_when_and_fits_one_sheet(examples, pages_of):
    options = {"time": "date", "group": "sex", "decision": "approved", "count": "people"}
    first, second, *_ = pages_of(evenhand.monitor(examples / "approvals.csv", **options))
    assert "female were approved less often" in first and second.startswith("Findings")
    assert re.search(r"likely began around \d+ (July|August) 2025", first)
    assert "week by week" in second and "Jul 2025" in second


def test_a_harm_that_was_counted_as_a_benefit_is_pointed_out():
    assert "Check this first" in words_of(counts(200, 600, decision="fate=Rejected"))
    for options in ({"decision": "fate!=Rejected"}, {"decision": "d", "positive_is": "burden"}):
        assert "Check this first" not in words_of(counts(200, 600, **options))


def test_the_range_is_of_those_who_fare_worse_whichever_is_the_reference():
    for reference in ("sex=Women", "sex=Men"):
        said = words_of(counts(200, 600, reference=reference))
        assert "better decision is 33% of the others', and likely 29% to 38%" in said


def test_chance_is_blamed_only_where_there_may_be_no_gap():
    real, doubtful = counts(480, 600), counts(41, 50)
    assert real.verdict == doubtful.verdict == "inconclusive"
    assert "Women were selected less often" in words_of(real) and "chance." not in words_of(real)
    assert "may owe much to chance" in words_of(doubtful)


def test_weights_and_filters_are_stated_and_weighted_shares_get_no_counts():
    weighted = counts(200, 600, weight="w", where="n > 0")
    assert "only where n > 0, with survey weights" in words_of(weighted)
    assert [bar.note for bar in Digest([weighted]).first_page.chart.bars] == ["", ""]


def test_outcomes_are_in_the_users_words(examples):
    options = {"group": "sex", "decision": "approved", "outcome": "repaid"}
    options |= {"criterion": "predictive_equality"}
    for more, said in (
        ({}, "are not recorded as repaid"),
        ({"call_outcome": "paid"}, "have not paid"),
    ):
        result = evenhand.audit(examples / "loans.csv", **options, **more)
        assert words_of(result).startswith(f"Among people who {said}, those in the group female")


def crossed(rates, **options):
    table = {"sex": ["Women"] * 4 + ["Men"] * 4, "town": ["Ash", "Ash", "Elm", "Elm"] * 2}
    table |= {"d": [1, 0] * 4, "n": [n for rate in rates for n in (rate, 5000 - rate)]}
    return evenhand.audit(table, decision="d", count="n", **{"group": ["sex", "town"]} | options)


def test_an_attribute_is_cleared_only_as_far_as_every_result_allows():
    rates = (1000, 3000, 3000, 1000)
    whole = crossed(rates)
    assert "By sex and town alone" in words_of(whole) and "does not clear" in words_of(whole)
    said = words_of(whole, crossed(rates, where="town = Ash", depth=1))
    assert "20 in 100 against 60. (Only where town = Ash.)" in said and "By sex" not in said


def test_banded_strata_rule_no_cause_out(examples):
    options = {"group": "sex", "decision": "approved", "strata": "income", "bins": "income=90"}
    said = words_of(evenhand.audit(examples / "loans.csv", **options))
    assert "inside a band" in said and "same income" not in said


def test_a_challenger_is_told_apart_from_the_decision_in_use(examples):
    options = {"decision": "approved", "challenger": "score", "challenger_threshold": 0.5}
    said = words_of(evenhand.audit(examples / "loans.csv", group="sex", **options))
    assert re.search("about the decision in use. With the challenger.*1 gap is narrower", said)


def test_a_gap_that_ended_is_dated_and_hides_no_later_one():
    rows = [
        {"day": str(np.datetime64("2025-01-06") + 7 * week), "team": team, "d": d, "n": n}
        for week in range(30)
        for team, is_low in (("Ash", week < 6), ("Elm", week > 20), ("Oak", False))
        for d, n in enumerate((400, 100) if is_low else (250, 250))
    ]
    table = {name: [row[name] for row in rows] for name in rows[0]}
    said = words_of(evenhand.monitor(table, time="day", group="team", decision="d", count="n"))
    assert said.startswith("From 6 January 2025 or earlier until at least 16 February 2025, ")
    assert re.search(r"Another alarm came on \d+ June 2025, for Elm against", said)


def test_an_explanation_and_a_repair_answer_why_and_what_to_do(examples):
    data, scored = examples / "loans.csv", {"group": "sex", "score": "score", "threshold": 0.6}
    audit, repair = (
        evenhand.audit(data, **scored),
        evenhand.repair(data, **scored, outcome="repaid"),
    )
    explained = evenhand.explain(data, **scored, feature=["income", "debt"])
    gaining = sum(row["people_gaining"] for row in repair.table("gains").records())
    assert "Alone, income accounts for 25" in words_of(explained)
    for said in (words_of(repair), words_of(audit, explained, repair)):
        assert f"about {gaining} people would gain" in said and "Ask counsel" in said
    assert re.search("26 fewer in every 100.*income accounts for 25", words_of(audit, explained))
    for other in ({"where": "age > 40"}, {"threshold": 0.4}):
        assert "income" not in words_of(evenhand.audit(data, **scored | other), explained)
    assert not re.search(r"--|×|_|parity|interval", words_of(explained) + words_of(repair))


def test_a_path_is_stretched_along_each_axis():
    assert stretched("M0 50L100 .5h0Z", 5, 2) == "M0.00 100.00L500.00 1.00h0.00Z"


@pytest.mark.parametrize(
    ("labels", "decision", "is_turned"),
    [
        (("Kept", "Rejected - no offer"), "s=Rejected - no offer", True),
        (("Kept", "Rejected"), "s in (Rejected)", True),
        (("Kept", "Rejected"), "s not in (Rejected)", False),
        (("Selected", "Not selected"), "s=Not selected", True),
        (("Selected", "Not selected"), "s != 'Not selected'", False),
        (("a", "b"), "hired=no", True),
        (("a", "b"), "rejected=no", False),
        (("a", "b"), ["hired", "rejected"], True),
    ],
)
def test_a_harm_is_known_however_it_is_written(labels, decision, is_turned):
    table = {"sex": ["f", "f", "m", "m"], "n": [80, 20, 40, 60], "s": labels * 2}
    table |= {"hired": ["yes", "no"] * 2, "rejected": ["no", "yes"] * 2}
    result = evenhand.audit(table, group="sex", count="n", decision=decision)
    assert bool(Digest([result]).first_page.caution) == is_turned


def test_a_clean_headline_says_what_narrowed_the_test(examples):
    even = (2500,) * 4
    assert "limits, comparing only people who are alike in town" in words_of(
        crossed(even, group="sex", strata="town")
    )
    assert "limits, comparing only with Men" in words_of(crossed(even, reference="sex=Men"))
    options = {"graph": examples / "loans.graph", "protected": "sex", "score": "score"}
    allowed = evenhand.counterfactual(examples / "loans.csv", **options, allow="income")
    assert "leaving aside what works through income" in Digest([allowed]).first_page.headline


def test_no_attribute_is_cleared_on_a_part_of_its_people():
    rates = (1000, 1000, 3000, 3000)
    part = crossed(rates, group="town", where="sex = Men")
    assert part.verdict == "within" and "By town" not in words_of(crossed(rates, group="sex"), part)
    table = {"sex": ["f", "f", "m", "m"] * 3, "race": [*"aaaabbbbcccc"], "d": [1, 0] * 6}
    table["n"] = [*[1000, 4000, 3000, 2000] * 2, 0, 40, 0, 40]
    options = {"group": ["sex", "race"], "min_size": 100, "depth": 1}
    said = words_of(evenhand.audit(table, decision="d", count="n", **options))
    assert re.search(r"By race, [^.]*limits, among the 99\.6% who could be judged", said)


def test_a_repair_is_offered_only_for_the_limit_that_it_meets(examples):
    data, scored = examples / "loans.csv", {"group": "sex", "score": "score", "threshold": 0.6}
    repair = evenhand.repair(data, **scored, outcome="repaid")
    for other in ({"min_ratio": 0.95}, {"strata": "degree"}):
        assert "A rule was found" not in words_of(evenhand.audit(data, **scored, **other), repair)


def test_a_lottery_is_not_told_as_cut_offs():
    scores = np.repeat([1, 2, 3, 1, 2, 3], [1800, 900, 300, 300, 900, 1800])
    table = {"sex": np.repeat(["f", "m"], 3000), "score": scores}
    table["y"] = np.random.default_rng(0).random(6000) < scores / 4
    options = {"score": "score", "threshold": 3, "outcome": "y", "places": 1500}
    assert "and a lottery" in words_of(evenhand.repair(table, group="sex", lottery=True, **options))


def graded(counts):
    table = {"sex": ["f"] * 4 + ["m"] * 4, "y": [1, 1, 0, 0] * 2, "d": [1, 0] * 4}
    return {name: np.repeat(values, counts) for name, values in table.items()}


def test_an_explanation_keeps_a_masked_or_reversed_gap_in_view():
    options = {"group": "sex", "decision": "d"}
    masked = graded([1800, 1200, 200, 800, 800, 200, 1200, 1800])
    assert "shows among people who are alike" in words_of(
        evenhand.explain(masked, **options, feature="y")
    )
    table = graded([190, 10, 360, 1440, 1440, 360, 10, 190])
    audit = evenhand.audit(table, **options, outcome="y", criterion="equal_opportunity")
    explained = evenhand.explain(table, **options, feature="y", reference="sex=f")
    assert words_of(audit, explained) == words_of(audit)
    turned = evenhand.audit(table, **options, outcome="y=0", criterion="equal_opportunity")
    assert words_of(turned).startswith("Among people who got a no for “y”")
