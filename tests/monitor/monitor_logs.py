"""Logs with known truth, and what two runs must share."""

import numpy as np
import pandas as pd

import evenhand

START = pd.Timestamp("2026-01-05")  # a Monday
OPTIONS = {"time": "date", "group": "g", "decision": "d"}


def log(weeks=30, size=400, ratio=1.0, fall=0, seed=0, groups="ab"):
    """`size` people a week, in order. After `fall` weeks, b's rate is `ratio` of a's."""
    random, rows = np.random.default_rng(seed), weeks * size
    day = np.arange(rows) * 7 // size
    g, y = random.choice(list(groups), rows), random.random(rows) < 0.5
    chance = np.where(y, 0.7, 0.3) * np.where((g == "b") & (day >= 7 * fall), ratio, 1)
    return pd.DataFrame(
        {
            "date": START + pd.to_timedelta(day, "D"),
            "g": g,
            "d": (random.random(rows) < chance).astype(int),
            "y": y.astype(float),
        }
    )


def week(number):
    return str((START + pd.Timedelta(weeks=number)).date())


def watch(data, **more):
    return evenhand.monitor(data, **(OPTIONS | more))


def figures(result):
    document = result.to_dict()
    tables = [table for table in document["tables"] if table["name"] != "revised"]
    return [document[part] for part in ("estimates", "gaps", "findings")], tables


def people_in(result):
    return sum(e.n for e in result.estimates if e.period and e.metric == "selection_rate")
