"""Two decisions on the same people: against resampling, and against a known truth."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import norm
from statsmodels.stats.contingency_tables import mcnemar

import evenhand
from evenhand.stats.arrays import critical_value
from evenhand.stats.design import SurveyDesign
from evenhand.stats.paired import rate_changes

ROLES = {"group": "g", "decision": "old", "outcome": "y", "reference": "g=a"}


def people(size=30_000, lift=0.03):
    random = np.random.default_rng(0)
    g = random.choice(["a", "b"], size)
    s = random.normal(size=size) - 0.3 * (g == "b")
    t = s + random.normal(0, 0.1, size) + lift * (g == "b")
    y = s + random.normal(size=size) > 0.2
    return pd.DataFrame({"g": g, "s": s, "t": t, "old": s >= 0.2, "new": t >= 0.2, "y": y})


def test_pairing_shows_a_move_that_two_separate_audits_cannot():
    table = people()
    result = evenhand.audit(table, **ROLES, challenger="new", criterion="demographic_parity")
    gap = result.gap("favourable_rate", "b", "ratio_change")
    rates = table.groupby("g")[["old", "new"]].mean()
    ratios = rates.loc["b"] / rates.loc["a"]
    assert gap.value == approx(ratios.new / ratios.old)
    assert gap.joint_low > 1
    assert result.table("gap_changes").records()[1]["status"] == "narrower"
    apart = evenhand.changes(
        *(evenhand.audit(table, **ROLES | {"decision": d}) for d in ("old", "new"))
    )
    assert "No gap is shown to have moved" in apart.setup["headline"]
    assert any("--challenger" in text for text in apart.warnings)

    # Resampling the joint table gives the same interval.
    cells = table.groupby(["g", "old", "new"]).size().to_numpy()
    draws = np.random.default_rng(0).multinomial(len(table), cells / len(table), 20_000)
    draws = draws.reshape(-1, 2, 2, 2)
    moved = draws[..., 1].sum(axis=2) / draws[:, :, 1].sum(axis=2)
    ends = np.quantile(moved[:, 1] / moved[:, 0], [0.025, 0.975])
    assert (gap.low, gap.high) == approx(tuple(ends), abs=0.001)


def test_the_change_in_accuracy_agrees_with_mcnemar_and_the_audit_is_untouched():
    table = people(lift=0.3)
    result, plain = (evenhand.audit(table, **ROLES, challenger=c) for c in ("new", None))
    right = pd.crosstab(table.old == table.y, table.new == table.y)
    gap = result.gap("accuracy", {}, "difference_change")
    assert gap.value == approx((table.new == table.y).mean() - (table.old == table.y).mean())
    theirs = mcnemar(right, exact=False, correction=False).pvalue
    assert norm.isf(gap.p_value / 2) == approx(norm.isf(theirs / 2), rel=0.01)
    assert (result.findings, result.gaps[: len(plain.gaps)]) == (plain.findings, plain.gaps)
    assert "Accuracy goes from" in str(result)


def test_a_score_a_model_and_a_decision_are_the_same_challenger():
    table, scored = people(2000), ROLES | {"decision": None, "score": "s", "threshold": 0.2}
    ways = [
        ROLES | {"challenger": "new"},
        ROLES | {"challenger": "t", "challenger_threshold": 0.2},
        scored | {"challenger": "t"},
        scored | {"challenger_model": lambda rows: rows.t},
    ]
    found = {
        evenhand.audit(table, **w).gap("favourable_rate", "b", "ratio_change").low for w in ways
    }
    assert len(found) == 1
    with pytest.raises(evenhand.InputError, match="challenger_threshold"):
        evenhand.audit(table, **ROLES, challenger="t")


def test_copies_in_clusters_add_nothing_and_missing_challengers_are_counted():
    table = people(3000).assign(id=np.arange(3000))
    once, thrice = (
        evenhand.audit(rows, **ROLES, challenger="new", cluster="id").gap(
            "true_positive_rate", "b", "difference_change"
        )
        for rows in (table, pd.concat([table] * 3))
    )
    assert (thrice.low, thrice.high) == approx((once.low, once.high))
    holed = table.assign(new=table.new.astype(float).where(table.id >= 40))
    assert any("40 rows" in w for w in evenhand.audit(holed, **ROLES, challenger="new").warnings)


@pytest.mark.parametrize(
    ("size", "up", "down", "power"),
    [(40, 0.04, 0.0, 0), (300, 0.01, 0.01, 0), (2000, 0.03, 0.01, 0.95)],
)
@pytest.mark.parametrize("log", [False, True])
def test_intervals_cover_even_where_few_people_change(size, up, down, power, log):
    runs, chances = 4000, [0.6 - up, up, down, 0.4 - down]
    counts = np.random.default_rng(0).multinomial(size, chances, runs).ravel().astype(float)
    design = SurveyDesign(np.repeat(np.arange(runs), 4), runs, counts, counts, counts)
    before, after, everyone = (np.tile(x, runs) > 0 for x in ([0, 0, 1, 1], [0, 1, 0, 1], [1] * 4))
    _, _, change = rate_changes(design, (before, everyone), (after, everyone), log=log)
    reach = critical_value(0.025, change.df) * np.sqrt(change.variances)
    truth = np.log((0.4 + up - down) / 0.4) if log else up - down
    assert (abs(change.values - truth) <= reach).mean() > 0.94
    assert (change.values > reach).mean() >= power
