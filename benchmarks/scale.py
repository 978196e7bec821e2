"""Time and memory on large files, against DuckDB's bare count: python benchmarks/scale.py [--quick]

The full run writes about 2 GB to the temporary folder. `--quick` uses a tenth of the rows.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
from timing import QUICK, report

import evenhand

ROWS = 10_000_000 if QUICK else 100_000_000
DECISIONS = {"group": "g", "decision": "decision", "outcome": "outcome"}
SCORES = {"group": "g", "score": "score", "outcome": "outcome", "exact_auc": True}

# Linux keeps a parent's peak in ru_maxrss across exec, so prefer the process's own mark.
PEAK_SCRIPT = """
import json, os, re, resource, sys, time, evenhand
# A tiny audit first, so that imports are not timed.
evenhand.audit(sys.argv[3], group="g", score="score", threshold=0.5, outcome="outcome")
start = time.perf_counter()
try:
    evenhand.audit(sys.argv[1], **json.loads(sys.argv[2]))
    refused = False
except evenhand.InputError:
    refused = True
seconds = time.perf_counter() - start
if os.path.exists("/proc/self/status"):
    peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
else:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps([seconds, peak / 1e6, refused]))
"""


def write(path, rows, groups=12):
    """Seeded rows whose scores are nearly all different."""
    duckdb.sql(
        f"""COPY (
            SELECT id, g, outcome, score, (score > 0.5)::TINYINT AS decision FROM (
                SELECT *, 0.3 * outcome + 0.7 * (hash(id, 3) / 2 ** 64) AS score FROM (
                    SELECT range AS id, 'group ' || hash(range) % {groups} AS g,
                           (hash(hash(range) + 0.5) % 10 < 3)::TINYINT AS outcome
                    FROM range({rows})))
        ) TO '{path}'"""
    )
    return str(path)


def alternating(ours, bare, repeats=5):
    """The shortest time of each, taken in turns so that both meet the same load."""
    best = [float("inf")] * 2
    for _ in range(repeats):
        for at, work in enumerate((ours, bare)):
            start = time.perf_counter()
            work()
            best[at] = min(best[at], time.perf_counter() - start)
    return best


def in_new_process(path, options, refused=False):
    """Seconds and peak megabytes of one audit."""
    tiny = write(Path(path).with_name("tiny.parquet"), 1000)
    command = [sys.executable, "-c", PEAK_SCRIPT, path, json.dumps(options), tiny]
    seconds, megabytes, was_refused = json.loads(subprocess.check_output(command))
    assert was_refused == refused
    return seconds, megabytes


def against_bare_count(name, path, source, at_most):
    count = f"SELECT g, outcome, decision, count(*) FROM {source} GROUP BY ALL"
    ours, bare = alternating(
        lambda: evenhand.audit(path, **DECISIONS), lambda: duckdb.connect().sql(count).fetchall()
    )
    report(name, ours / bare, at_most=at_most, detail=f"{ours:.2f} s against {bare:.2f} s")


def tenfold(name, small, large):
    (time_small, peak_small), (time_large, peak_large) = small, large
    detail = f"{time_large:.2f} s against {time_small:.2f} s"
    report(f"{name}, time", time_large / time_small, at_most=10, detail=detail)
    detail = f"{peak_large:.0f} MB against {peak_small:.0f} MB"
    report(f"{name}, memory", peak_large / peak_small, at_most=10, detail=detail)


def main(folder):
    large, small = (
        write(folder / "large.parquet", ROWS),
        write(folder / "small.parquet", ROWS // 10),
    )
    against_bare_count(f"Parquet, {ROWS:,} rows, over the bare count", large, f"'{large}'", 1.25)
    at_small, at_large = in_new_process(small, DECISIONS), in_new_process(large, DECISIONS)
    report("Parquet, peak MB", at_large[1], at_most=500)
    report("Parquet, peak over that of a tenth of the rows", at_large[1] / at_small[1], at_most=1.1)
    tenfold("Ten times the rows", at_small, at_large)

    scored = in_new_process(large, SCORES)
    report("Exact AUC, peak MB", scored[1], at_most=2000, detail=f"{scored[0]:.1f} s")
    tenfold("Exact AUC, ten times the rows", in_new_process(small, SCORES), scored)

    seconds, peak = in_new_process(large, {**DECISIONS, "group": "id"}, refused=True)
    report("Refusing identifiers as groups, peak MB", peak, at_most=500, detail=f"{seconds:.2f} s")

    text = write(folder / "rows.csv", ROWS // 5)
    types = "{id: 'BIGINT', g: 'TEXT', outcome: 'TINYINT', score: 'DOUBLE', decision: 'TINYINT'}"
    typed = f"read_csv('{text}', columns = {types}, header = true, auto_detect = false)"
    against_bare_count(f"CSV, {ROWS // 5:,} rows, over the typed read and count", text, typed, 1.5)

    few, many = (write(folder / f"{groups}.parquet", 1_000_000, groups) for groups in (100, 1000))
    tenfold("100 to 1,000 groups", in_new_process(few, DECISIONS), in_new_process(many, DECISIONS))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="evenhand-benchmark-") as scratch:
        main(Path(scratch))
