"""How often `repair` returns a rule that misses, beside Fairlearn.

python benchmarks/repair_promise.py [--quick]

Samples are drawn from a population whose every rate is known. Ours run on counts, with no engine;
Fairlearn, which is slower, runs on fewer samples, each of which ours runs on too.
"""

import itertools
from functools import partial

import numpy as np
from applicants import searched_ratio
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.base import BaseEstimator
from timing import QUICK
from worlds.repair import NAMES, SIX, TWO

RUNS, PEER_RUNS = (20, 2) if QUICK else (1000, 20)
PEER_NAMES = {"demographic_parity": "demographic_parity"}
PEER_NAMES |= {"equal_opportunity": "true_positive_rate_parity", "equalized_odds": "equalized_odds"}


class Given(BaseEstimator):
    def fit(self, x, y):
        return self

    def predict(self, x):
        return x[:, 0]

    def __sklearn_is_fitted__(self):
        return True


def fairlearn(population, random, size, criterion, tolerance):
    rows, scores = population.rows(random, size), population.scores[:, None]
    peer = ThresholdOptimizer(
        estimator=Given(),
        constraints=PEER_NAMES[criterion],
        prefit=True,
        predict_method="predict",
        tol=tolerance,
    ).fit(rows["s"][:, None], rows["y"], sensitive_features=rows["g"])
    groups = (np.full(len(scores), name) for name in NAMES[: len(population.chance)])
    return np.array([peer._pmf_predict(scores, sensitive_features=g)[:, 1] for g in groups])


def generator(*key):
    return np.random.default_rng(key)


def main():
    print("| groups | criterion | people | returned | missed | accuracy | on Fairlearn's samples:")
    print("  ours | its exact parity | its tolerance misses |")
    for population, criterion, size in itertools.product(
        (TWO, SIX), PEER_NAMES, (2000, 10_000, 40_000)
    ):
        asked, groups = {"criterion": criterion, "tolerance": 0.05}, len(population.chance)
        seeded = partial(generator, groups, len(criterion), size)
        ours = [population.repaired(seeded(run), size, **asked) for run in range(RUNS)]
        returned = [each for each in ours if each is not None]
        missed = sum(population.misses(each, **asked) for each in returned)
        cells = [
            groups,
            criterion,
            f"{size:,}",
            f"{len(returned) / RUNS:.1%}",
            f"{missed / RUNS:.1%}",
        ]
        accuracies, runs = [returned], range(PEER_RUNS)
        if population is TWO and criterion == "demographic_parity":
            exact, loose = (
                [fairlearn(population, seeded(run), size, criterion, tol) for run in runs]
                for tol in (None, 0.05)
            )
            accuracies += [[each for each in ours[:PEER_RUNS] if each is not None], exact]
        cells += [f"{np.mean([*map(population.accuracy, a)]):.4f}" if a else "" for a in accuracies]
        if len(accuracies) > 1:
            cells.append(f"{np.mean([population.misses(each, **asked) for each in loose]):.0%}")
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def alternatives():
    random, runs = np.random.default_rng(0), RUNS // 10
    ratios = [ratio for _ in range(runs) if (ratio := searched_ratio(random, 3000))]
    missed = sum(ratio < 0.8 for ratio in ratios)
    print(f"alternatives, {runs} samples of 3,000: {len(ratios)} returned, {missed} missed")


if __name__ == "__main__":
    main()
    alternatives()
