"""`measure` beside Fairlearn and ppi-python: python benchmarks/measure.py [--quick] [WORD ...]

The words are coverage, speed and checked. The last needs `pip install ppi-python`.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame
from sklearn import metrics
from targets import people
from timing import QUICK, best_time, report

import evenhand

RUNS = 100 if QUICK else 1000
ROLES = {"group": "g", "prediction": "p", "outcome": "y"}
FOUR = {
    "f1": metrics.f1_score,
    "matthews_corrcoef": metrics.matthews_corrcoef,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "precision": metrics.precision_score,
}
# The shares of true negatives, false positives, false negatives and true positives.
MATRICES = {"a rare class": [0.87, 0.01, 0.03, 0.09], "even classes": [0.4, 0.1, 0.1, 0.4]}
RESAMPLES = 1000


def from_cells(cells):
    """F1, Matthews and balanced accuracy of rows of four counts, as scikit-learn gives them."""
    tn, fp, fn, tp = np.transpose(cells).astype(float)
    with np.errstate(invalid="ignore"):
        matthews = (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
        balanced = np.nanmean([tp / (tp + fn), tn / (tn + fp)], axis=0)
        return np.nan_to_num([2 * tp / (2 * tp + fp + fn), matthews, balanced])


def our_ends(table, names, groups_each, **options):
    """Lower and upper ends, for each metric and group. Each run has a few groups."""
    found = {name: [] for name in names}
    for _, rows in table.groupby(table.g // groups_each):
        for each in evenhand.measure(rows, group="g", **options).estimates:
            if each.group and each.metric in found:
                unbounded = np.nan if each.value is None else np.inf
                ends = (-unbounded, each.low), (unbounded, each.high)
                found[each.metric].append([lacking if e is None else e for lacking, e in ends])
    return {name: np.transpose(ends) for name, ends in found.items()}


def report_coverage(name, ours, theirs, truth):
    def covered(ends):
        return 100 * ((ends[0] <= truth) & (truth <= ends[1]))[is_defined].mean()

    is_defined = ~np.isnan(ours[0])
    detail = f"percentile bootstrap {covered(theirs):.1f}; undefined in {(~is_defined).mean():.1%}"
    report(f"coverage, {name}", covered(ours), at_least=93, detail=detail)


def percentile_ends(draws):
    return np.quantile(draws, [0.025, 0.975], axis=-1)


def coverage():
    """Fairlearn's method, on the same samples. MetricFrame itself would take days for so many
    resamples, so it is run on one sample, to show that the two agree."""
    random, names = np.random.default_rng(0), list(FOUR)[:3]
    for size in (30, 100, 1000):
        group = np.arange(RUNS * size) // size
        for title, shares in MATRICES.items():
            cell = random.choice(4, (RUNS, size), p=shares)
            table = pd.DataFrame({"g": group, "y": cell.ravel() // 2, "p": cell.ravel() % 2})
            ours = our_ends(table, names, 50, metric=names, prediction="p", outcome="y")
            counts = (np.bincount(each, minlength=4) for each in cell)
            draws = [from_cells(random.multinomial(size, c / size, RESAMPLES)) for c in counts]
            theirs = percentile_ends(np.array(draws))
            for at, name in enumerate(names):
                truth = from_cells(shares)[at]
                report_coverage(f"{name}, {size}, {title}", ours[name], theirs[..., at], truth)
        _coverage_of_columns(random, group, size)
    first = table[:size]
    frame = _metric_frame(first, metrics.f1_score, n_boot=RESAMPLES, ci_quantiles=[0.025, 0.975])
    low, high = (each.iloc[0] for each in frame.by_group_ci)
    print(f"One sample's F1: MetricFrame {low:.3f} to {high:.3f}; here {theirs[:, 0, 0].round(3)}")


def _coverage_of_columns(random, group, size):
    words = 1 + random.poisson(random.gamma(2, 6, len(group)))
    times, picks = random.lognormal(0, 1, len(group)), random.integers(size, size=(RESAMPLES, size))
    for title, hard in (("rare bad cases", 0.02), ("common bad cases", 0.2)):
        errors = random.binomial(words, np.where(random.random(len(group)) < hard, 0.6, 0.03))
        table = pd.DataFrame({"g": group, "e": errors, "w": words})
        # A group borrows the shape of its tail from the others, so there must be few of them.
        ours = our_ends(table, ["e/w"], 4, ratio="e/w")["e/w"]
        pairs = zip(errors.reshape(-1, size), words.reshape(-1, size), strict=True)
        theirs = percentile_ends([e[picks].sum(axis=1) / w[picks].sum(axis=1) for e, w in pairs])
        report_coverage(f"a ratio of sums, {size}, {title}", ours, theirs, 0.03 + 0.57 * hard)
    ours = our_ends(pd.DataFrame({"g": group, "t": times}), ["t=0.5"], 50, quantile="t=0.5")
    theirs = percentile_ends([np.median(each[picks], axis=1) for each in times.reshape(-1, size)])
    report_coverage(f"the median, {size}", ours["t=0.5"], theirs, 1)


def _metric_frame(table, functions, **more):
    return MetricFrame(
        metrics=functions, y_true=table.y, y_pred=table.p, sensitive_features=table.g, **more
    )


def _decided(rows):
    return f"SELECT g, outcome AS y, decision AS p FROM ({people(rows)})"


def own_metric(y_true, y_pred):
    return metrics.fbeta_score(y_true, y_pred, beta=2)


def speed():
    table = duckdb.sql(_decided(1_000_000)).df()
    ours = best_time(lambda: evenhand.measure(table, metric=list(FOUR), **ROLES))
    theirs = best_time(lambda: _metric_frame(table, FOUR).by_group, 1)
    detail = f"({theirs:.1f} s against {ours:.2f} s)"
    report(
        "four metrics, 1M rows: MetricFrame over ours", theirs / ours, at_least=200, detail=detail
    )

    rows = 10_000_000 if QUICK else 100_000_000
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.parquet")
        duckdb.sql(f"COPY ({_decided(rows)}) TO '{path}'")
        bare = best_time(
            lambda: duckdb.sql(f"SELECT g, y, p, count(*) FROM '{path}' GROUP BY ALL").df()
        )
        ours = best_time(lambda: evenhand.measure(path, metric=list(FOUR), **ROLES))
    detail = f"({ours:.2f} s against {bare:.2f} s)"
    report(
        f"four metrics, {rows:,} rows: ours over the query", ours / bare, at_most=2, detail=detail
    )

    # MetricFrame's time is in proportion to its resamples, so it makes a few and is scaled up.
    for rows in (10_000, 100_000):
        ours = best_time(lambda n=rows: evenhand.measure(table[:n], metric=own_metric, **ROLES), 1)
        few = {"n_boot": 24, "ci_quantiles": [0.025, 0.975]}
        theirs = best_time(lambda n=rows, few=few: _metric_frame(table[:n], own_metric, **few), 1)
        theirs *= (RESAMPLES + 1) / (few["n_boot"] + 1)
        name = f"a function, 1,000 resamples, {rows:,} rows: MetricFrame over ours"
        report(name, theirs / ours, at_least=10, detail=f"({theirs:.0f} s against {ours:.1f} s)")


def checked():
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    random, size = np.random.default_rng(0), 1000
    for share, lenient in ((0.05, 0.02), (0.05, 0.4), (0.3, 0.4)):
        is_good = random.random((RUNS, size)) < 0.7
        judge = 1.0 * (is_good | (random.random((RUNS, size)) < lenient))
        known = random.random((RUNS, size)) < share
        columns = {"judge": judge.ravel(), "truth": np.where(known, is_good, np.nan).ravel()}
        table = pd.DataFrame({"g": np.arange(RUNS * size) // size, **columns})
        ours = our_ends(table, ["judge"], 10, mean="judge", checked="truth")["judge"]
        samples = [(1.0 * y[k], f[k], f[~k]) for y, f, k in zip(is_good, judge, known, strict=True)]
        theirs = np.hstack([np.reshape(ppi_mean_ci(*each, alpha=0.05), (2, 1)) for each in samples])
        first = evenhand.measure(table[: 10 * size], group="g", mean="judge", checked="truth")
        apart = max(
            abs(
                first.estimate("judge", str(at)).value - ppi_mean_pointestimate(*samples[at]).item()
            )
            for at in range(10)
        )
        ours_cover, theirs_cover = (((e[0] <= 0.7) & (e[1] >= 0.7)).mean() for e in (ours, theirs))
        widths = np.median(np.diff(ours, axis=0) / np.diff(theirs, axis=0))
        report(
            f"coverage, {share:.0%} checked, the judge passes {lenient:.0%} of bad answers",
            100 * ours_cover,
            at_least=95,
            detail=f"ppi-python {theirs_cover:.1%}; widths {widths:.2f} to 1; "
            f"values {apart:.0e} apart",
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (coverage, speed, checked):
        if part.__name__ in sys.argv or not set(sys.argv[1:]) - {"--quick"}:
            part()
