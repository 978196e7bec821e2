"""`measure`."""

from functools import partial

import numpy as np
from scipy import stats
from sklearn.metrics import average_precision_score

import evenhand
from worlds import World, beside, holds, standard, two_groups

CLASSES = {"group": "g", "prediction": "p", "outcome": "y", "reference": "g=a"}
F1_OF_A = 0.85


def own_f1(y_true, y_pred):
    return 2 * (y_true & y_pred).sum() / (y_true.sum() + y_pred.sum())


def _predicted(random, outcome, score, base_rate):
    """Precision and recall, and so F1, are both `score`."""
    false_alarms = base_rate * (1 - score) / (1 - base_rate)
    return random.random(len(outcome)) < np.where(outcome, score, false_alarms)


def _f1_gap(sums):
    return 2 * sums[2] / sums[3] - 2 * sums[0] / sums[1]


def _jackknifed_f1(second, outcome, predicted, unit):
    parts = outcome & predicted, 1 * outcome + predicted
    sums = np.column_stack(
        [np.bincount(unit, p * side) for side in (~second, second) for p in parts]
    )
    value, error, df = standard.jackknife(_f1_gap, sums)
    return standard.wald(value, error, (-0.05, 0.05), df)


def f1(random, gap, *, size, base_rate=0.3, metric="f1", rows_each=1, strata=1):
    """With several rows each, a person's outcome is the same in all, and so are most errors."""
    second, _ = two_groups(*np.broadcast_to(size, 2))
    outcome = random.random(len(second)) < base_rate
    unit = np.repeat(np.arange(len(second)), rows_each)
    usual = _predicted(random, outcome, F1_OF_A - gap * second, base_rate)[unit]
    second, outcome = second[unit] > 0, outcome[unit]
    anew = _predicted(random, outcome, F1_OF_A - gap * second, base_rate)
    predicted = np.where(random.random(len(unit)) < 0.7, usual, anew)
    table = {"g": np.where(second, "b", "a"), "p": predicted, "y": outcome, "unit": unit}
    result = evenhand.measure(
        table | {"s": unit % strata},
        **CLASSES,
        metric={"f1": metric},
        cluster="unit" if rows_each > 1 else None,
        strata="s" if strata > 1 else None,
        **({"tolerance": 0.05, "resamples": 400} if callable(metric) else {}),
    )
    usual = _jackknifed_f1(second, outcome, predicted, unit)
    return result.verdict, holds(result.gap("f1", "b"), -gap), usual


def macro_f1(random, gap, *, sizes, classes):
    """Equally common classes and errors, so that macro F1 is the accuracy."""
    second, group = two_groups(*sizes)
    outcome = random.integers(classes, size=len(group))
    is_wrong = random.random(len(group)) > F1_OF_A - gap * second
    predicted = (outcome + is_wrong * random.integers(1, classes, len(group))) % classes
    result = evenhand.measure(
        {"g": group, "p": predicted, "y": outcome}, **CLASSES, metric="f1_macro"
    )
    return result.verdict, holds(result.gap("f1_macro", "b"), -gap)


def _scored(random, size, shift):
    outcome = random.random(size) < 0.3
    return outcome, random.normal(size=size) + shift * outcome


def average_precision(random, gap, *, size):
    shifts = np.linspace(0.3, 2, 18)
    # The population's average precision at each shift, by integration.
    cuts = np.linspace(-6, 9, 3001)[:, None]
    found, alarms = 0.3 * stats.norm.sf(cuts - shifts), 0.7 * stats.norm.sf(cuts)
    truths = (found / (found + alarms) * stats.norm.pdf(cuts - shifts)).sum(axis=0) * 0.005
    second, group = two_groups(size, size)
    outcome, score = _scored(random, 2 * size, np.interp(0.8 - gap * second, truths, shifts))
    result = evenhand.measure(
        {"g": group, "p": score, "y": outcome}, **CLASSES, metric="average_precision"
    )
    own = average_precision_score(outcome[:size], score[:size])
    assert abs(result.estimate("average_precision", "a").value - own) < 1e-9
    return result.verdict, holds(result.gap("average_precision", "b"), -gap)


def word_errors(random, ratio, *, size, hard=0.2):
    """Most utterances have few errors, and a share `hard` have very many."""
    second, group = two_groups(size, size)
    words = 1 + random.poisson(random.gamma(2, 6, 2 * size))
    rate = np.where(random.random(2 * size) < hard, 0.6, 0.05) * np.where(second, ratio, 1)
    errors = random.binomial(words, rate)
    result = evenhand.measure(
        {"g": group, "e": errors, "w": words}, group="g", ratio="e/w", reference="g=a"
    )
    sums = np.column_stack(
        [each * side for side in (1 - second, second) for each in (errors, words)]
    )
    value, error, df = standard.jackknife(lambda s: np.log(s[2] / s[3] * s[1] / s[0]), sums)
    usual = standard.wald(value, error, standard.log_limits(0.8), df)
    return result.verdict, holds(result.gap("e/w", "b", "ratio"), ratio), usual


def latency(random, ratio, *, size, share):
    second, group = two_groups(size, size)
    times = random.lognormal(0, 0.5, 2 * size) * np.where(second, ratio, 1)
    name = f"t={share}"
    result = evenhand.measure({"g": group, "t": times}, group="g", quantile=name, reference="g=a")
    return result.verdict, holds(result.gap(name, "b", "ratio"), ratio)


def biased_judge(random, gap, *, size, checked):
    """The judge passes so many of b's bad answers that its own figures show no gap."""
    second, group = two_groups(size, size)
    is_good = random.random(2 * size) < 0.7 - gap * second
    lenient = 0.05 + second * 0.95 * gap / (0.3 + gap)
    judged = is_good | (random.random(2 * size) < lenient)
    is_checked = random.random(2 * size) < checked
    table = {"g": group, "judge": judged, "truth": np.where(is_checked, is_good, np.nan)}
    result = evenhand.measure(table, group="g", mean="judge", checked="truth", reference="g=a")
    value, error, df = standard.welch(*(1.0 * is_good[is_checked & (second == s)] for s in (1, 0)))
    return (
        result.verdict,
        holds(result.gap("judge", "b"), -gap),
        standard.wald(value, error, (-0.05, 0.05), df),
    )


WORLDS = [
    *beside(
        "the jackknife",
        World("F1, 2 × 4,000", partial(f1, size=4000), 0.05, 0.09, 0.0),
        World(
            "F1, 2,000 and 30, a rare class",
            partial(f1, size=(2000, 30), base_rate=0.1),
            0.05,
            0.6,
            0.0,
        ),
        World(
            "F1, 2 × 2,500 people with 4 rows each",
            partial(f1, size=2500, rows_each=4),
            0.05,
            0.09,
            0.0,
            5,
        ),
        World(
            "F1, 3,000 and 600 in 20 strata",
            partial(f1, size=(3000, 600), strata=20),
            0.05,
            0.2,
            in_ci=3,
        ),
        World(
            "F1 as a function, 2 × 4,000", partial(f1, size=4000, metric=own_f1), 0.05, 0.09, 0.0, 3
        ),
        World("errors per word, 2 × 1,000", partial(word_errors, size=1000), 0.8, 0.6, 1.0),
        World(
            "errors per word, 2 × 50, rare bad cases",
            partial(word_errors, size=50, hard=0.03),
            0.8,
            0.2,
        ),
    ),
    *beside(
        "Welch's interval on the checked rows",
        World(
            "a biased judge, a fifth of 2 × 5,000 checked",
            partial(biased_judge, size=5000, checked=0.2),
            0.05,
            0.11,
            0.0,
        ),
    ),
    *beside(
        "none has a closed form",
        World(
            "macro F1 of 10 classes, 3,000 and 150",
            partial(macro_f1, sizes=(3000, 150), classes=10),
            0.05,
            0.2,
            in_ci=5,
        ),
        World(
            "average precision, 2 × 4,000", partial(average_precision, size=4000), 0.05, 0.1, 0.0, 5
        ),
        World("the median, 2 × 200", partial(latency, size=200, share=0.5), 0.8, 0.65, 1.0),
        World("the 95% quantile, 2 × 600", partial(latency, size=600, share=0.95), 0.8, 0.62, 1.0),
    ),
]
