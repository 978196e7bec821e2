"""Records the results of a wide set of runs, and compares two such records.

Before a change that should alter no figure, record the runs from both checkouts:

    PYTHONPATH=OLD/src python tools/record_runs.py old.json
    python tools/record_runs.py new.json
    python tools/record_runs.py old.json new.json
"""

import json
import math
import os
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("EVENHAND_TEST_DATA", ROOT.parent / "shared" / "data"))
EXAMPLES = ROOT / "examples"
DESIGNS = {
    "plain": {},
    "weights": {"weight": "w"},
    "clusters": {"cluster": "office"},
    "both": {"weight": "w", "cluster": "office"},
}


def loans():
    frame, random = pd.read_csv(EXAMPLES / "loans.csv"), np.random.default_rng(0)
    return frame.assign(
        w=random.lognormal(0, 0.5, len(frame)).round(3),
        office=random.integers(0, 150, len(frame)),
        earlier=np.where(frame.score + random.normal(0, 0.05, len(frame)) > 0.6, "yes", "no"),
    )


def lender(people):
    return 1 / (1 + np.exp(1.5 - 0.05 * people.income + 0.04 * people.debt))


def runs():
    frame, graph = loans(), EXAMPLES / "loans.graph"
    decided = {"decision": "approved", "outcome": "repaid"}
    scored = {"score": "score", "threshold": 0.6, "outcome": "repaid"}
    causal = {"graph": graph, "protected": "sex"}
    features = ["sex", "region", "age", "degree"]
    for name, (analysis, options) in {
        "decisions": ("audit", {"group": ["sex", "region"], **decided}),
        "strata": ("audit", {"group": "sex", "strata": "region", **decided}),
        "scores": ("audit", {"group": ["sex", "degree"], **scored}),
        "scan": ("scan", {"feature": features, **decided}),
        "classes": ("compare", {"group": "sex", "strata": "region", "decision": "approved"}),
        "bands": ("compare", {"group": "region", "score": "score", "distance": "js"}),
        "copy": ("compare", {"group": "sex", "decision": "approved", "original": "earlier"}),
        "errors": ("regression", {"group": "sex", "prediction": "debt", "outcome": "income"}),
        "effect": ("counterfactual", {**causal, "score": "score"}),
        "matched": (
            "counterfactual",
            {**causal, "score": "score", "graph": "sex -> income; region, degree, income -> f"},
        ),
        "structural": ("counterfactual", {**causal, "model": lender, "method": "structural"}),
        "similar": ("individual", {"score": "score", "feature": "income", "group": "sex"}),
        "pilot": ("power", {"group": "region", **decided}),
    }.items():
        for design, more in DESIGNS.items():
            yield f"{name}, {design}", analysis, frame, options | more
    compas = {"score": "decile_score", "threshold": 5, "outcome": "two_year_recid"}
    compas |= {"positive_is": "burden"}
    for name, more in {
        "all pairs": {},
        "reference": {"reference": "race=Caucasian", "min_size": 40},
        "exact": {"intervals": "exact"},
        "bootstrap": {"intervals": "bootstrap"},
    }.items():
        options = {"group": ["race", "sex"], **compas, **more}
        yield f"compas, {name}", "audit", DATA / "compas.csv", options
    searched = {"feature": ["race", "sex", "age", "priors_count"], **compas}
    yield "compas, scan", "scan", DATA / "compas.csv", searched
    classes = {"group": "race", "decision": "score_text"}
    yield "compas, each class", "audit", DATA / "compas.csv", classes | {"each_class": True}
    yield "compas, compare", "compare", DATA / "compas.csv", classes | {"strata": "sex"}
    admitted = {"group": "Gender", "decision": "Admit=Admitted", "count": "Freq", "strata": "Dept"}
    yield "berkeley", "audit", DATA / "berkeley.csv", admitted
    two = {"group": "group", "decision": "decision", "outcome": "outcome", "score": "score"}
    yield "two groups", "audit", DATA / "two-groups.csv", two
    pay = {"group": ["sex", "race"], "prediction": "salary"}
    yield "salaries", "regression", DATA / "salaries.csv", pay
    law = {"graph": "race, sex -> LSAT, UGPA, ZFYA", "protected": "sex", "score": "ZFYA"}
    yield "law school", "counterfactual", DATA / "law-school.csv", law
    for profile in ("nyc-ll144", "us-employment", "us-lending", "canada", "eu-ai-act"):
        options = {"group": ["sex", "region"], "profile": profile, **scored}
        yield profile, "audit", frame, options
    guessed = frame.assign(p=np.where(frame.sex == "female", 0.85, 0.1))
    soft = {"decision": "approved", "profile": "us-lending", "group_probability": "female=p"}
    yield "guessed groups", "audit", guessed, soft
    lists = {"group": "sex", "query": "search", "rank": "rank", "relevance": "fit", "top": 3}
    yield "lists", "ranking", EXAMPLES / "searches.csv", lists
    yield "one list", "ranking", frame, {"group": "sex", "score": "score"}
    rents = {"group": "district", "prediction": "predicted", "outcome": "rent"}
    yield "rents", "regression", EXAMPLES / "rents.csv", rents
    yield "expected", "compare", frame, {"decision": "region", "expected": "uniform"}
    person = {**causal, "model": lender, "row": 3}
    for method in ("sequent", "structural"):
        yield f"one person, {method}", "counterfactual", frame, person | {"method": method}
    rivals = [graph, "sex -> debt; region, age, degree -> income; income, debt -> f"]
    yield "rival graphs", "counterfactual", frame, {**causal, "graph": rivals, "score": "score"}
    twins = {"model": lender, "feature": ["income", "debt"], "group": "sex"}
    yield "twins", "individual", frame, twins
    letters = {"text": "letter", "model": f"{EXAMPLES / 'screener.py'}:score"}
    yield "swap", "swap", EXAMPLES / "letters.csv", letters | {"attribute": ["gender", "ethnicity"]}
    yield "power", "power", None, {"rate": 0.75, "gap": 0.05, "base_rate": 0.2}
    for proof in sorted(EXAMPLES.glob("*.proof")):
        yield proof.stem, "prove", proof, {}


def record():
    import evenhand

    found = {}
    for name, analysis, data, options in runs():
        try:
            found[name] = getattr(evenhand, analysis)(data, **options).to_dict()
        except evenhand.InputError as error:
            found[name] = {"refused": str(error)}
    return found


def differences(old, new, path=""):
    """The places where the later record has lost or changed something. It may add keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key, "(absent)"), f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}[{at}]")
    elif isinstance(old, float) and isinstance(new, float):
        if not math.isclose(old, new, rel_tol=1e-7, abs_tol=1e-10):
            yield path, old, new
    elif old != new:
        yield path, old, new


def compare(old, new):
    for name, result in old.items():
        counts, examples = Counter(), {}
        for path, before, after in differences(result, new[name]):
            place = re.sub(r"\[\d+\]", "", path)
            counts[place] += 1
            examples.setdefault(place, f"{before!s:.60} -> {after!s:.60}")
        for place, count in counts.items():
            print(f"{name}: {place} ×{count}: {examples[place]}")


if __name__ == "__main__":
    paths = [Path(path) for path in sys.argv[1:]]
    if len(paths) == 1:
        paths[0].write_text(json.dumps(record()))
    else:
        compare(*(json.loads(path.read_text()) for path in paths))
