"""The audit against Fairlearn, Aequitas and its own imports.

Aequitas pins old versions of its dependencies; use `pip install --no-deps aequitas` and
`pip install seaborn altair millify`.
"""

import importlib.util
import os
import subprocess
import sys
import types
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from fairlearn import metrics as fair
from sklearn.metrics import precision_score
from timing import QUICK, best_time, report

import evenhand

METRICS = {
    "selection": fair.selection_rate,
    "tpr": fair.true_positive_rate,
    "fpr": fair.false_positive_rate,
    "ppv": precision_score,
}


def decisions(rows):
    random = np.random.default_rng(0)
    outcome = (random.random(rows) < 0.3).astype(int)
    return pd.DataFrame(
        {
            "group": random.choice([f"group {n}" for n in range(12)], rows),
            "label_value": outcome,
            "score": np.where(random.random(rows) < 0.15, 1 - outcome, outcome),
        }
    )


def audit(table, **options):
    return evenhand.audit(table, group="group", decision="score", outcome="label_value", **options)


def metric_frame(table, **options):
    roles = {"y_true": table.label_value, "y_pred": table.score, "sensitive_features": table.group}
    return fair.MetricFrame(metrics=METRICS, **roles, **options).by_group


def aequitas_group():
    """Its crosstab class, without the plotting and training code that its package imports."""
    spec = importlib.util.find_spec("aequitas")
    if spec is None:
        return None
    package = sys.modules["aequitas"] = types.ModuleType("aequitas")
    package.__path__ = list(spec.submodule_search_locations)
    return importlib.import_module("aequitas.group").Group


def in_memory():
    table = decisions(100_000 if QUICK else 1_000_000)
    ours = best_time(lambda: audit(table), 9)
    theirs = best_time(lambda: metric_frame(table), 1)
    report("Fairlearn / audit", theirs / ours, at_least=200, detail=f"{theirs:.1f} s, {ours:.3f} s")
    if (group := aequitas_group()) is None:
        print("Aequitas is not installed, so it was not compared.")
        return
    as_objects = table.astype({"group": object})
    with warnings.catch_warnings(action="ignore"):
        theirs = best_time(lambda: group().get_crosstabs(as_objects))
    report("Aequitas / audit", theirs / ours, at_least=3, detail=f"{theirs:.3f} s, {ours:.3f} s")


def bootstrap():
    table, tried = decisions(10_000 if QUICK else 100_000), 3
    ours = best_time(lambda: audit(table, intervals="bootstrap", resamples=2000))
    once = best_time(lambda: metric_frame(table), 1)
    several = best_time(lambda: metric_frame(table, n_boot=tried, ci_quantiles=[0.025, 0.975]), 1)
    theirs = once + (several - once) / tried * 2000
    detail = f"{theirs:,.0f} s extrapolated from {tried} resamples, {ours:.3f} s"
    report("Fairlearn / audit, 2,000 resamples", theirs / ours, at_least=10_000, detail=detail)


def start_up():
    folder = os.environ.get("EVENHAND_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")
    if not (compas := Path(folder) / "compas.csv").exists():
        print("compas.csv is absent, so the command was not timed; set EVENHAND_TEST_DATA.")
        return

    def timed(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return best_time(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL), 9)

    imports = timed("-c", "import duckdb, pyarrow, numpy, scipy.special")
    common = "--group race --group sex --outcome two_year_recid --positive-is burden"
    for name, flags in (
        ("score and threshold", "--score decile_score --threshold 5"),
        ("decisions", "--decision score_text=Medium,High"),
    ):
        ours = timed("-m", "evenhand", "audit", compas, *common.split(), *flags.split())
        detail = f"{ours:.2f} s, {imports:.2f} s"
        report(f"COMPAS command ({name}) / imports", ours / imports, at_most=2, detail=detail)


if __name__ == "__main__":
    in_memory()
    bootstrap()
    start_up()
