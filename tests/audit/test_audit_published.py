"""Published figures, from the public data."""

import pytest
from pytest import approx

import evenhand

COMPAS = {
    "score": "decile_score",
    "threshold": 5,
    "outcome": "two_year_recid",
    "positive_is": "burden",
}


def test_two_groups(shared_data):
    result = evenhand.audit(
        shared_data / "two-groups.csv", group="group", decision="decision", outcome="outcome"
    )
    metrics = (
        "base_rate selection_rate true_positive_rate false_positive_rate positive_predictive_value"
    )
    for group, wanted in {
        "A": (0.296, 0.330, 0.938, 0.074, 0.843),
        "B": (0.202, 0.245, 0.933, 0.070, 0.771),
    }.items():
        assert [result.estimate(m, group).value for m in metrics.split()] == approx(
            wanted, abs=6e-4
        )
    assert result.gap("selection_rate", "B", "ratio").value == approx(0.74, abs=0.005)
    assert result.finding("demographic_parity").verdict == "violation"
    assert result.finding("equalized_odds").verdict == "within"
    parity = result.finding("predictive_parity")
    assert abs(parity.worst.value) == approx(0.071, abs=1e-3)
    assert parity.verdict == "inconclusive"
    assert not parity.facts.may_be_chance


def test_compas_gives_propublicas_table(shared_data):
    result = evenhand.audit(
        shared_data / "compas.csv",
        group=["race", "sex"],
        reference="race=Caucasian",
        intervals="exact",
        **COMPAS,
    )
    cells = (
        "true_positive_rate",
        "false_positive_rate",
        "false_negative_rate",
        "true_negative_rate",
    )
    assert [result.estimate(m, "African-American").count for m in cells] == [1369, 805, 532, 990]
    assert [result.estimate(m, "Caucasian").count for m in cells] == [505, 349, 461, 1139]
    gap = result.gap("false_positive_rate", "African-American")
    # These ends are checked against a numerically maximised likelihood in test_audit_oracles.
    assert (gap.value, gap.low, gap.high) == approx((0.2139, 0.1822, 0.2452), abs=1e-4)
    assert gap.p_value == approx(5e-38, rel=0.1, abs=0)
    ratio = result.gap("false_positive_rate", "African-American", "ratio")
    assert (ratio.value, ratio.low, ratio.high) == approx((1.912, 1.723, 2.126), abs=1e-3)
    assert result.gap("favourable_rate", "African-American", "ratio").value == approx(
        0.632, abs=1e-3
    )
    assert result.gap("false_positive_rate", "Male").p_value == approx(0.87, abs=0.005)
    assert result.finding("equalized_odds", "race").verdict == "violation"


def test_two_asian_women_are_not_the_reference(shared_data):
    result = evenhand.audit(shared_data / "compas.csv", group=["race", "sex"], **COMPAS)
    assert result.estimate("favourable_rate", {"race": "Asian", "sex": "Female"}).value == 1
    assert {"race": "Asian", "sex": "Female"} not in [gap.reference for gap in result.gaps]
    assert "Asian × Female" not in [row["against"] for row in result.table("four_fifths").records()]
    assert result.table("trade_off").rows


@pytest.mark.parametrize("strata", [None, "Dept"])
def test_berkeley(shared_data, strata):
    result = evenhand.audit(
        shared_data / "berkeley.csv",
        group="Gender",
        decision="Admit=Admitted",
        count="Freq",
        strata=strata,
    )
    women, men = (result.estimate("selection_rate", sex) for sex in ("Female", "Male"))
    assert (women.count, women.n, men.count, men.n) == (557, 1835, 1198, 2691)
    assert result.verdict == ("inconclusive" if strata else "violation")
    assert any("reverses" in warning for warning in result.warnings) == bool(strata)
    if strata:
        (row,) = result.table("strata").records()
        assert (row["odds_ratio"], row["p_value"]) == approx((1.105, 0.217), abs=1e-3)
