"""The simulation study behind docs/guarantees.md. It prints Markdown tables."""

import numpy as np
from simulated_audits import UNEVEN, study
from timing import QUICK

RUNS = 100 if QUICK else 1000
PARITY, ODDS = ("demographic_parity",), ("equalized_odds",)
EVERY = (*PARITY, "equal_opportunity", "predictive_equality", *ODDS, "predictive_parity")
WEIGHTS = {"design": {"spread": 1.0}}
CLUSTERS = {"design": {"repeats": 8, "correlation": 0.6}}


def row(*cells):
    texts = [cell if isinstance(cell, str) else f"{cell:.1%}" for cell in cells]
    print("| " + " | ".join(texts) + " |", flush=True)


def head(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def worlds():
    for size in (5, 50, 500, 5000):
        for rate in (0.02, 0.3):
            yield f"4 × {size:,}, rate {rate}", [size] * 4, rate, {}
    yield "2 × 500, rate 0.9", [500] * 2, 0.9, {}
    yield "5,000 and 4 × 5, rate 0.02", [5000, 5, 5, 5, 5], 0.02, {}
    yield "4 × 50, weights, rate 0.3", [50] * 4, 0.3, WEIGHTS
    yield "2 × 1,000, weights, rate 0.3", [1000] * 2, 0.3, WEIGHTS
    yield "2 × 8 clusters, rate 0.3", [8] * 2, 0.3, CLUSTERS
    yield "2 × 200 clusters, rate 0.02", [200] * 2, 0.02, CLUSTERS
    yield "2 × 200 clusters, rate 0.3", [200] * 2, 0.3, CLUSTERS


def parity():
    head(
        "Demographic parity",
        *("groups", "coverage", "bootstrap's coverage", "false violation", "bootstrap's"),
        *("four-fifths rule's", "false within", "power"),
    )
    for name, sizes, rate, more in worlds():
        edge = study(sizes, np.resize([rate, 0.8 * rate], len(sizes)), runs=RUNS, **more)
        # One group a hair beyond the tolerance is the hardest case for `within`.
        beyond = study(
            sizes, [*[rate] * (len(sizes) - 1), 0.7999 * rate], runs=RUNS, seed=1, **more
        )
        halved = study(
            sizes, [*[rate] * (len(sizes) - 1), rate / 2], runs=RUNS // 4, seed=2, **more
        )
        keys = ("coverage", "bootstrap_coverage", "violation", "bootstrap", "four_fifths")
        row(name, *(edge[key] for key in keys), beyond["within"], halved["violation"])


def uneven():
    head(
        "Twelve uneven groups",
        "truth",
        "Evenhand",
        "Bonferroni score test",
        "bootstrap",
        "four-fifths rule",
    )
    for name, rates, runs in (
        ("all at 0.3", [0.3] * 12, RUNS),
        ("half at 0.24, the tolerance", [0.3, 0.24] * 6, RUNS),
        ("one group of 300 at 0.15", [0.3] * 6 + [0.15] + [0.3] * 5, 8 * RUNS),
    ):
        found = study(UNEVEN, rates, runs=runs, seed=3)
        row(name, *(found[key] for key in ("violation", "baseline", "bootstrap", "four_fifths")))


def error_rates():
    head("Error rates, whole runs and strata", "run", "false violation", "false within", "power")
    for name, sizes, criteria, more in (
        ("equalized odds, 4 × 50", [50] * 4, ODDS, {}),
        ("equalized odds, 2 × 5,000", [5000] * 2, ODDS, {}),
        ("equalized odds, 2 × 200 clusters", [200] * 2, ODDS, CLUSTERS),
        ("all five criteria, 4 × 5,000", [5000] * 4, EVERY, {}),
        ("parity in 5 strata, each 2 × 500", [[500] * 2] * 5, PARITY, {"strata": ("s",)}),
    ):
        # 0.25 against 0.20 is at both default tolerances at once.
        edge, beyond, far = (
            study(
                sizes, np.resize([0.25, low], np.shape(sizes)), criteria, runs=runs, seed=4, **more
            )
            for low, runs in ((0.2, RUNS), (0.1999, RUNS), (0.125, RUNS // 4))
        )
        row(name, edge["violation"], beyond["within"], far["violation"])


if __name__ == "__main__":
    uneven()
    parity()
    error_rates()
