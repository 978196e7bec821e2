import numpy as np
import pytest
from scipy.special import ndtri
from statsmodels.stats.proportion import power_proportions_2indep

import evenhand
from evenhand import InputError
from evenhand.stats.two_rates import likelihood_statistic, score_statistic


def value(result, metric):
    return result.estimate(metric).value


def test_the_published_case(cli):
    ran = cli(
        "power", "--rate", 0.75, "--gap", 0.05, "--power", 0.8, "--base-rate", 0.2, "--json", "-"
    )
    found = {each["metric"]: each["value"] for each in ran.json["estimates"]}
    assert found == {"required_n": 1094, "required_people": 5470}


def test_a_false_positive_rate_counts_the_other_people():
    result = evenhand.power(rate=0.75, gap=0.05, base_rate=0.2, metric="false_positive_rate")
    assert value(result, "required_people") == 1368
    doubled = evenhand.power(rate=0.75, gap=0.05, design_effect=2)
    assert value(doubled, "required_n") == 2188


@pytest.mark.parametrize(("ratio", "comparisons"), [(1, 1), (3, 1), (0.5, 10)])
def test_power_agrees_with_statsmodels(ratio, comparisons):
    result = evenhand.power(
        rate=0.4, gap=-0.03, size=4000, size_ratio=ratio, comparisons=comparisons
    )
    expected = power_proportions_2indep(0.03, 0.37, 4000, ratio=ratio, alpha=0.05 / comparisons)
    assert value(result, "power") == pytest.approx(expected.power, abs=1e-4)


def test_the_detectable_gap_is_the_inverse_of_the_size():
    result = evenhand.power(rate=0.75, size=1094)
    assert value(result, "detectable_gap") == pytest.approx(0.05, abs=1e-4)
    hopeless = evenhand.power(rate=0.9, size=5).estimate("detectable_gap")
    assert hopeless.value is None
    assert hopeless.undefined


@pytest.mark.parametrize(
    "options",
    [
        {"rate": 0.75, "gap": 0.05},
        {"rate": 0.02, "gap": 0.03, "size_ratio": 4},
        {"rate": 0.3, "gap": 0.4},
        {"rate": 0.75, "gap": 0, "tolerance": 0.05},
        {"rate": 0.1, "gap": 0.01, "tolerance": 0.05, "size_ratio": 0.5},
        {"rate": 0.5, "gap": 0.15, "tolerance": 0.05, "comparisons": 6},
        {"rate": 0.6, "gap": -0.2, "min_ratio": 0.8},
        {"rate": 0.6, "gap": -0.02, "min_ratio": 0.8},
    ],
)
def test_planned_sizes_reach_their_power(options):
    result = evenhand.power(**options)
    first, second = result.table("sizes").records()
    random = np.random.default_rng(0)
    counts = [
        each
        for row in (second, first)
        for each in (
            random.binomial(row["required_n"], row["rate"], 20_000) * 1.0,
            row["required_n"],
        )
    ]
    kind = "ratio" if "min_ratio" in options else "difference"
    limit = options.get("tolerance", 0)
    low, high = np.array([0.8, 1.25] if kind == "ratio" else [-limit, limit])
    z = -ndtri(0.025 / options.get("comparisons", 1))
    test = likelihood_statistic if result.setup["goal"] == "violation" else score_statistic
    from_low, from_high = test(*counts, kind, low), test(*counts, kind, high)
    if result.setup["goal"] == "within":
        shown = (from_low > z) & (from_high < -z)
    else:
        shown = (from_low < -z) | (from_high > z)
    assert 0.78 <= shown.mean() <= 0.86


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "`rate`"),
        ({"rate": 75, "gap": 0.05}, "below 1"),
        ({"rate": 0.98, "gap": 0.05}, "impossible"),
        ({"rate": 0.5, "gap": 0}, "no gap to find"),
        ({"rate": 0.5, "gap": 0.05, "tolerance": 0.05}, "edge"),
        ({"rate": 0.5, "gap": 0.05, "base_rate": 0}, "nobody counts"),
        ({"rate": 0.5, "gap": 0.05, "power": 1}, "`power`"),
        ({"rate": 0.5, "gap": 1e-8}, "larger gap"),
        ({"rate": 0.5, "gap": 0.05, "group": "sex"}, "FILE"),
    ],
)
def test_impossible_requests_name_the_fix(options, message):
    with pytest.raises(InputError, match=message):
        evenhand.power(**options)


def counts(**groups):
    return {
        "group": [name for name in groups for _ in (1, 0)],
        "decision": [1, 0] * len(groups),
        "n": [part for chosen, total in groups.values() for part in (chosen, total - chosen)],
    }


PILOT = {"group": "group", "decision": "decision", "count": "n"}


def test_a_pilot_and_its_saved_result_say_whom_to_collect(tmp_path):
    data = counts(large=(3000, 5000), other=(2950, 5000), small=(12, 20))
    result = evenhand.power(data, **PILOT)
    more = {row["group"]: row["more_people"] for row in result.table("collect").records()}
    assert list(more) == ["small"]
    assert f"{more['small']:,} more of small" in result.setup["headline"]
    evenhand.audit(data, **PILOT, json=tmp_path / "pilot.json")
    assert evenhand.power(tmp_path / "pilot.json").estimates == result.estimates
    with pytest.raises(InputError, match="fixed when the result was made"):
        evenhand.power(tmp_path / "pilot.json", group="group")

    size, random = 20 + more["small"], np.random.default_rng(0)
    tables = (
        random.binomial(size, 0.6, 5000) * 1.0,
        size,
        random.binomial(5000, 0.6, 5000) * 1.0,
        5000,
    )
    low, high = (score_statistic(*tables, "ratio", np.array(edge)) for edge in (0.8, 1.25))
    assert 0.78 <= np.mean((low > 1.96) & (high < -1.96)) <= 0.95


def test_a_pilot_with_a_gap_agrees_with_planning_from_rates():
    result = evenhand.power(counts(first=(75, 100), second=(76, 100)), **PILOT, gap=0.05)
    expected = value(evenhand.power(rate=0.76, gap=-0.05), "required_n")
    assert result.estimate("required_people", "first").value == pytest.approx(expected, rel=0.03)


def test_a_settled_pilot_needs_nobody():
    result = evenhand.power(counts(first=(3000, 5000), second=(1000, 5000)), **PILOT)
    assert result.setup["headline"] == "No more people are needed."
