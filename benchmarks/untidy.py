"""An audit of an untidy CSV file against the same rows in a tidy one.

Run `python benchmarks/untidy.py`; `--quick` uses a tenth of the rows.
"""

import tempfile
import time
from pathlib import Path

import duckdb
from timing import QUICK, report

import evenhand

ROWS = 1_000_000 if QUICK else 10_000_000
BLANK_EVERY = 10_000
REPEATS = 5


def write(tidy, untidy):
    duckdb.sql(
        f"""SELECT i AS id, ['Female', 'Male'][1 + (hash(i, 1) % 2)::INT] AS sex,
        ['Asian', 'Black', 'Hispanic', 'White'][1 + (hash(i, 2) % 4)::INT] AS race,
        18 + hash(i, 3) % 60 AS age, hash(i, 4) % 1000 / 1000 AS score,
        (hash(i, 5) % 10 < 4)::INT AS approved, (hash(i, 6) % 10 < 7)::INT AS repaid
        FROM range({ROWS}) AS rows(i)"""
    ).write_csv(str(tidy))
    with tidy.open("rb") as source, untidy.open("wb") as target:
        target.write(b"Loan decisions,,,,,,\nExported in January,,,,,,\n,,,,,,\n")
        for number, line in enumerate(source, start=1):
            target.write(line if number % BLANK_EVERY else line + b",,,,,,\n\n")
        target.write(b",,,,,,\nTotal,,,,,%d,%d\n" % (0.4 * ROWS, 0.7 * ROWS))


def timed(path):
    wall, cpu = time.perf_counter(), time.process_time()
    result = evenhand.audit(path, group=["sex", "race"], decision="approved", outcome="repaid")
    figures = result.rows, result.estimates, result.gaps, result.findings
    return time.perf_counter() - wall, time.process_time() - cpu, figures


def main():
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "tidy.csv"), Path(folder, "untidy.csv")
        write(*paths)
        # In turns, so that other work on the machine slows both alike.
        tidy, untidy = zip(*([timed(path) for path in paths] for _ in range(REPEATS)), strict=True)
    assert tidy[0][2] == untidy[0][2], "the two files give different results"
    assert untidy[0][2][0].read == ROWS
    for at, clock in enumerate(["wall", "CPU"]):
        plain, slow = (min(run[at] for run in runs) for runs in (tidy, untidy))
        report(
            f"untidy over tidy CSV, {ROWS:,} rows, {clock} time",
            slow / plain,
            at_most=2,
            detail=f"{slow:.2f} s against {plain:.2f} s",
        )


if __name__ == "__main__":
    main()
