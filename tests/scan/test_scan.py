import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from result_codes import warned
from scipy import stats

import evenhand
from evenhand import InputError

FEATURES = list("abcde")


def people(size=10_000, seed=0, planted=0.3):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({name: random.choice(["x", "y", "z"], size) for name in FEATURES})
    inside = (frame.a == "x") & (frame.c == "y") & (frame.d == "z")
    frame["decision"] = (random.random(size) < np.where(inside, planted, 0.6)).astype(int)
    frame["outcome"] = random.integers(0, 2, size)
    return frame, inside


def scan(data, **options):
    return evenhand.scan(data, **{"feature": FEATURES, "decision": "decision", **options})


def figures(result):
    # A burden's facts count those who got it, and a benefit's those who got that.
    findings = [structs.replace(each, facts=None) for each in result.findings]
    return result.estimates, result.gaps, findings


def test_a_planted_three_way_subgroup_is_named_with_its_own_counts():
    frame, inside = people()
    result = scan(frame)
    (gap,), (finding,) = result.gaps, result.findings
    assert gap.group == {"a": "x", "c": "y", "d": "z"}
    assert (finding.verdict, finding.attributes) == ("violation", ("a", "c", "d"))
    assert finding.worst.group == {"a": "x", "c": "y", "d": "z"}
    assert result.estimate("favourable_rate", gap.group).n == inside.sum()
    assert gap.value == pytest.approx(
        frame.decision[inside].mean() / frame.decision[~inside].mean()
    )
    assert gap.low < 0.5 < gap.high < 0.8
    fisher = stats.fisher_exact(pd.crosstab(inside, frame.decision)).pvalue
    assert gap.p_value == pytest.approx(fisher, rel=1e-6, abs=0)
    # Three depths, ten sets of three features, and six conditions on each feature.
    assert gap.p_adjusted == pytest.approx(fisher * 3 * 10 * 6**3, rel=1e-6, abs=0)


def test_row_order_seed_and_counts_change_nothing():
    frame, _ = people(6000)
    frame["age"] = np.random.default_rng(1).integers(18, 80, len(frame))
    features = ["a", "c", "d", "age"]
    expected = figures(scan(frame, feature=features))
    assert figures(scan(frame.sample(frac=1, random_state=1), feature=features, seed=5)) == expected
    counts = frame.value_counts([*features, "decision"]).reset_index(name="n")
    assert figures(scan(counts, feature=features, count="n")) == expected


def test_numbers_are_cut_at_round_edges_and_missing_is_a_condition():
    random = np.random.default_rng(2)
    income, phone = random.uniform(0, 100, 20_000), random.choice(["a", "b", None], 20_000)
    chance = np.where((income < 30) & pd.isna(phone), 0.2, 0.7)
    data = {"income": income, "phone": phone, "decision": random.random(20_000) < chance}
    result = scan(data, feature=["income", "phone"])
    assert result.gaps[0].group == {"income": "under 30", "phone": "missing"}
    assert result.setup["edges"] == {"income": [10, 20, 30, 40, 50, 60, 70, 80, 90]}
    assert result.rows.used == 20_000
    own = scan(data, feature=["income", "phone"], bins="income=-5,29.5,200")
    assert own.gaps[0].group["income"] == "under 29.5"
    dates = scan({**data, "income": income + 20_260_000}, feature=["income", "phone"])
    assert dates.gaps[0].group["income"] == "under 20260030"


def test_a_second_subgroup_is_listed_and_overlaps_of_the_first_are_not():
    frame, _ = people(20_000)
    second = (frame.b == "z") & (frame.e == "x")
    frame.loc[second & (np.random.default_rng(3).random(len(frame)) < 0.3), "decision"] = 0
    found = [gap.group for gap in scan(frame, top=10).gaps]
    assert sorted(found, key=len) == [{"b": "z", "e": "x"}, {"a": "x", "c": "y", "d": "z"}]


@pytest.mark.parametrize("positive_is", ["benefit", "burden"])
def test_more_false_positives_are_found_whoever_they_favour(positive_is):
    frame, inside = people(20_000, planted=0.6)
    frame.loc[inside & (frame.outcome == 0), "decision"] = 1
    result = scan(frame, outcome="outcome", criterion="equalized_odds", positive_is=positive_is)
    worst = result.findings[0].worst
    assert (worst.metric, worst.group) == ("false_positive_rate", {"a": "x", "c": "y", "d": "z"})
    others = frame.decision[~inside & (frame.outcome == 0)].mean()
    assert worst.value == pytest.approx(1 - others)


def test_a_burden_and_a_threshold_mirror_a_benefit():
    frame, _ = people(8000)
    frame["risk"] = 1 - frame.decision
    burden = {"positive_is": "burden", "ratio_of": "favourable"}
    mirrored = scan(frame, decision=None, score="risk", threshold=1, **burden)
    assert figures(mirrored) == figures(scan(frame))


def test_repeated_people_and_scaled_weights_add_no_evidence():
    frame, _ = people(4000)
    plain = scan(frame).gaps[0]
    repeated = pd.concat([frame.assign(id=frame.index)] * 5)
    for result in (
        scan(repeated, cluster="id", min_size=150),
        scan(frame.assign(w=250), weight="w"),
    ):
        gap = result.gaps[0]
        assert gap.group == plain.group
        assert (gap.low, gap.high) == pytest.approx((plain.low, plain.high))


def test_fair_data_is_within_only_when_there_is_enough_of_it():
    assert scan(people(20_000, planted=0.6)[0]).verdict == "within"
    small = scan(people(1000, planted=0.6)[0]).findings[0]
    assert small.verdict == "inconclusive"
    assert "would have been found" in small.summary


def test_a_tolerance_alone_judges_favourable_rates_by_difference():
    frame, _ = people()
    finding = scan(frame.assign(empty=None), feature=[*"acd", "empty"], tolerance=0.05).findings[0]
    assert (finding.worst.kind, finding.attributes) == ("difference", ("a", "c", "d"))
    assert finding.worst.low < -0.3 < finding.worst.high < -0.05


def test_degenerate_data_is_undefined_or_inconclusive():
    frame, _ = people(200)
    assert scan(frame.head(40)).verdict == "undefined"
    constant = scan(frame.assign(a="x"), feature="a")
    assert constant.verdict == "undefined"
    assert "constant_feature" in warned(constant)
    assert scan(frame.assign(decision=0)).verdict == "inconclusive"
    no_positives = scan(frame.assign(outcome=0), outcome="outcome", criterion="equal_opportunity")
    assert no_positives.verdict == "undefined"
    assert no_positives.estimate("true_positive_rate").undefined


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"feature": None}, "feature=COL"),
        ({"feature": "aa"}, 'no column "aa"'),
        ({"feature": "decision"}, "both the decision and a feature"),
        ({"decision": None}, "decision=COL"),
        ({"decision": None, "score": "outcome"}, "threshold=X"),
        ({"metric": "false_positive_rate"}, "outcome=COL"),
        ({"bins": "outcome=1"}, "not a feature"),
        ({"strata": "a"}, "both a `feature` and `strata`"),
        ({"reference": "a=nobody"}, "has no value"),
        ({"max_subgroups": 100}, "`depth`"),
        ({"feature": "id"}, "identifies people"),
    ],
)
def test_bad_input_names_the_fix(options, message):
    frame, _ = people(300)
    with pytest.raises(InputError, match=message):
        scan(frame.assign(id=[f"p{n}" for n in range(300)]), **options)


def test_compas_figures_can_be_checked_by_hand(shared_data, cli):
    ran = cli(
        *("scan", shared_data / "compas.csv", "--score", "decile_score", "--threshold", 5),
        *("--outcome", "two_year_recid", "--positive-is", "burden", "--feature", "race"),
        *("--metric", "false_positive_rate", "--json", "-", "--gate"),
    )
    assert ran.code == 1
    worst = ran.json["estimates"][1]
    assert (worst["group"], worst["count"], worst["n"]) == ({"race": "African-American"}, 805, 1795)
