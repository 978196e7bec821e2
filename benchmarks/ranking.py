"""`ranking` against DuckDB's own window query for each group's mean exposure."""

import duckdb
import numpy as np
import pyarrow as pa
from timing import QUICK, best_time, report

import evenhand

ROWS = 1_000_000 if QUICK else 10_000_000
WINDOW = """
    select "group", avg(1 / log2(1 + position)) from (
        select "group", row_number() over (partition by query order by score desc) as position
        from items
    ) group by all order by all
"""


def lists(length):
    random = np.random.default_rng(0)
    names = pa.array([f"group {n}" for n in range(12)])
    return pa.table(
        {
            "group": names.take(random.integers(0, 12, ROWS)),
            "query": random.integers(0, ROWS // length, ROWS),
            "score": random.random(ROWS),
        }
    )


if __name__ == "__main__":
    items, options = lists(100), {"group": "group", "score": "score", "query": "query"}
    duckdb.register("items", items)
    theirs = best_time(lambda: duckdb.sql(WINDOW).fetchall(), 3)
    ours = best_time(lambda: evenhand.ranking(items, **options), 2)
    report(
        "ranking / window query", ours / theirs, at_most=3, detail=f"{ours:.1f} s, {theirs:.1f} s"
    )
