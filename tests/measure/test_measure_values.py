"""Each metric against the library that defines it, and each interval against its textbook form."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from scipy import optimize, stats
from sklearn import metrics

import evenhand
from evenhand.analyses.measure.asked import KNOWN


def table(size=600, seed=0):
    random = np.random.default_rng(seed)
    y, kind = random.random(size) < 0.3, random.choice(["cat", "dog", "eel", "fox"], size)
    amount = random.lognormal(3, 0.5, size)
    score = stats.norm.cdf(random.normal(y - 0.5)).round(2)
    return pd.DataFrame(
        {
            "g": random.choice(list("abc"), size),
            "y": y * 1,
            "p": (score > 0.5) * 1,
            "score": score,
            "kind": kind,
            "guess": np.where(random.random(size) < 0.7, kind, random.permutation(kind)),
            "amount": amount,
            "fitted": amount + random.normal(0, 4, size),
            "w": random.lognormal(0, 0.5, size),
        }
    )


def averaged(name):
    start, _, average = name.rpartition("_")
    return partial(getattr(metrics, f"{start}_score"), average=average)


def complement(function):
    return lambda *columns, **weights: 1 - function(*columns, **weights)


AVERAGES = [name for name in KNOWN if name.endswith(("_macro", "_weighted", "_micro"))]
OF_ANY_CLASSES = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "matthews_corrcoef": metrics.matthews_corrcoef,
    "cohen_kappa": metrics.cohen_kappa_score,
    **{name: averaged(name) for name in AVERAGES},
}
ORACLES = {
    ("y", "p"): {
        **OF_ANY_CLASSES,
        **{n: getattr(metrics, f"{n}_score") for n in ("f1", "precision", "recall", "jaccard")},
        **{n: getattr(fair, n) for n in KNOWN if n.endswith("tive_rate") or n == "selection_rate"},
        "positive_predictive_value": metrics.precision_score,
        "false_discovery_rate": complement(metrics.precision_score),
        "negative_predictive_value": partial(metrics.precision_score, pos_label=0),
        "false_omission_rate": complement(partial(metrics.precision_score, pos_label=0)),
        "base_rate": lambda y, _, sample_weight: np.average(y, weights=sample_weight),
    },
    ("kind", "guess"): OF_ANY_CLASSES,
    ("y", "score"): {
        "roc_auc": metrics.roc_auc_score,
        "average_precision": metrics.average_precision_score,
        "brier_score": metrics.brier_score_loss,
        "log_loss": metrics.log_loss,
    },
    ("amount", "fitted"): {
        "r2": metrics.r2_score,
        **{name: getattr(metrics, name) for name in KNOWN if name.endswith("_error")},
    },
}


def test_every_known_metric_has_an_oracle():
    assert {name for each in ORACLES.values() for name in each} == set(KNOWN)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(("outcome", "prediction"), ORACLES)
def test_values_equal_scikit_learns(outcome, prediction, weight):
    rows, oracles = table(), ORACLES[outcome, prediction]
    result = evenhand.measure(
        rows, group="g", metric=list(oracles), outcome=outcome, prediction=prediction, weight=weight
    )
    for group, own in [*rows.groupby("g"), (None, rows)]:
        for name, oracle in oracles.items():
            expected = oracle(own[outcome], own[prediction], sample_weight=own.get(weight))
            found = result.estimate(name, group)
            assert found.value == pytest.approx(expected, abs=1e-9), name
            assert found.low < found.value < found.high, name


@pytest.mark.filterwarnings("ignore")
def test_a_macro_average_is_over_the_classes_that_occur_and_allows_for_the_others():
    rows = table()
    small = pd.DataFrame({"g": "d", "kind": ["cat"] * 6 + ["dog"] * 6})
    rows = pd.concat([rows, small.assign(guess=["cat"] * 6 + ["dog"] * 5 + ["eel"])])
    names = ["f1_macro", "recall_macro", "precision_macro", "balanced_accuracy"]
    result = evenhand.measure(rows, group="g", metric=names, outcome="kind", prediction="guess")
    own = rows[rows.g == "d"]
    for name in names:
        found = result.estimate(name, "d")
        assert found.value == pytest.approx(OF_ANY_CLASSES[name](own.kind, own.guess))
        # Had the group two more classes, at scores of 0 or of 1.
        assert found.low < 0.48 and found.high > 0.9, name
    assert all("other_classes" in [c.code for c in each.caveats] for each in result.findings)


def test_means_ratios_and_quantiles_equal_numpys():
    rows = table()
    shares = [0.1, 0.5, 0.95]
    result = evenhand.measure(
        rows,
        group="g",
        mean=["amount", "score > 0.3", "kind=cat,dog"],
        ratio="fitted/amount",
        quantile=[f"amount={share}" for share in shares],
    )
    for group, own in rows.groupby("g"):
        expected = {
            "amount": own.amount.mean(),
            "score > 0.3": (own.score > 0.3).mean(),
            "kind=cat,dog": own.kind.isin(["cat", "dog"]).mean(),
            "fitted/amount": own.fitted.sum() / own.amount.sum(),
            **{f"amount={share}": np.quantile(own.amount, share) for share in shares},
        }
        assert {n: result.estimate(n, group).value for n in expected} == pytest.approx(expected)


@pytest.mark.parametrize("share", [0.25, 0.5, 0.9])
def test_a_quantiles_interval_is_scipys(share):
    rows = table()
    result = evenhand.measure(rows, group="g", quantile={"amount": share})
    for group, own in rows.groupby("g"):
        found = result.estimate(f"amount={share}", group)
        expected = stats.quantile_test(own.amount, p=share).confidence_interval()
        assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_a_quantile_beyond_what_a_group_can_show_is_unbounded_and_cannot_pass():
    rows = table(60).assign(amount=lambda t: 100 + t.amount)
    result = evenhand.measure(rows, group="g", quantile="amount=0.99", min_ratio=0.1)
    assert {each.high for each in result.estimates} == {None}
    assert result.verdict == "inconclusive"


def test_a_ratio_of_sums_has_the_delta_methods_error():
    rows = table(30_000).assign(amount=lambda t: 20 + t.score)
    found = evenhand.measure(rows, group="g", ratio="y/amount", cluster="w").estimate(
        "y/amount", "a"
    )
    own = rows[rows.g == "a"]
    error = (own.y - found.value * own.amount).std() / own.amount.mean() / len(own) ** 0.5
    assert (found.high - found.low) / 2 == pytest.approx(1.96 * error, rel=0.01)


def mid_p(hits, size, tail):
    return optimize.brentq(
        lambda p: stats.binom.cdf(hits, size, p) - stats.binom.pmf(hits, size, p) / 2 - tail, 0, 1
    )


def test_f1_has_the_mid_p_interval_of_the_rate_that_it_is_a_function_of():
    """F1 is 2J / (1 + J), where J is the share of true positives among all but true negatives."""
    rows = {"g": list("aaab"), "y": [1, 1, 0, 1], "p": [1, 0, 0, 1], "n": [6, 2, 40, 1]}
    result = evenhand.measure(rows, group="g", metric="f1", outcome="y", prediction="p", count="n")
    found, ends = result.estimate("f1", "a"), np.array([mid_p(6, 8, t) for t in (0.975, 0.025)])
    assert (found.low, found.high) == pytest.approx(tuple(2 * ends / (1 + ends)), abs=0.015)


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"cluster": "score"}], ids=str)
def test_rates_and_the_auc_have_the_intervals_that_audit_gives(design):
    rows, roles = table(), {"group": "g", "outcome": "y", **design}
    audit = evenhand.audit(rows, score="score", threshold=0.5, **roles)
    names = {"recall": "true_positive_rate", "accuracy": "accuracy", "roc_auc": "auc"}
    result = evenhand.measure(rows, metric=list(names), prediction="score", threshold=0.5, **roles)
    for own, theirs in names.items():
        ours, expected = result.estimate(own, "b"), audit.estimate(theirs, "b")
        assert (ours.low, ours.high) == pytest.approx((expected.low, expected.high))


@pytest.mark.parametrize("name", ["f1", "matthews_corrcoef", "balanced_accuracy"])
def test_small_groups_with_a_rare_class_are_covered(name):
    """The percentile bootstrap covers 43 to 66% of these."""
    shares, size, groups = [0.87, 0.01, 0.03, 0.09], 30, 200
    cell = np.random.default_rng(0).choice(4, size * groups, p=shares)
    rows = {"g": np.arange(len(cell)) // size, "y": cell // 2, "p": cell % 2}
    truth = ORACLES["y", "p"][name]([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=shares)
    result = evenhand.measure(rows, group="g", metric=name, outcome="y", prediction="p")
    found = [each for each in result.estimates if each.group and each.value is not None]
    assert len(found) > 180
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.93
    assert np.median([each.high - each.low for each in found]) < 0.7


def judged(size=4000, seed=0):
    """The judge passes a third of b's bad answers, and a fifth of the rows are checked."""
    random = np.random.default_rng(seed)
    g = random.choice(["a", "b"], size)
    is_good = random.random(size) < np.where(g == "a", 0.7, 0.55)
    judge = is_good | (random.random(size) < np.where(g == "a", 0.02, 0.35))
    truth = np.where(random.random(size) < 0.2, is_good, np.nan)
    return pd.DataFrame({"g": g, "judge": judge * 1, "truth": truth, "all": is_good * 1})


def test_checked_rows_correct_a_biased_judge_as_ppi_python_does():
    rows = judged()
    assert evenhand.measure(rows, group="g", mean="judge").verdict == "within"
    result = evenhand.measure(rows, group="g", mean="judge", checked="truth")
    assert result.verdict == "violation"
    # From ppi_mean_pointestimate and ppi_mean_ci of ppi-python 0.2.3, on these rows.
    theirs = {"a": (0.7075234, 0.6865357, 0.7285112), "b": (0.5069711, 0.4649651, 0.548977)}
    for group, (value, low, high) in theirs.items():
        found = result.estimate("judge", group)
        assert found.value == pytest.approx(value, abs=1e-6)
        # Theirs is Wald's interval. Ours reaches further on the side of the judge's rare errors.
        assert found.low <= low and high <= found.high
        assert found.high - found.low < 1.2 * (high - low)
    own = result.estimate("judge (uncorrected)", "b")
    assert own.value == pytest.approx(rows[rows.g == "b"].judge.mean())


def test_checked_amounts_and_words_are_read_as_the_labels_are():
    rows = judged()
    words = rows.assign(**{c: rows[c].map({1: "pass", 0: "fail"}) for c in ("judge", "truth")})
    scaled = rows.assign(judge=10 * rows.judge, truth=10 * rows.truth)
    run = partial(evenhand.measure, group="g", checked="truth")
    expected = run(rows, mean="judge").estimate("judge", "b").value
    assert run(words, mean="judge=pass").estimate("judge=pass", "b").value == pytest.approx(
        expected
    )
    assert run(scaled, mean="judge").estimate("judge", "b").value == pytest.approx(10 * expected)
    whole = run(rows, mean="judge", checked="all").estimate("judge", "b")
    assert whole.value == pytest.approx(rows[rows.g == "b"]["all"].mean())


def test_rows_that_were_checked_for_their_labels_give_no_verdict():
    rows = judged().assign(truth=lambda t: t["all"].where((t.judge == 0) | (t.index % 20 == 0)))
    (finding,) = evenhand.measure(rows, group="g", mean="judge", checked="truth").findings
    assert finding.verdict == "inconclusive"
    assert "checked_not_random" in [each.code for each in finding.caveats]


def test_a_group_that_nobody_checked_is_undefined():
    rows = judged().assign(truth=lambda t: t.truth.where(t.g == "a"))
    result = evenhand.measure(rows, group="g", mean="judge", checked="truth")
    assert result.estimate("judge", "b").undefined == "fewer than 2 rows were checked"
    assert result.verdict == "undefined"


def own_error(y_true, y_pred):
    return np.mean(abs(y_true - y_pred))


PAIRED = {
    "f1": ({"metric": "f1", "outcome": "y", "prediction": "p"}, "p"),
    "recall": ({"metric": "recall", "outcome": "y", "prediction": "p"}, "p"),
    **{
        name: ({"metric": name, "outcome": "y", "prediction": "score"}, "score")
        for name in ("roc_auc", "average_precision", "brier_score")
    },
    **{
        getattr(each, "__name__", each): (
            {"metric": each, "outcome": "amount", "prediction": "fitted"},
            "fitted",
        )
        for each in ("r2", "root_mean_squared_error", own_error)
    },
    "fitted": ({"mean": "fitted"}, "fitted"),
    "fitted/amount": ({"ratio": "fitted/amount"}, "fitted"),
}


@pytest.mark.long
@pytest.mark.parametrize("name", PAIRED)
def test_a_challengers_change_has_the_paired_bootstraps_error(name):
    (options, column), rows, random = PAIRED[name], table(1500), np.random.default_rng(1)
    rows["new"] = rows[column].where(
        random.random(len(rows)) < 0.8, random.permutation(rows[column])
    )
    oracles = {key: each for some in ORACLES.values() for key, each in some.items()}
    oracle = oracles.get(name) or {
        "own_error": own_error,
        "fitted": lambda _, values: values.mean(),
        "fitted/amount": lambda amount, values: values.sum() / amount.sum(),
    }.get(name)
    truth, old, new = (
        rows[each].to_numpy() for each in (options.get("outcome", "amount"), column, "new")
    )

    def change(at):
        return oracle(truth[at], new[at]) - oracle(truth[at], old[at])

    result = evenhand.measure(rows, group="g", challenger="new", **options)
    found = result.gap(name, {}, "difference_change")
    assert found.value == pytest.approx(change(slice(None)))
    error = np.std([change(random.integers(len(rows), size=len(rows))) for _ in range(150)])
    assert (found.high - found.low) / 2 == pytest.approx(1.96 * error, rel=0.2)
    assert result.verdict == evenhand.measure(rows, group="g", **options).verdict


def test_a_challenger_that_helps_one_group_narrows_the_gap():
    rows = table(6000).assign(new=lambda t: t.amount)
    rows["amount"] *= np.where(rows.g == "b", 1.5, 1)
    options = {"group": "g", "reference": "g=a", "challenger": "new"}
    for asked in ({"mean": "amount"}, {"quantile": "amount=0.5"}):
        changes = evenhand.measure(rows, **options, **asked).table("gap_changes").records()
        statuses = {(each["group"], each["reference"]): each["status"] for each in changes}
        assert statuses["g b", "g a"] == "narrower" and statuses["g b", None] == "lower"
        assert statuses["g c", "g a"] == statuses["g a", None] == "no change shown"
