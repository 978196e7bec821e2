"""Each ordinary job against the bare DuckDB query for the same counts: python benchmarks/targets.py

It writes about 4 GB to the temporary folder. `--quick` uses the smaller size of each job alone,
and a word such as `join` picks the jobs with that word in their names.
"""

import json
import re
import subprocess
import sys
import tempfile
import warnings
from contextlib import chdir
from functools import cache
from pathlib import Path

import duckdb
from timing import QUICK, best_time

import evenhand

MILLION = 1_000_000
HISTOGRAM = "SELECT g, outcome, floor(score * 4096), count(*) FROM '{0}' GROUP BY ALL"
POWERS = ", ".join(
    f"sum({' * '.join([value] * power)})"
    for value in ("score", "y", "(score - y)", "abs(score - y)")
    for power in range(1, 5)
)
SCORED = {"group": "g", "score": "score", "outcome": "outcome"}
DECIDED = {"group": "g", "decision": "decision"}


def people(rows):
    """Seeded rows in 12 groups, whose scores are nearly all different."""
    return f"""SELECT *, (score > 0.5)::TINYINT AS decision,
        score + hash(id, 9) / 2 ** 64 AS y, 'ID-' || lpad(id::TEXT, 9, '0') AS key,
        DATE '2025-01-01' + (hash(id, 8) % 364)::INT AS day
    FROM (SELECT *, 0.3 * outcome + 0.7 * (hash(id, 3) / 2 ** 64) AS score FROM (
        SELECT range AS id, 'group ' || hash(range) % 12 AS g,
               (hash(hash(range) + 0.5) % 10 < 3)::TINYINT AS outcome FROM range({rows})))"""


@cache
def file(name, columns, rows, more=""):
    duckdb.sql(f"COPY (SELECT {columns} FROM ({people(rows)}) {more}) TO '{rows}-{name}'")
    return f"{rows}-{name}"


def scores(rows):
    return file("scores.parquet", "g, outcome, score, decision, y", rows)


def call(function, *arguments, **keywords):
    """Work that a new process can do, so that its peak memory is its own."""
    return {"function": function, "arguments": arguments, "keywords": keywords}


def query(text):
    return call("query", text)


def join(rows):
    left = file("left.csv", "key, decision, outcome, score", rows)
    right = file("right.csv", "key, g", rows, "ORDER BY hash(id, 5)")
    bare = f"SELECT g, decision, count(*) FROM '{left}' JOIN '{right}' USING (key) GROUP BY ALL"
    return call("audit", left, **DECIDED, join=right, on="key"), query(bare)


def unique(rows):
    key = f"'ID-' || hash(id, 7) % {rows * 3 // 5} AS key"
    path = file("repeats.csv", f"{key}, g, decision, day", rows)
    latest = f"SELECT arg_max((g, decision), day) AS kept FROM '{path}' GROUP BY key"
    ours = call("audit", path, **DECIDED, unique="key", keep="max:day")
    return ours, query(f"SELECT kept, count(*) FROM ({latest}) GROUP BY ALL")


def apply(rows, ending):
    path = file(f"new.{ending}", "key, g, score, day", rows)
    evenhand.repair(scores(MILLION), **SCORED, rule="rule.json")
    copy = f"COPY (SELECT *, (score > 0.5)::INT AS repaired FROM '{path}') TO 'bare.{ending}'"
    return call("command", "apply", "rule.json", path, "-o", f"ours.{ending}"), query(copy)


def strata(function, rows, **keywords):
    columns = "g < 'group 4' AS g, decision, day, id % 200 AS few, id % 2000 AS many"
    path = file("strata.parquet", columns, rows)
    return (call(function, path, **DECIDED, strata=each, **keywords) for each in ("many", "few"))


def explain(rows, function="explain"):
    import lightgbm
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 500)).round(4)).add_prefix("x")
    outcome = table.iloc[:, :20].sum(axis=1) + random.normal(size=rows) > 0
    settings = {"objective": "binary", "verbose": -1}
    lightgbm.train(settings, lightgbm.Dataset(table, outcome), 100).save_model("model.txt")
    table.assign(g=table.x0 + random.normal(size=rows) > 0).to_csv("wide.csv", index=False)
    return call(function, "wide.csv", group="g", model="model.txt"), call("shapley", "wide.csv")


def on_scores(function, bare, **keywords):
    return lambda rows: (call(function, scores(rows), **keywords), query(bare.format(scores(rows))))


# Each job's name, its sizes in rows, the largest ratio and megabytes allowed, and its two sides.
LARGE, MEDIUM = (30 * MILLION, 100 * MILLION), (MILLION, 10 * MILLION)
SUMS = f"SELECT g, count(*), {POWERS} FROM '{{0}}' GROUP BY ALL"
COUNT = "SELECT g, outcome, decision, count(*) FROM '{0}' GROUP BY ALL"
ERRORS = {"group": "g", "prediction": "score", "outcome": "y"}
JOBS = [
    (
        "scores with a threshold",
        LARGE,
        3,
        1000,
        on_scores("audit", HISTOGRAM, **SCORED, threshold=0.5),
    ),
    ("regression", LARGE, 3, 1000, on_scores("regression", SUMS, **ERRORS)),
    ("repair with thresholds", LARGE, 3, 1000, on_scores("repair", HISTOGRAM, **SCORED)),
    ("join on a text key", MEDIUM, 4, None, join),
    ("unique, keeping the latest", MEDIUM, 4, None, unique),
    ("apply to CSV", MEDIUM[1:], 3, None, lambda rows: apply(rows, "csv")),
    ("apply to Parquet", MEDIUM[1:], 3, None, lambda rows: apply(rows, "parquet")),
    ("audit, 2,000 strata over 200", [100_000], 6, 1000, lambda rows: strata("audit", rows)),
    (
        "monitor, 2,000 strata over 200",
        [MILLION],
        6,
        1000,
        lambda n: strata("monitor", n, time="day"),
    ),
    # The library's call is given a frame, so only the second row asks the same work of both sides.
    ("explain a booster of 500 features, from CSV", [5000], 2, None, explain),
    ("explain the same, from a frame", [5000], 2, None, lambda n: explain(n, "explain_frame")),
    (
        "count of decisions",
        LARGE[1:],
        1.25,
        None,
        on_scores("audit", COUNT, **DECIDED, outcome="outcome"),
    ),
]


def prepared(function, arguments, keywords):
    """The work itself, without what the other side does not pay for either."""
    if function == "query":
        return lambda: duckdb.connect().execute(arguments[0]).fetchall()
    if function == "command":
        from evenhand.cli.main import invoke

        return lambda: invoke(arguments) == 0 or sys.exit("the command failed")
    if function == "explain_frame":
        import pandas as pd

        rows = pd.read_csv(arguments[0])
        return lambda: evenhand.explain(rows, **keywords)
    if function == "shapley":
        import lightgbm
        import pandas as pd

        model, rows = lightgbm.Booster(model_file="model.txt"), pd.read_csv(arguments[0])
        return lambda: model.predict(rows.drop(columns="g"), pred_contrib=True)
    return lambda: getattr(evenhand, function)(*arguments, **keywords)


def measure(work):
    """The better of two runs, since the first pays for imports, and the first's peak megabytes."""
    warnings.simplefilter("ignore")
    first = best_time(run := prepared(**work), 1)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    print(json.dumps([min(first, best_time(run, 1)), int(peak) / 1000]))


def in_new_process(work):
    printed = subprocess.check_output([sys.executable, SCRIPT, "--measure", json.dumps(work)])
    return json.loads(printed.splitlines()[-1])


def main(words):
    print("| work | rows | seconds | against | ratio | at most | peak MB | |\n" + "|---" * 8 + "|")
    for name, sizes, most, most_memory, sides in JOBS:
        if words and not any(word in name for word in words):
            continue
        for rows in sizes[:1] if QUICK else sizes:
            (ours, peak), (bare, _) = map(in_new_process, sides(rows))
            is_met = ours <= most * bare and peak <= (most_memory or peak)
            figures = f"{ours:.2f} | {bare:.2f} | {ours / bare:.2f} | {most} | {peak:,.0f}"
            print(
                f"| {name} | {rows:,} | {figures} | {'met' if is_met else 'MISSED'} |", flush=True
            )


SCRIPT = Path(__file__).resolve()
if __name__ == "__main__":
    if "--measure" in sys.argv:
        measure(json.loads(sys.argv[-1]))
    else:
        with tempfile.TemporaryDirectory(prefix="evenhand-benchmark-") as folder, chdir(folder):
            main([word for word in sys.argv[1:] if not word.startswith("--")])
