"""Similar people, against brute force and worlds whose answer is known."""

import numpy as np
import pandas as pd
import pytest
from result_codes import codes
from scipy.spatial.distance import cdist
from scipy.special import expit

import evenhand
from evenhand import InputError


def people(count=1500, seed=0):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(2, count))
    return pd.DataFrame({"x": x, "y": y, "sex": random.choice(["f", "m"], count)})


def smooth(t):
    return expit(t.x + t.y)


def run(data, **options):
    return evenhand.individual(data, **{"feature": ["x", "y"], **options})


def brute_force(distances, scores, count, lipschitz=1.0):
    """Consistency and the share of testable pairs that break the bound, from the whole matrix."""
    distances = distances + np.diag(np.full(len(scores), np.inf))
    radius = np.sort(distances, axis=1)[:, [count - 1]]
    tied = np.isclose(distances, radius)
    nearer = (distances < radius) & ~tied
    weights = (nearer + tied * ((count - nearer.sum(1)) / tied.sum(1))[:, None]) / count
    allowed = 0.05 + lipschitz * distances
    broken = (weights * (np.abs(scores[:, None] - scores) > allowed)).sum()
    return 1 - np.abs(scores - weights @ scores).mean(), broken / (weights * (allowed < 1)).sum()


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_nobody_is_their_own_neighbour_in_any_unit(unit):
    data = {"x": np.array([0, 0.1, 5, 5.1]) * unit, "d": [0, 1, 0, 1]}
    result = run(data, feature="x", decision="d", neighbours=1)
    assert result.estimate("consistency").value == 0
    pairs = {(row["row"], row["other_row"]) for row in result.table("similar_pairs").records()}
    assert pairs == {(2, 1), (4, 3)}


@pytest.mark.parametrize(("levels", "count"), [(2, 1), (4, 3), (20, 7)])
def test_ties_and_categories_agree_with_brute_force_in_any_order(levels, count):
    random = np.random.default_rng(levels)
    x, y = random.integers(6, size=(2, 300))
    job = random.integers(levels, size=300)
    data = pd.DataFrame({"x": x, "y": 0.1 * y, "job": job, "s": random.random(300)})
    places = np.column_stack([x / 2, 3 * y / y.std()])
    distances = np.sqrt(cdist(places, places) ** 2 + 0.25 * (job[:, None] != job))
    expected = brute_force(distances, data.s.to_numpy(), count, 0.3)
    options = {"feature": ["x", "y", "job"], "categorical": "job", "unit": "x=2", "score": "s"}
    options |= {"feature_weight": {"y": 3, "job": 0.5}, "neighbours": count, "lipschitz": 0.3}
    first, second = run(data, **options), run(data[::-1], **options)
    found = first.estimate("consistency").value, first.estimate("breach_share").value
    assert found == pytest.approx(expected)
    assert first.estimates == second.estimates
    similarity = first.setup["similarity"]
    assert "x (in units of 2)" in similarity and "job (same or not, times 0.5)" in similarity


def test_an_own_distance_is_used_and_named():
    data = people(200).assign(s=lambda t: smooth(t) ** 2)

    def city_block(a, b):
        return (a.x - b.x).abs() + 2 * (a.y - b.y).abs()

    result = run(data, score="s", distance=city_block)
    places = np.column_stack([data.x, 2 * data.y])
    expected, _ = brute_force(cdist(places, places, "cityblock"), data.s.to_numpy(), 5)
    assert result.estimate("consistency").value == pytest.approx(expected)
    assert "city_block" in result.setup["similarity"]


def test_counts_are_people():
    data = pd.DataFrame({"x": [0, 0, 1, 3], "d": [0, 1, 1, 0], "n": [3, 4, 2, 9]})
    rows = data.loc[data.index.repeat(data.n)]
    counted = run(data, feature="x", decision="d", count="n")
    assert counted.estimates == run(rows, feature="x", decision="d").estimates


def test_a_smooth_model_is_within():
    result = run(people(), model=smooth, group="sex")
    assert [finding.verdict for finding in result.findings] == ["within", "within"]


def test_a_model_that_reads_the_group_is_caught_by_flipping_it():
    data = people()
    data["x"] += 20 * (data.sex == "m")
    result = run(data, model=lambda t: 0.5 + 0.2 * (t.sex == "m"), group="sex")
    assert result.estimate("breach_share").value == 0
    assert result.estimate("flip_breach_share", "f").value == 1
    assert result.finding("individual_fairness", "sex").verdict == "violation"
    twin = result.table("twins").records()[0]
    assert abs(twin["score"] - twin["new_score"]) == pytest.approx(0.2)


def test_a_jagged_model_is_caught_by_nudging():
    data = people(400).round(1)
    result = run(data, model=lambda t: 0.5 + 0.4 * np.sin(20 * np.pi * t.x))
    assert result.estimate("breach_share").value == 0
    assert result.estimate("nudge_breach_share").low > 0.9
    assert result.verdict == "violation"


def test_arbitrary_treatment_of_one_group_shows_in_that_group():
    data = people()
    data["x"] += 10 * (data.sex == "m")
    data["s"] = np.where(data.sex == "f", np.random.default_rng(1).random(1500), expit(data.y))
    result = run(data, score="s", group="sex")
    assert result.gap("consistency", "f").high < -0.2
    assert result.finding("individual_fairness", "sex").details["group"] == {"sex": "f"}
    pairs = result.table("similar_pairs").records()
    excess = [row["score"] - row["other_score"] - row["allowed"] for row in pairs]
    assert len(pairs) == 10 and excess == sorted(excess, reverse=True)
    assert all(data.s[row["row"] - 1] == row["score"] for row in pairs)


def test_people_too_far_apart_to_test_are_not_within():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(500, 20))).add_prefix("x")
    result = run(data.assign(d=random.integers(2, size=500)), feature=list(data), decision="d")
    assert result.verdict == "inconclusive"
    assert "few_neighbours" in codes(result.findings[0])


def test_the_interval_for_consistency_covers():
    # Where decisions are independent coins of chance p, two people disagree with chance 2p(1 − p).
    covered = 0
    for seed in range(20):
        data = people(400, seed).assign(d=np.random.default_rng([1, seed]).random(400) < 0.1)
        estimate = run(data, decision="d").estimate("consistency")
        covered += estimate.low < 0.82 < estimate.high < estimate.low + 0.15
    assert covered >= 18


def test_the_command_prints_the_similarity(cli, examples):
    arguments = ("--decision", "approved", "--feature", "income", "--feature", "degree")
    ran = cli("individual", examples / "loans.csv", *arguments, "--group", "sex", "--gate")
    assert ran.code == 1
    assert "degree (same or not)" in ran.out


def test_incomplete_rows_are_accounted_for():
    data = people(50).assign(s=smooth, x=lambda t: t.x.mask(t.index < 4))
    assert run(data, score="s").rows.left_out == {"missing x": 4}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": None}, "needs one of"),
        ({"model": smooth}, "not `score` and `model`"),
        ({"feature": []}, "`feature`"),
        ({"feature": ["xx"]}, 'no column "xx"'),
        ({"unit": "s=1"}, "not a `feature`"),
        ({"feature": "sex", "unit": "sex=1"}, "holds categories"),
        ({"feature_weight": "x=0"}, "above 0"),
        ({"nudge": 0.1}, "use it with `model`"),
        ({"reference": "sex=f"}, "not a `group`"),
        ({"distance": lambda a, b: a.x - b.x}, "at least 0"),
        ({"distance": lambda a, b: 1.0}, "one number for each"),
        ({"distance": lambda a, b: np.exp(-abs(a.x - b.x))}, "0 for identical people"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        run(people(30).assign(s=smooth), **{"score": "s", **options})
