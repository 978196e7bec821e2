"""`measure` as people call it: functions of their own, limits, words, plans and mistakes."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, count, selection_rate
from result_codes import codes
from sklearn import metrics
from test_measure_values import table

import evenhand
from evenhand.analyses.registry import presenter_of
from evenhand.cli.main import invoke
from evenhand.testing import assert_fair

CLASSES = {"group": "g", "outcome": "y", "prediction": "p"}
AMOUNTS = {"group": "g", "outcome": "amount", "prediction": "fitted", "resamples": 400}


def first_page(result):
    page = presenter_of(result).first_page()
    return " ".join([page.headline, *map(str, page.answers), page.caution])


def test_a_metric_frames_arguments_give_its_values():
    rows = table()
    functions = {
        "F1": metrics.f1_score,
        "macro": partial(metrics.recall_score, average="macro"),
        "chosen": selection_rate,
        "agree": lambda y_true, y_pred: (y_true == y_pred).mean(),
        "people": count,
    }
    frame = MetricFrame(metrics=functions, y_true=rows.y, y_pred=rows.p, sensitive_features=rows.g)
    result = evenhand.measure(metric=functions, outcome=rows.y, prediction=rows.p, group=rows.g)
    ours = result.to_frame().dropna(subset="g").pivot(index="g", columns="metric", values="value")
    pd.testing.assert_frame_equal(
        ours[list(functions)],
        frame.by_group,
        check_names=False,
        check_index_type=False,
        check_column_type=False,
    )
    assert {n: result.estimate(n).value for n in functions} == pytest.approx(dict(frame.overall))
    # A count is shown and not judged, and the libraries' own functions are never called.
    assert [each.target for each in result.findings] == ["F1", "macro", "chosen", "agree"]
    assert [each.tolerance for each in result.findings] == [0.05, 0.05, 0.05, 0.8]
    assert result.estimate("people", "a").low is None


def test_a_function_gets_about_the_interval_of_the_metric_that_it_computes():
    def own(y_true, y_pred):
        return 2 * (y_true & y_pred).sum() / (y_true.sum() + y_pred.sum())

    rows = table(1500).assign(office=lambda t: t.index // 5)
    for design in ({}, {"cluster": "office"}):
        result = evenhand.measure(rows, metric=["f1", own], **CLASSES, **design)
        named, called = (result.gap(name, "a") for name in ("f1", "own"))
        assert (called.low, called.high) == pytest.approx((named.low, named.high), abs=0.015)


@pytest.mark.parametrize(("step", "is_spared"), [(1e-9, True), (0.02, False)])
def test_only_a_smooth_function_of_a_few_classes_is_spared_calls(step, is_spared):
    calls = []

    def agree(y_true, y_pred):
        calls.append(1)
        return round((y_true == y_pred).mean() / step) * step

    rows = table(3000).assign(g=lambda t: t.g == "a")
    found = evenhand.measure(rows, metric=[agree, "accuracy"], **CLASSES)
    own, expected = found.estimate("agree"), found.estimate("accuracy")
    assert (own.low, own.high) == pytest.approx((expected.low, expected.high), abs=step + 0.003)
    assert (len(calls) < 400) == is_spared


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (lambda: 1 / 0, "it raised ZeroDivisionError: division by zero"),
        (lambda: np.nan, "it returned NaN"),
        (lambda: None, "it returned None"),
        (lambda: [1, 2], "it returned a list, not one number"),
        (lambda: exit(3), "it raised SystemExit: 3"),
    ],
)
def test_a_function_that_fails_for_one_group_leaves_that_group_undefined(failure, cause):
    def metric(y_true, y_pred):
        return failure() if (y_true < 0).all() else abs(y_true - y_pred).mean()

    rows = table().assign(amount=lambda t: t.amount.mask(t.g == "c", -1))
    result = evenhand.measure(rows, metric=metric, **AMOUNTS, min_ratio=0.1)
    assert (result.estimate("metric", "c").value, result.estimate("metric", "c").undefined) == (
        None,
        cause,
    )
    assert result.estimate("metric", "a").low > 0
    assert result.verdict == "inconclusive" and cause in result.findings[0].summary


def test_a_function_cannot_pass_a_small_group_nor_judge_a_maximum():
    small = evenhand.measure(table(90), metric=lambda y, p: p.mean(), **AMOUNTS, min_ratio=0.1)
    assert small.verdict == "inconclusive" and "too_few_to_resample" in codes(small)
    largest = evenhand.measure(table(), metric=lambda y, p: y.max(), **AMOUNTS, min_ratio=0.99)
    assert largest.verdict == "inconclusive" and "unmoved_by_resampling" in codes(largest)


def test_a_function_of_texts_from_a_file_prints_nothing_into_the_json(tmp_path, capsys):
    (tmp_path / "own.py").write_text(
        "def kept(truths, guesses):\n"
        "    print('called')\n"
        "    same = [set(t.split()) & set(g.split()) for t, g in zip(truths, guesses)]\n"
        "    return sum(map(len, same)) / sum(len(t.split()) for t in truths)\n"
    )
    said = [f"call number {n} now" for n in range(40)]
    heard = [text if n % 2 else text.replace("call", "tall") for n, text in enumerate(said)]
    pd.DataFrame({"g": ["a", "b"] * 20, "y": said, "p": heard}).to_csv(tmp_path / "t.csv")
    words = f"--group g --outcome y --prediction p --resamples 400 --metric {tmp_path}/own.py:kept"
    assert invoke(["measure", str(tmp_path / "t.csv"), *words.split(), "--json", "-"]) == 0
    found = json.loads(capsys.readouterr().out)["estimates"]
    assert [(each["metric"], each["value"]) for each in found[:2]] == [("kept", 0.75), ("kept", 1)]


def test_many_classes_give_one_finding_that_names_the_class():
    rows = table(9000)
    rows["guess"] = rows.guess.mask((rows.g == "b") & (rows.kind == "eel") & (rows.y == 1), "cat")
    result = evenhand.measure(rows, group="g", metric="recall", outcome="kind", prediction="guess")
    (finding,) = result.findings
    assert (finding.verdict, finding.worst.metric) == ("violation", "recall: eel")
    assert finding.facts.first.group == {"g": "b"}
    named = evenhand.measure(
        rows, group="g", metric="recall", outcome="kind=eel", prediction="guess"
    )
    assert named.estimate("recall", "b").value == result.estimate("recall: eel", "b").value


def slow_for_b():
    return table(3000).assign(latency=lambda t: t.amount * np.where(t.g == "b", 1.5, 1))


@pytest.mark.parametrize(("better", "behind"), [("lower", True), ("higher", False)])
def test_better_says_who_fares_worse(better, behind):
    result = evenhand.measure(slow_for_b(), group="g", mean="latency", better=better)
    facts = result.findings[0].facts
    assert facts.is_worse and (facts.first.group == {"g": "b"}) == behind


def test_without_better_a_finding_differs_and_is_never_worse():
    result = evenhand.measure(slow_for_b(), group="g", mean="latency")
    assert result.verdict == "violation" and "differs" in result.findings[0].summary
    assert "worse" not in str(result) + first_page(result)


def test_each_metric_has_its_own_kind_of_limit():
    rows = slow_for_b().assign(mood=lambda t: t.score - 0.5)
    asked = {**CLASSES, "metric": "f1", "mean": ["latency", "y", "mood"]}

    def limits(**options):
        findings = evenhand.measure(rows, **asked | options).findings
        return [(each.worst.kind, round(each.tolerance, 3)) for each in findings]

    tenth = round(rows.mood.std(ddof=0) / 10, 3)
    usual = [("difference", 0.05), ("ratio", 0.8), ("difference", 0.05), ("difference", tenth)]
    assert limits() == usual
    assert limits(mean="latency", tolerance=0.1, min_ratio=0.9) == [
        ("difference", 0.1),
        ("ratio", 0.9),
    ]
    assert limits(mean="latency", min_ratio=0.9) == [("ratio", 0.9)] * 2
    share = round(0.1 * rows.latency.mean(), 3)
    assert limits(mean="latency", tolerance="10%") == [("difference", 0.1), ("difference", share)]


@pytest.mark.parametrize("analysis", ["measure", "regression"])
def test_values_far_from_zero_do_not_pass_by_their_ratio(analysis):
    rows = table(6000).assign(kelvin=lambda t: 300 + t.score)
    asked = (
        {"mean": "kelvin"} if analysis == "measure" else {"prediction": "kelvin", "min_ratio": 0.8}
    )
    run = partial(getattr(evenhand, analysis), group="g", **asked)
    assert run(rows).verdict == "within"
    apart = run(rows.assign(kelvin=rows.kelvin + (rows.g == "b")))
    assert apart.verdict == "inconclusive" and "wide_limit" in codes(apart)


def test_a_column_named_as_one_of_our_metrics_keeps_its_own_unit(tmp_path):
    rows = slow_for_b().rename(columns={"latency": "accuracy"})
    result = evenhand.measure(rows, group="g", mean=["accuracy", "y"], challenger=None)
    result.save(tmp_path / "r.json")
    for each in (result, evenhand.load(tmp_path / "r.json")):
        assert each.findings[0].facts.unit == "number"
        assert "average of “accuracy”" in first_page(each)
        assert f"{rows.y[rows.g == 'a'].mean():.1%}" in str(each)


def test_a_blank_in_one_column_costs_no_other_metric_a_row():
    rows = table(8000).assign(cost=lambda t: t.amount.mask((t.g == "b") & (t.amount > 25)))
    result = evenhand.measure(rows, group="g", mean=["cost", "amount"], min_ratio=0.6)
    assert result.estimate("amount", "b").n == (rows.g == "b").sum()
    cost, amount = result.findings
    assert (amount.verdict, amount.coverage) == ("within", 1)
    assert (cost.verdict, cost.coverage) == ("inconclusive", rows.cost.notna().mean())
    assert "rows_left_out" in [each.code for each in result.messages]


def test_people_of_no_group_who_differ_only_in_being_misjudged_stop_a_pass():
    random = np.random.default_rng(0)
    y, g = random.random(20_000) < 0.5, random.choice(["a", "b"], 20_000)
    is_wrong = random.random(20_000) < np.where(g == "a", 0.1, 0.3)
    hidden = is_wrong & (g == "b") & (random.random(20_000) < 0.74)
    rows = {"g": np.where(hidden, None, g), "y": y, "p": y ^ is_wrong}
    result = evenhand.measure(rows, metric="f1", **CLASSES)
    assert result.verdict == "inconclusive" and "uneven_loss" in codes(result)


def test_equal_accuracy_on_compas_comes_with_the_errors_that_it_hides(shared_data):
    options = {"group": "race", "prediction": "decile_score", "threshold": 5}
    options |= {"outcome": "two_year_recid", "where": "race in (African-American, Caucasian)"}
    result = evenhand.measure(
        shared_data / "compas.csv", metric="accuracy", tolerance=0.07, **options
    )
    assert result.verdict == "within" and "47.7% for Caucasian" in first_page(result)
    assert "base_rates_differ" in codes(
        evenhand.measure(shared_data / "compas.csv", metric="f1", **options)
    )


def test_a_plan_needs_leave_only_for_a_function(tmp_path):
    table().to_csv(tmp_path / "t.csv")
    (tmp_path / "f1").mkdir()
    (tmp_path / "own.py").write_text("def agree(y, p):\n    return (y == p).mean()\n")
    plan, head = tmp_path / "plan.toml", 'data = "t.csv"\n[[analysis]]\nkind = "measure"\n'
    head += 'group = "g"\noutcome = "y"\nprediction = "p"\n'
    plan.write_text(head + 'metric = "f1"')
    assert (
        evenhand.run(plan)[0].estimates
        == evenhand.measure(table(), metric="f1", **CLASSES).estimates
    )
    for metric in ('["f1", "own.py:agree"]', '{ agree = "own.py:agree" }'):
        plan.write_text(f"{head}metric = {metric}")
        with pytest.raises(evenhand.InputError, match="allow_code"):
            evenhand.run(plan)
        assert evenhand.run(plan, allow_code=True)[0].estimate("agree", "a").value > 0.5


def test_assert_fair_names_the_metric():
    assert_fair(slow_for_b(), analysis="measure", group="g", mean="amount")
    with pytest.raises(AssertionError, match=r"violation, metric parity by g \(latency\)"):
        assert_fair(slow_for_b(), analysis="measure", group="g", mean=["amount", "latency"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to measure"),
        ({"metric": "f2", **CLASSES}, 'no metric "f2"'),
        ({"metric": "neg_log_loss", **CLASSES}, 'did you mean "log_loss"'),
        ({"metric": "f1", "prediction": "p"}, "without the true values"),
        ({"metric": "f1", "outcome": "y", "prediction": "score"}, "add threshold"),
        ({"metric": "f1", "outcome": "y", "prediction": "guess"}, "spell the classes alike"),
        ({"metric": "log_loss", "outcome": "y", "prediction": "amount"}, "at most 1"),
        ({"metric": [lambda y, p: 1, lambda y, p: 2], **CLASSES}, 'both called "lambda"'),
        ({"metric": lambda y: 1, **CLASSES}, r"function of \(y_true, y_pred\)"),
        ({"metric": lambda y, p: 1, **CLASSES, "weight": "w"}, "sample_weight"),
        ({"metric": lambda y, p: y.iloc[0], **CLASSES}, "AttributeError.*as arrays"),
        ({"metric": lambda y, p: -y.mean(), **CLASSES}, "can be negative.*tolerance"),
        ({"metric": lambda y, p, **_: 1, **CLASSES, "weight": "w"}, "parameter of that name"),
        ({"metric": "own.py", **CLASSES}, r"own\.py:FUNCTION"),
        ({"metric": "amount"}, "is a column"),
        ({"mean": "kind"}, 'holds words.*"kind=cat"'),
        ({"mean": "fitted/amount"}, "ratio of their sums"),
        ({"mean": "score > 0.5", "checked": "amount"}, "same condition"),
        ({"mean": "amount", "better": "cost=lower"}, "which is no metric"),
        ({"ratio": "amount"}, "errors/words"),
        ({"ratio": "amount/wrods"}, 'no column "wrods"'),
        ({"quantile": "amount=95"}, "between 0 and 1"),
        ({"mean": ["y", "p"], "checked": "y"}, "exactly one `mean`"),
    ],
)
def test_a_mistake_is_named_with_its_fix(options, message):
    with pytest.raises(evenhand.InputError, match=message):
        evenhand.measure(table(), **{"group": "g"} | options)


def counted(*cells):
    """The true positives, false negatives, false positives and true negatives of a, then of b."""
    columns = {"g": list("aaaabbbb"), "y": [1, 1, 0, 0] * 2, "p": [1, 0, 1, 0] * 2}
    return pd.DataFrame({name: np.repeat(values, cells) for name, values in columns.items()})


@pytest.mark.parametrize("spelling", [{0: 0, 1: 1}, {0: "no", 1: "yes"}, {0: 2, 1: 1}])
def test_a_positive_value_named_for_one_column_holds_for_the_other(spelling):
    rows = counted(180, 20, 20, 180, 180, 100, 20, 100)
    spelt = rows.assign(y=rows.y.map(spelling), p=rows.p.map(spelling))
    result = evenhand.measure(spelt, metric="f1", **CLASSES | {"outcome": f"y={spelling[0]}"})
    assert result.estimate("f1", "b").value == 0.625
    paired = evenhand.measure(
        spelt.assign(t=spelt.y), group="g", mean=f"y={spelling[0]}", challenger="t"
    )
    assert paired.gap(f"y={spelling[0]}", {}, "difference_change").value == 0


def test_a_threshold_gives_classes_to_functions_of_classes_and_scores_to_the_others():
    rows = table().assign(word=lambda t: t.y.map({0: "no", 1: "yes"}))
    functions = {
        "agree": lambda y_true, y_pred: (y_true == y_pred).mean(),
        "accuracy": "accuracy",
        "early": partial(metrics.roc_auc_score, max_fpr=0.2),
    }
    options = {"group": "g", "prediction": "score", "threshold": 0.505, "resamples": 400}
    words = evenhand.measure(
        rows, metric={n: functions[n] for n in ("agree", "accuracy")}, outcome="word", **options
    )
    assert words.estimate("agree").value == pytest.approx(words.estimate("accuracy").value)
    rows = rows[:200].assign(g="a")
    result = evenhand.measure(rows, metric=functions, outcome="y", **options)
    assert result.estimate("early").value == pytest.approx(functions["early"](rows.y, rows.score))


def test_a_librarys_score_keeps_its_limit_under_other_arguments():
    functions = {
        "quiet": partial(metrics.recall_score, zero_division=0),
        "other": partial(metrics.f1_score, pos_label=0),
    }
    findings = evenhand.measure(table(3000), metric=functions, **CLASSES).findings
    assert [(each.worst.kind, each.tolerance) for each in findings] == [("difference", 0.05)] * 2


def test_a_tolerance_in_an_amounts_units_is_not_applied_to_a_score():
    options = {"group": "g", "outcome": "amount", "prediction": "fitted", "tolerance": 5}
    result = evenhand.measure(table(), metric=["mae", "r2"], **options)
    assert [each.tolerance for each in result.findings] == [5, 0.05]
    with pytest.raises(evenhand.InputError, match=r"for 5 points, give 0\.05"):
        evenhand.measure(table(), metric="r2", **options)


@pytest.mark.parametrize("metric", ["log_loss", "roc_auc"])
def test_classes_given_for_scores_cannot_pass(metric):
    result = evenhand.measure(table(20_000), metric=metric, **CLASSES)
    assert result.verdict == "inconclusive" and "hard_labels" in codes(result)


def test_clusters_below_a_tied_quantile_widen_its_lower_end():
    cluster = np.arange(6000) // 30
    x = np.where(cluster % 100 < 47, 1, np.where(np.arange(6000) % 30 == 0, 5, 4))
    rows = {"g": cluster // 100, "x": x, "c": cluster}
    found = evenhand.measure(rows, group="g", quantile="x=0.5", cluster="c").estimate("x=0.5", "0")
    assert (found.value, found.low) == (4, pytest.approx(1))


def test_a_median_that_tips_between_two_values_is_no_change():
    random = np.random.default_rng(0)
    rows = {"g": np.arange(8000) // 400} | {name: random.poisson(2.68, 8000) for name in "xz"}
    changes = evenhand.measure(rows, group="g", quantile="x=0.5", challenger="z").table(
        "gap_changes"
    )
    assert {each["status"] for each in changes.records()} == {"no change shown"}
    assert any(each["change"] for each in changes.records())


@pytest.mark.parametrize("metric", ["precision_weighted", "f1_weighted", "f1_macro"])
def test_the_bias_of_many_small_classes_is_allowed_for(metric):
    random, size = np.random.default_rng(0), 4000
    y = random.integers(50, size=size)
    rows = {
        "g": np.arange(size) // 100,
        "y": y,
        "p": np.where(random.random(size) < 0.5, y, random.permutation(y)),
    }
    found = [
        each for each in evenhand.measure(rows, metric=metric, **CLASSES).estimates if each.group
    ]
    assert np.mean([each.low <= 0.51 <= each.high for each in found]) >= 0.9


def test_functions_that_depend_on_the_number_of_rows():
    random = np.random.default_rng(0)
    y = random.integers(2, size=4000)
    rows = {"g": np.arange(4000) // 200, "y": y, "p": random.normal(y * 1.0)}
    top = evenhand.measure(
        rows, metric=lambda y, p: y[np.argsort(-p)[:50]].mean(), **CLASSES, resamples=400
    )
    found = [each for each in top.estimates if each.group]
    assert np.mean([each.low <= 0.795 <= each.high for each in found]) >= 0.9
    rows = {"g": np.arange(1000) < 200, "y": y[:1000], "p": random.integers(1000, size=1000)}
    assert not evenhand.measure(rows, metric=lambda y, p: len(set(p)), **CLASSES).findings


def test_intersections_and_strata_are_looked_up_as_in_a_metric_frame():
    rows = table()
    groups = rows[["g", "kind"]].to_numpy()
    result = evenhand.measure(
        metric="accuracy", outcome=rows.y, prediction=rows.p, group=groups, strata=rows.y
    )
    right = rows.y == rows.p
    assert result.estimate("accuracy", stratum="1").value == right[rows.y == 1].mean()
    own = right[(rows.g == "a") & (rows.kind == "eel")]
    assert result.estimate("accuracy", ("a", "eel")).value == own.mean()
    with pytest.raises(KeyError, match="is the reference"):
        result.gap("accuracy", result.gaps[0].reference)
