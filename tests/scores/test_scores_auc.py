import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from sklearn.metrics import roc_auc_score

import evenhand
from evenhand.data import score_cells
from evenhand.stats.auc import auc, placements_of
from evenhand.stats.design import SurveyDesign


def audit(data, **options):
    return evenhand.audit(data, **{"group": "g", "score": "s", "outcome": "y", **options})


def people(size=900, digits=None, seed=0):
    random = np.random.default_rng(seed)
    y = (random.random(size) < 0.4).astype(int)
    s = random.normal(size=size) + y
    return pd.DataFrame(
        {
            "g": random.choice(["a", "b", "c"], size),
            "h": random.choice(["p", "q"], size),
            "y": y,
            "s": s if digits is None else s.round(digits),
            "w": random.lognormal(0, 0.5, size),
            "k": random.integers(1, 4, size),
            "id": random.integers(0, 80, size),
        }
    )


def figures(result, metric="auc"):
    return np.array(
        [[e.value, e.low, e.high] for e in result.estimates if e.metric == metric], float
    )


@pytest.fixture(params=["by value", "by windows"])
def path(request, monkeypatch):
    if request.param == "by windows":
        monkeypatch.setattr(score_cells, "EVERY_VALUE_UP_TO", 0)


@pytest.mark.parametrize(("digits", "weight"), [(None, None), (1, None), (3, "w")])
def test_auc_agrees_with_scikit_learn(path, digits, weight):
    data = people(digits=digits)
    result = audit(data, group=["g", "h"], weight=weight)
    for columns in (["g"], ["h"], ["g", "h"]):
        for key, part in data.groupby(columns):
            expected = roc_auc_score(part.y, part.s, sample_weight=part.w if weight else None)
            found = result.estimate("auc", dict(zip(columns, key, strict=True)))
            assert found.value == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    "options",
    [{}, {"weight": "w"}, {"count": "k"}, {"cluster": "id", "weight": "w"}, {"strata": "h"}],
)
def test_windows_give_the_intervals_of_the_tally(options, monkeypatch):
    data = people()
    data.loc[:200, "s"] = 0.25
    expected = figures(audit(data, **options))
    monkeypatch.setattr(score_cells, "EVERY_VALUE_UP_TO", 0)
    assert figures(audit(data, **options)) == pytest.approx(expected, abs=1e-9)


def test_rare_ties_count_half_on_the_quick_path(monkeypatch):
    data = people(6000).assign(g="a")
    data.loc[0, ["y", "s"]], data.loc[1, ["y", "s"]] = (0, 0.5), (1, 0.5)
    expected = figures(audit(data))
    monkeypatch.setattr(score_cells, "EVERY_VALUE_UP_TO", 0)
    found = figures(audit(data))
    assert found[0, 0] == pytest.approx(roc_auc_score(data.y, data.s), abs=1e-13)
    assert found == pytest.approx(expected, abs=1e-7)


def test_the_width_is_delongs():
    data = people(6000, digits=1)
    part = data[data.g == "a"]
    wins = (np.sign(np.subtract.outer(*(part.s[part.y == y].to_numpy() for y in (1, 0)))) + 1) / 2
    variance = sum(wins.mean(axis=k).var(ddof=1) / wins.shape[1 - k] for k in (0, 1))
    found = audit(data).estimate("auc", "a")
    assert found.high - found.low == pytest.approx(2 * 1.96 * np.sqrt(variance), rel=0.005)


def test_counts_read_as_their_rows():
    data = people(digits=1)
    rows = data.loc[data.index.repeat(data.k)]
    assert figures(audit(data, count="k")) == pytest.approx(figures(audit(rows)))


def test_copies_in_a_cluster_and_scaled_weights_add_nothing():
    data = people().assign(id=np.arange(900), w=1000.0)
    expected = figures(audit(data))
    assert figures(audit(pd.concat([data] * 5), cluster="id")) == pytest.approx(expected, abs=0.001)
    assert figures(audit(data, weight="w")) == pytest.approx(expected)


def test_infinite_scores_rank_at_the_ends(path):
    data = people()
    data.loc[:20, "s"], data.loc[21:40, "s"] = np.inf, -np.inf
    result, part = audit(data), data[data.g == "a"]
    assert result.estimate("auc", "a").value == pytest.approx(
        roc_auc_score(part.y, part.s.clip(-99, 99))
    )
    assert "infinite" in result.estimate("mean_score", "a").undefined


def test_a_one_class_group_is_null_with_a_reason(path):
    data = people()
    data.loc[data.g == "b", "y"] = 0
    result = audit(data)
    assert (result.estimate("auc", "b").value, result.estimate("auc", "b").undefined) == (
        None,
        "no positives",
    )
    assert result.estimate("auc", "a").value > 0.6


def test_missing_outcomes_are_left_out_of_the_auc_alone(path):
    data = people().astype({"y": float})
    data.loc[:99, "y"] = np.nan
    result = audit(data)
    assert figures(result) == pytest.approx(figures(audit(data.dropna())))
    assert result.estimate("mean_score", "a").n == (data.g == "a").sum()


SHAPES = {
    "useless": (lambda random, y: random.normal(size=len(y)), 0.5),
    "ordinary": (lambda random, y: random.normal(size=len(y)) + y, ndtr(0.5**0.5)),
    "near one": (lambda random, y: random.normal(size=len(y)) + 3.5 * y, ndtr(3.5 * 0.5**0.5)),
    "unequal spread": (
        lambda random, y: random.normal(size=len(y)) * (1 + 3 * y) + 6 * y,
        ndtr(6 / 17**0.5),
    ),
    "rare blunders": (
        lambda random, y: (
            random.random(len(y)) + y * random.choice([-2, 2], len(y), p=[0.03, 0.97])
        ),
        0.97,
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("positives", "negatives"), [(5, 5), (10, 60), (60, 60)])
def test_coverage_of_aucs_and_their_gaps(shape, positives, negatives):
    runs, (draw, truth) = 1000, SHAPES[shape]
    y = np.tile(np.arange(positives + negatives) < positives, runs)
    ones = np.ones(len(y))
    design = SurveyDesign(np.repeat(np.arange(runs), positives + negatives), runs, ones, ones, ones)
    level = np.unique(draw(np.random.default_rng(1), y), return_inverse=True)[1]
    sample = auc(placements_of(design, y, level))
    low, high = sample.interval(0.025)
    assert ((low <= truth) & (truth <= high)).mean() >= 0.93
    low, high = sample.pairs(np.arange(runs), np.roll(np.arange(runs), 1)).bounds(
        "difference", np.full(runs, 0.025)
    )
    assert ((low <= 0) & (high >= 0)).mean() >= 0.93


def test_coverage_with_clusters_and_weights():
    random, runs, clusters, each = np.random.default_rng(2), 600, 25, 8
    unit = np.repeat(np.arange(runs * clusters), each)
    y = random.random(len(unit)) < 0.4
    # Each cluster has its own separation, so its members' placements move together.
    score = random.normal(size=len(y)) + y * random.normal(1, 1, runs * clusters)[unit]
    weight = random.lognormal(0, 0.5, len(y))
    design = SurveyDesign(unit // clusters, runs, np.ones(len(y)), weight, weight**2, unit)
    low, high = auc(placements_of(design, y, score.argsort().argsort())).interval(0.025)
    truth = ndtr(1 / 3**0.5)
    assert 0.93 <= ((low <= truth) & (truth <= high)).mean() <= 0.99
