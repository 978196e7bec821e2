"""Bounds equal brute force over every input, for each kind of model that is read."""

from dataclasses import replace

import numpy as np
import pytest
from small_models import KINDS, brute_change, fitted, question_of, raw_scores, scores

from evenhand.models.bounds import changes, decisions_of, largest_change, pieces, range_of

# The attribute's effects, and what else may differ a little.
QUESTIONS = [((), None), (("pay",), None), ((), ("age", 2)), (("age",), ("pay", 1.5))]


def assert_exact(kind, model, grid, question, effects, vary):
    found = largest_change(question, dict([vary] if vary else []), 0.1, 60)
    truth = brute_change(grid, raw_scores(kind, model, grid), ["sex", *effects], vary)
    close = 2e-4 if "xgboost" in kind else 1e-8
    assert found.is_finished
    assert found.low == pytest.approx(truth, abs=close)
    assert found.low <= found.high == pytest.approx(truth, abs=close)
    pair = question.reading.frame(question.plain.columns, found.pair).astype(grid.dtypes)
    assert np.diff(raw_scores(kind, model, pair))[0] == pytest.approx(truth, abs=close)
    assert len(pair.merge(grid)) == 2
    held = pair.drop(columns=["sex", *effects, *(vary or ())[:1]])
    assert (held.nunique(dropna=False) == 1).all()


@pytest.mark.parametrize("seeds", [range(4), pytest.param(range(4, 12), marks=pytest.mark.long)])
@pytest.mark.parametrize("kind", KINDS)
def test_the_largest_change_is_that_of_brute_force_and_the_library_reproduces_it(kind, seeds):
    for seed in seeds:
        model, table, grid = fitted(kind, seed)
        effects, vary = QUESTIONS[seed % len(QUESTIONS)]
        assert_exact(kind, model, grid, question_of(model, table, effects), effects, vary)


@pytest.mark.parametrize("kind", ["lightgbm", "forest"])
def test_the_shortcuts_for_large_models_give_the_same_answer(kind, monkeypatch):
    monkeypatch.setattr(changes, "MOST_PAIRED", 0)
    monkeypatch.setattr(pieces, "_MOST_NEAR", 0)
    model, table, grid = fitted(kind, 0)
    for effects, vary in QUESTIONS:
        question = question_of(model, table, effects)
        assert changes.find_change(question, {}, 0).apart
        assert_exact(kind, model, grid, question, effects, vary)


@pytest.mark.parametrize("kind", KINDS)
def test_each_persons_decision_and_range_are_those_of_brute_force(kind):
    model, table, grid = fitted(kind, 100)
    whole = question_of(model, table, ["pay"])
    own, everyone = scores(model, table), grid.assign(score=scores(model, grid))
    threshold = 0.5 if kind == "margin" else float(np.median(own)) * 0.999 + 1e-4
    inputs = whole.reading.matrix(whole.plain.columns, whole.reading.respelt(table))
    for question, free in ((whole, ["sex", "pay"]), (replace(whole, edges=None), ["sex"])):
        kept = [name for name in grid if name not in free]
        ends = everyone.groupby(kept, dropna=False, observed=True).score.agg(["min", "max"])
        ends = table.merge(ends.reset_index(), how="left", on=kept)
        fixed = ((ends["min"] >= threshold) | (ends["max"] < threshold)).to_numpy()
        found = decisions_of(question, inputs, own >= threshold, np.ones(300, int), threshold, 60)
        assert (found.fixed == fixed).all()
        assert (found.flipped == ~fixed).all()
        others = question.reading.frame(whole.plain.columns, found.witnesses).astype(table.dtypes)
        assert ((scores(model, others) >= threshold) != (own >= threshold))[~fixed].all()
        assert others[kept].equals(table[kept])
        one = range_of(question, inputs[0], own[0] >= threshold, threshold, 60)
        assert one.bounds == pytest.approx((ends["min"][0], ends["max"][0]), abs=1e-4)
        assert one.bounds[0] <= ends["min"][0] and ends["max"][0] <= one.bounds[1]
        assert one.stays == fixed[0]


def test_a_search_that_is_cut_short_still_brackets_the_truth():
    model, table, grid = fitted("lightgbm", 1)
    truth = brute_change(grid, raw_scores("lightgbm", model, grid), ["sex"])
    found = largest_change(question_of(model, table), {}, 0.1, -1)
    assert not found.is_finished
    assert found.low <= truth < found.high
    guessed = largest_change(question_of(model, table), {}, 0.1, 1e-12)
    assert not guessed.is_finished
    assert guessed.low == pytest.approx(truth)
