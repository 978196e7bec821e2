"""`certify` on LightGBM models of 30,000 simulated people, in CPU seconds, beside Veritas.

python benchmarks/certify.py [--quick] [change] [large] [people]

The peer is `dtai-veritas`, if it is installed. MODEL_CACHE names a folder for the fitted models.
"""

import os
import sys
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from timing import QUICK, report

from evenhand.models import load_model
from evenhand.models.bounds import BoundingProblem, changes, decisions_of, ranges
from evenhand.models.bounds.search import search
from evenhand.models.structure import ReadableModel, domain_of, plain_model

PEER_SECONDS = 3 if QUICK else 30


def census(size=30_000):
    """Ten whole-number features, of about a census's ranges, and whether pay is high."""
    random = np.random.default_rng(0)
    sizes = {"sex": 2, "race": 5, "marital": 5, "work": 7, "region": 9, "job": 14, "children": 6}
    table = pd.DataFrame({name: random.integers(0, n, size) for name, n in sizes.items()})
    table["age"], table["school"] = random.integers(17, 80, size), random.integers(1, 17, size)
    table["hours"] = random.normal(38 + 5 * table.sex, 11).clip(1, 99).round()
    odds = 0.3 * table.school + 0.04 * table.hours - ((table.age - 50) / 20) ** 2 - 4.5
    odds += (
        table.sex * (0.4 + 0.6 * (table.marital == 1)) + 0.5 * np.sin(table.job) + table.work % 2
    )
    return table.astype(float), odds + random.logistic(size=size) > 0


def booster(trees, depth):
    folder = os.environ.get("MODEL_CACHE")
    path = Path(folder or ".") / f"{trees}x{depth}.txt"
    if folder and path.exists():
        return lightgbm.Booster(model_file=path)
    settings = {"objective": "binary", "max_depth": depth, "num_leaves": 2**depth, "verbose": -1}
    settings |= {"num_threads": 1, "learning_rate": 0.05}
    fitted = lightgbm.train(settings, lightgbm.Dataset(*census()), trees)
    if folder:
        fitted.save_model(path)
    return fitted


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def question_of(model, table, effects=()):
    reading = ReadableModel(load_model(model))
    plain = plain_model(reading, domain_of(reading, table, {}, {}))
    edges = [("sex", name) for name in effects] + [(name, "score") for name in table]
    return BoundingProblem(reading, plain, ["sex"], edges if effects else None)


def peer(model):
    """Veritas's bounds on the same change, from two copies of the model that share all but sex."""
    import veritas

    trees, names = veritas.get_addtree(model, silent=True), model.feature_name()
    features = veritas.FeatMap(names)
    for name in set(names) - {"sex"}:
        features.use_same_id_for(features.get_index(name, 0), features.get_index(name, 1))
    both = features.transform(trees, 0).concat_negated(features.transform(trees, 1))
    config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    config.stop_when_optimal, config.max_memory = True, 2**31
    config.stop_when_num_solutions_exceeds = config.stop_when_num_new_solutions_exceeds = 10**9
    going = (veritas.StopReason.NONE, veritas.StopReason.OUT_OF_TIME)
    sexes, ends = [veritas.Interval.from_hi(5e-36), veritas.Interval.from_lo(0.5)], []
    # Fixing the two sexes, each way round in turn, spares it much of its search.
    for pair in (sexes, sexes[::-1]):
        box = [(features.get_feat_id(features.get_index("sex", k)), pair[k]) for k in (0, 1)]
        found, start = config.get_search(both, box), time.process_time()
        while time.process_time() - start < PEER_SECONDS / 2 and found.step_for(0.2, 100) in going:
            pass
        low = found.get_solution(0).output if found.num_solutions() else 0.0
        ends.append((low, low if found.is_optimal() else found.current_bounds().best))
        del found
    low, high = np.max(ends, axis=0)
    return low, high, low == high


def change(trees, depth, seconds, with_targets):
    name, model = f"{trees} x {depth}", booster(trees, depth)
    question, reading = timed(question_of, model, census()[0])
    found, searching = timed(changes.find_change, question, {}, seconds)
    proved, checking = timed(changes.checked, question, {}, 1.0, found)
    said = f"{proved.low:.4f} to {proved.high:.4f}, {proved.cases:,} cases"
    said += f"; reading {reading:.2f} s, kernel {checking:.2f} s"
    limit = None if with_targets else 60
    report(f"{name}: seconds in all", reading + searching + checking, at_most=limit, detail=said)
    report(
        f"{name}: seconds to search", searching, detail="exact" if found.is_finished else "bounded"
    )
    report(f"{name}: kernel / search", checking / searching, at_most=10 if with_targets else None)
    try:
        (low, high, is_exact), theirs = timed(peer, model)
    except ImportError:
        print("dtai-veritas is not installed, so there is no peer")
        return
    said = (
        f"Veritas: {low:.4f} to {high:.4f} in {theirs:.2f} s, {'exact' if is_exact else 'stopped'}"
    )
    ratio = (reading + searching) / theirs
    report(
        f"{name}: reading and search / peer",
        ratio,
        at_most=1 if with_targets else None,
        detail=said,
    )


def exact_ranges(question, inputs):
    for sign in (-1, 1):
        extreme = ranges.ExtremeSearch(question, question.free, sign)
        for start in range(0, len(inputs), 256):
            search(extreme.table, extreme.goals(inputs[start : start + 256]), np.inf, 10**9)


def people(trees, size):
    model, table = booster(trees, 6), census()[0][:size]
    question, inputs = question_of(model, table, ["hours", "marital"]), table.to_numpy()
    scores, predicting = min((timed(model.predict, table) for _ in range(3)), key=lambda x: x[1])
    name, given = f"{size:,} people, {trees} trees", (question, inputs, scores >= 0.5)
    _, searching = timed(ranges.find_decisions, *given, 0.5, 600)
    found, in_all = timed(decisions_of, *given, np.ones(size, int), 0.5, 600)
    said = f"{searching:.1f} s against {predicting:.3f} s; {found.fixed.mean():.1%} fixed, "
    said += f"{(~found.fixed & ~found.flipped).sum()} open"
    report(f"{name}: deciding / predicting", searching / predicting, at_most=100, detail=said)
    report(f"{name}: with the kernel and the witnesses", in_all / predicting, at_most=100)
    _, tenth = timed(exact_ranges, question, inputs[: size // 10])
    report(f"{name}: both exact ends, from a tenth of them", 10 * tenth / predicting, at_most=100)


if __name__ == "__main__":
    chosen = set(sys.argv[1:]) - {"--quick"} or {"change", "large", "people"}
    if "change" in chosen:
        change(30, 4, 120, with_targets=False)
        change(*((100, 4) if QUICK else (300, 6)), 120, with_targets=True)
    if "large" in chosen:
        change(*((100, 8, 3) if QUICK else (800, 8, 30)), with_targets=False)
    if "people" in chosen:
        people(*((100, 2000) if QUICK else (300, 10_000)))
