"""The exact test on 5,000 pools and matched pairs on 100,000 applications, each as a command,
against the plain audit of the same file.

    python benchmarks/professions.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from timing import QUICK, best_time, report

PEOPLE = 10_000 if QUICK else 100_000
random = np.random.default_rng(0)


def seconds(*words):
    command = [sys.executable, "-m", "evenhand", *map(str, words)]
    return best_time(lambda: subprocess.run(command, check=True, capture_output=True), 3)


def pools(path):
    columns = {
        "pool": random.integers(0, PEOPLE // 20, PEOPLE),
        "sex": random.choice(["Female", "Male"], PEOPLE),
        "hired": np.where(random.random(PEOPLE) < 0.2, "yes", "no"),
    }
    pd.DataFrame(columns).to_csv(path, index=False)
    audit = "audit", path, "--group", "sex", "--decision", "hired"
    plain = seconds(*audit)
    exact = seconds(*audit, "--strata", "pool", "--profile", "us-employment")
    report("exact test", exact / plain, at_most=5, detail=f"{exact:.1f} s against {plain:.1f} s")


def matched_pairs(path):
    race = random.choice(["White", "Black", "Hispanic"], PEOPLE, p=[0.7, 0.15, 0.15])
    features = {
        "score": random.normal(720 - 20 * (race == "Black"), 50).round(),
        "dti": random.normal(35, 8, PEOPLE).round(1),
        "ltv": random.normal(80, 10, PEOPLE).round(1),
        "income": random.lognormal(4.3, 0.5, PEOPLE).round(),
        "product": random.choice(["Conventional", "FHA", "VA"], PEOPLE),
    }
    chance = expit(1.5 + (features["score"] - 720) / 40 - (features["dti"] - 35) / 10)
    approved = np.where(random.random(PEOPLE) < chance, "yes", "no")
    table = pd.DataFrame({"id": np.arange(PEOPLE), "race": race, "approved": approved, **features})
    table.to_csv(path, index=False)
    roles = path, "--group", "race", "--reference", "race=White", "--decision", "approved"
    plain = seconds("audit", *roles)
    controls = [word for name in features for word in ("--feature", name)]
    pairs = seconds("explain", *roles, *controls, "--id", "id", "--profile", "us-lending")
    report("matched pairs", pairs / plain, at_most=5, detail=f"{pairs:.1f} s against {plain:.1f} s")


with tempfile.TemporaryDirectory() as folder:
    pools(Path(folder) / "pools.csv")
    matched_pairs(Path(folder) / "applications.csv")
