"""AUCs with intervals against scikit-learn's point values; ranking and regression too.

With --memory, it also audits 100 million rows of Parquet in a child process and reports its peak.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from sklearn.metrics import roc_auc_score
from timing import QUICK, best_time, report

import evenhand

ROWS = 1_000_000 if QUICK else 10_000_000
GROUPS = 12


def compare_aucs(name, group, outcome, score):
    table = pa.table({"group": group, "outcome": outcome, "score": score})
    found = {}

    def ours():
        found["ours"] = evenhand.audit(
            table, group="group", score="score", outcome="outcome", exact_auc=True
        )

    def theirs():
        masks = (group == each for each in range(GROUPS))
        found["theirs"] = [roc_auc_score(outcome[mask], score[mask]) for mask in masks]

    ours_time, their_time = best_time(ours, 3), best_time(theirs, 3)
    areas = [found["ours"].estimate("auc", str(each)).value for each in range(GROUPS)]
    np.testing.assert_allclose(areas, found["theirs"], rtol=0, atol=1e-9)
    detail = f"{ours_time:.2f} s against {their_time:.2f} s, {ROWS:,} rows"
    report(
        f"audit --score over scikit-learn, {name}", ours_time / their_time, at_most=1, detail=detail
    )


def compare_with_a_count(group, outcome, score):
    table = pa.table(
        {"group": group, "outcome": outcome, "score": score, "query": np.arange(ROWS) // 20}
    )
    count = best_time(lambda: evenhand.audit(table, group="group", decision="outcome"), 3)
    runs = {
        "regression": lambda: evenhand.regression(
            table, group="group", prediction="score", outcome="outcome"
        ),
        "ranking": lambda: evenhand.ranking(table, group="group", score="score", query="query"),
    }
    for name, run in runs.items():
        seconds = best_time(run, 1)
        report(f"{name} over an audit of decisions", seconds / count, detail=f"{seconds:.2f} s")


def peak_memory():
    rows = 10 * ROWS
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scores.parquet")
        duckdb.sql(
            f"select i % {GROUPS} as g, s, (random() < s)::int as y "
            f"from (select i, random() as s from range({rows}) t(i))"
        ).write_parquet(str(path))
        command = [
            sys.executable,
            "-m",
            "evenhand",
            "audit",
            path,
            "--group=g",
            "--score=s",
            "--outcome=y",
        ]
        seconds = best_time(lambda: subprocess.run(command, check=True, capture_output=True), 1)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    report(
        "peak memory of audit --score, GB",
        peak,
        at_most=2,
        detail=f"{rows:,} rows, {seconds:.0f} s",
    )


if __name__ == "__main__":
    # First, since a child's peak starts from its parent's.
    if "--memory" in sys.argv:
        peak_memory()
    random = np.random.default_rng(0)
    group, score = random.integers(0, GROUPS, ROWS), random.beta(2, 3, ROWS)
    outcome = (random.random(ROWS) < score).astype(np.int8)
    compare_aucs("distinct scores", group, outcome, score)
    compare_aucs("scores to 4 decimals", group, outcome, score.round(4))
    compare_aucs("deciles", group, outcome, np.ceil(10 * score))
    compare_with_a_count(group, outcome, score)
