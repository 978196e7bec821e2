"""How often a lender's verdicts and rules are wrong, and how often they are found, in simulation.

python benchmarks/lending_promises.py
"""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from timing import QUICK

import evenhand
from evenhand.models.loading import load_model

RUNS = 10 if QUICK else 200
INPUTS = ["skill", "area"]
LIMIT, BUDGET = 0.1, 0.01
# The true gap, how sharp the probabilities are, and harm that they cannot see.
PRICES = {
    "no gap, nearly known groups": (0, 0.01, 0),
    "a gap at the limit, nearly known groups": (LIMIT, 0.01, 0),
    "a gap at the limit, BISG-like": (LIMIT, 0.3, 0),
    "three times the limit, BISG-like": (3 * LIMIT, 0.3, 0),
    "twice the limit, unseen by the regression": (0, 0.5, 0.33),
}


def prices(random, gap, sharpness, hidden, size=4000):
    p = random.beta(sharpness, 2 * sharpness, size)
    is_member, score = random.random(size) < p, random.normal(700 - 20 * p, 40)
    tiers = 0.3 * (score < 660) + 0.3 * (score < 620)
    harm = gap * is_member + hidden * (is_member - p)
    table = {"p": p, "score": score, "apr": 6 + tiers + harm + random.normal(0, 0.2, size)}
    options = {"amount": "apr", "feature": "score", "group_probability": "Black=p"}
    return evenhand.explain(table, profile="us-lending", tolerance=LIMIT, **options).verdict


def borrowers(random, size):
    is_black = random.random(size) < 0.3
    skill, area = random.normal(size=size), random.normal(-1.8 * is_black)
    repaid = random.random(size) < expit(0.7 + 1.5 * skill + 0.5 * area)
    race = np.where(is_black, "Black", "White")
    return pd.DataFrame({"race": race, "skill": skill, "area": area, "repaid": repaid})


def searches(random, folder):
    past, fresh = borrowers(random, 5000), borrowers(random, 200_000)
    model = LogisticRegression().fit(past[INPUTS], past.repaid)
    before = model.predict_proba(fresh[INPUTS])[:, 1]

    def ratio(decided):
        return decided[fresh.race == "Black"].mean() / decided[fresh.race == "White"].mean()

    found, rule = Counter(), Path(folder, "rule.json")
    for _ in range(RUNS):
        options = {"group": "race", "outcome": "repaid", "threshold": 0.6, "max_loss": BUDGET}
        table = borrowers(random, 8000)
        result = evenhand.repair(table, method="alternatives", model=model, rule=rule, **options)
        if chosen := result.setup["chosen_rule"]:
            refitted = load_model(str(rule.with_name(chosen["file"])))
            after = refitted.score(fresh[INPUTS].assign(**chosen["held"]), None)
            loss = roc_auc_score(fresh.repaid, before) - roc_auc_score(fresh.repaid, after)
            now = ratio(after >= chosen["cut_off"])
            found["returned"] += 1
            found["loses too much AUC"] += loss > BUDGET
            found["is no fairer"] += now <= ratio(before >= 0.6)
            found["falsely within"] += result.verdict == "within" and now < 0.8
    return found


def show(name, counts):
    print(
        f"{name}: {', '.join(f'{k} {n / RUNS:.1%}' for k, n in sorted(counts.items()))}", flush=True
    )


random = np.random.default_rng(0)
for name, world in PRICES.items():
    show(name, Counter(prices(random, *world) for _ in range(RUNS)))
with tempfile.TemporaryDirectory() as folder:
    show("the search within a loss of AUC", searches(random, folder))
