"""Small inputs with known answers: mostly faults that other fairness tools have had."""

import numpy as np
import pandas as pd
import pytest
from audit_tables import audit_counts, confusion, selections
from pytest import approx
from result_codes import codes, warned, warning

import evenhand
from evenhand import InputError


@pytest.mark.parametrize("words", [("yes", "no"), ("Y", "N"), ("TRUE", "false")])
def test_words_are_the_same_as_one_and_zero(words):
    table = selections(A=(30, 100), B=(60, 100))
    assert audit_counts({**table, "d": list(words) * 2}).gaps == audit_counts(table).gaps


@pytest.mark.parametrize(
    ("values", "fix"), [([0.1, 0.4, 0.7, 0.9], "`score`"), (["a", "b", "c", "a"], "d=")]
)
def test_other_decisions_are_refused(values, fix):
    with pytest.raises(InputError, match=fix) as refusal:
        evenhand.audit({"g": list("AABB"), "d": values}, group="g", decision="d")
    assert str(values[1]) in str(refusal.value)


def test_a_group_without_positives():
    result = audit_counts(confusion(A=(8, 2, 2, 8), B=(0, 4, 0, 16)))
    rate = result.estimate("true_positive_rate", "B")
    assert (rate.value, rate.low, rate.undefined) == (None, None, "no positives")
    assert result.gap("false_positive_rate", "B").value == approx(0)
    assert result.finding("equal_opportunity").verdict == "undefined"
    assert "no positives" in result.finding("equal_opportunity").summary
    assert result.finding("predictive_equality").verdict == "inconclusive"


def test_an_unmeasurable_third_group_blocks_within():
    large = (8000, 2000, 2000, 8000)
    finding = audit_counts(confusion(A=large, B=large, C=(0, 4, 0, 16))).finding(
        "equal_opportunity"
    )
    assert finding.verdict == "inconclusive"
    assert "undefined for g C" in finding.summary


def test_opposite_error_gaps_do_not_cancel():
    result = audit_counts(confusion(A=(8, 2, 2, 8), B=(6, 4, 4, 6)))
    assert abs(result.finding("equalized_odds").worst.value) == approx(0.2)


@pytest.mark.parametrize(("selected", "below"), [(60, False), (59, True)])
def test_four_fifths_is_compared_exactly(selected, below):
    (row,) = audit_counts(selections(A=(selected, 100), B=(75, 100))).table("four_fifths").records()
    assert row["below_four_fifths"] is below


def test_equal_groups_show_no_gap():
    worst = audit_counts(selections(**dict.fromkeys("ABCDEF", (50, 100)))).findings[0].worst
    assert worst.low < 1 < worst.high


def test_a_tiny_group_stays_and_blocks_within():
    table = selections(A=(5000, 10000), B=(5000, 10000), C=(0, 3))
    result = audit_counts(table)
    rate = result.estimate("selection_rate", "C")
    assert (rate.low, rate.high) == approx((0, 0.561), abs=1e-3)
    assert result.verdict == "inconclusive"
    assert result.findings[0].details["more_people"][0]["group"] == {"g": "C"}
    aside = audit_counts(table, min_size=30)
    assert aside.verdict == "within"
    assert aside.findings[0].coverage == approx(20000 / 20003)
    assert "set_aside" in codes(aside.findings[0])
    assert aside.findings[0].details["set_aside"] == [{"g": "C"}]
    assert aside.estimate("selection_rate", "C").n == 3


def test_nobody_selected():
    result = audit_counts(selections(A=(0, 5), B=(0, 7)))
    assert result.gap("selection_rate", "A").value == 0
    ratio = result.gap("selection_rate", "A", "ratio")
    assert ratio.value is None and ratio.undefined
    assert result.verdict == "undefined"


def test_a_reference_at_zero_is_still_judged():
    assert (
        audit_counts(selections(A=(0, 200), B=(100, 200)), reference="g=A").verdict == "violation"
    )


def test_unknown_groups_are_accounted_for():
    table = {"g": [*"AAAABBBB", None, None], "d": [1, 1, 0, 0, 1, 0, 0, 0, 1, 0]}
    result = evenhand.audit(table, group="g", decision="d")
    assert result.gap("selection_rate", "B", "ratio").value == 0.5
    assert (result.rows.read, result.rows.used, sum(result.rows.left_out.values())) == (10, 8, 2)


def test_how_far_the_unknown_could_move_the_ratio():
    table = selections(A=(50, 100), B=(45, 100), U=(0, 40))
    table["g"][4:] = None, None
    result = audit_counts(table)
    (row,) = result.table("unknown_groups").records()
    assert (row["ratio"], row["lowest"], row["highest"]) == approx((0.9, 0.643, 1.26), abs=1e-3)
    assert any("0.643" in warning for warning in result.warnings)


@pytest.mark.parametrize("intervals", ["score", "bootstrap"])
def test_one_attribute_does_not_change_anothers_figures(intervals):
    random = np.random.default_rng(1)
    table = {
        "a": random.choice(["yes", "no"], 300),
        "b": random.choice(["yes", "no", ""], 300),
        "d": random.integers(0, 2, 300),
    }
    alone = evenhand.audit(table, group="a", decision="d", intervals=intervals)
    both = evenhand.audit(table, group=["a", "b"], decision="d", intervals=intervals)
    assert alone.estimates == tuple(each for each in both.estimates if list(each.group) == ["a"])
    assert [finding.attributes for finding in both.findings] == [("a",), ("b",), ("a", "b")]


def test_decisions_without_outcomes():
    table = selections(A=(5000, 10000), B=(5000, 10000))
    result = audit_counts(table)
    assert [(f.criterion, f.verdict) for f in result.findings] == [("demographic_parity", "within")]
    assert "needs outcomes" in result.estimate("false_positive_rate", "A").undefined
    asked = audit_counts(table, criterion="equalized_odds").findings[0]
    assert asked.verdict == "undefined" and "needs outcomes" in asked.summary


def test_missing_outcomes_still_count_in_selection_rates():
    table = {"g": list("AAAABBBB"), "d": [1, 1, 0, 0] * 2, "y": [1, 0, None, None] * 2}
    result = evenhand.audit(table, group="g", decision="d", outcome="y")
    assert (result.estimate("selection_rate", "A").n, result.estimate("accuracy", "A").n) == (4, 2)
    assert "outcomes_missing" in warned(result)
    assert "4 people" in warning(result, "outcomes_missing").text


def test_one_group_or_the_outcome_as_group_is_undefined():
    table = confusion(A=(80, 20, 20, 80))
    for group, cause in (("g", "only one group"), ("y", "both a group and the outcome")):
        findings = audit_counts(table, group=group).findings
        assert len(findings) == 5
        assert all(each.verdict == "undefined" and cause in each.summary for each in findings)


def test_bad_weights_and_misaligned_series_are_named():
    with pytest.raises(InputError, match="-2"):
        evenhand.audit(
            {"g": list("AB"), "d": [1, 0], "w": [1, -2]}, group="g", decision="d", weight="w"
        )
    series = {"g": pd.Series(list("AB"), index=[0, 1]), "d": pd.Series([1, 0], index=[1, 2])}
    with pytest.raises(InputError, match="index"):
        evenhand.audit(series, group="g", decision="d")


def test_ages_suggest_bins_and_bins_work():
    table = {"age": list(range(18, 83)) * 2, "d": [0] * 65 + [1] * 65}
    assert (
        "bins"
        in warning(evenhand.audit(table, group="age", decision="d"), "numbers_as_groups").options
    )
    banded = evenhand.audit(table, group="age", decision="d", bins="age=25,45")
    assert [e.n for e in banded.estimates if e.metric == "selection_rate"] == [14, 40, 76]


def test_a_pooled_gap_that_vanishes_within_jobs():
    table = {
        "job": [1] * 4 + [2] * 4,
        "g": list("WWMM") * 2,
        "d": [1, 0] * 4,
        "n": [12, 8, 48, 32, 16, 64, 4, 16],
    }
    result = audit_counts(table, strata="job")
    assert result.gap("selection_rate", "W", "ratio").value == approx(0.538, abs=1e-3)
    assert result.gap("selection_rate", "W", "ratio", stratum="2").value == approx(1)
    assert result.table("strata").records()[0]["ratio"] == approx(1)
    assert result.verdict == "inconclusive"


def test_opposite_gaps_in_two_strata_do_not_cancel():
    table = {
        "job": [1] * 4 + [2] * 4,
        "g": list("WWMM") * 2,
        "d": [1, 0] * 4,
        "n": [300, 700, 600, 400, 600, 400, 300, 700],
    }
    assert audit_counts(table, strata="job").verdict == "violation"


def test_groups_that_share_no_stratum_cannot_be_within():
    table = {
        **selections(A=(5000, 10000), B=(5000, 10000), C=(900, 10000)),
        "job": [1, 1, 1, 1, 2, 2],
    }
    finding = audit_counts(table, strata="job").findings[0]
    assert finding.verdict == "inconclusive" and "no stratum holds" in finding.summary


def test_a_reference_narrows_what_is_judged():
    table = selections(A=(42_000, 100_000), B=(50_000, 100_000), C=(58_000, 100_000))
    assert audit_counts(table).verdict == "violation"
    assert audit_counts(table, reference={"g": "b"}).verdict == "within"
    with pytest.raises(InputError, match='no value "D"'):
        audit_counts(table, reference="g=D")


def test_burden_changes_only_who_is_favoured():
    table = confusion(A=(30, 20, 10, 40), B=(10, 10, 20, 60))
    benefit, burden = (audit_counts(table, positive_is=kind) for kind in ("benefit", "burden"))
    assert benefit.estimate("true_positive_rate", "A") == burden.estimate("true_positive_rate", "A")
    assert (
        benefit.estimate("favourable_rate", "B").value,
        burden.estimate("favourable_rate", "B").value,
    ) == (0.2, 0.8)


def test_a_score_equal_to_the_threshold_is_positive():
    result = evenhand.audit(
        {"g": list("AABB"), "s": [4, 5, 5, 6]}, group="g", score="s", threshold=5
    )
    assert [result.estimate("selection_rate", name).value for name in "AB"] == [0.5, 1]


def test_unchosen_criteria_are_shown_but_not_judged():
    result = audit_counts(
        confusion(A=(80, 20, 20, 80), B=(60, 40, 40, 60)), criterion="equal-opportunity"
    )
    assert [finding.criterion for finding in result.findings] == ["equal_opportunity"]
    assert len(result.table("other_criteria").rows) == 4


def test_several_decisions_and_classes_side_by_side():
    table = {
        "g": list("AAABBB"),
        "old": [1, 1, 0, 1, 0, 0],
        "new": [1, 0, None, 1, 1, 1],
        "grade": list("xyzxxy"),
    }
    both = evenhand.audit(table, group="g", decision=["old", "new"])
    assert [
        both.estimate("selection_rate", "A", target=name).value for name in ("old", "new")
    ] == approx([2 / 3, 1 / 2])
    table["truth"] = list("xyyxzy")
    classes = evenhand.audit(table, group="g", decision="grade", outcome="truth", each_class=True)
    assert classes.estimate("selection_rate", "B", target="x").value == approx(2 / 3)
    assert classes.estimate("true_positive_rate", "A", target="y").value == 0.5
    assert classes.finding("demographic_parity", target="z").verdict == "inconclusive"


@pytest.mark.parametrize(
    "odd", [(10_000, "violation"), (42_000, "within"), (40_100, "inconclusive")]
)
def test_hundreds_of_groups_are_all_judged(odd):
    groups = {f"g{n}": (50_000, 100_000) for n in range(200)} | {"g77": (odd[0], 100_000)}
    finding = audit_counts(selections(**groups)).findings[0]
    assert (finding.verdict, finding.worst.group) == (odd[1], {"g": "g77"})
    assert finding.details["comparisons"] == 200 * 199 // 2


def test_the_people_asked_for_settle_the_finding():
    finding = audit_counts(selections(A=(50, 100), B=(47, 100))).findings[0]
    size = {
        need["group"]["g"]: 100 + int(need["people"]) for need in finding.details["more_people"]
    }
    grown = selections(
        A=(round(0.5 * size["A"]), size["A"]), B=(round(0.47 * size["B"]), size["B"])
    )
    assert (finding.verdict, audit_counts(grown).verdict) == ("inconclusive", "within")
