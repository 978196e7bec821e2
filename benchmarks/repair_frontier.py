"""The held-out frontier of `repair --method alternatives`, beside Fairlearn's reductions.

python benchmarks/repair_frontier.py [--quick]        (EVENHAND_TEST_DATA names the data's folder)

Each side may use the same 70% of the people, and is measured on the other 30%. At each cap on the
gap in selection rates, a side's figure is its best held-out accuracy among its rules under the cap.
"""

import os
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient, GridSearch
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from timing import QUICK

import evenhand
from evenhand.analyses.repair.holding_out import read_people, split
from evenhand.analyses.repair.options import RepairOptions
from evenhand.data import open_table

DATA = Path(os.environ.get("EVENHAND_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
CAPS, BOUNDS = (0.02, 0.05, 0.1, 0.15), (0.01, 0.03, 0.07)
SEEDS = 1 if QUICK else 2
ESTIMATORS = {
    "logistic": LogisticRegression(),
    "LightGBM": LGBMClassifier(n_estimators=40, num_leaves=12, verbose=-1, n_jobs=1),
}


def tables():
    pay, law = (pd.read_csv(DATA / f"{name}.csv") for name in ("salaries", "law-school"))
    features = pd.get_dummies(pay.drop(columns=["sex", "race", "salary"])) * 1.0
    yield "salaries", features, pay.sex, pay.salary > pay.salary.median()
    is_white = law.race.str.lower() == "white"
    yield "law school", law[["LSAT", "UGPA"]], is_white, law.ZFYA.median() < law.ZFYA


def held_out(table, seed):
    """The rows that our search keeps back, so that Fairlearn is measured on the same."""
    options = RepairOptions.parse({"group": "g", "outcome": "y", "seed": seed})
    with open_table(table, options) as opened:
        people = read_people(opened, options, list(table.columns[:-2]))
    return people.row[split(people, seed, (5, 2, 3))[-1]] - 1


def ours(estimator, table, train, seed):
    x = table.iloc[:, :-2]
    model = estimator.fit(x[train], table.y[train])
    asked = {"group": "g", "outcome": "y", "tolerance": 0.05, "seed": seed}
    points = evenhand.repair(table, method="alternatives", model=model, **asked).table("frontier")
    return [(p["disparity"], p["accuracy"]) for p in points.records() if p["role"] != "original"]


def measured(chance, test):
    return np.ptp(pd.Series(chance).groupby(test.g.to_numpy()).mean()), np.mean(
        np.where(test.y, chance, 1 - chance)
    )


def gradient(estimator, table, train, seed):
    x, points = table.iloc[:, :-2], []
    for bound in BOUNDS:
        peer = ExponentiatedGradient(estimator, DemographicParity(difference_bound=bound))
        peer.fit(x[train], table.y[train], sensitive_features=table.g[train])
        points.append(measured(np.asarray(peer._pmf_predict(x[~train]))[:, 1], table[~train]))
    return points


def grid(estimator, table, train, seed):
    x, peer = table.iloc[:, :-2], GridSearch(estimator, DemographicParity(), grid_size=21)
    peer.fit(x[train], table.y[train], sensitive_features=table.g[train])
    return [measured(each.predict(x[~train]), table[~train]) for each in peer.predictors_]


def main():
    warnings.simplefilter("ignore")
    print(f"| data | model | search | CPU s | {' | '.join(f'gap ≤ {cap}' for cap in CAPS)} |")
    for name, features, group, outcome in tables():
        table = ((features - features.mean()) / features.std()).assign(g=group, y=outcome * 1)
        table = table.rename(columns=lambda column: column.replace(" ", "_"))[
            : 4000 if QUICK else None
        ]
        for kind, estimator in ESTIMATORS.items():
            found = {side: [] for side in (ours, gradient, grid)}
            for seed in range(SEEDS):
                train = ~np.isin(np.arange(len(table)), held_out(table, seed))
                for side, runs in found.items():
                    start = time.process_time()
                    points = side(estimator, table, train, seed)
                    # Deciding alike for everyone meets any cap, so it is each side's floor.
                    points.append((0, max(table.y[~train].mean(), 1 - table.y[~train].mean())))
                    best = [max(a for gap, a in points if gap <= cap) for cap in CAPS]
                    runs.append([time.process_time() - start, *best])
            for side, runs in found.items():
                seconds, *best = np.mean(runs, axis=0)
                cells = [name, kind, side.__name__, f"{seconds:.1f}", *(f"{a:.4f}" for a in best)]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
