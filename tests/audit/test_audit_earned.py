"""`within` must be earned: inputs on which a plain comparison would pass, or promise too much."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from audit_tables import audit_counts, confusion, selections
from result_codes import codes
from scipy.special import expit

import evenhand
from evenhand.judge import Claim, shares


def with_unknowns(**groups):
    """Each group as (TP, FP, FN, TN, positive decisions without an outcome, negative ones)."""
    return {
        "g": [name for name in groups for _ in range(6)],
        "d": [1, 1, 0, 0, 1, 0] * len(groups),
        "y": [1, 0, 1, 0, None, None] * len(groups),
        "n": [count for counts in groups.values() for count in counts],
    }


LENDER = with_unknowns(A=(4500, 500, 0, 0, 0, 5000), B=(2500, 500, 0, 0, 0, 7000))


@pytest.mark.parametrize("run", [evenhand.audit, evenhand.scan])
def test_outcomes_for_the_approved_alone_leave_error_rates_undefined(run):
    options = {"group": "g", "decision": "d", "outcome": "y", "count": "n"}
    result = run(LENDER, **options, criterion="equalized_odds")
    assert result.verdict == "undefined" and result.gate_code != 0
    assert "selective_outcomes" in codes(result.findings[0])
    assert all(e.value is None for e in result.estimates if e.metric == "true_positive_rate")
    dropped = run(LENDER, **options, criterion="equalized_odds", where="y is not missing")
    assert dropped.verdict == "inconclusive"


def test_the_approved_can_still_be_compared_with_each_other():
    result = audit_counts(LENDER, criterion="predictive_parity", tolerance=0.02)
    assert result.verdict == "violation"
    assert audit_counts(LENDER, criterion="predictive_parity", tolerance=0.1).verdict == "within"
    assert result.estimate("positive_predictive_value", "A").method == "wilson"


def test_bounds_are_the_extremes_over_every_way_to_fill_in_the_outcomes():
    known, unknown = np.array([30, 10, 20, 40]), (3, 4)
    result = audit_counts(
        with_unknowns(A=(*known, *unknown), B=(5, 5, 5, 5, 0, 0)), reference="g=B"
    )
    filled = [
        audit_counts(
            confusion(A=known + np.array([a, 3 - a, b, 4 - b]), B=(5, 5, 5, 5)), reference="g=B"
        )
        for a, b in itertools.product((0, 1, 3), (0, 2, 4))
    ]
    for metric in {each.metric for each in result.estimates}:
        for find in (lambda r, m=metric: r.estimate(m, "A"), lambda r, m=metric: r.gap(m, "A")):
            assert find(result).low == pytest.approx(min(find(r).low for r in filled), abs=1e-6)
            assert find(result).high == pytest.approx(max(find(r).high for r in filled), abs=1e-6)


@pytest.mark.parametrize(
    ("second", "verdict"),
    [
        ((8000, 2000, 2000, 8000, 20, 20), "within"),
        ((8000, 2000, 2000, 8000, 0, 2000), "inconclusive"),
        ((6400, 2000, 3600, 8000, 0, 200), "violation"),
        ((7000, 2000, 3000, 8000, 4000, 0), "inconclusive"),
    ],
)
def test_partly_missing_outcomes_allow_a_verdict_only_if_it_holds_whatever_they_are(
    second, verdict
):
    table = with_unknowns(A=(8000, 2000, 2000, 8000, 0, 0), B=second)
    finding = audit_counts(table, criterion="equal_opportunity").findings[0]
    assert finding.verdict == verdict
    assert (getattr(finding.advice, "code", "") == "find_outcomes") == (verdict == "inconclusive")


@pytest.mark.parametrize("favoured", [0, 100])
def test_a_model_that_refuses_everyone_or_nearly_passes_no_error_rate(favoured):
    table = confusion(A=(favoured, 0, 5000, 5000), B=(0, 0, 5000, 5000))
    assert audit_counts(table, criterion="equal_opportunity").verdict == "inconclusive"
    flags_all = confusion(A=(5000, 5000, 0, favoured), B=(5000, 5000, 0, 0))
    result = audit_counts(flags_all, criterion="predictive_equality", positive_is="burden")
    assert result.verdict == "inconclusive"


def test_rows_lost_unevenly_stop_a_pass():
    def verdict(lost):
        table = {
            "g": list("AAABBB"),
            "d": [1, 0, None] * 2,
            "n": [5000, 5000, 500, 5000, 5000, lost],
        }
        return audit_counts(table).findings[0]

    assert verdict(520).verdict == "within"
    assert verdict(6000).verdict == "inconclusive"
    assert "37.5% of g B and 4.8% of g A" in verdict(6000).summary


def test_inferred_groups_pass_only_by_bounds():
    random = np.random.default_rng(0)
    chance = expit(random.normal(-2.5, 2.2, 50_000))
    member = random.random(len(chance)) < chance
    approved = random.random(len(chance)) < 0.7 * np.where(member, 0.45 + 0.55 * chance, 1)
    result = evenhand.audit(
        {"p": chance, "d": approved}, decision="d", profile="us-lending", group_probability="B=p"
    )
    worst, truth = result.findings[0].worst, approved[member].mean() / approved[~member].mean()
    assert result.verdict == "inconclusive" and worst.low < truth < 0.8 < worst.value < worst.high


@pytest.mark.parametrize("threshold", [0.25, None])
def test_calibration_looks_above_the_threshold_and_in_the_tails(threshold):
    random, group = np.random.default_rng(1), np.repeat(["a", "b"], 15_000)
    score = expit(random.normal(-4, 1.5, len(group)))
    outcome = random.random(len(group)) < np.where(
        (group == "b") & (score > 0.25), score / 2, score
    )
    options = {"score": "s", "outcome": "y", "threshold": threshold, "criterion": "calibration"}
    result = evenhand.audit({"g": group, "s": score, "y": outcome}, group="g", **options)
    assert result.verdict != "within"
    starts = {row["score_from"] for row in result.table("calibration_gaps").records()}
    assert max(starts) > np.quantile(score, 0.985) and (threshold in starts or not threshold)


def test_adjusted_p_values_allow_for_a_reference_that_the_data_chose():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(40):
        groups = {f"g{at}": (n, 200) for at, n in enumerate(random.binomial(200, 0.4, 30))}
        gaps = audit_counts(selections(**groups)).gaps
        alarms += any(gap.p_adjusted < 0.05 for gap in gaps)
    assert alarms <= 4


def test_few_clusters_and_heavy_weights_speak_only_of_those_seen():
    random = np.random.default_rng(0)
    table = {"g": ["a", "b"] * 100, "d": random.random(200) < 0.5, "site": np.arange(200) % 20}
    table["w"] = 1 + random.random(200)
    for options in ({"cluster": "site"}, {"weight": "w"}, {}):
        summary = evenhand.audit(table, group="g", decision="d", **options).findings[0].summary
        assert ("like those seen" in summary) == bool(options)


def test_the_budget_adds_up_and_favours_what_was_declared():
    sets = [("race",), ("sex",), ("race", "sex")]
    asked = [(name, Claim(each, name)) for name in ("first", "second") for each in sets]
    plain, declared = shares(asked), shares(asked, "RACE")
    assert sum(plain.values()) == pytest.approx(1) == sum(declared.values())
    assert plain[Claim(("sex",), "first")] > plain[Claim(("race", "sex"), "first")]
    assert declared[Claim(("race",), "first")] > 0.5
    with pytest.raises(evenhand.InputError, match='--primary names "age"'):
        shares(asked, "age")


def test_a_stray_code_sets_no_default_scale(examples):
    loans, rents = (pd.read_csv(examples / name) for name in ("loans.csv", "rents.csv"))
    clean = evenhand.individual(loans, score="score", feature="income")
    for column in ("score", "income"):
        spoilt = loans.assign(**{column: [-999_999_999, *loans[column][1:]]})
        result = evenhand.individual(spoilt, score="score", feature="income")
        assert result.verdict == clean.verdict == "violation"
        assert any(f'"{column}" is -999999999 in row 1,' in each for each in result.warnings)
    options = {"group": "district", "prediction": "predicted", "outcome": "rent"}
    clean = evenhand.regression(rents, **options)
    result = evenhand.regression(rents.assign(rent=[999_999, *rents.rent[1:]]), **options)
    assert result.setup["tolerance"] == pytest.approx(clean.setup["tolerance"], rel=0.01)
    assert result.verdict != "within"
    assert any('"rent" is 999999 in row 1,' in each for each in result.warnings)


@pytest.mark.parametrize("more", [[], ["--json", "-"]])
def test_a_closed_pipe_is_never_a_verdict(examples, more):
    reader, writer = os.pipe()
    os.close(reader)
    command = ["audit", examples / "loans.csv", "--group", "sex", "--decision", "approved", *more]
    ran = subprocess.run([sys.executable, "-m", "evenhand", *command, "--gate"], stdout=writer)
    os.close(writer)
    assert ran.returncode == 141


def test_compare_is_the_same_for_any_monotone_rescaling():
    random, group = np.random.default_rng(0), np.repeat(["men", "women"], 2000)
    p = 1 - np.where(group == "men", 1e-7, 1e-6) * (1 + random.random(4000))
    p[random.choice(4000, 100, replace=False)] = random.random(100)
    for score in (p, 1 - p, np.log(1 - p)):
        result = evenhand.compare({"g": group, "s": score}, group="g", score="s")
        assert result.verdict == "violation" and result.findings[0].worst.value > 0.9


def test_compare_is_undefined_where_no_stratum_holds_both_groups():
    table = {"g": list("aabb") * 500, "job": list("xxyy") * 500, "d": [0, 1] * 1000}
    result = evenhand.compare(table, group="g", decision="d", strata="job")
    assert result.verdict == "undefined" and result.gate_code != 0


def test_regression_prints_the_limit_that_it_used():
    pay = np.random.default_rng(0).normal(np.repeat([50_000, 65_000], 500), 5000)
    table = {"g": np.repeat(["a", "b"], 500), "p": pay}
    result = evenhand.regression(table, group="g", prediction="p", min_ratio=0.5)
    assert result.verdict == "within" and result.findings[0].tolerance == 0.5
    assert "The tolerance is" not in " ".join(result.setup["reading"])
