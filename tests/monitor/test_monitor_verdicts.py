"""A watch answers the question that was asked, about everyone, and of people as they are."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from monitor_logs import figures, log, watch, week
from pytest import approx
from result_codes import codes, warned
from worlds.monitor import customer_log, log_of, mantel_haenszel, rows_of

from evenhand import InputError

COUNTED = {"time": "day", "count": "n"}
BURDEN = {"count": "n", "positive_is": "burden"}
RECALL = {"count": "n", "outcome": "y", "criterion": "equal_opportunity", "min_ratio": 0.8}


def layoffs(weeks=range(4)):
    """Each week, 30 of 1,000 in a and 120 of 1,000 in b."""
    cells = [("a", 1, 30), ("a", 0, 970), ("b", 1, 120), ("b", 0, 880)]
    rows = [(week(at), *cell) for at in weeks for cell in cells]
    return pd.DataFrame(rows, columns=["date", "g", "d", "n"])


def recalls(weeks=range(4)):
    """True positive rates of 8% and 4%."""
    rows = [
        (week(at), g, *cell)
        for at in weeks
        for g, found in (("a", 800), ("b", 400))
        for cell in [(1, 1, found), (1, 0, 10_000 - found), (0, 1, 100), (0, 0, 9900)]
    ]
    return pd.DataFrame(rows, columns=["date", "g", "y", "d", "n"])


@pytest.fixture
def state(tmp_path):
    return tmp_path / "watch.json"


def test_a_burden_is_watched_on_both_sides():
    result = watch(layoffs(), **BURDEN)
    (found,) = result.findings
    assert (found.alarm, found.worst.metric) == (week(0), "selection_rate")
    assert (found.worst.group, found.worst.value) == ({"g": "b"}, approx(4))
    timeline = {(r["metric"], round(r["value"], 9)) for r in result.table("timeline").records()}
    assert timeline == {("selection_rate", 4)}
    assert watch(layoffs(), **BURDEN, ratio_of="favourable").verdict == "within"


def test_a_benefit_passes_with_a_note_on_its_refusals():
    kept = layoffs().assign(d=lambda t: 1 - t.d)
    (found,) = watch(kept, count="n").findings
    assert (found.verdict, codes(found)) == ("within", {"other_side"})
    assert watch(kept, count="n", ratio_of="both").findings[0].worst.value == approx(4)


def test_a_criterion_is_watched_on_the_scale_that_is_asked_for():
    (found,) = watch(recalls(), **RECALL).findings
    assert (found.alarm, found.worst.kind, found.worst.value) == (week(0), "ratio", approx(0.5))
    (found,) = watch(layoffs(), **BURDEN, judge_by="difference").findings
    assert (found.verdict, abs(found.worst.value)) == ("violation", approx(0.09))


def test_an_option_with_no_effect_is_reported():
    warnings = watch(layoffs(), **BURDEN, tolerance=0.01).warnings
    assert any("tolerance" in each and "had no effect" in each for each in warnings)


@pytest.mark.parametrize(
    ("name", "rows", "options", "judged", "upgrade"),
    [
        ("burden", layoffs, BURDEN, ("favourable_rate", "ratio"), {"ratio_of": "both"}),
        (
            "error-rates",
            recalls,
            RECALL,
            ("true_positive_rate", "difference"),
            {"judge_by": "ratio"},
        ),
    ],
)
def test_a_released_state_keeps_its_question_until_asked(
    state, name, rows, options, judged, upgrade
):
    """The samples are never regenerated. The release wrote them from weeks 0 to 3, and passed."""
    shutil.copy(Path(__file__).with_name(f"state-released-{name}.json"), state)
    for at in (4, 5):
        kept = watch(rows([at]), state=state, **options)
        (found,) = kept.findings
        assert (found.alarm, found.worst.metric, found.worst.kind) == (None, *judged)
        assert "earlier_question" in warned(kept)
        assert json.loads(Path(state).read_text())["head_start"] == 0
    assert watch(rows([6]), state=state, **options, **upgrade).findings[0].alarm == week(0)
    after = watch(rows([7]), state=state, **options)
    assert figures(after) == figures(watch(rows(range(8)), **options))
    assert "earlier_question" not in warned(after)


def test_a_new_state_refuses_another_question(state):
    watch(layoffs(), state=state, **BURDEN)
    with pytest.raises(InputError, match="voids the promise"):
        watch(layoffs([4]), state=state, **BURDEN, ratio_of="favourable")


def test_the_window_compares_groups_within_each_period():
    """b is always at .74 of a's rate, and shrinks just as both rates halve."""
    is_late = np.arange(14)[:, None] >= 6
    totals = np.where(is_late, [300, 8], [300, 70])
    events = np.where(is_late, [105, 2], [210, 36])
    pooled = events.sum(axis=0) / totals.sum(axis=0)
    assert pooled[1] / pooled[0] > 0.95
    (found,) = watch(log_of(events, totals), **COUNTED, reference="g=a").findings
    value, error, _ = mantel_haenszel(events, totals)
    assert (found.verdict, found.worst.value) == ("inconclusive", approx(np.exp(value)))
    ends = np.exp(value + np.array([-1.96, 1.96]) * error)
    assert [found.worst.low, found.worst.high] == approx(ends, abs=0.01)


def test_groups_that_share_no_period_are_not_passed():
    rows = log(weeks=12, size=800)
    is_odd = (rows.date.dt.isocalendar().week % 2 == 1).to_numpy(bool)
    (found,) = watch(rows[(rows.g == "a") == is_odd]).findings
    assert found.verdict != "within" and "longer" in found.next_step


@pytest.mark.parametrize(("share", "code"), [(0.6, "uneven_loss"), (1, "vanished_group")])
def test_a_label_that_goes_blank_stops_the_pass(share, code):
    rows = log(size=900, groups="abc")
    is_drawn = np.random.default_rng(1).random(len(rows)) < share
    lost = (rows.g == "b") & (rows.date >= week(14)) & is_drawn
    (found,) = watch(rows.assign(g=rows.g.mask(lost))).findings
    assert found.verdict == "inconclusive" and code in codes(found)
    assert "g b" in found.summary


def test_groups_that_are_unknown_for_the_refused_stop_the_pass_and_at_random_do_not():
    u, fair, unfair = np.random.default_rng(1).random(12_000), log(), log(ratio=0.85)
    (found,) = watch(fair.assign(g=fair.g.mask(u < 0.2))).findings
    assert (found.verdict, codes(found)) == ("within", {"assumed_alike"})
    lost = u < np.where(unfair.d, 0.1, 0.7)
    (found,) = watch(unfair.assign(g=unfair.g.mask(lost))).findings
    assert (found.verdict, codes(found)) == ("inconclusive", {"uneven_loss"})


def test_a_condition_on_the_score_cannot_remove_the_harm():
    rows = log().assign(s=lambda t: 0.4 + 0.4 * t.d)
    rows.loc[(rows.g == "b") & (rows.index % 2 == 0), "s"] = 0
    (found,) = watch(rows, decision=None, score="s", threshold=0.5, where="s > 0").findings
    assert (found.verdict, codes(found)) == ("inconclusive", {"uneven_loss"})


def test_a_float32_score_at_the_threshold_reaches_it():
    rows = log(weeks=4, ratio=0.4)
    scored = rows.assign(s=np.where(rows.d, 0.7, 0.1).astype(np.float32))
    result = watch(scored, decision=None, score="s", threshold=0.7)
    assert figures(result)[0][:2] == figures(watch(rows))[0][:2]


def customers(ratio, likeness, weeks=13, seed=3):
    world = {"customers": 500, "weeks": weeks, "size": 600, "likeness": likeness}
    counts = pd.DataFrame(rows_of(customer_log(np.random.default_rng(seed), ratio, **world)))
    rows = counts.loc[counts.index.repeat(counts.n)].drop(columns="n")
    return rows.rename(columns={"day": "date"})


@pytest.mark.parametrize(("seed", "by_rows"), [(19, "violation"), (26, "within")])
def test_repeat_customers_get_a_warning_and_no_verdict_that_rests_on_their_rows(seed, by_rows):
    """The true ratio is at the limit, and the sample's is far from it by chance."""
    rows = customers(0.8, likeness=1, seed=seed)
    assert watch(rows.drop(columns="customer_id")).verdict == by_rows
    result = watch(rows)
    (found,) = result.findings
    assert (found.verdict, found.alarm) == ("inconclusive", None)
    assert "repeated_people" in codes(found) and "customer_id" in str(result.warnings)
    assert watch(rows, cluster="customer_id").verdict == "inconclusive"


def test_by_customer_a_fair_log_passes_and_an_unfair_one_alarms():
    fair, unfair = (watch(customers(r, 0.2), cluster="customer_id") for r in (1, 0.5))
    assert (fair.verdict, unfair.verdict) == ("within", "violation")
    assert unfair.findings[0].worst.method == "alpha spending, cr2"


def test_a_state_knows_a_customer_who_comes_back_and_holds_no_identifier(state, tmp_path):
    rows = customers(0.9, 0.5, 6).assign(customer_id=lambda t: "c-" + t.customer_id.astype(str))
    for piece in (rows[rows.date < "2024-01-22"], rows[rows.date >= "2024-01-22"]):
        result = watch(piece, cluster="customer_id", state=state)
    whole = watch(rows, cluster="customer_id", state=tmp_path / "whole.json")
    assert figures(result) == figures(whole)
    assert "c-1" not in state.read_text()
    ours, exact = (each.findings[0].worst for each in (result, watch(rows, cluster="customer_id")))
    assert [ours.low, ours.high] == approx([exact.low, exact.high], abs=0.02)


def test_a_thin_fair_log_names_the_window_that_clears_it(state):
    rows = log(weeks=104, size=20)
    (found,) = watch(rows, state=state).findings
    window = found.details["longer_window"]
    assert found.verdict == "inconclusive" and f"With --window {window}," in found.next_step
    assert watch(rows, state=state, window=window).verdict == "within"


def test_a_longer_window_does_not_pass_on_its_older_people_alone():
    rows = log(weeks=104, size=40, ratio=0.6, fall=91)
    assert "longer_window" not in watch(rows).findings[0].details
    (found,) = watch(rows, window=104).findings
    assert (found.verdict, codes(found)) == ("inconclusive", {"rising"})
