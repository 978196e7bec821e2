"""Structural counterfactuals against the work that they need and DoWhy; neighbours' memory."""

import resource
import subprocess
import sys
import time
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from timing import QUICK, best_time, report

import evenhand
from evenhand.analyses.counterfactual.structural import fitting as world
from evenhand.models import Model

PEOPLE = 20_000 if QUICK else 100_000
REPEATS = 1 if QUICK else 3
PARENTS = {"M": ["A", "Z"], "W": ["A", "M", "Z"]}
EDGES = [("Z", "A"), *((cause, effect) for effect in PARENTS for cause in PARENTS[effect])]
INPUTS = ["Z", "M", "W"]


def simulate(is_linear):
    """The people, and the same people with A set to 0."""
    random = np.random.default_rng(0)
    z, u, v = random.normal(size=(3, PEOPLE))
    a = (z + random.logistic(size=PEOPLE) > 0).astype(int)

    def table(a):
        m = (a + 0.5 * z if is_linear else a * (0.5 + (z > 0)) + np.sin(2 * z)) + u
        w = (0.8 * m if is_linear else 2.0 * (m > 0.5)) + 0.5 * a + v
        return pd.DataFrame({"Z": z, "A": a, "M": m, "W": w})

    data = table(a)
    outcome = 0.4 * data.M + 0.2 * data.W + 0.3 * z + random.logistic(size=PEOPLE) > 0.5
    return data, table(0 * a), outcome


def audit(data, model, **options):
    return evenhand.counterfactual(
        data, graph=EDGES, protected="A", model=model, method="structural", set={"A": 0}, **options
    )


def time_and_needed(data, model):
    """A whole run's time, and the part of it that is spent fitting and inside the model."""
    spent = []

    def timed(function):
        def call(*arguments):
            start = time.perf_counter()
            try:
                return function(*arguments)
            finally:
                spent.append(time.perf_counter() - start)

        return call

    watched = Model("model", timed(lambda t: model.predict_proba(t)[:, 1]), tuple(INPUTS))
    with mock.patch.multiple(world, _choose=timed(world._choose), _fit=timed(world._fit)):
        return best_time(lambda: audit(data, watched), 1), sum(spent)


def point_estimate(data, model, regressor):
    """The least that anyone could do: one fit for each mechanism, and no interval or check."""
    other = data.assign(A=0)
    for effect, causes in PARENTS.items():
        fit = regressor().fit(data[causes], data[effect])
        other[effect] = data[effect] + fit.predict(other[causes]) - fit.predict(data[causes])
    return effects(model, data, other)


def effects(model, data, other):
    scores = [model.predict_proba(table[INPUTS])[:, 1] for table in (data, other)]
    return (scores[0] - scores[1])[data.A == 1]


def dowhy_effects(data, model, is_linear):
    import networkx as nx
    from dowhy import gcm

    gcm.config.disable_progress_bars()
    causal = gcm.InvertibleStructuralCausalModel(
        nx.DiGraph(edge for edge in EDGES if edge[1] != "A")
    )
    for root in ("A", "Z"):
        causal.set_causal_mechanism(root, gcm.EmpiricalDistribution())
    regressor = (
        gcm.ml.create_linear_regressor if is_linear else gcm.ml.create_hist_gradient_boost_regressor
    )
    for effect in PARENTS:
        causal.set_causal_mechanism(effect, gcm.AdditiveNoiseModel(regressor()))
    gcm.fit(causal, data)
    other = gcm.counterfactual_samples(causal, {"A": lambda _: 0}, observed_data=data)
    return effects(model, data, other)


def against_dowhy(name, data, model, is_linear, truth, seconds):
    try:
        theirs = dowhy_effects(data, model, is_linear)
    except ImportError as error:
        print(f"{name}: not compared with DoWhy ({error}); pip install dowhy")
        return
    their_time = best_time(lambda: dowhy_effects(data, model, is_linear), REPEATS)
    report(f"{name}: time over DoWhy's, which gives no interval or check", seconds / their_time)
    result = audit(data, model, worst=1000)
    people = result.to_frame("counterparts")
    places = np.searchsorted(np.flatnonzero(data.A == 1), people.row - 1)
    print(
        f"{name}: mean effect {result.gaps[0].value:.5f}, DoWhy {theirs.mean():.5f}, "
        f"truth {truth.mean():.5f}; share changed {result.estimates[0].value:.4f}, "
        f"DoWhy {(abs(theirs) > 0.05).mean():.4f}, truth {(abs(truth) > 0.05).mean():.4f}; "
        f"the 1,000 most affected differ from DoWhy's by "
        f"{np.median(abs(people.effect - theirs[places])):.1e} (median)"
    )


def structural(name, is_linear, model):
    data, other, outcome = simulate(is_linear)
    model.fit(data[INPUTS], outcome)
    audit(data[:1000], model)
    seconds, needed = min(time_and_needed(data, model) for _ in range(REPEATS))
    detail = f"{seconds:.2f} s for {PEOPLE:,} people"
    report(
        f"{name}: time over its fits and model calls", seconds / needed, at_most=3, detail=detail
    )
    regressor = LinearRegression if is_linear else HistGradientBoostingRegressor
    bare = best_time(lambda: point_estimate(data, model, regressor), REPEATS)
    report(f"{name}: time over a bare point estimate", seconds / bare)
    against_dowhy(name, data, model, is_linear, effects(model, data, other), seconds)


def neighbours():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(PEOPLE, 10))).add_prefix("x")
    table = data.assign(score=random.random(PEOPLE), sex=random.choice(["f", "m"], PEOPLE))
    seconds = best_time(
        lambda: evenhand.individual(table, score="score", feature=list(data), group="sex"), 1
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    detail = f"{seconds:.1f} s for {PEOPLE:,} people and 10 features"
    report("neighbours: peak memory of the process, MB", megabytes, at_most=1000, detail=detail)


if __name__ == "__main__":
    if "--neighbours" in sys.argv:
        neighbours()
    else:
        subprocess.run([sys.executable, *sys.argv, "--neighbours"], check=True)
        structural("linear world, logistic model", True, LogisticRegression())
        structural(
            "linear world, boosted model", True, HistGradientBoostingClassifier(random_state=0)
        )
        structural(
            "stepped world, boosted model", False, HistGradientBoostingClassifier(random_state=0)
        )
