"""Seeded simulations of a ranker that gives the first group a bonus."""

from types import SimpleNamespace

import numpy as np
import pytest

from evenhand.analyses.ranking.exposure import measures
from evenhand.data.sums import Cells

GROUPING = SimpleNamespace(index=np.arange(2), groups=[{"g": "A"}, {"g": "B"}])


def draw(random, lists, length, share, bonus):
    """Each item's group, exposure, place in the top and relevance."""
    group = (random.random((lists, length)) >= share).astype(int)
    relevance = random.integers(0, 4, group.shape)
    score = relevance / 2 + bonus * (group == 0) + random.normal(size=group.shape)
    position = (-score).argsort().argsort() + 1
    figures = group, 1 / np.log2(1 + position), position <= max(length // 4, 1), relevance
    return [each.ravel() for each in figures]


def cells_of(lists, group, exposure, top, relevance):
    ones = np.ones(len(group))
    columns = dict.fromkeys(("count", "weight", "square"), ones)
    columns |= {f"exposure_w{k}": exposure**k for k in range(1, 5)}
    columns |= {"top": top * ones, "is_rated": ones > 0, "relevance_w": relevance * ones}
    columns |= {"relevance_squared": relevance**2.0, "relevance_exposure": relevance * exposure}
    if lists > 1:
        columns["unit"] = np.arange(len(group)) // (len(group) // lists)
    return Cells(columns, group)


def coverage(lists, length, share, bonus, runs):
    """By metric: of the first group's figure, and of the ratio on which a pass rests."""
    random = np.random.default_rng(1)
    group, exposure, top, relevance = draw(random, 200_000 // length, length, share, bonus)
    parts = (exposure, None), (top, None), (exposure, relevance)
    truths = [np.bincount(group, above) / np.bincount(group, below) for above, below in parts]
    found = np.full((runs, 3, 2), np.nan)
    for run in range(runs):
        cells = cells_of(lists, *draw(random, lists, length, share, bonus))
        for at, (measure, truth) in enumerate(
            zip(measures(cells, GROUPING, None), truths, strict=True)
        ):
            if measure.sample.comparable.all():
                low, high = measure.sample.interval(0.025)
                pairs = measure.sample.conservative.pairs(np.array([0]), np.array([1]))
                least, most = pairs.bounds("ratio", np.array([0.025]))
                found[run, at] = (
                    low[0] <= truth[0] <= high[0],
                    least[0] <= truth[0] / truth[1] <= most[0],
                )
    return np.nanmean(found, axis=0)


@pytest.mark.parametrize(
    ("lists", "length", "share", "bonus"), [(1, 200, 0.08, 0), (20, 6, 0.3, -1)]
)
def test_coverage(lists, length, share, bonus):
    assert coverage(lists, length, share, bonus, runs=120).min() >= 0.92
