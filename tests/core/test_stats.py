"""The survey design, histogram and folds, against independent answers."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats
from scipy.special import ndtr
from statsmodels.stats.proportion import proportion_confint

from evenhand.stats.arrays import critical_value, satterthwaite
from evenhand.stats.clusters import Gram, Members
from evenhand.stats.design import SurveyDesign
from evenhand.stats.folds import Folds
from evenhand.stats.histogram import Histogram


def sample(random, clusters, each, spread=0.5, rate=0.3, alike=0.5):
    """Two groups who share clusters; hits are correlated inside a cluster."""
    unit = np.repeat(np.arange(clusters), 1 + random.poisson(each - 1, clusters))
    latent = np.sqrt(alike) * random.normal(size=clusters)[unit]
    hit = ndtr(latent + np.sqrt(1 - alike) * random.normal(size=len(unit))) < rate
    weight, group = random.lognormal(0, spread, len(unit)), random.integers(0, 2, len(unit))
    return SurveyDesign(group, 2, np.ones(len(unit)), weight, weight**2, unit), hit


def test_plain_counts_get_wilsons_interval():
    count = np.array([7.0, 23])
    rates = SurveyDesign(np.zeros(2, int), 1, count, count, count).rates(np.array([True, False]))
    assert np.ravel(rates.interval(0.025)) == approx(proportion_confint(7, 30, method="wilson"))


def test_covariance_is_the_cluster_sandwich():
    design, hit = sample(np.random.default_rng(0), 60, 6)
    fit = sm.WLS(hit * 1.0, np.eye(2)[design.group], design.weight).fit(
        cov_type="cluster", cov_kwds={"groups": design.unit, "use_correction": False}
    )
    assert design.rates(hit).values == approx(fit.params)
    scale = design.spread(1 / design.total(design.weight))
    terms = design.weight * (hit - fit.fittedvalues) * scale
    assert design.covariance(terms).toarray() == approx(fit.cov_params())


def test_a_clustered_mean_has_the_cr2_variance_and_satterthwaites_degrees_of_freedom():
    """Bell and McCaffrey's (2002) formulas, with their matrices written out."""
    random = np.random.default_rng(5)
    unit = np.repeat(np.arange(9), random.integers(2, 25, 9))
    y, ones = random.normal(size=9)[unit] + random.normal(size=len(unit)), np.ones(len(unit))
    residual_maker = np.eye(len(y)) - 1 / len(y)
    columns = []
    for rows in (unit == each for each in range(9)):
        roots, vectors = np.linalg.eigh(residual_maker[np.ix_(rows, rows)])
        adjustment = vectors / np.sqrt(roots) @ vectors.T
        columns.append(residual_maker[:, rows] @ adjustment @ ones[rows] / len(y))
    g = np.column_stack(columns)
    roots, terms = np.linalg.eigvalsh(g.T @ g), (y - y.mean()) / len(y)
    error = SurveyDesign(0 * unit, 1, ones, ones, ones, unit).sampling_error(terms, terms**2)
    assert error.variance == approx([((g.T @ y) ** 2).sum()])
    assert error.df == approx([roots.sum() ** 2 / (roots**2).sum()])


def test_a_gram_matrix_stands_for_the_clusters():
    design, hit = sample(np.random.default_rng(1), 40, 5)
    cell = 2 * design.group + hit
    totals = np.zeros((40, 4))
    np.add.at(totals, (design.unit, cell), design.weight)
    shares, places = totals / totals.sum(axis=1, keepdims=True), np.indices((4, 4)).reshape(2, -1)
    gram = Gram(*places, (totals.T @ totals).ravel(), (shares.T @ shares).ravel())
    sums = (np.bincount(cell, each) for each in (design.count, design.weight, design.square))
    tally, expected = SurveyDesign(np.arange(4) // 2, 2, *sums), design.rates(hit).interval(0.025)
    units, cells = np.nonzero(totals)
    listed = gram._replace(members=Members(cells, units, totals[units, cells]))
    # Without the clusters' own leverages it is only near.
    for matrix, precision in ((listed, 1e-9), (gram, 0.003)):
        ends = replace(tally, gram=matrix).rates(np.arange(4) % 2 == 1).interval(0.025)
        assert np.array(ends) == approx(np.array(expected), abs=precision)


@pytest.mark.parametrize(("clusters", "each", "spread"), [(8, 20, 0), (200, 5, 1), (300, 1, 1)])
def test_intervals_cover_without_being_needlessly_wide(clusters, each, spread):
    random, rows = np.random.default_rng(2), []
    for _ in range(400):
        design, hit = sample(random, clusters, each, spread)
        rates = design.rates(hit)
        rows.append([rates.values[0], *(end[0] for end in rates.interval(0.025))])
    value, low, high = np.array(rows).T
    assert np.mean((low <= 0.3) & (high >= 0.3)) >= 0.93
    assert np.mean(high - low) <= 1.35 * 2 * 1.96 * value.std()


def test_clusters_that_all_agree_are_worth_no_more_than_their_number():
    unit = np.repeat(np.arange(10), 500)
    ones = np.ones(len(unit))
    _, high = SurveyDesign(0 * unit, 1, ones, ones, ones, unit).rates(unit < 0).interval(0.025)
    assert high[0] >= 0.99 * proportion_confint(0, 10, method="wilson")[1]


def test_critical_values_and_degrees_of_freedom():
    assert critical_value(0.01, [4, np.inf]) == approx([stats.t.isf(0.01, 4), stats.norm.isf(0.01)])
    a, b = np.random.default_rng(3).normal(size=(2, 12)) * [[1], [4]]
    variances = [a.var(ddof=1) / 12, b[:5].var(ddof=1) / 5]
    assert satterthwaite(variances, [11, 4]) == approx(
        stats.ttest_ind(a, b[:5], equal_var=False).df
    )


def histogram_of(values):
    distinct, counts = np.unique(values, return_counts=True)
    return Histogram(distinct, distinct, counts.astype(float), len(values))


def test_cuts_leave_equal_shares_and_whole_numbers_stay_whole():
    values = np.random.default_rng(4).lognormal(size=5000)
    cuts = histogram_of(values).in_equal_shares(5)
    assert [np.mean(values < cut) for cut in cuts] == approx([0.2, 0.4, 0.6, 0.8], abs=0.021)
    assert all(cut.is_integer() for cut in histogram_of(np.arange(18.0, 49)).in_equal_shares(10))


def test_folds_are_even_and_never_part_a_cluster():
    clusters = np.random.default_rng(5).integers(0, 50, 1000)
    fold = Folds.draw(1000, clusters, 5, np.random.default_rng(0)).fold
    assert len(set(zip(clusters, fold, strict=True))) == 50
    assert [len(set(clusters[fold == at])) for at in range(5)] == [10] * 5
