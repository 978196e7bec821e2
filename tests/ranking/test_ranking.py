import json

import numpy as np
import pandas as pd
import pytest

import evenhand
from evenhand.analyses.ranking import sorted_items


def rank(data, **options):
    return evenhand.ranking(data, **{"group": "g", **options})


def one_list(groups, ranks=None):
    return {"g": list(groups), "r": list(range(1, len(groups) + 1) if ranks is None else ranks)}


def searches(lists=40, length=8, bonus=0.0, seed=0):
    random, size = np.random.default_rng(seed), lists * length
    g = random.choice(["A", "B", "C"], size)
    fit = random.integers(0, 4, size)
    s = fit + bonus * (g == "A") + random.normal(size=size)
    return pd.DataFrame(
        {
            "q": np.arange(size) // length,
            "g": g,
            "fit": fit,
            "s": s,
            "w": random.uniform(1, 3, size),
        }
    )


def exposures(result):
    return [each.value for each in result.estimates if each.metric == "exposure"]


@pytest.mark.parametrize("ranks", [[1, 2, 3, 4], [0, 1, 2, 3], [10, 20, 35, 99]])
def test_the_reference_case(ranks):
    result = rank(one_list("AABB", ranks), rank="r")
    assert exposures(result) == pytest.approx([0.8155, 0.4653], abs=5e-5)
    assert result.gap("exposure", "B", "ratio", reference="A").value == pytest.approx(
        0.571, abs=5e-4
    )
    assert result.finding("exposure_parity").verdict == "inconclusive"
    assert any("gaps" in warning for warning in result.warnings) == (ranks[-1] == 99)
    assert any("single list" in sentence for sentence in result.setup["reading"])


def test_gaps_can_be_kept():
    result = rank(one_list("ABB", [1, 7, 7]), rank="r", keep_gaps=True)
    assert exposures(result) == pytest.approx([1, (1 / 3 + 1 / np.log2(9)) / 2])


@pytest.mark.parametrize("ranks", [[1, 2, 2, 4], [1, 2, 2, 3], [1, 2.5, 2.5, 4]])
def test_every_way_of_writing_a_tie(ranks):
    shared = (1 / np.log2(3) + 0.5) / 2
    assert exposures(rank(one_list("ABCD", ranks), rank="r")) == pytest.approx(
        [1, shared, shared, 1 / np.log2(5)]
    )


def test_equal_scores_share_the_top_in_any_row_order():
    results = [
        rank({"g": list(g), "s": [1.0] * 20}, score="s", top=10)
        for g in ("A" * 10 + "B" * 10, "BA" * 10)
    ]
    pd.testing.assert_frame_equal(*(result.to_frame() for result in results))
    assert results[0].estimate("top_k_rate", "A").value == pytest.approx(0.5)
    assert results[0].estimate("top_k_share", "B").value == pytest.approx(0.5)


def test_an_item_of_unknown_group_keeps_its_position():
    result = rank(one_list([None, "A", "B"]), rank="r")
    assert exposures(result) == pytest.approx([1 / np.log2(3), 0.5])
    assert (result.rows.read, result.rows.used) == (3, 2)


def test_infinite_scores_and_the_geometric_discount():
    result = rank(
        {"g": list("ABC"), "s": [-np.inf, 0, np.inf]}, score="s", discount="geometric", patience=0.5
    )
    assert exposures(result) == pytest.approx([0.25, 0.5, 1])


@pytest.mark.parametrize("each", [10, 5000])
def test_one_group_always_lower_is_caught(each):
    assert rank(one_list("A" * each + "B" * each), rank="r").verdict == "violation"


def test_a_split_that_chance_often_makes_is_not_a_violation():
    # A random order of three and three is split cleanly one time in ten.
    assert rank(one_list("AAABBB"), rank="r").verdict == "inconclusive"


def test_many_lists_are_judged():
    fair, unfair = (rank(searches(400, bonus=bonus), score="s", query="q") for bonus in (0, 3))
    assert (fair.verdict, unfair.verdict) == ("within", "violation")


def plain_ndkl(items):
    overall, heads = items.g.value_counts(normalize=True), []
    for score in items.s:
        mix = items.g[items.s >= score].value_counts(normalize=True)
        heads.append((mix * np.log(mix / overall[mix.index])).sum())
    return np.average(heads, weights=items.e)


def test_against_a_plain_computation_with_ties_and_weights():
    data = searches(12, bonus=1).assign(s=lambda frame: frame.s.round())
    position = data.groupby("q").s.rank(method="first", ascending=False)
    data["e"] = (1 / np.log2(1 + position)).groupby([data.q, data.s]).transform("mean")
    data["top"] = (position <= 3).groupby([data.q, data.s]).transform("mean")
    result = rank(data, score="s", query="q", relevance="fit", top=3, weight="w")
    a = data[data.g == "A"]
    expected = {
        "exposure": np.average(a.e, weights=a.w),
        "top_k_rate": np.average(a.top, weights=a.w),
        "top_k_share": a.top @ a.w / (data.top @ data.w),
        "exposure_per_relevance": a.e @ a.w / (a.fit @ a.w),
    }
    assert {metric: result.estimate(metric, "A").value for metric in expected} == pytest.approx(
        expected
    )
    by_list = [plain_ndkl(items) for _, items in data.groupby("q")]
    assert result.table("ndkl").records()[0]["ndkl"] == pytest.approx(
        np.average(by_list, weights=data.groupby("q").w.mean())
    )
    assert result.to_frame("exposure_by_position").groupby(
        "position_from"
    ).share.sum().tolist() == pytest.approx([1] * 6)


def test_repeated_lists_of_one_user_add_nothing():
    data = searches(120).assign(user=lambda frame: frame.q)
    copies = pd.concat([data.assign(q=data.q + 1000 * at) for at in range(4)])

    def width(frame, **options):
        gap = rank(frame, score="s", query="q", reference="g=A", **options).gap("exposure", "B")
        return gap.high - gap.low

    assert width(copies, cluster="user") == pytest.approx(width(data), rel=0.05)
    assert width(copies) == pytest.approx(width(data) / 2, rel=0.05)


def test_strata_explain_a_gap():
    random = np.random.default_rng(1)
    senior = random.random(8000) < 0.5
    g = np.where(random.random(8000) < np.where(senior, 0.9, 0.1), "A", "B")
    data = {"q": np.arange(8000) // 8, "g": g, "senior": senior, "s": random.normal(5 * senior)}
    assert rank(data, score="s", query="q").verdict == "violation"
    assert rank(data, score="s", query="q", strata="senior").verdict == "within"


def test_no_relevance_is_null_with_a_reason():
    result = rank(one_list("AABB") | {"fit": [1, None, 0, 0]}, rank="r", relevance="fit")
    assert result.estimate("exposure_per_relevance", "A").value == 1
    assert result.estimate("exposure_per_relevance", "B").undefined == "no relevant items"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "rank=COL or score=COL"),
        ({"rank": "fit", "score": "s"}, "keep one"),
        ({"rank": "s"}, "negative"),
        ({"score": "s", "relevance": "s"}, "negative"),
        ({"score": "s", "count": "fit"}, "`count`"),
        ({"score": "s", "sample": 100}, "`sample`"),
        ({"score": "s", "query": "q", "cluster": "fit"}, "whole lists"),
        ({"score": "s", "criterion": "proportional_exposure"}, "`relevance`"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(evenhand.InputError, match=message):
        rank(searches(), **options)


def test_an_intersection_that_holds_nobody():
    data = one_list(["A", "B", None, None]) | {"h": [None, None, "P", "Q"]}
    assert (
        rank(data, group=["g", "h"], rank="r").finding("exposure_parity", ["g", "h"]).verdict
        == "undefined"
    )


@pytest.mark.parametrize(
    "options",
    [
        {"score": "s"},
        {"score": "tied", "query": "q", "relevance": "s", "discount": "geometric"},
        {"score": "tied", "query": "name", "weight": "w", "cluster": "user"},
        {"rank": "rank", "query": "q", "keep_gaps": True},
    ],
)
def test_one_sort_in_memory_gives_what_the_engines_windows_give(options, monkeypatch):
    random = np.random.default_rng(0)
    q, s = random.integers(0, 40, 600), random.random(600)
    data = {"q": q, "name": [f"list {n}" for n in q], "user": q // 3, "w": 1 + q % 4}
    data |= {"s": s, "tied": s.round(1), "rank": (30 * s).round()}
    data |= {name: random.choice(["a", "b", "c", None], 600) for name in ("g", "h")}

    def figures():
        result = evenhand.ranking(data, group=["g", "h"], **options)
        document = json.loads(result.to_json(), parse_float=lambda text: round(float(text), 7))
        return [document[part] for part in ("estimates", "gaps", "tables")]

    in_memory = figures()
    monkeypatch.setattr(sorted_items, "MOST_ITEMS", 0)
    assert figures() == in_memory
