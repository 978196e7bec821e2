"""The cost of `repair` beside `audit`, and of `explain` beside a booster's own Shapley values.

python benchmarks/remedies.py [--quick]
"""

import tempfile
import time
from pathlib import Path

import duckdb
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from timing import QUICK, report

import evenhand

ROWS, PEOPLE = (2_000_000, 4000) if QUICK else (100_000_000, 20_000)


def compare(name, ours, theirs, repeats):
    """The least CPU time of each, taken in turns."""
    seconds = np.zeros((repeats, 2))
    for run, side in np.ndindex(seconds.shape):
        start = time.process_time()
        (ours, theirs)[side]()
        seconds[run, side] = time.process_time() - start
    mine, other = seconds.min(axis=0)
    report(name, mine / other, at_most=1.5, detail=f"{mine:.2f} against {other:.2f} CPU s")


def thresholds(folder):
    path = Path(folder, "people.parquet")
    duckdb.sql(
        f"""COPY (SELECT g, s::FLOAT AS s, hash(i, 1) % 1000 < 1000 * s AS y FROM (
            SELECT i, i % 4 AS g, pow(hash(i) % 1000000 / 1e6, 1 + i % 4 / 5) AS s
            FROM range({ROWS}) AS rows(i))) TO '{path}'"""
    )
    asked = {"group": "g", "score": "s", "threshold": 0.5, "outcome": "y"}
    for run in (evenhand.repair, evenhand.audit):
        run(duckdb.sql(f"FROM '{path}' LIMIT 60000").df(), **asked)
    compare(
        f"thresholds over audit, {ROWS:,} rows",
        lambda: evenhand.repair(path, **asked),
        lambda: evenhand.audit(path, **asked),
        repeats=2 if QUICK else 1,
    )


def boosters():
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(PEOPLE, 12))).add_prefix("x")
    y = x.x0 + x.x1 * x.x2 + random.normal(size=PEOPLE) > 0
    table = x.assign(g=np.where(x.x0 + random.normal(size=PEOPLE) > 0.5, "a", "b"))
    light = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1).fit(x, y)
    extreme = xgboost.XGBClassifier(n_jobs=1).fit(x, y)
    evenhand.explain(table[:200], group="g", model=light)
    own = {
        light: lambda: light.predict(x, pred_contrib=True),
        extreme: lambda: extreme.get_booster().predict(xgboost.DMatrix(x), pred_contribs=True),
    }
    for model, call in own.items():
        name = f"explain over {type(model).__name__}'s own call, {PEOPLE:,} rows"
        compare(name, lambda m=model: evenhand.explain(table, group="g", model=m), call, repeats=1)


if __name__ == "__main__":
    boosters()
    with tempfile.TemporaryDirectory() as scratch:
        thresholds(scratch)
