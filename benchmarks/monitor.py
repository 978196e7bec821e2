"""False alarms, delays and costs of `monitor`: python benchmarks/monitor.py [--quick] [PART ...]

The parts are alarms, delays, rows and updates. The full `rows` writes about 400 MB to the temporary
folder. `--quick` makes a tenth of the runs, on a tenth of the rows. Times are CPU seconds.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import duckdb
import numpy as np
from timing import QUICK, report
from worlds.monitor import MONDAY

import evenhand
from evenhand.stats.sequential import Counts, NullHypothesis, Watch, onset

RUNS, WEEKS, ALPHA = 200 if QUICK else 2000, 104, 0.05
RATIO, DIFFERENCE = NullHypothesis("ratio", 0.8), NullHypothesis("difference", -0.05)
TWO = np.array([0.5, 0.5])
TWELVE = np.array([2500, 2500, 1250, 1250, 750, 750, 300, 300, 60, 60, 15, 15]) / 9750


def first_alarms(events, totals, limit=RATIO):
    """Each run's first period with an alarm, or −1; arrays by period, run, stratum and group."""
    lower, higher = np.nonzero(~np.eye(events.shape[-1], dtype=bool))
    found = []
    for runs in np.array_split(np.arange(events.shape[1]), 1 + events.size * len(lower) // 500_000):
        if len(runs):
            counts = Counts(events[:, runs] * 1.0, totals[:, runs] * 1.0)
            watch = Watch.of(counts, counts, lower, higher, 52, events.shape[2] > 1)
            crossed = (watch.log_wealth(limit) >= -np.log(ALPHA)).any(axis=(2, 3))
            found.append(np.where(crossed.any(axis=0), crossed.argmax(axis=0), -1))
    return np.concatenate(found)


def at_the_limit(
    random, runs, people, shares, rate=0.5, drift=0.0, limit=RATIO, strata=1, joins=0, copies=1
):
    """The share of runs that ever alarm, where every other group is exactly at the limit."""
    shape = (WEEKS, runs, strata)
    totals = random.multinomial(people // copies, shares, shape)
    # With `joins`, one more group appears every so many weeks.
    totals *= np.arange(WEEKS)[:, None, None, None] >= joins * (np.arange(len(shares)) - 1)
    # A random walk on the logit scale, pulled back a little each week.
    logit = np.zeros(shape)
    for week in range(1, WEEKS):
        logit[week] = 0.95 * logit[week - 1] + random.normal(0, drift, shape[1:])
    higher = (1 / (1 + np.exp(-logit) * (1 - rate) / rate))[..., None]
    slope, shift = limit.line
    rates = np.where(np.arange(len(shares)) % 2, np.maximum(slope * higher - shift, 0), higher)
    events = random.binomial(totals, rates)
    return (first_alarms(copies * events, copies * totals, limit) >= 0).mean()


def after_a_fall(random, runs, ratio, week=53, size=200, weeks=52):
    """Each run's delay, counting the week of the fall as 1, and the error of its onset."""
    rates = np.full((week - 1 + weeks, runs, 1, 2), 0.5)
    rates[week - 1 :, ..., 0] *= ratio
    totals = np.full(rates.shape, size)
    events = random.binomial(totals, rates)
    alarms = first_alarms(events, totals)
    errors = [
        onset(
            *(Counts(events[: at + 1, run, :, g], totals[: at + 1, run, :, g]) for g in (0, 1)),
            RATIO,
            at,
        )
        - (week - 1)
        for run, at in enumerate(alarms.tolist())
        if at >= week - 1
    ]
    return np.where(alarms >= week - 1, alarms - week + 2, np.inf), np.array(errors)


def seeded(name):
    return np.random.default_rng(zlib.crc32(name.encode()))


def alarms():
    rows = {
        f"{len(shares)} groups, {people:,} people a week": {"people": people, "shares": shares}
        for shares in (TWO, TWELVE)
        for people in (5, 400, 5000)
    }
    usual = {"people": 400, "shares": TWO}
    rows |= {
        "2 groups, 5 people, drifting together": {"people": 5, "shares": TWO, "drift": 0.3},
        "2 groups, 5,000 people, drifting together": {"people": 5000, "shares": TWO, "drift": 0.3},
        "12 groups, 5,000 people, drifting together": {
            "people": 5000,
            "shares": TWELVE,
            "drift": 0.3,
        },
        "12 groups, 5,000 people, one more every 8 weeks": {
            "people": 5000,
            "shares": TWELVE,
            "joins": 8,
        },
        "2 groups, 400 people, a rate of 2%": usual | {"rate": 0.02},
        "2 groups, 400 people, a difference, drifting": usual | {"limit": DIFFERENCE, "drift": 0.3},
        "2 groups, 400 people in each of 5 strata, drifting": usual | {"strata": 5, "drift": 0.3},
    }
    for name, world in rows.items():
        share = at_the_limit(seeded(name), RUNS, **world)
        report(f"Ever alarms, {name}, %", 100 * share, at_most=5, detail=f"{RUNS:,} runs")
    share = at_the_limit(seeded("copies"), RUNS, **usual, copies=4)
    report("Ever alarms, each person counted 4 times (not independent), %", 100 * share)


def delays():
    rows = [(0.6, 53, 200, 4), (0.7, 53, 200, 13), (0.6, 1, 200, None), (0.6, 261, 200, None)]
    for ratio, week, size, most in [*rows, (0.6, 53, 20, None), (0.78, 53, 5000, None)]:
        name = f"A fall to {ratio} in week {week}, {size:,} a group"
        delay, errors = after_a_fall(seeded(name), RUNS, ratio, week, size)
        found = 100 * np.isfinite(delay).mean()
        report(f"{name}, found in a year, %", found, at_least=most and 99, detail=f"{RUNS:,} runs")
        near = f"onset within 2 weeks in {np.mean(abs(errors) <= 2):.0%}"
        report(f"{name}, median weeks", np.median(delay), at_most=most, detail=near)


def cpu_seconds():
    return time.process_time() + os.times().children_user + os.times().children_system


def in_turns(*works, repeats=5):
    """The least CPU time of each, taken in turns so that all meet the same load."""
    best = [float("inf")] * len(works)
    for _ in range(repeats):
        for at, work in enumerate(works):
            start = cpu_seconds()
            work()
            best[at] = min(best[at], cpu_seconds() - start)
    return best


def write_log(path, size, first_week, weeks, groups):
    """Seeded rows in order of time."""
    duckdb.sql(
        f"""COPY (
            SELECT DATE '{MONDAY}' + ({7 * first_week} + range * {7 * weeks} // {size})::INT AS day,
                   'group ' || hash(range) % {groups} AS g,
                   (hash(hash(range) + 0.5) % 10 < 3)::TINYINT AS outcome,
                   (hash(hash(range) + 1.5) % 10 < 3 + 4 * outcome)::TINYINT AS decision
            FROM range({size})
        ) TO '{path}'"""
    )
    return str(path)


COLUMNS = {"group": "g", "decision": "decision", "outcome": "outcome"}


def rows(folder):
    size = 10_000_000 if QUICK else 100_000_000
    path = write_log(folder / "log.parquet", size, 0, WEEKS, 12)
    ours, plain = in_turns(
        lambda: evenhand.monitor(path, time="day", **COLUMNS),
        lambda: evenhand.audit(path, **COLUMNS),
        repeats=3,
    )
    name = f"{size:,} rows, 12 groups, {WEEKS} weeks, over their audit"
    report(name, ours / plain, at_most=1.5, detail=f"{ours:.2f} s against {plain:.2f} s")


def updates(folder):
    def update(week, groups):
        """As a function, and as the command that a scheduled job runs."""
        held, state = folder / f"{groups}-{week}.json", folder / "state.json"
        past = write_log(folder / "past.parquet", 5000 * (week - 1), 0, week - 1, groups)
        evenhand.monitor(past, time="day", state=held, **COLUMNS)
        new = write_log(folder / f"{groups}-{week}.parquet", 5000, week - 1, 1, groups)
        command = [sys.executable, "-m", "evenhand", "monitor", new, "--time=day"]
        command += [f"--{name}={column}" for name, column in COLUMNS.items()]
        return (
            lambda: evenhand.monitor(new, time="day", state=shutil.copy(held, state), **COLUMNS),
            lambda: subprocess.check_output([*command, "--state", shutil.copy(held, state)]),
        )

    for groups in (2, 12):
        works = zip(("function", "command"), update(500, groups), update(50, groups), strict=True)
        for way, *pair in works:
            late, early = in_turns(*pair, repeats=2 if QUICK else 5)
            name = f"An update of 5,000 rows in {groups} groups by the {way}, week 500 over week 50"
            report(name, late / early, at_most=2, detail=f"{late:.2f} s against {early:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="evenhand-benchmark-") as scratch:
        parts = {"alarms": alarms, "delays": delays}
        parts |= {each.__name__: lambda each=each: each(Path(scratch)) for each in (rows, updates)}
        for part in [name for name in sys.argv[1:] if name != "--quick"] or parts:
            parts[part]()
