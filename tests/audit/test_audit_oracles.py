"""Figures against Fairlearn, statsmodels and SciPy, on generated data."""

import numpy as np
import pandas as pd
import pytest
from audit_tables import audit_counts, confusion, selections
from fairlearn import metrics as fair
from pytest import approx
from result_codes import warned
from scipy import optimize, stats
from sklearn import metrics as sk
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import evenhand
from evenhand.judge import Intervals, Tolerance, rule
from evenhand.stats import multiplicity, two_rates
from evenhand.stats.strata import mantel_haenszel


@pytest.fixture(scope="module")
def people():
    random = np.random.default_rng(7)
    y = random.integers(0, 2, 900)
    return pd.DataFrame(
        {
            "a": random.choice(list("PQR"), 900),
            "b": random.choice(list("ST"), 900),
            "y": y,
            "d": np.where(random.random(900) < 0.3, 1 - y, y),
            "w": random.lognormal(0, 0.7, 900),
            "id": np.arange(900),
        }
    )


ROLES = {"decision": "d", "outcome": "y"}
ORACLES = {
    "selection_rate": fair.selection_rate,
    "true_positive_rate": fair.true_positive_rate,
    "false_positive_rate": fair.false_positive_rate,
    "true_negative_rate": fair.true_negative_rate,
    "false_negative_rate": fair.false_negative_rate,
    "positive_predictive_value": sk.precision_score,
    "negative_predictive_value": lambda y, d, **k: sk.precision_score(y, d, pos_label=0, **k),
    "false_discovery_rate": lambda y, d, **k: 1 - sk.precision_score(y, d, **k),
    "false_omission_rate": lambda y, d, **k: 1 - sk.precision_score(y, d, pos_label=0, **k),
    "accuracy": sk.accuracy_score,
    "base_rate": lambda y, d, **k: fair.selection_rate(d, y, **k),
}


@pytest.mark.parametrize("weight", [None, "w"])
def test_rates_agree_with_fairlearn(people, weight):
    result = evenhand.audit(people, group=["a", "b"], weight=weight, **ROLES)
    weights = {name: {"sample_weight": people.w} for name in ORACLES} if weight else None
    frame = fair.MetricFrame(
        metrics=ORACLES,
        y_true=people.y,
        y_pred=people.d,
        sensitive_features=people[["a", "b"]],
        sample_params=weights,
    )
    for (a, b), row in frame.by_group.iterrows():
        assert [result.estimate(name, {"a": a, "b": b}).value for name in ORACLES] == approx(
            list(row)
        )


@pytest.mark.parametrize(("intervals", "method"), [("score", "wilson"), ("exact", "beta")])
def test_rate_intervals_agree_with_statsmodels(intervals, method):
    table = confusion(A=(8, 2, 2, 8), B=(1, 0, 0, 16), C=(400, 3, 90, 1000))
    for rate in audit_counts(table, intervals=intervals, level=0.9).estimates:
        assert (rate.low, rate.high) == approx(
            proportion_confint(rate.count, rate.n, 0.1, method), abs=1e-9
        )


def score_by_numerical_likelihood(x1, n1, x2, n2, kind, null):
    shift, scale = (null, 1) if kind == "difference" else (0, null)
    ends = max(0, -shift), min(1, (1 - shift) / scale)
    p2 = optimize.minimize_scalar(
        lambda p: -stats.binom.logpmf([x1, x2], [n1, n2], [scale * p + shift, p]).sum(),
        bounds=ends,
        options={"xatol": 1e-12},
    ).x
    p1 = scale * p2 + shift
    variance = (p1 * (1 - p1) / n1 + scale**2 * p2 * (1 - p2) / n2) * (n1 + n2) / (n1 + n2 - 1)
    return (x1 / n1 - scale * x2 / n2 - shift) / np.sqrt(variance)


@pytest.mark.parametrize("kind", ["difference", "ratio"])
@pytest.mark.parametrize(
    "counts",
    [(805, 1795, 349, 1488), (56, 70, 48, 80), (9, 10, 3, 10), (10, 10, 20, 20), (1, 900, 5, 12)],
)
def test_gap_intervals_invert_the_score_test(counts, kind):
    gap = audit_counts(selections(A=counts[:2], B=counts[2:]), reference="g=B").gap(
        "selection_rate", "A", kind
    )
    ends = [score_by_numerical_likelihood(*counts, kind, end) for end in (gap.low, gap.high)]
    assert ends == approx([1.959964, -1.959964], abs=1e-4)
    assert gap.joint_low <= gap.low < gap.value < gap.high <= gap.joint_high


def test_fisher_agrees_with_scipy():
    random = np.random.default_rng(3)
    for n1, n2 in random.integers(1, [[12], [300], [90_000]], (20, 3, 2)).reshape(-1, 2).tolist():
        x1, x2 = random.binomial([n1, n2], [0.3, 0.31]).tolist()
        wanted = stats.fisher_exact([[x1, n1 - x1], [x2, n2 - x2]]).pvalue
        assert two_rates.fisher_exact(x1, n1, x2, n2) == approx(wanted, rel=1e-6)


@pytest.mark.parametrize(("adjust", "method"), [("holm", "holm"), ("bh", "fdr_bh")])
def test_adjusted_p_values_agree_with_statsmodels(adjust, method):
    result = audit_counts(
        selections(A=(60, 100), B=(45, 100), C=(40, 100), D=(58, 100)),
        adjust=adjust,
        reference="g=A",
    )
    gaps = [result.gap("selection_rate", name) for name in "BCD"]
    assert [g.p_adjusted for g in gaps] == approx(
        multipletests([g.p_value for g in gaps], method=method)[1]
    )


def test_equal_groups_get_tukeys_critical_value():
    tests = multiplicity.effective_tests(np.ones(8), *np.triu_indices(8, 1), 0.05)
    tukey = stats.studentized_range.ppf(0.95, 8, np.inf) / np.sqrt(2)
    assert stats.norm.isf(0.05 / tests) == approx(tukey, abs=0.015)


def test_mantel_haenszel_agrees_with_statsmodels():
    cells = np.random.default_rng(5).integers(3, 60, (2, 2, 6)).astype(float)
    found = mantel_haenszel(cells[0, 0], cells[0].sum(0), cells[1, 0], cells[1].sum(0), 0.025)
    oracle = StratifiedTable(cells)
    assert (found.value, found.low, found.high) == approx(
        (oracle.oddsratio_pooled, *oracle.oddsratio_pooled_confint())
    )
    assert found.p_value == approx(oracle.test_null_odds().pvalue)
    assert found.agreement_p_value == approx(oracle.test_equal_odds(adjust=True).pvalue)


def test_bootstrap_is_seeded_and_near_the_binomial_quantiles():
    table = selections(A=(300, 1000), B=(4, 10))
    first, again, other = (audit_counts(table, intervals="bootstrap", seed=s) for s in (1, 1, 2))
    assert first.gaps == again.gaps != other.gaps
    rate = first.estimate("selection_rate", "A")
    assert (rate.low, rate.high) == approx(
        stats.binom.ppf([0.025, 0.975], 1000, 0.3) / 1000, abs=0.003
    )
    assert "bootstrap_small_cells" in warned(first)


def test_weights_are_not_counts(people):
    plain = evenhand.audit(people, group="a", **ROLES).estimate("selection_rate", "P")
    scaled = evenhand.audit(people.assign(w=1000.0), group="a", weight="w", **ROLES).estimate(
        "selection_rate", "P"
    )
    assert (scaled.n, scaled.low, scaled.high) == approx((plain.n, plain.low, plain.high))


def test_repeating_everyone_adds_no_certainty(people):
    plain = evenhand.audit(people, group="a", reference="a=Q", **ROLES).gap("selection_rate", "P")
    repeated = evenhand.audit(
        pd.concat([people] * 10), group="a", reference="a=Q", cluster="id", **ROLES
    )
    gap = repeated.gap("selection_rate", "P")
    assert (gap.low, gap.high) == approx((plain.low, plain.high), abs=1e-3)


def test_row_order_changes_nothing(people):
    options = {"group": ["a", "b"], "intervals": "bootstrap", "resamples": 500, **ROLES}
    first, second = (
        evenhand.audit(each, **options) for each in (people, people.sample(frac=1, random_state=1))
    )
    assert (first.estimates, first.gaps, first.findings) == (
        second.estimates,
        second.gaps,
        second.findings,
    )


def test_verdicts_follow_from_the_intervals_shown():
    random, seen = np.random.default_rng(11), set()
    for size in np.geomspace(20, 200_000, 25).astype(int).tolist():
        groups = {
            name: random.multinomial(size, random.dirichlet([90] * 4)).tolist() for name in "ABC"
        }
        result = audit_counts(confusion(**groups), reference="g=A")
        for name, metric, kind in (
            ("demographic_parity", "favourable_rate", "ratio"),
            ("equal_opportunity", "true_positive_rate", "difference"),
        ):
            finding = result.finding(name)
            gaps = [result.gap(metric, group, kind) for group in "BC"]
            assert (
                finding.verdict
                == rule(Intervals.of_gaps(gaps), Tolerance(kind, finding.tolerance)).verdict
            )
            seen.add(finding.verdict)
    assert seen == {"violation", "within", "inconclusive"}


def test_many_fisher_tests_in_one_step_are_each_scipy_s():
    random = np.random.default_rng(0)
    sizes = random.choice([1, 3, 30, 200, 10**6], (150, 2))
    events = random.binomial(sizes, np.minimum(random.choice([0.5, 10, 40], (150, 2)) / sizes, 0.9))
    tables = np.stack([events, sizes], axis=2).reshape(-1, 4)
    wanted = [stats.fisher_exact([[a, n - a], [b, m - b]]).pvalue for a, n, b, m in tables]
    assert two_rates.fisher_exact_of_each(tables) == approx(wanted, rel=1e-6)
    assert not len(two_rates.fisher_exact_of_each(tables[:0]))


@pytest.mark.parametrize("sites_hold_both_groups", [False, True])
def test_a_gap_over_strata_that_share_sites_has_the_jackknifes_interval(sites_hold_both_groups):
    random, size, sites = np.random.default_rng(0), 12_000, 120
    site, stratum = random.integers(sites, size=size), random.integers(4, size=size)
    is_b = random.random(size) < 0.5 if sites_hold_both_groups else site % 2 == 0
    chance = 0.3 + 0.05 * stratum + random.uniform(-0.2, 0.2, sites)[site] - 0.05 * is_b
    chosen = random.random(size) < chance
    people, hits = np.zeros((2, sites, 4, 2))
    np.add.at(people, (site, stratum, is_b * 1), 1)
    np.add.at(hits, (site, stratum, is_b * 1), chosen)

    def standardised(n, x):
        return np.average(np.diff(x / n).ravel(), weights=n.prod(axis=1) / n.sum(axis=1))

    without = list(map(standardised, people.sum(axis=0) - people, hits.sum(axis=0) - hits))
    reach = stats.t.ppf(0.975, sites - 1) * np.sqrt((sites - 1) * np.var(without))
    table = {"g": np.where(is_b, "b", "a"), "d": chosen, "site": site, "s": stratum.astype(str)}
    options = {"strata": "s", "cluster": "site", "reference": "g=a"}
    result = evenhand.audit(table, group="g", decision="d", **options)
    row = next(r for r in result.table("strata").records() if r["metric"] == "favourable_rate")
    assert row["difference"] == approx(standardised(people.sum(axis=0), hits.sum(axis=0)))
    assert (row["difference_high"] - row["difference_low"]) / 2 == approx(reach, rel=0.05)
