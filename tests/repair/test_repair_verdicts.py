"""Ordinary tables on which a rule was once handed out wrongly, or withheld without need."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from applicants import FEATURES, applicants
from result_codes import warning
from scipy.special import expit
from scipy.stats import binom
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from worlds.repair import QUARTER, SHARP, TWO

import evenhand
from evenhand.analyses.repair.copies import COPY
from evenhand.render.digest import Digest

RELEASED = Path(__file__).parents[1] / "surface" / "rules" / "thresholds-format-1.json"
SCORED = {"group": "g", "score": "s"}
ONE_FIT = {"method": "alternatives", "group": "g", "outcome": "y", "time_limit": 1e-9}


def people(size=4000, population=TWO, seed=0):
    table = pd.DataFrame(population.rows(np.random.default_rng(seed), size))
    return table.assign(approved=table.s >= 0.5)


def rare_outcomes(random, size, apart):
    """One in eight has the outcome. `apart` is how much harder it is to tell in b."""
    is_b, y = random.random(size) < 0.5, random.random(size) < 0.125
    x, z = random.normal(size=(2, size))
    return pd.DataFrame(
        {"g": np.where(is_b, "b", "a"), "x": x + y * (2.5 - apart * is_b), "z": z, "y": y}
    )


def earners(random, size, is_skewed):
    """Sex multiplies income, so a straight line takes it out of the logarithm only."""
    is_female, (u, z) = random.random(size) < 0.5, random.normal(size=(2, size))
    income = 3.5 + 0.5 * u + 0.1 * z - 0.35 * is_female
    y = random.random(size) < expit(-4.2 + 0.8 * u + 0.3 * z)
    columns = {"z": z, "income": np.exp(income) if is_skewed else income, "y": y}
    return pd.DataFrame({"g": np.where(is_female, "f", "m"), **columns})


RESIDUALS = {"method": "residuals", "group": "g", "outcome": "y", "graph": "g, z -> income"}
TABLE = people()
RISKS = TABLE.assign(s=-TABLE.s)
DRAWS = np.random.default_rng(5).random(len(TABLE))


def decided(result, table=TABLE):
    return evenhand.apply(result, table).repaired


def ratio(decisions, groups=TABLE.g):
    rates = decisions.groupby(groups).mean()
    return rates.min() / rates.max()


def withheld(result):
    """The codes of the doubts for which there is no rule."""
    assert result.verdict != "within"
    assert result.setup["chosen_rule"] is None
    return {each.code for finding in result.findings for each in finding.caveats}


# The question


def test_a_burden_is_held_to_both_ratios_and_the_rule_records_that():
    table, asked = people(12_000), SCORED | {"threshold": 0.8, "positive_is": "burden"}
    both, spared = (evenhand.repair(table, **asked, ratio_of=r) for r in (None, "favourable"))
    assert ratio(decided(spared, table), table.g) < 0.6
    assert 0.8 < ratio(decided(both, table), table.g) < 0.99
    assert "other_side" in {each.code for each in spared.findings[0].caveats}
    for result, asked_of in ((both, "both"), (spared, "favourable")):
        recorded = result.setup["chosen_rule"]["reading"]["question"]
        assert recorded["ratio_of"] == result.setup["ratio_of"] == asked_of
    audit = evenhand.audit(table, **asked)
    pages = [Digest([audit, each]).first_page for each in (both, spared)]
    offered = ["A fairer rule" in [each.question for each in page.answers] for page in pages]
    assert offered == [True, False]


@pytest.mark.parametrize(
    "asked",
    [
        {"ratio_of": "both", "threshold": 0.1},
        {"judge_by": "both", "tolerance": "4%", "min_ratio": "70%", "threshold": 0.5},
        {"criterion": "equal_opportunity", "min_ratio": 0.9, "outcome": "y"},
        {"criterion": "equalized_odds", "min_ratio": 0.7, "outcome": "y", "lottery": True},
        {"judge_by": "difference", "threshold": 0.85},
    ],
    ids=str,
)
def test_a_rule_passes_the_audit_of_the_same_question(asked):
    table = people(12_000)
    repaired = evenhand.apply(evenhand.repair(table, **SCORED, **asked), table)
    question = {name: v for name, v in asked.items() if name not in ("threshold", "lottery")}
    assert evenhand.audit(repaired, group="g", decision="repaired", **question).verdict == "within"


def test_a_tolerance_for_parity_alone_is_a_difference():
    result = evenhand.repair(TABLE, **SCORED, threshold=0.5, tolerance="5%")
    assert (result.findings[0].worst.kind, result.findings[0].tolerance) == ("difference", 0.05)
    assert "unused" not in result.setup


def test_a_released_rule_is_said_to_be_for_the_favourable_ratio(cli, tmp_path):
    TABLE.assign(sex="female", age=20, score=TABLE.s).to_csv(data := tmp_path / "t.csv")
    evenhand.repair(TABLE, **SCORED, threshold=0.5, rule=(new := tmp_path / "new.json"))
    released, written = json.loads(RELEASED.read_text()), json.loads(new.read_text())
    # The release refuses a key that it does not know.
    assert (written["format"], written.keys()) == (1, released.keys())
    (old := tmp_path / "old.json").write_text(
        json.dumps(released | {"promise": written["promise"]})
    )
    said = [cli("apply", rule, data, "-o", tmp_path / "o.csv").err for rule in (old, new)]
    assert ["favourable decision alone" in each for each in said] == [True, False]


APPLICANTS = applicants(np.random.default_rng(0), 4000)
SKILL = LogisticRegression().fit(APPLICANTS[["skill"]], APPLICANTS.y)


def test_a_checkpoint_is_not_resumed_for_another_question(tmp_path):
    asked = ONE_FIT | {"model": SKILL, "checkpoint": tmp_path / "c.npz"}
    evenhand.repair(APPLICANTS, **asked)
    for other in ({"ratio_of": "both"}, {"tolerance": 0.05}):
        with pytest.raises(evenhand.InputError, match="other settings"):
            evenhand.repair(APPLICANTS, **asked, **other)


def test_each_method_reports_the_options_that_it_has_no_use_for():
    idle = {"seed": 1, "max_share": 0.05, "false_positive_cost": 1, "held_out": True}
    assert {*evenhand.repair(TABLE, **SCORED, places=900, **idle).setup["unused"]} == {*idle}
    idle = {"positive_side": "high", "ratio_of": "both"}
    asked = ONE_FIT | {"model": SKILL, "decision": "skill > 0", "tolerance": 0.1}
    assert {*evenhand.repair(APPLICANTS, **asked, **idle).setup["unused"]} == {*idle}
    table = earners(np.random.default_rng(0), 1000, False)
    result = evenhand.repair(table, **RESIDUALS, positive_side="low", tolerance=0.1, min_ratio=0.5)
    assert list(result.setup["unused"]) == ["positive_side"]


# A score's direction


@pytest.mark.parametrize(
    "asked",
    [
        {"decision": "approved"},
        {"outcome": "y"},
        {"outcome": "y", "places": 900, "lottery": True},
        {"decision": "approved", "outcome": "y", "positive_is": "burden"},
    ],
    ids=str,
)
def test_a_score_that_is_turned_round_gives_the_same_decisions(asked):
    high, low = (evenhand.repair(table, **SCORED, **asked) for table in (TABLE, RISKS))
    assert decided(low, RISKS).equals(decided(high))
    for result, side, number in ((high, "high", 1), (low, "low", 2)):
        rule = result.setup["chosen_rule"]
        assert result.setup["positive_side"] == rule["reading"]["positive_side"] == side
        assert rule["format"] == number
    with pytest.warns(UserWarning, match="common cut-off"):
        assert list(decided(low, {"g": ["a", "c", "c"], "s": [0, 0, -1]})) == [0, 0, 1]


@pytest.mark.parametrize(
    ("table", "asked"),
    [
        (RISKS, {"threshold": -0.5, "outcome": "y"}),
        (TABLE, {"decision": "approved", "outcome": "y=0"}),
        (TABLE.assign(y=DRAWS < 0.4), {"outcome": "y", "places": 900}),
        (
            TABLE.assign(approved=abs(TABLE.groupby("g").s.rank(pct=True) - 0.5) < 0.2),
            {"decision": "approved"},
        ),
        (TABLE.assign(s=TABLE.s.where(TABLE.g == "a", -TABLE.s)), {"outcome": "y"}),
    ],
    ids=["against the threshold", "at odds", "weak", "the middle", "by group"],
)
def test_a_doubtful_direction_is_refused_until_it_is_stated(table, asked):
    with pytest.raises(evenhand.InputError, match="positive_side"):
        evenhand.repair(table, **SCORED, **asked)
    assert evenhand.repair(table, **SCORED, **asked, positive_side="low").findings


def test_a_direction_that_is_assumed_or_stated_against_the_data_gets_a_warning():
    assumed = evenhand.repair(RISKS, **SCORED, places=900)
    assert "positive_side" in warning(assumed, "direction_assumed").options
    stated = evenhand.repair(RISKS, **SCORED, places=900, positive_side="low")
    assert decided(stated, RISKS).corr(TABLE.y) > 0.3
    wrong = evenhand.repair(RISKS, **SCORED, decision="approved", positive_side="high")
    assert any("reverses" in text for text in wrong.warnings)


@pytest.mark.parametrize("size", [4000, 60_000])
@pytest.mark.parametrize(("side", "threshold"), [("high", 0.7), ("low", 0.3)])
def test_a_threshold_is_reached_in_single_precision_from_either_side(side, threshold, size):
    table = people(size).assign(s=lambda t: t.s.round(1))
    single = table.astype({"s": "float32"})
    result = evenhand.repair(
        single, **SCORED, threshold=threshold, positive_side=side, min_ratio=0.5
    )
    before = table.s >= threshold if side == "high" else table.s <= threshold
    found = [row["favoured_before"] for row in result.table("gains").records()]
    assert found == pytest.approx(before.groupby(table.g).mean().tolist())
    assert decided(result, table).equals(decided(result, single))


def test_a_models_wrong_class_is_turned_round_or_refused():
    asked = {"model": SKILL, "target_class": "False"}
    result = evenhand.repair(APPLICANTS, group="g", outcome="y", **asked)
    assert evenhand.apply(result, APPLICANTS, model=SKILL).repaired.corr(APPLICANTS.y) > 0.3
    with pytest.raises(evenhand.InputError, match="target_class"):
        evenhand.repair(APPLICANTS, **ONE_FIT, **asked)
    table = earners(np.random.default_rng(0), 8000, False)
    with pytest.raises(evenhand.InputError, match="would reverse it"):
        evenhand.repair(table, **RESIDUALS, decision="income < 3.3")
    rows, other = APPLICANTS[["g", "skill"]], ~APPLICANTS.y
    fitted = evenhand.RepairedClassifier(SKILL, group="g", prefit=True).fit(rows, other)
    assert fitted.score(rows, other) > 0.7


# Residuals


def test_a_predictor_on_residuals_is_judged_by_its_decisions():
    skewed, straight = (earners(np.random.default_rng(0), 8000, each) for each in (True, False))
    result = evenhand.repair(skewed, **RESIDUALS, places=400)
    withheld(result)
    assert result.finding("demographic_parity").worst.value < 0.65
    result = evenhand.repair(straight, **RESIDUALS, places=2400)
    assert ratio(decided(result, straight), straight.g) > 0.9


# People who are left out


def undisclosed(table, known):
    return table.assign(g=table.g.where(np.random.default_rng(1).random(len(table)) < known))


@pytest.mark.parametrize("route", ["threshold", "decision", "alternatives", "residuals"])
def test_no_rule_passes_where_the_refused_seldom_give_their_group(route):
    # The outcome is nearly unrelated to the score, so it cannot give the loss away.
    table = APPLICANTS.assign(s=APPLICANTS.skill, approved=APPLICANTS.skill > 0)
    table["y"] = 0.5 + 0.03 * np.sign(table.s) > DRAWS
    asked = {
        "threshold": SCORED | {"threshold": 0},
        "decision": SCORED | {"decision": "approved"},
        "alternatives": ONE_FIT | {"model": SKILL, "places": 1600},
        "residuals": RESIDUALS | {"graph": "g; skill -> y", "places": 1600},
    }[route] | {"min_ratio": 0.7}
    by_decision = undisclosed(table, np.where(table.approved, 0.9, 0.3))
    assert "uneven_loss" in withheld(evenhand.repair(by_decision, **asked))
    assert evenhand.repair(undisclosed(table, 0.8), **asked).setup["chosen_rule"]


def test_a_few_who_are_unlike_the_rest_leave_room_for_a_rule():
    table = undisclosed(TABLE, np.where(TABLE.approved, 1, 0.97))
    result = evenhand.repair(table, **SCORED, threshold=0.5)
    assert result.rows.absent[0].unlike
    assert ratio(decided(result)) > 0.85
    # A held-out part answers for its own share of them.
    table = undisclosed(APPLICANTS, np.where(APPLICANTS.skill > 0, 1, 0.95))
    result = evenhand.repair(table, **ONE_FIT, model=SKILL, min_ratio=0.7, places=2000)
    assert result.rows.absent[0].unlike
    assert result.verdict == "within"


def test_outcomes_that_were_filled_in_for_the_refused_give_no_rule_on_errors():
    table = people(12_000).assign(y=lambda t: t.y * (t.s >= 0.3), approved=lambda t: t.s >= 0.3)
    result = evenhand.repair(
        table, **SCORED, decision="approved", outcome="y", criterion="equal_opportunity"
    )
    assert "filled_in_outcomes" in withheld(result)


# Rows that are not what they seem


def test_a_forests_own_rows_give_no_rule_and_an_accurate_model_does():
    forest = RandomForestClassifier(30, random_state=0).fit(APPLICANTS[FEATURES], APPLICANTS.y)
    table = APPLICANTS.assign(s=forest.predict_proba(APPLICANTS[FEATURES])[:, 1])
    odds = SCORED | {"outcome": "y", "criterion": "equalized_odds"}
    for asked in (odds, odds | {"places": 1000}, SCORED | {"outcome": "y"}):
        assert "too_accurate" in withheld(evenhand.repair(table, **asked))
    assert evenhand.repair(table, **SCORED, outcome="y", held_out=True).verdict == "within"
    table = people(4000, SHARP)
    assert 0.95 < (decided(evenhand.repair(table, **odds), table) == table.y).mean() < 0.97


def test_no_rule_is_written_where_rows_repeat_a_person(tmp_path):
    table = pd.concat([TABLE[::27].rename_axis("customer_id").reset_index()] * 30)
    result = evenhand.repair(table, **SCORED, threshold=0.5, rule=tmp_path / "r.json")
    assert "repeated_people" in withheld(result)
    assert not list(tmp_path.iterdir())


def test_oversampled_rows_count_once():
    table = rare_outcomes(np.random.default_rng(0), 4000, apart=1.5)
    copied = table.loc[table.index.repeat(1 + 6 * table.y)]
    model = DecisionTreeClassifier(random_state=0).fit(copied[["x", "z"]], copied.y)
    asked = ONE_FIT | {"model": model, "criterion": "equal_opportunity", "tolerance": 0.1}
    result = evenhand.repair(copied, **asked)
    withheld(result)
    assert result.rows.left_out == {COPY: len(copied) - len(table)}
    assert sum(result.estimate("true_positive_rate", g).n for g in "ab") < 0.4 * table.y.sum()


@pytest.mark.parametrize("digits", [0, 1])
def test_equal_rows_of_a_few_discrete_features_are_different_people(digits):
    table = APPLICANTS.round(digits).assign(twin=lambda t: 2 * t.skill)
    model = LogisticRegression().fit(table[["skill", "twin"]], table.y)
    result = evenhand.repair(table, **ONE_FIT, model=model, min_ratio=0.7)
    assert (result.verdict, result.rows.used) == ("within", len(table))


# Power


def test_fixed_places_give_a_rule_wherever_the_same_quantile_keeps_the_promise():
    random = np.random.default_rng(0)
    rules = [QUARTER.repaired(random, 2000, places=400) for _ in range(40)]
    returned = [each for each in rules if each is not None]
    assert len(returned) >= 0.95 * len(rules)
    assert sum(map(QUARTER.misses, returned)) <= binom.isf(0.01, len(rules), 0.05)
    # Among half as many, the same quantile would miss in one run of eight.
    assert QUARTER.repaired(random, 1000, places=200) is None


def test_the_law_schools_places_can_be_shared(shared_data):
    asked = {"group": "race", "score": "LSAT", "places": 6000, "min_size": 400, "lottery": True}
    result = evenhand.repair(shared_data / "law-school.csv", **asked)
    assert result.verdict == "within"
    assert 0.27 < result.estimate("selection_rate", "Black").value < 0.29
    assert "fills 6,000 of 6,000" in str(result)
    assert "e−0" not in str(result)


@pytest.mark.parametrize("shift", [-1, 1])
def test_the_places_of_a_group_that_is_set_aside_are_counted(shift):
    is_aside = TABLE.index % 20 == 0
    table = TABLE.assign(g=TABLE.g.mask(is_aside, "c"), s=TABLE.s + shift * is_aside)
    result = evenhand.repair(table, **SCORED, places=1200, min_size=300)
    with pytest.warns(UserWarning, match="common cut-off"):
        assert 1170 <= decided(result, table).sum() <= 1200
