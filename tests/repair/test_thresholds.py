"""Cut-offs by group: against brute force, against a known population, and at the edges."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from result_codes import warned
from scipy.stats import binom
from statsmodels.stats.proportion import confint_proportions_2indep
from worlds.repair import ODDS, PARITY, SIX, TWO, UNEQUAL, Population, just_apart

import evenhand

ROLES = {"group": "g", "score": "s", "outcome": "y"}


def people(size=4000, population=TWO, seed=0):
    return pd.DataFrame(population.rows(np.random.default_rng(seed), size))


def decided(result, table):
    return evenhand.apply(result, table).repaired


@pytest.mark.parametrize(
    ("population", "size", "options", "runs", "power"),
    [
        (TWO, 2000, PARITY, 100, 0.95),
        (TWO, 10_000, {"criterion": "equal_opportunity", "tolerance": 0.05}, 40, 0.9),
        (SIX, 40_000, {"criterion": "demographic_parity"}, 10, 0.9),
        (just_apart(6), 20_000, PARITY, 100, 0),
    ],
)
def test_few_rules_miss_on_the_population_and_most_runs_return_one(
    population, size, options, runs, power
):
    random = np.random.default_rng(1)
    rules = [population.repaired(random, size, **options) for _ in range(runs)]
    returned = [each for each in rules if each is not None]
    assert len(returned) >= power * runs
    assert sum(population.misses(each, **options) for each in returned) <= binom.isf(
        0.2, runs, 0.05
    )


def test_it_is_as_good_as_trying_every_pair_of_cut_offs():
    population = Population.binormal([0.6, 0.4], [0.42, 0.24], [1.6, 1.5], levels=90)
    table = people(20_000, population)
    sizes = table.g.value_counts()
    taken = {g: [(table.s[table.g == g] >= cut).sum() for cut in population.scores] for g in "ab"}
    best = 0.0
    for a, b in product(range(90), repeat=2):
        counts = taken["a"][a], sizes.a, taken["b"][b], sizes.b
        if abs(counts[0] / sizes.a - counts[2] / sizes.b) < 0.05:
            ends = confint_proportions_2indep(*counts, method="newcomb")
            if max(map(abs, ends)) <= 0.05:
                best = max(best, population.accuracy(np.arange(90) >= np.array([[a], [b]])))
    rule = evenhand.repair(table, **ROLES, tolerance=0.05).setup["chosen_rule"]
    ours = np.array([population.scores >= cut["cut_off"] for cut in rule["cut_offs"]])
    assert best - 0.001 < population.accuracy(ours) <= best + 1e-9


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"cluster": "id"}], ids=str)
@pytest.mark.parametrize("size", [4000, 60_000])
def test_its_figures_are_those_of_an_audit_of_the_applied_rule(design, size):
    random = np.random.default_rng(0)
    table = people(size).assign(w=random.uniform(1, 3, size), id=random.integers(0, 900, size))
    table = table[["g", "s", "y", *design.values()]].copy()
    table["s"] += random.normal(0, 1e-3, size)
    result = evenhand.repair(table, **ROLES, **design)
    audit = evenhand.audit(
        evenhand.apply(result, table), group="g", decision="repaired", outcome="y", **design
    )
    for metric in ("favourable_rate", "true_positive_rate"):
        ours, theirs = (each.estimate(metric, "b") for each in (result, audit))
        assert ours.value == approx(theirs.value)
        assert ours.low == approx(theirs.low, abs=0.002 if size > 4000 else 1e-9)
    assert result.verdict == audit.finding("demographic_parity").verdict == "within"


def test_too_few_people_get_no_rule_and_a_number_that_would_do(tmp_path, capsys):
    result = evenhand.repair(people(300), **ROLES, tolerance=0.05, rule=tmp_path / "r.json")
    assert (result.verdict, result.gate_code) == ("inconclusive", 3)
    assert not (tmp_path / "r.json").exists()
    assert "was not written" in capsys.readouterr().err
    more = int(result.findings[0].next_step.split()[1].replace(",", ""))
    assert 500 < more < 3000
    assert evenhand.repair(people(300 + 2 * more), **ROLES, tolerance=0.05).verdict == "within"


def test_refusing_nearly_everyone_is_no_repair():
    # Rates near 0 are within 5 points of each other even in so few people.
    assert evenhand.repair(people(700), **ROLES, tolerance=0.05).setup["chosen_rule"] is None
    rare = people(4000).assign(y=np.random.default_rng(0).random(4000) < 0.05)
    with pytest.raises(evenhand.InputError, match="nearly everyone the same decision"):
        evenhand.repair(rare, **ROLES, positive_side="high")
    result = evenhand.repair(rare, **ROLES, threshold=0.5)
    assert decided(result, rare).mean() == approx((rare.s >= 0.5).mean(), abs=0.06)


def test_it_says_when_being_sure_costs_much_accuracy():
    asked = ROLES | {"criterion": "equal_opportunity"}
    few, many = (evenhand.repair(people(size), **asked) for size in (2600, 20_000))
    assert ["few_people" in warned(result) for result in (few, many)] == [True, False]


def test_costs_and_places_set_how_many_are_selected():
    table = people(8000)
    cheap, dear = (
        decided(evenhand.repair(table, **ROLES, false_positive_cost=cost, min_ratio=0), table)
        for cost in (0.25, 3)
    )
    # The scores are true probabilities, so the best cut-offs are 0.2 and 0.75.
    assert cheap.mean() == approx((table.s >= 0.2).mean(), abs=0.03)
    assert dear.mean() == approx((table.s >= 0.75).mean(), abs=0.03)
    for outcome in ("y", None):
        result = evenhand.repair(table, group="g", score="s", outcome=outcome, places=1500)
        assert 1450 <= decided(result, table).sum() <= 1500


def test_a_burden_is_evened_out_among_those_spared_it():
    table = people(8000)
    result = evenhand.repair(
        table, **ROLES, positive_is="burden", ratio_of="favourable", min_ratio=0.95
    )
    spared = 1 - decided(result, table).groupby(table.g).mean()
    assert 0.95 < spared.min() / spared.max() < 0.995


def test_a_lottery_equalises_what_no_cut_offs_can():
    table, options = people(40_000, UNEQUAL), ROLES | ODDS | {"tolerance": 0.025}
    assert "--lottery" in evenhand.repair(table, **options).findings[0].next_step
    result = evenhand.repair(table, **options, lottery=True)
    fresh = people(200_000, UNEQUAL, seed=1)
    rates = decided(result, fresh).groupby([fresh.y, fresh.g]).mean().unstack()
    assert abs(rates.a - rates.b).max() < 0.025
    assert decided(result, table).equals(decided(result, table))


def test_outcomes_known_only_for_those_approved_give_no_rule_on_errors():
    table = people(20_000).assign(y=lambda t: t.y.where(t.s >= 0.5))
    result = evenhand.repair(table, **ROLES, criterion="equal_opportunity", threshold=0.5)
    assert result.verdict != "within"
    assert result.setup["chosen_rule"] is None


def test_scores_missing_for_one_group_withhold_the_rule():
    table = people()
    table.loc[table.index[table.g == "b"][::3], "s"] = np.nan
    result = evenhand.repair(table, **ROLES)
    assert (result.verdict, result.setup["chosen_rule"]) == ("inconclusive", None)


def test_the_headline_says_who_is_set_aside():
    table = people().assign(g=lambda t: t.g.mask(t.index % 100 == 0, "c"))
    assert "min_size" in evenhand.repair(table, **ROLES).findings[0].advice.options
    result = evenhand.repair(table, **ROLES, min_size=100)
    assert "among the 99.0%" in result.setup["headline"]


def test_gains_are_counted_and_levelling_down_is_flagged():
    table = people()
    result = evenhand.repair(table, **ROLES, threshold=0.5)
    change = decided(result, table) - (table.s >= 0.5)
    for row in result.table("gains").records():
        own = change[table.g == row["group"].split()[-1]]
        assert (row["people_gaining"], row["people_losing"]) == ((own > 0).sum(), (own < 0).sum())
    assert "levels_down" not in warned(result)
    lower = evenhand.repair(table, **ROLES, threshold=0.2)
    assert "levels_down" in warned(lower)


def test_intersections_get_cut_offs_that_hold_for_each_column_too():
    table = people(12_000).assign(age=np.random.default_rng(0).integers(18, 70, 12_000))
    options = {"group": ["g", "age"], "bins": "age=40"}
    result = evenhand.repair(table, **ROLES | options)
    assert len(result.setup["chosen_rule"]["cut_offs"]) == 4
    again = evenhand.audit(evenhand.apply(result, table), decision="repaired", **options)
    assert [finding.verdict for finding in again.findings] == ["within"] * 3


@pytest.mark.parametrize("profile", ["us-employment", "us-lending", "nyc-ll144"])
def test_us_profiles_refuse_cut_offs_by_group(cli, examples, profile):
    ran = cli(
        *("repair", examples / "loans.csv", "--group", "sex", "--score", "score"),
        *("--outcome", "repaid", "--profile", profile),
    )
    assert ran.code == 2
    assert "--method alternatives" in ran.err


def test_it_is_a_plan_step_whose_result_can_be_applied(tmp_path):
    people().to_csv(tmp_path / "t.csv", index=False)
    steps = "".join(f'{key} = "{value}"\n' for key, value in ROLES.items())
    (tmp_path / "p.toml").write_text(f'data = "t.csv"\n[[analysis]]\nkind = "repair"\n{steps}')
    (result,) = evenhand.run(tmp_path / "p.toml", html=tmp_path / "r.html")
    result.save(tmp_path / "r.json")
    assert decided(tmp_path / "r.json", people()).equals(decided(result, people()))
    assert json.loads((tmp_path / "r.json").read_text())["setup"]["chosen_rule"]["format"] == 1
    page = (tmp_path / "r.html").read_text()
    assert ">chosen</text>" in page
