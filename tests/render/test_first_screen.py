"""The first screen says what a range and a verdict rest on, and what else was found."""

from pathlib import Path

import pandas as pd
import pytest
from msgspec.structs import replace
from result_codes import codes, warned

import evenhand
from evenhand.analyses.registry import presenter_of
from evenhand.core.results import Facts, Side
from evenhand.core.wording import data_value, multiple, suggested, whole_percent
from evenhand.judge import caveats
from evenhand.presenting.page import HOW_SURE, TO_DO, WHO
from evenhand.presenting.sizes import likely_range

LOANS = Path(__file__).parents[2] / "examples" / "loans.csv"


@pytest.mark.parametrize(
    ("kind", "unit", "figures", "limit", "said"),
    [
        ("ratio", "share", (0.9, 0.797, 0.998), 0.8, "likely 79.7% to 99.8%; 80% or"),
        ("ratio", "share", (0.7, 0.6, 0.7996), 0.8, "likely 60% to 79.96%; 80% or"),
        (
            "ratio",
            "share",
            (1.1, 1.01, 1.2504),
            0.8,
            "1.01 to 1.2504 times; up to 1.25",
        ),
        ("difference", "share", (-0.03, -0.053, -0.02), 0.05, "2 to 5.3 in every 100; up to 5 is"),
        ("difference", "amount", (30, 20.2, 41), 20, "20.2 to 41; up to 20 is"),
    ],
)
def test_an_end_near_the_limit_gets_the_digits_that_tell_them_apart(
    kind, unit, figures, limit, said
):
    sides = {"first": Side({"g": "a"}), "second": Side({"g": "b"})}
    flags = {"is_higher": False, "is_worse": True, "may_be_chance": False}
    ends = dict(zip(("value", "low", "high"), figures, strict=True))
    facts = Facts(metric="selection_rate", unit=unit, kind=kind, **sides, **flags, **ends)
    assert said in likely_range(facts, "rate", limit)


def test_a_whole_percentage_is_never_a_false_none_or_all():
    shares = (0, 0.003, 0.42, 0.998, 1)
    assert list(map(whole_percent, shares)) == ["0%", "0.3%", "42%", "99.8%", "100%"]


def test_a_multiple_is_never_a_false_one():
    ratios = (1.04, 1.0004, 0.96, 1, 1.26)
    assert [multiple(each, 1) for each in ratios] == ["1.04", "1.0004", "0.96", "1.0", "1.3"]


def test_large_values_and_suggested_limits_are_written_without_an_exponent():
    values = (1_250_001, 1_250_004.2, 0.123456789, 18)
    assert list(map(data_value, values)) == ["1250001", "1250004", "0.123457", "18"]
    assert suggested(4_312.5) == "4300"


def test_a_violation_that_rests_on_typical_sites_says_so_in_place_of_the_usual_odds():
    rates = {"a": [30, 31, 29, 30], "b": [14, 16, 15, 15]}
    rows = [(g, f"{g}{at}", n) for g, own in rates.items() for at, n in enumerate(own)]
    table = dict(zip(("g", "site", "hired"), zip(*rows, strict=True), strict=True)) | {
        "n": [60] * 8
    }
    result = evenhand.audit(table, group="g", count="n", selected="hired", cluster="site")
    first_screen = " ".join(str(result).split("What to do next")[0].split())
    assert result.verdict == "violation"
    assert "clusters sampled are typical" in first_screen
    assert "1 audit in 20" not in first_screen


def first_screen(result):
    return " ".join(" ".join(str(result).split("\n\n")[:2]).split())


def test_a_gap_in_one_stratum_is_set_beside_that_of_everyone(shared_data):
    roles = {"group": "Gender", "decision": "Admit=Admitted", "count": "Freq", "strata": "Dept"}
    said = first_screen(evenhand.audit(shared_data / "berkeley.csv", **roles))
    assert "Dept is A" in said and "14 in 100 lower for Female" in said
    assert "1.8 in 100 higher" in said


def test_the_terminal_names_a_second_attributes_violation():
    table = {"sex": list("FFMM"), "age": ["old", "young"] * 2, "n": [2000] * 4}
    table["hired"] = [200, 400, 800, 1600]
    result = evenhand.audit(table, group=["sex", "age"], count="n", selected="hired", depth=1)
    assert "sex “F”" in first_screen(result) and "group old" in first_screen(result)


@pytest.mark.parametrize(("side", "worse"), [("benefit", "low"), ("burden", "high")])
def test_a_stated_side_of_the_score_says_who_fares_worse(side, worse):
    noise = [at % 7 / 100 for at in range(200)]
    table = {"g": ["low"] * 200 + ["high"] * 200, "y": noise * 2}
    table["s"] = [each + shift for shift in (-0.25, 0.25) for each in noise[::-1]]
    regression = {"group": "g", "prediction": "s", "outcome": "y"}
    causal = {"protected": "g", "score": "s", "graph": "g -> s"}
    for run, options in ((evenhand.regression, regression), (evenhand.counterfactual, causal)):
        assert not run(table, **options).findings[0].facts.is_worse
        result = run(table, **options, positive_is=side)
        facts = result.findings[0].facts
        assert (facts.first.group, facts.is_worse) == ({"g": worse}, True)
        assert f"Who is affected: {worse}." in str(result)


def test_large_errors_are_the_worse_for_a_burden_too():
    errors = [(-1) ** at * (1 + at % 5 / 10) for at in range(200)]
    table = {"g": ["near"] * 200 + ["far"] * 200, "y": [at % 10 for at in range(400)]}
    table["s"] = [y + e for y, e in zip(table["y"], errors + [3 * e for e in errors], strict=True)]
    result = evenhand.regression(
        table, group="g", prediction="s", outcome="y", positive_is="burden"
    )
    assert result.findings[0].facts.first.group == {"g": "far"}


def test_a_repair_that_finds_no_rule_says_what_the_gap_is_now():
    table = {"g": list("aabb"), "s": [0, 1, 0, 1], "n": [80, 20, 40, 60]}
    result = evenhand.repair(table, group="g", score="s", threshold=1, count="n")
    assert result.setup["chosen_rule"] is None
    facts = result.setup["original_finding"]["facts"]
    assert (facts["first"]["value"], facts["second"]["value"]) == (0.2, 0.6)
    assert "20 in 100 against 60" in " ".join(str(result).split())


def test_a_one_that_the_user_named_is_not_taken_for_a_yes():
    table = {"g": list("aaabbb"), "rank": [1, 2, 3] * 2, "n": [20, 90, 90, 100, 50, 50]}
    assert "got “1” for “rank”" in str(
        evenhand.audit(table, group="g", decision="rank=1", count="n")
    )


def test_a_comparison_of_scores_leads_with_the_cut_that_parts_the_groups_most():
    # Scores from 1 to 12, which as text would sort in another order.
    counts = [200] * 9 + [100] * 3 + [100] * 9 + [400] * 3
    table = {"g": ["a"] * 12 + ["b"] * 12, "s": [*range(1, 13)] * 2, "n": counts}
    result = evenhand.compare(table, group="g", score="s", count="n")
    band = result.findings[0].details["from_band"]
    assert band["class"] == "10 to under 11"
    assert sorted(band["shares"]) == pytest.approx([300 / 2100, 1200 / 2100])
    assert "Who scores lower: g “a”" in str(result)


def answers_of(result):
    return {each.question: each for each in presenter_of(result).first_page().answers}


def hiring(women, men, size, **options):
    table = {"sex": ["female", "male"], "hired": [women, men], "n": [size, size]}
    return evenhand.audit(table, group="sex", selected="hired", count="n", **options)


def test_a_range_of_a_ratio_comes_with_the_ratio_itself():
    assert (
        "is 50% of the others', and likely" in answers_of(hiring(200, 400, 1000))[HOW_SURE].detail
    )


def test_a_gap_that_is_shown_but_not_settled_names_who_is_affected_and_asks_for_its_cause():
    shown, unclear = hiring(310, 400, 1000), hiring(31, 40, 100)
    assert shown.verdict == unclear.verdict == "inconclusive"
    assert WHO in answers_of(shown) and WHO not in answers_of(unclear)
    assert "its cause" in answers_of(shown)[TO_DO].detail
    assert "its cause" not in answers_of(unclear)[TO_DO].detail


def test_a_gap_that_rests_on_an_assumption_is_not_called_shown():
    result = hiring(310, 400, 1000)
    doubted = replace(result.findings[0], caveats=(caveats.note("poor_fit", "the fit is poor"),))
    inferred = {**result.setup, "group_probability": ["Black=p"]}
    for each in (replace(result, findings=(doubted,)), replace(result, setup=inferred)):
        assert WHO not in answers_of(each) and "its cause" not in answers_of(each)[TO_DO].detail


def test_an_audit_in_strata_is_not_told_to_use_strata():
    usual = {"group": "sex", "decision": "approved"}
    plain, alike = (evenhand.audit(LOANS, **usual, strata=each) for each in (None, "region"))
    assert "strata" in plain.findings[0].advice.options
    assert alike.verdict == "violation" and "strata" not in alike.findings[0].advice.options


def test_no_odds_of_a_false_verdict_are_quoted_on_a_graph_that_the_data_contradict():
    graph = "sex -> income; sex, income, region, debt -> score"
    table = pd.read_csv(LOANS).assign(debt=lambda t: t.debt + 20 * (t.region == "North"))
    result = evenhand.counterfactual(table, graph=graph, protected="sex", score="score")
    assert result.verdict == "violation" and "graph_contradicted" in codes(result)
    assert "1 time in" not in answers_of(result)[HOW_SURE].detail


def test_a_monitor_of_error_rates_says_among_whom_the_gap_is():
    loans = pd.read_csv(LOANS)
    loans["day"] = pd.Timestamp("2026-01-05") + pd.to_timedelta(loans.index % 84, "D")
    options = {"group": "sex", "decision": "approved", "outcome": "repaid", "time": "day"}
    result = evenhand.monitor(loans, **options, criterion="equal_opportunity", as_of="2026-03-30")
    assert "among people who are recorded as repaid" in presenter_of(result).first_page().headline


@pytest.mark.parametrize("option", ["where", "decision"])
def test_a_value_that_a_condition_names_in_vain_has_a_code(option):
    options = {"group": "sex", "decision": "approved", option: "region in (North, Sooth)"}
    assert "value_not_found" in warned(evenhand.audit(LOANS, **options))
